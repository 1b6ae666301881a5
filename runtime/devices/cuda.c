/* An NVIDIA GPU, through the CUDA driver. */
#include "runtime/devices/cuda_kernels.h"
#include "runtime/devices/gpu.h"

#include <stdio.h>

static const char *take_error(const GpuApi *api, GpuError error) {
    const char *meaning;
    return cuda_of(api)->cuGetErrorString(error, &meaning) == GPU_OK ? meaning : "unknown error";
}

static HeddleStatus enter(const GpuApi *api, intptr_t *previous) {
    CudaContext ours = cuda_of(api)->context, current;
    *previous = (intptr_t)ours;
    TRY(CUDA_CALL(api, cuCtxGetCurrent, &current));
    *previous = (intptr_t)current;
    return current == ours ? HEDDLE_OK : CUDA_CALL(api, cuCtxSetCurrent, ours);
}

static void leave(const GpuApi *api, intptr_t previous) {
    if (previous != (intptr_t)cuda_of(api)->context)
        cuda_of(api)->cuCtxSetCurrent((CudaContext)previous);
}

static HeddleStatus allocate(const GpuApi *api, size_t bytes, void **memory) {
    CudaPointer pointer;
    TRY(CUDA_CALL(api, cuMemAlloc_v2, &pointer, bytes));
    *memory = (void *)(uintptr_t)pointer;
    return HEDDLE_OK;
}

static void free_memory(const GpuApi *api, void *memory) {
    cuda_of(api)->cuMemFree_v2((uintptr_t)memory);
}

/* An upload may return as soon as the driver has staged the bytes. */
static HeddleStatus copy(const GpuApi *api, void *to, const void *from, size_t bytes,
                         bool is_upload) {
    TRY(CUDA_CALL(api, cuMemcpy, (uintptr_t)to, (uintptr_t)from, bytes));
    return is_upload ? GPU_CALL(api, synchronize_stream, NULL) : HEDDLE_OK;
}

static void release(const GpuApi *api) {
    cuda_of(api)->cuDevicePrimaryCtxRelease_v2(cuda_of(api)->device);
}

static const GpuVendor nvidia = {
    .name = "CUDA",
    .take_error = take_error,
    .enter = enter,
    .leave = leave,
    .allocate = allocate,
    .free = free_memory,
    .copy = copy,
    .launch = cuda_launch,
    .prepare = cuda_prepare,
    .release = release,
};

static HeddleStatus find_gpu(CudaLibrary *cuda, int ordinal) {
    int count = 0;
    if (CUDA_CALL(&cuda->api, cuInit, 0) != HEDDLE_OK ||
        CUDA_CALL(&cuda->api, cuDeviceGetCount, &count) != HEDDLE_OK)
        return fail(HEDDLE_NO_DEVICE, "CUDA finds no NVIDIA GPU: %s", heddle_error_message());
    if (ordinal < 0 || ordinal >= count)
        return fail(HEDDLE_NO_DEVICE, "there is no NVIDIA GPU %d; CUDA finds %d", ordinal, count);
    return CUDA_CALL(&cuda->api, cuDeviceGet, &cuda->device, ordinal);
}

static HeddleStatus read_facts(CudaLibrary *cuda, DeviceFacts *facts) {
    const GpuApi *api = &cuda->api;
    int major, minor;
    TRY(CUDA_CALL(api, cuDeviceGetName, facts->name, sizeof facts->name, cuda->device));
    TRY(CUDA_CALL(api, cuDeviceGetAttribute, &facts->cu_count, CUDA_DEVICE_MULTIPROCESSORS,
                  cuda->device));
    TRY(CUDA_CALL(api, cuDeviceGetAttribute, &cuda->most_shared_bytes,
                  CUDA_DEVICE_MOST_SHARED_BYTES, cuda->device));
    TRY(CUDA_CALL(api, cuDeviceGetAttribute, &major, CUDA_DEVICE_MAJOR, cuda->device));
    TRY(CUDA_CALL(api, cuDeviceGetAttribute, &minor, CUDA_DEVICE_MINOR, cuda->device));
    /* From Hopper on, "a" names the instructions that only this chip has. */
    (void)snprintf(facts->arch, sizeof facts->arch, "sm_%d%d%s", major, minor,
                   major >= 9 ? "a" : "");
    return HEDDLE_OK;
}

static HeddleStatus open_gpu(int ordinal, Device **device) {
    CudaLibrary cuda = {.api.vendor = &nvidia};
    DeviceFacts facts = {0};
    TRY(cuda_library_open(&cuda));
    TRY(find_gpu(&cuda, ordinal));
    TRY(read_facts(&cuda, &facts));
    TRY(CUDA_CALL(&cuda.api, cuDevicePrimaryCtxRetain, &cuda.context, cuda.device));
    return gpu_create(&facts, &cuda.api, sizeof cuda, device);
}

static HeddleStatus assemble(Device *device, void **object, size_t *size) {
    const GpuApi *api = gpu_api(device);
    intptr_t previous;
    TRY(enter(api, &previous));
    HeddleStatus status = cuda_assemble(api, object, size);
    leave(api, previous);
    return status;
}

static size_t argument_bytes(DeviceModule *module) {
    return gpu_module_kernel((LoadedModule *)module)->argument_bytes;
}

const Driver cuda_driver = {.name = "cuda",
                            .open = open_gpu,
                            .assemble = assemble,
                            .argument_bytes = argument_bytes,
                            GPU_DRIVER};
