/* Estimates snippets of assembly, which start as harness.h describes. */
#pragma once

#include "emulator/timing/chip.h"
#include "tests/emulator/harness.h"

#define STRING(value) #value
#define REPEAT(count, code) ".rept " STRING(count) "\n" code ".endr\n"
/* Counts in s20, or in the register given. */
#define LOOP_IN(counter, count, body)                                                           \
    "s_mov_b32 " counter ", " STRING(count) "\n.Lloop_" counter ":\n" body "s_sub_u32 " counter \
                                            ", " counter ", 1\ns_cmp_lg_u32 " counter           \
                                            ", 0\ns_cbranch_scc1 .Lloop_" counter "\n"
#define LOOP(count, body) LOOP_IN("s20", count, body)

#define MFMA "v_mfma_f32_16x16x32_bf16 a[0:3], v[8:11], v[12:15], a[0:3]\n"
#define WORK REPEAT(32, MFMA)
/* Each workgroup reads its own megabyte, or the one that a register names. */
#define AT_MEGABYTE(index) "v_lshlrev_b32 v2, 4, v0\nv_lshl_add_u32 v2, " index ", 20, v2\n"
#define LOAD(base) "global_load_dwordx4 v[4:7], v2, " base "\n"
#define NEXT "v_add_u32 v2, 4096, v2\n"

/* With this much, a workgroup has its CU to itself. */
enum { MOST_OF_LDS = 128 << 10 };

typedef struct {
    const char *code;
    uint32_t waves, workgroups; /* default: 4 and 1 */
    uint32_t lds_bytes, cu_count;
    uint64_t buffer_bytes; /* default: 1 GiB */
    const void *indices;   /* what the second buffer holds; by default it is only reserved */
    size_t index_bytes;
    uint64_t instruction_limit;
    bool timeline;
} Timed;

/* The result is valid until the next call of either. */
HeddleStatus try_estimate(const Timed *timed, const HeddleEstimate **out);
const HeddleEstimate *estimate_of(Timed timed);

#define ESTIMATE(...) estimate_of((Timed){.code = __VA_ARGS__})

#define expect_near(actual, expected, fraction)                                           \
    do {                                                                                  \
        double near_actual = (actual), near_expected = (expected);                        \
        cr_expect_float_eq(near_actual, near_expected, (fraction) * near_expected + 1e-9, \
                           "%s is %g, not %g", #actual, near_actual, near_expected);      \
    } while (0)

static inline double kernel_cycles(const HeddleEstimate *estimate) {
    return estimate->cycles - LAUNCH_CYCLES;
}
