/* Heddle's context for each GPU that the program uses. None is destroyed: that would wait for the
 * GPU, and captured graphs may still hold its kernels. */
#pragma once

#include "driver.h"
#include "heddle/heddle.h"

#include <pthread.h>
#include <stdatomic.h>

enum { SPARE_WORKSPACES = 4, SPARE_WORKSPACE_BYTES = 64 << 20 };

/* It belongs to one stream, whose order keeps its users apart. */
typedef struct {
    void *memory, *stream;
} SpareWorkspace;

typedef struct {
    atomic_bool is_opened;
    char failure[200]; /* "": it can be used */
    HeddleContext *context;
    const Driver *driver;
    _Atomic uint64_t kernels_compiled; /* as far as the ledger has been told */
    pthread_mutex_t lending;
    SpareWorkspace spares[SPARE_WORKSPACES];
} Gpu;

/* The one that this thread's launches go to; or NULL, and the cause. */
Gpu *current_gpu(Vendor vendor, const char **failure);

/* For a call that comes without a workspace. Unless it gives NULL, enqueue the call and then give
 * it back: another thread's kernels must not come between those of a split sum. */
void *gpu_borrow_workspace(Gpu *gpu, void *stream);
void gpu_return_workspace(Gpu *gpu);
