/* The hardware's approximations flush denormals, lose accuracy with large arguments, and do not
 * exist for f64. Each function here brings its argument into the range where they are good. */
#include "graph/expr_math.h"

#include <float.h>
#include <math.h>

static bool is_double(const ExprPool *pool, ExprId x) {
    return expr_at(pool, x)->type == SCALAR_F64;
}

static ExprId like(ExprPool *pool, ExprId x, double value) {
    return expr_float(pool, expr_at(pool, x)->type, value);
}

static double least_normal(const ExprPool *pool, ExprId x) {
    return is_double(pool, x) ? DBL_MIN : FLT_MIN;
}

static ExprId fused(ExprPool *pool, ExprId a, ExprId b, ExprId c) {
    return expr_apply(pool, EXPR_FMA, a, b, c);
}

static ExprId magnitude(ExprPool *pool, ExprId x) {
    return expr_unary(pool, EXPR_ABS, x);
}

static ExprId below(ExprPool *pool, ExprId x, double limit) {
    return expr_less(pool, x, like(pool, x, limit));
}

static ExprId above(ExprPool *pool, ExprId x, double limit) {
    return expr_less(pool, like(pool, x, limit), x);
}

static ExprId plus(ExprPool *pool, ExprId x, double term) {
    return expr_add(pool, x, like(pool, x, term));
}

static ExprId clamped(ExprPool *pool, ExprId x, double limit) {
    x = expr_binary(pool, EXPR_MIN, x, like(pool, x, limit));
    return expr_binary(pool, EXPR_MAX, x, like(pool, x, -limit));
}

static ExprId either(ExprPool *pool, ExprId x, ExprId condition, double then, double otherwise) {
    return expr_select(pool, condition, like(pool, x, then), like(pool, x, otherwise));
}

/* The coefficients start with the constant term. */
static ExprId polynomial(ExprPool *pool, ExprId x, const double *coefficients, int count) {
    ExprId sum = like(pool, x, coefficients[--count]);
    while (count--)
        sum = fused(pool, sum, x, like(pool, x, coefficients[count]));
    return sum;
}

ExprId math_scale(ExprPool *pool, ExprId x, double multiplier) {
    return expr_multiply(pool, x, like(pool, x, multiplier));
}

ExprId math_is_finite(ExprPool *pool, ExprId x) {
    return below(pool, magnitude(pool, x), INFINITY);
}

ExprId math_is_zero(ExprPool *pool, ExprId x) {
    return below(pool, magnitude(pool, x), is_double(pool, x) ? DBL_TRUE_MIN : FLT_TRUE_MIN);
}

/* Of a finite x that is not near either end of its range. */
static ExprId reciprocal(ExprPool *pool, ExprId x) {
    ExprId estimate = expr_unary(pool, EXPR_RECIPROCAL, x);
    /* The f64 estimate has only about 24 good bits; each Newton step doubles them. */
    for (int step = 0; is_double(pool, x) && step < 2; step++) {
        ExprId error = fused(pool, math_scale(pool, x, -1), estimate, like(pool, x, 1));
        estimate = fused(pool, estimate, error, estimate);
    }
    return estimate;
}

static ExprId divide(ExprPool *pool, ExprId x, ExprId y) {
    double shift = is_double(pool, y) ? 0x1p128 : 0x1p32, least = least_normal(pool, y) * shift;
    ExprId size = magnitude(pool, y);
    ExprId scale = expr_select(pool, below(pool, size, least), like(pool, y, shift),
                               either(pool, y, above(pool, size, 1 / least), 1 / shift, 1));
    y = expr_multiply(pool, y, scale);
    ExprId inverse = reciprocal(pool, y);
    /* Newton's steps spoil the reciprocals of zero and infinity. */
    if (is_double(pool, y))
        inverse = expr_select(pool, math_is_finite(pool, inverse), inverse,
                              expr_unary(pool, EXPR_RECIPROCAL, y));
    return expr_multiply(pool, expr_multiply(pool, x, inverse), scale);
}

