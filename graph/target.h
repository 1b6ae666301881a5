/* What passes may know about a GPU. */
#pragma once

#include "heddle/heddle.h"

typedef enum { TARGET_GFX950, TARGET_SM90A, TARGET_COUNT } TargetId;

/* One matrix instruction's square result, and the fragments of its operands.
 *
 * With g = lane / rows, a lane holds of each operand the row lane % rows, and of that row the runs
 * of k that start at g * run + i * run * (lanes / rows). Of the result it holds column
 * lane % rows, and runs of rows in the same pattern. */
typedef struct {
    int rows;
    int k;      /* of a fragment */
    int steps;  /* instructions for a pair of fragments; each takes an equal share of both */
    int cycles; /* of one instruction; of a warpgroup's, with 128 columns */
    int run[2]; /* for the first operand and the second */
    int result_run;
    HeddleType result;
    bool needs_k_inner; /* of operands that it reads from LDS */
    bool short_sums;    /* see below */
    /* On a target with warpgroups: each wave has its own instructions for its share of the rows.
     * They take registers, and are not asynchronous. */
    bool by_waves;
} MatrixShape;

/* An instruction with short sums keeps only this many bits after the leading one. Kernels add up
 * this many products so, and then promote that sum to the result's type. */
enum { SHORT_SUM_BITS = 13, SHORT_SUM_TERMS = 128 };

/* How LDS serves a read: each group of lanes takes a cycle, or more when they collide in a bank. */
typedef struct {
    int banks;
    uint64_t first_group; /* a bit for each lane; the other groups are shifts and mirrors of it */
} BankRule;

typedef struct {
    TargetId id;
    const char *name;
    int cu_count;          /* of the full chip */
    int large_cluster_cus; /* of those, how many can run clusters of more than two at once */
    uint32_t grid_threads; /* the most that we launch along x */
    int cache_count;       /* L2 caches, to which workgroups are dealt in turn */
    int lanes, max_waves, simds;
    int lane_registers; /* of a SIMD, shared by its waves */
    int lds_bytes;
    int access_bytes;   /* the most that a lane moves in one instruction */
    int copy_alignment; /* that a copy straight to LDS needs */
    /* Such a copy takes a 64-bit address, and can read just the start of its bytes. */
    bool copies_any_span;
    int lds_latency_cycles, lds_bytes_per_cycle, l1_bytes_per_cycle;
    int memory_latency_cycles; /* to allow for under load */
    int bytes_in_flight;       /* of one CU */
    HeddleType scale_type;     /* of the scales that matrix instructions apply, or none */
    int scale_block;           /* values of k for each of those */
    int matrix_rows;           /* of the smallest matrix instruction */
    /* False when there is no instruction for these types and rows. */
    bool (*matrix_shape)(HeddleType a, HeddleType b, int rows, MatrixShape *shape);
    /* A transposed read gives each of `transpose_lanes` lanes one column of a block with this many
     * rows, each lane fetching as many elements; 0 when the type has none. */
    int (*transposed_elements)(int bits);
    int transpose_lanes;
    /* Neighbouring lane groups of a product can swap one's odd runs for the other's even ones. */
    bool trades_runs;
    BankRule (*bank_rule)(int bytes);
    /* Unless 0, a matrix instruction spans a warpgroup of this many waves, and has any multiple of
     * 8 columns. */
    int matrix_waves;
    /* It runs asynchronously and reads B from LDS, and A from there or from registers. */
    bool matrix_reads_lds;
    /* Unless 0, a TMA unit moves tiles with rows this long between tensors and LDS. */
    int tma_row_bytes;
    bool preloads_arguments; /* a few; the others take as long as any load from memory */
    bool lanes_in_lockstep;  /* so a single wave needs no barrier */
    bool overlaps_launches;  /* a kernel can start before the one before it has ended */
} Target;

/* A workgroup's waves along each axis, unless a program chooses. */
static inline void target_usual_waves(const Target *target, int waves[2]) {
    waves[0] = target->matrix_waves ? target->matrix_waves : 2;
    waves[1] = target->simds / waves[0];
}

/* The axis of a product along which a warpgroup's waves lie, and so its instructions' rows. */
static inline int warpgroup_axis(const Target *target, int waves_0) {
    return target->matrix_waves && waves_0 % target->matrix_waves;
}

/* What each of `resident` workgroups on a CU has for its tiles. The driver takes 1 KiB for every
 * workgroup after the first, and counters need a little. */
static inline int lds_share_bytes(const Target *target, int resident) {
    return (target->lds_bytes + 1024) / resident - 1024 - 512;
}

/* A lane's equal share of the registers, with this many waves on a CU. */
static inline int equal_registers(const Target *target, int waves) {
    return target->lane_registers / ((waves + target->simds - 1) / target->simds) / 8 * 8;
}

/* What a producer keeps if it lends, and else 0. Lanes that copy hold an address for each row. */
enum { PRODUCER_REGISTERS = 32, WIDE_PRODUCER_REGISTERS = 56, MOST_LENT_REGISTERS = 248 };
static inline int kept_registers(bool lends, bool copies_widely) {
    return !lends ? 0 : copies_widely ? WIDE_PRODUCER_REGISTERS : PRODUCER_REGISTERS;
}

/* What each lane of `waves` can have when one more warpgroup, which copies, keeps only a few. */
static inline int lent_registers(const Target *target, int waves, int kept) {
    int warpgroups = waves / target->matrix_waves;
    int all = (warpgroups + 1) * equal_registers(target, waves + target->matrix_waves);
    int each = (all - kept) / warpgroups / 8 * 8;
    return each < MOST_LENT_REGISTERS ? each : MOST_LENT_REGISTERS;
}

/* What each lane of `waves` has beside a wave that copies, with `resident` workgroups on a CU. */
static inline int consumer_registers(const Target *target, int waves, int resident, int kept) {
    return kept ? lent_registers(target, waves, kept)
                : equal_registers(target, (waves + 1) * resident);
}

/* How many of a warpgroup's columns sum in a scratch value at a time, when sums are promoted.
 * Halves read A twice, so they are for when a lane's registers cannot hold the whole beside its
 * sums. */
enum { REGISTERS_BESIDE_SUMS = 12 };
static inline int promoted_columns(int columns, int sums, int registers) {
    bool fits = columns <= 128 || sums + columns / 2 + REGISTERS_BESIDE_SUMS <= registers;
    return fits || columns % 16 ? columns : columns / 2;
}

/* What so many block scales of a lane's columns add. Four of the registers beside the sums are
 * idle while it holds them. */
static inline int block_scale_registers(int scales) {
    return scales > 4 ? scales - 4 : 0;
}

const Target *target_by_id(TargetId id);
/* By architecture name; fails with the names that are known. */
HeddleStatus target_find(const char *name, const Target **target);

extern const Target target_gfx950, target_sm90a;
