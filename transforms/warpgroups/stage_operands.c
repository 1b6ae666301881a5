/* Makes the Multiply of each is_k_loop read its operands from LDS.
 *
 * Where the copy engine can read both tensors, each LoadTiled becomes a CopyToLDS of whole boxes,
 * which masks the edges by itself; specialise-waves later orders those. Otherwise the workgroup
 * stores what it has loaded, between two barriers. */
#include "transforms/storage.h"
#include "transforms/warpgroups/passes.h"

#include "support/types.h"

/* The workgroups of a cluster that share a tile each copy some of its rows, to all of them.
 *
 * Past the edge along k, boxes are filled with zeros. That takes several times as long as copying,
 * so rows past the other edge are left out: what LDS holds there reaches no result that is stored.
 */
static void add_copy(Rewrite *body, TileId id, BufferId buffer) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Tile tile = *tile_at(graph, id);
    int inner = tile.tensor.inner;
    const int *tma_tile = tile.tensor.tma_tile;
    Operation copy = {.tile = id,
                      .buffer = buffer,
                      .elements = tile.size[inner] / tma_tile[inner],
                      .access_elements = 1,
                      .access_bytes = tma_tile[0] * tma_tile[1] * type_bits(tile.tensor.type) / 8};
    DimId panel = coordinates_source(&graph->coordinates, "tma_tile", DIM_ELEMENT, copy.elements,
                                     VARIES_BY_ELEMENT);
    ExprId share = expr_modulo(pool, index_of(graph, graph->workgroup[0]), tile_sharers(&tile)),
           place[2];
    place[inner] = expr_times(pool, index_of(graph, panel), tma_tile[inner]);
    place[!inner] = expr_times(pool, share, tma_tile[!inner]);
    set_tma_corner(graph, &copy, place);
    copy.address.lds_offset = element_lds_offset(graph, buffer, place[0], place[1]);
    ExprId room = tile_room(graph, id, 0);
    copy.address.active = expr_less(pool, place[0], room);
    if (inner)
        copy.address.map =
            expr_select(pool, expr_less(pool, room, expr_plus(pool, place[0], tma_tile[0])),
                        expr_int(pool, tile.tensor.edge_map_offset), copy.address.map);
    rewrite_add(body, OP_COPY_TO_LDS, &copy);
}

static NodeId load_of(const Rewrite *body, ValueId value) {
    VEC_EACH (node, body->old)
        if (kind_of(body->graph, *node) == OP_LOAD_TILED &&
            operation_at(body->graph, *node)->result.value.index == value.index)
            return *node;
    graph_fail(body->graph, HEDDLE_UNSUPPORTED,
               "on %s, a product's operands must come straight from memory",
               body->graph->target->name);
}

static void stage_loop(Rewrite *body) {
    Graph *graph = body->graph;
    if (!operation_at(graph, body->parent)->is_k_loop) {
        body->new = body->old;
        return;
    }
    NodeId node = body->old.at[body->old.count - 1], loads[2];
    Operation multiply = *operation_at(graph, node);
    if (multiply.operands[MULTIPLY_SCALE_A].value.index ||
        multiply.operands[MULTIPLY_SCALE_B].value.index)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "%s has no block scales", graph->target->name);
    MatrixShape shape = multiply_shape(graph, &multiply);
    BufferId buffers[2];
    bool by_tma = true;
    for (int side = 0; side < 2; side++) {
        loads[side] = load_of(body, multiply.operands[side].value);
        const Tile *tile = tile_at(graph, operation_at(graph, loads[side])->tile);
        by_tma &= tile->tensor.map_offset != 0;
        buffers[side] =
            add_swizzled_buffer(graph, (Buffer){tile->tensor.name,
                                                tile->tensor.type,
                                                {tile->size[0], tile->size[1]},
                                                .inner = tile->tensor.inner || shape.needs_k_inner,
                                                .stages = 1});
    }
    for (int side = 0; side < 2; side++) {
        if (by_tma) {
            add_copy(body, operation_at(graph, loads[side])->tile, buffers[side]);
            control_remove_node(&graph->control, loads[side]);
        } else {
            rewrite_keep(body, loads[side]);
        }
    }
    if (!by_tma) {
        add_sync(body, OP_BARRIER, SYNC_WORKGROUP, 0);
        for (int side = 0; side < 2; side++)
            rewrite_add(
                body, OP_STORE_LDS,
                &(Operation){.operands[0] = multiply.operands[side], .buffer = buffers[side]});
        add_sync(body, OP_BARRIER, SYNC_WORKGROUP, 0);
    }
    *operation_at(graph, node) = (Operation){.result = multiply.result,
                                             .buffer = buffers[0],
                                             .other_buffer = buffers[1],
                                             .access_bytes = graph->target->access_bytes};
    rewrite_keep(body, node);
}

ExprId staged_bytes(Graph *graph, TileId id) {
    ExprPool *pool = &graph->exprs;
    Tile tile = *tile_at(graph, id);
    int unit = tile.tensor.inner ? 1 : tile.tensor.tma_tile[0];
    ExprId rows = expr_at_most(pool, expr_at_least(pool, tile_room(graph, id, 0), 0), tile.size[0]);
    return expr_times(pool, expr_ceil_over(pool, rows, unit),
                      unit * tile.size[1] * type_bits(tile.tensor.type) / 8);
}

void stage_operands(Graph *graph) {
    rewrite_bodies(graph, stage_loop);
}
