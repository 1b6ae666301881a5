/* Which workgroup takes which tile. */
#include "gemm/parts.h"

ExprId gemm_quotient(Gemm *gemm, ExprId dividend, RuntimeDivisor divisor) {
    return expr_apply(gemm->pool, EXPR_QUOTIENT, dividend, divisor.multiplier, divisor.shift);
}

/* Returns the quotient, and leaves the remainder in `dividend`. */
static ExprId divide(Gemm *gemm, ExprId *dividend, RuntimeDivisor divisor) {
    ExprId quotient = gemm_quotient(gemm, *dividend, divisor);
    *dividend = expr_binary(gemm->pool, EXPR_DISTANCE, *dividend,
                            expr_multiply(gemm->pool, quotient, divisor.value));
    return quotient;
}

static ExprId named(Gemm *gemm, const char *name, ExprId index) {
    return index_of(gemm->graph, coordinates_split(&gemm->graph->coordinates, name, index));
}

ExprId gemm_workgroup(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    DimId digits[2];
    coordinates_flatten(&gemm->graph->coordinates, gemm->graph->workgroup[0],
                        SIZES(gemm->graph->target->cache_count), digits);
    ExprId turn = index_of(gemm->graph, digits[0]), cache = index_of(gemm->graph, digits[1]);
    ExprId before = expr_multiply(pool, cache, GEMM_ARGUMENT(gemm, per_cache, 0, 1 << 26, 1));
    ExprId extra =
        expr_binary(pool, EXPR_MIN, cache, GEMM_ARGUMENT(gemm, extra_workgroups, 0, 63, 1));
    return named(gemm, "workgroup", expr_add(pool, expr_add(pool, before, extra), turn));
}

void gemm_locate_tile(Gemm *gemm, ExprId number, const ExprId tile_size[2]) {
    ExprPool *pool = gemm->pool;
    ExprId rest = number;
    if (gemm->kernel->part != PART_WHOLE)
        rest = expr_add(pool, rest, GEMM_ARGUMENT(gemm, first_tile, 0, INT32_MAX, 1));
    if (gemm->kernel->batched)
        gemm->batch = named(gemm, "batch", divide(gemm, &rest, GEMM_DIVISOR(gemm, batch_tiles)));
    ExprId band = named(gemm, "band", divide(gemm, &rest, GEMM_DIVISOR(gemm, band_tiles)));

    RuntimeDivisor full = GEMM_DIVISOR(gemm, band_rows), last = GEMM_DIVISOR(gemm, last_band_rows);
    ExprId is_full = expr_less(pool, band, GEMM_ARGUMENT(gemm, full_bands, 0, INT32_MAX, 1));
    RuntimeDivisor rows = {.value = expr_select(pool, is_full, full.value, last.value)};
    rows.multiplier = expr_select(pool, is_full, full.multiplier, last.multiplier);
    rows.shift = expr_select(pool, is_full, full.shift, last.shift);
    ExprId column = named(gemm, "tile_n", divide(gemm, &rest, rows));
    ExprId row = named(gemm, "tile_m", expr_add(pool, expr_multiply(pool, band, full.value), rest));
    gemm->origin[0] = expr_multiply(pool, row, tile_size[0]);
    gemm->origin[1] = expr_multiply(pool, column, tile_size[1]);
}

/* Tiles are numbered for whole clusters, and each workgroup of one takes its part. */
void gemm_loop_over_tiles(Gemm *gemm) {
    ExprPool *pool = gemm->pool;
    const GemmClass *kernel = gemm->kernel;
    DimId digits[3];
    coordinates_flatten(&gemm->graph->coordinates, gemm->graph->workgroup[0],
                        SIZES(1 << kernel->cluster_log2[0], 1 << kernel->cluster_log2[1]), digits);
    RuntimeDivisor clusters = GEMM_DIVISOR(gemm, clusters);
    ExprId first = index_of(gemm->graph, digits[0]);
    ExprId later =
        expr_binary(pool, EXPR_DISTANCE,
                    expr_plus(pool, GEMM_ARGUMENT(gemm, tile_count, 1, INT32_MAX, 1), -1), first);
    ExprId round = build_loop(&gemm->builder, "tile",
                              expr_plus(pool, gemm_quotient(gemm, later, clusters), 1));
    gemm_locate_tile(gemm, expr_add(pool, first, expr_multiply(pool, round, clusters.value)),
                     (ExprId[]){expr_int(pool, kernel->tile[0] << kernel->cluster_log2[0]),
                                expr_int(pool, kernel->tile[1] << kernel->cluster_log2[1])});
    for (int axis = 0; axis < 2; axis++)
        gemm->origin[axis] =
            expr_add(pool, gemm->origin[axis],
                     expr_times(pool, index_of(gemm->graph, digits[1 + axis]), kernel->tile[axis]));
}

void gemm_describe_readers(Gemm *gemm, int side, Tensor *operand) {
    enum { MOST_READERS = 1024 };
    ExprPool *pool = gemm->pool;
    int tile = gemm->kernel->tile[!side] << gemm->kernel->cluster_log2[!side];
    operand->reader = expr_modulo(pool, expr_over(pool, gemm->origin[!side], tile), MOST_READERS);
    operand->readers =
        expr_at_most(pool, expr_ceil_over(pool, gemm->size[!side], tile), MOST_READERS);
    if (gemm->kernel->read_once[side]) {
        operand->reader = expr_int(pool, 0);
        operand->readers = expr_int(pool, 1);
    }
    operand->edge_map_offset = gemm_map_offset(gemm->kernel, GEMM_A + side, true);
}
