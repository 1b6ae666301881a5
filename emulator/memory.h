/* The allocations that a launch may touch. */
#pragma once

#include "heddle/tools.h"

typedef enum {
    ALLOCATION_OWNED,
    ALLOCATION_REGISTERED,
    ALLOCATION_UNBACKED,
    ALLOCATION_CONSTANT /* kernel arguments and the code object */
} AllocationKind;

typedef struct {
    char *start;
    uint64_t bytes;
    AllocationKind kind;
} Allocation;

/* In order of address. */
typedef struct {
    Allocation *at;
    size_t count;
} Allocations;

/* A copy from malloc, unaffected by what other threads do later, with `extra` added. */
HeddleStatus allocations_copy(HeddleEmuMemory *memory, const Allocation *extra, size_t extra_count,
                              Allocations *out);

/* The allocation around an address, if there is one. */
bool emu_memory_find(HeddleEmuMemory *memory, uint64_t address, uint64_t *start, uint64_t *bytes);

/* The last one that starts at or below `address`, which it need not contain; or NULL. */
const Allocation *allocation_below(const Allocations *allocations, uint64_t address);

/* Whether it holds what the caller put there. */
static inline bool allocation_is_backed(const Allocation *allocation) {
    return allocation->kind == ALLOCATION_OWNED || allocation->kind == ALLOCATION_REGISTERED;
}

static inline bool allocation_holds(const Allocation *allocation, uint64_t address,
                                    uint64_t bytes) {
    return allocation && bytes <= allocation->bytes &&
           address - (uintptr_t)allocation->start <= allocation->bytes - bytes;
}
