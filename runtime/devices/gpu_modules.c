#include "runtime/devices/gpu_modules.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STREAMS = 16 };

typedef struct {
    GpuStream stream;
    GpuEvent fence;
    bool is_recorded;
} StreamUse;

struct LoadedModule {
    GpuModule module;
    GpuKernel kernel;
    StreamUse uses[MAX_STREAMS];
    int use_count;
    bool is_pinned; /* no fence can tell when its last launch is over */
    LoadedModule *next;
    _Alignas(16) char object[]; /* HIP may go on reading the image that it was given */
};

void gpu_modules_init(GpuModules *modules, const GpuApi *api) {
    *modules = (GpuModules){.api = api};
    pthread_mutex_init(&modules->lock, NULL);
}

static void destroy_module(const GpuApi *api, LoadedModule *module) {
    for (int i = 0; i < module->use_count; i++)
        if (module->uses[i].fence)
            GPU_ATTEMPT(api, destroy_event, module->uses[i].fence);
    if (module->module)
        GPU_ATTEMPT(api, unload_module, module->module);
    free(module);
}

void gpu_modules_finish(GpuModules *modules) {
    GPU_ATTEMPT(modules->api, synchronize_device);
    while (modules->retired) {
        LoadedModule *module = modules->retired;
        modules->retired = module->next;
        destroy_module(modules->api, module);
    }
    pthread_mutex_destroy(&modules->lock);
}

/* An unfinished event is no error, so there is none to take: one that is pending is the host
 * program's. (ROCm 7 does not record this answer; ROCm 6 forgets it at the next call.) */
static bool has_passed(const GpuApi *api, GpuEvent fence) {
    GpuError answer = api->query_event.call(fence);
    return answer != GPU_NOT_READY && gpu_succeeded(api, answer);
}

static bool is_idle(const GpuApi *api, const LoadedModule *module) {
    for (int i = 0; i < module->use_count; i++)
        if (!module->uses[i].is_recorded || !has_passed(api, module->uses[i].fence))
            return false;
    return !module->is_pinned;
}

/* Unloading is slow, so it happens outside the lock that launches take. */
static void unload_idle_modules(GpuModules *modules) {
    LoadedModule *idle = NULL;
    pthread_mutex_lock(&modules->lock);
    for (LoadedModule **link = &modules->retired; *link;) {
        LoadedModule *module = *link;
        if (is_idle(modules->api, module)) {
            *link = module->next;
            module->next = idle;
            idle = module;
        } else {
            link = &module->next;
        }
    }
    pthread_mutex_unlock(&modules->lock);
    while (idle) {
        LoadedModule *next = idle->next;
        destroy_module(modules->api, idle);
        idle = next;
    }
}

static HeddleStatus load(GpuModules *modules, const void *object, size_t size,
                         const char *kernel_name, LoadedModule **out) {
    const GpuApi *api = modules->api;
    LoadedModule *module = calloc(1, sizeof *module + size + 1); /* text must be terminated */
    if (!module)
        return fail(HEDDLE_NO_MEMORY, "no memory to load %s", kernel_name);
    memcpy(module->object, object, size);
    GpuModule loaded;
    HeddleStatus status = GPU_CALL(api, load_module, &loaded, module->object);
    if (status == HEDDLE_OK) {
        module->module = loaded;
        status = GPU_CALL(api, find_function, &module->kernel.function, loaded, kernel_name);
    }
    if (status == HEDDLE_OK && api->vendor->prepare)
        status = api->vendor->prepare(api, &module->kernel);
    if (status == HEDDLE_OK)
        *out = module;
    else
        destroy_module(api, module);
    return status;
}

/* Outside the relaxed mode, loading, unloading and querying would break a capture under way. */
HeddleStatus gpu_module_load(GpuModules *modules, const void *object, size_t size,
                             const char *kernel_name, LoadedModule **out) {
    unsigned mode = GPU_CAPTURE_RELAXED;
    TRY(GPU_CALL(modules->api, exchange_capture_mode, &mode));
    unload_idle_modules(modules);
    HeddleStatus status = load(modules, object, size, kernel_name, out);
    GPU_ATTEMPT(modules->api, exchange_capture_mode, &mode);
    return status;
}

const GpuKernel *gpu_module_kernel(const LoadedModule *module) {
    return &module->kernel;
}

void gpu_module_retire(GpuModules *modules, LoadedModule *module) {
    const GpuApi *api = modules->api;
    unsigned mode = GPU_CAPTURE_RELAXED;
    bool is_relaxed = GPU_ATTEMPT(api, exchange_capture_mode, &mode);
    size_t fences = 0;
    for (int i = 0; i < module->use_count && !module->is_pinned; i++) {
        GpuEvent fence;
        module->is_pinned = !GPU_ATTEMPT(api, create_event, &fence, GPU_EVENT_UNTIMED);
        module->uses[i].fence = module->is_pinned ? NULL : fence;
        fences += !module->is_pinned;
    }
    pthread_mutex_lock(&modules->lock);
    module->next = modules->retired;
    modules->retired = module;
    modules->unrecorded_fences += fences;
    pthread_mutex_unlock(&modules->lock);
    if (is_relaxed) {
        unload_idle_modules(modules);
        GPU_ATTEMPT(api, exchange_capture_mode, &mode);
    }
}

static StreamUse *find_use(LoadedModule *module, GpuStream stream) {
    for (int i = 0; i < module->use_count; i++)
        if (module->uses[i].stream == stream)
            return &module->uses[i];
    return NULL;
}

static void note_use(LoadedModule *module, GpuStream stream) {
    if (find_use(module, stream))
        return;
    if (module->use_count == MAX_STREAMS)
        module->is_pinned = true;
    else
        module->uses[module->use_count++].stream = stream;
}

static void record_fences(GpuModules *modules, GpuStream stream) {
    for (LoadedModule *module = modules->retired; module && modules->unrecorded_fences;
         module = module->next) {
        StreamUse *use = find_use(module, stream);
        if (use && use->fence && !use->is_recorded) {
            use->is_recorded = GPU_ATTEMPT(modules->api, record_event, use->fence, stream);
            modules->unrecorded_fences -= use->is_recorded;
        }
    }
}

HeddleStatus gpu_module_launch(GpuModules *modules, LoadedModule *module,
                               const DeviceLaunch *launch) {
    GpuStream stream = launch->stream;
    unsigned capture;
    TRY(GPU_CALL(modules->api, is_capturing, stream, &capture));
    pthread_mutex_lock(&modules->lock);
    /* A graph may be launched at any time, and the per-thread handle names many streams. */
    if (capture != GPU_NOT_CAPTURING || (uintptr_t)stream == GPU_PER_THREAD_STREAM) {
        module->is_pinned = true;
    } else {
        note_use(module, stream);
        record_fences(modules, stream);
    }
    pthread_mutex_unlock(&modules->lock);
    return modules->api->vendor->launch(modules->api, &module->kernel, launch);
}
