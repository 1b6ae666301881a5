/* A mixture-of-experts layer as the command describes it: a PROBLEM that is its first GEMM. */
#pragma once

#include "cli/check/layer_trial.h"
#include "cli/request.h"

/* It points into itself. */
typedef struct {
    HeddleMoe moe;
    HeddleGemm up, down;
} RequestedLayer;

/* The second GEMM goes back to k values a token, with weights and a bias like the first's. */
HeddleStatus request_layer(const Request *request, int32_t top_k, RequestedLayer *layer);

/* By the cycle model, for the ids that the options draw. A step that is not needed takes none. */
HeddleStatus model_layer(HeddleContext *context, const HeddleMoe *moe, const LayerOptions *options,
                         double microseconds[LAYER_STEPS]);
