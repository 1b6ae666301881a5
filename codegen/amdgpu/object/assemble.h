/* From assembly text to a code object that ROCm loads. */
#pragma once

#include "heddle/heddle.h"

/* `text` holds instructions, an .amdhsa_kernel block and .amdgpu_metadata. `*object` comes from
 * malloc. Threads assemble in parallel. */
HeddleStatus amdgpu_assemble(const char *arch, const char *text, size_t length, void **object,
                             size_t *size);
