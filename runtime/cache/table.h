/* A hash table of bounded size, for both caches. Its owner compares the keys and takes the lock:
 * shared to find, exclusive to change. When it is full, an entry that was not found lately goes. */
#pragma once

#include "heddle/heddle.h"

#include <pthread.h>
#include <stdatomic.h>

/* The start of whatever is stored. */
typedef struct TableEntry {
    struct TableEntry *next;
    uint64_t hash;
    atomic_bool found_lately;
} TableEntry;

typedef struct {
    pthread_rwlock_t lock;
    TableEntry **buckets; /* chosen by the top bits of the hash */
    int hash_shift;
    TableEntry **ring; /* every entry; the hand goes round it, looking for one to evict */
    uint32_t count, capacity, hand;
    void (*drop)(TableEntry *entry);
} Table;

HeddleStatus table_init(Table *table, uint32_t capacity, void (*drop)(TableEntry *entry));
/* Also takes a zeroed table. */
void table_destroy(Table *table);

/* Drops every entry. */
void table_clear(Table *table);

static inline TableEntry *table_chain(const Table *table, uint64_t hash) {
    return table->buckets[hash >> table->hash_shift];
}

/* Reads first, so that threads that share a hot entry do not fight for its cache line. */
static inline void table_mark_found(TableEntry *entry) {
    if (!atomic_load_explicit(&entry->found_lately, memory_order_relaxed))
        atomic_store_explicit(&entry->found_lately, true, memory_order_relaxed);
}

/* Returns the entry that made room, for the caller to drop outside the lock, or NULL. */
TableEntry *table_add(Table *table, TableEntry *entry);
