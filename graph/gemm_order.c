/* Which workgroup takes which tile. */
#include "graph/gemm_parts.h"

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
