#include "cli/check/layer_trial.h"

#include "runtime/context.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/random.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static bool has_expert(const Layer *layer, int32_t id) {
    return id >= 0 && id < layer->experts;
}

void layer_draw_ids(const Layer *layer, const LayerOptions *options, int32_t *ids) {
    const int32_t bad[] = {-1, -1, INT32_MIN, INT32_MAX, (int32_t)layer->experts};
    Random random = {options->data.seed};
    for (int64_t slot = 0; slot < layer->tokens * layer->top_k; slot++) {
        for (bool is_taken = true; is_taken;) {
            ids[slot] = (int32_t)random_between(&random, 0, layer->experts - 1);
            is_taken = false;
            for (int64_t other = slot - slot % layer->top_k; other < slot; other++)
                is_taken |= ids[other] == ids[slot] && layer->top_k <= layer->experts;
        }
        if (options->is_skewed && slot % 2)
            ids[slot] = 0;
        if (options->data.indices.are_bad && random_between(&random, 0, 7) == 0)
            ids[slot] = bad[random_between(&random, 0, COUNT_OF(bad) - 1)];
    }
}

static HeddleStatus upload(HeddleContext *context, const void *data, size_t bytes, void *pointer) {
    TRY(heddle_allocate(context, bytes, pointer));
    return heddle_upload(context, *(void **)pointer, data, bytes);
}

static HeddleStatus make_routing(LayerTrial *trial, const LayerOptions *options) {
    size_t slots = (size_t)trial->layer.gemms[0].n;
    trial->ids = calloc(slots + 1, sizeof *trial->ids);
    trial->stored_ids = calloc(slots + 1, sizeof(int64_t));
    trial->weights = calloc(slots + 1, sizeof(float));
    if (!trial->ids || !trial->stored_ids || !trial->weights)
        return fail(HEDDLE_NO_MEMORY, "no memory for the layer's ids");
    const Layer *layer = &trial->layer;
    layer_draw_ids(layer, options, trial->ids);
    memcpy(trial->stored_ids, trial->ids, slots * sizeof(int32_t));
    if (layer->wide_ids)
        indices_widen(trial->stored_ids, (int64_t)slots);
    Random random = {~options->data.seed};
    for (size_t slot = 0; slot < slots; slot++)
        element_set(layer->weight_type, trial->weights, (int64_t)slot,
                    has_expert(layer, trial->ids[slot]) ? random_fraction(&random) : NAN);
    TRY(upload(trial->context, trial->stored_ids, slots * sizeof(int32_t) << layer->wide_ids,
               (void *)&trial->operands.ids));
    return upload(trial->context, trial->weights, slots * (size_t)type_bits(layer->weight_type) / 8,
                  (void *)&trial->operands.weights);
}

HeddleStatus layer_trial_create(LayerTrial *trial, HeddleContext *context, const HeddleMoe *moe,
                                const LayerOptions *options) {
    *trial = (LayerTrial){
        context, moe, .gemms = {{context}, {context}},
        .operands = {sizeof trial->operands, &trial->pointers[0], &trial->pointers[1]}};
    TRY(layer_from_moe(moe, &trial->layer));
    TRY(heddle_moe_workspace_bytes(context, moe, &trial->operands.workspace_bytes));
    for (int i = 0; i < 2; i++) {
        TrialOptions data = options->data;
        data.seed += (uint64_t)i;
        TRY(trial_create(&trial->gemms[i], context, i ? &trial->layer.down : &trial->layer.up,
                         &data));
        TRY(trial_upload(&trial->gemms[i], i ? trial->operands.workspace_bytes : 0));
        trial->pointers[i] = trial->gemms[i].operands;
        trial->pointers[i].groups = NULL;
        trial->pointers[i].workspace = NULL;
    }
    trial->pointers[0].d = NULL;
    trial->pointers[1].b = NULL;
    if (moe->up->blocks_d.length)
        trial->pointers[1].scale_b = trial->pointers[0].block_scale_d = NULL;
    trial->operands.workspace = trial->gemms[1].operands.workspace;
    return make_routing(trial, options);
}

void layer_trial_destroy(LayerTrial *trial) {
    trial_destroy(&trial->gemms[0]);
    trial_destroy(&trial->gemms[1]);
    heddle_free(trial->context, (void *)(uintptr_t)trial->operands.ids);
    heddle_free(trial->context, (void *)(uintptr_t)trial->operands.weights);
    free(trial->ids);
    free(trial->stored_ids);
    free(trial->weights);
}

/* Every slot with an expert has a place of its own, in that expert's group, that names its token.
 */
