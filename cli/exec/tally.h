/* The ledger, added up once the program has ended. Only inside arena_run. */
#pragma once

#include "bindings/preload/ledger.h"
#include "support/arena.h"

/* The calls of one routine that had one outcome. */
typedef struct {
    const char *routine, *reason; /* as in a LedgerEntry */
    uint64_t calls;
} Group;

typedef struct {
    Arena *arena;
    const Ledger *ledger;
    Vec(const LedgerEntry *) entries; /* these and the groups by falling number of calls */
    Vec(Group) groups;
    uint64_t served, forwarded, tuned;
    uint32_t verified, differing; /* problems */
} Tally;

Tally tally_of(Arena *arena, const Ledger *ledger);
