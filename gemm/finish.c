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
    ExprId at[3];
    int count;
} Scales;

static bool uses(const Gemm *gemm, GemmOperand operand) {
    HeddleType type = gemm->kernel->operands[operand].type;
    return type != HEDDLE_TYPE_NONE && type != HEDDLE_E8M0;
}

static TileId tile_of(Gemm *gemm, GemmOperand operand) {
    Tensor tensor = gemm_tensor(gemm, operand, gemm->end[0], gemm->end[1], 0);
    return build_tile(&gemm->builder, &tensor, gemm->origin,
                      (int[]){gemm->kernel->tile[0], gemm->kernel->tile[1]});
}

static ExprId element(Epilogue *epilogue, ValueId value) {
    return expr_convert(epilogue->pool, epilogue->type,
                        formula_element(epilogue->gemm->graph, &epilogue->formula, value));
}

static ExprId load(Epilogue *epilogue, GemmOperand operand) {
    Gemm *gemm = epilogue->gemm;
    return element(epilogue, build_load(&gemm->builder, tile_of(gemm, operand)));
}

#define NUMBER(epilogue, field)                                                         \
    graph_add_argument((epilogue)->gemm->graph, #field, offsetof(GemmArguments, field), \
                       (epilogue)->type, bounds_unknown((epilogue)->type))

static bool is_vector(const Gemm *gemm, GemmOperand operand) {
    return uses(gemm, operand) && gemm->kernel->operands[operand].shape != SHAPE_SCALAR;
}

static void add_scale(Epilogue *epilogue, Scales *scales, GemmOperand operand) {
    if (uses(epilogue->gemm, operand))
        scales->at[scales->count++] = load(epilogue, operand);
}

/* Computes what another formula says of scalars or vectors once, and not for every element. */
static ExprId precomputed(Epilogue *epilogue, const Epilogue *other, ExprId expr) {
    Gemm *gemm = epilogue->gemm;
    return element(epilogue, build_broadcast(&gemm->builder, "scale", gemm->kernel->finish_type,
                                             &other->formula, expr));
}

/* The scales of one term, such that no partial product overflows or underflows by itself. */
static Scales merged_scales(Epilogue *epilogue, ExprId number, GemmOperand first,
                            GemmOperand last) {
    Gemm *gemm = epilogue->gemm;
    bool is_shared =
        (number.index != 0) + uses(gemm, first) + (last != first && uses(gemm, last)) > 1 &&
        !(is_vector(gemm, first) && is_vector(gemm, last));
    Epilogue apart = {gemm, epilogue->pool, .type = epilogue->type};
    Scales scales = {{number}, number.index != 0};
    add_scale(is_shared ? &apart : epilogue, &scales, first);
    if (last != first)
        add_scale(is_shared ? &apart : epilogue, &scales, last);
    for (int i = 1; i < scales.count; i++)
        math_merge_scales(epilogue->pool, &scales.at[0], &scales.at[i]);
    if (scales.count == 3)
        math_merge_scales(epilogue->pool, &scales.at[0], &scales.at[1]);
    for (int i = 0; is_shared && i < scales.count; i++)
        scales.at[i] = precomputed(epilogue, &apart, scales.at[i]);
    return scales;
}

/* Merging a row's scale with a column's is work for every element. Sums of narrow types lie within
 * 2^63 of 1 either way, so they can take a moderate part of one scale, the other, and the rest. */
static Scales parted_scales(Epilogue *epilogue) {
    Gemm *gemm = epilogue->gemm;
    bool parts_rows = gemm->graph->target->result_run_axis == 1;
    Epilogue apart = {gemm, epilogue->pool, .type = epilogue->type};
    ExprId parts[2];
    math_part_scale(epilogue->pool, load(&apart, parts_rows ? GEMM_SCALE_A : GEMM_SCALE_B), parts);
    Scales scales = {{precomputed(epilogue, &apart, parts[0])}, 1};
    add_scale(epilogue, &scales, parts_rows ? GEMM_SCALE_B : GEMM_SCALE_A);
    scales.at[scales.count++] = precomputed(epilogue, &apart, parts[1]);
    return scales;
}

