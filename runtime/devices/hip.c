/* An AMD GPU, through the HIP runtime. */
#include "runtime/devices/gpu.h"
#include "runtime/devices/hip_library.h"

#include <stdio.h>
#include <string.h>

static const HipLibrary *hip_of(const GpuApi *api) {
    return (const HipLibrary *)api;
}

#define HIP_CALL(api, function, ...) gpu_status(api, hip_of(api)->function(__VA_ARGS__), #function)

static const char *take_error(const GpuApi *api, GpuError error) {
    hip_of(api)->hipGetLastError();
    return hip_of(api)->hipGetErrorString(error);
}

static HeddleStatus enter(const GpuApi *api, intptr_t *previous) {
    int ordinal = hip_of(api)->ordinal, current;
    *previous = ordinal;
    TRY(HIP_CALL(api, hipGetDevice, &current));
    *previous = current;
    return current == ordinal ? HEDDLE_OK : HIP_CALL(api, hipSetDevice, ordinal);
}

static void leave(const GpuApi *api, intptr_t previous) {
    if (previous != hip_of(api)->ordinal)
        gpu_succeeded(api, hip_of(api)->hipSetDevice((int)previous));
}

static HeddleStatus allocate(const GpuApi *api, size_t bytes, void **memory) {
    return HIP_CALL(api, hipMalloc, memory, bytes);
}

static void free_memory(const GpuApi *api, void *memory) {
    gpu_succeeded(api, hip_of(api)->hipFree(memory));
}

static HeddleStatus copy(const GpuApi *api, void *to, const void *from, size_t bytes,
                         bool is_upload) {
    return HIP_CALL(api, hipMemcpy, to, from, bytes,
                    is_upload ? HIP_COPY_TO_DEVICE : HIP_COPY_TO_HOST);
}

static HeddleStatus launch_kernel(const GpuApi *api, const GpuKernel *kernel,
                                  const DeviceLaunch *launch) {
    size_t argument_bytes = launch->argument_bytes;
    void *extra[] = {(void *)GPU_EXTRA_BUFFER, (void *)launch->arguments, (void *)GPU_EXTRA_SIZE,
                     &argument_bytes, (void *)HIP_EXTRA_END};
    return HIP_CALL(api, hipModuleLaunchKernel, kernel->function, launch->grid[0], launch->grid[1],
                    launch->grid[2], launch->block_threads, 1, 1, 0, launch->stream, NULL, extra);
}

static const GpuVendor amd = {
    .name = "HIP",
    .take_error = take_error,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .free = free_memory,
    .copy = copy,
    .launch = launch_kernel,
};

static HeddleStatus read_facts(const GpuApi *api, int ordinal, DeviceFacts *facts) {
    int count = 0;
    if (HIP_CALL(api, hipGetDeviceCount, &count) != HEDDLE_OK)
        return fail(HEDDLE_NO_DEVICE, "HIP finds no AMD GPU: %s", heddle_error_message());
    if (ordinal < 0 || ordinal >= count)
        return fail(HEDDLE_NO_DEVICE, "there is no AMD GPU %d; HIP finds %d", ordinal, count);
    HipProperties properties;
    TRY(HIP_CALL(api, hipGetDevicePropertiesR0600, (void *)&properties, ordinal));
    (void)snprintf(facts->arch, sizeof facts->arch, "%.*s", (int)strcspn(properties.arch, ":"),
                   properties.arch);
    (void)snprintf(facts->name, sizeof facts->name, "%s", properties.name);
    facts->cu_count = properties.cu_count;
    return HEDDLE_OK;
}

static HeddleStatus open_gpu(int ordinal, Device **device) {
    HipLibrary hip = {.api.vendor = &amd, .ordinal = ordinal};
    DeviceFacts facts = {0};
    TRY(hip_library_open(&hip));
    TRY(read_facts(&hip.api, ordinal, &facts));
    return gpu_create(&facts, &hip.api, sizeof hip, device);
}

const Driver hip_driver = {.name = "hip", .open = open_gpu, GPU_DRIVER};
