/* The products of a linear layer's backward pass that also give its bias's gradient. */
#pragma once

#include "torch_abi.h"

TorchKernel activation_gradient, weight_and_bias_gradients;
