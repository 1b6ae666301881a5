/* The little of a linker that self-contained kernels need. */
#pragma once

#include "codegen/amdgpu/object/mc.h"

/* Gives the segments, loaded sections and symbols that `ld.lld -shared` gives, which is what ROCm
 * is known to load. `*object` comes from malloc. */
HeddleStatus link_code_object(const Relocatable *input, void **object, size_t *size);