static HeddleStatus check_sort(const LayerTrial *trial, const HeddleOperands *sort,
                               bool *is_taken) {
    const Layer *layer = &trial->layer;
    const int32_t *ends = sort->d;
    int64_t placed = 0;
    for (int64_t slot = 0; slot < layer->gemms[0].n; slot++) {
        int32_t id = trial->ids[slot], place = sort->scatter[slot];
        if (!has_expert(layer, id))
            continue;
        if (place < (id ? ends[id - 1] : 0) || place >= MIN(ends[id], layer->gemms[0].n) ||
            place < 0 || is_taken[place] || sort->gather[place] != slot / layer->top_k)
            return fail(HEDDLE_FINDING, "the sort puts slot %" PRId64 ", of expert %d, at %d", slot,
                        id, place);
        is_taken[place] = true;
        placed++;
    }
    for (int64_t expert = 0; expert < layer->experts; expert++)
        if (ends[expert] < (expert ? ends[expert - 1] : 0) || ends[layer->experts - 1] != placed)
            return fail(HEDDLE_FINDING,
                        "the sort ends expert %" PRId64 " at %d, of %" PRId64 " slots", expert,
                        ends[expert], placed);
    return HEDDLE_OK;
}

static HeddleStatus check_gemm(const LayerTrial *trial, LayerStep step,
                               const HeddleOperands *operands, Comparison *total) {
    Problem problem;
    Comparison own;
    TRY(problem_from_gemm(&trial->layer.gemms[gemm_of_step(step)], &problem));
    TRY(reference_compare(&problem, reference_summation(&problem, trial->context->machine.target),
                          operands, &own, NULL));
    comparison_merge(total, &own);
    if (!own.wrong)
        return HEDDLE_OK;
    char first[MISMATCH_TEXT_BYTES];
    mismatch_describe(&own.first[0], first);
    return fail(HEDDLE_FINDING, "%" PRId64 " results of the %s GEMM are wrong: %s", own.wrong,
                (const char *[]){"up", "down", "quantising"}[gemm_of_step(step)], first);
}

/* Its order is fixed, so it has one right value. */
static HeddleStatus check_combine(const LayerTrial *trial, const HeddleOperands *combine) {
    const Layer *layer = &trial->layer;
    const Storage *d = &layer->down.operands[GEMM_D];
    for (int64_t token = 0; token < layer->tokens; token++)
        for (int64_t row = 0; row < d->rows; row++) {
            float sum = 0;
            for (int64_t slot = token * layer->top_k; slot < (token + 1) * layer->top_k; slot++) {
                int64_t column = layer->sorts ? combine->scatter[slot] : slot;
                if (has_expert(layer, trial->ids[slot]))
                    sum = fmaf(
                        (float)element_get(d->type, combine->c, column * layer->gemms[1].ldd + row),
                        (float)element_get(layer->weight_type, trial->weights, slot), sum);
            }
            double expected = number_decode(d->type, number_encode(d->type, sum));
            double got = element_get(d->type, combine->d, storage_index(d, row, token, 0));
            if (got != expected && !(isnan(got) && isnan(expected)))
                return fail(HEDDLE_FINDING,
                            "row %" PRId64 " of token %" PRId64 " is combined to %.9g, not %.9g",
                            row, token, got, expected);
        }
    return HEDDLE_OK;
}

static HeddleStatus check_steps(LayerTrial *trial, char *workspace, Comparison *comparison) {
    const Layer *layer = &trial->layer;
    TRY(heddle_download(trial->context, workspace, trial->operands.workspace,
                        layer->offsets[HELD_REST]));
    Verdict padding;
    TRY(trial_fetch(&trial->gemms[1], true, &padding));
    HeddleMoeOperands host = {
        .ids = trial->stored_ids, .weights = trial->weights, .workspace = workspace};
    HeddleOperands gemms[] = {trial_host_operands(&trial->gemms[0]),
                              trial_host_operands(&trial->gemms[1])},
                   steps[LAYER_STEPS];
    for (LayerStep step = 0; step < LAYER_STEPS; step++)
        steps[step] = layer_operands(layer, step, &host, gemms);
    if (layer->sorts)
        TRY(check_sort(trial, &steps[STEP_SORT], (bool *)steps[STEP_UP].workspace));
    for (LayerStep step = STEP_UP; step <= STEP_DOWN; step++)
        if (layer_has_step(layer, step))
            TRY(check_gemm(trial, step, &steps[step], comparison));
    if (padding.padding_changed)
        return fail(HEDDLE_FINDING, "the padding of the layer's result was written");
    return check_combine(trial, &steps[STEP_COMBINE]);
}

HeddleStatus layer_trial_run(LayerTrial *trial, Comparison *comparison) {
    *comparison = (Comparison){0};
    TRY(heddle_moe(trial->context, trial->moe, &trial->operands, NULL));
    if (!trial->layer.tokens)
        return HEDDLE_OK;
    TRY(heddle_synchronize(trial->context, NULL));
    /* A flag for each slot follows the copy. */
    char *workspace = calloc(trial->layer.offsets[HELD_REST] + (size_t)trial->layer.gemms[0].n, 1);
    HeddleStatus status = workspace ? check_steps(trial, workspace, comparison)
                                    : fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    free(workspace);
    return status;
}
