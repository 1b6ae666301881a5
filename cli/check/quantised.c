#include "cli/check/quantised.h"

#include "support/integers.h"
#include "support/numbers.h"

#include <float.h>
#include <math.h>

double found_scale(const Reference *reference, Place place) {
    int64_t block = place.row / reference->problem->gemm.blocks_d.length;
    return reference->storage[GEMM_BLOCK_SCALE_D].inner
               ? reference_element(reference, GEMM_BLOCK_SCALE_D, place.column, block)
               : reference_element(reference, GEMM_BLOCK_SCALE_D, block, place.column);
}

Range quantised_element(const Reference *reference, Range x, Place place) {
    double scale = found_scale(reference, place);
    int exponent;
    if (isnan(scale))
        return reference->problem->gemm.type_d == HEDDLE_F4 ? range_anything() : range_of(NAN);
    return frexp(scale, &exponent) == 0.5 ? range_multiply(x, range_of(1 / scale), &in_f32)
                                          : range_divide(x, range_of(scale), &in_f32);
}

static Real power_of_two_from(Real value) {
    int exponent;
    return frexpl(value, &exponent) == 0.5L ? value : ldexpl(1, exponent);
}

Range expected_scale(const HeddleGemm *gemm, Range maximum) {
    const float least_maximum = 1e-4F;
    if (!(maximum.low < INFINITY))
        return range_of(NAN);
    bool may_be_nan = maximum.may_be_nan || maximum.high > FLT_MAX;
    Real largest = number_max(gemm->type_d), high = MIN(maximum.high, FLT_MAX);
    if (gemm->blocks_d.type == HEDDLE_E8M0)
        return (Range){power_of_two_from(MAX(maximum.low / largest, FLT_MIN)),
                       power_of_two_from(MAX(high / largest, FLT_MIN)), may_be_nan};
    return range_blurred((Range){MAX(maximum.low, least_maximum) / largest,
                                 MAX(high, least_maximum) / largest, may_be_nan},
                         &in_f32);
}
