#include "gemm/tile_scheduler.h"

#include "gemm/parts.h"
#include "support/integers.h"

static ExprId quotient(ExprPool *pool, ExprId dividend, RuntimeDivisor divisor) {
    if (!divisor.multiplier.index)
        return expr_binary(pool, EXPR_DIVIDE, dividend, divisor.value);
    return expr_apply(pool, EXPR_QUOTIENT, dividend, divisor.multiplier, divisor.shift);
}

/* Returns the quotient, and leaves the remainder in `dividend`. */
static ExprId divide(ExprPool *pool, ExprId *dividend, RuntimeDivisor divisor) {
    ExprId whole = quotient(pool, *dividend, divisor);
    *dividend =
        expr_binary(pool, EXPR_DISTANCE, *dividend, expr_multiply(pool, whole, divisor.value));
    return whole;
}

/* Tiles are numbered for whole clusters. */
static int cluster_tile(const Gemm *gemm, int axis) {
    return gemm->kernel->tile[axis] << gemm->kernel->cluster_log2[axis];
}

/* A workgroup with one tile divides sooner than the arguments for a quicker way would arrive. */
static bool spares_arguments(const Gemm *gemm) {
    return gemm->graph->target->preloads_arguments && gemm->kernel->policy != TILES_PERSISTENT;
}

static RuntimeDivisor divisor(Gemm *gemm, GemmArgument argument) {
    return spares_arguments(gemm) ? (RuntimeDivisor){gemm_argument(gemm, argument)}
                                  : gemm_divisor(gemm, argument);
}

static ExprId tiles_along(Gemm *gemm, GemmAxis axis) {
    if (gemm->kernel->part == PART_REDUCE ||
        (axis == AXIS_N && gemm->kernel->grouping == HEDDLE_GROUP_BLOCKS))
        return gemm_argument(gemm, ARG_TILE_ROWS + axis);
    return expr_ceil_over(gemm->pool, gemm->size[axis], cluster_tile(gemm, axis));
}

static ExprId tiles_of_matrix(Gemm *gemm) {
    ExprId rows = tiles_along(gemm, AXIS_M);
    return expr_multiply(gemm->pool, rows, tiles_along(gemm, AXIS_N));
}

/* The workgroup's number, such that neighbours share an L2 cache. */
static DimId renumbered_workgroup(Gemm *gemm) {
    Graph *graph = gemm->graph;
    ExprPool *pool = gemm->pool;
    const GemmClass *kernel = gemm->kernel;
    if (kernel->caches <= 1)
        return graph->workgroup[0];
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, graph->workgroup[0], SIZES(kernel->caches), digits);
    ExprId turn = index_of(graph, digits[0]), cache = index_of(graph, digits[1]);
    ExprId all = kernel->policy == TILES_BANDED && !kernel->batched && !kernel->leaves_tiles
                     ? expr_at_most(pool, tiles_of_matrix(gemm), MOST_WORKGROUPS)
                     : gemm_argument(gemm, ARG_WORKGROUPS);
    ExprId before = expr_multiply(pool, cache, expr_over(pool, all, kernel->caches));
    ExprId extra = expr_binary(pool, EXPR_MIN, cache, expr_modulo(pool, all, kernel->caches));
    return coordinates_split(&graph->coordinates, "workgroup",
                             expr_add(pool, expr_add(pool, before, extra), turn));
}

/* The last band may have fewer. */
static RuntimeDivisor rows_of_band(Gemm *gemm, ExprId band, RuntimeDivisor full) {
    ExprPool *pool = gemm->pool;
    if (spares_arguments(gemm)) {
        ExprId left =
            expr_subtract(pool, tiles_along(gemm, AXIS_M), expr_multiply(pool, band, full.value));
        return (RuntimeDivisor){
            expr_binary(pool, EXPR_MIN, expr_at_least(pool, left, 1), full.value)};
    }
    RuntimeDivisor last = gemm_divisor(gemm, ARG_LAST_BAND_ROWS);
    ExprId is_full = expr_less(pool, band, gemm_argument(gemm, ARG_FULL_BANDS));
    RuntimeDivisor rows = {.value = expr_select(pool, is_full, full.value, last.value)};
    rows.multiplier = expr_select(pool, is_full, full.multiplier, last.multiplier);
    rows.shift = expr_select(pool, is_full, full.shift, last.shift);
    return rows;
}

