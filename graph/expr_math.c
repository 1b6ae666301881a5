#include "graph/expr_math.h"

#include <math.h>

static ExprId like(ExprPool *pool, ExprId x, double value) {
    return expr_float(pool, expr_at(pool, x)->type, value);
}

static bool is_double(const ExprPool *pool, ExprId x) {
    return expr_at(pool, x)->type == SCALAR_F64;
}

static ExprId fused(ExprPool *pool, ExprId a, ExprId b, ExprId c) {
    return expr_apply(pool, EXPR_FMA, a, b, c);
}

ExprId math_scale(ExprPool *pool, ExprId x, double factor) {
    return expr_multiply(pool, x, like(pool, x, factor));
}

static ExprId reciprocal(ExprPool *pool, ExprId x) {
    ExprId estimate = expr_unary(pool, EXPR_RECIPROCAL, x);
    /* The f64 estimate has only about 24 good bits; each Newton step doubles them. */
    for (int step = 0; is_double(pool, x) && step < 2; step++) {
        ExprId error = fused(pool, math_scale(pool, x, -1), estimate, like(pool, x, 1));
        estimate = fused(pool, estimate, error, estimate);
    }
    return estimate;
}

ExprId math_divide(ExprPool *pool, ExprId x, ExprId y) {
    return expr_multiply(pool, x, reciprocal(pool, y));
}

/* 2^x. GPUs have no f64 form, so it is 2^round(x) times a Taylor series in the rest. It stops at
 * 2^1000, which keeps a reciprocal of it finite for Newton's steps. */
static ExprId power_of_two(ExprPool *pool, ExprId x) {
    enum { TERMS = 13, LARGEST_EXPONENT = 1000, SMALLEST_EXPONENT = -1100 };
    if (!is_double(pool, x))
        return expr_unary(pool, EXPR_EXP2, x);
    x = expr_binary(pool, EXPR_MIN, x, like(pool, x, LARGEST_EXPONENT));
    x = expr_binary(pool, EXPR_MAX, x, like(pool, x, SMALLEST_EXPONENT));
    ExprId whole = expr_convert(pool, SCALAR_I32, x);
    ExprId rest = expr_subtract(pool, x, expr_convert(pool, SCALAR_F64, whole));
    ExprId sum = like(pool, x, pow(M_LN2, TERMS) / tgamma(TERMS + 1));
    for (int term = TERMS - 1; term >= 0; term--)
        sum = fused(pool, sum, rest, like(pool, x, pow(M_LN2, term) / tgamma(term + 1)));
    return expr_binary(pool, EXPR_LDEXP, sum, whole);
}

ExprId math_exp(ExprPool *pool, ExprId x) {
    return power_of_two(pool, math_scale(pool, x, M_LOG2E));
}

/* 1 / (1 + 2^x) */
static ExprId falling_step(ExprPool *pool, ExprId x) {
    return reciprocal(pool, expr_add(pool, power_of_two(pool, x), like(pool, x, 1)));
}

ExprId math_sigmoid(ExprPool *pool, ExprId x) {
    return falling_step(pool, math_scale(pool, x, -M_LOG2E));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u). */
ExprId math_gelu(ExprPool *pool, ExprId x) {
    double slope = -2 * M_LOG2E * 0.7978845608028654;
    ExprId factor = fused(pool, expr_multiply(pool, x, x), like(pool, x, slope * 0.044715),
                          like(pool, x, slope));
    return expr_multiply(pool, x, falling_step(pool, expr_multiply(pool, x, factor)));
}

static ExprId hyperbolic_tangent(ExprPool *pool, ExprId x) {
    ExprId step = falling_step(pool, math_scale(pool, x, 2 * M_LOG2E));
    ExprId large = fused(pool, step, like(pool, x, -2), like(pool, x, 1));
    /* Near zero that difference cancels, and the series is exact to f32. */
    ExprId square = expr_multiply(pool, x, x);
    ExprId series = fused(pool, square, like(pool, x, 2.0 / 15), like(pool, x, -1.0 / 3));
    ExprId small = fused(pool, expr_multiply(pool, square, x), series, x);
    return expr_select(pool, expr_less(pool, square, like(pool, x, 0.01)), small, large);
}

ExprId math_step(ExprPool *pool, HeddleStepKind kind, ExprId left, ExprId right) {
    switch (kind) {
    case HEDDLE_STEP_ADD: return expr_add(pool, left, right);
    case HEDDLE_STEP_SUBTRACT: return expr_subtract(pool, left, right);
    case HEDDLE_STEP_MULTIPLY: return expr_multiply(pool, left, right);
    case HEDDLE_STEP_DIVIDE: return math_divide(pool, left, right);
    case HEDDLE_STEP_MIN: return expr_binary(pool, EXPR_MIN, left, right);
    case HEDDLE_STEP_MAX: return expr_binary(pool, EXPR_MAX, left, right);
    case HEDDLE_STEP_NEGATE: return math_scale(pool, left, -1);
    case HEDDLE_STEP_ABS: return expr_unary(pool, EXPR_ABS, left);
    case HEDDLE_STEP_EXP: return math_exp(pool, left);
    case HEDDLE_STEP_LOG: return math_scale(pool, expr_unary(pool, EXPR_LOG2, left), M_LN2);
    case HEDDLE_STEP_SQRT: return expr_unary(pool, EXPR_SQRT, left);
    case HEDDLE_STEP_TANH: return hyperbolic_tangent(pool, left);
    default: return math_sigmoid(pool, left);
    }
}
