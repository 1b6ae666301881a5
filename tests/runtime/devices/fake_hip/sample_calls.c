/* What else hipBLASLt and its samples need of HIP, made of the calls in fake_hip.c. */
#include "tests/runtime/devices/fake_hip/program_calls.h"

enum { INVALID_VALUE = 1, NOT_SUPPORTED = 801 };

HEDDLE_API GpuError hipMemsetD8Async(void *to, uint8_t value, size_t bytes, GpuStream stream);

HEDDLE_API GpuError hipMemset(void *to, int value, size_t bytes) {
    return hipMemsetD8Async(to, (uint8_t)value, bytes, NULL);
}

HEDDLE_API GpuError hipHostMalloc(void **out, size_t bytes, unsigned flags) {
    return flags ? INVALID_VALUE : hipMalloc(out, bytes);
}

HEDDLE_API GpuError hipMemcpyAsync(void *to, const void *from, size_t bytes, unsigned direction,
                                   GpuStream stream) {
    return hipStreamSynchronize(stream) ?: hipMemcpy(to, from, bytes, direction);
}

HEDDLE_API GpuError hipStreamCreate(GpuStream *stream) {
    *stream = fake_hip.create_stream();
    return GPU_OK;
}

HEDDLE_API GpuError hipStreamDestroy(GpuStream stream) {
    return hipStreamSynchronize(stream);
}

HEDDLE_API GpuError hipEventCreate(GpuEvent *event) {
    return hipEventCreateWithFlags(event, GPU_EVENT_TIMED);
}

HEDDLE_API const char *hipGetErrorName(GpuError code) {
    return hipGetErrorString(code);
}

/* The library imports these for kernels of its own, which no test runs. */
#define REFUSED(name)                \
    HEDDLE_API GpuError name(void) { \
        return NOT_SUPPORTED;        \
    }
REFUSED(hipDeviceGetAttribute)
REFUSED(hipExtModuleLaunchKernel)
REFUSED(hipModuleLoad)
REFUSED(hipRuntimeGetVersion)
