/* A mixture-of-experts layer on seeded data, and the check of a run. Each step is judged on what
 * the one before left in the workspace, so no error needs a tolerance. */
#pragma once

#include "cli/check/trial.h"
#include "gemm/layer.h"

typedef struct {
    TrialOptions data;
    bool is_skewed; /* half of all slots go to one expert */
} LayerOptions;

/* It points into itself. */
typedef struct {
    HeddleContext *context;
    const HeddleMoe *moe;
    Layer layer;
    Trial gemms[2]; /* of the described problems, for their operands */
    HeddleOperands pointers[2];
    HeddleMoeOperands operands;
    int32_t *ids;
    void *stored_ids, *weights; /* as the device has them */
} LayerTrial;

/* A token's experts all differ, if there are enough. */
void layer_draw_ids(const Layer *layer, const LayerOptions *options, int32_t *ids);

/* Uploads everything. Destroy the trial even after a failure. */
HeddleStatus layer_trial_create(LayerTrial *trial, HeddleContext *context, const HeddleMoe *moe,
                                const LayerOptions *options);
void layer_trial_destroy(LayerTrial *trial);

/* Launches and checks. A wrong result is HEDDLE_FINDING, and names its step. */
HeddleStatus layer_trial_run(LayerTrial *trial, Comparison *comparison);
