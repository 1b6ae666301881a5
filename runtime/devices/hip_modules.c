#include "runtime/devices/hip_modules.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STREAMS = 16 };

typedef struct {
    HipStream stream;
    HipEvent fence;
    bool is_recorded;
} StreamUse;

struct LoadedModule {
    HipModule module;
    HipFunction function;
    StreamUse uses[MAX_STREAMS];
    int use_count;
    bool is_pinned; /* no fence can tell when its last launch is over */
    LoadedModule *next;
    _Alignas(16) char object[]; /* HIP may go on reading the image that it was given */
};

void hip_modules_init(HipModules *modules, const HipLibrary *hip) {
    *modules = (HipModules){.hip = hip};
    pthread_mutex_init(&modules->lock, NULL);
}

static void destroy_module(const HipLibrary *hip, LoadedModule *module) {
    for (int i = 0; i < module->use_count; i++)
        if (module->uses[i].fence)
            HIP_ATTEMPT(hip, hipEventDestroy, module->uses[i].fence);
    if (module->module)
        HIP_ATTEMPT(hip, hipModuleUnload, module->module);
    free(module);
}

void hip_modules_finish(HipModules *modules) {
    hip_succeeded(modules->hip, modules->hip->hipDeviceSynchronize());
    while (modules->retired) {
        LoadedModule *module = modules->retired;
        modules->retired = module->next;
        destroy_module(modules->hip, module);
    }
    pthread_mutex_destroy(&modules->lock);
}

static bool is_idle(const HipLibrary *hip, const LoadedModule *module) {
    for (int i = 0; i < module->use_count; i++)
        if (!module->uses[i].is_recorded || !HIP_ATTEMPT(hip, hipEventQuery, module->uses[i].fence))
            return false;
    return !module->is_pinned;
}

/* Unloading is slow, so it happens outside the lock that launches take. */
static void unload_idle_modules(HipModules *modules) {
    LoadedModule *idle = NULL;
    pthread_mutex_lock(&modules->lock);
    for (LoadedModule **link = &modules->retired; *link;) {
        LoadedModule *module = *link;
        if (is_idle(modules->hip, module)) {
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
        destroy_module(modules->hip, idle);
        idle = next;
    }
}

static HeddleStatus load(HipModules *modules, const void *object, size_t size,
                         const char *kernel_name, LoadedModule **out) {
    const HipLibrary *hip = modules->hip;
    LoadedModule *module = calloc(1, sizeof *module + size);
    if (!module)
        return fail(HEDDLE_NO_MEMORY, "no memory to load %s", kernel_name);
    memcpy(module->object, object, size);
    HipModule loaded;
    HeddleStatus status = HIP_CALL(hip, hipModuleLoadData, &loaded, module->object);
    if (status == HEDDLE_OK) {
        module->module = loaded;
        status = HIP_CALL(hip, hipModuleGetFunction, &module->function, loaded, kernel_name);
    }
    if (status == HEDDLE_OK)
        *out = module;
    else
        destroy_module(hip, module);
    return status;
}

/* Outside the relaxed mode, loading, unloading and querying would break a capture under way. */
HeddleStatus hip_module_load(HipModules *modules, const void *object, size_t size,
                             const char *kernel_name, LoadedModule **out) {
    unsigned mode = HIP_CAPTURE_RELAXED;
    TRY(HIP_CALL(modules->hip, hipThreadExchangeStreamCaptureMode, &mode));
    unload_idle_modules(modules);
    HeddleStatus status = load(modules, object, size, kernel_name, out);
    HIP_ATTEMPT(modules->hip, hipThreadExchangeStreamCaptureMode, &mode);
    return status;
}

void hip_module_retire(HipModules *modules, LoadedModule *module) {
    const HipLibrary *hip = modules->hip;
    unsigned mode = HIP_CAPTURE_RELAXED;
    bool is_relaxed = HIP_ATTEMPT(hip, hipThreadExchangeStreamCaptureMode, &mode);
    size_t fences = 0;
    for (int i = 0; i < module->use_count && !module->is_pinned; i++) {
        HipEvent fence;
        module->is_pinned = !HIP_ATTEMPT(hip, hipEventCreateWithFlags, &fence, HIP_EVENT_UNTIMED);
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
        HIP_ATTEMPT(hip, hipThreadExchangeStreamCaptureMode, &mode);
    }
}

static StreamUse *find_use(LoadedModule *module, HipStream stream) {
    for (int i = 0; i < module->use_count; i++)
        if (module->uses[i].stream == stream)
            return &module->uses[i];
    return NULL;
}

static void note_use(LoadedModule *module, HipStream stream) {
    if (find_use(module, stream))
        return;
    if (module->use_count == MAX_STREAMS)
        module->is_pinned = true;
    else
        module->uses[module->use_count++].stream = stream;
}

static void record_fences(HipModules *modules, HipStream stream) {
    for (LoadedModule *module = modules->retired; module && modules->unrecorded_fences;
         module = module->next) {
        StreamUse *use = find_use(module, stream);
        if (use && use->fence && !use->is_recorded) {
            use->is_recorded = HIP_ATTEMPT(modules->hip, hipEventRecord, use->fence, stream);
            modules->unrecorded_fences -= use->is_recorded;
        }
    }
}

HeddleStatus hip_module_launch(HipModules *modules, LoadedModule *module,
                               const DeviceLaunch *launch) {
    HipStream stream = launch->stream;
    unsigned capture;
    TRY(HIP_CALL(modules->hip, hipStreamIsCapturing, stream, &capture));
    pthread_mutex_lock(&modules->lock);
    /* A graph may be launched at any time, and the per-thread handle names many streams. */
    if (capture != HIP_NOT_CAPTURING || (uintptr_t)stream == HIP_PER_THREAD_STREAM) {
        module->is_pinned = true;
    } else {
        note_use(module, stream);
        record_fences(modules, stream);
    }
    pthread_mutex_unlock(&modules->lock);

    size_t argument_bytes = launch->argument_bytes;
    void *extra[] = {(void *)HIP_EXTRA_BUFFER, (void *)launch->arguments, (void *)HIP_EXTRA_SIZE,
                     &argument_bytes, (void *)HIP_EXTRA_END};
    return HIP_CALL(modules->hip, hipModuleLaunchKernel, module->function, launch->grid[0],
                    launch->grid[1], launch->grid[2], launch->block_threads, 1, 1, 0, stream, NULL,
                    extra);
}
