#include "gemm/tile_scheduler.h"

#include "gemm/parts.h"

static ExprId quotient(ExprPool *pool, ExprId dividend, RuntimeDivisor divisor) {
    return expr_apply(pool, EXPR_QUOTIENT, dividend, divisor.multiplier, divisor.shift);
}

/* Returns the quotient, and leaves the remainder in `dividend`. */
static ExprId divide(ExprPool *pool, ExprId *dividend, RuntimeDivisor divisor) {
    ExprId whole = quotient(pool, *dividend, divisor);
    *dividend =
        expr_binary(pool, EXPR_DISTANCE, *dividend, expr_multiply(pool, whole, divisor.value));
    return whole;
}

static ExprId named(Gemm *gemm, const char *name, ExprId index) {
    return index_of(gemm->graph, coordinates_split(&gemm->graph->coordinates, name, index));
}

static ExprId open_loop(Gemm *gemm, const char *name, ExprId count) {
    gemm->tile.is_in_loop = true;
    return build_loop(&gemm->builder, name, count);
}

/* The workgroup's number, such that neighbours share an L2 cache. */
static DimId renumbered_workgroup(Gemm *gemm) {
    Graph *graph = gemm->graph;
    ExprPool *pool = gemm->pool;
    if (gemm->kernel->caches <= 1)
        return graph->workgroup[0];
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, graph->workgroup[0], SIZES(gemm->kernel->caches),
                        digits);
    ExprId turn = index_of(graph, digits[0]), cache = index_of(graph, digits[1]);
    ExprId before = expr_multiply(pool, cache, gemm_argument(gemm, ARG_PER_CACHE));
    ExprId extra = expr_binary(pool, EXPR_MIN, cache, gemm_argument(gemm, ARG_EXTRA_WORKGROUPS));
    return coordinates_split(&graph->coordinates, "workgroup",
                             expr_add(pool, expr_add(pool, before, extra), turn));
}

/* Of the tile with this number: its row and column among the tiles, and its matrix of a batch. */
static void find_in_bands(Gemm *gemm, ExprId number, ExprId place[2]) {
    ExprPool *pool = gemm->pool;
    if (gemm->kernel->batched && gemm->kernel->policy != TILES_GROUPED)
        gemm->tile.group =
            named(gemm, "batch", divide(pool, &number, gemm_divisor(gemm, ARG_BATCH_TILES)));
    ExprId band = named(gemm, "band", divide(pool, &number, gemm_divisor(gemm, ARG_BAND_TILES)));
    RuntimeDivisor full = gemm_divisor(gemm, ARG_BAND_ROWS),
                   last = gemm_divisor(gemm, ARG_LAST_BAND_ROWS);
    ExprId is_full = expr_less(pool, band, gemm_argument(gemm, ARG_FULL_BANDS));
    RuntimeDivisor rows = {.value = expr_select(pool, is_full, full.value, last.value)};
    rows.multiplier = expr_select(pool, is_full, full.multiplier, last.multiplier);
    rows.shift = expr_select(pool, is_full, full.shift, last.shift);
    place[1] = named(gemm, "tile_n", divide(pool, &number, rows));
    place[0] = named(gemm, "tile_m", expr_add(pool, expr_multiply(pool, band, full.value), number));
}

/* Tiles are numbered for whole clusters. */
static int cluster_tile(const Gemm *gemm, int axis) {
    return gemm->kernel->tile[axis] << gemm->kernel->cluster_log2[axis];
}

static void go_to(Gemm *gemm, const ExprId place[2]) {
    for (int axis = 0; axis < 2; axis++)
        gemm->tile.origin[axis] = expr_times(gemm->pool, place[axis], cluster_tile(gemm, axis));
}

static void take_by_grid(Gemm *gemm) {
    const Graph *graph = gemm->graph;
    go_to(gemm,
          (ExprId[]){index_of(graph, graph->workgroup[0]), index_of(graph, graph->workgroup[1])});
    gemm->tile.group = index_of(graph, graph->workgroup[2]);
}

static void take_by_bands(Gemm *gemm) {
    ExprId place[2];
    find_in_bands(gemm, index_of(gemm->graph, renumbered_workgroup(gemm)), place);
    go_to(gemm, place);
}

/* Whatever memory holds, this lies within n. Group -1 ends at 0. */
static ExprId group_end(Gemm *gemm, ExprId group) {
    ExprPool *pool = gemm->pool;
    ExprId ends = gemm_argument(gemm, ARG_GROUP_ENDS), count = gemm_argument(gemm, ARG_GROUP_COUNT);
    ExprId end = expr_load(pool, ends, group, expr_int(pool, 0), count);
    return expr_binary(pool, EXPR_MIN, expr_at_least(pool, end, 0), gemm->size[AXIS_N]);
}

/* The tiles of group g start in column g + begin / width, which leaves room for a ragged last one.
 * So n / width + groups columns serve any sizes, and a column's group is found by bisection with no
 * running total. What follows is skipped for a column that no group needs. */