/* 2^x, as 2^round(x) times a Taylor series in the rest. */
static ExprId double_power_of_two(ExprPool *pool, ExprId x) {
    enum { TERMS = 14, PAST_ALL_EXPONENTS = 1100 };
    double series[TERMS] = {1};
    for (int term = 1; term < TERMS; term++)
        series[term] = series[term - 1] * M_LN2 / term;
    x = clamped(pool, x, PAST_ALL_EXPONENTS);
    ExprId whole = expr_convert(pool, SCALAR_I32, x);
    ExprId rest = expr_subtract(pool, x, expr_convert(pool, SCALAR_F64, whole));
    return expr_binary(pool, EXPR_LDEXP, polynomial(pool, rest, series, TERMS), whole);
}

/* Rounding x * log2(e) would cost an ULP for each unit of x, so what it loses is put back. */
static ExprId exponential(ExprPool *pool, ExprId x) {
    enum { SHIFT = 64, PAST_ALL_ARGUMENTS = 760 };
    const double log2e_rest = 0x1.777d0ffda0d24p-56;
    bool wide = is_double(pool, x);
    double log2e = wide ? M_LOG2E : (float)M_LOG2E;
    x = clamped(pool, x, PAST_ALL_ARGUMENTS);
    ExprId power = math_scale(pool, x, log2e);
    ExprId lost = fused(pool, x, like(pool, x, log2e), math_scale(pool, power, -1));
    lost = fused(pool, x, like(pool, x, M_LOG2E - log2e + log2e_rest), lost);
    ExprId correction = fused(pool, lost, like(pool, x, M_LN2), like(pool, x, 1));
    if (wide)
        return expr_multiply(pool, double_power_of_two(pool, power), correction);
    ExprId is_low = below(pool, power, -SHIFT);
    power = expr_add(pool, power, either(pool, x, is_low, SHIFT, 0));
    ExprId shifted = expr_multiply(pool, expr_unary(pool, EXPR_EXP2, power), correction);
    return expr_multiply(pool, shifted, either(pool, x, is_low, ldexp(1, -SHIFT), 1));
}

/* e^-|x| cannot overflow, and keeps the small results. */
static ExprId accurate_sigmoid(ExprPool *pool, ExprId x) {
    ExprId power = exponential(pool, math_scale(pool, magnitude(pool, x), -1));
    ExprId inverse = reciprocal(pool, plus(pool, power, 1));
    ExprId dividend = expr_select(pool, below(pool, x, 0), power, like(pool, x, 1));
    ExprId quotient = expr_multiply(pool, dividend, inverse);
    /* The exact remainder makes up for the roundings of the sum and the reciprocal. */
    ExprId remainder =
        fused(pool, math_scale(pool, quotient, -1), power, expr_subtract(pool, dividend, quotient));
    return fused(pool, remainder, inverse, quotient);
}

/* Of linear * x + cubic * x^3. */
static ExprId sigmoid_of_cubic(ExprPool *pool, ExprId x, double linear, double cubic) {
    double unit = is_double(pool, x) ? 1 : -M_LOG2E;
    ExprId slope = like(pool, x, unit * linear);
    if (cubic != 0)
        slope = fused(pool, expr_multiply(pool, x, x), like(pool, x, unit * cubic), slope);
    ExprId argument = expr_multiply(pool, x, slope);
    if (is_double(pool, x))
        return accurate_sigmoid(pool, argument);
    return reciprocal(pool, plus(pool, expr_unary(pool, EXPR_EXP2, argument), 1));
}

ExprId math_sigmoid(ExprPool *pool, ExprId x) {
    return sigmoid_of_cubic(pool, x, 1, 0);
}

/* The gate of minus infinity is 0, and their product must be too. */
static ExprId gated(ExprPool *pool, ExprId x, ExprId gate) {
    ExprId lowest = like(pool, x, is_double(pool, x) ? -DBL_MAX : -FLT_MAX);
    return expr_multiply(pool, expr_binary(pool, EXPR_MAX, x, lowest), gate);
}

ExprId math_swish(ExprPool *pool, ExprId x) {
    return gated(pool, x, math_sigmoid(pool, x));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u). */
#define GELU_LINEAR (2 * 0.7978845608028654)
#define GELU_CUBIC (GELU_LINEAR * 0.044715)

