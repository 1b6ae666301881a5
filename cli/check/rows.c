#include "cli/check/rows.h"

#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/types.h"

RowLayout row_layout(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    Storage matrix = problem_storage(problem, operand);
    if (operand == GEMM_A)
        return (RowLayout){matrix,
                           problem_storage(problem, GEMM_SCALE_A),
                           gemm->scale_a,
                           gemm->trans_a != gemm->row_major,
                           gemm->m,
                           gemm->k,
                           problem_storage(problem, GEMM_ZERO_POINTS),
                           gemm_widens(gemm) ? gemm->type_b : HEDDLE_TYPE_NONE};
    return (RowLayout){matrix,
                       problem_storage(problem, GEMM_SCALE_B),
                       gemm->scale_b,
                       gemm->trans_b == gemm->row_major,
                       gemm_gathers(gemm) ? matrix.columns : gemm->n,
                       gemm->k};
}

static int64_t plain_index(const RowLayout *layout, const Storage *storage, int64_t row, int64_t k,
                           int64_t batch) {
    return layout->k_is_contiguous ? storage_index(storage, k, row, batch)
                                   : storage_index(storage, row, k, batch);
}

int64_t row_element_index(const RowLayout *layout, int64_t row, int64_t k, int64_t batch) {
    return plain_index(layout, &layout->matrix, row, k, batch);
}

int64_t row_scale_index(const RowLayout *layout, int64_t row, int64_t block, int64_t batch) {
    const Storage *scales = &layout->scales;
    if (layout->scale_mode == HEDDLE_SCALE_BLOCKWISE)
        return scales->inner ? storage_index(scales, block, row / scale_rows(layout), batch)
                             : storage_index(scales, row / scale_rows(layout), block, batch);
    if (layout->scale_mode == HEDDLE_SCALE_BLOCK)
        return plain_index(layout, &layout->scales, row, block, batch);
    int64_t tile = row / 32 * ceil_div(layout->k / SCALE_BLOCK_LENGTH, 8) + block / 8;
    return batch * layout->scales.stride + tile * 256 + block % 4 * 64 + row % 16 * 4 +
           block / 4 % 2 * 2 + row / 16 % 2;
}

double row_value(const RowLayout *layout, double element, double scale) {
    if (!layout->widened_to)
        return element * scale;
    return number_decode(layout->widened_to,
                         number_encode(layout->widened_to, (float)(element * scale)));
}
