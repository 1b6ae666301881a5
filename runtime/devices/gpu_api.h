/* The calls that HIP's runtime and CUDA's driver have in common. They agree in their signatures and
 * constants too, which tests check against each vendor's headers. */
#pragma once

#include "runtime/devices/device.h"
#include "support/status.h"

typedef unsigned GpuError;
typedef struct gpu_module *GpuModule;
typedef struct gpu_function *GpuFunction;
typedef struct gpu_stream *GpuStream;
typedef struct gpu_event *GpuEvent;

enum {
    GPU_OK = 0,
    GPU_OUT_OF_MEMORY = 2,
    GPU_NOT_READY = 600,
    GPU_NOT_CAPTURING = 0,
    GPU_CAPTURE_RELAXED = 2,
    GPU_EVENT_TIMED = 0,
    GPU_EVENT_UNTIMED = 2,
    GPU_PER_THREAD_STREAM = 2,
    GPU_EXTRA_BUFFER = 1,
    GPU_EXTRA_SIZE = 2,
};

/* our name, HIP's, CUDA's, parameters */
#define GPU_FUNCTIONS(X)                                                                \
    X(synchronize_device, hipDeviceSynchronize, cuCtxSynchronize, (void))               \
    X(load_module, hipModuleLoadData, cuModuleLoadData, (GpuModule *, const void *))    \
    X(find_function, hipModuleGetFunction, cuModuleGetFunction,                         \
      (GpuFunction *, GpuModule, const char *))                                         \
    X(unload_module, hipModuleUnload, cuModuleUnload, (GpuModule))                      \
    X(is_capturing, hipStreamIsCapturing, cuStreamIsCapturing, (GpuStream, unsigned *)) \
    X(synchronize_stream, hipStreamSynchronize, cuStreamSynchronize, (GpuStream))       \
    X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode,                        \
      cuThreadExchangeStreamCaptureMode, (unsigned *))                                  \
    X(create_event, hipEventCreateWithFlags, cuEventCreate, (GpuEvent *, unsigned))     \
    X(destroy_event, hipEventDestroy, cuEventDestroy_v2, (GpuEvent))                    \
    X(record_event, hipEventRecord, cuEventRecord, (GpuEvent, GpuStream))               \
    X(query_event, hipEventQuery, cuEventQuery, (GpuEvent))                             \
    X(synchronize_event, hipEventSynchronize, cuEventSynchronize, (GpuEvent))           \
    X(elapsed_time, hipEventElapsedTime, cuEventElapsedTime, (float *, GpuEvent, GpuEvent))

/* A loaded kernel. */
typedef struct {
    GpuFunction function;
    size_t padding_bytes;  /* that CUDA's launch wants in front of the arguments, to align them */
    size_t argument_bytes; /* as CUDA reports them */
} GpuKernel;

typedef struct GpuApi GpuApi;

/* What each vendor does in its own way. All but the first three need the GPU to be current. */
typedef struct {
    const char *name;
    /* Says what the error means, and clears any record of it: that belongs to the host program. */
    const char *(*take_error)(const GpuApi *api, GpuError error);
    /* Calls act on the thread's current GPU, which is the host program's to choose. After a failed
     * `enter`, `leave` still has something to go back to. */
    HeddleStatus (*enter)(const GpuApi *api, intptr_t *previous);
    void (*leave)(const GpuApi *api, intptr_t previous);
    HeddleStatus (*allocate)(const GpuApi *api, size_t bytes, void **memory);
    void (*free)(const GpuApi *api, void *memory);
    HeddleStatus (*copy)(const GpuApi *api, void *to, const void *from, size_t bytes,
                         bool is_upload);
    HeddleStatus (*launch)(const GpuApi *api, const GpuKernel *kernel, const DeviceLaunch *launch);
    /* These two may be NULL. */
    HeddleStatus (*prepare)(const GpuApi *api, GpuKernel *kernel);
    void (*release)(const GpuApi *api);
} GpuVendor;

/* The first member of each vendor's own. */
struct GpuApi {
    const GpuVendor *vendor;
#define GPU_MEMBER(ours, hip, cuda, parameters) \
    struct {                                    \
        GpuError(*call) parameters;             \
        const char *name;                       \
    } ours;
    GPU_FUNCTIONS(GPU_MEMBER)
#undef GPU_MEMBER
};

/* HEDDLE_NO_DEVICE, with `complaint`, if the function is absent. */
HeddleStatus gpu_find_function(void *library, const char *complaint, const char *name,
                               void *function);

HeddleStatus gpu_status(const GpuApi *api, GpuError error, const char *function);
bool gpu_succeeded(const GpuApi *api, GpuError error);

/* GPU_CALL sets the error message when it fails; GPU_ATTEMPT only says whether it worked. */
#define GPU_CALL(api, function, ...) \
    gpu_status(api, (api)->function.call(__VA_ARGS__), (api)->function.name)
#define GPU_ATTEMPT(api, function, ...) gpu_succeeded(api, (api)->function.call(__VA_ARGS__))
