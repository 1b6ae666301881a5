/* Sends what a K loop multiplies through LDS. Each such LoadTiled becomes a copy by the whole
 * workgroup, and a LoadLDS in the layout that the Multiply wants; a CopyToLDS of a whole tile needs
 * only the copy. TMA makes the copies of tensors that have a map.
 *
 * Only the last K step can hang over the tensor's edge, and steps may run in any order, so the
 * first iteration takes the last step and copies it with care. The other iterations need no mask
 * along K, and may read a little past a row's end, since another row always follows. */
#include "transforms/staging.h"
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"

static BufferId add_buffer(Graph *graph, TileId id) {
    const Tile *tile = tile_at(graph, id);
    Buffer buffer = {tile->tensor.name,
                     tile->tensor.type,
                     {tile->size[0], tile->size[1]},
                     .inner = tile->tensor.inner,
                     .swizzled = tile->tensor.swizzled,
                     .stages = 1};
    buffer_shape(graph, &buffer, &tile->tensor);
    return graph_add_buffer(graph, buffer);
}

/* The copies rely on a first row, so a tile wholly past the edge takes the first rows instead. */
static void move_inside(Graph *graph, TileId id) {
    ExprPool *pool = &graph->exprs;
    Tile *tile = tile_at(graph, id);
    ExprId origin = index_of(graph, tile->origin[0]);
    if (!tile->starts_inside && tile->tensor.inner == 0 && !tile->tensor.block[1])
        tile->origin[0] =
            coordinates_split(&graph->coordinates, "origin",
                              expr_select(pool, expr_less(pool, origin, tile->tensor.extent[0]),
                                          origin, expr_int(pool, 0)));
}

static NodeList in_order(Graph *graph, Copies *copies) {
    VEC_EACH (node, copies->stores)
        vec_push(&graph->arena, copies->loads, *node);
    VEC_EACH (node, copies->patches)
        vec_push(&graph->arena, copies->loads, *node);
    return copies->loads;
}

/* By value: whether a Multiply of the body reads it, or something computed from it. */
static bool *find_multiplied(Graph *graph, NodeList body) {
    bool *multiplied = arena_new(&graph->arena, bool, graph->values.count);
    for (uint32_t i = body.count; i-- > 0;) {
        const Operation *operation = operation_at(graph, body.at[i]);
        OpKind kind = kind_of(graph, body.at[i]);
        if (kind == OP_MULTIPLY || (kind == OP_ASSIGN && multiplied[operation->result.value.index]))
            EACH_OPERAND (operand, operation)
                multiplied[operand->value.index] = true;
    }
    return multiplied;
}

static bool is_staged(const Graph *graph, NodeId node, const bool *multiplied) {
    const Operation *load = operation_at(graph, node);
    return kind_of(graph, node) == OP_COPY_TO_LDS ||
           (kind_of(graph, node) == OP_LOAD_TILED && tile_at(graph, load->tile)->follows_k &&
            multiplied[load->result.value.index]);
}

/* The step of an iteration other than the first. */
static ExprId later_step(Graph *graph, Loop loop) {
    ExprPool *pool = &graph->exprs;
    ExprId counter = index_of(graph, loop.counter);
    return graph->descends_k
               ? expr_binary(pool, EXPR_DISTANCE, expr_plus(pool, loop.count, -1), counter)
               : expr_plus(pool, counter, -1);
}

