/* Preparing and launching GEMMs. */
#include "runtime/launch.h"

#include "gemm/operands.h"
#include "gemm/row_major.h"
#include "support/float_environment.h"
#include "support/sized.h"

#include <stdlib.h>

void release_code(HeddleKernel *kernel) {
    for (size_t i = 0; i < MAX_LAUNCHES; i++)
        kernels_release(kernel->code[i]);
}

HeddleStatus acquire_code(HeddleContext *context, HeddleKernel *kernel) {
    bool may_compile = !context->compiling_off;
    const Plan *plan = &kernel->selection.plan;
    HeddleStatus status = HEDDLE_OK;
    kernel->device = context->device;
    for (uint32_t i = 0; i < MAX_LAUNCHES; i++) {
        kernel->code[i] = NULL;
        if (i < plan->launch_count && status == HEDDLE_OK)
            status = kernels_acquire(&context->kernels, &plan->launches[i].kernel, may_compile,
                                     &kernel->code[i]);
    }
    if (status != HEDDLE_OK)
        release_code(kernel);
    return status;
}

HeddleStatus heddle_prepare_scheduled(HeddleContext *context, const HeddleGemm *gemm,
                                      const HeddleConfig *config, const char *schedule_path,
                                      HeddleKernel **kernel) {
    REQUIRE(kernel);
    *kernel = NULL;
    REQUIRE(context);
    USE_DEFAULT_FLOAT_MODE();
    HeddleKernel *made = malloc(sizeof *made);
    if (!made)
        return fail(HEDDLE_NO_MEMORY, "no memory for a prepared kernel");
    HeddleStatus status = schedule_path ? context_select_scheduled(context, gemm, config,
                                                                   schedule_path, &made->selection)
                                        : context_select(context, gemm, config, &made->selection);
    if (status == HEDDLE_OK)
        status = acquire_code(context, made);
    if (status == HEDDLE_OK)
        *kernel = made;
    else
        free(made);
    return status;
}

HeddleStatus heddle_prepare(HeddleContext *context, const HeddleGemm *gemm,
                            const HeddleConfig *config, HeddleKernel **kernel) {
    return heddle_prepare_scheduled(context, gemm, config, NULL, kernel);
}

uint64_t heddle_workspace_bytes(const HeddleKernel *kernel) {
    return kernel ? kernel->selection.plan.workspace_bytes : 0;
}

void heddle_release(HeddleKernel *kernel) {
    if (kernel)
        release_code(kernel);
    free(kernel);
}

/* `common` has what the launches of all slices share. */
static HeddleStatus enqueue_slice(const HeddleKernel *kernel, const GemmCall *call,
                                  const DeviceLaunch *common) {
    const Plan *plan = call->plan;
    ArgumentBlock arguments;
    DeviceLaunch launch = *common;
    launch.arguments = arguments.bytes;
    launch.tensor_maps = arguments.maps;
    for (uint32_t i = 0; i < plan->launch_count; i++) {
        if (plan->launches[i].is_skipped)
            continue;
        for (size_t axis = 0; axis < 3; axis++)
            launch.grid[axis] = plan->launches[i].grid[axis];
        plan_arguments(call, i, &kernel->code[i]->arguments, &arguments);
        launch.block_threads = kernel->code[i]->block_threads;
        launch.argument_bytes = kernel->code[i]->arguments.bytes;
        launch.dynamic_lds_bytes = kernel->code[i]->dynamic_lds_bytes;
        launch.tensor_map_count = arguments.map_count;
        TRY(device_launch(kernel->device, kernel->code[i]->module, &launch));
    }
    return HEDDLE_OK;
}

static HeddleStatus enqueue_slices(const HeddleKernel *kernel, const GemmCall *call,
                                   const DeviceLaunch *common) {
    TRY(enqueue_slice(kernel, call, common));
    if (call->plan->slice.count == 1)
        return HEDDLE_OK;
    for (Plan later = *call->plan; plan_next_slice(&later, call->problem);) {
        HeddleOperands moved = operands_from(call->problem, call->operands, later.slice.origin);
        TRY(enqueue_slice(
            kernel, &(GemmCall){call->problem, &later, &moved, call->alpha, call->beta}, common));
    }
    return HEDDLE_OK;
}

