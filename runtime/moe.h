/* A mixture-of-experts layer, on a context. */
#pragma once

#include "gemm/layer.h"
#include "runtime/context.h"

static inline LayerStep first_step(const Layer *layer) {
    return !layer->tokens ? LAYER_STEPS : layer->sorts ? STEP_SORT : STEP_UP;
}

/* For the alignment that the layer's GEMMs promise, and as much workspace as is worth having. */
HeddleStatus select_layer_step(HeddleContext *context, const Layer *layer, LayerStep step,
                               Selection *selection);
