/* Gives each Multiply its operands in LDS, on a target whose matrix instructions read them there.
 *
 * A K step's tile that is only multiplied is copied there without passing through registers. A
 * computed A stays in registers, if it has the instruction's rows. Anything else is stored to LDS
 * first. */
#include "support/types.h"
#include "transforms/warpgroups/passes.h"

typedef struct {
    NodeId writer;
    int writes;
    bool is_computed_with; /* something other than a Multiply reads it */
    BufferId buffer;       /* where the body at hand has put it */
} Source;

static Source *find_sources(Graph *graph) {
    Source *sources = arena_new(&graph->arena, Source, graph->values.count);
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        sources[operation->result.value.index].writer = node;
        sources[operation->result.value.index].writes++;
        EACH_OPERAND (operand, operation)
            sources[operand->value.index].is_computed_with |= kind_of(graph, node) != OP_MULTIPLY;
    }
    return sources;
}

static bool holds(NodeList body, NodeId wanted) {
    VEC_EACH (node, body)
        if (node->index == wanted.index)
            return true;
    return false;
}

static bool is_multiplied_elsewhere(const Rewrite *body, ValueId value) {
    EACH_NODE (node, &body->graph->control)
        EACH_OPERAND (operand, operation_at(body->graph, node))
            if (operand->value.index == value.index && !holds(body->old, node))
                return true;
    return false;
}

static void stage_operand(Rewrite *body, Source *sources, NodeId multiply, int side) {
    Graph *graph = body->graph;
    bool needs_k_inner = multiply_shape(graph, operation_at(graph, multiply)).needs_k_inner;
    ValueId id = operation_at(graph, multiply)->operands[side].value;
    Source *source = &sources[id.index];
    if (!source->buffer.index || source->writes > 1) {
        Value value = *value_at(graph, id);
        const Operation *writer = operation_at(graph, source->writer);
        Tile tile = *tile_at(graph, writer->tile);
        bool is_loaded = source->writes == 1 && kind_of(graph, source->writer) == OP_LOAD_TILED;
        if (side == 0 && !graph_row_axis(graph) && (!is_loaded || source->is_computed_with))
            return;
        int inner = !is_loaded || tile.tensor.inner || needs_k_inner;
        source->buffer = add_swizzled_buffer(
            graph,
            (Buffer){value.name, value.type, {value.size[0], value.size[1]}, inner, .stages = 1});
        if (is_loaded && !source->is_computed_with && tile.follows_k &&
            tile.tensor.inner == inner && graph->stages > 1 && is_k_loop(graph, body->parent) &&
            holds(body->old, source->writer) && !is_multiplied_elsewhere(body, id)) {
            graph->control.nodes.at[source->writer.index].kind = OP_COPY_TO_LDS;
            *operation_at(graph, source->writer) =
                (Operation){.tile = writer->tile, .buffer = source->buffer};
        } else {
            if (is_loaded && !source->is_computed_with && holds(body->old, source->writer))
                id = lay_out_in_transit(body, source->writer, inner);
            rewrite_add(body, OP_STORE_LDS,
                        &(Operation){.operands[0].value = id, .buffer = source->buffer});
        }
    }
    operation_at(graph, multiply)->operands[side] = (Slice){0};
    operation_at(graph, multiply)->multiply.buffers[side] = source->buffer;
}

/* Narrow codes that TMA can bring are read from there by the lanes that widen them. */
static void stage_codes(Rewrite *body, NodeId node) {
    Graph *graph = body->graph;
    Operation load = *operation_at(graph, node);
    Tile tile = *tile_at(graph, load.tile);
    Buffer codes = {tile.tensor.name,
                    tile.tensor.type,
                    {tile.size[0], tile.size[1]},
                    1,
                    .stages = 1,
                    .alignment =
                        SWIZZLE_ROWS * tile.tensor.tma_tile[1] * type_bits(tile.tensor.type) / 8};
    BufferId buffer = add_swizzled_buffer(graph, codes);
    rewrite_add(body, OP_COPY_TO_LDS, &(Operation){.tile = load.tile, .buffer = buffer});
    rewrite_add(body, OP_LOAD_LDS, &(Operation){load.result, .buffer = buffer});
    control_remove_node(&graph->control, node);
}

static bool loads_codes(const Rewrite *body, NodeId node) {
    const Graph *graph = body->graph;
    const Operation *load = operation_at(graph, node);
    const Tile *tile = tile_at(graph, load->tile);
    if (kind_of(graph, node) != OP_LOAD_TILED || !tile->follows_k || !tile->tensor.map_offset ||
        !tile->tensor.inner || type_bits(tile->tensor.type) > 8 || graph->stages < 2)
        return false;
    bool is_multiplied = false;
    VEC_EACH (other, body->old)
        EACH_OPERAND (operand, operation_at(graph, *other))
            is_multiplied |= operand->value.index == load->result.value.index &&
                             kind_of(graph, *other) == OP_MULTIPLY;
    return !is_multiplied;
}

static void stage_body(Rewrite *body) {
    Graph *graph = body->graph;
    Source *sources = NULL;
    VEC_EACH (node, body->old) {
        if (loads_codes(body, *node)) {
            stage_codes(body, *node);
            continue;
        }
        if (kind_of(graph, *node) == OP_MULTIPLY) {
            const Slice *operands = operation_at(graph, *node)->operands;
            if (operands[MULTIPLY_SCALE_A].value.index || operands[MULTIPLY_SCALE_B].value.index)
                graph_fail(graph, HEDDLE_UNSUPPORTED, "%s has no block scales",
                           graph->target->name);
            sources = sources ? sources : find_sources(graph);
            stage_operand(body, sources, *node, 0);
            stage_operand(body, sources, *node, 1);
        }
        rewrite_keep(body, *node);
    }
}

void stage_operands(Graph *graph) {
    if (graph->target->matrix_reads_lds)
        rewrite_bodies(graph, stage_body);
}
