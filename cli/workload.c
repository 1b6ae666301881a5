#include "cli/workload.h"

#include "cli/command.h"
#include "cli/logs/log.h"
#include "cli/session.h"
#include "selection/config_name.h"
#include "selection/problem_type.h"
#include "support/text.h"

#include <search.h>
#include <string.h>

static int compare_tasks(const void *left, const void *right) {
    return memcmp(left, right, offsetof(Task, line));
}

static int compare_problems(const void *left, const void *right) {
    return memcmp(left, right, offsetof(Task, config));
}

/* hipBLASLt ends what it logs of a program with "--rotating 0 --cold_iters 0 --iters 0". Without
 * iterations, those zeros ask for nothing. */
static void fill_in_timing(Task *task, const Request *defaults) {
    if (task->iterations)
        return;
    task->iterations = defaults->iterations;
    if (!task->cold_iterations)
        task->cold_iterations = defaults->cold_iterations;
    if (!task->rotating_mib)
        task->rotating_mib = defaults->rotating_mib;
}

HeddleStatus workload_add(Workload *workload, const Request *request, uint32_t line, int64_t calls,
                          Task **added) {
    Task task = {.config = workload->by_problem ? workload->defaults->config : request->config,
                 .rotating_mib = request->rotating_mib,
                 .line = line,
                 .iterations = request->iterations,
                 .cold_iterations = request->cold_iterations,
                 .initialization = request->initialization,
                 .group_sizes = request->group_sizes,
                 .c_equal_d = request->c_equal_d};
    TRY(request_problem(request, &task.problem));
    fill_in_timing(&task, workload->defaults);
    if (!task.iterations) {
        Request usual = request_defaults();
        fill_in_timing(&task, &usual);
    }
    int (*compare)(const void *, const void *) =
        workload->by_problem ? compare_problems : compare_tasks;
    Task **slot = (Task **)tfind(&task, &workload->distinct, compare);
    if (!slot) {
        Task *kept = arena_copy(workload->arena, &task, 1, sizeof task);
        vec_push(workload->arena, workload->tasks, kept);
        slot = (Task **)tsearch(kept, &workload->distinct, compare);
    }
    if (!slot)
        arena_fail(workload->arena, HEDDLE_NO_MEMORY, "out of memory reading the log");
    (*slot)->calls += calls;
    (*slot)->verify |= request->verify;
    *added = *slot;
    return HEDDLE_OK;
}

static void add_tasks(void *context) {
    Workload *workload = context;
    Task *task;
    if (workload->log) {
        log_read(workload);
        return;
    }
    HeddleStatus status = workload_add(workload, workload->defaults, 0, 1, &task);
    if (status != HEDDLE_OK)
        arena_escape(workload->arena, status);
}

static void leave_to_the_arena(void *task) {
    (void)task;
}

static Workload filled(Workload workload) {
    HeddleStatus status = arena_run(workload.arena, add_tasks, &workload);
    tdestroy(workload.distinct, leave_to_the_arena);
    workload.distinct = NULL;
    if (status != HEDDLE_OK)
        arena_escape(workload.arena, status);
    return workload;
}

Workload workload_read(Arena *arena, const Request *request, const char *log) {
    return filled((Workload){arena, log, request, .by_problem = false});
}

Workload workload_read_problems(Arena *arena, const Request *request, const char *log) {
    return filled((Workload){arena, log, request, .by_problem = true});
}

void workload_refuse(Workload *workload, uint32_t line) {
    note("%s:%u: %s", workload->log, line, heddle_error_message());
    workload->failures++;
}

const char *sizes_name(Arena *arena, const HeddleGemm *gemm) {
    const char *batch =
        gemm->batch > 1 ? arena_printf(arena, " (batch %lld)", (long long)gemm->batch) : "";
    return arena_printf(arena, "%lldx%lldx%lld%s", (long long)gemm->m, (long long)gemm->n,
                        (long long)gemm->k, batch);
}

const char *task_name(const Workload *workload, const Task *task) {
    const Request *defaults = workload->defaults;
    Text text = {.arena = workload->arena};
    ProblemType type = problem_type_of(&task->problem.gemm);
    char name[HEDDLE_MAX_NAME];
    problem_type_name(&type, name);
    Details details = details_of(&task->problem);
    const char *words =
        details_text(text.arena, &details, (double)request_defaults().gemm.workspace_bytes);
    text_printf(&text, "%s %s%s%s", sizes_name(text.arena, &task->problem.gemm), name,
                *words ? " " : "", words);
    if (task->rotating_mib != defaults->rotating_mib)
        text_printf(&text, " rotating=%d", task->rotating_mib);
    if (memcmp(&task->config, &defaults->config, sizeof task->config) != 0) {
        config_name(&task->config, name);
        /* What is left of a name without a tile is "split4_band2". */
        const char *parts = strchr(strchr(name, '_') + 1, '_');
        text_printf(&text, " kernel=%s", task->config.tile_m || !parts ? name : parts + 1);
    }
    return text_string(&text);
}

double task_flops(const Task *task) {
    const HeddleGemm *gemm = &task->problem.gemm;
    return 2.0 * (double)gemm->m * (double)gemm->n * (double)gemm->k *
           (double)(gemm->grouping ? 1 : gemm->batch);
}