/* Turns a place in a walk along one line of tiles after another into that in a walk along two at
 * once. The reads of neighbouring workgroups can merge, and those of a patch have more in common
 * than those of a line. */
static void pair_lines(ExprPool *pool, ExprId *along, ExprId *line, ExprId length, ExprId lines) {
    ExprId second = expr_modulo(pool, *line, 2);
    ExprId first = expr_binary(pool, EXPR_DISTANCE, *line, second);
    ExprId turn = expr_add(pool, *along, expr_multiply(pool, second, length));
    ExprId is_paired = expr_less(pool, expr_plus(pool, first, 1), lines);
    ExprId paired_line = expr_add(pool, first, expr_modulo(pool, turn, 2));
    *along = expr_select(pool, is_paired, expr_over(pool, turn, 2), *along);
    *line = expr_select(pool, is_paired, paired_line, *line);
}

/* Of the tile with this number: its row and column among the tiles, and its matrix of a batch. */
static void find_in_bands(Gemm *gemm, ExprId number, ExprId place[2]) {
    ExprPool *pool = gemm->pool;
    if (gemm->kernel->batched)
        gemm->tile.group =
            gemm_named(gemm, "batch", divide(pool, &number, gemm_divisor(gemm, ARG_BATCH_TILES)));
    RuntimeDivisor full = divisor(gemm, ARG_BAND_ROWS);
    RuntimeDivisor tiles =
        spares_arguments(gemm)
            ? (RuntimeDivisor){expr_multiply(pool, full.value, tiles_along(gemm, AXIS_N))}
            : gemm_divisor(gemm, ARG_BAND_TILES);
    ExprId band = gemm_named(gemm, "band", divide(pool, &number, tiles));
    RuntimeDivisor rows = rows_of_band(gemm, band, full);
    ExprId column = divide(pool, &number, rows);
    if (gemm->kernel->pairs_tiles)
        pair_lines(pool, &number, &column, rows.value, tiles_along(gemm, AXIS_N));
    place[1] = gemm_named(gemm, "tile_n", column);
    place[0] =
        gemm_named(gemm, "tile_m", expr_add(pool, expr_multiply(pool, band, full.value), number));
}

/* What follows is skipped for a block of no group, and for a tile past the end of the last. */
static void enter_block(Gemm *gemm, ExprId column) {
    ExprPool *pool = gemm->pool;
    ScheduledTile *tile = &gemm->tile;
    int unit = gemm->kernel->group_unit, width = cluster_tile(gemm, AXIS_N);
    int each = (int)ceil_div(unit, width);
    ExprId block = expr_over(pool, column, each), n = gemm->size[AXIS_N];
    ExprId begin = expr_times(pool, expr_at_most(pool, block, MAX_GEMM_SIZE / unit), unit);
    ExprId group = group_entry(gemm, block, expr_int(pool, 0), expr_ceil_over(pool, n, unit));
    tile->origin[AXIS_N] =
        expr_add(pool, begin, expr_times(pool, expr_modulo(pool, column, each), width));
    tile->end[AXIS_N] = expr_binary(pool, EXPR_MIN, expr_plus(pool, begin, unit), n);
    tile->group = gemm_named(gemm, "group", expr_at_least(pool, group, 0));
    build_if(&gemm->builder,
             expr_both(pool, expr_is_below(pool, group, gemm_argument(gemm, ARG_GROUP_COUNT)),
                       expr_less(pool, tile->origin[AXIS_N], n)));
}

static void go_to(Gemm *gemm, const ExprId place[2]) {
    for (int axis = 0; axis < 2; axis++)
        gemm->tile.origin[axis] = expr_times(gemm->pool, place[axis], cluster_tile(gemm, axis));
    if (gemm->kernel->grouping == HEDDLE_GROUP_BLOCKS)
        enter_block(gemm, place[AXIS_N]);
}

