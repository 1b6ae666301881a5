/* A mixture-of-experts layer, on a context. */
#pragma once

#include "gemm/layer.h"
#include "runtime/context.h"

/* For the alignment that the layer's GEMMs promise, and as much workspace as is worth having. */
HeddleStatus select_layer_step(HeddleContext *context, const Layer *layer, LayerStep step,
                               Selection *selection);
