#include "selection/selector.h"

#include "selection/library.h"
#include "selection/override_file.h"

#include <pthread.h>
#include <stdlib.h>

/* Files are read outside the lock, so loading holds up selection only while it links them in. */
struct KernelSelector {
    pthread_rwlock_t lock;
    Library library;
    Overrides overrides;
};

const char *source_name(HeddleSource source) {
    return (const char *const[]){"model", "logic", "override"}[source];
}

KernelSelector *selector_create(void) {
    KernelSelector *selector = malloc(sizeof *selector);
    if (selector)
        *selector = (KernelSelector){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP};
    return selector;
}

void selector_destroy(KernelSelector *selector) {
    if (!selector)
        return;
    library_free(&selector->library);
    overrides_free(&selector->overrides);
    pthread_rwlock_destroy(&selector->lock);
    free(selector);
}

HeddleStatus selector_load_logic(KernelSelector *selector, const char *path,
                                 const HeddleReporter *reporter) {
    Library read = {0};
    HeddleStatus status = library_read(&read, path, reporter);
    if (status == HEDDLE_OK) {
        pthread_rwlock_wrlock(&selector->lock);
        status = library_merge(&selector->library, &read);
        pthread_rwlock_unlock(&selector->lock);
    }
    library_free(&read);
    return status;
}

static HeddleStatus add_override(KernelSelector *selector, OverrideScope scope,
                                 const Problem *problem, Override override) {
    pthread_rwlock_wrlock(&selector->lock);
    HeddleStatus status = overrides_add(&selector->overrides, scope, problem, override);
    pthread_rwlock_unlock(&selector->lock);
    return status;
}

HeddleStatus selector_override(KernelSelector *selector, const Gpu *gpu, const Problem *problem,
                               const HeddleConfig *config) {
    if (config->tile_m <= 0 || config->tile_n <= 0)
        return fail(HEDDLE_INVALID, "an override needs a configuration with at least a tile");
    TRY(query_check_override(problem, gpu, config));
    return add_override(selector, SCOPE_PROBLEM, problem, (Override){.config = *config});
}

typedef struct {
    KernelSelector *selector;
    const Gpu *gpu;
    const char *path;
    const HeddleReporter *reporter;
    Arena arena;
} OverrideJob;

static void load_overrides(void *context) {
    OverrideJob *job = context;
    OverrideFile file = override_file_read(&job->arena, lines_read(&job->arena, job->path));
    bool any_readable = false;
    VEC_EACH (row, file.rows) {
        any_readable |= !row->refusal;
        Problem problem;
        Override override = {.file = job->path, .line = row->line, .tuned_for = row->tuned_for};
        if (override_row_check(row, job->gpu, &problem, &override.config) != HEDDLE_OK)
            report(job->reporter, "%s:%u: not applied: %s", job->path, row->line,
                   heddle_error_message());
        else if (add_override(job->selector, row->scope, &problem, override) != HEDDLE_OK)
            arena_escape(&job->arena, HEDDLE_NO_MEMORY);
    }
    if (file.rows.count == 0)
        report(job->reporter, "%s: the file has no rows", job->path);
    else if (!any_readable)
        arena_fail(&job->arena, HEDDLE_INVALID, "%s:%u: %s; no row of the file can be read",
                   job->path, file.rows.at[0].line, file.rows.at[0].refusal);
}

HeddleStatus selector_load_overrides(KernelSelector *selector, const Gpu *gpu, const char *path,
                                     const HeddleReporter *reporter) {
    OverrideJob job = {.selector = selector, .gpu = gpu, .path = path, .reporter = reporter};
    HeddleStatus status = arena_run(&job.arena, load_overrides, &job);
    arena_free(&job.arena);
    return status;
}

static HeddleStatus search(const KernelSelector *selector, const Query *query, Choice *choice,
                           Plan *plan) {
    const Override *override = overrides_search(&selector->overrides, query, plan);
    if (override) {
        *choice = (Choice){HEDDLE_FROM_OVERRIDE, -1, override->file, override->line};
        return HEDDLE_OK;
    }
    const Solution *solution;
    TRY(levels_search(selector->library.levels, query, &solution, plan));
    if (solution)
        *choice = (Choice){HEDDLE_FROM_LOGIC, (int32_t)solution->position, solution->logic->file,
                           solution->line};
    return HEDDLE_OK;
}

HeddleStatus selector_inspect(KernelSelector *selector, const Problem *problem, const Gpu *gpu,
                              const HeddleConfig *wanted, const HeddleReporter *why, Choice *choice,
                              Plan *plan) {
    *choice = (Choice){.source = HEDDLE_FROM_MODEL, .solution = -1};
    Query query = query_make(problem, gpu, wanted, why);
    pthread_rwlock_rdlock(&selector->lock);
    HeddleStatus status = search(selector, &query, choice, plan);
    pthread_rwlock_unlock(&selector->lock);
    if (status != HEDDLE_OK || choice->source != HEDDLE_FROM_MODEL)
        return status;
    return query_plan(&query, wanted, plan);
}

HeddleStatus selector_choose(KernelSelector *selector, const Problem *problem,
                             const Machine *machine, const HeddleConfig *wanted,
                             const HeddleReporter *why, Choice *choice, Plan *plan) {
    Gpu gpu = gpu_of(machine);
    return selector_inspect(selector, problem, &gpu, wanted, why, choice, plan);
}