ExprId math_gelu(ExprPool *pool, ExprId x) {
    return gated(pool, x, sigmoid_of_cubic(pool, x, GELU_LINEAR, GELU_CUBIC));
}

/* s (1 - s) is the same at -x, where s is small and the difference loses nothing. */
static ExprId times_complement(ExprPool *pool, ExprId small) {
    return fused(pool, math_scale(pool, small, -1), small, small);
}

ExprId math_sigmoid_derivative(ExprPool *pool, ExprId x) {
    return times_complement(pool, sigmoid_of_cubic(pool, magnitude(pool, x), -1, 0));
}

/* Of x sigmoid(linear x + cubic x^3). Its values at x and -x add up to 1. Far out the sigmoid is 0,
 * and must not meet an infinity. */
static ExprId gated_derivative(ExprPool *pool, ExprId x, double linear, double cubic) {
    const double far_out = 0x1p20;
    ExprId size = expr_binary(pool, EXPR_MIN, magnitude(pool, x), like(pool, x, far_out));
    ExprId small = sigmoid_of_cubic(pool, size, -linear, -cubic), slope = like(pool, x, -linear);
    if (cubic != 0)
        slope = fused(pool, expr_multiply(pool, size, size), like(pool, x, -3 * cubic), slope);
    ExprId left =
        fused(pool, expr_multiply(pool, size, slope), times_complement(pool, small), small);
    return expr_select(pool, below(pool, x, 0), left, expr_subtract(pool, like(pool, x, 1), left));
}

ExprId math_swish_derivative(ExprPool *pool, ExprId x) {
    return gated_derivative(pool, x, 1, 0);
}

ExprId math_gelu_derivative(ExprPool *pool, ExprId x) {
    return gated_derivative(pool, x, GELU_LINEAR, GELU_CUBIC);
}

/* Near zero the usual difference cancels, so a Taylor series takes over. Its coefficients follow
 * from tanh' = 1 - tanh^2. */
static ExprId hyperbolic_tangent(ExprPool *pool, ExprId x) {
    enum { TERMS = 12 };
    double series[TERMS] = {1};
    for (int term = 1; term < TERMS; term++)
        for (int i = 0; i < term; i++)
            series[term] -= series[i] * series[term - 1 - i] / (2 * term + 1);
    ExprId size = magnitude(pool, x);
    ExprId large =
        fused(pool, sigmoid_of_cubic(pool, size, -2, 0), like(pool, x, -2), like(pool, x, 1));
    large = expr_multiply(pool, large, either(pool, x, below(pool, x, 0), -1, 1));
    ExprId small = polynomial(pool, expr_multiply(pool, x, x), series, TERMS);
    return expr_select(pool, below(pool, size, 0.75), expr_multiply(pool, x, small), large);
}

/* Near 1 some GPUs bound only the absolute error. There, with f = x - 1 and s = f / (x + 1),
 * log x = 2 atanh s = f - s (f - 2 s^2 / 3 - 2 s^4 / 5 - ...). */
static ExprId logarithm(ExprPool *pool, ExprId x) {
    enum { TERMS = 7, SHIFT = 32 };
    double series[TERMS];
    for (int term = 0; term < TERMS; term++)
        series[term] = 2.0 / (2 * term + 3);
    ExprId f = plus(pool, x, -1);
    ExprId s = expr_multiply(pool, f, reciprocal(pool, plus(pool, x, 1)));
    ExprId square = expr_multiply(pool, s, s);
    ExprId rest =
        fused(pool, square, polynomial(pool, square, series, TERMS), math_scale(pool, f, -1));
    ExprId near = fused(pool, s, rest, f);

    ExprId is_denormal = below(pool, x, FLT_MIN);
    ExprId normal = expr_multiply(pool, x, either(pool, x, is_denormal, ldexp(1, SHIFT), 1));
    ExprId far = expr_subtract(pool, expr_unary(pool, EXPR_LOG2, normal),
                               either(pool, x, is_denormal, SHIFT, 0));
    return expr_select(pool, expr_both(pool, above(pool, x, 0.5), below(pool, x, 2)), near,
                       math_scale(pool, far, M_LN2));
}

