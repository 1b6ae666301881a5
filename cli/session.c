#include "cli/session.h"

#include "cli/command.h"

HeddleStatus request_problem(const Request *request, Problem *problem) {
    HeddleGemm gemm;
    TRY(request_gemm(request, &gemm));
    return problem_from_gemm(&gemm, problem);
}

HeddleStatus request_load(const Request *request, const Gpu *gpu, Selector *selector) {
    for (const char *const *path = request->logic_paths.at; *path; path++)
        TRY(selector_load_logic(selector, *path, &note_reporter));
    for (const char *const *path = request->override_paths.at; *path; path++)
        TRY(selector_load_overrides(selector, gpu, *path, &note_reporter));
    return HEDDLE_OK;
}

HeddleStatus request_plan(const Request *request, const Machine *machine, const Problem *problem,
                          Plan *plan) {
    Selector *selector = selector_create();
    if (!selector)
        return fail(HEDDLE_NO_MEMORY, "no memory to select a kernel");
    Gpu gpu = gpu_of(machine);
    Choice choice;
    HeddleStatus status = request_load(request, &gpu, selector);
    if (status == HEDDLE_OK)
        status = selector_choose(selector, problem, machine, &request->config, NULL, &choice, plan);
    selector_destroy(selector);
    return status;
}

HeddleStatus request_compile_options(const Request *request, CompileOptions *options) {
    if (request->schedule)
        return fail(HEDDLE_UNSUPPORTED, "--schedule: custom schedules cannot be applied");
    *options = (CompileOptions){
        .disabled = request->disabled_passes.count ? request->disabled_passes.at : NULL,
        .verify = request->verify_passes};
    return HEDDLE_OK;
}

HeddleStatus request_trial_options(const Request *request, TrialOptions *options) {
    int initialization = INIT_UNIFORM;
    if (request->initialization &&
        parse_choice(request->initialization, initialization_names, &initialization) != HEDDLE_OK)
        return fail(HEDDLE_UNSUPPORTED, "--initialization %s: %s", request->initialization,
                    heddle_error_message());
    *options = (TrialOptions){initialization, (uint64_t)request->seed, request->c_equal_d};
    return HEDDLE_OK;
}
