/* Modules on a GPU, and how long they stay loaded.
 *
 * Waiting for the GPU would stall the host program and break any graph capture under way, and an
 * event after every launch would slow small kernels. So a module only notes the streams that it was
 * launched on. Once it is retired, the next launch on each of them records a fence, and it is
 * unloaded when all have passed. (Only during a launch is a stream known to exist.)
 *
 * The calls need the module's GPU to be current. */
#pragma once

#include "runtime/devices/device.h"
#include "runtime/devices/gpu_api.h"

#include <pthread.h>

typedef struct LoadedModule LoadedModule;

typedef struct {
    const GpuApi *api;
    pthread_mutex_t lock;
    LoadedModule *retired;
    size_t unrecorded_fences;
} GpuModules;

void gpu_modules_init(GpuModules *modules, const GpuApi *api);
/* Waits for the GPU, and unloads the retired modules. */
void gpu_modules_finish(GpuModules *modules);

HeddleStatus gpu_module_load(GpuModules *modules, const void *object, size_t size,
                             const char *kernel_name, LoadedModule **out);
const GpuKernel *gpu_module_kernel(const LoadedModule *module);
HeddleStatus gpu_module_launch(GpuModules *modules, LoadedModule *module,
                               const DeviceLaunch *launch);
void gpu_module_retire(GpuModules *modules, LoadedModule *module);
