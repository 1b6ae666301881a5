/* Matrix instructions of every shape and type. */
#pragma once

/* clang-format off */
/* X(builtin, m, k, blocks, type of A, of B, of D, a lane's A or B in C) */
#define PLAIN_MFMAS(X)                                                         \
    X(f64_16x16x4f64,       16,  4,  1, F64,  F64,  F64, double)               \
    X(f64_4x4x4f64,          4,  4,  4, F64,  F64,  F64, double)               \
    X(f32_16x16x4f32,       16,  4,  1, F32,  F32,  F32, float)                \
    X(f32_32x32x2f32,       32,  2,  1, F32,  F32,  F32, float)                \
    X(f32_32x32x1f32,       32,  1,  2, F32,  F32,  F32, float)                \
    X(f32_16x16x1f32,       16,  1,  4, F32,  F32,  F32, float)                \
    X(f32_4x4x1f32,          4,  1, 16, F32,  F32,  F32, float)                \
    X(f32_16x16x16f16,      16, 16,  1, F16,  F16,  F32, VECTOR(_Float16, 4))  \
    X(f32_32x32x8f16,       32,  8,  1, F16,  F16,  F32, VECTOR(_Float16, 4))  \
    X(f32_16x16x32_f16,     16, 32,  1, F16,  F16,  F32, VECTOR(_Float16, 8))  \
    X(f32_32x32x16_f16,     32, 16,  1, F16,  F16,  F32, VECTOR(_Float16, 8))  \
    X(f32_32x32x4f16,       32,  4,  2, F16,  F16,  F32, VECTOR(_Float16, 4))  \
    X(f32_16x16x16bf16_1k,  16, 16,  1, BF16, BF16, F32, VECTOR(short, 4))     \
    X(f32_4x4x4bf16_1k,      4,  4, 16, BF16, BF16, F32, VECTOR(short, 4))     \
    X(f32_16x16x32_bf16,    16, 32,  1, BF16, BF16, F32, VECTOR(__bf16, 8))    \
    X(f32_32x32x16_bf16,    32, 16,  1, BF16, BF16, F32, VECTOR(__bf16, 8))    \
    X(i32_16x16x4i8,        16,  4,  4, I8,   I8,   I32, int)                  \
    X(i32_16x16x32_i8,      16, 32,  1, I8,   I8,   I32, long)                 \
    X(i32_32x32x16_i8,      32, 16,  1, I8,   I8,   I32, long)                 \
    X(i32_16x16x64_i8,      16, 64,  1, I8,   I8,   I32, VECTOR(int, 4))       \
    X(i32_32x32x32_i8,      32, 32,  1, I8,   I8,   I32, VECTOR(int, 4))       \
    X(f32_16x16x32_fp8_bf8, 16, 32,  1, F8,   BF8,  F32, long)                 \
    X(f32_32x32x16_bf8_fp8, 32, 16,  1, BF8,  F8,   F32, long)

/* X(shape, m, k, type of A, of B, the code of A, of B); A's scale is byte 1, and B's byte 2. */
#define SCALED_MFMAS(X)                      \
    X(16x16x128, 16, 128, F8,  F4,  0, 4)    \
    X(16x16x128, 16, 128, F6,  BF8, 2, 1)    \
    X(16x16x128, 16, 128, F4,  BF6, 4, 3)    \
    X(32x32x64,  32,  64, BF8, F6,  1, 2)    \
    X(32x32x64,  32,  64, BF6, F8,  3, 0)    \
    X(32x32x64,  32,  64, F4,  F4,  4, 4)
/* clang-format on */

/* One lane's registers. */
typedef struct {
    _Alignas(128) char a[32], b[32];
    int scale_a, scale_b;
    _Alignas(128) char accumulator[128];
} MfmaLane;
