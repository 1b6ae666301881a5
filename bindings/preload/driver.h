/* What is asked of the program's own HIP runtime or CUDA driver. Each call gives 0 for success. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { VENDOR_AMD, VENDOR_NVIDIA, VENDOR_COUNT } Vendor;

enum { CAPTURE_RELAXED = 2, PER_THREAD_STREAM = 2 };

/* our name, HIP's, CUDA's, parameters */
#define DRIVER_FUNCTIONS(X)                                                       \
    X(get_device, hipGetDevice, cuCtxGetDevice, (int *))                          \
    X(is_capturing, hipStreamIsCapturing, cuStreamIsCapturing, (void *, int *))   \
    X(exchange_capture_mode, hipThreadExchangeStreamCaptureMode,                  \
      cuThreadExchangeStreamCaptureMode, (int *))                                 \
    X(fill, hipMemsetD8Async, cuMemsetD8Async, (void *, uint8_t, size_t, void *)) \
    X(create_event, hipEventCreateWithFlags, cuEventCreate, (void **, unsigned))  \
    X(destroy_event, hipEventDestroy, cuEventDestroy_v2, (void *))                \
    X(record_event, hipEventRecord, cuEventRecord, (void *, void *))              \
    X(elapsed_time, hipEventElapsedTime, cuEventElapsedTime, (float *, void *, void *))

/* Only CUDA has contexts. */
#define CONTEXT_FUNCTIONS(X)                                                     \
    X(get_context, , cuCtxGetCurrent, (void **))                                 \
    X(get_context_id, , cuCtxGetId, (void *, unsigned long long *))              \
    X(get_primary_state, , cuDevicePrimaryCtxGetState, (int, unsigned *, int *)) \
    X(retain_primary, , cuDevicePrimaryCtxRetain, (void **, int))                \
    X(release_primary, , cuDevicePrimaryCtxRelease_v2, (int))

typedef struct {
#define DRIVER_MEMBER(ours, hip, cuda, parameters) int(*ours) parameters;
    DRIVER_FUNCTIONS(DRIVER_MEMBER)
    CONTEXT_FUNCTIONS(DRIVER_MEMBER)
#undef DRIVER_MEMBER
} Driver;

/* NULL while the program has not loaded one that has these functions. */
const Driver *driver_of(Vendor vendor);

/* A number for where this thread's launches go: its GPU on HIP, and its context on CUDA. A reset
 * gives a context a new one. */
bool driver_current_place(const Driver *driver, uintptr_t *place);

/* Whether the thread's context is its GPU's primary one, in which Heddle launches. */
bool driver_is_in_primary_context(const Driver *driver, int device);

/* Also true if that cannot be told. */
bool driver_is_capturing(const Driver *driver, void *stream);
