/* A libcuda.so.1 with one GPU, whose memory is the host's and whose launches end before they
 * return. */
#include "ptx.h"
#include "runtime/devices/cuda_library.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#pragma GCC visibility push(default)
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters, readability-identifier-naming)

/* The compiler checks what follows against the declarations that Heddle uses. */
#define DECLARE(name, parameters) GpuError name parameters;
#define DECLARE_SHARED(ours, hip, name, parameters) DECLARE(name, parameters)
CUDA_FUNCTIONS(DECLARE)
GPU_FUNCTIONS(DECLARE_SHARED)

enum { REFUSED = 1, MOST_ALLOCATIONS = 1024, MOST_LDS_BYTES = 227 << 10 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Allocation allocations[MOST_ALLOCATIONS];
static size_t allocation_count;

GpuError cuGetErrorString(GpuError error, const char **text) {
    *text = error == GPU_OUT_OF_MEMORY ? "out of memory" : heddle_error_message();
    return GPU_OK;
}

static GpuError refuse(const char *reason) {
    set_error_message("%s", reason);
    return REFUSED;
}

GpuError cuDeviceGetName(char *name, int bytes, int device) {
    (void)snprintf(name, (size_t)bytes, "PTX interpreter");
    return GPU_OK;
}

GpuError cuDeviceGetAttribute(int *value, unsigned attribute, int device) {
    *value = attribute == CUDA_DEVICE_MULTIPROCESSORS     ? 132
             : attribute == CUDA_DEVICE_MOST_SHARED_BYTES ? MOST_LDS_BYTES
             : attribute == CUDA_DEVICE_MAJOR             ? 9
                                                          : 0;
    return GPU_OK;
}

GpuError cuMemAlloc_v2(CudaPointer *pointer, size_t bytes) {
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    pthread_mutex_lock(&lock);
    bool fits = memory != MAP_FAILED && allocation_count < MOST_ALLOCATIONS;
    if (fits)
        allocations[allocation_count++] = (Allocation){ *pointer = (uintptr_t)memory, bytes};
    pthread_mutex_unlock(&lock);
    return fits ? GPU_OK : GPU_OUT_OF_MEMORY;
}

GpuError cuMemFree_v2(CudaPointer pointer) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < allocation_count; i++)
        if (allocations[i].start == pointer) {
            munmap((void *)(uintptr_t)pointer, allocations[i].bytes);
            allocations[i] = allocations[--allocation_count];
        }
    pthread_mutex_unlock(&lock);
    return GPU_OK;
}

GpuError cuMemcpy(CudaPointer to, CudaPointer from, size_t bytes) {
    memcpy((void *)(uintptr_t)to, (void *)(uintptr_t)from, bytes);
    return GPU_OK;
}

/* Linking leaves the text as it is. */
struct CUlinkState_st {
    void *text;
    size_t bytes;
};

GpuError cuLinkCreate_v2(unsigned count, unsigned *options, void **values, CudaLink *link) {
    return (*link = calloc(1, sizeof **link)) ? GPU_OK : GPU_OUT_OF_MEMORY;
}

GpuError cuLinkAddData_v2(CudaLink link, unsigned kind, void *text, size_t bytes, const char *name,
                          unsigned count, unsigned *options, void **values) {
    *link = (struct CUlinkState_st){strdup(text), bytes};
    return link->text ? GPU_OK : GPU_OUT_OF_MEMORY;
}

GpuError cuLinkComplete(CudaLink link, void **text, size_t *bytes) {
    *text = link->text, *bytes = link->bytes;
    return GPU_OK;
}

GpuError cuLinkDestroy(CudaLink link) {
    free(link->text);
    free(link);
    return GPU_OK;
}

GpuError cuModuleUnload(GpuModule module) {
    arena_free(&((Kernel *)module)->arena);
    free(module);
    return GPU_OK;
}

GpuError cuModuleLoadData(GpuModule *module, const void *text) {
    Kernel *kernel = calloc(1, sizeof *kernel);
    if (!(*module = (GpuModule)kernel))
        return GPU_OUT_OF_MEMORY;
    kernel->text = text;
    if (arena_run(&kernel->arena, parse_kernel, kernel) == HEDDLE_OK)
        return GPU_OK;
    cuModuleUnload(*module);
    return REFUSED;
}

GpuError cuFuncGetParamInfo(GpuFunction function, size_t number, size_t *offset, size_t *bytes) {
    *offset = 0, *bytes = ((Kernel *)function)->argument_bytes;
    return number ? REFUSED : GPU_OK;
}