static void enter_group(Gemm *gemm, ExprId column) {
    ExprPool *pool = gemm->pool;
    ScheduledTile *tile = &gemm->tile;
    int width = cluster_tile(gemm, AXIS_N);
    ExprId group = expr_int(pool, 0), begin = group;
    for (int bit = gemm->kernel->group_bits - 1; bit >= 0; bit--) {
        ExprId later = expr_plus(pool, group, 1 << bit);
        ExprId later_begin = group_end(gemm, expr_plus(pool, later, -1));
        ExprId first = expr_add(pool, later, expr_over(pool, later_begin, width));
        ExprId has_begun = expr_both(pool, expr_less(pool, first, expr_plus(pool, column, 1)),
                                     expr_less(pool, later, gemm_argument(gemm, ARG_GROUP_COUNT)));
        group = named(gemm, "group", expr_select(pool, has_begun, later, group));
        begin = named(gemm, "group_begin", expr_select(pool, has_begun, later_begin, begin));
    }
    column = expr_binary(pool, EXPR_DISTANCE, column,
                         expr_add(pool, group, expr_over(pool, begin, width)));
    tile->group = group;
    tile->origin[AXIS_N] = expr_add(pool, begin, expr_times(pool, column, width));
    tile->end[AXIS_N] = named(gemm, "group_end", group_end(gemm, group));
    ExprId size = expr_at_least(pool, expr_subtract(pool, tile->end[AXIS_N], begin), 0);
    build_if(&gemm->builder, expr_less(pool, column, expr_ceil_over(pool, size, width)));
}

/* A cluster's number, and where in its tile the workgroup's own starts. */
typedef struct {
    ExprId number, corner[2];
} ClusterPlace;

static ClusterPlace cluster_place(Gemm *gemm) {
    const GemmClass *kernel = gemm->kernel;
    DimId digits[3];
    coordinates_flatten(&gemm->graph->coordinates, renumbered_workgroup(gemm),
                        SIZES(1 << kernel->cluster_log2[0], 1 << kernel->cluster_log2[1]), digits);
    ClusterPlace place = {index_of(gemm->graph, digits[0])};
    for (int axis = 0; axis < 2; axis++)
        place.corner[axis] =
            expr_times(gemm->pool, index_of(gemm->graph, digits[1 + axis]), kernel->tile[axis]);
    return place;
}

static void move_origin(Gemm *gemm, const ExprId by[2]) {
    for (int axis = 0; axis < 2; axis++)
        gemm->tile.origin[axis] = expr_add(gemm->pool, gemm->tile.origin[axis], by[axis]);
}

/* How many numbers from `first`, `stride` apart, are below `end`, which the first is. */
static ExprId turns_before(ExprPool *pool, ExprId first, RuntimeDivisor stride, ExprId end) {
    ExprId later = expr_binary(pool, EXPR_DISTANCE, expr_plus(pool, end, -1), first);
    return expr_plus(pool, quotient(pool, later, stride), 1);
}

static void take_in_turn(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    ClusterPlace cluster = cluster_place(gemm);
    RuntimeDivisor at_once = gemm_divisor(gemm, ARG_CLUSTERS),
                   chunked = gemm_divisor(gemm, ARG_CHUNKED_CLUSTERS);
    ExprId fixed = gemm_argument(gemm, ARG_FIXED_CLUSTERS),
           chunk_rounds = gemm_argument(gemm, ARG_CHUNK_ROUNDS), place[2];
    ExprId chunk =
        quotient(pool, expr_at_least(pool, expr_subtract(pool, cluster.number, fixed), 0), chunked);
    ExprId skipped = expr_binary(pool, EXPR_DISTANCE,
                                 expr_multiply(pool, chunk_rounds, at_once.value), chunked.value);
    ExprId first = expr_add(pool, cluster.number, expr_multiply(pool, chunk, skipped));
    ExprId rounds = turns_before(pool, first, at_once, gemm_argument(gemm, ARG_TILE_COUNT));
    rounds = expr_select(pool, expr_less(pool, cluster.number, fixed), rounds,
                         expr_binary(pool, EXPR_MIN, rounds, chunk_rounds));
    ExprId round = open_loop(gemm, "tile", rounds);
    find_in_bands(gemm, expr_add(pool, first, expr_multiply(pool, round, at_once.value)), place);
    go_to(gemm, place);
    if (gemm->kernel->policy == TILES_GROUPED)
        enter_group(gemm, place[AXIS_N]);
    move_origin(gemm, cluster.corner);
}

/* Goes to split tile `number`, which has the slots' size, and to its first slot. */
static void go_to_split_tile(Gemm *gemm, ExprId number) {
    ExprPool *pool = gemm->pool;
    ScheduledTile *tile = &gemm->tile;
    Slots *slots = &tile->slots;
    ExprId place[2];
    find_in_bands(gemm, expr_add(pool, number, gemm_argument(gemm, ARG_FIRST_SPLIT_TILE)), place);
    for (int axis = 0; axis < 2; axis++) {
        tile->origin[axis] = expr_multiply(pool, place[axis], slots->size[axis]);
        slots->extent[axis] =
            expr_binary(pool, EXPR_MIN, slots->size[axis],
                        expr_binary(pool, EXPR_DISTANCE, gemm->size[axis], tile->origin[axis]));
    }
    slots->count = gemm_argument(gemm, ARG_PARTS);
    slots->first = expr_multiply(pool, number, slots->count);
}

