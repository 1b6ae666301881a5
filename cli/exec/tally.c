#include "cli/exec/tally.h"

#include <stdlib.h>
#include <string.h>

static int falling(uint64_t left, uint64_t right) {
    return (left < right) - (left > right);
}

static int compare_entries(const void *left, const void *right) {
    const LedgerEntry *a = *(const LedgerEntry *const *)left,
                      *b = *(const LedgerEntry *const *)right;
    return falling(a->calls, b->calls)     ?: falling(a->gemm.m, b->gemm.m)
           ?: falling(a->gemm.n, b->gemm.n) ?: falling(a->gemm.k, b->gemm.k)
           ?: falling((uintptr_t)a, (uintptr_t)b);
}

static int compare_groups(const void *left, const void *right) {
    const Group *a = left, *b = right;
    return falling(a->calls, b->calls) ?: strcmp(a->routine, b->routine) ?: strcmp(a->reason, b->reason);
}

static void count(Tally *tally, const char *routine, const char *reason, uint64_t calls) {
    if (!calls)
        return;
    *(*reason ? &tally->forwarded : &tally->served) += calls;
    VEC_EACH (group, tally->groups)
        if (strcmp(group->routine, routine) == 0 && strcmp(group->reason, reason) == 0) {
            group->calls += calls;
            return;
        }
    vec_push(tally->arena, tally->groups, (Group){routine, reason, calls});
}

Tally tally_of(Arena *arena, const Ledger *ledger) {
    Tally tally = {arena, ledger};
    for (size_t i = 0; i < LEDGER_ENTRIES; i++) {
        if (!ledger->keys[i] || !ledger->entries[i].is_written || !ledger->entries[i].calls)
            continue;
        /* A copy, since processes that the program left behind may still be counting. */
        LedgerEntry *entry = arena_copy(arena, &ledger->entries[i], 1, sizeof *entry);
        vec_push(arena, tally.entries, entry);
        count(&tally, entry->routine, entry->reason, entry->calls);
        tally.tuned += entry->is_tuned && !*entry->reason ? entry->calls : 0;
        tally.verified += entry->comparison.samples > 0;
        tally.differing += entry->comparison.failures > 0;
    }
    count(&tally, "any routine", "", ledger->unlisted_served);
    count(&tally, "any routine", "too many different problems to list", ledger->unlisted_forwarded);
    if (tally.entries.count) {
        qsort((void *)tally.entries.at, tally.entries.count, sizeof *tally.entries.at,
              compare_entries);
        qsort(tally.groups.at, tally.groups.count, sizeof *tally.groups.at, compare_groups);
    }
    return tally;
}
