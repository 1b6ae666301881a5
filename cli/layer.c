#include "cli/layer.h"

#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "runtime/estimate.h"
#include "runtime/moe.h"

#include <stdlib.h>

HeddleStatus request_layer(const Request *request, int32_t top_k, RequestedLayer *layer) {
    HeddleGemm *up = &layer->up, *down = &layer->down;
    layer->moe = (HeddleMoe){sizeof layer->moe, up, down, top_k};
    TRY(request_gemm(request, up));
    layer->moe.wide_ids = up->wide_groups;
    if (up->grouping != HEDDLE_GROUP_ENDS || request->group_sizes)
        return fail(HEDDLE_INVALID,
                    "a layer needs --groups, which counts its experts, and no sizes");
    up->grouping = HEDDLE_UNGROUPED;
    *down = (HeddleGemm)HEDDLE_GEMM_INIT;
    down->m = up->k;
    down->n = up->n;
    down->k = up->m / gemm_halves(up);
    down->batch = up->batch;
    down->trans_a = up->trans_a;
    down->type_a = up->type_a;
    down->type_b = up->type_b;
    down->type_d = up->type_d;
    down->compute_type = up->compute_type;
    down->scale_a = up->scale_a;
    down->bias_type = up->bias_type;
    down->batch_invariant = up->batch_invariant;
    down->alignment = up->alignment;
    down->ldd = up->ldd;
    down->blocks_a = (HeddleBlocks){up->blocks_a.rows, up->blocks_a.length, up->blocks_a.type};
    down->zero_points = up->zero_points;
    up->type_c = up->type_d = up->type_b;
    /* Down takes its tokens in the form that up does. */
    if (up->scale_b == HEDDLE_SCALE_BLOCKWISE || up->scale_b == HEDDLE_SCALE_BLOCK) {
        down->scale_b = up->scale_b;
        down->blocks_b.length = up->blocks_b.length;
        up->blocks_d.length = (int16_t)(up->blocks_b.length ?: MX_BLOCK);
    }
    return HEDDLE_OK;
}

/* What the sort leaves, up to the order within an expert. */
static void sort_on_host(const Layer *layer, const int32_t *ids, int32_t *ends, int32_t *tokens,
                         int32_t *places) {
    int32_t place = 0;
    for (int32_t expert = 0; expert < layer->experts; ends[expert++] = place)
        for (int32_t slot = 0; slot < layer->gemms[0].n; slot++)
            if (ids[slot] == expert)
                tokens[places[slot] = place++] = slot / layer->top_k;
}

static HeddleStatus model_steps(HeddleContext *context, const Layer *layer,
                                const HeddleMoeOperands *host, double microseconds[LAYER_STEPS]) {
    const HeddleOperands no_gemms[2] = {0};
    HeddleOperands sort = layer_operands(layer, STEP_SORT, host, no_gemms);
    if (layer->sorts)
        sort_on_host(layer, host->ids, sort.d, (int32_t *)(uintptr_t)sort.gather,
                     (int32_t *)(uintptr_t)sort.scatter);
    if (layer->wide_ids)
        indices_widen((int32_t *)(uintptr_t)host->ids, layer->gemms[0].n);
    for (LayerStep step = STEP_SORT; step < LAYER_STEPS; step++) {
        if (!layer_has_step(layer, step))
            continue;
        Selection selection;
        PlanEstimate estimate;
        HeddleOperands indices = layer_operands(layer, step, host, no_gemms);
        TRY(select_layer_step(context, layer, step, &selection));
        TRY(estimate_plan(&selection.problem, &context->machine, &selection.plan, &indices,
                          &context->kernels.options, false, &estimate));
        microseconds[step] = estimate.microseconds;
        plan_estimate_free(&estimate);
    }
    return HEDDLE_OK;
}

HeddleStatus model_layer(HeddleContext *context, const HeddleMoe *moe, const LayerOptions *options,
                         double microseconds[LAYER_STEPS]) {
    Layer layer;
    TRY(layer_from_moe(moe, &layer));
    memset(microseconds, 0, LAYER_STEPS * sizeof *microseconds);
    int32_t *ids =
        calloc(((size_t)layer.gemms[0].n + 1) * 2, sizeof *ids); /* they may be widened */
    HeddleMoeOperands host = {.ids = ids, .workspace = calloc(layer.offsets[HELD_HIDDEN] + 1, 1)};
    HeddleStatus status = HEDDLE_OK;
    if (!ids || !host.workspace) {
        status = fail(HEDDLE_NO_MEMORY, "no memory for the layer's ids");
    } else {
        layer_draw_ids(&layer, options, ids);
        status = model_steps(context, &layer, &host, microseconds);
    }
    free(ids);
    free(host.workspace);
    return status;
}
