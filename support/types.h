/* Names and widths of the element types. */
#pragma once

#include "heddle/heddle.h"

enum { TYPE_COUNT = HEDDLE_I4 + 1, I4_USUAL_ZERO = 8 };

/* Width in memory; 0 for HEDDLE_TYPE_NONE. */
int type_bits(HeddleType type) __attribute__((const));
/* hipblaslt-bench's name without its "_r". */
const char *type_name(HeddleType type);
/* By the names of hipblaslt-bench and rocblas-bench ("bf16_r", "bf16", "c_f32_r", "s"), in either
 * case. */
HeddleStatus type_from_name(const char *name, HeddleType *type);

static inline bool type_is_integer(HeddleType type) {
    return type == HEDDLE_I4 || type == HEDDLE_I8 || type == HEDDLE_I32;
}

/* Whether weights of the first type meet tokens of the second by being converted to it. */
static inline bool is_widened_to(HeddleType narrow, HeddleType wide) {
    return (wide == HEDDLE_F16 || wide == HEDDLE_BF16) &&
           (narrow == HEDDLE_I4 || narrow == HEDDLE_F4 || narrow == HEDDLE_I8 ||
            narrow == HEDDLE_F8 || narrow == HEDDLE_BF8);
}
