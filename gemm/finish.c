/* The epilogue, in hipBLASLt's order. */
#include "gemm/parts.h"
#include "graph/expr_math.h"

typedef struct {
    Gemm *gemm;
    ExprPool *pool;
    ScalarType type;
    Formula formula;
} Epilogue;

/* Numbers to multiply a term by, one after another. */
typedef struct {
    ExprId at[1 + GEMM_OPERAND_COUNT];
    int count;
} Scales;

/* The operands that have one role. */
typedef struct {
    GemmOperand at[GEMM_OPERAND_COUNT];
    int count;
    unsigned shapes; /* all their shapes' bits */
} RoleOperands;

static RoleOperands with_role(const Epilogue *epilogue, OperandRole role) {
    const OperandClass *operands = epilogue->gemm->kernel->operands;
    RoleOperands found = {0};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (operands[operand].role == role) {
            found.at[found.count++] = operand;
            found.shapes |= operands[operand].shape;
        }
    return found;
}

static TileId tile_of(Gemm *gemm, GemmOperand operand) {
    Tensor tensor = gemm_tensor(gemm, operand);
    return gemm_output_tile(
        gemm, &tensor, (ExprId[]){gemm->tile.origin[AXIS_M], gemm_origin(gemm, operand, AXIS_N)});
}

static ExprId element(Epilogue *epilogue, ValueId value) {
    return expr_convert(epilogue->pool, epilogue->type,
                        formula_element(epilogue->gemm->graph, &epilogue->formula, value));
}

static ExprId load(Epilogue *epilogue, GemmOperand operand) {
    Gemm *gemm = epilogue->gemm;
    if (!gemm->half || gemm->kernel->operands[operand].has_halves)
        gemm->loaded[operand] = build_load(&gemm->builder, tile_of(gemm, operand));
    return element(epilogue, gemm->loaded[operand]);
}

/* Computes what another formula says of scalars or vectors once, and not for every element. */
static ExprId precomputed(Epilogue *epilogue, const Epilogue *other, ExprId expr) {
    Gemm *gemm = epilogue->gemm;
    return element(epilogue, build_broadcast(&gemm->builder, "scale", gemm->kernel->finish_type,
                                             &other->formula, expr));
}

/* The scales of one term, such that no partial product overflows or underflows by itself. */
static Scales merged_scales(Epilogue *epilogue, ExprId number, RoleOperands operands) {
    Scales scales = {{number}, number.index != 0};
    bool is_shared = scales.count + operands.count > 1 && operands.shapes != SHAPE_MATRIX;
    Epilogue apart = {epilogue->gemm, epilogue->pool, .type = epilogue->type};
    for (int i = 0; i < operands.count; i++)
        scales.at[scales.count++] = load(is_shared ? &apart : epilogue, operands.at[i]);
    /* What one round leaves apart may meet its opposite in the next. */
    for (int round = 1; round < scales.count; round++)
        for (int i = 1; i < scales.count; i++)
            math_merge_scales(epilogue->pool, &scales.at[0], &scales.at[i]);
    for (int i = 0; is_shared && i < scales.count; i++)
        scales.at[i] = precomputed(epilogue, &apart, scales.at[i]);
    return scales;
}

/* Merging a row's scale with a column's is work for every element. Sums of narrow types lie within
 * 2^63 of 1 either way, so they can take a moderate part of one scale, the other, and the rest. */
static Scales parted_scales(Epilogue *epilogue, const GemmOperand pair[2]) {
    Gemm *gemm = epilogue->gemm;
    int parted = !gemm->graph->target->result_run_axis;
    Epilogue apart = {gemm, epilogue->pool, .type = epilogue->type};
    ExprId parts[2];
    math_part_scale(epilogue->pool, load(&apart, pair[parted]), parts);
    Scales scales = {{precomputed(epilogue, &apart, parts[0])}, 3};
    scales.at[1] = load(epilogue, pair[!parted]);
    scales.at[2] = precomputed(epilogue, &apart, parts[1]);
    return scales;
}

