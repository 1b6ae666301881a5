#include "gemm/operands.h"

#include "support/integers.h"
#include "support/types.h"

#include <string.h>

static Storage batch_of(HeddleType type, int64_t rows, int64_t columns, int64_t ld, int64_t stride,
                        int64_t batch) {
    return (Storage){type, rows, columns, stride ? batch : 1, ld, stride};
}

static Storage vector_of(HeddleType type, int64_t length) {
    return (Storage){type, length, 1, 1, length, 0};
}

/* `length` is m or n. */
static Storage scales_of(const HeddleGemm *gemm, HeddleScale scale, int64_t length,
                         bool k_is_contiguous) {
    if (scale == HEDDLE_SCALE_NONE)
        return (Storage){0};
    if (scale < HEDDLE_SCALE_BLOCK)
        return vector_of(HEDDLE_F32, scale == HEDDLE_SCALE_VECTOR ? length : 1);
    int64_t blocks = gemm->k / SCALE_BLOCK_LENGTH;
    int64_t rows = k_is_contiguous ? blocks : length, columns = k_is_contiguous ? length : blocks;
    if (scale == HEDDLE_SCALE_BLOCK_SWIZZLED) {
        rows = round_up(length, 32) * round_up(blocks, 8);
        columns = 1;
    }
    return batch_of(HEDDLE_E8M0, rows, columns, rows, rows * columns, gemm->batch);
}

static Storage input_of(const Problem *problem, uint32_t input) {
    const HeddleGemm *gemm = &problem->gemm;
    HeddleType type = problem->epilogue.inputs[input].type;
    switch (problem->epilogue.inputs[input].shape) {
    case HEDDLE_INPUT_SCALAR: return vector_of(type, 1);
    case HEDDLE_INPUT_PER_ROW: return vector_of(type, gemm->m);
    case HEDDLE_INPUT_PER_COLUMN: return vector_of(type, gemm->n);
    default:
        return batch_of(type, gemm->m, gemm->n, gemm->ld_input[input], gemm->stride_input[input],
                        gemm->batch);
    }
}

/* Has no type, or no elements, when the operand is not used. */
static Storage describe(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    int64_t m = gemm->m, n = gemm->n, k = gemm->k;
    switch (operand) {
    case GEMM_A:
        return batch_of(gemm->type_a, gemm->trans_a ? k : m, gemm->trans_a ? m : k, gemm->lda,
                        gemm->stride_a, gemm->batch);
    case GEMM_B:
        return batch_of(gemm->type_b, gemm->trans_b ? n : k, gemm->trans_b ? k : n, gemm->ldb,
                        gemm->stride_b, gemm->batch);
    case GEMM_C:
        return batch_of(gemm->type_c, gemm->beta != 0 ? m : 0, n, gemm->ldc, gemm->stride_c,
                        gemm->batch);
    case GEMM_D: return batch_of(gemm->type_d, m, n, gemm->ldd, gemm->stride_d, gemm->batch);
    case GEMM_BIAS: return vector_of(gemm->bias_type, m);
    case GEMM_SCALE_A: return scales_of(gemm, gemm->scale_a, m, gemm->trans_a);
    case GEMM_SCALE_B: return scales_of(gemm, gemm->scale_b, n, !gemm->trans_b);
    case GEMM_SCALE_C: return vector_of(HEDDLE_F32, gemm->scale_c);
    case GEMM_SCALE_D: return vector_of(HEDDLE_F32, gemm->scale_d);
    default: return input_of(problem, operand - GEMM_INPUT);
    }
}

Storage problem_storage(const Problem *problem, GemmOperand operand) {
    Storage storage = describe(problem, operand);
    bool used = problem->gemm.m && problem->gemm.n && storage.type != HEDDLE_TYPE_NONE &&
                storage.rows && storage.columns;
    return used ? storage : (Storage){0};
}

uint64_t storage_bytes(const Storage *storage) {
    int64_t end = storage_index(storage, storage->rows, storage->columns - 1, storage->batch - 1);
    return (uint64_t)ceil_div(end * type_bits(storage->type), 8);
}

