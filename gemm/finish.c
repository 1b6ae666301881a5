/* The epilogue, in hipBLASLt's order. */
#include "gemm/parts.h"
#include "graph/expr_math.h"

typedef struct {
    Gemm *gemm;
    ExprPool *pool;
    ScalarType type;
    Formula formula;
} Epilogue;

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

/* Where none means 1. */
static ExprId product(ExprPool *pool, ExprId a, ExprId b) {
    if (!a.index || !b.index)
        return a.index ? a : b;
    return expr_multiply(pool, a, b);
}

static ExprId scaled_by(Epilogue *epilogue, ExprId x, GemmOperand scale) {
    return uses(epilogue->gemm, scale) ? product(epilogue->pool, x, load(epilogue, scale)) : x;
}

/* a * b + c, where none means 1 for b and 0 for a or c. */
static ExprId multiply_add(Epilogue *epilogue, ExprId a, ExprId b, ExprId c) {
    ExprPool *pool = epilogue->pool;
    if (!a.index || !c.index)
        return a.index ? product(pool, a, b) : c;
    if (b.index && scalar_is_float(epilogue->type))
        return expr_apply(pool, EXPR_FMA, a, b, c);
    return expr_add(pool, product(pool, a, b), c);
}

static ExprId combine(Epilogue *epilogue, ValueId sum) {
    Gemm *gemm = epilogue->gemm;
    ExprId none = {0}, x = none;
    if (sum.index) {
        /* The scales meet first: one may be huge and the other tiny. */
        ExprId factor = scaled_by(epilogue, scaled_by(epilogue, none, GEMM_SCALE_A), GEMM_SCALE_B);
        if (gemm->kernel->scales_by_alpha)
            factor = product(epilogue->pool, factor, NUMBER(epilogue, alpha));
        x = product(epilogue->pool, element(epilogue, sum), factor);
    }
    if (uses(gemm, GEMM_C)) {
        ExprId beta = scaled_by(epilogue, NUMBER(epilogue, beta), GEMM_SCALE_C);
        x = multiply_add(epilogue, load(epilogue, GEMM_C), beta, x);
    }
    if (uses(gemm, GEMM_BIAS))
        x = multiply_add(epilogue, load(epilogue, GEMM_BIAS), none, x);
    return x;
}

static ExprId activate(Epilogue *epilogue, ExprId x) {
    ExprPool *pool = epilogue->pool;
    switch (epilogue->gemm->kernel->activation) {
    case HEDDLE_RELU: return expr_binary(pool, EXPR_MAX, x, expr_float(pool, epilogue->type, 0));
    case HEDDLE_GELU: return math_gelu(pool, x);
    case HEDDLE_SWISH: return expr_multiply(pool, x, math_sigmoid(pool, x));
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
    ExprId x = combine(&epilogue, sum);
    if (!x.index)
        x = expr_zero(gemm->pool, epilogue.type);
    x = activate(&epilogue, x);
    if (kernel->epilogue.step_count)
        x = apply_users_expression(&epilogue, x);
    x = scaled_by(&epilogue, x, GEMM_SCALE_D);

    ValueId result = sum;
    HeddleType type = kernel->operands[GEMM_D].type;
    if (!sum.index || type != kernel->sum_type || expr_at(gemm->pool, x)->op != EXPR_OPERAND ||
        epilogue.formula.count > 1) {
        result = graph_add_value(gemm->graph, (Value){"d", type, .size = {size[0], size[1]}});
        build_update(&gemm->builder, result, &epilogue.formula, x);
    }
    build_store(&gemm->builder, tile_of(gemm, GEMM_D), result);
}
