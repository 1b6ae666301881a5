/* Everything that decides a GEMM kernel's code. Equal classes have equal bytes, padding included,
 * and hold no pointer, so a class is a cache key in memory and on disk. */
#pragma once

#include "gemm/operand_table.h"
#include "graph/target.h"

typedef enum {
    PART_WHOLE,   /* multiplies whole tiles, and finishes them */
    PART_PARTIAL, /* multiplies some K steps of tiles, and leaves the sums in the workspace */
    PART_REDUCE,  /* adds those sums in a fixed order, and finishes the tiles */
    PART_REPACK,  /* copies A or B into aligned rows of the workspace */
    PART_SUM,     /* adds up the rows of a matrix; without one, writes zeros */
    PART_SORT,    /* puts a layer's tokens in the order of their experts */
    PART_COMBINE  /* adds up what each token's experts gave */
} GemmPart;

/* Whether its C and D stand for other operands. */
static inline bool part_is_apart(GemmPart part) {
    return part == PART_REPACK || part == PART_SUM;
}

/* Which workgroup takes which tiles. All but the first number tiles in bands. */
typedef enum {
    TILES_GRID,       /* one each, by a grid of m by n by batch */
    TILES_BANDED,     /* one each */
    TILES_PERSISTENT, /* of W workgroups or clusters, number w takes w, w + W... */
    TILES_SPLIT,      /* each takes a part of one tile's K steps, or the last parts of several */
    TILES_IN_LANES,   /* each lane takes a matrix of the batch, and its elements one by one */
    TILES_GROUPED     /* groups of columns, one after another, by their ends or counts in memory */
} TilePolicy;

typedef enum {
    LD_NEAR,
    LD_NARROW, /* less than one wide access */
    LD_FAR     /* a tile spans 2 GiB or more */
} LdClass;

/* Zeroed if the kernel does not use the operand. */
typedef struct {
    uint8_t type, role, shape, inner, block; /* as in its Storage */
    uint8_t row_block;                       /* likewise */
    uint8_t in_words, has_long_words;        /* as of a Tensor */
    uint8_t ld_class;
    uint8_t aligned; /* every row starts where a copy straight to LDS can */
    uint8_t by_tma;
    uint8_t staged;     /* a result that goes through LDS */
    uint8_t strided;    /* each matrix of the batch, or each group, has its own */
    uint8_t in_array;   /* or has a pointer of its own */
    uint8_t has_halves; /* for gates and for ups */
    uint8_t indices;    /* 0, or the GemmOperand that its columns are found by */
    uint8_t repeats;    /* a tile has one column, so a divisor alone moves its origin */
    uint8_t ld_log2; /* of a near operand with indices: its leading dimension is at most 2^this */
} OperandClass;

enum {
    /* Leaves room in 32 bits for a tile that hangs over the edge. */
    MAX_GEMM_SIZE = INT32_MAX - 0xFFFF,
    /* The tile of a kernel that multiplies nothing. */
    FINISH_TILE_M = 64,
    FINISH_TILE_N = 16,
    /* This many products of i8 cannot overflow an i32. Longer sums are carried on in f64. */
    MAX_I32_SUM_TERMS = INT32_MAX / (128 * 128),
    SCHEDULE_ID_BYTES = 16
};

typedef struct {
    uint16_t tile[3];     /* m, n, k */
    uint16_t multiple[3]; /* powers of two that m, n and k are known to be multiples of */
    uint16_t run_steps;   /* unless 0, so many K steps are summed apart, then added to a total */
    uint16_t group_unit, gather_divisor;
    uint8_t target;      /* TargetId */
    uint8_t part;        /* GemmPart */
    uint8_t policy;      /* TilePolicy */
    uint8_t caches;      /* L2 caches that workgroups are dealt to, unless tiles follow the grid */
    uint8_t pairs_tiles; /* a band is walked two columns at a time */
    uint8_t grouping, groups_along_k, wide_groups;
    uint8_t groups_log2; /* of the most that there can be, by ends or counts */
    uint8_t top_k;       /* of a layer that is sorted or combined */
    uint8_t persists;    /* under TILES_GROUPED, a workgroup may take several tiles */
    /* With a gate, the tile and m count D's rows, and each has a sum in both halves of A. */
    uint8_t gate, gate_has_limit, gates_interleave;
    uint8_t waves[3], matrix_rows, stages;
    uint8_t split_tf32, rounds_to_tf32;
    uint8_t keeps_short_sums;      /* and does not promote them */
    uint8_t batch_invariant;       /* a result's bits depend on neither the tile nor n */
    uint8_t descends_k;            /* as in a Graph */
    uint8_t sum_type, finish_type; /* HeddleType of the accumulators, and of the epilogue */
    uint8_t narrow_products;       /* A and B have 8 bits or fewer */
    uint8_t exact_integers;        /* nothing may be rounded before D saturates */
    uint8_t batched;
    uint8_t sliced;         /* m and n are those of a part of the problem */
    uint8_t fills_tiles[2]; /* m and n do, so a reduction over a tile needs no mask */
    uint8_t leaves_tiles;   /* the last ones, to a launch that splits them */
    uint8_t scales_by_alpha, alpha_may_be_zero;
    uint8_t activation; /* HeddleActivation */
    uint8_t bundles_scales, pads_six_bits;
    uint8_t cluster_log2[3]; /* of the workgroups along m and n that share operands, or along k */
    uint8_t resident;        /* workgroups on a CU; 0 means 1 */
    uint8_t lends_registers; /* the wave that copies does, to the others */
    uint8_t ping_pong;
    uint8_t read_once[2];                /* of A and B: no tile is read by two clusters */
    uint8_t schedule[SCHEDULE_ID_BYTES]; /* the hash of a custom schedule's file, or zeros */
    OperandClass operands[GEMM_OPERAND_COUNT];
    HeddleEpilogue epilogue;
} GemmClass;

/* Whether A or B (side 0 or 1) has block scales. */
static inline bool gemm_has_block_scale(const GemmClass *kernel, int side) {
    return kernel->operands[GEMM_SCALE_A + side].role == ROLE_BLOCK_SCALE;
}

static inline int class_cluster(const GemmClass *kernel) {
    return 1 << (kernel->cluster_log2[0] + kernel->cluster_log2[1] + kernel->cluster_log2[2]);
}

static inline int class_halves(const GemmClass *kernel) {
    return kernel->gate ? 2 : 1;
}

/* The operand's axis that is cut off at the group's end by its tensor map, or -1. A load can run on
 * into the next group's columns, which reach no result that is stored. */
int gemm_ragged_map_axis(const GemmClass *kernel, GemmOperand operand);

/* How many stored rows a tile of a matrix operand has. */
int gemm_tile_rows(const GemmClass *kernel, GemmOperand operand);

/* The elements along each of the operand's axes that TMA moves at a time. */
void gemm_tma_tile(const GemmClass *kernel, GemmOperand operand, int tma_tile[2]);
