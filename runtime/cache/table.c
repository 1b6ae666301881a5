#include "runtime/cache/table.h"

#include "support/integers.h"
#include "support/status.h"

#include <stdlib.h>

enum { MAX_CAPACITY = 1 << 24 };

HeddleStatus table_init(Table *table, uint32_t capacity, void (*drop)(TableEntry *entry)) {
    if (capacity > MAX_CAPACITY)
        return fail(HEDDLE_INVALID, "a cache holds at most %d entries, not %u", MAX_CAPACITY,
                    capacity);
    int bucket_bits = log2_of(capacity) + 2;
    size_t bucket_count = (size_t)1 << bucket_bits;
    TableEntry **slots = calloc(bucket_count + capacity, sizeof *slots);
    if (!slots)
        return fail(HEDDLE_NO_MEMORY, "no memory for a cache of %u entries", capacity);
    /* With glibc's default lock, a steady stream of readers would keep a writer out for ever. */
    *table = (Table){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                     .buckets = slots,
                     .hash_shift = 64 - bucket_bits,
                     .ring = slots + bucket_count,
                     .capacity = capacity,
                     .drop = drop};
    return HEDDLE_OK;
}

void table_destroy(Table *table) {
    table_clear(table);
    free(table->buckets);
}

static TableEntry **bucket_of(Table *table, const TableEntry *entry) {
    return &table->buckets[entry->hash >> table->hash_shift];
}

void table_clear(Table *table) {
    while (table->count) {
        TableEntry *entry = table->ring[--table->count];
        *bucket_of(table, entry) = NULL;
        table->drop(entry);
    }
}

/* Leaves the hand at the free place. */
static TableEntry *evict(Table *table) {
    do
        table->hand = (table->hand + 1) % table->capacity;
    while (atomic_exchange(&table->ring[table->hand]->found_lately, false));
    TableEntry *entry = table->ring[table->hand], **link = bucket_of(table, entry);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    return entry;
}

TableEntry *table_add(Table *table, TableEntry *entry) {
    TableEntry *evicted = table->count == table->capacity ? evict(table) : NULL;
    table->ring[evicted ? table->hand : table->count++] = entry;
    entry->next = *bucket_of(table, entry);
    *bucket_of(table, entry) = entry;
    return evicted;
}
