/* Fails each of the library's allocations in turn. Its calls, and not LLVM's, are redirected here
 * when it is linked. LeakSanitizer finds what a failure leaks. */
#include "heddle/graph.h"
#include "heddle/tools.h"
#include "support/status.h"
#include "tests/runtime/faults/small_gemm.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <ftw.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static atomic_long allocations_until_failure;

static bool is_granted(void) {
    if (atomic_fetch_sub(&allocations_until_failure, 1) != 1)
        return true;
    errno = ENOMEM;
    return false;
}

void *__wrap_malloc(size_t size) {
    return is_granted() ? malloc(size) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return is_granted() ? calloc(count, size) : NULL;
}

void *__wrap_realloc(void *memory, size_t size) {
    return is_granted() ? realloc(memory, size) : NULL;
}

void *__wrap_tsearch(const void *key, void **root, int (*compare)(const void *, const void *)) {
    return is_granted() ? tsearch(key, root, compare) : NULL;
}

void *__wrap_mmap64(void *at, size_t size, int protection, int flags, int file, off_t offset) {
    return is_granted() ? mmap(at, size, protection, flags, file, offset) : MAP_FAILED;
}

typedef struct {
    HeddleStatus (*run)(void *state); /* takes up where a failed run stopped */
    void (*reset)(void *state);
    void *state;
} Job;

static void fail_each_allocation(Job job, int least_failures) {
    int failures = 0;
    for (long allocation = 1;; allocation++) {
        allocations_until_failure = allocation;
        HeddleStatus status = job.run(job.state);
        bool was_refused = atomic_exchange(&allocations_until_failure, 0) <= 0;
        if (status != HEDDLE_OK) {
            cr_assert(was_refused && status == HEDDLE_NO_MEMORY,
                      "allocation %ld gave status %d: %s", allocation, status,
                      heddle_error_message());
            cr_assert_eq(job.run(job.state), HEDDLE_OK, "after allocation %ld: %s", allocation,
                         heddle_error_message());
            failures++;
        }
        job.reset(job.state);
        if (!was_refused)
            break;
    }
    cr_expect_geq(failures, least_failures, "only %d failures", failures);
}

static SmallGemm new_gemm(const char *cache_folder, int32_t split_k) {
    SmallGemm gemm = {.device = "emu", .options = HEDDLE_OPTIONS_INIT, .split_k = split_k};
    gemm.options.cache_folder = cache_folder;
    return gemm;
}

static HeddleStatus run_gemm(void *gemm) {
    return small_gemm_run(gemm);
}

static void reset_gemm(void *state) {
    SmallGemm *gemm = state;
    small_gemm_close(gemm);
    *gemm = new_gemm(gemm->options.cache_folder, gemm->split_k);
}

Test(allocation_faults, compiling_and_emulating) {
    SmallGemm gemm = new_gemm("", 2);
    fail_each_allocation((Job){run_gemm, reset_gemm, &gemm}, 20);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind;
    return walk->level > 0 ? remove(path) : 0;
}

static void reset_gemm_and_cache(void *state) {
    reset_gemm(state);
    const SmallGemm *gemm = state;
    cr_assert_eq(nftw(gemm->options.cache_folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

Test(allocation_faults, the_disk_cache_warm_and_cold) {
    char folder[] = "/tmp/heddle-faults-XXXXXX";
    cr_assert(mkdtemp(folder));
    SmallGemm gemm = new_gemm(folder, 1);
    cr_assert_eq(small_gemm_run(&gemm), HEDDLE_OK, "%s", heddle_error_message());
    reset_gemm(&gemm);
    fail_each_allocation((Job){run_gemm, reset_gemm, &gemm}, 10);
    reset_gemm_and_cache(&gemm);
    fail_each_allocation((Job){run_gemm, reset_gemm_and_cache, &gemm}, 10);
    cr_expect_eq(remove(folder), 0);
}

static HeddleStatus load_logic_and_overrides(void *state) {
    SmallGemm *gemm = state;
    if (!gemm->context)
        TRY(heddle_context_create(gemm->device, &gemm->options, &gemm->context));
    TRY(heddle_load_logic(gemm->context, "tests/fuzz/seeds/logic", NULL));
    return heddle_load_overrides(gemm->context, "tests/fuzz/seeds/override/mixed.csv", NULL);
}

Test(allocation_faults, loading_logic_and_overrides) {
    SmallGemm gemm = new_gemm("", 1);
    fail_each_allocation((Job){load_logic_and_overrides, reset_gemm, &gemm}, 10);
}

static HeddleStatus load_and_dump_schedules(void *state) {
    SmallGemm *small = state;
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    char *text;
    gemm.m = gemm.n = gemm.k = 64;
    gemm.type_a = gemm.type_d = HEDDLE_F16;
    if (!small->context)
        TRY(heddle_context_create(small->device, &small->options, &small->context));
    TRY(heddle_load_schedules(small->context, "examples/schedules"));
    TRY(heddle_schedule_dump(small->context, &gemm, NULL, &text));
    free(text);
    return HEDDLE_OK;
}

Test(allocation_faults, schedules) {
    SmallGemm gemm = new_gemm("", 1);
    fail_each_allocation((Job){load_and_dump_schedules, reset_gemm, &gemm}, 10);
}

static HeddleStatus simplify_and_draw(void *state) {
    HeddleGraph **graph = state;
    char *dot;
    if (!*graph)
        TRY(heddle_graph_read_file("tests/fuzz/seeds/graph/loop.yaml", graph));
    TRY(heddle_graph_run_pass(*graph, "simplify"));
    TRY(heddle_graph_dump(*graph, HEDDLE_GRAPH_DOT, &dot));
    free(dot);
    return HEDDLE_OK;
}

static void reset_graph(void *state) {
    HeddleGraph **graph = state;
    heddle_graph_destroy(*graph);
    *graph = NULL;
}

Test(allocation_faults, graphs) {
    HeddleGraph *graph = NULL;
    fail_each_allocation((Job){simplify_and_draw, reset_graph, &graph}, 5);
}

static HeddleStatus build_and_compile(void *state) {
    enum { VALUES = 300 }; /* enough for the builder's memory to grow */
    HeddleGraph **graph = state;
    HeddleBuilder *builder;
    HeddleCode code;
    TRY(heddle_builder_create(&(HeddleBuilderOptions){sizeof(HeddleBuilderOptions), .name = "k"},
                              &builder));
    for (int i = 0; i < VALUES; i++)
        heddle_build_fill(builder, HEDDLE_F32, (int32_t[]){16, 16},
                          heddle_build_integer(builder, i));
    reset_graph(graph);
    TRY(heddle_builder_finish(builder, graph));
    TRY(heddle_graph_compile(*graph, &code));
    free(code.object);
    return HEDDLE_OK;
}

Test(allocation_faults, building_a_kernel) {
    HeddleGraph *graph = NULL;
    fail_each_allocation((Job){build_and_compile, reset_graph, &graph}, 10);
}
