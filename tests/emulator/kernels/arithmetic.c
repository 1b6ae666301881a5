#include "tests/emulator/kernels/device.h"
#include "tests/emulator/kernels/expressions.h"

__attribute__((always_inline)) static void
evaluate(const GLOBAL uint64_t *restrict inputs, GLOBAL uint64_t *restrict results, uint32_t row) {
    const Word a = {inputs[3 * row]}, b = {inputs[3 * row + 1]}, c = {inputs[3 * row + 2]};
    results += row * EXPRESSION_COUNT;
    EXPRESSIONS(STORE_EXPRESSION)
}

KERNEL on_vector_unit(const GLOBAL uint64_t *restrict inputs, GLOBAL uint64_t *restrict results) {
    evaluate(inputs, results, 64 * WORKGROUP + THREAD);
}

/* Values that are the same in all lanes go to the scalar unit, where it has the operation. */
KERNEL on_scalar_unit(const GLOBAL uint64_t *restrict inputs, GLOBAL uint64_t *restrict results) {
    evaluate(inputs, results, WORKGROUP);
}

/* Twelve results for each input. */
KERNEL narrow_floats(const GLOBAL float *inputs, GLOBAL float *results) {
    float x = inputs[64 * WORKGROUP + THREAD];
    results += 12 * (64 * WORKGROUP + THREAD);
    int codes = __builtin_amdgcn_cvt_pk_fp8_f32(x, -x, 0, 0);
    codes = __builtin_amdgcn_cvt_pk_bf8_f32(x, -x, codes, 1);
    results[0] = __builtin_amdgcn_cvt_f32_fp8(codes, 0);
    results[1] = -__builtin_amdgcn_cvt_pk_f32_fp8(codes, 0)[1];
    results[2] = __builtin_amdgcn_cvt_pk_f32_bf8(codes, 1)[0];
    results[3] = -__builtin_amdgcn_cvt_f32_bf8(codes, 3);
    VECTOR(__bf16, 2)
    halves = __builtin_convertvector((VECTOR(float, 2)){x, -x}, VECTOR(__bf16, 2));
    results[4] = halves.x;
    results[5] = -(float)halves.y;
    uint32_t nibbles = __builtin_amdgcn_cvt_scalef32_pk_fp4_f32(0, 4 * x, -4 * x, 4, 2);
    results[6] = __builtin_amdgcn_cvt_scalef32_pk_f32_fp4(nibbles, 1, 2)[0];
    results[7] = (float)__builtin_amdgcn_cvt_scalef32_pk_bf16_fp4(nibbles, 2, 2)[1] / -2;
    VECTOR(short, 2)
    bytes = __builtin_amdgcn_cvt_scalef32_pk_fp8_f32((VECTOR(short, 2)){0}, -x / 2, x / 2, 0.5F, 1);
    results[8] = __builtin_amdgcn_cvt_scalef32_f32_fp8(__builtin_bit_cast(int, bytes), 1, 3);
    results[9] =
        -__builtin_amdgcn_cvt_scalef32_pk_f32_fp8(__builtin_bit_cast(uint32_t, bytes), 1, 1)[0];
    VECTOR(_Float16, 32) many = (_Float16)x;
    results[10] = __builtin_amdgcn_cvt_scalef32_pk32_f32_fp6(
        __builtin_amdgcn_cvt_scalef32_pk32_fp6_f16(many, 1), 1)[5];
    results[11] = __builtin_amdgcn_cvt_scalef32_pk32_f32_bf6(
        __builtin_amdgcn_cvt_scalef32_pk32_bf6_f16(many, 1), 1)[31];
}