static Scales scales_of_sum(Epilogue *epilogue) {
    Gemm *gemm = epilogue->gemm;
    RoleOperands operands = with_role(epilogue, ROLE_SUM_SCALE);
    if (gemm->kernel->scales_by_alpha)
        return merged_scales(epilogue, gemm_number(gemm, ARG_ALPHA), operands);
    /* With one column, a caller may give its scale as a scalar. */
    if (gemm->kernel->narrow_products && operands.count == 2 &&
        (operands.shapes == SHAPE_MATRIX || gemm->kernel->batch_invariant))
        return parted_scales(epilogue, operands.at);
    return merged_scales(epilogue, (ExprId){0}, operands);
}

/* x times the scales, plus `addend` unless that is none. */
static ExprId scale_and_add(ExprPool *pool, ExprId x, Scales scales, ExprId addend) {
    int unfused = scales.count - (scales.count && addend.index);
    for (int i = 0; i < unfused; i++)
        x = expr_multiply(pool, x, scales.at[i]);
    if (!addend.index)
        return x;
    return scales.count ? expr_apply(pool, EXPR_FMA, x, scales.at[unfused], addend)
                        : expr_add(pool, x, addend);
}

/* Integers in f64. Where the result fits in an i32, both terms' rounding errors are small enough
 * to be exact, and that of beta * C is put back. */
static ExprId combine_exactly(Epilogue *epilogue, ExprId sum, Scales alpha) {
    ExprPool *pool = epilogue->pool;
    ExprId c = load(epilogue, GEMM_C), beta = gemm_number(epilogue->gemm, ARG_BETA);
    ExprId rounded = expr_multiply(pool, c, beta);
    ExprId lost = expr_apply(pool, EXPR_FMA, c, beta, math_scale(pool, rounded, -1));
    return expr_add(pool, scale_and_add(pool, sum, alpha, rounded), lost);
}

static ExprId combine(Epilogue *epilogue, ValueId sum) {
    Gemm *gemm = epilogue->gemm;
    ExprId x = {0};
    Scales scales = {0};
    if (sum.index) {
        scales = scales_of_sum(epilogue);
        x = element(epilogue, sum);
    }
    if (gemm->kernel->operands[GEMM_C].type) {
        if (gemm->kernel->exact_integers && x.index)
            return combine_exactly(epilogue, x, scales);
        ExprId product = x.index ? scale_and_add(epilogue->pool, x, scales, (ExprId){0}) : x;
        scales = merged_scales(epilogue, gemm_number(gemm, ARG_BETA),
                               with_role(epilogue, ROLE_ADDEND_SCALE));
        x = scale_and_add(epilogue->pool, load(epilogue, GEMM_C), scales, product);
        scales.count = 0;
    }
    RoleOperands biases = with_role(epilogue, ROLE_BIAS);
    for (int i = 0; i < biases.count; i++, scales.count = 0) {
        ExprId bias = load(epilogue, biases.at[i]);
        x = x.index ? scale_and_add(epilogue->pool, x, scales, bias) : bias;
    }
    return x.index ? scale_and_add(epilogue->pool, x, scales, (ExprId){0})
                   : expr_zero(epilogue->pool, epilogue->type);
}

static ExprId activate(Epilogue *epilogue, ExprId x) {
    ExprPool *pool = epilogue->pool;
    switch (epilogue->gemm->kernel->activation) {
    case HEDDLE_RELU: return expr_binary(pool, EXPR_MAX, x, expr_float(pool, epilogue->type, 0));
    case HEDDLE_GELU: return math_gelu(pool, x);
    case HEDDLE_SWISH: return math_swish(pool, x);
    case HEDDLE_SIGMOID: return math_sigmoid(pool, x);
    case HEDDLE_CLAMP:
        x = expr_binary(pool, EXPR_MAX, x, gemm_number(epilogue->gemm, ARG_CLAMP_LOW));
        return expr_binary(pool, EXPR_MIN, x, gemm_number(epilogue->gemm, ARG_CLAMP_HIGH));
    default: return x;
    }
}

static ValueId add_tile_value(Gemm *gemm, const char *name, HeddleType type) {
    const uint16_t *size = gemm->kernel->tile;
    return graph_add_value(gemm->graph, (Value){name, type, .size = {size[0], size[1]}});
}

