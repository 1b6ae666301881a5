/* What one workgroup may rely on of another's accesses to memory.
 *
 * Raising a flag leaves a release there: how far each wave of the workgroup had got, and all that
 * the raising wave had itself learned. Reading the flag acquires it. Releases form a graph that
 * only grows, so what a wave knows is one node of it. Only kernels that run on one thread have any.
 */
#pragma once

#include "emulator/checks.h"

#include <stdatomic.h>

/* One access. Workgroups count from 1 here, so that zero stands for none. */
typedef struct {
    uint32_t workgroup, sequence;
    uint32_t instruction : 24, wave : 8;
    uint32_t release; /* that a write left */
} GlobalStamp;

typedef struct {
    uint32_t workgroup, wave, sequence; /* the write that raised the flag */
    uint32_t completed[MAX_WAVES], flushed[MAX_WAVES];
} Release;

typedef struct {
    uint32_t parents[2];
    const Release *release; /* or NULL, where it only joins its parents */
    uint64_t last_search;
} OrderNode;

enum { DIRECTORY_BITS = 10, DIRECTORY_LEVELS = 4 };

typedef struct {
    _Atomic(void *) entries[1 << DIRECTORY_BITS];
} Directory;

struct GlobalOrder {
    Directory pages;
    Vec(OrderNode) nodes; /* node n is at n - 1, and 0 is knowing nothing */
    Vec(uint32_t) stack;
    uint64_t searches;
    struct {
        uint32_t node;
        const Release *release;
    } last_found;
    uint32_t last_release;
};

/* The release for the write that the wave is issuing, on top of `earlier`. */
uint32_t order_release(EmuWave *wave, uint32_t earlier);
/* Takes effect once the wave has waited for the load that it is issuing. */
void order_acquire(EmuWave *wave, uint32_t node);

/* Whether `node` tells that the access has completed, or even that it has been written back. */
bool order_covers(EmuWave *wave, uint32_t node, GlobalStamp access, bool written_back);
