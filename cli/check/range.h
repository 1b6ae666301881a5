/* The values that a correct kernel may compute. A range is one value while every step is exact,
 * and widens by the most that rounding could do once one is not. */
#pragma once

#include <stdbool.h>

/* Wide enough that no product of a kernel's numbers overflows or underflows. */
typedef long double Real;

/* Here -0 is below 0. With both ends NaN, the value must be NaN. A range from -Inf to Inf says
 * nothing, and neither does any that is computed from it. */
typedef struct {
    Real low, high;
    bool may_be_nan;
} Range;

/* The arithmetic that the kernel works in. */
typedef struct {
    int bits; /* of a significand */
    Real roundoff, largest, least_normal, tiniest;
} Precision;

extern const Precision in_f32, in_f64;

/* The same significands, with no limit to the exponent. */
const Precision *unbounded(const Precision *precision);

Range range_of(Real value);
Range range_anything(void);
bool range_is_anything(Range range);
Range range_union(Range x, Range y);

/* `exact` after a conversion to `precision`. */
Range range_rounded(Range exact, const Precision *precision);

/* NaN wins in the last two, as in IEEE 754's minimum and maximum. */
Range range_negate(Range x);
Range range_abs(Range x);
Range range_min(Range x, Range y);
Range range_max(Range x, Range y);

Range range_add(Range x, Range y, const Precision *precision);
Range range_multiply(Range x, Range y, const Precision *precision);

/* Kernels approximate these, to within 4 ULP. */
Range range_divide(Range x, Range y, const Precision *precision);
Range range_sqrt(Range x, const Precision *precision);
Range range_exp(Range x, const Precision *precision);
Range range_log(Range x, const Precision *precision);
Range range_tanh(Range x, const Precision *precision);
Range range_sigmoid(Range x, const Precision *precision);

/* Terms that a kernel may add up in any order. It starts zeroed. */
typedef struct {
    Real low, high, magnitude, count;
    Real quantum; /* a power of two that divides every term; 0 before the first that is not 0 */
    bool is_inexact, may_be_nan, is_nan;
} RangeSum;

void range_sum_add(RangeSum *sum, Range term);
void range_sum_merge(RangeSum *sum, const RangeSum *part);
Range range_sum_total(const RangeSum *sum, const Precision *precision);

/* As if it had been through one more inexact step. */
Range range_blurred(Range x, const Precision *precision);
