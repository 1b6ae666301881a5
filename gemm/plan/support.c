/* Which problems a target can run, and their operands as a kernel meets them. */
#include "gemm/blocks.h"
#include "gemm/plan/planner.h"

#include "gemm/operands.h"

#include <inttypes.h>

static const TargetPlanner *const target_planners[TARGET_COUNT] = {
    [TARGET_GFX950] = &gfx950_planner, [TARGET_SM90A] = &sm90a_planner};

static bool is_interleaved(const Planner *planner, GemmOperand operand) {
    return planner->gemm->gate_order == HEDDLE_GATES_INTERLEAVED &&
           operand_has_halves(planner->gemm, &planner->problem->operands[operand], operand);
}

int64_t kernel_ld_bytes(const Planner *planner, GemmOperand operand) {
    const Storage *storage = &planner->problem->operands[operand];
    return storage_ld_bytes(storage) << (storage->inner && is_interleaved(planner, operand));
}

/* Also where a half or a group starts. */
bool starts_are_aligned(const Planner *planner, GemmOperand operand, int needed) {
    const HeddleGemm *gemm = planner->gemm;
    const Storage *storage = &planner->problem->operands[operand];
    int64_t ld_bytes = storage_ld_bytes(storage);
    int64_t starts = ld_bytes | storage_stride_bytes(storage);
    for (int half = 0; half < 2 && operand_has_halves(gemm, storage, operand); half++)
        starts |= half_offset_bytes(gemm, storage, storage->inner, ld_bytes, half);
    if (ragged_axis(gemm, storage, operand) == storage->inner)
        starts |=
            gemm->group_unit / (storage->inner ? storage->block : 1) * type_bits(storage->type) / 8;
    return operand_alignment(planner->problem, operand) >= (uint32_t)needed &&
           starts % needed == 0 && (storage->inner || !is_interleaved(planner, operand));
}

static LoopOperand loop_operand(const Planner *planner, GemmOperand operand, HeddleType type) {
    const Storage *storage = &planner->problem->operands[operand];
    bool is_indexed =
        operand_indices(planner->gemm, storage, operand) && !repeats_columns(planner->gemm);
    return (LoopOperand){type,
                         type_bits(type),
                         storage->block,
                         .rows = gemm_size(planner->gemm, operand_rows[operand].side),
                         .ld_bytes = kernel_ld_bytes(planner, operand),
                         .k_inner = storage->inner,
                         .swizzled = storage->shape == SHAPE_SWIZZLED,
                         .aligned = rows_are_aligned(planner, operand),
                         .padded = planner->machine->pads_six_bits && type_bits(type) == 6,
                         .spread = !storage->inner && is_interleaved(planner, operand),
                         .indexed_rows = is_indexed ? storage->columns : 0};
}

static HeddleStatus describe_side(Planner *planner, int side) {
    const HeddleGemm *gemm = planner->gemm;
    const Target *target = planner->target;
    const Storage *scales = &planner->problem->operands[GEMM_SCALE_A + side];
    LoopOperand *operand = &planner->operands[side];
    *operand = loop_operand(planner, GEMM_A + side, side ? gemm->type_b : gemm->type_a);
    planner->copies_k_inner[side] = operand->k_inner || planner->shapes[0].needs_k_inner;
    if (operand->k_inner && gemm->k * operand->bits % 8)
        return fail(HEDDLE_UNSUPPORTED,
                    "%" PRId64 " values of %s along k do not fill whole bytes of %c", gemm->k,
                    type_name(operand->type), 'A' + side);
    if (scales->role != ROLE_BLOCK_SCALE)
        return HEDDLE_OK;
    planner->scales[side] = loop_operand(planner, GEMM_SCALE_A + side, scales->type);
    if (!side && planner->problem->operands[GEMM_ZERO_POINTS].type) {
        planner->zero_points = loop_operand(planner, GEMM_ZERO_POINTS, HEDDLE_I8);
        TRY(describe_blocks(planner, GEMM_ZERO_POINTS, &planner->zero_points));
    }
    if (scales->shape == SHAPE_BLOCKS)
        return describe_blocks(planner, GEMM_SCALE_A + side, &planner->scales[side]);
    if (scales->type != target->scale_type || scales->block != target->scale_block)
        return fail(HEDDLE_UNSUPPORTED, "%s has no MX block scales", target->name);
    return HEDDLE_OK;
}

