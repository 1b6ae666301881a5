/* The kernels of the products with groups. _operators.py has their schemas. */
#pragma once

#include "torch_abi.h"

TorchKernel grouped_mm, scaled_grouped_mm, packed_grouped_mm;
