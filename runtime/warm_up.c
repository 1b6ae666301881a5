/* Warming up: first every problem is selected, and then every kernel is built. Neighbouring
 * problems mostly share a kernel, so threads that took a problem each would wait for one compiler.
 */
#include "runtime/context.h"
#include "support/float_environment.h"
#include "support/integers.h"
#include "support/parallel.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    GemmClass kernel;
    size_t first_problem; /* that needs it */
} Needed;

typedef struct {
    HeddleContext *context;
    const HeddleGemm *gemms;
    const HeddleProgress *progress;
    pthread_t caller;
    atomic_size_t built_count;
    atomic_bool stopped;

    pthread_mutex_t lock; /* for the rest */
    void *tree;           /* owns each Needed */
    Needed **needed;
    size_t needed_count, needed_capacity;
    size_t first_failure;
    HeddleStatus status;
    char message[512];
} WarmUp;

static void keep_failure(WarmUp *warm_up, size_t problem, HeddleStatus status) {
    if (status == HEDDLE_OK)
        return;
    pthread_mutex_lock(&warm_up->lock);
    if (problem < warm_up->first_failure) {
        warm_up->first_failure = problem;
        warm_up->status = status;
        (void)snprintf(warm_up->message, sizeof warm_up->message, "%s", heddle_error_message());
    }
    pthread_mutex_unlock(&warm_up->lock);
}

/* Equal classes have equal bytes, and a Needed starts with its class. */
static int compare_classes(const void *left, const void *right) {
    return memcmp(left, right, sizeof(GemmClass));
}

static bool make_room(WarmUp *warm_up) {
    if (warm_up->needed_count < warm_up->needed_capacity)
        return true;
    size_t capacity = 2 * warm_up->needed_capacity + 16;
    Needed **larger = realloc(warm_up->needed, capacity * sizeof *larger);
    if (larger) {
        warm_up->needed = larger;
        warm_up->needed_capacity = capacity;
    }
    return larger != NULL;
}

static HeddleStatus note_needed(WarmUp *warm_up, const GemmClass *kernel, size_t problem) {
    Needed **known = tfind(kernel, &warm_up->tree, compare_classes);
    if (known) {
        (*known)->first_problem = MIN((*known)->first_problem, problem);
        return HEDDLE_OK;
    }
    Needed *needed = make_room(warm_up) ? malloc(sizeof *needed) : NULL;
    if (needed) {
        memcpy(&needed->kernel, kernel, sizeof *kernel);
        needed->first_problem = problem;
    }
    if (!needed || !tsearch(needed, &warm_up->tree, compare_classes)) {
        free(needed);
        return fail(HEDDLE_NO_MEMORY, "no memory to list the kernels");
    }
    warm_up->needed[warm_up->needed_count++] = needed;
    return HEDDLE_OK;
}

static void select_problem(void *shared, size_t index) {
    WarmUp *warm_up = shared;
    /* The array's elements have the size that the caller's header gave them. */
    const void *gemm = (const char *)warm_up->gemms + index * warm_up->gemms->struct_size;
    Selection selection;
    HeddleStatus status = context_select(warm_up->context, gemm, NULL, &selection);
    pthread_mutex_lock(&warm_up->lock);
    for (uint32_t i = 0; status == HEDDLE_OK && i < selection.plan.launch_count; i++)
        status = note_needed(warm_up, &selection.plan.launches[i].kernel, index);
    pthread_mutex_unlock(&warm_up->lock);
    keep_failure(warm_up, index, status);
}

static void report_progress(WarmUp *warm_up) {
    const HeddleProgress *progress = warm_up->progress;
    if (progress && progress->update && !warm_up->stopped)
        warm_up->stopped =
            !progress->update(progress->user, warm_up->built_count, warm_up->needed_count);
}

static void build_kernel(void *shared, size_t index) {
    WarmUp *warm_up = shared;
    if (warm_up->stopped)
        return;
    const Needed *needed = warm_up->needed[index];
    LoadedKernel *kernel = NULL;
    keep_failure(warm_up, needed->first_problem,
                 kernels_acquire(&warm_up->context->kernels, &needed->kernel, true, &kernel));
    kernels_release(kernel);
    warm_up->built_count++;
    if (pthread_equal(pthread_self(), warm_up->caller))
        report_progress(warm_up);
}

HeddleStatus heddle_warm_up_with_progress(HeddleContext *context, const HeddleGemm *gemms,
                                          size_t count, const HeddleProgress *progress) {
    REQUIRE(context);
    USE_DEFAULT_FLOAT_MODE();
    HeddleGemm first;
    if (count)
        TRY(gemm_read(gemms, &first));
    WarmUp warm_up = {.context = context,
                      .gemms = gemms,
                      .progress = progress,
                      .caller = pthread_self(),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .first_failure = count};
    parallel_for(count, select_problem, &warm_up);
    report_progress(&warm_up);
    parallel_for(warm_up.needed_count, build_kernel, &warm_up);
    report_progress(&warm_up);
    tdestroy(warm_up.tree, free);
    free(warm_up.needed);
    if (warm_up.status != HEDDLE_OK)
        return fail(warm_up.status, "problem %zu: %s", warm_up.first_failure, warm_up.message);
    if (warm_up.built_count < warm_up.needed_count)
        return fail(HEDDLE_NOT_COMPILED, "the warm-up was stopped after %zu of %zu kernels",
                    (size_t)warm_up.built_count, warm_up.needed_count);
    return HEDDLE_OK;
}

HeddleStatus heddle_warm_up(HeddleContext *context, const HeddleGemm *gemms, size_t count) {
    REQUIRE(context);
    return heddle_warm_up_with_progress(context, gemms, count, NULL);
}
