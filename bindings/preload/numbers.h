/* The element types, as far as the host must read them. */
#pragma once

#include "heddle/heddle.h"

/* 0 for the types that no served call has as its result. */
size_t element_bytes(HeddleType type);

/* The most that rounding to the type can change a normal number, relative to it. */
double rounding_error(HeddleType type);

/* NaN for a type without element_bytes. */
double read_element(HeddleType type, const void *element);

/* Floats of 8 bits and fewer. */
static inline bool is_narrow(HeddleType type) {
    return type == HEDDLE_F8 || type == HEDDLE_BF8 || type == HEDDLE_F6 || type == HEDDLE_BF6 ||
           type == HEDDLE_F4;
}
