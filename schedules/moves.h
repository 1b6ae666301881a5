/* What moving one entry would do: where it may go, and which one's move did the harm. */
#pragma once

#include "schedules/fault.h"

/* An entry on one code path, and on the others that share its list of slots. */
typedef struct {
    const CustomSchedule *schedule;
    const LoopGraph *graph;
    uint32_t path, op;
} Movable;

typedef struct {
    Vec(int32_t) slots;  /* rising */
    Placement placement; /* the best that any slot gives it; at least PLACE_ALONE */
} LegalSlots;

LegalSlots find_legal_slots(Movable entry);

/* The entry that has left its usual slot and can mend `fault` by moving alone; else its op is
 * NO_OP. `timeline` is of the faulty path. */
Movable find_culprit(const LoopGraph *graph, const Timeline *timeline, uint32_t path,
                     const Fault *fault);
