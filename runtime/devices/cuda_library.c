#include "runtime/devices/cuda_library.h"

#include <dlfcn.h>

HeddleStatus cuda_library_open(CudaLibrary *cuda) {
    const char *complaint = "the NVIDIA driver is older than CUDA 12.4";
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return fail(HEDDLE_NO_DEVICE, "cannot load the NVIDIA driver: %s", dlerror());
#define FIND(name, parameters) \
    TRY(gpu_find_function(library, complaint, #name, (void *)&cuda->name));
#define FIND_SHARED(ours, hip, theirs, parameters) \
    cuda->api.ours.name = #theirs;                 \
    TRY(gpu_find_function(library, complaint, #theirs, (void *)&cuda->api.ours.call));
    CUDA_FUNCTIONS(FIND)
    GPU_FUNCTIONS(FIND_SHARED)
    return HEDDLE_OK;
}
