#include "emulator/memory.h"

#include "support/integers.h"
#include "support/status.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct HeddleEmuMemory {
    pthread_mutex_t lock;
    Allocations allocations;
};

/* Unbacked allocations lie above the host's addresses, and within a buffer descriptor's 48 bits. */
static const uint64_t unbacked_start = 1ULL << 47, address_limit = 1ULL << 48;
/* Left after each of our own, so that a short overrun does not land in a neighbour. */
enum { GAP_BYTES = 1 << 16 };

const Allocation *allocation_below(const Allocations *allocations, uint64_t address) {
    size_t low = 0, high = allocations->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)allocations->at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &allocations->at[low - 1] : NULL;
}

static uint64_t end_of(const Allocation *allocation) {
    return (uintptr_t)allocation->start + allocation->bytes;
}

static HeddleStatus insert(Allocations *all, Allocation added) {
    const Allocation *below = allocation_below(all, end_of(&added) - (added.bytes > 0));
    if (below && (end_of(below) > (uintptr_t)added.start || below->start == added.start))
        return fail(HEDDLE_INVALID, "%lu bytes at %p overlap the allocation of %lu bytes at %p",
                    added.bytes, (void *)added.start, below->bytes, (void *)below->start);
    size_t position = below ? (size_t)(below - all->at) + 1 : 0;
    Allocation *grown = realloc(all->at, (all->count + 1) * sizeof *grown);
    if (!grown)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    memmove(grown + position + 1, grown + position, (all->count - position) * sizeof *grown);
    grown[position] = added;
    *all = (Allocations){grown, all->count + 1};
    return HEDDLE_OK;
}

static HeddleStatus add(HeddleEmuMemory *memory, Allocation added) {
    pthread_mutex_lock(&memory->lock);
    HeddleStatus status = insert(&memory->allocations, added);
    pthread_mutex_unlock(&memory->lock);
    return status;
}

static void unmap(const Allocation *allocation) {
    if (allocation->kind == ALLOCATION_OWNED)
        munmap(allocation->start, allocation->bytes + GAP_BYTES);
}

HeddleStatus heddle_emu_memory_create(HeddleEmuMemory **out) {
    *out = calloc(1, sizeof **out);
    if (!*out)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    pthread_mutex_init(&(*out)->lock, NULL);
    return HEDDLE_OK;
}

void heddle_emu_memory_destroy(HeddleEmuMemory *memory) {
    if (!memory)
        return;
    for (size_t i = 0; i < memory->allocations.count; i++)
        unmap(&memory->allocations.at[i]);
    pthread_mutex_destroy(&memory->lock);
    free(memory->allocations.at);
    free(memory);
}

HeddleStatus heddle_emu_allocate(HeddleEmuMemory *memory, size_t bytes, void **out) {
    void *start = bytes >= unbacked_start
                      ? MAP_FAILED
                      : mmap(NULL, bytes + GAP_BYTES, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return fail(HEDDLE_NO_MEMORY, "cannot allocate %zu bytes of emulated memory", bytes);
    Allocation added = {start, bytes, ALLOCATION_OWNED};
    HeddleStatus status = add(memory, added);
    if (status != HEDDLE_OK)
        unmap(&added);
    *out = status == HEDDLE_OK ? start : NULL;
    return status;
}

HeddleStatus heddle_emu_register(HeddleEmuMemory *memory, void *start, size_t bytes) {
    if (!start || (uintptr_t)start > address_limit || bytes > address_limit - (uintptr_t)start)
        return fail(HEDDLE_INVALID, "%zu bytes at %p are not a range of device addresses", bytes,
                    start);
    return add(memory, (Allocation){start, bytes, ALLOCATION_REGISTERED});
}

HeddleStatus heddle_emu_reserve(HeddleEmuMemory *memory, size_t bytes, void **out) {
    pthread_mutex_lock(&memory->lock);
    const Allocation *last = allocation_below(&memory->allocations, address_limit);
    uint64_t start =
        MAX(unbacked_start, last ? (uint64_t)round_up(end_of(last), GAP_BYTES) + GAP_BYTES : 0);
    *out = (void *)start;
    HeddleStatus status =
        start > address_limit || bytes > address_limit - start
            ? fail(HEDDLE_NO_MEMORY, "no room for %zu bytes among device addresses", bytes)
            : insert(&memory->allocations, (Allocation){*out, bytes, ALLOCATION_UNBACKED});
    pthread_mutex_unlock(&memory->lock);
    return status;
}

HeddleStatus heddle_emu_release(HeddleEmuMemory *memory, void *start) {
    pthread_mutex_lock(&memory->lock);
    Allocations *all = &memory->allocations;
    const Allocation *found = allocation_below(all, (uintptr_t)start);
    bool known = found && found->start == start;
    if (known) {
        size_t position = (size_t)(found - all->at);
        unmap(found);
        memmove(all->at + position, found + 1, (--all->count - position) * sizeof *found);
    }
    pthread_mutex_unlock(&memory->lock);
    return known ? HEDDLE_OK : fail(HEDDLE_INVALID, "no allocation starts at %p", start);
}

static Allocation find_below(HeddleEmuMemory *memory, uint64_t address) {
    pthread_mutex_lock(&memory->lock);
    const Allocation *below = allocation_below(&memory->allocations, address);
    Allocation found = below ? *below : (Allocation){0};
    pthread_mutex_unlock(&memory->lock);
    return found;
}

bool heddle_emu_contains(HeddleEmuMemory *memory, const void *start, size_t bytes) {
    Allocation found = find_below(memory, (uintptr_t)start);
    return found.start && allocation_holds(&found, (uintptr_t)start, bytes);
}

bool emu_memory_find(HeddleEmuMemory *memory, uint64_t address, uint64_t *start, uint64_t *bytes) {
    Allocation found = find_below(memory, address);
    *start = (uintptr_t)found.start;
    *bytes = found.bytes;
    return allocation_holds(&found, address, 1);
}

HeddleStatus allocations_copy(HeddleEmuMemory *memory, const Allocation *extra, size_t extra_count,
                              Allocations *out) {
    pthread_mutex_lock(&memory->lock);
    size_t count = memory->allocations.count;
    *out = (Allocations){calloc(count + 1, sizeof *out->at), count};
    if (out->at && count)
        memcpy(out->at, memory->allocations.at, count * sizeof *out->at);
    pthread_mutex_unlock(&memory->lock);
    if (!out->at)
        return fail(HEDDLE_NO_MEMORY, "out of memory");
    for (size_t i = 0; i < extra_count; i++)
        TRY(insert(out, extra[i]));
    return HEDDLE_OK;
}