/* Neighbouring clusters take the same part of neighbouring tiles. */
static void take_parts(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    ScheduledTile *tile = &gemm->tile;
    ClusterPlace cluster = cluster_place(gemm);
    RuntimeDivisor tiles = gemm_divisor(gemm, ARG_SPLIT_TILES),
                   tail_clusters = gemm_divisor(gemm, ARG_TAIL_CLUSTERS);
    ExprId first = cluster.number, part = divide(pool, &first, tiles);
    ExprId is_tail = expr_less(pool, gemm_argument(gemm, ARG_PARTS), expr_plus(pool, part, 2));
    ExprId count = expr_select(pool, is_tail, turns_before(pool, first, tail_clusters, tiles.value),
                               expr_int(pool, 1));
    ExprId share = gemm_argument(gemm, ARG_SHARE);
    tile->first_step = expr_multiply(pool, part, share);
    tile->step_count = expr_binary(
        pool, EXPR_MIN, share,
        expr_at_least(pool, expr_subtract(pool, tile->step_count, tile->first_step), 1));
    ExprId turn = open_loop(gemm, "split_tile", count);
    for (int axis = 0; axis < 2; axis++) {
        tile->slots.size[axis] = expr_int(pool, cluster_tile(gemm, axis));
        tile->slots.corner[axis] = cluster.corner[axis];
    }
    go_to_split_tile(gemm, expr_add(pool, first, expr_multiply(pool, turn, tail_clusters.value)));
    tile->slots.first = expr_add(pool, tile->slots.first, part);
    move_origin(gemm, cluster.corner);
}

/* Workgroup (x, y, z) finishes subtile (y, z) of split tile x. */
static void take_subtile_of_sums(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    const Graph *graph = gemm->graph;
    ScheduledTile *tile = &gemm->tile;
    Slots *slots = &tile->slots;
    for (int axis = 0; axis < 2; axis++)
        slots->size[axis] = gemm_argument(gemm, ARG_SPLIT_TILE_M + axis);
    go_to_split_tile(gemm, index_of(graph, graph->workgroup[0]));
    for (int axis = 0; axis < 2; axis++) {
        slots->corner[axis] =
            expr_times(pool, index_of(graph, graph->workgroup[1 + axis]), gemm->kernel->tile[axis]);
        tile->end[axis] = expr_binary(pool, EXPR_MIN, gemm->size[axis],
                                      expr_add(pool, tile->origin[axis], slots->size[axis]));
    }
    move_origin(gemm, slots->corner);
}

/* The tile is one element of many matrices: its axis 1 runs along the batch. */
static void take_matrices(Gemm *gemm) {
    ScheduledTile *tile = &gemm->tile;
    go_to(gemm,
          (ExprId[]){expr_int(gemm->pool, 0), index_of(gemm->graph, gemm->graph->workgroup[0])});
    tile->end[0] = expr_int(gemm->pool, 1);
    tile->end[1] = gemm_argument(gemm, ARG_GROUP_COUNT);
    tile->element[AXIS_N] = open_loop(gemm, "column", gemm->size[AXIS_N]);
    tile->element[AXIS_M] = open_loop(gemm, "row", gemm->size[AXIS_M]);
}

void tiles_begin(Gemm *gemm) {
    const GemmClass *kernel = gemm->kernel;
    gemm->tile = (ScheduledTile){.end = {gemm->size[AXIS_M], gemm->size[AXIS_N]}};
    if (kernel->operands[GEMM_A].type) {
        gemm->tile.first_step = expr_int(gemm->pool, 0);
        gemm->tile.step_count =
            expr_ceil_over(gemm->pool, gemm->size[AXIS_K], kernel->tile[AXIS_K]);
    }
    switch ((TilePolicy)kernel->policy) {
    case TILES_GRID: take_by_grid(gemm); break;
    case TILES_BANDED: take_by_bands(gemm); break;
    case TILES_IN_LANES: take_matrices(gemm); break;
    case TILES_PERSISTENT:
    case TILES_GROUPED: take_in_turn(gemm); break;
    case TILES_SPLIT:
        (kernel->part == PART_REDUCE ? take_subtile_of_sums : take_parts)(gemm);
        break;
    }
}

void tiles_end(Gemm *gemm) {
    if (gemm->kernel->policy == TILES_GROUPED)
        build_end_if(&gemm->builder);
    if (gemm->kernel->policy == TILES_IN_LANES)
        build_end_loop(&gemm->builder);
    if (gemm->tile.is_in_loop)
        build_end_loop(&gemm->builder);
}
