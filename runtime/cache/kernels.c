#include "runtime/cache/kernels.h"

#include "support/status.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

/* Lives on the stack of the thread that is building. */
typedef struct Build {
    struct Build *next;
    const GemmClass *key;
    bool compiling; /* and not just reading the disk */
} Build;

static bool same_class(const GemmClass *left, const GemmClass *right) {
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): equal classes have equal bytes */
    return memcmp(left, right, sizeof *left) == 0;
}

void kernels_release(LoadedKernel *kernel) {
    if (!kernel || atomic_fetch_sub(&kernel->holders, 1) > 1)
        return;
    device_unload(kernel->cache->device, kernel->module);
    kernel->cache->loaded_count--;
    free(kernel);
}

static void drop(TableEntry *entry) {
    kernels_release((LoadedKernel *)entry);
}

HeddleStatus kernels_init(KernelCache *cache, Device *device, const HeddleOptions *options) {
    cache->device = device;
    cache->compile = compile_gemm;
    cache->builds_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    cache->builds_changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    disk_init(&cache->disk, options->cache_folder, options->cache_bytes);
    return table_init(&cache->table, options->max_kernels, drop);
}

void kernels_destroy(KernelCache *cache) {
    table_destroy(&cache->table);
}

static LoadedKernel *find(KernelCache *cache, const GemmClass *key, uint64_t hash) {
    pthread_rwlock_rdlock(&cache->table.lock);
    TableEntry *link = table_chain(&cache->table, hash);
    while (link && !(link->hash == hash && same_class(&((LoadedKernel *)link)->key, key)))
        link = link->next;
    if (link) {
        table_mark_found(link);
        ((LoadedKernel *)link)->holders++;
    }
    pthread_rwlock_unlock(&cache->table.lock);
    return (LoadedKernel *)link;
}

static HeddleStatus load_and_add(KernelCache *cache, const GemmClass *key, uint64_t hash,
                                 const Compiled *code, LoadedKernel **out) {
    DeviceModule *module = NULL;
    TRY(device_load(cache->device, code->bytes, code->size, code->name, &module));
    LoadedKernel *kernel = malloc(sizeof *kernel);
    if (!kernel) {
        device_unload(cache->device, module);
        return fail(HEDDLE_NO_MEMORY, "no memory to keep %s", code->name);
    }
    *kernel = (LoadedKernel){.link = {.hash = hash},
                             .cache = cache,
                             .holders = 2, /* the cache and the caller */
                             .module = module,
                             .block_threads = code->block_threads,
                             .dynamic_lds_bytes = code->dynamic_lds_bytes,
                             .arguments = code->arguments};
    memcpy(&kernel->key, key, sizeof *key);
    cache->loaded_count++;
    pthread_rwlock_wrlock(&cache->table.lock);
    TableEntry *evicted = table_add(&cache->table, &kernel->link);
    pthread_rwlock_unlock(&cache->table.lock);
    drop(evicted);
    *out = kernel;
    return HEDDLE_OK;
}

static HeddleStatus not_compiled(void) {
    return fail(HEDDLE_NOT_COMPILED, "the kernel is in neither cache, and compiling is off");
}

static HeddleStatus read_or_compile(KernelCache *cache, Build *build, bool may_compile,
                                    Compiled *code) {
    bool uses_disk = !cache->options.verify && !cache->options.disabled;
    if (uses_disk && disk_read(&cache->disk, build->key, code)) {
        cache->read_count++;
        return HEDDLE_OK;
    }
    if (!may_compile)
        return not_compiled();
    pthread_mutex_lock(&cache->builds_lock);
    build->compiling = true;
    pthread_cond_broadcast(&cache->builds_changed);
    pthread_mutex_unlock(&cache->builds_lock);

    TRY(cache->compile(build->key, &cache->options, code));
    TRY(device_assemble(cache->device, &code->bytes, &code->size));
    cache->compiled_count++;
    if (uses_disk)
        disk_write(&cache->disk, build->key, code);
    return HEDDLE_OK;
}

/* Waits, holding builds_lock, until nobody else is building `key`. A caller that may not compile
 * does not wait for a compiler either. */
static HeddleStatus wait_for_builder(KernelCache *cache, const GemmClass *key, bool may_compile) {
    for (;;) {
        const Build *build = cache->builds;
        while (build && !same_class(build->key, key))
            build = build->next;
        if (!build)
            return HEDDLE_OK;
        if (build->compiling && !may_compile)
            return not_compiled();
        pthread_cond_wait(&cache->builds_changed, &cache->builds_lock);
    }
}

static void end_build(KernelCache *cache, const Build *build) {
    pthread_mutex_lock(&cache->builds_lock);
    Build **link = &cache->builds;
    while (*link != build)
        link = &(*link)->next;
    *link = build->next;
    pthread_cond_broadcast(&cache->builds_changed);
    pthread_mutex_unlock(&cache->builds_lock);
}

HeddleStatus kernels_acquire(KernelCache *cache, const GemmClass *key, bool may_compile,
                             LoadedKernel **kernel) {
    uint64_t hash = XXH3_64bits(key, sizeof *key);
    if ((*kernel = find(cache, key, hash)))
        return HEDDLE_OK;

    pthread_mutex_lock(&cache->builds_lock);
    HeddleStatus status = wait_for_builder(cache, key, may_compile);
    bool ours = status == HEDDLE_OK && !(*kernel = find(cache, key, hash));
    Build build = {.next = cache->builds, .key = key};
    if (ours)
        cache->builds = &build;
    pthread_mutex_unlock(&cache->builds_lock);
    if (!ours)
        return status;

    Compiled code = {0};
    status = read_or_compile(cache, &build, may_compile, &code);
    if (status == HEDDLE_OK)
        status = load_and_add(cache, key, hash, &code, kernel);
    free(code.bytes);
    end_build(cache, &build);
    return status;
}
