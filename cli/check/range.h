/* The values that a correct kernel may compute. A range is one value while every step is exact,
 * and widens by the most that rounding could do once one is not. */
#pragma once

#include <stdbool.h>

/* Both NaN: the value must be NaN. From -Inf to Inf: it may be anything, NaN included. */
typedef struct {
    double low, high;
} Range;

/* The arithmetic that the kernel works in. */
typedef enum { IN_F32, IN_F64 } Precision;

double unit_roundoff(Precision precision);

Range range_of(double value);
Range range_around(double value, double error);
Range range_anything(void);
bool range_is_anything(Range range);

/* `exact` after a conversion to `precision`. */
Range range_rounded(Range exact, Precision precision);

Range range_negate(Range x);
Range range_abs(Range x);
Range range_min(Range x, Range y);
Range range_max(Range x, Range y);
Range range_add(Range x, Range y, Precision precision);
Range range_multiply(Range x, Range y, Precision precision);

/* Kernels approximate these, so they are never exact. */
Range range_divide(Range x, Range y, Precision precision);
Range range_sqrt(Range x, Precision precision);
Range range_exp(Range x, Precision precision);
Range range_log(Range x, Precision precision);
Range range_tanh(Range x, Precision precision);
Range range_sigmoid(Range x, Precision precision);
