/* Breaks a kernel in one place at a time, to see that the emulator notices. */
#pragma once

#include "heddle/tools.h"

typedef enum {
    LOOSER_VMCNT, /* by one */
    LOOSER_LGKMCNT,
    DROPPED_BARRIER,
    SHORTER_NOP, /* by one */
    MUTATION_KINDS
} Mutation;

typedef struct {
    int tried[MUTATION_KINDS], reported[MUTATION_KINDS];
    int spare_nops; /* not reported, though only one path leads to them */
} Mutants;

/* Mutates what the first workgroup runs, and launches only that one. A mutant is reported if it has
 * a finding or warning that the original lacks. Expects that of a wait's or barrier's mutant
 * exactly when orders.h says that the original is needed. */
Mutants try_mutants(const char *object, size_t size, const char *name, HeddleEmuLaunch launch);
