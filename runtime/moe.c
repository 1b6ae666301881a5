#include "runtime/moe.h"

#include "gemm/operands.h"
#include "runtime/launch.h"
#include "support/float_environment.h"
#include "support/integers.h"
#include "support/sized.h"

#include <inttypes.h>

static bool is_gemm(LayerStep step) {
    return step >= STEP_UP && step <= STEP_DOWN;
}

HeddleStatus select_layer_step(HeddleContext *context, const Layer *layer, LayerStep step,
                               Selection *selection) {
    if (!is_gemm(step))
        return plan_layer_step(layer, step, &context->machine, &selection->problem,
                               &selection->plan);
    HeddleGemm gemm = layer->gemms[gemm_of_step(step)];
    gemm.workspace_bytes = INT64_MAX;
    return context_select(context, &gemm, NULL, selection);
}

HeddleStatus heddle_moe_workspace_bytes(HeddleContext *context, const HeddleMoe *moe,
                                        uint64_t *bytes) {
    REQUIRE(context);
    REQUIRE(bytes);
    USE_DEFAULT_FLOAT_MODE();
    Layer layer;
    TRY(layer_from_moe(moe, &layer));
    uint64_t most = 0;
    for (LayerStep step = STEP_UP; step <= STEP_DOWN; step++) {
        Selection selection;
        if (!layer_has_step(&layer, step))
            continue;
        TRY(select_layer_step(context, &layer, step, &selection));
        most = MAX(most, selection.plan.workspace_bytes);
    }
    *bytes = layer.tokens ? layer.offsets[HELD_REST] + most : 0;
    return HEDDLE_OK;
}

typedef struct {
    Layer layer;
    HeddleMoeOperands given;
    HeddleOperands gemms[2], operands[LAYER_STEPS];
    HeddleKernel kernels[LAYER_STEPS];
} LayerCall;

/* The described problems say how large the caller's tensors are. */
static HeddleStatus check_workspace(LayerCall *call) {
    const HeddleMoeOperands *given = &call->given;
    const Layer *layer = &call->layer;
    if (!given->ids || !given->weights || !given->workspace)
        return fail(HEDDLE_INVALID, "the layer's %s is NULL",
                    !given->ids       ? "ids"
                    : !given->weights ? "weights"
                                      : "workspace");
    if (given->workspace_bytes < layer->offsets[HELD_REST] ||
        (uintptr_t)given->workspace % FULL_ALIGNMENT)
        return fail(HEDDLE_INVALID,
                    "the layer needs %" PRIu64 " bytes of workspace or more, at a multiple of 16, "
                    "and has %" PRIu64 " at %p",
                    layer->offsets[HELD_REST], given->workspace_bytes, given->workspace);
    if (call->gemms[0].d || call->gemms[1].b || call->gemms[0].block_scale_d ||
        (layer->up.gemm.blocks_d.length && call->gemms[1].scale_b))
        return fail(HEDDLE_INVALID, "up's D and down's B lie in the workspace, with any block "
                                    "scales, but a pointer is set");
    HeddleOperands up = call->gemms[0];
    Problem with_routing = layer->up;
    with_routing.operands[GEMM_ROUTING] = layer_slots(layer, GEMM_ROUTING);
    with_routing.operands[GEMM_GROUPS] = layer_slots(layer, GEMM_GROUPS);
    up.groups = given->ids;
    up.routing_weights = given->weights;
    TRY(operands_check_apart(&with_routing, &up, given->workspace, given->workspace_bytes));
    return operands_check_apart(&layer->down, &call->gemms[1], given->workspace,
                                given->workspace_bytes);
}

static HeddleStatus prepare_step(HeddleContext *context, LayerCall *call, LayerStep step) {
    Layer *layer = &call->layer;
    HeddleOperands *operands = &call->operands[step];
    Selection *selection = &call->kernels[step].selection;
    *operands = layer_operands(layer, step, &call->given, call->gemms);
    if (is_gemm(step)) {
        HeddleGemm *gemm = &layer->gemms[gemm_of_step(step)];
        gemm->workspace_bytes = call->given.workspace_bytes - layer->offsets[HELD_REST];
        TRY(select_for_operands(context, gemm, operands, selection));
    } else {
        layer->down.gemm.alignments.d =
            (uint8_t)alignment_of((int64_t)(uintptr_t)call->gemms[1].d, FULL_ALIGNMENT);
        TRY(select_layer_step(context, layer, step, selection));
        TRY(operands_check(&selection->problem, operands, 0));
    }
    return acquire_code(context, &call->kernels[step]);
}

HeddleStatus heddle_moe(HeddleContext *context, const HeddleMoe *moe,
                        const HeddleMoeOperands *operands, void *stream) {
    REQUIRE(context);
    USE_DEFAULT_FLOAT_MODE();
    LayerCall call;
    TRY(layer_from_moe(moe, &call.layer));
    TRY(SIZED_READ(HeddleMoeOperands, workspace_bytes, &call.given, operands));
    TRY(read_operands(call.given.up, &call.gemms[0]));
    TRY(read_operands(call.given.down, &call.gemms[1]));
    LayerStep prepared = STEP_SORT;
    HeddleStatus status = call.layer.tokens ? check_workspace(&call) : HEDDLE_OK;
    for (; prepared < LAYER_STEPS && status == HEDDLE_OK; prepared += status == HEDDLE_OK)
        if (layer_has_step(&call.layer, prepared))
            status = prepare_step(context, &call, prepared);
    for (LayerStep step = STEP_SORT; step < prepared; step++) {
        HeddleKernel *kernel = &call.kernels[step];
        const HeddleGemm *gemm = &kernel->selection.problem.gemm;
        if (!layer_has_step(&call.layer, step))
            continue;
        if (status == HEDDLE_OK)
            status = enqueue_kernel(kernel, gemm->alpha, gemm->beta, &call.operands[step], stream);
        release_code(kernel);
    }
    return status;
}
