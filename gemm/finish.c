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
    if (!gemm->loaded[operand].index || gemm->kernel->operands[operand].has_halves)
        gemm->loaded[operand] = build_load(&gemm->builder, tile_of(gemm, operand));
    return element(epilogue, gemm->loaded[operand]);
}

/* Computes what another formula says of scalars or vectors once, and not for every element. */
static ExprId precomputed(Epilogue *epilogue, const Epilogue *other, ExprId expr) {
    Gemm *gemm = epilogue->gemm;
    return element(epilogue, build_broadcast(&gemm->builder, "scale", gemm->kernel->finish_type,
                                             &other->formula, expr));
}

/* Alpha or beta. */
static ExprId coefficient(Epilogue *epilogue, GemmOperand which) {
    if (epilogue->gemm->kernel->operands[which].type)
        return load(epilogue, which);
    return gemm_number(epilogue->gemm, which == GEMM_ALPHA ? ARG_ALPHA : ARG_BETA);
}

/* A coefficient of zero leaves its term out, whatever that holds. */
static ExprId unless_zero(Epilogue *epilogue, GemmOperand which, ExprId term) {
    ExprPool *pool = epilogue->pool;
    return expr_select(pool, math_is_zero(pool, coefficient(epilogue, which)),
                       expr_zero(pool, epilogue->type), term);
}

/* The scales of one term, after any coefficient, such that no partial product overflows or
 * underflows by itself. */
