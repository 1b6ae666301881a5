/* What floating-point results depend on, and what they must not. */
#include "tests/emulator/harness.h"

#include "support/integers.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#define STORE(reg, word) "global_store_dword v1, " reg ", s[4:5] offset:256*" #word "\n"

/* Denormals in and out, inexact results, an overflow, a division by zero and an invalid one. */
/* clang-format off */
static const char sensitive[] =
    "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), 15\n"
    "v_add_u32 v2, 3, v0\nv_cvt_f32_u32 v3, v2\nv_cvt_f32_u32 v4, v0\n"
    "v_add_f32 v10, v2, v2\nv_mul_f32 v11, 0x3e99999a, v3\nv_mul_f32 v12, 0x7f000000, v3\n"
    "v_rcp_f32 v13, v4\nv_sqrt_f32 v14, -v3\nv_rndne_f32 v15, v11\n"
    "v_mfma_f32_16x16x4_f32 v[16:19], v2, v11, 0\ns_nop 15\n"
    STORE("v10", 0) STORE("v11", 1) STORE("v12", 2) STORE("v13", 3) STORE("v14", 4)
    STORE("v15", 5) STORE("v16", 6);
/* clang-format on */

static void round_upward(void) {
    fesetround(FE_UPWARD);
}

static void round_toward_zero(void) {
    fesetround(FE_TOWARDZERO);
}

static void trap_on_exceptions(void) {
    feenableexcept(FE_ALL_EXCEPT);
}

static void flush_denormals(void) {
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
    _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO);
#endif
}

typedef struct {
    uint32_t words[SNIPPET_BYTES / 4];
    double cycles;
} Results;

static void run_under(void (*change)(void), const void *bytes, size_t size, Results *results) {
    uint32_t *buffer = device_array(SNIPPET_BYTES);
    HeddleEmuLaunch launch = {.memory = memory,
                              .grid = {3, 1, 1},
                              .block = {64, 1, 1},
                              .kernarg = &buffer,
                              .kernarg_bytes = sizeof buffer,
                              .threads = 3};
    HeddleEmuObject *object;
    HeddleEmuReport report;
    HeddleEstimate estimate;
    femode_t before = {0}, after = {0};
    feclearexcept(FE_ALL_EXCEPT);
    if (change)
        change();
    fegetmode(&before);
    bool ok = heddle_emu_load(bytes, size, &object) == HEDDLE_OK &&
              heddle_emu_kernel(object, NULL, &launch.kernel) == HEDDLE_OK &&
              heddle_emu_launch(&launch, &report) == HEDDLE_OK &&
              heddle_estimate(&launch, NULL, &estimate) == HEDDLE_OK;
    fegetmode(&after);
    int raised = fetestexcept(FE_ALL_EXCEPT);
    fesetenv(FE_DFL_ENV);
    cr_assert(ok, "%s", heddle_error_message());
    cr_expect_arr_eq(&before, &after, sizeof before);
    cr_expect_eq(raised, 0);
    memcpy(results->words, buffer, SNIPPET_BYTES);
    results->cycles = estimate.cycles;
    heddle_estimate_free(&estimate);
    heddle_emu_report_free(&report);
    heddle_emu_unload(object);
}

Test(floats, ignore_and_keep_the_callers_environment, .init = create_memory,
     .fini = destroy_memory) {
    /* The usual one is last, so that tables which are filled once are filled under another. */
    void (*const changes[])(void) = {flush_denormals, trap_on_exceptions, round_upward,
                                     round_toward_zero, NULL};
    static Results results[COUNT_OF(changes)];
    size_t size;
    void *bytes = assemble_snippet(&(Snippet){.code = sensitive}, &size);
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        run_under(changes[i], bytes, size, &results[i]);
    const Results *usual = &results[COUNT_OF(changes) - 1];
    cr_expect_eq(usual->words[0], 6);
    for (const Results *other = results; other < usual; other++) {
        cr_expect_arr_eq(other->words, usual->words, sizeof usual->words, "change %td",
                         other - results);
        cr_expect_eq(other->cycles, usual->cycles);
    }
    free(bytes);
}

/* Every lane holds the fp8 operands 256 and 1.125, so each of four groups sums 2^16 and 81/64. */
Test(floats, small_products_are_cut_on_request) {
    static const struct {
        uint8_t bits;
        float small;
    } cases[] = {{0, 81.F / 64}, {22, 81.F / 64}, {18, 1.25F}, {16, 1}, {13, 0}};
    static Outcome outcome;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        run_snippet(&(Snippet){.code = "v_mov_b32 v2, 0x3978\nv_mov_b32 v3, 0\ns_nop 1\n"
                                       "v_mfma_f32_16x16x32_fp8_fp8 v[4:7], v[2:3], v[2:3], 0\n"
                                       "s_nop 15\n" STORE("v4", 0),
                               .product_bits = cases[i].bits},
                    &outcome);
        float sum;
        memcpy(&sum, outcome.words, sizeof sum);
        cr_expect_eq(sum, 4 * (65536 + cases[i].small), "%d bits give %f", cases[i].bits, sum);
        heddle_emu_report_free(&outcome.report);
    }
}
