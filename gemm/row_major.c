#include "gemm/row_major.h"

#include "gemm/operands.h"
#include "gemm/training.h"

#define SWAP(first, second)        \
    do {                           \
        __auto_type was = (first); \
        (first) = (second);        \
        (second) = was;            \
    } while (0)

static void swap_sides(HeddleGemm *gemm) {
    SWAP(gemm->m, gemm->n);
    SWAP(gemm->trans_a, gemm->trans_b);
    SWAP(gemm->type_a, gemm->type_b);
    SWAP(gemm->lda, gemm->ldb);
    SWAP(gemm->stride_a, gemm->stride_b);
    SWAP(gemm->scale_a, gemm->scale_b);
    SWAP(gemm->blocks_a, gemm->blocks_b);
    SWAP(gemm->alignments.a, gemm->alignments.b);
    SWAP(gemm->alignments.scale_a, gemm->alignments.scale_b);
    if (gemm_sums_factor(gemm))
        gemm->bias_source = HEDDLE_BIAS_SOURCE_A + HEDDLE_BIAS_SOURCE_B - gemm->bias_source;
    gemm->row_major = false;
}

const Problem *column_major_problem(const Problem *problem, Problem *room) {
    if (!problem->gemm.row_major)
        return problem;
    *room = *problem;
    swap_sides(&room->gemm);
    Storage *operands = room->operands;
    SWAP(operands[GEMM_A], operands[GEMM_B]);
    SWAP(operands[GEMM_SCALE_A], operands[GEMM_SCALE_B]);
    for (Storage *storage = operands; storage < operands + GEMM_OPERAND_COUNT; storage++) {
        if (storage->shape == SHAPE_SCALAR || role_is_in_product(storage->role))
            continue;
        storage->inner = !storage->inner;
        if (storage->shape != SHAPE_MATRIX)
            storage->shape ^= SHAPE_MATRIX;
    }
    return room;
}

const HeddleOperands *column_major_operands(const Problem *problem, const HeddleOperands *operands,
                                            HeddleOperands *room) {
    if (!problem->gemm.row_major)
        return operands;
    *room = *operands;
    SWAP(room->a, room->b);
    SWAP(room->scale_a, room->scale_b);
    return room;
}
