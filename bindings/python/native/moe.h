/* The kernel of moe: a whole layer of experts. _operators.py has its schema. */
#pragma once

#include "torch_abi.h"

TorchKernel moe;