/* The emulator's memory is the host's, so arrays of pointers can be read here. */
static DeviceSpan *list_spans(const GemmCall *call, size_t *count) {
    const HeddleGemm *gemm = &call->problem->gemm;
    size_t matrices = gemm->pointer_arrays ? (size_t)gemm->batch : 0;
    DeviceSpan *spans = calloc(GEMM_OPERAND_COUNT + 1 + ARRAY_OPERANDS * matrices, sizeof *spans),
               *end = spans;
    if (!spans)
        return NULL;
    *end++ = (DeviceSpan){call->operands->workspace, call->plan->workspace_bytes};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        Storage storage = call->problem->operands[operand];
        const void *const *pointer = gemm_operand_get(call->operands, operand);
        if (!storage.type)
            continue;
        bool is_array = is_pointer_array(gemm, operand);
        *end++ = (DeviceSpan){(const void *)pointer,
                              is_array ? pointer_array_bytes(gemm) : storage_bytes(&storage)};
        storage.batch = 1;
        for (size_t i = 0; is_array && i < matrices; i++)
            *end++ = (DeviceSpan){pointer[i], storage_bytes(&storage)};
    }
    *count = (size_t)(end - spans);
    return spans;
}

HeddleStatus enqueue_kernel(const HeddleKernel *kernel, double alpha, double beta,
                            const HeddleOperands *operands, void *stream) {
    const Problem *problem = &kernel->selection.problem;
    Problem turned;
    HeddleOperands swapped;
    GemmCall call = {column_major_problem(problem, &turned), &kernel->selection.plan,
                     column_major_operands(problem, operands, &swapped), alpha, beta};
    DeviceLaunch common = {.stream = stream, .may_start_early = true};
    if (device_facts(kernel->device)->kind == DEVICE_EMULATOR &&
        !(common.spans = list_spans(&call, &common.span_count)))
        return fail(HEDDLE_NO_MEMORY, "no memory to list a launch's operands");
    HeddleStatus status = enqueue_slices(kernel, &call, &common);
    free(common.spans);
    return status;
}

HeddleStatus read_operands(const HeddleOperands *given, HeddleOperands *operands) {
    return SIZED_READ(HeddleOperands, workspace, operands, given);
}

static HeddleStatus check_and_enqueue(const HeddleKernel *kernel, double alpha, double beta,
                                      const HeddleOperands *given, void *stream) {
    HeddleOperands operands;
    TRY(read_operands(given, &operands));
    TRY(operands_check(&kernel->selection.problem, &operands, heddle_workspace_bytes(kernel)));
    return enqueue_kernel(kernel, alpha, beta, &operands, stream);
}

HeddleStatus heddle_launch(const HeddleKernel *kernel, const HeddleOperands *operands,
                           void *stream) {
    REQUIRE(kernel);
    USE_DEFAULT_FLOAT_MODE();
    const HeddleGemm *gemm = &kernel->selection.problem.gemm;
    return check_and_enqueue(kernel, gemm->alpha, gemm->beta, operands, stream);
}

HeddleStatus heddle_launch_scaled(const HeddleKernel *kernel, double alpha, double beta,
                                  const HeddleOperands *operands, void *stream) {
    REQUIRE(kernel);
    USE_DEFAULT_FLOAT_MODE();
    const HeddleGemm *gemm = &kernel->selection.problem.gemm;
    if ((alpha == 0) != (gemm->alpha == 0) || (beta == 0) != (gemm->beta == 0) ||
        (gemm->alpha == 1 && alpha != 1))
        return fail(HEDDLE_INVALID,
                    "alpha %g and beta %g need another kernel than the one prepared for %g and %g: "
                    "zeros, and an alpha of 1, are compiled in",
                    alpha, beta, gemm->alpha, gemm->beta);
    TRY(coefficients_check(gemm, alpha, beta));
    return check_and_enqueue(kernel, alpha, beta, operands, stream);
}

HeddleStatus select_for_operands(HeddleContext *context, const HeddleGemm *gemm,
                                 const HeddleOperands *operands, Selection *selection) {
    HeddleGemm request;
    TRY(gemm_read(gemm, &request));
    if (!operands->workspace)
        request.workspace_bytes = 0;
    /* Only the checked problem says which pointers count. */
    forget_alignments(&request);
    TRY(context_select(context, &request, NULL, selection));
    if (note_odd_pointers(&selection->problem, operands, &request))
        TRY(context_select(context, &request, NULL, selection));
    return operands_check(&selection->problem, operands, selection->plan.workspace_bytes);
}

HeddleStatus heddle_gemm(HeddleContext *context, const HeddleGemm *gemm,
                         const HeddleOperands *operands, void *stream) {
    REQUIRE(context);
    USE_DEFAULT_FLOAT_MODE();
    HeddleOperands pointers;
    HeddleKernel kernel;
    TRY(read_operands(operands, &pointers));
    TRY(select_for_operands(context, gemm, &pointers, &kernel.selection));
    TRY(acquire_code(context, &kernel));
    const HeddleGemm *checked = &kernel.selection.problem.gemm;
    HeddleStatus status = enqueue_kernel(&kernel, checked->alpha, checked->beta, &pointers, stream);
    release_code(&kernel);
    return status;
}