/* All else that depends on the counter must take the steps in the same order. */
static void reorder_steps(Graph *graph, NodeId node, Loop loop) {
    ExprPool *pool = &graph->exprs;
    OpKind kind = kind_of(graph, node);
    Operation *operation = operation_at(graph, node);
    ExprId counter = index_of(graph, loop.counter);
    PayloadExprs exprs = operation_exprs(kind, operation);
    bool depends = operation->tile.index || buffer_at(graph, operation->buffer)->skew.index;
    for (int i = 0; i < exprs.count; i++)
        depends |= (expr_at(pool, *exprs.at[i])->varies & expr_at(pool, counter)->varies) != 0;
    if (depends) {
        ExprId is_first = expr_less(pool, counter, expr_int(pool, 1));
        operation->counter = loop.counter;
        operation->iteration = expr_at_least(
            pool, expr_plus(pool, expr_select(pool, is_first, loop.count, counter), -1), 0);
        if (graph->descends_k)
            operation->iteration = later_step(graph, loop);
    }
    for (EdgeKind side = EDGE_BODY; kind_has(kind, HAS_BODY) && side <= EDGE_ELSE; side++) {
        NodeList inside = graph_body(graph, node, side);
        VEC_EACH (child, inside)
            reorder_steps(graph, *child, loop);
    }
}

static void stage_by_lanes(Rewrite *body, Loop loop, const bool *multiplied) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    if (graph->stages > MAX_STAGES)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "only TMA fills more than %d stages", MAX_STAGES);
    ExprId counter = index_of(graph, loop.counter);
    NodeId first =
        rewrite_add(body, OP_CONDITIONAL,
                    &(Operation){.conditional = {expr_less(pool, counter, expr_int(pool, 1)),
                                                 .first_step = true}});
    Copies careful = {0}, fast = {0};
    VEC_EACH (node, body->old) {
        Operation load = *operation_at(graph, *node);
        if (!is_staged(graph, *node, multiplied)) {
            reorder_steps(graph, *node, loop);
            rewrite_keep(body, *node);
            continue;
        }
        BufferId buffer = load.buffer.index ? load.buffer : add_buffer(graph, load.tile);
        buffer_at(graph, buffer)->follows_k = true;
        move_inside(graph, load.tile);
        Staging last = {graph, load.tile, buffer, loop.counter, expr_plus(pool, loop.count, -1),
                        true,  &careful};
        Staging others = {graph, load.tile, buffer, loop.counter, later_step(graph, loop),
                          false, &fast};
        if (buffer_at(graph, buffer)->block[1]) {
            copy_blocks(&last);
            copy_blocks(&others);
        } else if (!copy_scales_in_bundles(&last, &others)) {
            StagedTile tile = buffer_geometry(graph, buffer_at(graph, buffer),
                                              &tile_at(graph, load.tile)->tensor);
            Chunk chunk = widest_chunk(graph->target, &tile, graph_threads(graph));
            copy_last_step(&last, chunk);
            copy_tile(&others, chunk, 0);
        }
        if (load.result.value.index)
            rewrite_add(body, OP_LOAD_LDS,
                        &(Operation){.result = load.result,
                                     .buffer = buffer,
                                     .counter = loop.counter,
                                     .iteration = counter});
        control_remove_node(&graph->control, *node);
    }
    graph_set_body(graph, first, EDGE_BODY, in_order(graph, &careful));
    graph_set_body(graph, first, EDGE_ELSE, in_order(graph, &fast));
}

static void stage_loop(Rewrite *body) {
    Graph *graph = body->graph;
    if (!is_k_loop(graph, body->parent)) {
        body->new = body->old;
        return;
    }
    const bool *multiplied = find_multiplied(graph, body->old);
    bool any = false, any_map = false, by_producer = true;
    VEC_EACH (node, body->old)
        if (is_staged(graph, *node, multiplied)) {
            const Operation *load = operation_at(graph, *node);
            any = true;
            any_map |= tile_at(graph, load->tile)->tensor.map_offset != 0;
            by_producer &= load->buffer.index && producer_can_copy(graph, load->tile, load->buffer);
        }
    if (!any)
        body->new = body->old;
    else if (any_map && by_producer)
        stage_by_tma(body);
    else
        stage_by_lanes(body, operation_at(graph, body->parent)->loop, multiplied);
}

void stage_through_lds(Graph *graph) {
    rewrite_bodies(graph, stage_loop);
}
