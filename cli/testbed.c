#include "cli/testbed.h"

#include "gemm/experts.h"
#include "runtime/context.h"
#include "runtime/estimate.h"
#include "selection/config_name.h"
#include "support/integers.h"

#include <math.h>
#include <string.h>

/* The largest problems that are checked whole: a few seconds of the emulator, or of the reference.
 */
static const double emulated_flops = 0x1p27, reference_flops = 0x1p34;

static HeddleStatus set_log(void *field, const char *text) {
    if (*(const char **)field)
        return fail(HEDDLE_INVALID, "one log is read; join several with cat, whatever their forms");
    return set_string(field, text);
}

static const Option testbed_options[] = {
    {"log", 0, "FILE", set_log, offsetof(Testbed, log),
     "take the problems from a log, an override file, or TunableOp's or AITER's CSV"},
    {"iters", 'i', "N", set_count, offsetof(Testbed, request.iterations), "timed launches [10]"},
    {"cold_iters", 'j', "N", set_count, offsetof(Testbed, request.cold_iterations),
     "launches before those [2]"},
    {"rotating", 0, "MIB", set_count, offsetof(Testbed, request.rotating_mib),
     "take turns through this much memory of operands; 0: leave them cached [512]"},
    {"verify", 'v', "[0|1]", set_flag, offsetof(Testbed, request.verify), "also check the results"},
    {"yaml", 0, "FILE", set_log, offsetof(Testbed, log), NULL},
    {0},
};

HeddleStatus testbed_parse(Testbed *testbed, OptionGroup own) {
    Command *command = testbed->command;
    TRY(command_parse(
        command,
        (OptionGroup[]){
            {"Timing", testbed_options, testbed}, REQUEST_GROUPS(&testbed->request), own, {0}},
        0, 1));
    const char *word = command->operands.at[0];
    if (word && strstr(word, "rocblas-bench"))
        testbed->request.rocblas = true;
    else if (word && !strstr(word, "hipblaslt-bench"))
        return fail(HEDDLE_INVALID, "unexpected word '%s'; a file of problems follows --log", word);
    return HEDDLE_OK;
}

const char *testbed_label(const Testbed *testbed) {
    return testbed->measures ? "measured" : "modelled";
}

/* The problem as the public calls take it. It points into `problem`. */
static HeddleGemm gemm_of(const Problem *problem) {
    HeddleGemm gemm = problem->gemm;
    gemm.epilogue = problem->epilogue.step_count ? &problem->epilogue : NULL;
    return gemm;
}

static void drop_operands(Testbed *testbed) {
    rotation_destroy(&testbed->rotation);
    testbed->uploaded = NULL;
}

static HeddleStatus data_options(const Testbed *testbed, const Task *task,
                                 const char *initialization, TrialOptions *options) {
    Request request = testbed->request;
    request.initialization = initialization;
    request.c_equal_d = task->c_equal_d;
    request.group_sizes = task->group_sizes;
    return request_trial_options(&request, options);
}

/* They serve all of a task's kernels, so each goes on where the last one stopped. */
static HeddleStatus upload_operands(Testbed *testbed, const Task *task) {
    if (testbed->uploaded == task)
        return HEDDLE_OK;
    drop_operands(testbed);
    TrialOptions options;
    TRY(data_options(testbed, task, task->initialization, &options));
    TRY(rotation_create(&testbed->rotation, testbed->context, &task->problem, &options,
                        (uint64_t)task->rotating_mib << 20));
    testbed->uploaded = task;
    return HEDDLE_OK;
}

typedef struct {
    const HeddleKernel *kernel;
    Rotation *rotation;
    int32_t count;
} Launches;

static HeddleStatus enqueue(void *context) {
    const Launches *launches = context;
    for (int32_t i = 0; i < launches->count; i++) {
        HeddleOperands operands = rotation_next(launches->rotation);
        TRY(heddle_launch(launches->kernel, &operands, NULL));
    }
    return HEDDLE_OK;
}

static HeddleStatus time_launches(Testbed *testbed, const Task *task, const HeddleKernel *kernel,
                                  int rounds, double *microseconds) {
    TRY(upload_operands(testbed, task));
    TRY(rotation_reserve_workspace(&testbed->rotation, heddle_workspace_bytes(kernel)));
    Launches launches = {kernel, &testbed->rotation, task->cold_iterations};
    TRY(enqueue(&launches));
    launches.count = task->iterations;
    *microseconds = INFINITY;
    for (int round = 0; round < rounds; round++) {
        double ms;
        TRY(device_time(testbed->context->device, NULL, enqueue, &launches, &ms));
        *microseconds = fmin(*microseconds, 1e3 * ms / task->iterations);
    }
    return HEDDLE_OK;
}

static HeddleStatus measure(Testbed *testbed, const Task *task, int rounds, Timing *timing) {
    HeddleKernel *kernel;
    HeddleGemm gemm = gemm_of(&task->problem);
    TRY(heddle_prepare(testbed->context, &gemm, &timing->config, &kernel));
    HeddleStatus status = time_launches(testbed, task, kernel, rounds, &timing->microseconds);
    heddle_release(kernel);
    return status;
}

