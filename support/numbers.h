/* Values of the element types, and elements in packed memory. */
#pragma once

#include "support/types.h"

/* The value of a code, which sits in the low type_bits(type) bits. Exact. */
double number_decode(HeddleType type, uint64_t code);

/* The nearest code, ties to even. Overflow gives Inf, or NaN in a type without Inf, or the largest
 * value in a type with neither (where NaN gives 0). Integers saturate. */
uint64_t number_encode(HeddleType type, double value);
/* The same, but overflow and Inf give the largest finite value of that sign. */
uint64_t number_encode_saturating(HeddleType type, double value);

/* The largest finite value. */
double number_max(HeddleType type);
/* For a float narrower than f64. */
double number_least_normal(HeddleType type);

/* Element `index` of a little-endian string of `bits`-wide codes, at any alignment. Only the bytes
 * that hold it are touched. */
uint64_t packed_get(const void *base, int bits, int64_t index);
void packed_set(void *base, int bits, int64_t index, uint64_t code);

static inline double element_get(HeddleType type, const void *base, int64_t index) {
    return number_decode(type, packed_get(base, type_bits(type), index));
}

/* Rounds as a GEMM's output is rounded: 8-bit floats saturate, wider ones overflow to Inf. */
void element_set(HeddleType type, void *base, int64_t index, double value);
