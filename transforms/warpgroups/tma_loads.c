/* TMA copies of a K step's tiles, which mask the edges by themselves; specialise-waves orders them.
 */
#include "transforms/staging.h"
#include "transforms/warpgroups/passes.h"

#include "support/types.h"

/* A bit for each workgroup whose rank differs from this one's only in the sharers' digit. */
static ExprId receivers(Graph *graph, ExprId rank, int sharers, int stride) {
    ExprPool *pool = &graph->exprs;
    int first_set = 0;
    for (int i = 0; i < sharers; i++)
        first_set |= 1 << i * stride;
    ExprId set = expr_int(pool, first_set);
    for (int bit = 1; bit < graph->cluster; bit *= 2) {
        ExprId is_set = expr_less(pool, expr_int(pool, 0),
                                  expr_binary(pool, EXPR_AND, rank, expr_int(pool, bit)));
        if (!(bit & (sharers - 1) * stride))
            set = expr_select(pool, is_set, expr_times(pool, set, 1 << bit), set);
    }
    return set;
}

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
    int sharers = tile_sharers(&tile), stride = MAX(tile.tensor.sharer_stride, 1);
    ExprId rank = expr_modulo(pool, index_of(graph, graph->workgroup[0]), graph->cluster);
    ExprId share = expr_modulo(pool, expr_over(pool, rank, stride), sharers), place[2];
    place[inner] = expr_times(pool, index_of(graph, element_dim(graph, panels)), size[inner]);
    place[!inner] = expr_times(pool, share, size[!inner]);
    TmaCopy copy = tma_copy_at(graph, id, place);
    copy.elements = panels;
    /* The start of the row, wherever the swizzle puts its first element. */
    int row_bytes = buffer_at(graph, buffer)->alignment / SWIZZLE_ROWS;
    copy.lds_offset = expr_times(
        pool, expr_over(pool, element_lds_offset(graph, buffer, place[0], place[1]), row_bytes),
        row_bytes);
    if (sharers > 1)
        copy.receivers = receivers(graph, rank, sharers, stride);
    ExprId room = tile_room(graph, id, 0);
    copy.active = expr_less(pool, place[0], room);
    if (tile.tensor.edge_map_offset)
        copy.map = expr_select(pool, expr_less(pool, room, expr_plus(pool, place[0], size[0])),
                               expr_int(pool, tile.tensor.edge_map_offset), copy.map);
    rewrite_add(body, OP_TMA_LOAD, &(Operation){.tile = id, .buffer = buffer, .tma = copy});
}

static Chunk whole_access(const Graph *graph) {
    return (Chunk){graph->target->access_bytes, graph->target->access_bytes};
}

bool producer_can_copy(Graph *graph, TileId id, BufferId buffer) {
    const Tensor *tensor = &tile_at(graph, id)->tensor;
    Staging staging = {graph, id, buffer};
    if (tensor->block[1])
        return tensor->in_words || type_bits(tensor->type) == 8 * WORD_BYTES;
    return tensor->map_offset || (can_copy_straight(&staging, whole_access(graph)) &&
                                  !is_ragged(&staging, whole_access(graph)));
}

/* Steps run in order here, so any may be the last. */
static void add_lanes_copies(Rewrite *body, TileId id, BufferId buffer) {
    Graph *graph = body->graph;
    DimId wave[2];
    coordinates_flatten(&graph->coordinates,
                        coordinates_split(&graph->coordinates, "producer", any_wave(graph)),
                        SIZES(graph_copying_waves(graph)), wave);
    Copies copies = {0};
    Staging staging = {
        graph, id, buffer, .last_step = true, .copies = &copies, .producer = wave[1]};
    if (tile_at(graph, id)->tensor.block[1])
        copy_blocks(&staging);
    else
        copy_tile(&staging, whole_access(graph), 0);
    VEC_EACH (node, copies.loads)
        rewrite_keep(body, *node);
}

void stage_by_tma(Rewrite *body) {
    Graph *graph = body->graph;
    VEC_EACH (node, body->old) {
        const Tensor *tensor = &tile_at(graph, operation_at(graph, *node)->tile)->tensor;
        graph->copies_widely |=
            kind_of(graph, *node) == OP_COPY_TO_LDS && !tensor->map_offset && !tensor->block[1];
    }
    VEC_EACH (node, body->old) {
        Operation copy = *operation_at(graph, *node);
        if (kind_of(graph, *node) != OP_COPY_TO_LDS) {
            rewrite_keep(body, *node);
            continue;
        }
        buffer_at(graph, copy.buffer)->in_ring = true;
        (tile_at(graph, copy.tile)->tensor.map_offset ? add_copy : add_lanes_copies)(
            body, copy.tile, copy.buffer);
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
