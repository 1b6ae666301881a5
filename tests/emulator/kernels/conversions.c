#include "tests/emulator/kernels/conversions.h"
#include "tests/emulator/kernels/device.h"

#define CONVERT(name, ...) __builtin_amdgcn_cvt_scalef32_##name(__VA_ARGS__)
#define AS_PAIR(Type, word) __builtin_bit_cast(VECTOR(Type, 2), word)
#define STORE(value)   \
    *results = in.old; \
    *(GLOBAL __typeof__(value) *)results++ = value;

#define SOURCE_F32 in.f32[0], in.f32[1]
#define SOURCE_F16 AS_PAIR(_Float16, in.f16)
#define SOURCE_BF16 AS_PAIR(__bf16, in.bf16)
#define OLD_F8 AS_PAIR(short, in.old)
#define OLD_BF8 OLD_F8
#define OLD_F4 in.old

#define WIDEN(name, wide, narrow_type, count, part) STORE(CONVERT(name, in.narrow, in.scale, part))
#define WIDEN_TO_HALF(name, wide, narrow_type, count, part) \
    STORE(CONVERT(name, AS_PAIR(_Float16, in.old), in.narrow, in.scale, part, (part) % 2))
#define NARROW(name, wide, narrow_type, count, part) \
    STORE(CONVERT(name, OLD_##narrow_type, SOURCE_##wide, in.scale, part))

KERNEL widen(const GLOBAL Convertible *inputs, GLOBAL uint64_t (*all)[64]) {
    const Convertible in = inputs[64 * WORKGROUP + THREAD];
    GLOBAL uint64_t *results = all[64 * WORKGROUP + THREAD];
    WIDENINGS(WIDEN)
    WIDENINGS_TO_HALF(WIDEN_TO_HALF)
}

KERNEL narrow(const GLOBAL Convertible *inputs, GLOBAL uint64_t (*all)[64]) {
    const Convertible in = inputs[64 * WORKGROUP + THREAD];
    GLOBAL uint64_t *results = all[64 * WORKGROUP + THREAD];
    NARROWINGS(NARROW)
}
