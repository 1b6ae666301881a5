/* Which problems a target can run, and their operands as a kernel meets them. */
#include "gemm/plan/groups.h"

#include "gemm/operands.h"
#include "support/integers.h"
#include "support/status.h"
#include "support/types.h"

#include <inttypes.h>

void operand_steps(const Problem *problem, GemmOperand operand, int64_t *pitch, int64_t *stride) {
    Storage storage = problem_storage(problem, operand);
    int bits = type_bits(storage.type);
    *stride = storage.batch > 1 ? storage.stride * bits / 8 : 0;
    *pitch = ceil_div(storage.ld * bits, 8);
    HeddleScale scale = operand == GEMM_SCALE_A   ? problem->gemm.scale_a
                        : operand == GEMM_SCALE_B ? problem->gemm.scale_b
                                                  : HEDDLE_SCALE_NONE;
    if (scale == HEDDLE_SCALE_BLOCK_SWIZZLED)
        *pitch = round_up(problem->gemm.k / SCALE_BLOCK_LENGTH, 8) * SCALE_BLOCK_LENGTH;
}

struct Lines factor_lines(const Planner *planner, GemmOperand operand, int bits) {
    int64_t pitch, stride, needed = planner->target->copy_alignment;
    operand_steps(planner->problem, operand, &pitch, &stride);
    return (struct Lines){pitch, MAX(planner->gemm->alignment, (uint32_t)bits / 8) >= needed &&
                                     (pitch | stride) % needed == 0};
}

static HeddleStatus describe_factor(Planner *planner, int side) {
    const HeddleGemm *gemm = planner->gemm;
    Factor *factor = &planner->factors[side];
    HeddleScale scale = side ? gemm->scale_b : gemm->scale_a;
    *factor = (Factor){side ? gemm->type_b : gemm->type_a, .rows = side ? gemm->n : gemm->m,
                       .k_inner = side ? !gemm->trans_b : gemm->trans_a,
                       .block_scale = scale >= HEDDLE_SCALE_BLOCK ? scale : HEDDLE_SCALE_NONE};
    factor->bits = type_bits(factor->type);
    factor->lines[0] = factor_lines(planner, GEMM_A + side, factor->bits);
    if (factor->block_scale)
        factor->lines[1] = factor_lines(planner, GEMM_SCALE_A + side, 8);
    if (factor->k_inner && gemm->k * factor->bits % 8)
        return fail(HEDDLE_UNSUPPORTED,
                    "%" PRId64 " values of %s along k do not fill whole bytes of %c", gemm->k,
                    type_name(factor->type), 'A' + side);
    return HEDDLE_OK;
}

static HeddleStatus check_product(Planner *planner) {
    const HeddleGemm *gemm = planner->gemm;
    const Target *target = planner->target;
    planner->split_tf32 = gemm->compute_type == HEDDLE_XF32;
    bool emulated = planner->split_tf32 && gemm->type_a == HEDDLE_F32 && gemm->type_b == HEDDLE_F32;
    for (int i = 0; i < 2; i++)
        if (!target->matrix_shape(emulated ? HEDDLE_BF16 : gemm->type_a,
                                  emulated ? HEDDLE_BF16 : gemm->type_b, target->matrix_rows << i,
                                  &planner->shapes[i]))
            planner->shapes[i].rows = 0;
    if (!planner->shapes[0].rows)
        return fail(HEDDLE_UNSUPPORTED, "%s has no matrix instruction for %s by %s", target->name,
                    type_name(gemm->type_a), type_name(gemm->type_b));
    planner->sum_type = planner->shapes[0].result;
    planner->result_bytes =
        (type_bits(gemm->type_d) + (gemm->beta != 0 ? type_bits(gemm->type_c) : 0)) / 8;
    if (gemm->compute_type != planner->sum_type && !emulated)
        return fail(HEDDLE_UNSUPPORTED, "%s sums products of %s in %s, not in %s", target->name,
                    type_name(gemm->type_a), type_name(planner->sum_type),
                    type_name(gemm->compute_type));
    if (planner->sum_type == HEDDLE_I32 && gemm->k > MAX_I32_SUM_TERMS)
        planner->sum_type = HEDDLE_F64;
    planner->sum_bytes = type_bits(planner->sum_type) / 8;
    return HEDDLE_OK;
}

static HeddleStatus check_types(const Planner *planner) {
    const HeddleGemm *gemm = planner->gemm;
    const HeddleType types[] = {gemm->type_a, gemm->type_b, gemm->type_c, gemm->type_d,
                                gemm->bias_type};
    static const char *const names[] = {"A", "B", "C", "D", "the bias"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i] == HEDDLE_F8_FNUZ || types[i] == HEDDLE_BF8_FNUZ)
            return fail(HEDDLE_UNSUPPORTED,
                        "%s is %s, a FNUZ encoding of gfx942; %s has only the OCP ones, f8 and bf8",
                        names[i], type_name(types[i]), planner->target->name);
        if (i > GEMM_B && types[i] && type_bits(types[i]) < 8)
            return fail(HEDDLE_UNSUPPORTED,
                        "%s is %s, but only A and B can be narrower than a byte", names[i],
                        type_name(types[i]));
    }
    return HEDDLE_OK;
}

static void count_epilogue_loads(Planner *planner) {
    const HeddleGemm *gemm = planner->gemm;
    const HeddleEpilogue *epilogue = &planner->problem->epilogue;
    bool rows = gemm->scale_a == HEDDLE_SCALE_VECTOR,
         columns = gemm->scale_b == HEDDLE_SCALE_VECTOR;
    /* A vector of scales that is merged with scalars becomes one vector for each. */
    int scalars = (gemm->alpha != 1) + (gemm->scale_a == HEDDLE_SCALE_SCALAR) +
                  (gemm->scale_b == HEDDLE_SCALE_SCALAR);
    planner->row_vectors =
        (gemm->bias_type != HEDDLE_TYPE_NONE) + rows * (1 + (columns ? 0 : scalars));
    planner->column_vectors = columns * (1 + (rows ? 1 : scalars));
    planner->matrices = gemm->beta != 0;
    for (uint32_t i = 0; i < epilogue->input_count; i++) {
        planner->row_vectors += epilogue->inputs[i].shape == HEDDLE_INPUT_PER_ROW;
        planner->column_vectors += epilogue->inputs[i].shape == HEDDLE_INPUT_PER_COLUMN;
        planner->matrices += epilogue->inputs[i].shape == HEDDLE_INPUT_MATRIX;
    }
}

HeddleStatus planner_start(Planner *planner, const Problem *problem, const Machine *machine) {
    const HeddleGemm *gemm = &problem->gemm;
    *planner = (Planner){problem, gemm, machine, .target = machine->target};
    int64_t largest = MAX(MAX(gemm->m, gemm->n), MAX(gemm->k, gemm->batch));
    if (largest > MAX_GEMM_SIZE)
        return fail(HEDDLE_UNSUPPORTED, "m, n, k and the batch can be at most %d, not %" PRId64,
                    MAX_GEMM_SIZE, largest);
    count_epilogue_loads(planner);
    TRY(check_types(planner));
    TRY(check_product(planner));
    if (planner->target->matrix_waves)
        TRY(groups_check_problem(planner));
    TRY(describe_factor(planner, 0));
    TRY(describe_factor(planner, 1));
    if (!planner->target->matrix_waves)
        choose_repacking(planner);
    return HEDDLE_OK;
}
