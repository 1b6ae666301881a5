/* Arguments, constants and arithmetic. */
#include "runtime/builder/builder.h"

#include "graph/expr_math.h"
#include "support/integers.h"
#include "support/types.h"

#include <inttypes.h>

enum { MAX_WEIGHT = 512, MAX_KERNEL_ARGUMENT_BYTES = 1024 };

static const Expr *node_of(const HeddleBuilder *builder, ExprId expr) {
    return expr_at(&builder->graph->exprs, expr);
}

/* Passes walk an integer expression as a tree, and a float one by recursion. So the weight of the
 * first is its size, and that of the second its depth. */
static void weigh_new_expressions(HeddleBuilder *builder) {
    Graph *graph = builder->graph;
    while (builder->weights.count < graph->exprs.nodes.count) {
        const Expr *node = &graph->exprs.nodes.at[builder->weights.count];
        uint32_t weight = 0;
        for (int i = 0; i < expr_operand_count(node->op); i++) {
            uint32_t part = builder->weights.at[node->operand[i].index];
            weight = scalar_is_float(node->type) || node->type == SCALAR_BOOL ? MAX(weight, part)
                                                                              : weight + part;
        }
        vec_push(&graph->arena, builder->weights, MIN(weight, MAX_WEIGHT) + 1);
    }
}

HeddleExpr number_handle(HeddleBuilder *builder, ExprId expr) {
    weigh_new_expressions(builder);
    if (builder->weights.at[expr.index] > MAX_WEIGHT)
        unsupported(builder, "an expression can have %d steps; assign a part of it to a value",
                    MAX_WEIGHT);
    vec_push(&builder->graph->arena, builder->numbers, expr);
    return (HeddleExpr){builder->numbers.count};
}

static ExprId expr_of_handle(HeddleBuilder *builder, HeddleExpr expr, const char *what) {
    if (!expr.index || expr.index > builder->numbers.count)
        misuse(builder, "%s is expression %u, and the builder has made 1 to %u", what, expr.index,
               builder->numbers.count);
    return builder->numbers.at[expr.index - 1];
}

ExprId number_of_handle(HeddleBuilder *builder, HeddleExpr expr, const char *what) {
    ExprId id = expr_of_handle(builder, expr, what);
    if (node_of(builder, id)->type == SCALAR_I64)
        misuse(builder, "%s is a pointer, which only heddle_build_offset can move", what);
    if (node_of(builder, id)->type == SCALAR_BOOL)
        misuse(builder, "%s is a condition; heddle_build_select makes a number of one", what);
    return id;
}

ExprId condition_of_handle(HeddleBuilder *builder, HeddleExpr expr) {
    ExprId id = expr_of_handle(builder, expr, "the condition");
    if (node_of(builder, id)->type != SCALAR_BOOL)
        misuse(builder, "the condition does not come from heddle_build_less");
    return id;
}

static void check_at_least(HeddleBuilder *builder, ExprId id, const char *what, int64_t min) {
    int64_t least = node_of(builder, id)->bounds.min;
    if (least < min)
        misuse(builder,
               "%s must be at least %" PRId64 " and may be %" PRId64
               "; narrow an argument's range, or take the maximum of the two",
               what, min, least);
}

ExprId index_of_handle(HeddleBuilder *builder, HeddleExpr expr, const char *what, int64_t min) {
    ExprId id = number_of_handle(builder, expr, what);
    if (node_of(builder, id)->type != SCALAR_I32 ||
        node_of(builder, id)->varies & VARIES_BY_OPERAND)
        misuse(builder, "%s must be an integer that depends on no value's elements", what);
    check_at_least(builder, id, what, min);
    return id;
}

ExprId pointer_of_handle(HeddleBuilder *builder, HeddleExpr expr) {
    ExprId id = expr_of_handle(builder, expr, "the pointer");
    if (node_of(builder, id)->type != SCALAR_I64)
        misuse(builder, "the pointer is a number, and comes from no pointer argument");
    return id;
}

ExprId indices_of_handle(HeddleBuilder *builder, HeddleExpr expr) {
    ExprId pointer = pointer_of_handle(builder, expr);
    vec_push(&builder->graph->arena, builder->indexing,
             graph_pointer_name(builder->graph, pointer));
    return pointer;
}

