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

static HeddleStatus find_function(void *library, const char *name, void **function) {
    *function = dlsym(library, name);
    if (!*function)
        return fail(HEDDLE_NO_DEVICE, "the HIP runtime is older than ROCm 6: %s", dlerror());
    return HEDDLE_OK;
}

HeddleStatus hip_library_open(HipLibrary *hip) {
    void *library;
    TRY(find_library(&library));
#define FIND(result, name, parameters) TRY(find_function(library, #name, (void **)&hip->name));
    HIP_FUNCTIONS(FIND)
#undef FIND
    return HEDDLE_OK;
}

bool hip_succeeded(const HipLibrary *hip, HipError error) {
    if (error != HIP_OK)
        hip->hipGetLastError();
    return error == HIP_OK;
}

HeddleStatus hip_status(const HipLibrary *hip, HipError error, const char *function) {
    if (hip_succeeded(hip, error))
        return HEDDLE_OK;
    return fail(error == HIP_OUT_OF_MEMORY ? HEDDLE_NO_MEMORY : HEDDLE_DEVICE_ERROR,
                "%s failed: %s (HIP error %u)", function, hip->hipGetErrorString(error), error);
}