static HeddleStatus check_product(Planner *planner) {
    const HeddleGemm *gemm = planner->gemm;
    const Target *target = planner->target;
    bool is_tf32 = gemm->compute_type == HEDDLE_XF32 && gemm->type_a == HEDDLE_F32 &&
                   gemm->type_b == HEDDLE_F32;
    /* Neither way is batch-invariant. Split products are redone in f32 by a whole wave if any of
     * its columns is not finite; and TMA rounds to TF32, while lanes leave the rest to be cut. */
    bool may_be_inexact = is_tf32 && !gemm->batch_invariant;
    bool has_tf32 =
        target->matrix_shape(HEDDLE_XF32, HEDDLE_XF32, target->matrix_rows, planner->shapes);
    planner->rounds_to_tf32 = may_be_inexact && has_tf32;
    planner->split_tf32 = may_be_inexact && !has_tf32 && !gemm->gate;
    HeddleType b = planner->rounds_to_tf32 ? HEDDLE_XF32
                   : planner->split_tf32   ? HEDDLE_BF16
                                           : gemm->type_b;
    HeddleType a = planner->widens || is_tf32 ? b : gemm->type_a;
    for (int i = 0; i < 2; i++)
        if (!target->matrix_shape(a, b, target->matrix_rows << i, &planner->shapes[i]))
            planner->shapes[i].rows = 0;
    if (!planner->shapes[0].rows)
        return fail(HEDDLE_UNSUPPORTED, "%s has no matrix instruction for %s by %s", target->name,
                    type_name(gemm->type_a), type_name(gemm->type_b));
    planner->sum_type = planner->shapes[0].result;
    planner->result_bytes = (type_bits(gemm->type_d) + type_bits(gemm->aux_type) +
                             (gemm->beta != 0 ? type_bits(gemm->type_c) : 0)) /
                            8;
    HeddleType promised = b == HEDDLE_F32 ? b : planner->sum_type; /* which may be wider */
    if (gemm->compute_type != promised && !is_tf32)
        return fail(HEDDLE_UNSUPPORTED, "%s sums products of %s in %s, not in %s", target->name,
                    type_name(gemm->type_a), type_name(promised), type_name(gemm->compute_type));
    if (planner->sum_type == HEDDLE_I32 && gemm->k > MAX_I32_SUM_TERMS)
        planner->sum_type = HEDDLE_F64;
    planner->sum_bytes = type_bits(planner->sum_type) / 8;
    return HEDDLE_OK;
}

static HeddleStatus check_types(const Planner *planner) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const OperandRow *row = &operand_rows[operand];
        if (row->asking != ASKED_BY_TYPE)
            continue;
        HeddleType type = GEMM_FIELD(const HeddleType, planner->gemm, row->asked);
        if (type == HEDDLE_F8_FNUZ || type == HEDDLE_BF8_FNUZ)
            return fail(HEDDLE_UNSUPPORTED,
                        "%s is %s, a FNUZ encoding of gfx942; %s has only the OCP ones, f8 and bf8",
                        gemm_operand_title(operand), type_name(type), planner->target->name);
        bool is_quantised = planner->gemm->blocks_d.length &&
                            (operand == GEMM_D || role_is_idle(row->role, planner->gemm));
        if (row->role != ROLE_MULTIPLIED && type && type_bits(type) < 8 && !is_quantised)
            return fail(
                HEDDLE_UNSUPPORTED,
                "%s is %s, but only A and B can be narrower than a byte, or a D with block scales",
                gemm_operand_title(operand), type_name(type));
    }
    if (planner->gemm->type_d == HEDDLE_F4 && !planner->target->scale_type)
        return fail(HEDDLE_UNSUPPORTED, "%s cannot multiply tokens of f4, and writes none",
                    planner->target->name);
    return HEDDLE_OK;
}

static void count_epilogue_loads(Planner *planner) {
    int loads[SHAPE_MATRIX + 1] = {0}, sum_scales[SHAPE_MATRIX + 1] = {planner->gemm->alpha != 1 ||
                                                                       planner->gemm->device_alpha};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &planner->problem->operands[operand];
        if (!storage->type || operand == GEMM_GROUPS || role_is_in_product(storage->role) ||
            role_is_written(storage->role))
            continue;
        loads[storage->shape]++;
        sum_scales[storage->shape] += storage->role == ROLE_SUM_SCALE;
    }
    /* A vector of scales that is merged with scalars becomes one vector for each. */
    bool rows = sum_scales[SHAPE_PER_ROW], columns = sum_scales[SHAPE_PER_COLUMN];
    planner->row_vectors = loads[SHAPE_PER_ROW] + (rows && !columns) * sum_scales[SHAPE_SCALAR];
    planner->column_vectors =
        loads[SHAPE_PER_COLUMN] + columns * (rows ? 1 : sum_scales[SHAPE_SCALAR]);
    planner->matrices = loads[SHAPE_MATRIX];
    /* Each reduction keeps a vector of results, and one of places to find the edge by. */
    int reductions = planner->gemm->amax + planner->sums_result;
    planner->row_vectors += reductions;
    planner->column_vectors += reductions;
}

static HeddleStatus start(Planner *planner, const Problem *problem, const HeddleGemm *gemm,
                          const Machine *machine) {
    *planner = (Planner){problem,
                         gemm,
                         machine,
                         machine->target,
                         .hooks = target_planners[machine->target->id],
                         .halves = gemm_halves(gemm),
                         .widens = gemm_widens(gemm),
                         .scales_sums = gemm_scales_sums(gemm),
                         .sums_result = gemm_sums_result(gemm) && gemm->m && gemm->n,
                         .has_blocks = gemm_is_quantised(gemm) || gemm->blocks_d.length};
    int64_t largest = MAX(MAX(gemm->m, gemm->n), MAX(gemm->k, gemm->batch));
    if (largest > MAX_GEMM_SIZE)
        return fail(HEDDLE_UNSUPPORTED, "m, n, k and the batch can be at most %d, not %" PRId64,
                    MAX_GEMM_SIZE, largest);
    count_epilogue_loads(planner);
    TRY(check_types(planner));
    TRY(check_product(planner));
    TRY(describe_side(planner, 0));
    TRY(describe_side(planner, 1));
    choose_summation(planner);
    return planner->hooks->start(planner);
}

HeddleStatus planner_start(Planner *planner, const Problem *problem, const Machine *machine) {
    return start(planner, problem, &problem->gemm, machine);
}

HeddleStatus planner_restart(Planner *planner, const Planner *other, const HeddleGemm *gemm) {
    return start(planner, other->problem, gemm, other->machine);
}