static HeddleStatus model(const Testbed *testbed, const Task *task, const Selection *selection,
                          Timing *timing) {
    const HeddleContext *context = testbed->context;
    PlanEstimate estimate;
    TrialOptions data;
    TRY(data_options(testbed, task, NULL, &data));
    TRY(estimate_with_indices(&selection->problem, &context->machine, &selection->plan,
                              &data.indices, &context->kernels.options, false, &estimate));
    timing->microseconds = estimate.microseconds;
    plan_estimate_free(&estimate);
    return HEDDLE_OK;
}

/* With no rounds, the time is modelled. */
static HeddleStatus time_task(Testbed *testbed, const Task *task, const HeddleConfig *config,
                              int rounds, Timing *timing) {
    Selection selection;
    HeddleGemm gemm = gemm_of(&task->problem);
    TRY(context_select(testbed->context, &gemm, config, &selection));
    *timing = (Timing){.config = selection.plan.config,
                       .source = selection.summary.source,
                       .workspace_bytes = selection.plan.workspace_bytes};
    TRY(rounds ? measure(testbed, task, rounds, timing) : model(testbed, task, &selection, timing));
    if (timing->microseconds > 0) {
        timing->gflops = task_flops(task) / timing->microseconds / 1e3;
        timing->gb_per_s = problem_bytes(&task->problem) / timing->microseconds / 1e3;
    }
    return HEDDLE_OK;
}

HeddleStatus testbed_time(Testbed *testbed, const Task *task, const HeddleConfig *config,
                          int rounds, Timing *timing) {
    return time_task(testbed, task, config, testbed->measures ? rounds : 0, timing);
}

HeddleStatus testbed_model(Testbed *testbed, const Task *task, const HeddleConfig *config,
                           Timing *timing) {
    return time_task(testbed, task, config, 0, timing);
}

/* At most `tiles` whole tiles and the partial one, so that the size keeps its remainder. */
static int64_t cut_down(int64_t size, int64_t tile, int64_t tiles) {
    return tile > 0 ? MIN(size, tiles * tile + size % tile) : size;
}

/* Padding stays as it was, so that leading dimensions keep their alignment. */
static HeddleGemm stand_in(const HeddleGemm *gemm, const HeddleConfig *config) {
    HeddleGemm small = *gemm;
    small.m = cut_down(gemm->m, config->tile_m, 2);
    small.n = cut_down(gemm->n, config->tile_n, 1);
    small.k = cut_down(gemm->k, config->tile_k, (int64_t)config->split_k * (config->stages + 2));
    small.batch = MIN(gemm->batch, 2);
    small.lda -= gemm->trans_a ? gemm->k - small.k : gemm->m - small.m;
    small.ldb -= gemm->trans_b ? gemm->n - small.n : gemm->k - small.k;
    small.ldc -= gemm->m - small.m;
    small.ldd -= (gemm->m - small.m) / gemm_halves(gemm);
    if (gemm->grouping == HEDDLE_GROUP_COUNTS)
        small.batch = small.n % 2 ? 1 : small.batch;
    small.gathered_columns = (int32_t)MIN(gemm->gathered_columns, small.n);
    small.scattered_columns = (int32_t)MIN(gemm->scattered_columns, small.n);
    small.stride_a = small.stride_b = small.stride_c = small.stride_d = HEDDLE_PACKED;
    small.blocks_a.batch_stride = small.blocks_b.batch_stride = small.blocks_d.batch_stride = 0;
    return small;
}

HeddleStatus testbed_check(Testbed *testbed, const Task *task, const HeddleConfig *config,
                           const char **sizes) {
    HeddleGemm gemm = gemm_of(&task->problem);
    if (task_flops(task) > (testbed->measures ? reference_flops : emulated_flops))
        gemm = stand_in(&gemm, config);
    /* A stand-in is too small to be repacked, and a large tile may fit only with aligned rows. */
    if (context_select(testbed->context, &gemm, config, &(Selection){0}) == HEDDLE_UNSUPPORTED) {
        gemm.lda = round_up(gemm.lda, CACHE_LINE_BYTES);
        gemm.ldb = round_up(gemm.ldb, CACHE_LINE_BYTES);
    }
    Problem problem;
    TRY(problem_from_gemm(&gemm, &problem));
    *sizes = sizes_name(&testbed->arena, &problem.gemm);
    /* Not the task's own data, which are chosen for timing and may be all zero. */
    Initialization data = reference_needs_integers(&problem, testbed->context->machine.target)
                              ? INIT_INTEGERS
                              : INIT_UNIFORM;
    TrialOptions options;
    TRY(data_options(testbed, task, initialization_names[data], &options));
    if (gemm.n != task->problem.gemm.n || gemm.k != task->problem.gemm.k ||
        gemm.batch != task->problem.gemm.batch)
        options.indices.group_sizes = NULL;
    drop_operands(testbed);
    HeddleKernel *kernel;
    TRY(heddle_prepare(testbed->context, &gemm, config, &kernel));
    Trial trial;
    Verdict verdict;
    HeddleStatus status = trial_create(&trial, testbed->context, &problem, &options);
    if (status == HEDDLE_OK)
        status = trial_run(&trial, kernel, &verdict);
    trial_destroy(&trial);
    heddle_release(kernel);
    return status;
}