/* Each half has a formula of its own, since one could not read all the values of both. */
static ExprId apply_gate(Epilogue *epilogue, Sums sums) {
    const double oss_sharpness = 1.702;
    Gemm *gemm = epilogue->gemm;
    ExprPool *pool = epilogue->pool;
    ExprId halves[2] = {0};
    EACH_HALF (gemm) {
        Epilogue own = {gemm, pool, .type = epilogue->type};
        ExprId x = combine(&own, sums.of[gemm->half]);
        ValueId value = add_tile_value(gemm, gemm->half ? "up" : "gate", gemm->kernel->finish_type);
        build_update(&gemm->builder, value, &own.formula, x);
        halves[gemm->half] = element(epilogue, value);
    }
    ExprId gate = halves[0], up = halves[1];
    if (gemm->kernel->gate_has_limit) {
        ExprId limit = gemm_number(gemm, ARG_CLAMP_HIGH);
        gate = expr_binary(pool, EXPR_MIN, gate, limit);
        up = expr_binary(pool, EXPR_MAX, expr_binary(pool, EXPR_MIN, up, limit),
                         gemm_number(gemm, ARG_CLAMP_LOW));
    }
    switch (gemm->kernel->gate) {
    case HEDDLE_GATE_SILU: return expr_multiply(pool, math_swish(pool, gate), up);
    case HEDDLE_GATE_GELU: return expr_multiply(pool, math_gelu(pool, gate), up);
    default:
        gate = expr_multiply(pool, gate, math_sigmoid(pool, math_scale(pool, gate, oss_sharpness)));
        return expr_multiply(pool, gate, expr_add(pool, up, expr_float(pool, epilogue->type, 1)));
    }
}

static ExprId apply_users_expression(Epilogue *epilogue, ExprId x) {
    const HeddleEpilogue *program = &epilogue->gemm->kernel->epilogue;
    ExprPool *pool = epilogue->pool;
    ExprId steps[HEDDLE_MAX_EPILOGUE_STEPS] = {0}, inputs[HEDDLE_MAX_EPILOGUE_INPUTS] = {0};
    for (uint32_t i = 0; i < program->input_count; i++)
        inputs[i] = load(epilogue, GEMM_INPUT + i);
    for (uint32_t i = 0; i < program->step_count; i++) {
        unsigned kind = program->steps[i].kind, left = program->steps[i].left;
        if (kind == HEDDLE_STEP_RESULT || kind == HEDDLE_STEP_INPUT)
            steps[i] = expr_convert(pool, SCALAR_F32, kind == HEDDLE_STEP_INPUT ? inputs[left] : x);
        else if (kind == HEDDLE_STEP_CONSTANT)
            steps[i] = expr_float(pool, SCALAR_F32, program->steps[i].constant);
        else
            steps[i] = math_step(pool, kind, steps[left], steps[program->steps[i].right]);
    }
    return expr_convert(pool, epilogue->type, steps[program->step_count - 1]);
}

void gemm_finish(Gemm *gemm, Sums sums) {
    const GemmClass *kernel = gemm->kernel;
    ValueId sum = sums.of[0];
    Epilogue epilogue = {gemm, gemm->pool, .type = scalar_type_of(kernel->finish_type)};
    ExprId x =
        kernel->gate ? apply_gate(&epilogue, sums) : activate(&epilogue, combine(&epilogue, sum));
    if (kernel->epilogue.step_count)
        x = apply_users_expression(&epilogue, x);
    RoleOperands scales = with_role(&epilogue, ROLE_RESULT_SCALE);
    for (int i = 0; i < scales.count; i++)
        x = expr_multiply(gemm->pool, x, load(&epilogue, scales.at[i]));

    if (kernel->operands[GEMM_BLOCK_SCALE_D].type) {
        ValueId exact = add_tile_value(gemm, "unrounded", HEDDLE_F32);
        build_update(&gemm->builder, exact, &epilogue.formula, x);
        gemm_store_quantised(gemm, exact, tile_of(gemm, GEMM_D), tile_of(gemm, GEMM_BLOCK_SCALE_D));
        return;
    }
    ValueId result = sum;
    HeddleType type = kernel->operands[GEMM_D].type;
    x = expr_convert(gemm->pool, scalar_type_of(type), x);
    if (!sum.index || type != kernel->sum_type || expr_at(gemm->pool, x)->op != EXPR_OPERAND ||
        epilogue.formula.count > 1) {
        result = add_tile_value(gemm, "d", type);
        build_update(&gemm->builder, result, &epilogue.formula, x);
    }
    build_store(&gemm->builder, tile_of(gemm, GEMM_D), result);
}
