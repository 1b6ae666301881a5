/* An AMD GPU, through the HIP runtime. */
#include "runtime/devices/driver.h"
#include "runtime/devices/hip_modules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Device device;
    HipLibrary hip;
    HipModules modules;
} Gpu;

static Gpu *gpu_of(Device *device) {
    return (Gpu *)device;
}

/* HIP's calls act on the thread's current GPU, which is the host program's to choose. */
static HeddleStatus enter(const Gpu *gpu, int *previous) {
    int ordinal = gpu->device.facts.ordinal;
    *previous = ordinal;
    TRY(HIP_CALL(&gpu->hip, hipGetDevice, previous));
    return *previous == ordinal ? HEDDLE_OK : HIP_CALL(&gpu->hip, hipSetDevice, ordinal);
}

static HeddleStatus leave(const Gpu *gpu, int previous, HeddleStatus status) {
    if (previous != gpu->device.facts.ordinal)
        HIP_ATTEMPT(&gpu->hip, hipSetDevice, previous);
    return status;
}

static HeddleStatus read_facts(const HipLibrary *hip, int ordinal, DeviceFacts *facts) {
    int count = 0;
    if (HIP_CALL(hip, hipGetDeviceCount, &count) != HEDDLE_OK)
        return fail(HEDDLE_NO_DEVICE, "HIP finds no AMD GPU: %s", heddle_error_message());
    if (ordinal < 0 || ordinal >= count)
        return fail(HEDDLE_NO_DEVICE, "there is no AMD GPU %d; HIP finds %d", ordinal, count);
    HipProperties properties;
    TRY(HIP_CALL(hip, hipGetDevicePropertiesR0600, (void *)&properties, ordinal));
    (void)snprintf(facts->arch, sizeof facts->arch, "%.*s", (int)strcspn(properties.arch, ":"),
                   properties.arch);
    (void)snprintf(facts->name, sizeof facts->name, "%s", properties.name);
    facts->cu_count = properties.cu_count;
    return HEDDLE_OK;
}

static HeddleStatus gpu_open(int ordinal, Device **device) {
    Gpu found = {0};
    TRY(hip_library_open(&found.hip));
    TRY(read_facts(&found.hip, ordinal, &found.device.facts));
    Gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return fail(HEDDLE_NO_MEMORY, "no memory to open GPU %d", ordinal);
    *gpu = found;
    hip_modules_init(&gpu->modules, &gpu->hip);
    *device = &gpu->device;
    return HEDDLE_OK;
}

/* Here and in the other calls that release something, handles are worth releasing even when their
 * GPU cannot be made current. */
static void gpu_close(Device *device) {
    Gpu *gpu = gpu_of(device);
    int previous;
    HeddleStatus status = enter(gpu, &previous);
    hip_modules_finish(&gpu->modules);
    leave(gpu, previous, status);
    free(gpu);
}

static HeddleStatus gpu_load(Device *device, const void *object, size_t size,
                             const char *kernel_name, DeviceModule **handle) {
    Gpu *gpu = gpu_of(device);
    int previous;
    TRY(enter(gpu, &previous));
    LoadedModule *module;
    HeddleStatus status = hip_module_load(&gpu->modules, object, size, kernel_name, &module);
    if (status == HEDDLE_OK)
        *handle = (DeviceModule *)module;
    return leave(gpu, previous, status);
}

static void gpu_unload(Device *device, DeviceModule *handle) {
    Gpu *gpu = gpu_of(device);
    int previous;
    HeddleStatus status = enter(gpu, &previous);
    hip_module_retire(&gpu->modules, (LoadedModule *)handle);
    leave(gpu, previous, status);
}

static HeddleStatus gpu_launch(Device *device, DeviceModule *handle, const DeviceLaunch *launch) {
    Gpu *gpu = gpu_of(device);
    int previous;
    TRY(enter(gpu, &previous));
    return leave(gpu, previous, hip_module_launch(&gpu->modules, (LoadedModule *)handle, launch));
}

static HeddleStatus gpu_allocate(Device *device, size_t bytes, void **memory) {
    Gpu *gpu = gpu_of(device);
    int previous;
    TRY(enter(gpu, &previous));
    HeddleStatus status = HIP_CALL(&gpu->hip, hipMalloc, memory, bytes);
    if (status != HEDDLE_OK)
        set_error_message("cannot allocate %zu bytes on the GPU: %s", bytes,
                          heddle_error_message());
    return leave(gpu, previous, status);
}

static void gpu_free(Device *device, void *memory) {
    HIP_ATTEMPT(&gpu_of(device)->hip, hipFree, memory);
}

static HeddleStatus gpu_copy(Device *device, void *to, const void *from, size_t bytes,
                             bool is_upload) {
    Gpu *gpu = gpu_of(device);
    int previous;
    TRY(enter(gpu, &previous));
    unsigned direction = is_upload ? HIP_COPY_TO_DEVICE : HIP_COPY_TO_HOST;
    return leave(gpu, previous, HIP_CALL(&gpu->hip, hipMemcpy, to, from, bytes, direction));
}

static HeddleStatus gpu_synchronize(Device *device, void *stream) {
    Gpu *gpu = gpu_of(device);
    int previous;
    TRY(enter(gpu, &previous));
    return leave(gpu, previous, HIP_CALL(&gpu->hip, hipStreamSynchronize, stream));
}

typedef struct {
    HipEvent start, stop;
} Interval;

static HeddleStatus time_interval(const HipLibrary *hip, Interval *interval, HipStream stream,
                                  HeddleStatus (*enqueue)(void *), void *context, double *ms) {
    TRY(HIP_CALL(hip, hipEventCreateWithFlags, &interval->start, HIP_EVENT_TIMED));
    TRY(HIP_CALL(hip, hipEventCreateWithFlags, &interval->stop, HIP_EVENT_TIMED));
    TRY(HIP_CALL(hip, hipEventRecord, interval->start, stream));
    TRY(enqueue(context));
    TRY(HIP_CALL(hip, hipEventRecord, interval->stop, stream));
    TRY(HIP_CALL(hip, hipEventSynchronize, interval->stop));
    float elapsed_ms;
    TRY(HIP_CALL(hip, hipEventElapsedTime, &elapsed_ms, interval->start, interval->stop));
    *ms = elapsed_ms;
    return HEDDLE_OK;
}

static HeddleStatus gpu_time(Device *device, void *stream, HeddleStatus (*enqueue)(void *),
                             void *context, double *ms) {
    Gpu *gpu = gpu_of(device);
    int previous;
    TRY(enter(gpu, &previous));
    Interval interval = {0};
    HeddleStatus status = time_interval(&gpu->hip, &interval, stream, enqueue, context, ms);
    if (interval.start)
        HIP_ATTEMPT(&gpu->hip, hipEventDestroy, interval.start);
    if (interval.stop)
        HIP_ATTEMPT(&gpu->hip, hipEventDestroy, interval.stop);
    return leave(gpu, previous, status);
}

const Driver hip_driver = {
    .name = "hip",
    .open = gpu_open,
    .close = gpu_close,
    .load = gpu_load,
    .unload = gpu_unload,
    .launch = gpu_launch,
    .allocate = gpu_allocate,
    .free = gpu_free,
    .copy = gpu_copy,
    .synchronize = gpu_synchronize,
    .time = gpu_time,
};
