/* What ROCm's loader demands of a code object, written apart from the linker that must meet it.
 * Each check returns the broken rule, or NULL. */
#pragma once

#include "heddle/tools.h"

/* hipModuleLoadData takes no length, so it comes from the section headers. */
const char *check_image(const void *image, size_t *size);
const char *check_kernel(const void *image, const HeddleEmuKernelInfo *kernel);
