/* Issues the traced instructions of the waves on one CU, slot by slot. */
#pragma once

#include "emulator/timing/trace.h"

/* Copies of one workgroup, which pass through a CU. */
typedef struct {
    const Trace *trace;
    uint32_t resident;   /* at once */
    uint32_t workgroups; /* in all; each that ends makes room for the next */
    double busy_cus;     /* CUs as busy as this one, with which it shares the way to memory */
    double busy_in_xcd;  /* those of them in its XCD, if more than an even share */
    HeddleInstructionTime *account; /* by index; is added to, over all waves; may be NULL */
    bool record_events;
} CuJob;

typedef struct {
    double cycles;     /* of the traces as they are */
    double cut_cycles; /* of the iterations cut from them */
    /* In the windows of the main loop, weighted: how long they took, and for how long they held a
     * matrix core, summed over the cores. */
    double steady_cycles, steady_matrix_cycles;
    Vec(HeddleTimelineEvent) events;
} CuTime;

CuTime cu_run(Model *model, const CuJob *job);

/* The busiest CU in a round of `workgroups`. */
CuJob round_of(const Model *model, const Trace *trace, uint64_t workgroups);
/* The cycles that another such round adds to one that took `first`. */
double following_round(Model *model, CuJob round, const CuTime *first);
