/* Plain C that both the host's compiler and clang's AMDGPU back end compile, to the same results.
 */
#pragma once

#include <stdint.h>

typedef union {
    uint64_t u64;
    int64_t i64;
    uint32_t u32;
    int32_t i32;
    uint16_t u16;
    int16_t i16;
    uint8_t u8;
    int8_t i8;
    double f64;
    float f32;
    _Float16 f16;
    float f32x2 __attribute__((vector_size(8)));
    uint16_t u16x4 __attribute__((vector_size(8)));
    int16_t i16x4 __attribute__((vector_size(8)));
    uint8_t bytes[8];
} Word;

/* The bits of a real, with one NaN for all. */
static inline uint64_t real_bits(double value) {
    return value == value ? (Word){.f64 = value}.u64 : 1;
}

static inline uint64_t pair_bits(Word pair) {
    return real_bits(pair.f32x2[0]) + 3 * real_bits(pair.f32x2[1]);
}

#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) < (b) ? (b) : (a))
#define HALF(value) real_bits((_Float16)(value))

/* clang-format off */
#define INTEGER_EXPRESSIONS(X, T)                                                          \
    X((uint64_t)a.T + (uint64_t)b.T) X((uint64_t)a.T - (uint64_t)b.T)                      \
    X((__typeof__(a.T))((uint64_t)a.T * (uint64_t)b.T + (uint64_t)c.T))                    \
    X((uint64_t)a.T * (uint64_t)b.T + c.u64) X((uint64_t)a.T * (uint64_t)b.T >> 32)        \
    X(a.T / (b.T > 0 ? b.T : 3)) X(a.T % (b.T > 0 ? b.T : 3)) X(a.T / 7)                   \
    X(a.T >> (b.u8 & (8 * sizeof a.T - 1)))                                                \
    X((__typeof__(a.T))((uint64_t)a.T << (b.u8 & (8 * sizeof a.T - 1))))                   \
    X(LEAST(a.T, b.T)) X(MOST(MOST(a.T, b.T), c.T)) X(LEAST(MOST(a.T, 3), 100))            \
    X(a.T < b.T) X(a.T >= c.T ? a.T : b.T) X(a.T == 1) X(a.T > 12345 ? b.T : 7)            \
    X((a.T & b.T) | (~a.T & c.T)) X(~(a.T ^ b.T)) X((a.T | ~b.T) ^ c.T) X(a.T & ~b.T)      \
    X(a.T >> 3 & 15) X(real_bits((float)a.T)) X(real_bits((double)a.T))

#define REAL_EXPRESSIONS(X, T, f)                                                          \
    X(real_bits(a.T + b.T)) X(real_bits(a.T - 2)) X(real_bits(-a.T * __builtin_fabs##f(b.T))) \
    X(real_bits(__builtin_fma##f(a.T, b.T, c.T))) X(real_bits(a.T * 1000 + c.T))           \
    X(real_bits(a.T / b.T)) X(real_bits(__builtin_sqrt##f(a.T)))                           \
    X(real_bits(__builtin_floor##f(a.T))) X(real_bits(__builtin_ceil##f(a.T)))             \
    X(real_bits(__builtin_trunc##f(a.T))) X(real_bits(__builtin_rint##f(a.T)))             \
    X(real_bits(__builtin_round##f(a.T))) X(real_bits(__builtin_copysign##f(a.T, b.T)))    \
    X(real_bits(__builtin_fmin##f(a.T + 1, b.T + 1)))                                      \
    X(real_bits(__builtin_fmin##f(__builtin_fmax##f(a.T + 3, 1), 4)))                      \
    X(real_bits(__builtin_ldexp##f(a.T, b.i8)))                                            \
    X(a.T < b.T) X(!(a.T >= b.T)) X(a.T != c.T) X(__builtin_isunordered(a.T, b.T))         \
    X(!!__builtin_isinf(a.T)) X(!!__builtin_isnormal(a.T))                                 \
    X(__builtin_fabs##f(a.T) < 2e9F ? (int32_t)a.T : 0)                                    \
    X(a.T > 0 && a.T < 4e9F ? (uint32_t)a.T : 0)                                           \
    X(__builtin_fabs##f(a.T) < 9e18F ? (int64_t)a.T : 0)

#define EXPRESSIONS(X)                                                                     \
    INTEGER_EXPRESSIONS(X, u64) INTEGER_EXPRESSIONS(X, i64) INTEGER_EXPRESSIONS(X, u32)    \
    INTEGER_EXPRESSIONS(X, i32) INTEGER_EXPRESSIONS(X, u16) INTEGER_EXPRESSIONS(X, i16)    \
    REAL_EXPRESSIONS(X, f32, f) REAL_EXPRESSIONS(X, f64, )                                 \
    X(__builtin_popcount(a.u32)) X(__builtin_popcountll(a.u64))                            \
    X(a.u32 ? __builtin_clz(a.u32) : -1) X(a.u64 ? __builtin_ctzll(a.u64) : -1)            \
    X(__builtin_bswap32(a.u32)) X(a.u32 << (b.u8 & 31) | a.u32 >> (-b.u8 & 31))            \
    X(a.bytes[2] * b.bytes[1] + c.i8) X(real_bits(a.bytes[3]))                             \
    X(MOST(a.u32, b.u32) - LEAST(a.u32, b.u32) + c.u32)                                    \
    X((int32_t)(a.u32 << 9) >> 20) X((a.u32 << 2) + b.u32) X((a.u64 << 3) + b.u64)         \
    X(a.u32 + b.u32 < a.u32 ? UINT32_MAX : a.u32 + b.u32) X(a.u32 + b.u32 + c.u32)         \
    X((uint32_t)a.u16 | (uint32_t)b.u16 << 16) X(a.i16 < 0 ? -a.i16 : a.i16)               \
    X(real_bits((float)a.f64)) X(HALF(a.f32)) X(HALF(a.f16 + b.f16)) X(HALF(a.f16 * b.f16)) \
    X(a.f16 < b.f16) X(HALF(a.i8)) X(real_bits(__builtin_fmaf(a.f16, b.f16, c.f32)))       \
    X(pair_bits((Word){.f32x2 = a.f32x2 * b.f32x2 - c.f32x2}))                             \
    X(pair_bits((Word){.f32x2 = a.f32x2 * b.f32x2[1] + 2}))                                \
    X((Word){.u16x4 = a.u16x4 * b.u16x4 + c.u16x4}.u64)                                    \
    X((Word){.i16x4 = a.i16x4 >> (b.i16x4 & 15)}.u64) X((Word){.u16x4 = a.u16x4 - 5}.u64)
/* clang-format on */

#define NAME_EXPRESSION(...) #__VA_ARGS__,
enum { EXPRESSION_COUNT = sizeof((const char *[]){EXPRESSIONS(NAME_EXPRESSION)}) / sizeof(char *) };

#define STORE_EXPRESSION(...) *results++ = (uint64_t)(__VA_ARGS__);
