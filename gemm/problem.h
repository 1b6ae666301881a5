/* A GEMM request, checked and with every default filled in. */
#pragma once

#include "gemm/operand_table.h"

enum { FULL_ALIGNMENT = 16 };

/* An operand as it lies in memory, in columns `ld` elements apart. A column of pre-swizzled scales
 * has those of SWIZZLED_ROWS rows, padding included. */
typedef struct {
    HeddleType type;
    uint8_t role, shape;          /* OperandRole, OperandShape */
    uint16_t inner;               /* which of its two axes runs down a column */
    int32_t block;                /* how many values of k share an element */
    int32_t row_block;            /* of SHAPE_BLOCKS: how many along its axis 0 do */
    int64_t rows, columns, batch; /* the batch is 1 when it is shared */
    int64_t ld, stride;
} Storage;

/* Equal requests have equal bytes, padding included. */
typedef struct {
    /* `epilogue` is NULL; alignments are powers of two up to 16; k is 0 when alpha is, unless a
     * bias gradient sums A or B; an alpha or beta on the device is 1; strides
     * are 0 when the batch is 1, and an empty batch has become m = 0. What cannot matter is zero:
     * A's and B's scales with k, C's scale with beta, activation_arg without a clamp,
     * fast_accumulation without fp8. */
    HeddleGemm gemm;
    HeddleEpilogue epilogue;
    Storage operands[GEMM_OPERAND_COUNT]; /* zeroed where it is not used */
} Problem;

static inline int64_t gemm_size(const HeddleGemm *gemm, GemmAxis axis) {
    return axis == AXIS_M ? gemm->m : axis == AXIS_N ? gemm->n : gemm->k;
}

/* These copy a struct from a caller whose header may be of another version. */
HeddleStatus gemm_read(const HeddleGemm *given, HeddleGemm *gemm);
HeddleStatus config_read(const HeddleConfig *given, HeddleConfig *config);

HeddleType usual_compute_type(HeddleType input);
/* Few enough that an offset in bits, of any type, fits in 63. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

/* Refuses a finite alpha or beta that the kernel would get as an infinity. */
HeddleStatus coefficients_check(const HeddleGemm *gemm, double alpha, double beta);

/* Refuses what no target could run: bad sizes, leading dimensions or types, byte counts that
 * overflow, a zero stride_d with a batch. */
HeddleStatus problem_from_gemm(const HeddleGemm *gemm, Problem *problem);