static ExprId square_root(ExprPool *pool, ExprId x) {
    ExprId is_denormal = below(pool, x, FLT_MIN);
    ExprId normal = expr_multiply(pool, x, either(pool, x, is_denormal, 0x1p32, 1));
    return expr_multiply(pool, expr_unary(pool, EXPR_SQRT, normal),
                         either(pool, x, is_denormal, 0x1p-16, 1));
}

ExprId math_step(ExprPool *pool, HeddleStepKind kind, ExprId left, ExprId right) {
    switch (kind) {
    case HEDDLE_STEP_ADD: return expr_add(pool, left, right);
    case HEDDLE_STEP_SUBTRACT: return expr_subtract(pool, left, right);
    case HEDDLE_STEP_MULTIPLY: return expr_multiply(pool, left, right);
    case HEDDLE_STEP_DIVIDE: return divide(pool, left, right);
    case HEDDLE_STEP_MIN: return expr_binary(pool, EXPR_MIN, left, right);
    case HEDDLE_STEP_MAX: return expr_binary(pool, EXPR_MAX, left, right);
    case HEDDLE_STEP_NEGATE: return math_scale(pool, left, -1);
    case HEDDLE_STEP_ABS: return magnitude(pool, left);
    case HEDDLE_STEP_EXP: return exponential(pool, left);
    case HEDDLE_STEP_LOG: return logarithm(pool, left);
    case HEDDLE_STEP_SQRT: return square_root(pool, left);
    case HEDDLE_STEP_TANH: return hyperbolic_tangent(pool, left);
    default: return accurate_sigmoid(pool, left);
    }
}

/* Two numbers whose product leaves the normal range pull the same way, so they are safe apart. */
void math_merge_scales(ExprPool *pool, ExprId *first, ExprId *second) {
    ExprId product = expr_multiply(pool, *first, *second), one = like(pool, product, 1);
    ExprId least = expr_binary(pool, EXPR_MIN, magnitude(pool, *first), magnitude(pool, *second));
    ExprId most = expr_binary(pool, EXPR_MAX, magnitude(pool, *first), magnitude(pool, *second));
    ExprId is_ordinary = expr_both(pool, above(pool, least, 0), below(pool, most, INFINITY));
    ExprId size = expr_select(pool, is_ordinary, magnitude(pool, product), one);
    ExprId is_normal =
        expr_both(pool, below(pool, size, INFINITY), above(pool, size, least_normal(pool, size)));
    /* A denormal beside a scale above 1: kept apart, the larger could overflow the term first. */
    ExprId is_mixed = expr_both(pool, below(pool, least, 1), above(pool, most, 1));
    double lift = is_double(pool, product) ? 0x1p54 : 0x1p25;
    ExprId lifted = expr_multiply(pool, math_scale(pool, *first, lift), *second);
    /* Otherwise the larger goes first, which takes a denormal term to where it keeps its bits. */
    ExprId swaps = expr_less(pool, magnitude(pool, *first), magnitude(pool, *second));
    ExprId larger = expr_select(pool, swaps, *second, *first);
    ExprId smaller = expr_select(pool, swaps, *first, *second);
    *first = expr_select(pool, is_normal, product, expr_select(pool, is_mixed, lifted, larger));
    *second = expr_select(pool, is_normal, one,
                          expr_select(pool, is_mixed, like(pool, one, 1 / lift), smaller));
}

void math_part_scale(ExprPool *pool, ExprId scale, ExprId parts[2]) {
    const double limit = 0x1p64;
    ExprId size = magnitude(pool, scale);
    ExprId is_huge = above(pool, size, limit), is_tiny = below(pool, size, 1 / limit);
    parts[0] = expr_select(pool, is_huge, like(pool, scale, limit),
                           expr_select(pool, is_tiny, like(pool, scale, 1 / limit), scale));
    parts[1] = expr_select(
        pool, is_huge, math_scale(pool, scale, 1 / limit),
        expr_select(pool, is_tiny, math_scale(pool, scale, limit), like(pool, scale, 1)));
}