static Scales scales_of_sum(Epilogue *epilogue) {
    const Gemm *gemm = epilogue->gemm;
    if (gemm->kernel->scales_by_alpha)
        return merged_scales(epilogue, NUMBER(epilogue, alpha), GEMM_SCALE_A, GEMM_SCALE_B);
    if (gemm->kernel->narrow_products && is_vector(gemm, GEMM_SCALE_A) &&
        is_vector(gemm, GEMM_SCALE_B))
        return parted_scales(epilogue);
    return merged_scales(epilogue, (ExprId){0}, GEMM_SCALE_A, GEMM_SCALE_B);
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
    ExprId c = load(epilogue, GEMM_C), beta = NUMBER(epilogue, beta);
    ExprId rounded = expr_multiply(pool, c, beta);
    ExprId lost = expr_apply(pool, EXPR_FMA, c, beta, math_scale(pool, rounded, -1));
    return expr_add(pool, scale_and_add(pool, sum, alpha, rounded), lost);
}

static ExprId combine(Epilogue *epilogue, ValueId sum) {
    Gemm *gemm = epilogue->gemm;
    ExprId x = {0}, bias = {0};
    Scales scales = {0};
    if (sum.index) {
        scales = scales_of_sum(epilogue);
        x = element(epilogue, sum);
    }
    if (uses(gemm, GEMM_C)) {
        if (gemm->kernel->exact_integers && x.index)
            return combine_exactly(epilogue, x, scales);
        ExprId product = x.index ? scale_and_add(epilogue->pool, x, scales, (ExprId){0}) : x;
        scales = merged_scales(epilogue, NUMBER(epilogue, beta), GEMM_SCALE_C, GEMM_SCALE_C);
        x = scale_and_add(epilogue->pool, load(epilogue, GEMM_C), scales, product);
        scales.count = 0;
    }
    if (uses(gemm, GEMM_BIAS))
        bias = load(epilogue, GEMM_BIAS);
    if (!x.index)
        return bias.index ? bias : expr_zero(epilogue->pool, epilogue->type);
    return scale_and_add(epilogue->pool, x, scales, bias);
}

static ExprId activate(Epilogue *epilogue, ExprId x) {
    ExprPool *pool = epilogue->pool;
    switch (epilogue->gemm->kernel->activation) {
    case HEDDLE_RELU: return expr_binary(pool, EXPR_MAX, x, expr_float(pool, epilogue->type, 0));
    case HEDDLE_GELU: return math_gelu(pool, x);
    case HEDDLE_SWISH: return math_swish(pool, x);
    case HEDDLE_SIGMOID: return math_sigmoid(pool, x);
    case HEDDLE_CLAMP:
        x = expr_binary(pool, EXPR_MAX, x, NUMBER(epilogue, clamp[0]));
        return expr_binary(pool, EXPR_MIN, x, NUMBER(epilogue, clamp[1]));
    default: return x;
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

void gemm_finish(Gemm *gemm, ValueId sum) {
    const GemmClass *kernel = gemm->kernel;
    const int size[] = {kernel->tile[0], kernel->tile[1]};
    Epilogue epilogue = {gemm, gemm->pool, .type = scalar_type_of(kernel->finish_type)};
    ExprId x = activate(&epilogue, combine(&epilogue, sum));
    if (kernel->epilogue.step_count)
        x = apply_users_expression(&epilogue, x);
    if (uses(gemm, GEMM_SCALE_D))
        x = expr_multiply(gemm->pool, x, load(&epilogue, GEMM_SCALE_D));

    ValueId result = sum;
    HeddleType type = kernel->operands[GEMM_D].type;
    x = expr_convert(gemm->pool, scalar_type_of(type), x);
    if (!sum.index || type != kernel->sum_type || expr_at(gemm->pool, x)->op != EXPR_OPERAND ||
        epilogue.formula.count > 1) {
        result = graph_add_value(gemm->graph, (Value){"d", type, .size = {size[0], size[1]}});
        build_update(&gemm->builder, result, &epilogue.formula, x);
    }
    build_store(&gemm->builder, tile_of(gemm, GEMM_D), result);
}
