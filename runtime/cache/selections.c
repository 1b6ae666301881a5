#include "runtime/cache/selections.h"

#include "support/status.h"

#include <stdlib.h>
#include <string.h>

/* The key is all of a HeddleGemm from m on, and what `epilogue` points to. */
enum { KEY_BYTES = sizeof(HeddleGemm) - offsetof(HeddleGemm, m) };

typedef struct {
    TableEntry link;
    char key[KEY_BYTES];
    bool has_epilogue;
    char epilogue[sizeof(HeddleEpilogue)];
    Selection selection;
} Entry;

static const char *key_of(const HeddleGemm *gemm) {
    return (const char *)gemm + offsetof(HeddleGemm, m);
}

/* Two instructions a word; a general hash would take most of a look-up's 300. Every bit reaches
 * the top ones, which are those that the table uses. */
static inline uint64_t hash_words(uint64_t hash, const void *words, size_t bytes) {
#pragma GCC unroll 64
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, (const char *)words + at, sizeof word);
        hash = (hash + word) * UINT64_C(0x9E3779B97F4A7C15);
    }
    return hash;
}

static inline uint64_t hash_of(const HeddleGemm *gemm) {
    _Static_assert(sizeof(HeddleEpilogue) % sizeof(uint64_t) == 0, "hashed by words");
    uint64_t hash = gemm->epilogue ? hash_words(0, gemm->epilogue, sizeof *gemm->epilogue) : 0;
    /* Few problems of one size, layout and type differ only in the later fields. */
    return hash_words(hash, key_of(gemm), offsetof(HeddleGemm, ld_input) - offsetof(HeddleGemm, m));
}

/* Constants match by their bits, so these are compared as bytes. */
static inline bool same_epilogue(const Entry *entry, const void *epilogue) {
    if (!epilogue)
        return !entry->has_epilogue;
    return entry->has_epilogue && memcmp(entry->epilogue, epilogue, sizeof entry->epilogue) == 0;
}

static inline Entry *look_up(const Table *table, const HeddleGemm *gemm, uint64_t hash) {
    for (TableEntry *link = table_chain(table, hash); link; link = link->next) {
        Entry *entry = (Entry *)link;
        if (link->hash == hash && memcmp(entry->key, key_of(gemm), KEY_BYTES) == 0 &&
            same_epilogue(entry, gemm->epilogue))
            return entry;
    }
    return NULL;
}

static void drop(TableEntry *entry) {
    free(entry);
}

HeddleStatus selections_init(SelectionCache *cache, uint32_t capacity) {
    return table_init(&cache->table, capacity, drop);
}

void selections_destroy(SelectionCache *cache) {
    table_destroy(&cache->table);
}

const Selection *selections_find(SelectionCache *cache, const HeddleGemm *gemm) {
    uint64_t hash = hash_of(gemm);
    pthread_rwlock_rdlock(&cache->table.lock);
    Entry *entry = look_up(&cache->table, gemm, hash);
    if (!entry) {
        selections_done(cache);
        return NULL;
    }
    table_mark_found(&entry->link);
    return &entry->selection;
}

HeddleStatus selections_add(SelectionCache *cache, const HeddleGemm *gemm,
                            const Selection *selection, uint64_t generation) {
    Entry *entry = malloc(sizeof *entry);
    if (!entry)
        return fail(HEDDLE_NO_MEMORY, "no memory to remember a selection");
    entry->link = (TableEntry){.hash = hash_of(gemm)};
    memcpy(entry->key, key_of(gemm), KEY_BYTES);
    entry->has_epilogue = gemm->epilogue != NULL;
    if (gemm->epilogue)
        memcpy(entry->epilogue, gemm->epilogue, sizeof entry->epilogue);
    selection_copy(&entry->selection, selection);

    TableEntry *spare = &entry->link;
    pthread_rwlock_wrlock(&cache->table.lock);
    if (generation == cache->generation && !look_up(&cache->table, gemm, entry->link.hash))
        spare = table_add(&cache->table, &entry->link);
    pthread_rwlock_unlock(&cache->table.lock);
    drop(spare);
    return HEDDLE_OK;
}

void selections_clear(SelectionCache *cache) {
    pthread_rwlock_wrlock(&cache->table.lock);
    cache->generation++;
    table_clear(&cache->table);
    pthread_rwlock_unlock(&cache->table.lock);
}
