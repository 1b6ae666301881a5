/* Names and widths of the element types. */
#pragma once

#include "heddle/heddle.h"

enum { TYPE_COUNT = HEDDLE_BF8_FNUZ + 1 };

/* Width in memory; 0 for HEDDLE_TYPE_NONE. */
int type_bits(HeddleType type) __attribute__((const));
/* hipblaslt-bench's name without its "_r". */
const char *type_name(HeddleType type);
/* By the names of hipblaslt-bench and rocblas-bench ("bf16_r", "bf16", "c_f32_r", "s"), in either
 * case. */
HeddleStatus type_from_name(const char *name, HeddleType *type);
