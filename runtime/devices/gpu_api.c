#include "runtime/devices/gpu_api.h"

#include <dlfcn.h>
#include <string.h>

HeddleStatus gpu_find_function(void *library, const char *complaint, const char *name,
                               void *function) {
    void *found = dlsym(library, name);
    if (!found)
        return fail(HEDDLE_NO_DEVICE, "%s: %s", complaint, dlerror());
    memcpy(function, (const void *)&found, sizeof found);
    return HEDDLE_OK;
}

bool gpu_succeeded(const GpuApi *api, GpuError error) {
    if (error != GPU_OK)
        api->vendor->take_error(api, error);
    return error == GPU_OK;
}

HeddleStatus gpu_status(const GpuApi *api, GpuError error, const char *function) {
    if (error == GPU_OK)
        return HEDDLE_OK;
    return fail(error == GPU_OUT_OF_MEMORY ? HEDDLE_NO_MEMORY : HEDDLE_DEVICE_ERROR,
                "%s failed: %s (%s error %u)", function, api->vendor->take_error(api, error),
                api->vendor->name, error);
}
