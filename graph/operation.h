/* What a node of a kernel's control graph does.
 *
 * As built, an operation works on a whole tile for a whole workgroup. After unrolling it is one
 * instruction's worth for one wave. Handles index the graph's arrays, where 0 is none. */
#pragma once

#include "graph/control.h"
#include "graph/coordinates.h"

typedef struct {
    uint16_t index;
} TileId;
typedef struct {
    uint16_t index;
} ValueId;
typedef struct {
    uint16_t index;
} BufferId;

/* Some of the elements that a lane holds; before unrolling, with a count of 0, all of them. */
typedef struct {
    ValueId value;
    uint16_t first, count;
} Slice;

enum { MBARRIER_BYTES = 8, MAX_BUFFERS = 31, MAX_STAGES = 8, ALL_DISTANCES = MAX_STAGES + 1 };

typedef struct {
    ExprId count; /* at least 1 */
    DimId counter;
    /* None, or an index that advances with the counter, but wraps at its size and keeps its place
     * from one run of the loop to the next; and one that flips between 0 and 1 at each wrap. */
    DimId ring, lap;
    bool over_k; /* its iterations may run in any order, so it can be pipelined */
} Loop;

/* A wave runs the body if the condition holds for any of its lanes. Without a condition, the test
 * is whether the operand, one i32 in each lane, is positive. */
typedef struct {
    ExprId condition;
    int element;     /* the index that the element dimension has in the condition */
    bool one_lane;   /* only one lane of the wave runs the body */
    bool first_step; /* it chooses between the copies of a K loop's first step and the others' */
} Conditional;

/* Where an access goes. Until addresses are lowered these mention derived dimensions. */
typedef struct {
    /* A lane touches base + offset if `guard` holds and all its bytes are below `limit`; otherwise
     * it reads zeros or writes nothing. A 64-bit offset has no limit. */
    ExprId base, limit, offset, guard;
    /* Of a load that repeats part of a wider one: the lanes that one left zero. The others have the
     * element already, and need not load it. */
    ExprId missing;
    ExprId length;     /* none, or how many of its bytes a copy reads; the rest become zeros */
    ExprId active;     /* none, or the lanes that touch LDS */
    ExprId lds_offset; /* of a CopyToLDS, that of lane 0; the other lanes follow it */
} Address;

/* A load, store, atomic or copy that each lane makes for itself. */
typedef struct {
    Address address;
    int element;  /* the index that the element dimension has in the address */
    int elements; /* that a lane moves; of a CopyToLDS, its instructions */
    int width;    /* elements in one instruction */
    int bytes;    /* likewise; 0 until it has an address */
    bool transposed;
    /* Runs are less than a word, so neighbouring lanes read the same bytes and each keeps its own.
     */
    bool broadcast;
    /* None, or the column of its buffer that a LoadLDS reads, into a value that is a vector. */
    ExprId column;
    /* Of a StoreLDS to the cluster's first workgroup: what counts its bytes there. */
    BufferId mbarrier;
    ExprId mbarrier_offset;
    /* Accesses that straddle the tensor's edge are made again, element by element. */
    struct {
        ExprId lanes;          /* whose accesses do */
        ExprId guard, missing; /* for one element */
    } straddle;
} Access;

/* A copy of TMA tiles, which one lane starts. */
typedef struct {
    ExprId corner[3]; /* along a row, across rows, and in the batch */
    ExprId map;       /* the byte of the arguments at which the tensor map lies */
    ExprId active;    /* none, or whether it runs */
    ExprId receivers; /* none, or a bit for each workgroup of the cluster that it writes to */
    ExprId lds_offset, mbarrier_offset;
    BufferId mbarrier;            /* counts the bytes that arrive in LDS */
    int element, elements, bytes; /* as of an Access, with a TMA tile as the element */
} TmaCopy;

/* A Multiply's operands. An instruction that gives a lane two rows has a slice for each. */
enum {
    MULTIPLY_A,
    MULTIPLY_B,
    MULTIPLY_SCALE_A,
    MULTIPLY_SCALE_B,
    MULTIPLY_A_SECOND_ROW,
    MULTIPLY_OPERANDS
};

/* result(i, j) += the sum over k of A(i, k) * B(j, k). */
typedef struct {
    bool overwrites;     /* = in place of += */
    Slice second_row;    /* of the result */
    BufferId buffers[2]; /* for A and B: none, or where the instruction reads it in LDS */
    ExprId lds_offsets[2];
    int k_begin, k_end; /* unless 0, the part of a wave's k that it sums over */
} Multiply;

/* Evaluates the formula for each element, and rounds to the result's type; to E8M0, its
 * magnitude upward. */
typedef struct {
    ExprId formula;
    int element; /* the index that the element dimension has in it */
} Assign;

typedef enum {
    ACROSS_WORKGROUP,
    ACROSS_WAVE,
    WITHIN_LANE,
    ACROSS_K,      /* along no axis: it combines the copies of the waves that share K */
    EARLIER_WAVES, /* each wave gets the sum of those before it along the axis */
    ACROSS_CLUSTER /* along none: the first workgroup gets the sum of a cluster that shares K */
} ReduceScope;

