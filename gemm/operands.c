#include "gemm/operands.h"

#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "graph/staging_geometry.h"

/* What a HeddleScale makes of its operand. A vector has the shape of the operand's row. */
static const Storage scale_modes[] = {
    [HEDDLE_SCALE_SCALAR] = {HEDDLE_F32, ROLE_SUM_SCALE, SHAPE_SCALAR, .block = 1},
    [HEDDLE_SCALE_VECTOR] = {HEDDLE_F32, ROLE_SUM_SCALE, .block = 1},
    [HEDDLE_SCALE_BLOCK] = {HEDDLE_E8M0, ROLE_BLOCK_SCALE, SHAPE_MATRIX, .block = 32},
    [HEDDLE_SCALE_BLOCK_SWIZZLED] = {HEDDLE_E8M0, ROLE_BLOCK_SCALE, SHAPE_SWIZZLED, .block = 32},
    [HEDDLE_SCALE_BLOCKWISE] = {HEDDLE_F32, ROLE_BLOCK_SCALE, SHAPE_BLOCKS},
};

bool role_is_idle(OperandRole role, const HeddleGemm *gemm) {
    if (role == ROLE_ADDEND || role == ROLE_ADDEND_SCALE)
        return gemm->beta == 0;
    return (role_is_in_product(role) || role == ROLE_SUM_SCALE) && gemm->k == 0;
}

static Storage kind_asked_for(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    const OperandRow *row = &operand_rows[operand];
    Storage kind = {HEDDLE_TYPE_NONE, row->role, row->shape, .block = 1};
    if (row->asking == ASKED_BY_TYPE) {
        kind.type = GEMM_FIELD(const HeddleType, gemm, row->asked);
    } else if (row->asking == ASKED_BY_FLAG) {
        kind.type = GEMM_FIELD(const bool, gemm, row->asked) ? HEDDLE_F32 : HEDDLE_TYPE_NONE;
    } else if (row->asking == ASKED_BY_NUMBER) {
        kind.type = GEMM_FIELD(const int32_t, gemm, row->asked) ? HEDDLE_I32 : HEDDLE_TYPE_NONE;
    } else if (row->asking == ASKED_BY_BLOCKS) {
        kind.type =
            GEMM_FIELD(const HeddleBlocks, gemm, row->asked).length ? HEDDLE_F32 : HEDDLE_TYPE_NONE;
    } else if (row->asking == ASKED_BY_MODE) {
        HeddleScale mode = GEMM_FIELD(const HeddleScale, gemm, row->asked);
        kind = scale_modes[mode];
        kind.shape = mode == HEDDLE_SCALE_VECTOR ? row->shape : kind.shape;
    } else {
        kind.type = problem->epilogue.inputs[operand - GEMM_INPUT].type;
        kind.shape = problem->epilogue.inputs[operand - GEMM_INPUT].shape;
    }
    if (!kind.type)
        return kind;
    if (kind.role == ROLE_COEFFICIENT && gemm->compute_type != HEDDLE_XF32)
        kind.type = gemm->compute_type;
    if (operand == GEMM_AUX && gemm->gradient)
        kind.role = ROLE_AUX_INPUT;
    if (operand == GEMM_BIAS_GRADIENT && gemm->bias_source == HEDDLE_BIAS_SOURCE_B)
        kind.shape = SHAPE_PER_COLUMN;
    return kind;
}

Storage operand_as_asked(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    Storage storage = kind_asked_for(problem, operand);
    if (!storage.type)
        return (Storage){0};
    if (storage.shape == SHAPE_BLOCKS)
        return blocks_as_asked(gemm, operand, storage.role);
    int64_t extent[2];
    for (int axis = 0; axis < 2; axis++)
        extent[axis] = shape_varies_along(storage.shape, axis)
                           ? operand_length(gemm, &storage, operand, axis)
                           : 1;
    storage.inner = storage.shape == SHAPE_PER_COLUMN;
    if (role_is_in_product(storage.role)) {
        storage.inner = operand_rows[operand].side ? !gemm->trans_b : gemm->trans_a;
        extent[1] /= storage.block;
    }
    storage.inner ^= storage.shape == SHAPE_MATRIX && gemm->row_major;
    if (storage.shape == SHAPE_SWIZZLED) {
        storage.inner = 1;
        extent[0] = ceil_div(extent[0], SWIZZLED_ROWS);
        extent[1] = round_up(extent[1], SWIZZLED_BLOCKS) * SWIZZLED_ROWS;
    }
    storage.rows = extent[storage.inner];
    storage.columns = extent[!storage.inner];
    return storage;
}

void operand_lay_out(Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    const OperandRow *row = &operand_rows[operand];
    Storage *storage = &problem->operands[operand];
    if (!storage->type || !gemm->m || !gemm->n || role_is_idle(storage->role, gemm)) {
        *storage = (Storage){0};
        return;
    }
    if (storage->shape == SHAPE_BLOCKS)
        return;
    storage->ld = storage->rows;
    if (storage->shape >= SHAPE_MATRIX && row->ld.name) {
        storage->ld = GEMM_FIELD(const int64_t, gemm, row->ld);
        storage->stride = GEMM_FIELD(const int64_t, gemm, row->stride);
    } else if (gemm->batch > 1 && (gemm->grouping ? operand_is_per_group(gemm, storage, operand)
                                                  : storage->shape >= SHAPE_MATRIX)) {
        storage->stride = storage->rows * storage->columns;
    }
    storage->batch = storage->stride ? gemm->batch : 1;
}

int storage_rows_together(const Storage *storage, int axis) {
    return axis ? 1 : storage->shape == SHAPE_SWIZZLED ? SWIZZLED_ROWS : MAX(storage->row_block, 1);
}

uint64_t storage_bytes(const Storage *storage) {
    int64_t end = storage_index(storage, storage->rows, storage->columns - 1, storage->batch - 1);
    return (uint64_t)ceil_div(end * type_bits(storage->type), 8);
}

void gemm_operand_set(HeddleOperands *operands, GemmOperand operand, const void *pointer) {
    memcpy((char *)operands + operand_rows[operand].pointer_offset, (const void *)&pointer,
           sizeof pointer);
}

uint32_t operand_alignment(const Problem *problem, GemmOperand operand) {
    const Storage *storage = &problem->operands[operand];
    uint32_t element_bytes = (uint32_t)(type_bits(storage->type) + 7) / 8;
    return MAX(element_bytes,
               storage_needs_alignment(storage) ? promised_alignment(&problem->gemm, operand) : 1);
}

void fill_pointer_array(const Problem *problem, GemmOperand operand, const void *first,
                        uint64_t *array) {
    for (int64_t i = 0; i < problem->gemm.batch; i++)
        array[i] =
            (uintptr_t)first + (uint64_t)(i * storage_stride_bytes(&problem->operands[operand]));
}

HeddleOperands operands_from(const Problem *problem, const HeddleOperands *operands,
                             const int64_t origin[3]) {
    HeddleOperands moved = *operands;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &problem->operands[operand];
        int64_t place[2] = {0};
        if (!storage->type)
            continue;
        for (int axis = 0; axis < 2; axis++) {
            GemmAxis along = operand_axis(operand, storage->role, axis);
            if (along != AXIS_K && shape_varies_along(storage->shape, axis))
                place[axis] = origin[along] / storage_rows_together(storage, axis);
        }
        int64_t first =
            storage_index(storage, place[storage->inner], place[!storage->inner], origin[2]);
        gemm_operand_set(&moved, operand,
                         (const char *)gemm_operand_get(operands, operand) +
                             first * type_bits(storage->type) / 8);
    }
    return moved;
}