static HeddleExpr add_argument(HeddleBuilder *builder, const char *name, ScalarType type,
                               Bounds bounds) {
    Graph *graph = builder->graph;
    if (check_identifier(name) != HEDDLE_OK)
        arena_escape(&graph->arena, HEDDLE_INVALID);
    int64_t offset = round_up(graph->argument_bytes, 4 * scalar_dwords(type));
    if (offset >= MAX_KERNEL_ARGUMENT_BYTES)
        unsupported(builder, "there is no room for %s: arguments can take %d bytes", name,
                    MAX_KERNEL_ARGUMENT_BYTES);
    return number_handle(builder, graph_add_argument(graph, arena_string(&graph->arena, name),
                                                     (size_t)offset, type, bounds));
}

HeddleExpr heddle_build_pointer_argument(HeddleBuilder *builder, const char *name,
                                         int32_t alignment) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    if (!is_power_of_two(alignment))
        misuse(builder, "an alignment of %d bytes is no power of two", alignment);
    return add_argument(builder, name, SCALAR_I64, bounds_of(0, INT64_C(1) << 60, alignment));
}

HeddleExpr heddle_build_integer_argument(HeddleBuilder *builder, const char *name, int32_t min,
                                         int32_t max, int32_t multiple) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    int64_t least = multiple < 1 ? INT64_MAX
                    : min < 0    ? min / multiple * (int64_t)multiple
                                 : round_up(min, multiple);
    if (least > max)
        misuse(builder, "no integer from %d to %d is a multiple of %d", min, max, multiple);
    return add_argument(builder, name, SCALAR_I32, bounds_of(least, max, multiple));
}

static ScalarType float_type(HeddleBuilder *builder, HeddleType type) {
    if (type != HEDDLE_F32 && type != HEDDLE_F64)
        misuse(builder, "a float is HEDDLE_F32 or HEDDLE_F64, not type %d", (int)type);
    return scalar_type_of(type);
}

HeddleExpr heddle_build_float_argument(HeddleBuilder *builder, const char *name, HeddleType type) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    ScalarType scalar = float_type(builder, type);
    return add_argument(builder, name, scalar, bounds_unknown(scalar));
}

HeddleExpr heddle_build_integer(HeddleBuilder *builder, int32_t value) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    return number_handle(builder, expr_int(&builder->graph->exprs, value));
}

HeddleExpr heddle_build_float(HeddleBuilder *builder, HeddleType type, double value) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    return number_handle(builder,
                         expr_float(&builder->graph->exprs, float_type(builder, type), value));
}

HeddleExpr heddle_build_workgroup(HeddleBuilder *builder, int axis) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    if (axis < 0 || axis > 2)
        misuse(builder, "a grid has axes 0, 1 and 2, and no %d", axis);
    return number_handle(builder, index_of(builder->graph, builder->graph->workgroup[axis]));
}

HeddleExpr heddle_build_element(HeddleBuilder *builder, HeddleValue value) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    Graph *graph = builder->graph;
    ValueId id = value_of_handle(builder, value);
    check_value_type(builder, value_at(graph, id)->type);
    return number_handle(
        builder, expr_operand(&graph->exprs, scalar_type_of(value_at(graph, id)->type), id.index));
}

static ExprId apply_unary(HeddleBuilder *builder, HeddleStepKind kind, ExprId x) {
    ExprPool *pool = &builder->graph->exprs;
    ScalarType type = node_of(builder, x)->type;
    if (type == SCALAR_I32 && (kind == HEDDLE_STEP_NEGATE || kind == HEDDLE_STEP_ABS)) {
        ExprId negated = expr_times(pool, x, -1);
        return kind == HEDDLE_STEP_ABS ? expr_binary(pool, EXPR_MAX, x, negated) : negated;
    }
    if (type == SCALAR_F64 &&
        (kind == HEDDLE_STEP_LOG || kind == HEDDLE_STEP_SQRT || kind == HEDDLE_STEP_TANH))
        unsupported(builder, "log, sqrt and tanh do not take f64; assign it to an f32 value first");
    return math_step(pool, kind, expr_convert(pool, MAX(type, SCALAR_F32), x), (ExprId){0});
}

