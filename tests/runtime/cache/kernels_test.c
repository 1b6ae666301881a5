/* The kernel cache, with a compiler that the test can hold up or make fail. */
#include "codegen/amdgpu/object/assemble.h"
#include "runtime/context.h"
#include "tests/codegen/fill_kernel.h"
#include "tests/runtime/cache/temporary_folder.h"
#include "tests/runtime/requests.h"

#include <semaphore.h>

enum { SLOW = 100, BROKEN = 101 };

static HeddleContext *context;
static KernelCache *cache;
static sem_t slow_started, slow_may_finish;

static GemmClass class_number(uint8_t number) {
    GemmClass kernel;
    memset(&kernel, number, sizeof kernel);
    return kernel;
}

static HeddleStatus compile_fill(const GemmClass *kernel, const CompileOptions *options,
                                 Compiled *out) {
    (void)options;
    uint8_t number = *(const uint8_t *)kernel;
    if (number == BROKEN)
        return fail(HEDDLE_INTERNAL, "broken");
    if (number == SLOW) {
        sem_post(&slow_started);
        sem_wait(&slow_may_finish);
    }
    *out = (Compiled){.name = "fill", .block_threads = 64};
    return amdgpu_assemble("gfx950", FILL_KERNEL, strlen(FILL_KERNEL), &out->bytes, &out->size);
}

static void open_cache(const char *folder) {
    heddle_context_destroy(context);
    context = context_with("emu", (HeddleOptions){.cache_folder = folder, .max_kernels = 3});
    cache = &context->kernels;
    cache->compile = compile_fill;
}

static void start(void) {
    make_temporary_folder();
    sem_init(&slow_started, 0, 0);
    sem_init(&slow_may_finish, 0, 0);
    open_cache("");
}

static void end(void) {
    heddle_context_destroy(context);
    remove_temporary_folder();
}

TestSuite(kernels, .init = start, .fini = end);

static HeddleStatus use(uint8_t number, bool may_compile) {
    GemmClass key = class_number(number);
    LoadedKernel *kernel;
    TRY(kernels_acquire(cache, &key, may_compile, &kernel));
    kernels_release(kernel);
    return HEDDLE_OK;
}

Test(kernels, one_that_is_held_outlives_its_eviction) {
    GemmClass key = class_number(0);
    LoadedKernel *held;
    assert_ok(kernels_acquire(cache, &key, true, &held));
    for (uint8_t i = 1; i < 10; i++)
        assert_ok(use(i, true));
    cr_expect_eq(use(0, false), HEDDLE_NOT_COMPILED);
    cr_expect_eq(cache->loaded_count, 4);

    uint32_t out[64] = {0};
    DeviceLaunch launch = {{1, 1, 1},
                           64,
                           &(FillArguments){out, 5, 0},
                           sizeof(FillArguments),
                           .spans = &(DeviceSpan){out, sizeof out},
                           .span_count = 1};
    assert_ok(device_launch(context->device, held->module, &launch));
    cr_expect_eq(out[63], 68);
    kernels_release(held);
    cr_expect_eq(cache->loaded_count, 3);
}

Test(kernels, a_failure_is_not_remembered_and_evicts_nothing) {
    for (uint8_t i = 0; i < 3; i++)
        assert_ok(use(i, true));
    for (int i = 0; i < 2; i++) {
        cr_expect_eq(use(BROKEN, true), HEDDLE_INTERNAL);
        cr_expect_eq(use(7, false), HEDDLE_NOT_COMPILED);
    }
    for (uint8_t i = 0; i < 3; i++)
        assert_ok(use(i, false));
}

Test(kernels, a_second_context_reads_the_disk_without_compiling) {
    open_cache(temporary_folder);
    assert_ok(use(1, true));
    open_cache(temporary_folder);
    assert_ok(use(1, false));
    cr_expect(cache->compiled_count == 0 && cache->read_count == 1);

    open_cache(temporary_folder);
    cache->options.disabled = (const char *const[]){"simplify", NULL};
    cr_expect_eq(use(1, false), HEDDLE_NOT_COMPILED, "built another way, so it is another kernel");
}

static void *use_slow(void *failures) {
    *(atomic_int *)failures += use(SLOW, true) != HEDDLE_OK;
    return NULL;
}

Test(kernels, threads_compile_one_kernel_once_and_hold_up_no_other, .timeout = 60) {
    pthread_t threads[32];
    atomic_int failures = 0;
    for (size_t i = 0; i < 32; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, use_slow, &failures), 0);
    sem_wait(&slow_started);
    assert_ok(use(1, true));
    cr_expect_eq(use(SLOW, false), HEDDLE_NOT_COMPILED);
    for (size_t i = 0; i < 32; i++)
        sem_post(&slow_may_finish);
    for (size_t i = 0; i < 32; i++)
        pthread_join(threads[i], NULL);
    cr_expect_eq(failures, 0);
    cr_expect_eq(cache->compiled_count, 2);
}