GpuError cuTensorMapEncodeTiled(struct CUtensorMap_st *encoded, unsigned type, uint32_t rank,
                                void *pointer, const uint64_t *extent, const uint64_t *strides,
                                const uint32_t *box, const uint32_t *steps, unsigned interleave,
                                unsigned swizzle, unsigned promotion, unsigned fill) {
    FakeMap map = {(uintptr_t)pointer,
                   .box = {box[0], box[1]},
                   type == CUDA_MAP_TF32     ? 4
                   : type == CUDA_MAP_UINT64 ? 8
                                             : 1U << type,
                   16U << swizzle,
                   rank,
                   type == CUDA_MAP_TF32};
    bool is_valid =
        map.pointer % 16 == 0 && box[0] * map.element_bytes == map.swizzle_bytes && swizzle - 1 < 3;
    for (uint32_t axis = 0; axis < rank; axis++) {
        map.extent[axis] = extent[axis];
        is_valid &= extent[axis] - 1 <= UINT32_MAX && box[axis] - 1 < 256;
        if (axis)
            is_valid &= (map.strides[axis - 1] = strides[axis - 1]) % 16 == 0 &&
                        strides[axis - 1] >> 40 == 0;
    }
    memcpy(encoded, &map, sizeof map);
    return is_valid ? GPU_OK : refuse("a tensor map breaks a limit");
}

GpuError cuLaunchKernelEx(const struct CUlaunchConfig_st *given, GpuFunction function,
                          void **parameters, void **extra) {
    const CudaLaunch *config = (const CudaLaunch *)given;
    Allocation known[MOST_ALLOCATIONS + 1];
    Launch launch = {(Kernel *)function,      {config->grid[0], config->grid[1], config->grid[2]},
                     config->block[0],        config->shared_bytes,
                     extra ? extra[1] : NULL, known};
    size_t argument_bytes = extra ? *(size_t *)extra[3] : 0;
    if (launch.lds_bytes > MOST_LDS_BYTES || launch.grid[0] % launch.kernel->cluster ||
        !launch.grid[0] || (extra && argument_bytes != launch.kernel->argument_bytes))
        return refuse("the launch does not suit its kernel");
    known[0] = (Allocation){(uintptr_t)launch.arguments, argument_bytes};
    pthread_mutex_lock(&lock);
    memcpy(known + 1, allocations, allocation_count * sizeof *known);
    launch.allocation_count = allocation_count + 1;
    pthread_mutex_unlock(&lock);
    HeddleStatus status = arena_run(&launch.arena, run_launch, &launch);
    arena_free(&launch.arena);
    return status == HEDDLE_OK ? GPU_OK : REFUSED;
}

#define SUCCEEDS(name, parameters, ...) \
    GpuError name parameters {          \
        __VA_ARGS__;                    \
        return GPU_OK;                  \
    }

SUCCEEDS(cuInit, (unsigned flags))
SUCCEEDS(cuDeviceGetCount, (int *count), *count = 1)
SUCCEEDS(cuDeviceGet, (int *device, int ordinal), *device = 0)
SUCCEEDS(cuDevicePrimaryCtxRetain, (CudaContext * context, int device), *context = NULL)
SUCCEEDS(cuDevicePrimaryCtxRelease_v2, (int device))
SUCCEEDS(cuCtxGetCurrent, (CudaContext * context), *context = NULL)
SUCCEEDS(cuCtxSetCurrent, (CudaContext context))
SUCCEEDS(cuCtxSynchronize, (void))
SUCCEEDS(cuModuleGetFunction, (GpuFunction * function, GpuModule module, const char *name),
         *function = (GpuFunction)module)
SUCCEEDS(cuFuncGetAttribute, (int *value, unsigned attribute, GpuFunction function), *value = 0)
SUCCEEDS(cuFuncSetAttribute, (GpuFunction function, unsigned attribute, int value))
SUCCEEDS(cuStreamIsCapturing, (GpuStream stream, unsigned *state), *state = GPU_NOT_CAPTURING)
SUCCEEDS(cuStreamSynchronize, (GpuStream stream))
SUCCEEDS(cuThreadExchangeStreamCaptureMode, (unsigned *mode))
SUCCEEDS(cuEventCreate, (GpuEvent * event, unsigned flags), *event = (GpuEvent)allocations)
SUCCEEDS(cuEventDestroy_v2, (GpuEvent event))
SUCCEEDS(cuEventRecord, (GpuEvent event, GpuStream stream))
SUCCEEDS(cuEventQuery, (GpuEvent event))
SUCCEEDS(cuEventSynchronize, (GpuEvent event))

GpuError cuEventElapsedTime(float *milliseconds, GpuEvent start, GpuEvent end) {
    return refuse("the interpreter has no times");
}

// NOLINTEND(misc-unused-parameters, readability-identifier-naming)
