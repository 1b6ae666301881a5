#include "cli/check/rows.h"

#include "gemm/experts.h"
#include "support/integers.h"
#include "support/types.h"

RowLayout row_layout(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    Storage matrix = problem_storage(problem, operand);
    if (operand == GEMM_A)
        return (RowLayout){matrix,        problem_storage(problem, GEMM_SCALE_A),
                           gemm->scale_a, gemm->trans_a,
                           gemm->m,       gemm->k};
    return (RowLayout){matrix,        problem_storage(problem, GEMM_SCALE_B),
                       gemm->scale_b, !gemm->trans_b,
                       gemm_gathers(gemm) ? matrix.columns : gemm->n,       gemm->k};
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
    if (layout->scale_mode == HEDDLE_SCALE_BLOCK)
        return plain_index(layout, &layout->scales, row, block, batch);
    int64_t tile = row / 32 * ceil_div(layout->k / SCALE_BLOCK_LENGTH, 8) + block / 8;
    return batch * layout->scales.stride + tile * 256 + block % 4 * 64 + row % 16 * 4 +
           block / 4 % 2 * 2 + row / 16 % 2;
}
