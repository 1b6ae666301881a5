/* What the metadata of an AMD code object says of a kernel. */
#pragma once

#include "heddle/heddle.h"

/* To the end of the last argument that the caller supplies. `object` may be an offload bundle. It
 * is 0 where HIP takes what we cannot read: a compressed bundle, or code for a generic target. */
HeddleStatus code_object_argument_bytes(const void *object, size_t size, const char *kernel_name,
                                        size_t *bytes);