static void take_by_grid(Gemm *gemm) {
    const Graph *graph = gemm->graph;
    gemm->tile.group = index_of(graph, graph->workgroup[2]);
    go_to(gemm,
          (ExprId[]){index_of(graph, graph->workgroup[0]), index_of(graph, graph->workgroup[1])});
}

/* A cluster's number, and where in its tile the workgroup's own starts. */
typedef struct {
    ExprId number, corner[2];
} ClusterPlace;

static ClusterPlace cluster_place(Gemm *gemm, DimId workgroup) {
    const GemmClass *kernel = gemm->kernel;
    DimId digits[4];
    coordinates_flatten(&gemm->graph->coordinates, workgroup,
                        SIZES(1 << kernel->cluster_log2[0], 1 << kernel->cluster_log2[1],
                              1 << kernel->cluster_log2[2]),
                        digits);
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

static void take_by_bands(Gemm *gemm) {
    ExprId place[2];
    find_in_bands(gemm, cluster_place(gemm, renumbered_workgroup(gemm)).number, place);
    go_to(gemm, place);
}

/* Its workgroups have equally many steps. TMA fills those past the end with zeros. */
static void cut_k_to_cluster(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    const Graph *graph = gemm->graph;
    ExprId rank = expr_modulo(pool, index_of(graph, graph->workgroup[0]), graph->cluster);
    gemm->tile.step_count = expr_ceil_over(pool, gemm->tile.step_count, graph->cluster);
    gemm->tile.first_step = expr_multiply(pool, rank, gemm->tile.step_count);
}

/* How many numbers from `first`, `stride` apart, are below `end`, which the first is. */
static ExprId turns_before(ExprPool *pool, ExprId first, RuntimeDivisor stride, ExprId end) {
    ExprId later = expr_binary(pool, EXPR_DISTANCE, expr_plus(pool, end, -1), first);
    return expr_plus(pool, quotient(pool, later, stride), 1);
}

static void take_in_turn(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    ClusterPlace cluster = cluster_place(gemm, renumbered_workgroup(gemm));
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
    ExprId round = build_loop(&gemm->builder, "tile", rounds);
    find_in_bands(gemm, expr_add(pool, first, expr_multiply(pool, round, at_once.value)), place);
    go_to(gemm, place);
    move_origin(gemm, cluster.corner);
}

/* A group's tiles are numbered across a band of its columns, then down it, then band by band. So
 * those that run together share their reads of A, which is new with every group. */
static void go_to_grouped_tile(Gemm *gemm, const GroupTable *table, ExprId number) {
    enum { BAND_COLUMNS = 8 };
    ExprPool *pool = gemm->pool;
    ScheduledTile *tile = &gemm->tile;
    RuntimeDivisor rows = gemm_divisor(gemm, ARG_TILE_ROWS);
    ExprId column = gemm_named(gemm, "tile_column", quotient(pool, number, rows));
    Group group = group_of_column(gemm, table, column);
    ExprId own = expr_binary(pool, EXPR_DISTANCE, column, group.first_column);
    ExprId band = expr_times(pool, expr_over(pool, own, BAND_COLUMNS), BAND_COLUMNS);
    ExprId all = expr_ceil_over(pool, expr_binary(pool, EXPR_DISTANCE, group.end, group.begin),
                                table->tile_width);
    ExprId width = gemm_named(
        gemm, "band_columns",
        expr_at_most(pool, expr_at_least(pool, expr_subtract(pool, all, band), 1), BAND_COLUMNS));
    ExprId across = gemm_named(
        gemm, "in_band",
        expr_binary(pool, EXPR_DISTANCE, number,
                    expr_multiply(pool, expr_add(pool, group.first_column, band), rows.value)));
    ExprId row = divide(pool, &across, (RuntimeDivisor){width});
    if (gemm->kernel->pairs_tiles)
        pair_lines(pool, &across, &row, width, rows.value);
    row = gemm_named(gemm, "tile_m", row);
    go_to(gemm, (ExprId[]){row, gemm_named(gemm, "tile_n", expr_add(pool, band, across))});
    tile->origin[AXIS_N] = expr_add(pool, tile->origin[AXIS_N], group.begin);
    tile->end[AXIS_N] = group.end;
    tile->group = group.number;
}

/* How the tiles are dealt to the L2 caches: in runs that each fill one cache's CUs, so that every
 * cache gets a like part of each large group; and what is left, in equal parts. */
typedef struct {
    int caches, run;
    ExprId cache, in_runs, last_start, count; /* of one cache's tiles */
} CacheDeal;

static CacheDeal deal_to_cache(Gemm *gemm, ExprId total, ExprId cache) {
    ExprPool *pool = gemm->pool;
    const Target *target = gemm->graph->target;
    CacheDeal deal = {MAX(gemm->kernel->caches, 1), target->cu_count / target->cache_count, cache,
                      .count = total};
    if (deal.caches == 1)
        return deal;
    deal.in_runs = expr_times(pool, expr_over(pool, total, deal.run * deal.caches), deal.run);
    ExprId left = expr_modulo(pool, total, deal.run * deal.caches);
    ExprId part = expr_ceil_over(pool, left, deal.caches),
           skipped = expr_multiply(pool, part, cache);
    deal.last_start = expr_add(pool, expr_times(pool, deal.in_runs, deal.caches - 1), skipped);
    deal.count =
        expr_add(pool, deal.in_runs, expr_clamp(pool, expr_subtract(pool, left, skipped), part));
    return deal;
}

static ExprId dealt_tile(ExprPool *pool, const CacheDeal *deal, ExprId turn) {
    if (deal->caches == 1)
        return turn;
    ExprId others = expr_add(
        pool, expr_times(pool, expr_over(pool, turn, deal->run), deal->caches - 1), deal->cache);
    return expr_add(pool, turn,
                    expr_select(pool, expr_less(pool, turn, deal->in_runs),
                                expr_times(pool, others, deal->run), deal->last_start));
}

/* Only the device knows how many tiles there are. The clusters of each L2 cache take its in turn.
 */
static void take_from_groups(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    Graph *graph = gemm->graph;
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, graph->workgroup[0],
                        SIZES(MAX(gemm->kernel->caches, 1)), digits);
    ClusterPlace cluster = cluster_place(gemm, digits[0]);
    RuntimeDivisor rows = gemm_divisor(gemm, ARG_TILE_ROWS);
    GroupTable table = group_table(gemm, cluster_tile(gemm, AXIS_N));
    ExprId total = expr_at_most(
        pool, expr_multiply(pool, group_table_columns(gemm, &table), rows.value), MAX_GEMM_SIZE);
    CacheDeal deal =
        deal_to_cache(gemm, gemm_named(gemm, "tiles", total), index_of(graph, digits[1]));
    ExprId turn = cluster.number, count = gemm_named(gemm, "tiles_of_cache", deal.count);
    build_if(&gemm->builder, expr_less(pool, turn, count));
    if (gemm->kernel->persists) {
        RuntimeDivisor at_once = gemm_divisor(gemm, ARG_CLUSTERS);
        ExprId round = build_loop(&gemm->builder, "tile", turns_before(pool, turn, at_once, count));
        turn = expr_add(pool, turn, expr_multiply(pool, round, at_once.value));
    }
    go_to_grouped_tile(gemm, &table, gemm_named(gemm, "tile", dealt_tile(pool, &deal, turn)));
    move_origin(gemm, cluster.corner);
}

