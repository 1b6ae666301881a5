#include "gpus.h"

#include "engine.h"
#include "ledger.h"
#include "table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef HeddleStatus Loader(HeddleContext *, const char *, const HeddleReporter *);

static HeddleStatus load_each(HeddleContext *context, const char *variable, Loader *load) {
    char *paths = strdup(getenv(variable) ?: ""), *rest = paths;
    HeddleStatus status = paths ? HEDDLE_OK : HEDDLE_NO_MEMORY;
    for (const char *path; status == HEDDLE_OK && (path = strsep(&rest, ":"));)
        if (*path)
            status = load(context, path, NULL);
    free(paths);
    return status;
}

/* NULL, or what went wrong. */
static const char *open_context(Gpu *gpu, Vendor vendor) {
    int device;
    if (gpu->driver->get_device(&device) || !driver_is_in_primary_context(gpu->driver, device))
        return "the program has a CUDA context of its own";
    if (engine_open())
        return engine_open();
    char name[32];
    (void)snprintf(name, sizeof name, "%s:%d", vendor == VENDOR_AMD ? "hip" : "cuda", device);
    HeddleContext *context;
    if (heddle.context_create(name, NULL, &context) != HEDDLE_OK)
        return heddle.error_message();
    gpu->context = context;
    if (load_each(context, LOGIC_VARIABLE, heddle.load_logic) != HEDDLE_OK ||
        load_each(context, OVERRIDE_VARIABLE, heddle.load_overrides) != HEDDLE_OK)
        return heddle.error_message();
    return NULL;
}

static void open_gpu(Gpu *gpu, Vendor vendor, const Driver *driver) {
    static pthread_mutex_t opening = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&opening);
    if (!gpu->is_opened) {
        gpu->driver = driver;
        pthread_mutex_init(&gpu->lending, NULL);
        (void)snprintf(gpu->failure, sizeof gpu->failure, "%s", open_context(gpu, vendor) ?: "");
        gpu->is_opened = true;
    }
    pthread_mutex_unlock(&opening);
}

Gpu *current_gpu(Vendor vendor, const char **failure) {
    static Table gpus[VENDOR_COUNT] = {{sizeof(Gpu)}, {sizeof(Gpu)}};
    const Driver *driver = driver_of(vendor);
    uintptr_t place;
    Gpu *gpu = driver && driver_current_place(driver, &place)
                   ? table_get(&gpus[vendor], (void *)place)
                   : NULL;
    if (gpu && !gpu->is_opened)
        open_gpu(gpu, vendor, driver);
    *failure = gpu ? gpu->failure : "the calling thread has no current GPU";
    return **failure ? NULL : gpu;
}

/* The relaxed mode keeps an allocation from spoiling another thread's capture. */
static void *allocate_spare(Gpu *gpu) {
    void *memory;
    int mode = CAPTURE_RELAXED;
    if (gpu->driver->exchange_capture_mode(&mode))
        return NULL;
    HeddleStatus status = heddle.allocate(gpu->context, SPARE_WORKSPACE_BYTES, &memory);
    gpu->driver->exchange_capture_mode(&mode);
    return status == HEDDLE_OK ? memory : NULL;
}

void *gpu_borrow_workspace(Gpu *gpu, void *stream) {
    /* A graph may be replayed on any stream, and this handle stands for many. */
    if ((uintptr_t)stream == PER_THREAD_STREAM || driver_is_capturing(gpu->driver, stream))
        return NULL;
    pthread_mutex_lock(&gpu->lending);
    for (SpareWorkspace *spare = gpu->spares; spare < gpu->spares + SPARE_WORKSPACES; spare++) {
        if (!spare->memory)
            *spare = (SpareWorkspace){allocate_spare(gpu), stream};
        if (!spare->memory)
            break;
        if (spare->stream == stream)
            return spare->memory;
    }
    pthread_mutex_unlock(&gpu->lending);
    return NULL;
}

void gpu_return_workspace(Gpu *gpu) {
    pthread_mutex_unlock(&gpu->lending);
}
