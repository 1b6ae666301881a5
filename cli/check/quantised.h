/* A D with block scales. Each scale is judged by the block's results, and each result by the scale
 * that the kernel found. */
#pragma once

#include "cli/check/expected.h"

/* Of the block that this place of D lies in. */
double found_scale(const Reference *reference, Place place);
/* A result over that scale. */
Range quantised_element(const Reference *reference, Range x, Place place);
/* For a block whose largest magnitude is in this range. */
Range expected_scale(const HeddleGemm *gemm, Range maximum);
