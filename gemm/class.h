/* Everything that decides a GEMM kernel's code. Equal classes have equal bytes, padding included,
 * and hold no pointer, so a class is a cache key in memory and on disk. */
#pragma once

#include "graph/target.h"
#include "heddle/heddle.h"

/* In the order of HeddleOperands. */
typedef enum {
    GEMM_A,
    GEMM_B,
    GEMM_C,
    GEMM_D,
    GEMM_BIAS,
    GEMM_SCALE_A,
    GEMM_SCALE_B,
    GEMM_SCALE_C,
    GEMM_SCALE_D,
    GEMM_INPUT, /* the first of the epilogue's */
    GEMM_OPERAND_COUNT = GEMM_INPUT + HEDDLE_MAX_EPILOGUE_INPUTS
} GemmOperand;

typedef enum {
    PART_WHOLE,   /* each workgroup finishes one tile */
    PART_PARTIAL, /* workgroups share the tiles' K steps, and leave their sums in the workspace */
    PART_REDUCE,  /* adds those sums in a fixed order, and finishes the tiles */
    PART_REPACK   /* copies a factor to the workspace, for a copy engine to read */
} GemmPart;

/* The first four are HeddleInputShape's. */
typedef enum {
    SHAPE_SCALAR,
    SHAPE_PER_ROW,
    SHAPE_PER_COLUMN,
    SHAPE_MATRIX,
    SHAPE_SWIZZLED
} OperandShape;

typedef enum {
    LD_NEAR,
    LD_NARROW, /* less than one wide access */
    LD_FAR     /* a tile spans 2 GiB or more */
} LdClass;

typedef struct {
    uint8_t type;    /* HeddleType; none: this kernel does not use the operand */
    uint8_t shape;   /* OperandShape */
    uint8_t pitch;   /* LdClass */
    uint8_t aligned; /* every line starts where a copy straight to LDS can */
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
    uint8_t target;       /* TargetId */
    uint8_t part;         /* GemmPart */
    uint8_t waves[2], matrix_rows, stages;
    uint8_t k_inner[2]; /* whether k is the contiguous axis of A, and of B */
    uint8_t split_tf32;
    uint8_t sum_type, finish_type; /* HeddleType of the accumulators, and of the epilogue */
    uint8_t narrow_products;       /* A and B have 8 bits or fewer */
    uint8_t exact_integers;        /* nothing may be rounded before D saturates */
    uint8_t batched;
    uint8_t sliced; /* m and n are those of a part of the problem */
    uint8_t banded; /* tiles are walked in bands; otherwise the grid is m by n by batch */
    uint8_t scales_by_alpha;
    uint8_t activation; /* HeddleActivation */
    uint8_t bundles_scales;
    /* For a target with a copy engine. */
    uint8_t boxed; /* a bit for each operand that it moves; with A's, workgroups take many tiles */
    uint8_t cluster_log2[2]; /* of the workgroups along m and n that share their factors */
    uint8_t resident;        /* workgroups on a CU; 0 means 1 */
    uint8_t lends_registers; /* the wave that copies does, to the others */
    uint8_t stages_result;   /* D goes through LDS */
    uint8_t read_once[2];    /* of A and B: no tile is read by two clusters */
    uint8_t schedule[SCHEDULE_ID_BYTES]; /* the hash of a custom schedule's file, or zeros */
    OperandClass operands[GEMM_OPERAND_COUNT];
    HeddleEpilogue epilogue;
} GemmClass;

/* Whether A or B (side 0 or 1) has block scales. */
static inline bool gemm_has_block_scale(const GemmClass *kernel, int side) {
    return kernel->operands[GEMM_SCALE_A + side].type == HEDDLE_E8M0;
}

/* "a", "bias", "scaleA", "input0"... */
const char *gemm_operand_name(GemmOperand operand);

static inline bool gemm_uses_tma(const GemmClass *kernel, GemmOperand operand) {
    return kernel->boxed >> operand & 1;
}

/* Of A, B or D: the elements along each axis that the copy engine moves at a time. */
void gemm_tma_tile(const GemmClass *kernel, GemmOperand operand, int box[2]);
int gemm_result_tma_rows(int group_columns);

/* How many lines a tile of a matrix operand has. */
int gemm_tile_rows(const GemmClass *kernel, GemmOperand operand);
