#include "cli/session.h"

#include "cli/command.h"

#include <string.h>
#include <sys/stat.h>

HeddleStatus request_problem(const Request *request, Problem *problem) {
    HeddleGemm gemm;
    TRY(request_gemm(request, &gemm));
    return problem_from_gemm(&gemm, problem);
}

HeddleStatus request_load(const Request *request, const Gpu *gpu, KernelSelector *selector) {
    for (const char *const *path = request->logic_paths.at; *path; path++)
        TRY(selector_load_logic(selector, *path, &note_reporter));
    for (const char *const *path = request->override_paths.at; *path; path++)
        TRY(selector_load_overrides(selector, gpu, *path, &note_reporter));
    return HEDDLE_OK;
}

/* An error's message has room for the verdict, but not for its picture. */
static void draw_fault_of(const char *path) {
    HeddleScheduleReport *report;
    if (heddle_schedule_check_file(path, &report) == HEDDLE_FINDING) {
        (void)fputs(strchr(report->picture, '\n') + 1, stderr);
        for (size_t i = 0; i < report->note_count; i++)
            note("%s", report->notes[i]);
    }
    heddle_schedule_report_free(report);
}

HeddleStatus request_load_schedules(const Request *request, Schedules *set) {
    struct stat facts;
    HeddleStatus status =
        request->schedule ? schedules_load_or_demand(set, request->schedule) : HEDDLE_OK;
    if (status == HEDDLE_FINDING && stat(request->schedule, &facts) == 0 && S_ISREG(facts.st_mode))
        draw_fault_of(request->schedule);
    return status;
}

void note_unmatched_schedules(const Request *request, const char *chosen) {
    if (request->schedule && !chosen)
        note("no schedule of %s is for this kernel; `heddle select` says what was passed over",
             request->schedule);
}

/* A command has one --schedule, and it is read once. */
HeddleStatus request_schedules(const Request *request, Schedules **set) {
    static Schedules *loaded;
    if (request->schedule && !loaded) {
        if (!(loaded = schedules_create()))
            return fail(HEDDLE_NO_MEMORY, "no memory for schedules");
        TRY(request_load_schedules(request, loaded));
    }
    *set = loaded;
    return HEDDLE_OK;
}

HeddleStatus request_plan(const Request *request, const Machine *machine, const Problem *problem,
                          Plan *plan) {
    Schedules *schedules = NULL;
    TRY(request_schedules(request, &schedules));
    KernelSelector *selector = selector_create();
    if (!selector)
        return fail(HEDDLE_NO_MEMORY, "no memory to select a kernel");
    Gpu gpu = gpu_of(machine);
    Choice choice = {0};
    HeddleStatus status = request_load(request, &gpu, selector);
    KernelQuestion question = {selector, problem, machine, .wanted = &request->config};
    if (status == HEDDLE_OK)
        status = schedules_choose(schedules, &question, &choice, plan);
    if (status == HEDDLE_OK)
        note_unmatched_schedules(request, choice.schedule);
    selector_destroy(selector);
    return status;
}

CompileOptions request_pass_options(const Request *request) {
    return (CompileOptions){.disabled =
                                request->disabled_passes.count ? request->disabled_passes.at : NULL,
                            .verify = request->verify_passes};
}

HeddleStatus request_compile_options(const Request *request, CompileOptions *options) {
    *options = request_pass_options(request);
    return request_schedules(request, &options->schedules);
}

HeddleStatus request_trial_options(const Request *request, TrialOptions *options) {
    int initialization = INIT_UNIFORM;
    if (request->initialization &&
        parse_choice(request->initialization, initialization_names, &initialization) != HEDDLE_OK)
        return fail(HEDDLE_UNSUPPORTED, "--initialization %s: %s", request->initialization,
                    heddle_error_message());
    *options = (TrialOptions){
        initialization,
        (uint64_t)request->seed,
        request->c_equal_d,
        {(uint64_t)request->seed, request->group_sizes, initialization == INIT_EXTREME}};
    return HEDDLE_OK;
}

HeddleStatus estimate_with_indices(const Problem *problem, const Machine *machine, const Plan *plan,
                                   const IndexOptions *data, const CompileOptions *options,
                                   bool timeline, PlanEstimate *out) {
    Indices indices;
    HeddleStatus status = indices_create(&indices, problem, data);
    if (status == HEDDLE_OK)
        status = estimate_plan(problem, machine, plan, &indices.operands, options, timeline, out);
    indices_free(&indices);
    return status;
}
