/* The part of the HIP runtime that Heddle calls, whose ABI is the same in ROCm 6 and 7. A test
 * checks every signature, constant and offset against HIP's own headers. */
#pragma once

#include "runtime/devices/gpu_api.h"

struct hipDeviceProp_tR0600;

enum { HIP_COPY_TO_DEVICE = 1, HIP_COPY_TO_HOST = 2, HIP_EXTRA_END = 3 };

/* hipDeviceProp_tR0600, with the fields that are read. */
typedef struct {
    _Alignas(8) char name[256];
    char before_cu_count[132];
    int cu_count;
    char before_arch[768];
    char arch[256]; /* such as "gfx950:sramecc+:xnack-" */
    char after_arch[56];
} HipProperties;

/* Beside GPU_FUNCTIONS. */
#define HIP_FUNCTIONS(X)                                                                  \
    X(const char *, hipGetErrorString, (GpuError))                                        \
    X(GpuError, hipGetLastError, (void))                                                  \
    X(GpuError, hipGetDeviceCount, (int *))                                               \
    X(GpuError, hipGetDevice, (int *))                                                    \
    X(GpuError, hipSetDevice, (int))                                                      \
    X(GpuError, hipGetDevicePropertiesR0600, (struct hipDeviceProp_tR0600 *, int))        \
    X(GpuError, hipModuleLaunchKernel,                                                    \
      (GpuFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
       GpuStream, void **, void **))                                                      \
    X(GpuError, hipMalloc, (void **, size_t))                                             \
    X(GpuError, hipFree, (void *))                                                        \
    X(GpuError, hipMemcpy, (void *, const void *, size_t, unsigned))

typedef struct {
    GpuApi api;
#define HIP_POINTER(result, name, parameters) result(*name) parameters;
    HIP_FUNCTIONS(HIP_POINTER)
#undef HIP_POINTER
    int ordinal;
} HipLibrary;

/* Finds the functions in the copy of HIP that the process already has, else in the newest
 * installed. It stays loaded. */
HeddleStatus hip_library_open(HipLibrary *hip);
