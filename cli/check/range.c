#include "cli/check/range.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

_Static_assert(LDBL_MANT_DIG >= 64 && LDBL_MAX_EXP >= 8 * DBL_MAX_EXP, "long double is too narrow");

enum {
    /* One ULP would do for an inexact step, but a kernel may multiply alpha, two scales and the sum
     * in any order, and then three products can round where one of ours does. */
    STEP_ULPS = 2,
    FUNCTION_ULPS = 4
};

const Precision in_f32 = {FLT_MANT_DIG, FLT_EPSILON / 2, FLT_MAX, FLT_MIN, FLT_TRUE_MIN};
const Precision in_f64 = {DBL_MANT_DIG, DBL_EPSILON / 2, DBL_MAX, DBL_MIN, DBL_TRUE_MIN};

const Precision *unbounded(const Precision *precision) {
    static const Precision f32 = {FLT_MANT_DIG, FLT_EPSILON / 2, LDBL_MAX};
    static const Precision f64 = {DBL_MANT_DIG, DBL_EPSILON / 2, LDBL_MAX};
    return precision->bits == FLT_MANT_DIG ? &f32 : &f64;
}

Range range_of(Real value) {
    return (Range){value, value, isnan(value)};
}

Range range_anything(void) {
    return (Range){-INFINITY, INFINITY, true};
}

bool range_is_anything(Range range) {
    return range.low == -INFINITY && range.high == INFINITY;
}

/* These two pass over NaN. */
static Real lesser(Real a, Real b) {
    return a < b || isnan(b) || (a == b && signbit(a)) ? a : b;
}

static Real greater(Real a, Real b) {
    return -lesser(-a, -b);
}

Range range_union(Range x, Range y) {
    return (Range){lesser(x.low, y.low), greater(x.high, y.high), x.may_be_nan || y.may_be_nan};
}

/* Rounding never changes a sign. */
static Real nudge(Real value, int ulps, const Precision *precision) {
    if (!isfinite(value))
        return value;
    Real moved = value + ulps * (2 * precision->roundoff * fabsl(value) + precision->tiniest);
    if (!signbit(moved) != !signbit(value))
        return copysignl(0, value);
    return fabsl(moved) > precision->largest ? copysignl(INFINITY, value) : moved;
}

static Range widen(Range x, int ulps, const Precision *precision) {
    if (x.low == 0 && x.high == 0)
        return x;
    return (Range){nudge(x.low, -ulps, precision), nudge(x.high, ulps, precision), x.may_be_nan};
}

Range range_blurred(Range x, const Precision *precision) {
    return widen(x, STEP_ULPS, precision);
}

/* Veltkamp's split leaves such a value as it is. */
static bool has_at_most(int bits, Real value) {
    Real raised = value * ((Real)((unsigned __int128)1 << (LDBL_MANT_DIG - bits)) + 1);
    return raised - (raised - value) == value;
}

static bool is_representable(Real value, const Precision *precision) {
    Real magnitude = fabsl(value);
    return magnitude <= precision->largest && has_at_most(precision->bits, value) &&
           (magnitude >= precision->least_normal || fmodl(value, precision->tiniest) == 0);
}

Range range_rounded(Range exact, const Precision *precision) {
    bool stays = exact.low == exact.high && is_representable(exact.low, precision);
    return stays ? exact : range_blurred(exact, precision);
}

Range range_negate(Range x) {
    return (Range){-x.high, -x.low, x.may_be_nan};
}

Range range_abs(Range x) {
    if (signbit(x.high))
        return range_negate(x);
    if (!signbit(x.low) || range_is_anything(x))
        return x;
    return (Range){0, greater(-x.low, x.high), x.may_be_nan};
}

/* Whether an operand leaves nothing to work out. */
static bool settles(Range x, Range y, Range *result) {
    bool is_nan = isnan(x.low) || isnan(y.low);
    if (!is_nan && !range_is_anything(x) && !range_is_anything(y))
        return false;
    *result = is_nan ? range_of(NAN) : range_anything();
    return true;
}

Range range_min(Range x, Range y) {
    Range settled;
    if (settles(x, y, &settled))
        return settled;
    return (Range){lesser(x.low, y.low), lesser(x.high, y.high), x.may_be_nan || y.may_be_nan};
}

Range range_max(Range x, Range y) {
    return range_negate(range_min(range_negate(x), range_negate(y)));
}

typedef enum { ADD, MULTIPLY, DIVIDE } Operation;

static Range operate(Operation operation, Real x, Real y) {
    return range_of(operation == ADD ? x + y : operation == MULTIPLY ? x * y : x / y);
}

