/* TMA copies of a K step's tiles, which mask the edges by themselves; specialise-waves orders them.
 */
#include "transforms/storage.h"
#include "transforms/warpgroups/passes.h"

#include "support/types.h"

/* The workgroups of a cluster that share a tile each copy some of its rows, to all of them.
 *
 * Past the edge along k, TMA fills in zeros. That takes several times as long as copying, so what
 * is past the other edge is left out: what LDS holds there reaches no result that is stored. */
static void add_copy(Rewrite *body, TileId id, BufferId buffer) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Tile tile = *tile_at(graph, id);
    const int *size = tile.tensor.tma_tile;
    int inner = tile.tensor.inner, panels = tile.size[inner] / size[inner];
    ExprId share = expr_modulo(pool, index_of(graph, graph->workgroup[0]), tile_sharers(&tile)),
           place[2];
    place[inner] = expr_times(pool, index_of(graph, element_dim(graph, panels)), size[inner]);
    place[!inner] = expr_times(pool, share, size[!inner]);
    TmaCopy copy = tma_copy_at(graph, id, place);
    copy.elements = panels;
    copy.lds_offset = element_lds_offset(graph, buffer, place[0], place[1]);
    ExprId room = tile_room(graph, id, 0);
    copy.active = expr_less(pool, place[0], room);
    if (tile.tensor.edge_map_offset)
        copy.map = expr_select(pool, expr_less(pool, room, expr_plus(pool, place[0], size[0])),
                               expr_int(pool, tile.tensor.edge_map_offset), copy.map);
    rewrite_add(body, OP_TMA_LOAD, &(Operation){.tile = id, .buffer = buffer, .tma = copy});
}

void stage_by_tma(Rewrite *body) {
    Graph *graph = body->graph;
    VEC_EACH (node, body->old) {
        if (kind_of(graph, *node) != OP_COPY_TO_LDS) {
            rewrite_keep(body, *node);
            continue;
        }
        add_copy(body, operation_at(graph, *node)->tile, operation_at(graph, *node)->buffer);
        control_remove_node(&graph->control, *node);
    }
}

ExprId staged_bytes(Graph *graph, TileId id) {
    ExprPool *pool = &graph->exprs;
    Tile tile = *tile_at(graph, id);
    int unit = tile.tensor.edge_map_offset ? 1 : tile.tensor.tma_tile[0];
    ExprId rows = expr_at_most(pool, expr_at_least(pool, tile_room(graph, id, 0), 0), tile.size[0]);
    return expr_times(pool, expr_ceil_over(pool, rows, unit),
                      unit * tile.size[1] * type_bits(tile.tensor.type) / 8);
}
