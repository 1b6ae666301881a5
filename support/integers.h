#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* For value >= 0 and step > 0. */
static inline int64_t ceil_div(int64_t value, int64_t step) {
    return value / step + (value % step != 0);
}

static inline int64_t round_up(int64_t value, int64_t step) {
    return ceil_div(value, step) * step;
}

static inline int64_t gcd(int64_t a, int64_t b) {
    return b ? gcd(b, a % b) : a;
}

static inline bool is_power_of_two(int64_t value) {
    return value > 0 && (value & (value - 1)) == 0;
}

/* The largest power of two that divides `value`, up to `limit`; zero is divided by all. */
static inline int64_t alignment_of(int64_t value, int64_t limit) {
    return value == 0 ? limit : MIN((int64_t)((uint64_t)value & -(uint64_t)value), limit);
}

/* Rounded down; for value > 0. */
static inline int log2_of(int64_t value) {
    return 63 - __builtin_clzll((uint64_t)value);
}

/* Of the least power of two that is no less. */
static inline int ceil_log2(int64_t value) {
    return value > 1 ? log2_of(value - 1) + 1 : 0;
}