/* The batch is the groups. TMA fills a step with zeros, so with it even an empty group takes one.
 */
static void cut_k_to_group(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    const GemmClass *kernel = gemm->kernel;
    ScheduledTile *tile = &gemm->tile;
    GroupTable table = group_table(gemm, 0);
    Group group = group_of_number(gemm, &table, kernel->batched ? tile->group : expr_int(pool, 0));
    ExprId k = gemm->size[AXIS_K];
    tile->k_begin = group.begin;
    tile->k_end = gemm_named(
        gemm, "k_end",
        expr_binary(pool, EXPR_MIN, expr_round_up(pool, group.end, kernel->group_unit), k));
    ExprId size = expr_at_least(pool, expr_subtract(pool, tile->k_end, tile->k_begin),
                                kernel->operands[GEMM_A].by_tma);
    tile->step_count = expr_ceil_over(pool, size, kernel->tile[AXIS_K]);
}

/* Goes to split tile `number`, which has the slots' size. */
static void go_to_split_tile(Gemm *gemm, ExprId number) {
    ExprPool *pool = gemm->pool;
    ScheduledTile *tile = &gemm->tile;
    Slots *slots = &tile->slots;
    ExprId place[2];
    find_in_bands(gemm, expr_add(pool, number, gemm_argument(gemm, ARG_FIRST_SPLIT_TILE)), place);
    for (int axis = 0; axis < 2; axis++) {
        tile->number[axis] = place[axis];
        tile->origin[axis] = expr_multiply(pool, place[axis], slots->size[axis]);
        slots->extent[axis] =
            expr_binary(pool, EXPR_MIN, slots->size[axis],
                        expr_binary(pool, EXPR_DISTANCE, gemm->size[axis], tile->origin[axis]));
    }
    slots->tile = number;
}

