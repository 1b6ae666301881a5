#include "tests/emulator/kernels/device.h"
#include "tests/emulator/kernels/matrices.h"

#define AS(Type, field) (*(GLOBAL __typeof__(Type) *)lanes[THREAD].field)
#define SUMS_F64(count) __builtin_choose_expr((count) == 1, 0.0, (VECTOR(double, 4)){0})
#define SUMS_F32(count) VECTOR(float, count)
#define SUMS_I32(count) VECTOR(int, count)

#define PLAIN(builtin, m, k, blocks, type_a, type_b, type_d, Input)                              \
    KERNEL builtin(GLOBAL MfmaLane *lanes) {                                                     \
        typedef __typeof__(SUMS_##type_d((blocks) * (m) * (m) / 64)) Sums;                       \
        AS(Sums, accumulator) = __builtin_amdgcn_mfma_##builtin(AS(Input, a), AS(Input, b),      \
                                                                AS(Sums, accumulator), 0, 0, 0); \
    }
PLAIN_MFMAS(PLAIN)

#define SCALED(shape, m, k, type_a, type_b, code_a, code_b)                                      \
    KERNEL scaled_##shape##_##code_a##_##code_b(GLOBAL MfmaLane *lanes) {                        \
        typedef VECTOR(float, (m) * (m) / 64) Sums;                                              \
        AS(Sums, accumulator) = __builtin_amdgcn_mfma_scale_f32_##shape##_f8f6f4(                \
            AS(VECTOR(int, 8), a), AS(VECTOR(int, 8), b), AS(Sums, accumulator), code_a, code_b, \
            1, lanes[THREAD].scale_a, 2, lanes[THREAD].scale_b);                                 \
    }
SCALED_MFMAS(SCALED)

/* D[m][n] = sum of A[m][k] * B[n][k] for bf16 and a 32x32 tile, by four waves. A goes straight to
 * LDS, with rows from `m` on out of range, and B through registers. */
__attribute__((amdgpu_flat_work_group_size(256, 256))) KERNEL gemm(const GLOBAL __bf16 *a,
                                                                   const GLOBAL __bf16 *b,
                                                                   GLOBAL float *d, int m, int k) {
    typedef VECTOR(__bf16, 8) Chunk;
    SHARED Chunk tile_a[32][8], tile_b[32][8];
    int wave = __builtin_amdgcn_readfirstlane((int)THREAD / 64), lane = (int)THREAD % 64;
    int offset = (int)THREAD / 8 * k + (int)THREAD % 8 * 8;
    __amdgpu_buffer_rsrc_t buffer =
        __builtin_amdgcn_make_buffer_rsrc((void *)a, 0, 2L * m * k, 0x20000);
    VECTOR(float, 4) sums = 0;
    __builtin_assume(k > 0);
    for (int step = 0; step < k; step += 64) {
        synchronize();
        __builtin_amdgcn_raw_ptr_buffer_load_lds(buffer, tile_a[8 * wave], 16, 2 * (offset + step),
                                                 0, 0, 0);
        tile_b[THREAD / 8][THREAD % 8] = *(const GLOBAL Chunk *)(b + offset + step);
        synchronize();
        for (int chunk = lane / 16; chunk < 8 + lane / 16; chunk += 4)
            sums = __builtin_amdgcn_mfma_f32_16x16x32_bf16(tile_a[wave / 2 * 16 + lane % 16][chunk],
                                                           tile_b[wave % 2 * 16 + lane % 16][chunk],
                                                           sums, 0, 0, 0);
    }
    for (int i = 0; i < 4; i++)
        d[(wave / 2 * 16 + lane / 16 * 4 + i) * 32 + wave % 2 * 16 + lane % 16] = sums[i];
}
