/* HIP modules, and how long they stay loaded.
 *
 * Waiting for the GPU would stall the host program and break any graph capture under way, and an
 * event after every launch would slow small kernels. So a module only notes the streams that it was
 * launched on. Once it is retired, the next launch on each of them records a fence, and it is
 * unloaded when all have passed. (Only during a launch is a stream known to exist.)
 *
 * The calls need the module's GPU to be current. */
#pragma once

#include "runtime/devices/device.h"
#include "runtime/devices/hip_library.h"

#include <pthread.h>

typedef struct LoadedModule LoadedModule;

typedef struct {
    const HipLibrary *hip;
    pthread_mutex_t lock;
    LoadedModule *retired;
    size_t unrecorded_fences;
} HipModules;

void hip_modules_init(HipModules *modules, const HipLibrary *hip);
/* Waits for the GPU, and unloads the retired modules. */
void hip_modules_finish(HipModules *modules);

HeddleStatus hip_module_load(HipModules *modules, const void *object, size_t size,
                             const char *kernel_name, LoadedModule **out);
HeddleStatus hip_module_launch(HipModules *modules, LoadedModule *module,
                               const DeviceLaunch *launch);
void hip_module_retire(HipModules *modules, LoadedModule *module);
