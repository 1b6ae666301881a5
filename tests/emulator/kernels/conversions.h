/* Every scaled conversion to or from fp8, bf8 and fp4 that rounds to nearest. */
#pragma once

/* X(name, wide type, narrow type, elements, part): `part` picks the narrow elements in their word.
 */
/* clang-format off */
#define HALVES(X, ...) X(__VA_ARGS__, 0) X(__VA_ARGS__, 1)
#define QUARTERS(X, ...) HALVES(X, __VA_ARGS__) X(__VA_ARGS__, 2) X(__VA_ARGS__, 3)

#define WIDENINGS_TO(X, wide, WIDE)                  \
    HALVES(X, pk_##wide##_fp8, WIDE, F8, 2)          \
    HALVES(X, pk_##wide##_bf8, WIDE, BF8, 2)         \
    QUARTERS(X, pk_##wide##_fp4, WIDE, F4, 2)
#define WIDENINGS(X)                                                              \
    WIDENINGS_TO(X, f32, F32) WIDENINGS_TO(X, f16, F16) WIDENINGS_TO(X, bf16, BF16) \
    QUARTERS(X, f32_fp8, F32, F8, 1) QUARTERS(X, f32_bf8, F32, BF8, 1)
/* These fill the half of the result that the lowest bit of `part` picks. */
#define WIDENINGS_TO_HALF(X) QUARTERS(X, f16_fp8, F16, F8, 1) QUARTERS(X, f16_bf8, F16, BF8, 1)

#define NARROWINGS_FROM(X, wide, WIDE)               \
    HALVES(X, pk_fp8_##wide, WIDE, F8, 2)            \
    HALVES(X, pk_bf8_##wide, WIDE, BF8, 2)           \
    QUARTERS(X, pk_fp4_##wide, WIDE, F4, 2)
#define NARROWINGS(X) \
    NARROWINGS_FROM(X, f32, F32) NARROWINGS_FROM(X, f16, F16) NARROWINGS_FROM(X, bf16, BF16)
/* clang-format on */

/* What a thread converts. Each conversion has a result of 8 bytes, which starts as `old`. */
typedef struct {
    float f32[2];
    unsigned f16, bf16, narrow, old;
    float scale;
} Convertible;
