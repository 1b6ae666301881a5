/* What the metadata of an AMD code object says of a kernel. */
#pragma once

#include "runtime/devices/device.h"

/* `object` may be an offload bundle. Nothing is demanded where HIP takes what we cannot read: a
 * compressed bundle, or code for a generic target. */
HeddleStatus code_object_demands(const void *object, size_t size, const char *kernel_name,
                                 KernelDemands *demands);
