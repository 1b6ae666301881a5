/* From PTX to a running kernel. These need the GPU to be current. */
#pragma once

#include "runtime/devices/cuda_library.h"

/* As device_assemble. */
HeddleStatus cuda_assemble(const GpuApi *api, void **object, size_t *size);
HeddleStatus cuda_prepare(const GpuApi *api, GpuKernel *kernel);
HeddleStatus cuda_launch(const GpuApi *api, const GpuKernel *kernel, const DeviceLaunch *launch);