static Scales merged_scales(Epilogue *epilogue, GemmOperand which, RoleOperands operands) {
    Scales scales = {.count = which != 0};
    bool is_shared = scales.count + operands.count > 1 && operands.shapes != SHAPE_MATRIX;
    Epilogue apart = {epilogue->gemm, epilogue->pool, .type = epilogue->type};
    if (which)
        scales.at[0] = coefficient(is_shared ? &apart : epilogue, which);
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
    int parted = !graph_result_run_axis(gemm->graph);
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
        return merged_scales(epilogue, GEMM_ALPHA, operands);
    /* With one column, a caller may give its scale as a scalar. */
    if (gemm->kernel->narrow_products && operands.count == 2 &&
        (operands.shapes == SHAPE_MATRIX || gemm->kernel->batch_invariant))
        return parted_scales(epilogue, operands.at);
    return merged_scales(epilogue, 0, operands);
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
    ExprId c = load(epilogue, GEMM_C), beta = coefficient(epilogue, GEMM_BETA);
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
    if (sum.index && gemm->kernel->alpha_may_be_zero && !gemm->kernel->exact_integers) {
        x = unless_zero(epilogue, GEMM_ALPHA,
                        scale_and_add(epilogue->pool, x, scales, (ExprId){0}));
        scales.count = 0;
    }
    if (gemm->kernel->operands[GEMM_C].type) {
        if (gemm->kernel->exact_integers && x.index)
            return combine_exactly(epilogue, x, scales);
        ExprId product = x.index ? scale_and_add(epilogue->pool, x, scales, (ExprId){0}) : x;
        scales = merged_scales(epilogue, GEMM_BETA, with_role(epilogue, ROLE_ADDEND_SCALE));
        x = load(epilogue, GEMM_C);
        if (gemm->kernel->operands[GEMM_BETA].type) {
            x = unless_zero(epilogue, GEMM_BETA,
                            scale_and_add(epilogue->pool, x, scales, (ExprId){0}));
            scales.count = 0;
        }
        x = scale_and_add(epilogue->pool, x, scales, product);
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

/* Where the activation is flat, even an infinite x gives 0. */
static ExprId times_derivative(Epilogue *epilogue, ExprId x) {
    Gemm *gemm = epilogue->gemm;
    ExprPool *pool = epilogue->pool;
    ExprId at = load(epilogue, GEMM_AUX), zero = expr_zero(pool, epilogue->type);
    switch (gemm->kernel->activation) {
    case HEDDLE_RELU: return expr_select(pool, expr_less(pool, zero, at), x, zero);
    case HEDDLE_GELU: return expr_multiply(pool, x, math_gelu_derivative(pool, at));
    case HEDDLE_SWISH: return expr_multiply(pool, x, math_swish_derivative(pool, at));
    case HEDDLE_SIGMOID: return expr_multiply(pool, x, math_sigmoid_derivative(pool, at));
    default:
        return expr_select(pool,
                           expr_both(pool, expr_less(pool, gemm_number(gemm, ARG_CLAMP_LOW), at),
                                     expr_less(pool, at, gemm_number(gemm, ARG_CLAMP_HIGH))),
                           x, zero);
    }
}

static ValueId add_tile_value(Gemm *gemm, const char *name, HeddleType type) {
    const uint16_t *size = gemm->kernel->tile;
    return graph_add_value(gemm->graph, (Value){name, type, .size = {size[0], size[1]}});
}

/* Ends the formula with x, so that several others can read that, and starts the next. */
static ValueId settle(Epilogue *epilogue, const char *name, ExprId x) {
    ValueId value = add_tile_value(epilogue->gemm, name, epilogue->gemm->kernel->finish_type);
    build_update(&epilogue->gemm->builder, value, &epilogue->formula, x);
    epilogue->formula = (Formula){0};
    return value;
}

/* What the activation or the gate takes, of the half at hand. */
static ValueId settle_and_save(Epilogue *epilogue, const char *name, ExprId x) {
    Gemm *gemm = epilogue->gemm;
    OperandClass aux = gemm->kernel->operands[GEMM_AUX];
    ValueId value = settle(epilogue, name, x), saved = value;
    if (aux.role != ROLE_AUX_OUTPUT)
        return value;
    Formula formula = {0};
    if (aux.type != gemm->kernel->finish_type)
        saved = build_broadcast(&gemm->builder, "aux", aux.type, &formula,
                                formula_element(gemm->graph, &formula, value));
    build_store(&gemm->builder, tile_of(gemm, GEMM_AUX), saved);
    return value;
}

static ExprId apply_activation(Epilogue *epilogue, ValueId sum) {
    enum { LATER_VALUES = HEDDLE_MAX_EPILOGUE_INPUTS + 3 };
    OperandRole aux = epilogue->gemm->kernel->operands[GEMM_AUX].role;
    ExprId x = combine(epilogue, sum);
    if (aux == ROLE_AUX_OUTPUT || epilogue->formula.count + LATER_VALUES > MAX_FORMULA_VALUES)
        x = element(epilogue, settle_and_save(epilogue, "combined", x));
    return (aux == ROLE_AUX_INPUT ? times_derivative : activate)(epilogue, x);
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
        halves[gemm->half] =
            element(epilogue, settle_and_save(&own, gemm->half ? "up" : "gate", x));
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

static void store_result(Epilogue *epilogue, ValueId sum, ExprId x) {
    Gemm *gemm = epilogue->gemm;
    const GemmClass *kernel = gemm->kernel;
    if (kernel->operands[GEMM_BLOCK_SCALE_D].type) {
        ValueId exact = add_tile_value(gemm, "unrounded", HEDDLE_F32);
        build_update(&gemm->builder, exact, &epilogue->formula, x);
        gemm_store_quantised(gemm, exact, tile_of(gemm, GEMM_D), tile_of(gemm, GEMM_BLOCK_SCALE_D));
        return;
    }
    HeddleType type = kernel->operands[GEMM_D].type;
    x = expr_convert(gemm->pool, scalar_type_of(type), x);
    ValueId result = epilogue->formula.operands[0];
    if (!sum.index || result.index != sum.index || type != kernel->sum_type ||
        expr_at(gemm->pool, x)->op != EXPR_OPERAND || epilogue->formula.count > 1) {
        result = add_tile_value(gemm, "d", type);
        build_update(&gemm->builder, result, &epilogue->formula, x);
    }
    build_store(&gemm->builder, tile_of(gemm, GEMM_D), result);
}

void gemm_finish(Gemm *gemm, Sums sums) {
    const GemmClass *kernel = gemm->kernel;
    Epilogue epilogue = {gemm, gemm->pool, .type = scalar_type_of(kernel->finish_type)};
    ExprId x = kernel->gate ? apply_gate(&epilogue, sums) : apply_activation(&epilogue, sums.of[0]);
    if (kernel->epilogue.step_count)
        x = apply_users_expression(&epilogue, x);
    ValueId unscaled = {0}, scaled = {0};
    if (kernel->operands[GEMM_AMAX].type)
        x = element(&epilogue, unscaled = settle(&epilogue, "unscaled", x));
    RoleOperands scales = with_role(&epilogue, ROLE_RESULT_SCALE);
    for (int i = 0; i < scales.count; i++)
        x = expr_multiply(gemm->pool, x, load(&epilogue, scales.at[i]));
    if (kernel->operands[GEMM_BIAS_GRADIENT].type)
        x = element(&epilogue, scaled = settle(&epilogue, "scaled", x));

    store_result(&epilogue, sums.of[0], x);
    gemm_reduce_results(gemm, unscaled, scaled);
}
