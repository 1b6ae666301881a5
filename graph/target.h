/* What passes may know about a GPU. */
#pragma once

#include "heddle/heddle.h"

typedef enum { TARGET_GFX950, TARGET_COUNT } TargetId;

/* One matrix instruction's square result, and the fragments of its operands.
 *
 * With g = lane / rows, a lane holds of each operand the row lane % rows, and of that row the runs
 * of k that start at g * run + i * run * (lanes / rows). Of the result it holds column
 * lane % rows, and runs of rows in the same pattern. */
typedef struct {
    int rows;
    int k;      /* of a fragment */
    int steps;  /* instructions for a pair of fragments; each takes an equal share of both */
    int cycles; /* of one instruction */
    int run[2]; /* for the first operand and the second */
    int result_run;
    HeddleType result;
} MatrixShape;

/* How LDS serves a read: each group of lanes takes a cycle, or more when they collide in a bank. */
typedef struct {
    int banks;
    uint64_t first_group; /* a bit for each lane; the other groups are shifts and mirrors of it */
} BankRule;

typedef struct {
    TargetId id;
    const char *name;
    int cu_count;    /* of the full chip */
    int cache_count; /* L2 caches, to which workgroups are dealt in turn */
    int lanes, max_waves, simds;
    int lane_registers; /* of a SIMD, shared by its waves */
    int lds_bytes;
    int access_bytes;   /* the most that a lane moves in one instruction */
    int copy_alignment; /* that a copy straight to LDS needs */
    int lds_latency_cycles, lds_bytes_per_cycle, l1_bytes_per_cycle;
    int memory_latency_cycles; /* to allow for under load */
    /* False when there is no instruction for these types and rows. */
    bool (*matrix_shape)(HeddleType a, HeddleType b, int rows, MatrixShape *shape);
    /* A transposed read gives each of `transpose_lanes` lanes one column of a block with this many
     * rows, each lane fetching as many elements; 0 when the type has none. */
    int (*transposed_elements)(int bits);
    int transpose_lanes;
    /* Neighbouring lane groups of a product can swap one's odd runs for the other's even ones. */
    bool trades_runs;
    BankRule (*bank_rule)(int bytes);
} Target;

const Target *target_by_id(TargetId id);
/* By architecture name; fails with the names that are known. */
HeddleStatus target_find(const char *name, const Target **target);

extern const Target target_gfx950;