static inline bool scope_has_axis(ReduceScope scope) {
    return scope != ACROSS_K && scope != ACROSS_CLUSTER;
}

/* Combines the formula's values along an axis, or within the result's blocks, in a fixed order. */
typedef struct {
    ExprId formula;
    uint8_t combine; /* EXPR_ADD, EXPR_MIN or EXPR_MAX */
    uint8_t scope;   /* ReduceScope */
    int axis;
} Reduce;

/* Each lane gets the operand of the lane whose number differs in these bits. */
typedef struct {
    int lane_bits;
} Shuffle;

/* Each element becomes its own index in the tile, along an axis. */
typedef struct {
    int axis;
} Position;

/* From here on, the dimension's index is the operand, an i32 that all lanes agree on. */
typedef struct {
    DimId dim;
} ReadScalar;

/* What a Wait waits for, a Signal announces, or a Barrier holds together. */
typedef enum {
    /* Wait: for the accesses that it has Carried edges from. Barrier: all waves but producers. */
    SYNC_LDS,
    SYNC_MEMORY,    /* Wait: for all the wave's accesses to memory. Barrier: as above */
    SYNC_RELEASE,   /* Signal: other workgroups can see the wave's finished stores */
    SYNC_ACQUIRE,   /* Signal: later loads see what other workgroups have released */
    SYNC_WARPGROUP, /* Barrier: the waves of one matrix instruction */
    SYNC_CLUSTER,   /* Barrier: all waves of the cluster, once mbarriers are reset */
    /* An mbarrier ends a phase when a number of Signals, and the bytes they announce, have come. */
    SYNC_RESET,      /* Signal: sets that number to `value` */
    SYNC_PHASE,      /* Wait: for phase `value` to end. Signal: lane i arrives in workgroup i */
    SYNC_BYTES,      /* Signal: the wave arrives, and announces `value` bytes */
    SYNC_COPIES,     /* Signal: each lane arrives, once its copies to LDS have */
    SYNC_MULTIPLIES, /* Wait: until at most `pending` unbroken runs of Multiplies are left */
    SYNC_TMA_STORES, /* Wait: until at most `pending` copies have yet to read LDS */
    SYNC_REGISTERS,  /* Signal: from here on, each lane of the warpgroup has `value` registers */
    SYNC_KERNELS     /* Wait: for the stream's earlier kernels. Signal: the next may start */
} SyncKind;

/* The LDS accesses that a Wait is put there for: those of its own K step, and of all before it.
 * Ordering memory turns this into Carried edges, which alone decide what it waits for. */
typedef struct {
    uint32_t buffers; /* a bit for each */
    bool reads, writes;
} Handover;

typedef struct {
    uint8_t kind; /* SyncKind */
    int pending;
    Handover handover;
    ExprId value;
    ExprId active, lds_offset; /* of an mbarrier, which is the operation's buffer */
} Sync;

/* Past the first MULTIPLY_OPERANDS, operands end at one that is none. */
enum { MAX_OPERANDS = 16 };

typedef struct {
    /* What it writes and reads. */
    Slice result, operands[MAX_OPERANDS];
    TileId tile;
    BufferId buffer;

    /* In a K loop. It works for the iteration `distance` ahead; in the loop's prologue, for number
     * `distance`, as the loop's `original` would in an iteration before the first. */
    DimId counter;
    int distance;
    NodeId original;
    ExprId iteration; /* stands for the counter in its expressions */
    ExprId stage;     /* of its buffers */
    ExprId enabled;   /* none, or whether it touches memory at all */

    uint32_t position; /* in the order that the passes intend, once bodies are no longer chains */

    union {
        Access access;
        TmaCopy tma;
        Loop loop;
        Conditional conditional;
        Multiply multiply;
        Assign assign;
        Reduce reduce;
        Shuffle shuffle;
        Position place;
        ReadScalar scalar;
        Sync sync;
    };
} Operation;

#define EACH_OPERAND(slice, operation)                                                     \
    for (__auto_type slice = &(operation)->operands[0];                                    \
         slice < (operation)->operands + MULTIPLY_OPERANDS || slice->value.index; slice++) \
        if (slice->value.index)

/* The slices that an operation reads, and then those that it writes. */
typedef struct {
    int reads, count;
    Slice at[MAX_OPERANDS + 2];
} SliceUses;

void operation_slices(OpKind kind, const Operation *operation, SliceUses *uses);

/* Points at every expression of the payload, none or not. */
typedef struct {
    int count;
    ExprId *at[12];
} PayloadExprs;

PayloadExprs operation_exprs(OpKind kind, Operation *operation);

/* A bit for each buffer that it reads, or that it writes. */
uint32_t operation_buffers(OpKind kind, const Operation *operation, bool written);

/* The value that it loads, stores or computes. */
static inline Slice operation_data(const Operation *operation) {
    return operation->result.value.index ? operation->result : operation->operands[0];
}
