/* Remembers what was selected. The key is the request as the caller wrote it, so that a hit needs
 * no checking or filling in of defaults. Thread-safe. */
#pragma once

#include "gemm/plan.h"
#include "runtime/cache/table.h"

#include <string.h>

typedef struct {
    Problem problem;
    Plan plan;
    HeddleSelection summary;
} Selection;

/* Most plans have one launch, and the room for the rest is half of a selection. */
static inline void selection_copy(Selection *to, const Selection *from) {
    memcpy(to, from, offsetof(Selection, plan.launches) + from->plan.launch_count * sizeof(Launch));
    to->summary = from->summary;
}

typedef struct {
    Table table;
    atomic_uint_fast64_t generation;
} SelectionCache;

HeddleStatus selections_init(SelectionCache *cache, uint32_t capacity);
void selections_destroy(SelectionCache *cache);

/* `gemm` has this version's size. A hit stays valid, under a shared lock, until selections_done. */
const Selection *selections_find(SelectionCache *cache, const HeddleGemm *gemm);

static inline void selections_done(SelectionCache *cache) {
    pthread_rwlock_unlock(&cache->table.lock);
}

/* `generation` was read before the selection was made; if the cache was cleared since, the
 * selection may be stale, and is not kept. Nor is a second one for a key. */
HeddleStatus selections_add(SelectionCache *cache, const HeddleGemm *gemm,
                            const Selection *selection, uint64_t generation);

void selections_clear(SelectionCache *cache);
