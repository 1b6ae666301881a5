/* The graph of constraints of a main loop: all that the checker knows of it. A source, such as
 * tensilelite.h, describes each op of a CustomSchedule and what must come before what.
 *
 * The checker lays several copies of the loop end to end, so that constraints between iterations
 * show, and so do the last iterations, which leave some ops out. Where hazard gaps are inserted
 * after scheduling, a source simply gives none. */
#pragma once

#include "support/arena.h"

typedef enum { COUNTER_NONE, COUNTER_LDS, COUNTER_GLOBAL, COUNTER_COUNT } Counter;

enum { MAX_LOOP_COPIES = 16, ALL_COPIES = (1 << MAX_LOOP_COPIES) - 1 };

typedef struct {
    const char *label; /* in pictures; NULL: its stream and index */
    uint16_t copies;   /* a bit for each copy of the loop that has it */
    bool is_barrier;
    /* With a counter, an op is done at the first wait that completes it; else where it issues. */
    Counter counter;
    /* A wait completes all earlier ops of a counter but the latest `left`. */
    struct {
        bool set;
        uint32_t left;
    } waits[COUNTER_COUNT];
    /* Times are in quad-cycles. Matrix ops that keep the unit for different times differ in kind.
     */
    uint32_t issue_time, matrix_unit_time;
    uint32_t
        clobbers; /* a bit, of the source's choosing, for each shared register that it writes */
} LoopOp;

typedef struct {
    const char *name;
    bool named_in_messages;
    uint32_t wait_shift[COUNTER_COUNT]; /* taken off what each wait leaves, down to 0 */
} LoopCopy;

/* Each says that `to` needs `from`. They differ in which op a verdict is about. */
typedef enum {
    STREAM_ORDER, /* `to` issues after `from`, the entry before it in its stream */
    PREREQUISITE, /* `to` issues after `from` is done, or else is too early */
    DEADLINE,     /* `from` is done before `to` issues, or else is too late */
    PAIR,         /* `from` is wrongly interleaved if an op between the two clobbers `held` */
    RUN           /* an op between the two that clobbers `held` is itself out of place */
} ConstraintKind;

typedef struct {
    ConstraintKind kind;
    uint32_t from, to;
    uint32_t distance;      /* `to` is this many copies later */
    uint16_t exempt_copies; /* those where the op in question is free of it */
    uint8_t stage;          /* a fault of an earlier stage is reported first, wherever it lies */
    bool needs_barrier;     /* between `from` being done and `to` */
    uint32_t gap;           /* of a DEADLINE: quad-cycles that must pass between the two */
    uint32_t held;
    bool issue_suffices; /* `from` need not be done */
    const char *reason;  /* NULL, or a sentence to add to the verdict */
} Constraint;

typedef struct {
    LoopOp *ops; /* numbered as in the CustomSchedule */
    Vec(Constraint) constraints;
    LoopCopy copies[MAX_LOOP_COPIES];
    uint32_t copy_count;
    /* By op, where it would be had nobody moved it. With these the paths run side by side, and a
     * verdict is about the op whose move did the harm. Without, the constraint says which it is. */
    const int32_t *usual_slots;
} LoopGraph;
