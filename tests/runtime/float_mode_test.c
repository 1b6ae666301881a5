/* The calling thread's floating-point mode changes no result, and is left as it was. */
#include "support/float_environment.h"
#include "support/integers.h"
#include "support/random.h"
#include "tests/runtime/devices/load_fake_hip.h"
#include "tests/runtime/requests.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

static const int roundings[] = {FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

/* Number 0 is the default. */
static void enter_mode(size_t number) {
    fesetmode(FE_DFL_MODE);
    if (!number)
        return;
    fesetround(roundings[number]);
    feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO);
#ifdef __x86_64__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
    _MM_SET_DENORMALS_ZERO_MODE(_MM_DENORMALS_ZERO_ON);
#endif
}

static void leave_mode(size_t number) {
    int rounding = fegetround();
    enter_mode(0);
    cr_assert_eq(rounding, roundings[number]);
}

/* The fake HIP runs a kernel only when it is waited for, so the mode meets our own code alone. */
Test(float_mode, alpha_and_beta_round_to_nearest) {
    load_fake_hip(7);
    const double numbers[] = {0.1, 0.7, 1e-40, 0x1.fffffe8p127}; /* rounded up, it overflows */
    const float ones[] = {1, 1};
    float *memory, result;
    HeddleContext *context = context_with("hip", (HeddleOptions){0});
    assert_ok(heddle_allocate(context, 64, (void **)&memory));
    assert_ok(heddle_upload(context, memory, ones, sizeof ones));
    HeddleOperands operands = {sizeof operands, memory, memory, memory, memory + 4};
    for (size_t i = 0; i < COUNT_OF(roundings) * COUNT_OF(numbers) * 2 * 3; i++) {
        size_t mode = i % 4, entry_point = i / 32;
        double number = numbers[i / 4 % 4];
        HeddleGemm gemm = plain_gemm(1, 1, 1);
        gemm.type_a = HEDDLE_F32, gemm.alpha = 0;
        *(i / 16 % 2 ? &gemm.beta : &gemm.alpha) = number;
        HeddleKernel *kernel;
        enter_mode(mode);
        HeddleStatus status = heddle_prepare(context, &gemm, NULL, &kernel);
        if (status == HEDDLE_OK && entry_point < 2)
            status = entry_point ? heddle_launch(kernel, &operands, NULL)
                                 : heddle_gemm(context, &gemm, &operands, NULL);
        else if (status == HEDDLE_OK)
            status = heddle_launch_scaled(kernel, gemm.alpha, gemm.beta, &operands, NULL);
        leave_mode(mode);
        assert_ok(status);
        assert_ok(heddle_download(context, &result, operands.d, sizeof result));
        cr_expect_eq(result, (float)number, "%a for %g in mode %zu", result, number, mode);
        heddle_release(kernel);
    }
    heddle_free(context, memory);
    heddle_context_destroy(context);
}

Test(float_mode, selections_are_the_same) {
    enum { PROBLEMS = 300 };
    static HeddleConfig configs[COUNT_OF(roundings)][PROBLEMS];
    for (size_t mode = 0; mode < COUNT_OF(roundings); mode++) {
        HeddleContext *context = emulator_context();
        Random random = {1};
        for (size_t i = 0; i < PROBLEMS; i++) {
            HeddleGemm gemm = plain_gemm(random_between(&random, 1, 9000),
                                         random_between(&random, 1, 9000), 1 << i % 15);
            gemm.alpha = i % 2 ? 1 : 1e-310, gemm.workspace_bytes = 1 << 26;
            configs[mode][i].struct_size = sizeof(HeddleConfig);
            enter_mode(mode);
            HeddleStatus status = heddle_select(context, &gemm, NULL, &configs[mode][i]);
            leave_mode(mode);
            assert_ok(status);
        }
        cr_expect_arr_eq(configs[mode], configs[0], sizeof configs[0]);
        heddle_context_destroy(context);
    }
}
