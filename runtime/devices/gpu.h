/* A device on either vendor's API. */
#pragma once

#include "runtime/devices/driver.h"
#include "runtime/devices/gpu_modules.h"

typedef struct {
    Device device;
    GpuModules modules;
    _Alignas(16) char api[]; /* the vendor's own, which starts with a GpuApi */
} Gpu;

/* Copies the vendor's `api_bytes`. If this fails, what they hold is released. */
HeddleStatus gpu_create(const DeviceFacts *facts, const GpuApi *api, size_t api_bytes,
                        Device **device);

void gpu_close(Device *device);
HeddleStatus gpu_load(Device *device, const void *object, size_t size, const char *kernel_name,
                      DeviceModule **handle);
void gpu_unload(Device *device, DeviceModule *handle);
HeddleStatus gpu_launch(Device *device, DeviceModule *handle, const DeviceLaunch *launch);
HeddleStatus gpu_allocate(Device *device, size_t bytes, void **memory);
void gpu_free(Device *device, void *memory);
HeddleStatus gpu_copy(Device *device, void *to, const void *from, size_t bytes, bool is_upload);
HeddleStatus gpu_synchronize(Device *device, void *stream);
HeddleStatus gpu_time(Device *device, void *stream, HeddleStatus (*enqueue)(void *), void *context,
                      double *ms);

static inline const GpuApi *gpu_api(const Device *device) {
    return ((const Gpu *)device)->modules.api;
}

/* The members of a Driver that vendors share. */
#define GPU_DRIVER                                                                                \
    .close = gpu_close, .load = gpu_load, .unload = gpu_unload, .launch = gpu_launch,             \
    .allocate = gpu_allocate, .free = gpu_free, .copy = gpu_copy, .synchronize = gpu_synchronize, \
    .time = gpu_time
