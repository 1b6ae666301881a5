/* Sends the tiles of a is_k_loop through LDS: each LoadTiled becomes a copy by the whole
 * workgroup, and a LoadLDS in the layout that the Multiply wants.
 *
 * Only the last K step can hang over the tensor's edge, and steps may run in any order, so the
 * first iteration takes the last step and copies it with care. The other iterations need no mask
 * along K, and may read a little past a row's end, since another row always follows. */
#include "transforms/passes.h"
#include "transforms/staging.h"

#include "support/integers.h"

static BufferId add_buffer(Graph *graph, TileId id) {
    const Tile *tile = tile_at(graph, id);
    Buffer buffer = {tile->tensor.name,
                     tile->tensor.type,
                     {tile->size[0], tile->size[1]},
                     .inner = tile->tensor.inner,
                     .swizzled = tile->tensor.swizzled,
                     .stages = 1};
    buffer_shape(&buffer);
    if (is_narrow(graph, &tile->tensor))
        buffer.row_bytes = MIN(buffer.row_bytes, narrow_row_bytes(graph->target, buffer.type));
    return graph_add_buffer(graph, buffer);
}

static NodeList in_order(Graph *graph, Copies *copies) {
    VEC_EACH (node, copies->stores)
        vec_push(&graph->arena, copies->loads, *node);
    VEC_EACH (node, copies->patches)
        vec_push(&graph->arena, copies->loads, *node);
    return copies->loads;
}

static void stage_loop(Rewrite *body) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Operation loop = *operation_at(graph, body->parent);
    if (!loop.is_k_loop) {
        body->new = body->old;
        return;
    }
    ExprId counter = index_of(graph, loop.counter);
    NodeId first = rewrite_add(body, OP_CONDITIONAL,
                               &(Operation){.expr = expr_less(pool, counter, expr_int(pool, 1))});
    Copies careful = {0}, fast = {0};
    VEC_EACH (node, body->old) {
        Operation load = *operation_at(graph, *node);
        if (kind_of(graph, *node) != OP_LOAD_TILED) {
            rewrite_keep(body, *node);
            continue;
        }
        BufferId buffer = add_buffer(graph, load.tile);
        Staging last = {graph, load.tile, buffer, loop.counter, expr_plus(pool, loop.expr, -1),
                        true,  &careful};
        Staging others = {graph, load.tile, buffer, loop.counter, expr_plus(pool, counter, -1),
                          false, &fast};
        if (!copy_scales_in_bundles(&last, &others)) {
            copy_last_step(&last, widest_chunk(&last));
            copy_tile(&others, widest_chunk(&others), 0);
        }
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

void stage_through_lds(Graph *graph) {
    rewrite_bodies(graph, stage_loop);
}
