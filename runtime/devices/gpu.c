#include "runtime/devices/gpu.h"

#include <stdlib.h>
#include <string.h>

static GpuModules *modules_of(Device *device) {
    return &((Gpu *)device)->modules;
}

static HeddleStatus enter(const GpuApi *api, intptr_t *previous) {
    return api->vendor->enter(api, previous);
}

static HeddleStatus leave(const GpuApi *api, intptr_t previous, HeddleStatus status) {
    api->vendor->leave(api, previous);
    return status;
}

static void release(const GpuApi *api) {
    if (api->vendor->release)
        api->vendor->release(api);
}

HeddleStatus gpu_create(const DeviceFacts *facts, const GpuApi *api, size_t api_bytes,
                        Device **device) {
    Gpu *gpu = malloc(sizeof *gpu + api_bytes);
    if (!gpu) {
        release(api);
        return fail(HEDDLE_NO_MEMORY, "no memory to open the %s", facts->name);
    }
    gpu->device.facts = *facts;
    gpu_modules_init(&gpu->modules, memcpy(gpu->api, api, api_bytes));
    *device = &gpu->device;
    return HEDDLE_OK;
}

/* Here and in the other calls that release something, handles are worth releasing even when their
 * GPU cannot be made current. */
void gpu_close(Device *device) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    HeddleStatus status = enter(api, &previous);
    gpu_modules_finish(modules_of(device));
    leave(api, previous, status);
    release(api);
    free(device);
}

HeddleStatus gpu_load(Device *device, const void *object, size_t size, const char *kernel_name,
                      DeviceModule **handle) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    TRY(enter(api, &previous));
    LoadedModule *module;
    HeddleStatus status = gpu_module_load(modules_of(device), object, size, kernel_name, &module);
    if (status == HEDDLE_OK)
        *handle = (DeviceModule *)module;
    return leave(api, previous, status);
}

void gpu_unload(Device *device, DeviceModule *handle) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    HeddleStatus status = enter(api, &previous);
    gpu_module_retire(modules_of(device), (LoadedModule *)handle);
    leave(api, previous, status);
}

HeddleStatus gpu_launch(Device *device, DeviceModule *handle, const DeviceLaunch *launch) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    TRY(enter(api, &previous));
    return leave(api, previous,
                 gpu_module_launch(modules_of(device), (LoadedModule *)handle, launch));
}

HeddleStatus gpu_allocate(Device *device, size_t bytes, void **memory) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    TRY(enter(api, &previous));
    HeddleStatus status = api->vendor->allocate(api, bytes, memory);
    if (status != HEDDLE_OK)
        set_error_message("cannot allocate %zu bytes on the GPU: %s", bytes,
                          heddle_error_message());
    return leave(api, previous, status);
}

void gpu_free(Device *device, void *memory) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    HeddleStatus status = enter(api, &previous);
    api->vendor->free(api, memory);
    leave(api, previous, status);
}

HeddleStatus gpu_copy(Device *device, void *to, const void *from, size_t bytes, bool is_upload) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    TRY(enter(api, &previous));
    return leave(api, previous, api->vendor->copy(api, to, from, bytes, is_upload));
}

HeddleStatus gpu_synchronize(Device *device, void *stream) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    TRY(enter(api, &previous));
    return leave(api, previous, GPU_CALL(api, synchronize_stream, stream));
}

typedef struct {
    GpuEvent start, stop;
} Interval;

static HeddleStatus time_interval(const GpuApi *api, Interval *interval, GpuStream stream,
                                  HeddleStatus (*enqueue)(void *), void *context, double *ms) {
    TRY(GPU_CALL(api, create_event, &interval->start, GPU_EVENT_TIMED));
    TRY(GPU_CALL(api, create_event, &interval->stop, GPU_EVENT_TIMED));
    TRY(GPU_CALL(api, record_event, interval->start, stream));
    TRY(enqueue(context));
    TRY(GPU_CALL(api, record_event, interval->stop, stream));
    TRY(GPU_CALL(api, synchronize_event, interval->stop));
    float elapsed_ms;
    TRY(GPU_CALL(api, elapsed_time, &elapsed_ms, interval->start, interval->stop));
    *ms = elapsed_ms;
    return HEDDLE_OK;
}

HeddleStatus gpu_time(Device *device, void *stream, HeddleStatus (*enqueue)(void *), void *context,
                      double *ms) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    TRY(enter(api, &previous));
    Interval interval = {0};
    HeddleStatus status = time_interval(api, &interval, stream, enqueue, context, ms);
    if (interval.start)
        GPU_ATTEMPT(api, destroy_event, interval.start);
    if (interval.stop)
        GPU_ATTEMPT(api, destroy_event, interval.stop);
    return leave(api, previous, status);
}
