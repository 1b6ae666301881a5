/* Loaded kernels by class: from memory, else from disk, else compiled. Threads that ask for one new
 * kernel build it once, and hold up no other. Thread-safe. */
#pragma once

#include "runtime/cache/disk.h"
#include "runtime/cache/table.h"
#include "runtime/devices/device.h"

typedef struct KernelCache KernelCache;

/* Stays loaded while the cache or anyone else holds it. */
typedef struct {
    TableEntry link;
    KernelCache *cache;
    atomic_size_t holders;
    DeviceModule *module;
    uint32_t block_threads, dynamic_lds_bytes;
    ArgumentLayout arguments;
    GemmClass key;
} LoadedKernel;

struct KernelCache {
    Device *device;
    DiskCache disk;
    /* For the command line and tests, which set it before first use. Kernels that were built with
     * any option stay off the disk. */
    CompileOptions options;
    HeddleStatus (*compile)(const GemmClass *, const CompileOptions *, Compiled *);
    Table table;
    pthread_mutex_t builds_lock;
    pthread_cond_t builds_changed;
    struct Build *builds; /* under way */
    atomic_uint_fast64_t compiled_count, read_count, loaded_count;
};

/* `cache` is zeroed, and is destroyed even after a failure. */
HeddleStatus kernels_init(KernelCache *cache, Device *device, const HeddleOptions *options);
void kernels_destroy(KernelCache *cache);

HeddleStatus kernels_acquire(KernelCache *cache, const GemmClass *key, bool may_compile,
                             LoadedKernel **kernel);
/* NULL is allowed. */
void kernels_release(LoadedKernel *kernel);
