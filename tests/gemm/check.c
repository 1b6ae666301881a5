#include "tests/gemm/check.h"

#include "runtime/context.h"

#include <inttypes.h>

HeddleStatus checking_context(const char *device, HeddleContext **context) {
    HeddleOptions options = HEDDLE_OPTIONS_INIT;
    options.cache_folder = "";
    TRY(heddle_context_create(device, &options, context));
    (*context)->kernels.options.verify = true;
    return HEDDLE_OK;
}

static void fail_on(void *context, const DeviceFinding *finding) {
    HeddleStatus *status = context;
    if (*status == HEDDLE_OK)
        *status = fail(HEDDLE_FINDING, "warning: %s at 0x%" PRIx64 ": %s", finding->kind,
                       finding->address, finding->message);
}

static HeddleStatus prepare(HeddleContext *context, const Request *request, HeddleKernel **kernel) {
    HeddleGemm gemm;
    TRY(request_gemm(request, &gemm));
    Machine usual = context->machine;
    if (request->cu_count)
        context->machine.cu_count = request->cu_count;
    context_forget_selections(context);
    HeddleStatus status =
        heddle_prepare_scheduled(context, &gemm, &request->config, request->schedule, kernel);
    context->machine = usual;
    return status;
}

HeddleStatus check_request(HeddleContext *context, const Request *request, TrialSetUp *set_up,
                           Verdict *verdict) {
    TrialOptions options;
    HeddleKernel *kernel;
    *verdict = (Verdict){0};
    TRY(request_trial_options(request, &options));
    TRY(prepare(context, request, &kernel));
    Trial trial;
    HeddleStatus status = trial_create(&trial, context, &kernel->selection.problem, &options);
    if (status == HEDDLE_OK && set_up)
        set_up(&trial);
    if (status == HEDDLE_OK)
        status = trial_run(&trial, kernel, verdict);
    device_take_findings(context->device, fail_on, &status);
    trial_destroy(&trial);
    heddle_release(kernel);
    return status;
}
