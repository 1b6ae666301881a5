#include "cli/check/range.h"

#include <float.h>
#include <math.h>

enum {
    /* Roundoffs allowed to an inexact step. One would do, but a kernel may multiply alpha, two
     * scales and the sum in any order, and then three products can round where one of ours does. */
    STEP_ROUNDOFFS = 4,
    /* The hardware's exp, log, rcp and sqrt are good to two roundoffs; a function takes a few. */
    FUNCTION_ROUNDOFFS = 8
};

double unit_roundoff(Precision precision) {
    return precision == IN_F64 ? DBL_EPSILON / 2 : FLT_EPSILON / 2;
}

Range range_of(double value) {
    return (Range){value, value};
}

Range range_around(double value, double error) {
    return (Range){value - error, value + error};
}

Range range_anything(void) {
    return (Range){-INFINITY, INFINITY};
}

bool range_is_anything(Range range) {
    return range.low == -INFINITY && range.high == INFINITY;
}

static bool is_single(Range x) {
    return x.low == x.high || isnan(x.low);
}

static double nudge(double value, double roundoffs, Precision precision) {
    if (!isfinite(value))
        return value;
    /* The smallest normal number covers underflow, and hardware that flushes to zero. */
    value += roundoffs * unit_roundoff(precision) * fabs(value) +
             copysign(precision == IN_F64 ? DBL_MIN : FLT_MIN, roundoffs);
    return precision == IN_F32 && fabs(value) > FLT_MAX ? copysign(INFINITY, value) : value;
}

/* A range with one NaN end holds numbers as well as NaN. */
static Range widen(Range x, double roundoffs, Precision precision) {
    if (!isnan(x.low) != !isnan(x.high))
        return range_anything();
    return (Range){nudge(x.low, -roundoffs, precision), nudge(x.high, roundoffs, precision)};
}

static Range after_step(Range x, bool exact_in_f64, Precision precision) {
    bool exact = exact_in_f64 && x.low == x.high && (precision == IN_F64 || (float)x.low == x.low);
    return exact ? x : widen(x, STEP_ROUNDOFFS, precision);
}

Range range_rounded(Range exact, Precision precision) {
    return after_step(exact, true, precision);
}

Range range_negate(Range x) {
    return (Range){-x.high, -x.low};
}

Range range_abs(Range x) {
    if (x.high <= 0)
        return range_negate(x);
    return x.low < 0 && !range_is_anything(x) ? (Range){0, fmax(-x.low, x.high)} : x;
}

/* NaN wins, as in IEEE 754's minimum. */
Range range_min(Range x, Range y) {
    if (isnan(x.low) || isnan(y.low))
        return range_of(NAN);
    if (range_is_anything(x) || range_is_anything(y))
        return range_anything();
    return (Range){fmin(x.low, y.low), fmin(x.high, y.high)};
}

Range range_max(Range x, Range y) {
    return range_negate(range_min(range_negate(x), range_negate(y)));
}

Range range_add(Range x, Range y, Precision precision) {
    if (range_is_anything(x) || range_is_anything(y))
        return range_anything();
    Range sum = {x.low + y.low, x.high + y.high};
    bool exact =
        is_single(x) && is_single(y) && sum.low - x.low == y.low && sum.low - y.low == x.low;
    return after_step(sum, exact, precision);
}

static bool holds_zero(Range x) {
    return x.low <= 0 && x.high >= 0;
}

static bool reaches_infinity(Range x) {
    return isinf(x.low) || isinf(x.high);
}

Range range_multiply(Range x, Range y, Precision precision) {
    double product = x.low * y.low;
    if (is_single(x) && is_single(y))
        return after_step(range_of(product),
                          precision == IN_F32 || fma(x.low, y.low, -product) == 0, precision);
    if (range_is_anything(x) || range_is_anything(y) || (holds_zero(x) && reaches_infinity(y)) ||
        (holds_zero(y) && reaches_infinity(x)))
        return range_anything();
    double b = x.low * y.high, c = x.high * y.low, d = x.high * y.high;
    return after_step(
        (Range){fmin(fmin(product, b), fmin(c, d)), fmax(fmax(product, b), fmax(c, d))}, false,
        precision);
}

Range range_divide(Range x, Range y, Precision precision) {
    if (holds_zero(y))
        return range_anything();
    return range_multiply(x, widen((Range){1 / y.high, 1 / y.low}, STEP_ROUNDOFFS, precision),
                          precision);
}

/* For a function that rises. One that is computed through a difference is also off by a few
 * roundoffs of 1, however small its value. */
static Range apply(double (*function)(double), Range x, bool cancels, Precision precision) {
    if (range_is_anything(x))
        return x;
    double error = cancels ? FUNCTION_ROUNDOFFS * unit_roundoff(precision) : 0;
    return widen((Range){function(x.low) - error, function(x.high) + error}, FUNCTION_ROUNDOFFS,
                 precision);
}

Range range_sqrt(Range x, Precision precision) {
    /* The hardware takes a subnormal for zero. */
    return apply(sqrt, (Range){x.low > 0 && x.low < FLT_MIN ? 0 : x.low, x.high}, false, precision);
}

/* Computed as a power of two, so the argument is scaled and rounded first. */
Range range_exp(Range x, Precision precision) {
    return apply(exp, widen(x, STEP_ROUNDOFFS, precision), false, precision);
}

Range range_log(Range x, Precision precision) {
    return apply(log, (Range){x.low > 0 && x.low < FLT_MIN ? 0 : x.low, x.high}, true, precision);
}

Range range_tanh(Range x, Precision precision) {
    return apply(tanh, x, true, precision);
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

Range range_sigmoid(Range x, Precision precision) {
    return apply(sigmoid, x, true, precision);
}
