/* Warming a layer up for token counts in order, most of which share a kernel with the next. */
#include "runtime/context.h"
#include "support/parallel.h"
#include "tests/runtime/requests.h"

enum { COUNTS = 96 };

static HeddleContext *context;
static HeddleGemm gemms[COUNTS];

static void start(void) {
    context = emulator_context();
    for (int i = 0; i < COUNTS; i++) {
        gemms[i] = plain_gemm(8192, i + 1, 256);
        gemms[i].trans_a = true;
    }
    gemms[0] = gemms[1] = gemms[2];
}

static void end(void) {
    heddle_context_destroy(context);
}

TestSuite(warm_up, .init = start, .fini = end);

static pthread_barrier_t two_compilers;
static atomic_int compilers;

static HeddleStatus compile_once_two_have_begun(const GemmClass *kernel,
                                                const CompileOptions *options, Compiled *out) {
    if (compilers++ < 2)
        pthread_barrier_wait(&two_compilers);
    return compile_gemm(kernel, options, out);
}

Test(warm_up, threads_compile_different_kernels_at_once, .timeout = 60) {
    if (core_count() < 2)
        cr_skip_test("there is only one core");
    pthread_barrier_init(&two_compilers, NULL, 2);
    context->kernels.compile = compile_once_two_have_begun;
    assert_ok(heddle_warm_up(context, gemms, COUNTS));
    cr_expect_geq(compilers, 2);
    heddle_allow_compiling(context, false);
    for (int i = 0; i < COUNTS; i++) {
        HeddleKernel *kernel;
        assert_ok(heddle_prepare(context, &gemms[i], NULL, &kernel));
        heddle_release(kernel);
    }
}

typedef struct {
    pthread_t caller;
    bool goes_on;
    size_t calls, done, total;
} Watcher;

static bool watch(void *user, size_t done, size_t total) {
    Watcher *watcher = user;
    cr_expect(pthread_equal(pthread_self(), watcher->caller));
    cr_expect(watcher->calls++ ? done >= watcher->done && total == watcher->total : done == 0);
    watcher->done = done;
    watcher->total = total;
    return watcher->goes_on;
}

Test(warm_up, progress_counts_kernels_on_the_calling_thread) {
    Watcher watcher = {pthread_self(), .goes_on = true};
    assert_ok(
        heddle_warm_up_with_progress(context, gemms, COUNTS, &(HeddleProgress){watch, &watcher}));
    cr_expect_eq(watcher.done, watcher.total);
    cr_expect_eq(watcher.total, statistics_of(context).kernels_compiled);
}

Test(warm_up, progress_can_stop_it) {
    Watcher watcher = {pthread_self()};
    expect_failure(
        heddle_warm_up_with_progress(context, gemms, COUNTS, &(HeddleProgress){watch, &watcher}),
        "stopped after 0 of");
    cr_expect_eq(watcher.calls, 1);
    cr_expect_eq(statistics_of(context).kernels_compiled, 0);
}

static HeddleStatus compile_nothing(const GemmClass *kernel, const CompileOptions *options,
                                    Compiled *out) {
    (void)kernel, (void)options, (void)out;
    return fail(HEDDLE_INTERNAL, "broken");
}

Test(warm_up, a_kernel_that_fails_names_its_first_problem) {
    context->kernels.compile = compile_nothing;
    gemms[0].m = 0;
    gemms[5].k = -1;
    expect_failure(heddle_warm_up(context, gemms, COUNTS), "problem 1: broken");
}