_Static_assert(offsetof(HeddleOperands, workspace) ==
                   offsetof(HeddleOperands, a) + GEMM_OPERAND_COUNT * sizeof(void *),
               "the pointers lie in the order of GemmOperand");

static size_t offset_of(GemmOperand operand) {
    return offsetof(HeddleOperands, a) + operand * sizeof(void *);
}

const void *gemm_operand_get(const HeddleOperands *operands, GemmOperand operand) {
    const void *pointer;
    memcpy((void *)&pointer, (const char *)operands + offset_of(operand), sizeof pointer);
    return pointer;
}

void gemm_operand_set(HeddleOperands *operands, GemmOperand operand, const void *pointer) {
    memcpy((char *)operands + offset_of(operand), (const void *)&pointer, sizeof pointer);
}

bool operand_is_scalar(const Problem *problem, GemmOperand operand) {
    if (operand >= GEMM_INPUT)
        return problem->epilogue.inputs[operand - GEMM_INPUT].shape == HEDDLE_INPUT_SCALAR;
    return operand == GEMM_SCALE_C || operand == GEMM_SCALE_D ||
           (operand == GEMM_SCALE_A && problem->gemm.scale_a == HEDDLE_SCALE_SCALAR) ||
           (operand == GEMM_SCALE_B && problem->gemm.scale_b == HEDDLE_SCALE_SCALAR);
}

uint32_t operand_alignment(const Problem *problem, GemmOperand operand, HeddleType type) {
    uint32_t element_bytes = (uint32_t)ceil_div(type_bits(type), 8);
    return MAX(element_bytes, operand_is_scalar(problem, operand) ? 1 : problem->gemm.alignment);
}

/* In elements, from the operand's first to the one that goes with this place in D. */
static int64_t slice_offset(const Problem *problem, GemmOperand operand, const int64_t origin[3]) {
    const HeddleGemm *gemm = &problem->gemm;
    Storage storage = problem_storage(problem, operand);
    int64_t row = origin[0], column = origin[1];
    if (operand_is_scalar(problem, operand))
        return 0;
    if (operand == GEMM_A || operand == GEMM_B || operand == GEMM_SCALE_A ||
        operand == GEMM_SCALE_B) {
        bool of_b = operand == GEMM_B || operand == GEMM_SCALE_B;
        HeddleScale scale = operand <= GEMM_B ? HEDDLE_SCALE_NONE
                            : of_b            ? gemm->scale_b
                                              : gemm->scale_a;
        bool k_is_contiguous = of_b ? !gemm->trans_b : gemm->trans_a;
        int64_t step = scale == HEDDLE_SCALE_BLOCK_SWIZZLED
                           ? round_up(gemm->k / SCALE_BLOCK_LENGTH, 8)
                       : scale != HEDDLE_SCALE_VECTOR && k_is_contiguous ? storage.ld
                                                                         : 1;
        return storage_index(&storage, origin[of_b] * step, 0, origin[2]);
    }
    HeddleInputShape shape = operand >= GEMM_INPUT
                                 ? problem->epilogue.inputs[operand - GEMM_INPUT].shape
                             : operand == GEMM_BIAS ? HEDDLE_INPUT_PER_ROW
                                                    : HEDDLE_INPUT_MATRIX;
    if (shape == HEDDLE_INPUT_MATRIX)
        return storage_index(&storage, row, column, origin[2]);
    return shape == HEDDLE_INPUT_PER_ROW ? row : column;
}

HeddleOperands operands_from(const Problem *problem, const HeddleOperands *operands,
                             const int64_t origin[3]) {
    HeddleOperands moved = *operands;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        int bits = type_bits(problem_storage(problem, operand).type);
        if (bits)
            gemm_operand_set(&moved, operand,
                             (const char *)gemm_operand_get(operands, operand) +
                                 slice_offset(problem, operand, origin) * bits / 8);
    }
    return moved;
}
