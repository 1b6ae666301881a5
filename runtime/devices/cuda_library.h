/* The part of the CUDA driver that Heddle calls. A test checks every signature, constant and offset
 * against CUDA's own header. */
#pragma once

#include "runtime/devices/gpu_api.h"

typedef struct CUctx_st *CudaContext;
typedef struct CUlinkState_st *CudaLink;
typedef unsigned long long CudaPointer;
struct CUtensorMap_st;
struct CUlaunchConfig_st;

enum {
    CUDA_EXTRA_END = 0,
    CUDA_DEVICE_MULTIPROCESSORS = 16,
    CUDA_DEVICE_MAJOR = 75,
    CUDA_DEVICE_MINOR = 76,
    CUDA_DEVICE_MOST_SHARED_BYTES = 97,
    CUDA_FUNCTION_STATIC_SHARED_BYTES = 1,
    CUDA_FUNCTION_MOST_DYNAMIC_SHARED_BYTES = 8,
    CUDA_FUNCTION_SHARED_PERCENT = 9,
    CUDA_JIT_ERROR_LOG = 5,
    CUDA_JIT_ERROR_LOG_BYTES = 6,
    CUDA_INPUT_PTX = 1,
    CUDA_LAUNCH_MAY_START_EARLY = 6,
    CUDA_MAP_BYTES = 128,
    CUDA_MAP_UINT8 = 0, /* the 16- and 32-bit types follow */
    CUDA_MAP_UINT64 = 4,
    CUDA_MAP_TF32 = 11,
    CUDA_MAP_SWIZZLE_32_BYTES = 1, /* 64 and 128 bytes follow */
    CUDA_MAP_FETCH_128_BYTES = 2,
    CUDA_MAX_ARGUMENT_BYTES = 4096,
};

/* CUlaunchAttribute, of a kind whose value is an int. */
typedef struct {
    unsigned kind;
    _Alignas(8) int value;
    char rest[60];
} CudaLaunchAttribute;

/* CUlaunchConfig */
typedef struct {
    unsigned grid[3], block[3], shared_bytes;
    GpuStream stream;
    CudaLaunchAttribute *attributes;
    unsigned attribute_count;
} CudaLaunch;

/* Beside GPU_FUNCTIONS. */
#define CUDA_FUNCTIONS(X)                                                                       \
    X(cuInit, (unsigned))                                                                       \
    X(cuGetErrorString, (GpuError, const char **))                                              \
    X(cuDeviceGetCount, (int *))                                                                \
    X(cuDeviceGet, (int *, int))                                                                \
    X(cuDeviceGetName, (char *, int, int))                                                      \
    X(cuDeviceGetAttribute, (int *, unsigned, int))                                             \
    X(cuDevicePrimaryCtxRetain, (CudaContext *, int))                                           \
    X(cuDevicePrimaryCtxRelease_v2, (int))                                                      \
    X(cuCtxGetCurrent, (CudaContext *))                                                         \
    X(cuCtxSetCurrent, (CudaContext))                                                           \
    X(cuMemAlloc_v2, (CudaPointer *, size_t))                                                   \
    X(cuMemFree_v2, (CudaPointer))                                                              \
    X(cuMemcpy, (CudaPointer, CudaPointer, size_t))                                             \
    X(cuLinkCreate_v2, (unsigned, unsigned *, void **, CudaLink *))                             \
    X(cuLinkAddData_v2,                                                                         \
      (CudaLink, unsigned, void *, size_t, const char *, unsigned, unsigned *, void **))        \
    X(cuLinkComplete, (CudaLink, void **, size_t *))                                            \
    X(cuLinkDestroy, (CudaLink))                                                                \
    X(cuFuncGetAttribute, (int *, unsigned, GpuFunction))                                       \
    X(cuFuncSetAttribute, (GpuFunction, unsigned, int))                                         \
    X(cuFuncGetParamInfo, (GpuFunction, size_t, size_t *, size_t *))                            \
    X(cuTensorMapEncodeTiled,                                                                   \
      (struct CUtensorMap_st *, unsigned, uint32_t, void *, const uint64_t *, const uint64_t *, \
       const uint32_t *, const uint32_t *, unsigned, unsigned, unsigned, unsigned))             \
    X(cuLaunchKernelEx, (const struct CUlaunchConfig_st *, GpuFunction, void **, void **))

typedef struct {
    GpuApi api;
#define CUDA_POINTER(name, parameters) GpuError(*name) parameters;
    CUDA_FUNCTIONS(CUDA_POINTER)
#undef CUDA_POINTER
    int device;
    int most_shared_bytes;
    CudaContext context; /* the primary one, which the CUDA runtime and PyTorch use too */
} CudaLibrary;

/* Finds the functions. The driver stays loaded. */
HeddleStatus cuda_library_open(CudaLibrary *cuda);

static inline const CudaLibrary *cuda_of(const GpuApi *api) {
    return (const CudaLibrary *)api;
}

#define CUDA_CALL(api, function, ...) \
    gpu_status(api, cuda_of(api)->function(__VA_ARGS__), #function)
