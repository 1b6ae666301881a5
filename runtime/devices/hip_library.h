/* The part of the HIP runtime that Heddle calls, whose ABI is the same in ROCm 6 and 7. A test
 * checks every signature, constant and offset against HIP's own headers. */
#pragma once

#include "support/status.h"

typedef unsigned HipError;
typedef struct ihipModule_t *HipModule;
typedef struct ihipModuleSymbol_t *HipFunction;
typedef struct ihipStream_t *HipStream;
typedef struct ihipEvent_t *HipEvent;
struct hipDeviceProp_tR0600;

enum {
    HIP_OK = 0,
    HIP_OUT_OF_MEMORY = 2,
    HIP_COPY_TO_DEVICE = 1,
    HIP_COPY_TO_HOST = 2,
    HIP_NOT_CAPTURING = 0,
    HIP_CAPTURE_RELAXED = 2,
    HIP_EVENT_TIMED = 0,
    HIP_EVENT_UNTIMED = 2,
    HIP_PER_THREAD_STREAM = 2,
    HIP_EXTRA_BUFFER = 1,
    HIP_EXTRA_SIZE = 2,
    HIP_EXTRA_END = 3,
};

/* hipDeviceProp_tR0600, with the fields that are read. */
typedef struct {
    _Alignas(8) char name[256];
    char before_cu_count[132];
    int cu_count;
    char before_arch[768];
    char arch[256]; /* such as "gfx950:sramecc+:xnack-" */
    char after_arch[56];
} HipProperties;

#define HIP_FUNCTIONS(X)                                                                  \
    X(const char *, hipGetErrorString, (HipError))                                        \
    X(HipError, hipGetLastError, (void))                                                  \
    X(HipError, hipGetDeviceCount, (int *))                                               \
    X(HipError, hipGetDevice, (int *))                                                    \
    X(HipError, hipSetDevice, (int))                                                      \
    X(HipError, hipGetDevicePropertiesR0600, (struct hipDeviceProp_tR0600 *, int))        \
    X(HipError, hipDeviceSynchronize, (void))                                             \
    X(HipError, hipModuleLoadData, (HipModule *, const void *))                           \
    X(HipError, hipModuleGetFunction, (HipFunction *, HipModule, const char *))           \
    X(HipError, hipModuleUnload, (HipModule))                                             \
    X(HipError, hipModuleLaunchKernel,                                                    \
      (HipFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
       HipStream, void **, void **))                                                      \
    X(HipError, hipStreamIsCapturing, (HipStream, unsigned *))                            \
    X(HipError, hipStreamSynchronize, (HipStream))                                        \
    X(HipError, hipThreadExchangeStreamCaptureMode, (unsigned *))                         \
    X(HipError, hipMalloc, (void **, size_t))                                             \
    X(HipError, hipFree, (void *))                                                        \
    X(HipError, hipMemcpy, (void *, const void *, size_t, unsigned))                      \
    X(HipError, hipEventCreateWithFlags, (HipEvent *, unsigned))                          \
    X(HipError, hipEventDestroy, (HipEvent))                                              \
    X(HipError, hipEventRecord, (HipEvent, HipStream))                                    \
    X(HipError, hipEventQuery, (HipEvent))                                                \
    X(HipError, hipEventSynchronize, (HipEvent))                                          \
    X(HipError, hipEventElapsedTime, (float *, HipEvent, HipEvent))

typedef struct {
#define HIP_POINTER(result, name, parameters) result(*name) parameters;
    HIP_FUNCTIONS(HIP_POINTER)
#undef HIP_POINTER
} HipLibrary;

/* Takes the copy of HIP that the process already has, else the newest installed. It stays loaded.
 */
HeddleStatus hip_library_open(HipLibrary *hip);

/* Both also clear HIP's record of the thread's last error, which belongs to the host program. */
HeddleStatus hip_status(const HipLibrary *hip, HipError error, const char *function);
bool hip_succeeded(const HipLibrary *hip, HipError error);

/* HIP_CALL sets the error message when it fails; HIP_ATTEMPT only says whether it worked. */
#define HIP_CALL(hip, function, ...) hip_status(hip, (hip)->function(__VA_ARGS__), #function)
#define HIP_ATTEMPT(hip, function, ...) hip_succeeded(hip, (hip)->function(__VA_ARGS__))
