/* A and B seen alike, as rows of k elements: those of op(A), and the columns of op(B). */
#pragma once

#include "gemm/operands.h"

/* MX formats, as checks know them apart from the compiler. */
enum { SCALE_BLOCK_LENGTH = 32 };

typedef struct {
    Storage matrix, scales;
    HeddleScale scale_mode;
    bool k_is_contiguous;
    int64_t count, k;
    Storage zero_points;
    HeddleType widened_to; /* none, or the type that scaled elements are rounded to */
} RowLayout;

/* `operand` is GEMM_A or GEMM_B. */
RowLayout row_layout(const Problem *problem, GemmOperand operand);

static inline bool has_block_scales(const RowLayout *layout) {
    return layout->scale_mode >= HEDDLE_SCALE_BLOCK;
}

int64_t row_element_index(const RowLayout *layout, int64_t row, int64_t k, int64_t batch);
int64_t row_scale_index(const RowLayout *layout, int64_t row, int64_t block, int64_t batch);

/* How many rows, and how many values of k, share a scale. */
static inline int scale_rows(const RowLayout *layout) {
    return layout->scale_mode == HEDDLE_SCALE_BLOCKWISE ? layout->scales.row_block : 1;
}

static inline int scale_length(const RowLayout *layout) {
    return layout->scale_mode == HEDDLE_SCALE_BLOCKWISE ? layout->scales.block : SCALE_BLOCK_LENGTH;
}

/* What a code has subtracted where there are no zero points. */
static inline double usual_zero_point(const RowLayout *layout) {
    return layout->matrix.type == HEDDLE_I4 ? 8 : 0;
}

/* What is multiplied, of an element less its zero point. */
double row_value(const RowLayout *layout, double element, double scale);
