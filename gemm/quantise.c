/* A result as narrow floats, with a scale for each block of a column. */
#include "gemm/parts.h"
#include "graph/expr_math.h"
#include "support/numbers.h"

#include <float.h>

/* Rows past the edge may hold anything. */
static ValueId largest_magnitudes(Gemm *gemm, ValueId value, int length) {
    ExprPool *pool = gemm->pool;
    Formula formula = {0};
    ExprId x = expr_unary(pool, EXPR_ABS, formula_element(gemm->graph, &formula, value));
    if (gemm->kernel->multiple[AXIS_M] < length)
        x = gemm_within_edge(gemm, &formula, x, AXIS_M);
    return build_block_reduction(&gemm->builder, &formula,
                                 (Reduce){x, EXPR_MAX, ACROSS_WORKGROUP, 0}, length);
}

/* The floor keeps its inverse finite. An infinity times zero makes it NaN. */
static ValueId scales_for(Gemm *gemm, ValueId maxima, HeddleType type, HeddleType code_type) {
    const double least_maximum = 1e-4; /* as DeepSeek's kernels have it */
    ExprPool *pool = gemm->pool;
    Formula formula = {0};
    ExprId x = formula_element(gemm->graph, &formula, maxima);
    double largest = number_max(code_type);
    x = expr_binary(
        pool, EXPR_MAX, x,
        expr_float(pool, SCALAR_F32, type == HEDDLE_E8M0 ? largest * FLT_MIN : least_maximum));
    x = math_scale(pool, x, 1 / largest);
    x = expr_apply(pool, EXPR_FMA, x, expr_zero(pool, SCALAR_F32), x);
    return build_broadcast(&gemm->builder, "block_scale", type, &formula, x);
}

/* A Newton step makes the hardware's estimate as good as a quotient, or nearly. */
static ValueId inverses_of(Gemm *gemm, ValueId scales) {
    ExprPool *pool = gemm->pool;
    Formula formula = {0};
    ExprId x = formula_element(gemm->graph, &formula, scales),
           estimate = expr_unary(pool, EXPR_RECIPROCAL, x);
    ExprId error = expr_apply(pool, EXPR_FMA, math_scale(pool, x, -1), estimate,
                              expr_float(pool, SCALAR_F32, 1));
    return build_broadcast(&gemm->builder, "inverse", HEDDLE_F32, &formula,
                           expr_apply(pool, EXPR_FMA, estimate, error, estimate));
}

void gemm_store_quantised(Gemm *gemm, ValueId value, TileId codes, TileId scales) {
    const OperandClass *class = &gemm->kernel->operands[GEMM_BLOCK_SCALE_D];
    HeddleType type = gemm->kernel->operands[GEMM_D].type;
    ValueId found =
        scales_for(gemm, largest_magnitudes(gemm, value, class->row_block), class->type, type);
    build_store(&gemm->builder, scales, found);
    ValueId inverses = inverses_of(gemm, found);
    Formula formula = {0};
    ExprId x = formula_element(gemm->graph, &formula, value);
    x = expr_multiply(gemm->pool, x, formula_element(gemm->graph, &formula, inverses));
    build_store(&gemm->builder, codes, build_broadcast(&gemm->builder, "d", type, &formula, x));
}