HeddleExpr heddle_build_unary(HeddleBuilder *builder, HeddleStepKind kind, HeddleExpr operand) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    if (kind < HEDDLE_STEP_NEGATE || kind > HEDDLE_STEP_SIGMOID)
        misuse(builder, "%d is no HeddleStepKind with one operand", (int)kind);
    return number_handle(
        builder, apply_unary(builder, kind, number_of_handle(builder, operand, "the operand")));
}

/* As in C. */
static void convert_alike(HeddleBuilder *builder, HeddleExpr left, HeddleExpr right,
                          ExprId out[2]) {
    out[0] = number_of_handle(builder, left, "the left operand");
    out[1] = number_of_handle(builder, right, "the right operand");
    ScalarType type = MAX(node_of(builder, out[0])->type, node_of(builder, out[1])->type);
    for (int i = 0; i < 2; i++)
        out[i] = expr_convert(&builder->graph->exprs, type, out[i]);
}

HeddleExpr heddle_build_binary(HeddleBuilder *builder, HeddleStepKind kind, HeddleExpr left,
                               HeddleExpr right) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    ExprPool *pool = &builder->graph->exprs;
    if (kind < HEDDLE_STEP_ADD || kind > HEDDLE_STEP_MAX)
        misuse(builder, "%d is no HeddleStepKind with two operands", (int)kind);
    ExprId x[2];
    int64_t divisor;
    convert_alike(builder, left, right, x);
    if (node_of(builder, x[0])->type != SCALAR_I32 || kind != HEDDLE_STEP_DIVIDE)
        return number_handle(builder, math_step(pool, kind, x[0], x[1]));
    if (!expr_is_constant(pool, x[1], &divisor) || divisor < 1)
        unsupported(builder, "an integer can be divided only by a positive constant");
    check_at_least(builder, x[0], "the dividend", 0);
    return number_handle(builder, expr_over(pool, x[0], divisor));
}

HeddleExpr heddle_build_less(HeddleBuilder *builder, HeddleExpr left, HeddleExpr right) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    ExprId x[2];
    convert_alike(builder, left, right, x);
    return number_handle(builder, expr_less(&builder->graph->exprs, x[0], x[1]));
}

HeddleExpr heddle_build_select(HeddleBuilder *builder, HeddleExpr condition, HeddleExpr then,
                               HeddleExpr otherwise) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    ExprId holds = condition_of_handle(builder, condition), x[2];
    convert_alike(builder, then, otherwise, x);
    return number_handle(builder, expr_select(&builder->graph->exprs, holds, x[0], x[1]));
}

HeddleExpr heddle_build_load_integer(HeddleBuilder *builder, HeddleExpr pointer, HeddleExpr index,
                                     HeddleExpr count) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    ExprPool *pool = &builder->graph->exprs;
    ExprId indices = indices_of_handle(builder, pointer);
    ExprId first = index_of_handle(builder, index, "the index", INT32_MIN);
    return number_handle(builder, expr_load(pool, indices, first, expr_int(pool, 0),
                                            index_of_handle(builder, count, "the count", 0)));
}

HeddleExpr heddle_build_scalar(HeddleBuilder *builder, HeddleValue value) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    return number_handle(builder,
                         build_read_scalar(&builder->program, value_of_handle(builder, value)));
}

HeddleExpr heddle_build_offset(HeddleBuilder *builder, HeddleExpr pointer, HeddleExpr count,
                               HeddleExpr stride_bytes) {
    BUILD_OR_RETURN(builder, (HeddleExpr){0});
    ExprPool *pool = &builder->graph->exprs;
    ExprId base = pointer_of_handle(builder, pointer);
    ExprId steps = index_of_handle(builder, count, "the count", INT32_MIN);
    ExprId stride = index_of_handle(builder, stride_bytes, "the stride", INT32_MIN);
    ExprId offset = expr_multiply(pool, expr_convert(pool, SCALAR_I64, steps), stride);
    return number_handle(builder, expr_add(pool, base, offset));
}
