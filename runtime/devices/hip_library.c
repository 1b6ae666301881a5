#include "runtime/devices/hip_library.h"

#include "support/integers.h"

#include <dlfcn.h>

/* PyTorch's own copy may go by the bare name, which as an installed file could be any version. */
static const struct {
    const char *name;
    int flags;
} candidates[] = {
    {"libamdhip64.so.7", RTLD_NOLOAD}, {"libamdhip64.so.6", RTLD_NOLOAD},
    {"libamdhip64.so", RTLD_NOLOAD},   {"libamdhip64.so.7", 0},
    {"libamdhip64.so.6", 0},
};

static HeddleStatus find_library(void **library) {
    set_error_message("cannot load the HIP runtime of ROCm 6 or 7");
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        *library = dlopen(candidates[i].name, RTLD_NOW | RTLD_LOCAL | candidates[i].flags);
        if (*library)
            return HEDDLE_OK;
        const char *reason = dlerror();
        if (candidates[i].flags != RTLD_NOLOAD)
            set_error_message("%s; %s", heddle_error_message(), reason);
    }
    return HEDDLE_NO_DEVICE;
}

HeddleStatus hip_library_open(HipLibrary *hip) {
    const char *complaint = "the HIP runtime is older than ROCm 6";
    void *library;
    TRY(find_library(&library));
#define FIND(result, name, parameters) \
    TRY(gpu_find_function(library, complaint, #name, (void *)&hip->name));
#define FIND_SHARED(ours, theirs, cuda, parameters) \
    hip->api.ours.name = #theirs;                   \
    TRY(gpu_find_function(library, complaint, #theirs, (void *)&hip->api.ours.call));
    HIP_FUNCTIONS(FIND)
    GPU_FUNCTIONS(FIND_SHARED)
    return HEDDLE_OK;
}
