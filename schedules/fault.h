/* The checker: which constraints of a loop a schedule breaks. */
#pragma once

#include "schedules/timeline.h"

/* Of an op's faults, the one listed first is reported. */
#define FAULT_KINDS(X)                          \
    X(FAULT_NONE, "valid")                      \
    X(FAULT_OUT_OF_ORDER, "out_of_order")       \
    X(FAULT_INSIDE_RUN, "scc_overlap")          \
    X(FAULT_TOO_EARLY, "too_early")             \
    X(FAULT_NEVER_WAITED, "never_waited")       \
    X(FAULT_WAITED_TOO_LATE, "waited_too_late") \
    X(FAULT_MISSING_BARRIER, "missing_barrier") \
    X(FAULT_TOO_LATE, "too_late")               \
    X(FAULT_GAP_TOO_SMALL, "gap_too_small")     \
    X(FAULT_WRONG_INTERLEAVING, "wrong_interleaving")

typedef enum {
#define X(id, name) id,
    FAULT_KINDS(X)
#undef X
} FaultKind;

typedef struct {
    FaultKind kind;
    const Constraint *constraint; /* NULL if the subject only causes a fault of the other */
    uint32_t from, to;            /* the events at its ends */
    uint32_t subject, other; /* the event that is out of place, and the one it conflicts with */
} Fault;

#define NO_OP UINT32_MAX

/* The first by stage, then by the subject's place on the timeline. Unless `culprit` is NO_OP, only
 * faults that can be told as that op's count. */
Fault first_fault(const Timeline *timeline, uint32_t culprit);

/* Where it starts in the first copy. */
bool is_broken(const Timeline *timeline, const Constraint *constraint);

typedef enum {
    PLACE_BAD,   /* the op is the subject of a fault, or splits a pair */
    PLACE_ALONE, /* it is not, but another op is, in a constraint with it */
    PLACE_GOOD,  /* it is in no fault, though others may be, as when a wait counts differently */
    PLACE_VALID  /* there is no fault at all */
} Placement;

Placement judge_placement(const Timeline *timeline, uint32_t op);

static inline uint32_t span_done_event(const Timeline *timeline, const Fault *span) {
    return span->constraint->issue_suffices ? span->from : timeline->events.at[span->from].done;
}

/* Where the earlier op is done, if the fault turns on that; else NO_EVENT. */
static inline uint32_t fault_done_event(const Timeline *timeline, const Fault *fault) {
    bool matters = fault->kind == FAULT_TOO_EARLY || fault->kind == FAULT_WAITED_TOO_LATE ||
                   fault->kind == FAULT_MISSING_BARRIER;
    return matters && fault->constraint ? span_done_event(timeline, fault) : NO_EVENT;
}

/* The quad-cycles between two events. */
static inline int32_t gap_between(const Timeline *timeline, uint32_t from, uint32_t to) {
    return (int32_t)(timeline->events.at[to].start_time - timeline->events.at[from].start_time) - 1;
}
