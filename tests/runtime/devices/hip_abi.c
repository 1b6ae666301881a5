/* Compiles only if Heddle's declarations agree with HIP's own headers; hip_abi.sh finds those. */
#include "runtime/devices/hip_library.h"

#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__
#define ihipModule_t gpu_module
#define ihipModuleSymbol_t gpu_function
#define ihipStream_t gpu_stream
#define ihipEvent_t gpu_event
#include <hip/hip_runtime_api.h>

#define SAME_SIGNATURE(result, name, parameters) \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), result parameters), #name);
#define SAME_SHARED(ours, hip, cuda, parameters) SAME_SIGNATURE(GpuError, hip, parameters)
HIP_FUNCTIONS(SAME_SIGNATURE)
GPU_FUNCTIONS(SAME_SHARED)

#define SAME(ours, theirs) _Static_assert((uintptr_t)(ours) == (uintptr_t)(theirs), #theirs)
SAME(GPU_OK, hipSuccess);
SAME(GPU_OUT_OF_MEMORY, hipErrorOutOfMemory);
SAME(GPU_NOT_READY, hipErrorNotReady);
SAME(HIP_COPY_TO_DEVICE, hipMemcpyHostToDevice);
SAME(HIP_COPY_TO_HOST, hipMemcpyDeviceToHost);
SAME(GPU_NOT_CAPTURING, hipStreamCaptureStatusNone);
SAME(GPU_CAPTURE_RELAXED, hipStreamCaptureModeRelaxed);
SAME(GPU_EVENT_TIMED, hipEventDefault);
SAME(GPU_EVENT_UNTIMED, hipEventDisableTiming);
SAME(GPU_PER_THREAD_STREAM, hipStreamPerThread);
SAME(GPU_EXTRA_BUFFER, HIP_LAUNCH_PARAM_BUFFER_POINTER);
SAME(GPU_EXTRA_SIZE, HIP_LAUNCH_PARAM_BUFFER_SIZE);
SAME(HIP_EXTRA_END, HIP_LAUNCH_PARAM_END);

#define SAME_FIELD(ours, theirs)                                            \
    SAME(offsetof(HipProperties, ours), offsetof(hipDeviceProp_t, theirs)); \
    SAME(sizeof((HipProperties){0}.ours), sizeof((hipDeviceProp_t){0}.theirs))
SAME(sizeof(HipProperties), sizeof(hipDeviceProp_t));
SAME(_Alignof(HipProperties), _Alignof(hipDeviceProp_t));
SAME_FIELD(name, name);
SAME_FIELD(cu_count, multiProcessorCount);
SAME_FIELD(arch, gcnArchName);
#endif
