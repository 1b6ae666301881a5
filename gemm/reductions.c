/* Amax and bias gradients. A maximum is the same in any order, so waves raise it atomically. Sums
 * are not: each tile leaves its own in the workspace, and one more kernel adds those up. */
#include "gemm/parts.h"
#include "support/types.h"

ExprId gemm_within_edge(Gemm *gemm, Formula *formula, ExprId element, GemmAxis axis) {
    if (gemm->kernel->fills_tiles[axis])
        return element;
    ExprPool *pool = gemm->pool;
    const uint16_t *size = gemm->kernel->tile;
    ValueId position = build_position(&gemm->builder, (int[]){size[0], size[1]}, axis);
    ExprId room = expr_subtract(pool, gemm->tile.end[axis], gemm->tile.origin[axis]);
    return expr_select(pool, expr_less(pool, formula_element(gemm->graph, formula, position), room),
                       element, expr_zero(pool, expr_at(pool, element)->type));
}

static ValueId lane_maxima(Gemm *gemm, ValueId value, int axis) {
    ExprPool *pool = gemm->pool;
    Formula formula = {0};
    ExprId x = expr_convert(pool, SCALAR_F32, formula_element(gemm->graph, &formula, value));
    x = gemm_within_edge(gemm, &formula, expr_unary(pool, EXPR_ABS, x), axis);
    return build_reduction(&gemm->builder, &formula, (Reduce){x, EXPR_MAX, WITHIN_LANE, axis});
}

static void store_tile_sums(Gemm *gemm, ValueId results) {
    ExprPool *pool = gemm->pool;
    const ScheduledTile *tile = &gemm->tile;
    int axis = gemm->kernel->operands[GEMM_BIAS_GRADIENT].shape == SHAPE_PER_ROW;
    Formula formula = {0};
    ExprId x =
        gemm_within_edge(gemm, &formula, formula_element(gemm->graph, &formula, results), axis);
    ValueId sums =
        build_reduction(&gemm->builder, &formula, (Reduce){x, EXPR_ADD, ACROSS_WORKGROUP, axis});

    ExprId number = tile->number[axis].index
                        ? tile->number[axis]
                        : expr_over(pool, tile->origin[axis], gemm->kernel->tile[axis]);
    if (gemm->kernel->batched)
        number = expr_add(pool, number,
                          expr_multiply(pool, tile->group, gemm_argument(gemm, ARG_TILE_SUMS)));
    Tensor vector = gemm_tensor(gemm, GEMM_BIAS_GRADIENT);
    ExprId ld_bytes = gemm_argument_of(gemm, ARG_LD, GEMM_BIAS_GRADIENT, vector.name,
                                       bounds_of(0, MAX_BYTES, gemm->graph->target->access_bytes));
    vector.pointer = expr_add(pool, vector.pointer, expr_multiply(pool, number, ld_bytes));
    /* Part of a cluster, or of a split tile, may lie wholly past the edge. */
    vector.extent[!axis] = expr_select(pool, expr_less(pool, tile->origin[axis], tile->end[axis]),
                                       vector.extent[!axis], expr_int(pool, 0));
    build_store(&gemm->builder, gemm_output_tile(gemm, &vector, tile->origin), sums);
}

/* Whatever reads whole tiles comes first, so that results are used up as they are made. */
void gemm_reduce_results(Gemm *gemm, ValueId for_amax, ValueId for_sums) {
    int along_runs = graph_result_run_axis(gemm->graph);
    if (for_amax.index)
        for_amax = lane_maxima(gemm, for_amax, along_runs);
    if (for_sums.index)
        store_tile_sums(gemm, for_sums);
    if (!for_amax.index)
        return;
    Tensor amax = gemm_tensor(gemm, GEMM_AMAX);
    build_atomic_max(&gemm->builder, gemm_output_tile(gemm, &amax, gemm->tile.origin),
                     lane_maxima(gemm, for_amax, !along_runs));
}

static ValueId sum_all_columns(Gemm *gemm) {
    enum { LOADS_IN_FLIGHT = 8 };
    ExprPool *pool = gemm->pool;
    Builder *builder = &gemm->builder;
    const GemmClass *kernel = gemm->kernel;
    ValueId sum = gemm_zeros(gemm, kernel->finish_type).of[0];
    if (kernel->batched)
        gemm->tile.group = build_loop(
            builder, "matrix",
            gemm_argument_of(gemm, ARG_SIZE, AXIS_K, "batch", bounds_of(1, MAX_GEMM_SIZE, 1)));
    int width = kernel->tile[AXIS_N];
    ExprId round = build_loop(builder, "round",
                              expr_ceil_over(pool, gemm->size[AXIS_N], LOADS_IN_FLIGHT * width));
    Tensor source = gemm_tensor(gemm, GEMM_C);
    Formula formula = {0};
    ExprId total = formula_element(gemm->graph, &formula, sum);
    for (int i = 0; i < LOADS_IN_FLIGHT; i++) {
        ExprId column =
            expr_times(pool, expr_plus(pool, expr_times(pool, round, LOADS_IN_FLIGHT), i), width);
        ValueId loaded =
            build_load(builder, gemm_output_tile(gemm, &source,
                                                 (ExprId[]){gemm->tile.origin[AXIS_M], column}));
        total = expr_add(pool, total,
                         expr_convert(pool, scalar_type_of(kernel->finish_type),
                                      formula_element(gemm->graph, &formula, loaded)));
    }
    build_update(builder, sum, &formula, total);
    for (int loop = 0; loop <= kernel->batched; loop++)
        build_end_loop(builder);
    formula = (Formula){0};
    total = formula_element(gemm->graph, &formula, sum);
    return build_reduction(builder, &formula, (Reduce){total, EXPR_ADD, ACROSS_WORKGROUP, AXIS_N});
}

/* The class's C is the matrix, or a batch of k of them, and its D the vector. */
void gemm_sum_rows(Gemm *gemm) {
    Tensor vector = gemm_tensor(gemm, GEMM_D);
    ValueId sums;
    if (gemm->kernel->operands[GEMM_C].type) {
        Formula formula = {0};
        ExprId sum = formula_element(gemm->graph, &formula, sum_all_columns(gemm));
        sums = build_broadcast(&gemm->builder, "d", vector.type, &formula, sum);
    } else {
        sums = gemm_zeros(gemm, vector.type).of[0];
        value_at(gemm->graph, sums)->uniform_along[AXIS_N] = true;
    }
    build_store(&gemm->builder, gemm_output_tile(gemm, &vector, gemm->tile.origin), sums);
}