/* Each of these takes its extremes, and any NaN that matters, at the ends of its operands. */
static inline Range at_corners(Operation operation, Range x, Range y) {
    Range result;
    if (settles(x, y, &result))
        return result;
    result = operate(operation, x.low, y.low);
    if (x.low != x.high || y.low != y.high || x.low == 0 || y.low == 0)
        result = range_union(
            range_union(result, operate(operation, x.low, y.high)),
            range_union(operate(operation, x.high, y.low), operate(operation, x.high, y.high)));
    result.may_be_nan |= x.may_be_nan || y.may_be_nan;
    return result;
}

Range range_add(Range x, Range y, const Precision *precision) {
    Range sum = at_corners(ADD, x, y);
    bool is_exact = sum.low - x.low == y.low && sum.low - y.low == x.low;
    return is_exact ? range_rounded(sum, precision) : range_blurred(sum, precision);
}

static bool has_exact_product(Real x, Real y) {
    enum { HALF = LDBL_MANT_DIG / 2, SPARE = LDBL_MANT_DIG - DBL_MANT_DIG };
    return (has_at_most(HALF, x) && has_at_most(HALF, y)) || has_at_most(SPARE, x) ||
           has_at_most(SPARE, y);
}

Range range_multiply(Range x, Range y, const Precision *precision) {
    Range product = at_corners(MULTIPLY, x, y);
    return product.low == product.high && has_exact_product(x.low, y.low)
               ? range_rounded(product, precision)
               : range_blurred(product, precision);
}

Range range_divide(Range x, Range y, const Precision *precision) {
    bool has_both_signs = !isnan(y.low) && signbit(y.low) && !signbit(y.high);
    return widen(at_corners(DIVIDE, x, has_both_signs ? range_anything() : y), FUNCTION_ULPS,
                 precision);
}

/* For a function that rises. */
static Range apply(Real (*function)(Real), Range x, const Precision *precision) {
    if (range_is_anything(x))
        return x;
    return widen((Range){function(x.low), function(x.high), x.may_be_nan}, FUNCTION_ULPS,
                 precision);
}

static Range nan_below_zero(Range x) {
    if (x.high < 0)
        return range_of(NAN);
    return x.low < 0 && !range_is_anything(x) ? (Range){-0.0L, x.high, true} : x;
}

Range range_sqrt(Range x, const Precision *precision) {
    return apply(sqrtl, nan_below_zero(x), precision);
}

Range range_exp(Range x, const Precision *precision) {
    return apply(expl, x, precision);
}

Range range_log(Range x, const Precision *precision) {
    return apply(logl, nan_below_zero(x), precision);
}

Range range_tanh(Range x, const Precision *precision) {
    return apply(tanhl, x, precision);
}

static Real sigmoid(Real x) {
    return 1 / (1 + expl(-x));
}

Range range_sigmoid(Range x, const Precision *precision) {
    return apply(sigmoid, x, precision);
}

static Real lowest_bit(Real value) {
    int exponent;
    uint64_t significand = (uint64_t)ldexpl(frexpl(fabsl(value), &exponent), 64);
    return ldexpl((Real)(significand & -significand), exponent - 64);
}

void range_sum_add(RangeSum *sum, Range term) {
    Real size = greater(fabsl(term.low), fabsl(term.high));
    bool is_infinity = term.low == term.high && isinf(size);
    range_sum_merge(sum, &(RangeSum){term.low, term.high, is_infinity ? 0 : size, 1,
                                     isfinite(size) ? lowest_bit(size) : 0, term.low != term.high,
                                     term.may_be_nan, isnan(term.low)});
}

void range_sum_merge(RangeSum *sum, const RangeSum *part) {
    sum->low += part->low;
    sum->high += part->high;
    sum->magnitude += part->magnitude;
    sum->count += part->count;
    if (part->quantum != 0 && (sum->quantum == 0 || part->quantum < sum->quantum))
        sum->quantum = part->quantum;
    sum->is_inexact |= part->is_inexact;
    sum->may_be_nan |= part->may_be_nan;
    sum->is_nan |= part->is_nan;
}

/* No partial sum is larger than the terms' magnitudes together, and each costs one roundoff. */
Range range_sum_total(const RangeSum *sum, const Precision *precision) {
    if (sum->is_nan || (isnan(sum->low) && !sum->is_inexact))
        return range_of(NAN);
    bool is_exact = !sum->is_inexact && sum->magnitude * precision->roundoff <= sum->quantum;
    Real error = is_exact ? 0 : sum->magnitude * expm1l(sum->count * precision->roundoff);
    if (!(sum->magnitude + error <= precision->largest) || isnan(sum->low + sum->high))
        return range_anything();
    return (Range){sum->low - error, sum->high + error, sum->may_be_nan};
}