/* Neighbouring clusters take the same part of neighbouring tiles. */
static void take_parts(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    ScheduledTile *tile = &gemm->tile;
    ClusterPlace cluster = cluster_place(gemm, renumbered_workgroup(gemm));
    RuntimeDivisor tiles = divisor(gemm, ARG_SPLIT_TILES);
    ExprId first = cluster.number, part = divide(pool, &first, tiles);
    /* Of this part and the later ones. Only the last has fewer than there are tiles. */
    ExprId clusters = expr_over(pool, gemm_argument(gemm, ARG_WORKGROUPS), gemm->graph->cluster);
    clusters = expr_at_least(
        pool, expr_subtract(pool, clusters, expr_multiply(pool, part, tiles.value)), 1);
    ExprId count = turns_before(pool, first, (RuntimeDivisor){clusters}, tiles.value);
    ExprId share = gemm_argument(gemm, ARG_SHARE);
    tile->first_step = expr_multiply(pool, part, share);
    tile->step_count = expr_binary(
        pool, EXPR_MIN, share,
        expr_at_least(pool, expr_subtract(pool, tile->step_count, tile->first_step), 1));
    ExprId turn = build_loop(&gemm->builder, "split_tile", count);
    for (int axis = 0; axis < 2; axis++) {
        tile->slots.size[axis] = expr_int(pool, cluster_tile(gemm, axis));
        tile->slots.corner[axis] = cluster.corner[axis];
    }
    go_to_split_tile(gemm, expr_add(pool, first, expr_multiply(pool, turn, clusters)));
    tile->slots.part = part;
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
        ExprId subtile = index_of(graph, graph->workgroup[1 + axis]);
        ExprId subtiles = expr_ceil_over(pool, slots->size[axis], gemm->kernel->tile[axis]);
        tile->number[axis] =
            expr_add(pool, expr_multiply(pool, tile->number[axis], subtiles), subtile);
        slots->corner[axis] = expr_times(pool, subtile, gemm->kernel->tile[axis]);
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
    tile->element[AXIS_N] = build_loop(&gemm->builder, "column", gemm->size[AXIS_N]);
    tile->element[AXIS_M] = build_loop(&gemm->builder, "row", gemm->size[AXIS_M]);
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
    case TILES_PERSISTENT: take_in_turn(gemm); break;
    case TILES_GROUPED: take_from_groups(gemm); break;
    case TILES_SPLIT:
        (kernel->part == PART_REDUCE ? take_subtile_of_sums : take_parts)(gemm);
        break;
    }
    if (kernel->groups_along_k && kernel->operands[GEMM_A].type)
        cut_k_to_group(gemm);
    if (kernel->cluster_log2[AXIS_K])
        cut_k_to_cluster(gemm);
}