json_t *testbed_result(Testbed *testbed, const Task *task, const Timing *timing) {
    const HeddleGemm *gemm = &task->problem.gemm;
    char name[HEDDLE_MAX_NAME];
    config_name(&timing->config, name);
    return json_pack(
        "{ss sI sI sI sI so? sI ss sf sf sf sI si so?}", "problem",
        task_name(&testbed->workload, task), "m", (json_int_t)gemm->m, "n", (json_int_t)gemm->n,
        "k", (json_int_t)gemm->k, "batch_count", (json_int_t)gemm->batch, "line",
        task->line ? json_integer(task->line) : NULL, "calls", (json_int_t)task->calls,
        "kernel_name", name, "us", timing->microseconds, "gflops", timing->gflops, "gb_per_s",
        timing->gb_per_s, "workspace_bytes", (json_int_t)timing->workspace_bytes, "rotating_mib",
        task->rotating_mib, "copies",
        testbed->measures
            ? json_integer(rotation_copies(&task->problem, (uint64_t)task->rotating_mib << 20))
            : NULL);
}

/* These say nothing about one task that would not hold for the next. */
static bool ends_the_run(HeddleStatus status) {
    return status == HEDDLE_IO_ERROR || status == HEDDLE_DEVICE_ERROR;
}

HeddleStatus testbed_open(Testbed *testbed) {
    TRY(request_context(&testbed->request, &testbed->context));
    testbed->measures = device_facts(testbed->context->device)->kind != DEVICE_EMULATOR;
    return HEDDLE_OK;
}

void testbed_close(Testbed *testbed) {
    drop_operands(testbed);
    heddle_context_destroy(testbed->context);
    json_decref(testbed->answer);
    arena_free(&testbed->arena);
}

/* A lone task that is no search leaves the line of progress to its check. */
static bool shows_progress(const Testbed *testbed) {
    return testbed->searches || testbed->workload.tasks.count > 1;
}

static HeddleStatus work_on_tasks(Testbed *testbed, bool *wrong) {
    Workload *workload = &testbed->workload;
    if (shows_progress(testbed))
        progress_start(&testbed->progress, testbed->searches ? "tuning" : "timing",
                       workload->tasks.count);
    for (uint32_t i = 0; i < workload->tasks.count && !testbed->stop; i++) {
        HeddleStatus status = testbed->work(testbed, workload->tasks.at[i]);
        if (status != HEDDLE_OK && (!testbed->log || ends_the_run(status)))
            return status;
        if (status != HEDDLE_OK)
            workload_refuse(workload, workload->tasks.at[i]->line);
        *wrong |= status == HEDDLE_FINDING || status == HEDDLE_INTERNAL;
        if (shows_progress(testbed))
            progress_advance(&testbed->progress, i + 1 - testbed->progress.done);
    }
    progress_erase();
    return HEDDLE_OK;
}

static HeddleStatus work_through(Testbed *testbed) {
    Workload *workload = &testbed->workload;
    *workload = (testbed->searches ? workload_read_problems : workload_read)(
        &testbed->arena, &testbed->request, testbed->log);
    TRY(testbed_open(testbed));
    const DeviceFacts *device = device_facts(testbed->context->device);
    testbed->answer = json_pack("{ss ss s[]}", "timing", testbed_label(testbed), "device",
                                device_kind_name(device->kind), "results");
    if (!testbed->answer)
        return fail(HEDDLE_NO_MEMORY, "cannot build the JSON answer");
    testbed->results = json_object_get(testbed->answer, "results");
    if (testbed->measures)
        note("times are measured on the %s", device->name);
    else
        note("there is no GPU: times are modelled for %s, with cold caches, not measured",
             device->arch);
    TRY(testbed->start(testbed));
    bool wrong = false;
    TRY(work_on_tasks(testbed, &wrong));
    json_object_set_new(testbed->answer, "ok", json_boolean(workload->failures == 0));
    json_object_set_new(testbed->answer, "failures", json_integer(workload->failures));
    if (testbed->command->json)
        TRY(command_answer(testbed->command, json_incref(testbed->answer)));
    if (workload->failures)
        return fail(wrong ? HEDDLE_FINDING : HEDDLE_INVALID, "%s: %u of its entries failed",
                    testbed->log, workload->failures);
    return HEDDLE_OK;
}

static void run_job(void *context) {
    Testbed *testbed = context;
    HeddleStatus status = work_through(testbed);
    if (status != HEDDLE_OK)
        arena_escape(&testbed->arena, status);
}

HeddleStatus testbed_run(Testbed *testbed) {
    HeddleStatus status = arena_run(&testbed->arena, run_job, testbed);
    if (testbed->progress.label)
        progress_finish(&testbed->progress);
    testbed_close(testbed);
    return status;
}
