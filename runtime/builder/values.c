/* Values: formulas, and the way through LDS. */
#include "runtime/builder/builder.h"

#include "support/types.h"

enum { MAX_LANE_ELEMENTS = 1024, MAX_FORMULA_STEPS = 2048 };

ValueId value_of_handle(HeddleBuilder *builder, HeddleValue value) {
    uint32_t count = builder->graph->values.count;
    if (!value.index || value.index >= count)
        misuse(builder, "there is no value %u; the builder has made %u", value.index, count - 1);
    return (ValueId){(uint16_t)value.index};
}

void check_value_type(HeddleBuilder *builder, HeddleType type) {
    if (type <= HEDDLE_TYPE_NONE || (int)type >= TYPE_COUNT)
        misuse(builder, "%d is no HeddleType", (int)type);
    if (type_bits(type) < 8 || type == HEDDLE_E8M0)
        unsupported(builder, "%s can only be multiplied, as loaded in a K loop", type_name(type));
    if (type == HEDDLE_XF32 || type == HEDDLE_F8_FNUZ || type == HEDDLE_BF8_FNUZ)
        unsupported(builder, "%s has no elements of type %s", builder->graph->target->name,
                    type_name(type));
}

void check_scale_types(HeddleBuilder *builder, HeddleType scale, HeddleType operand) {
    const Target *target = builder->graph->target;
    if (!target->scale_type)
        unsupported(builder, "%s has no block scales", target->name);
    if (scale != target->scale_type || !is_small_float(operand))
        unsupported(builder, "scales must be %s, and their operand a float of at most 8 bits",
                    type_name(target->scale_type));
}

void check_scale(HeddleBuilder *builder, ValueId scales, ValueId scaled) {
    const Value *scale = value_at(builder->graph, scales),
                *operand = value_at(builder->graph, scaled);
    check_scale_types(builder, scale->type, operand->type);
    if (scale->size[0] != operand->size[0] ||
        scale->size[1] * builder->graph->target->scale_block != operand->size[1])
        misuse(builder, "%s needs the rows of %s, and its k divided by %d", scale->name,
               operand->name, builder->graph->target->scale_block);
}

void check_tile_size(HeddleBuilder *builder, const int32_t size[2]) {
    int threads = graph_threads(builder->graph);
    if (size[0] < 1 || size[1] < 1 || (int64_t)size[0] * size[1] > threads * MAX_LANE_ELEMENTS)
        misuse(builder, "a tile is %dx%d, and %d lanes can take 1 to %d elements", size[0], size[1],
               threads, threads * MAX_LANE_ELEMENTS);
}

void check_axis(HeddleBuilder *builder, int axis) {
    if (axis != 0 && axis != 1)
        misuse(builder, "a tile has axes 0 and 1, and no %d", axis);
}

typedef struct {
    ExprId from, to;
} Renumbered;

/* Lists the values that a number mentions, and numbers its operands by that list. */
typedef struct {
    Graph *graph;
    Formula formula;
    Vec(Renumbered) done;
} Renumbering;

static ExprId renumber(Renumbering *work, ExprId expr) {
    Graph *graph = work->graph;
    Expr node = *expr_at(&graph->exprs, expr);
    if (!(node.varies & VARIES_BY_OPERAND))
        return expr;
    if (node.op == EXPR_OPERAND)
        return formula_element(graph, &work->formula, (ValueId){(uint16_t)node.value});
    VEC_EACH (known, work->done)
        if (known->from.index == expr.index)
            return known->to;
    if (work->done.count > MAX_FORMULA_STEPS)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a formula can have %d steps in all",
                   MAX_FORMULA_STEPS);
    for (int i = 0; i < expr_operand_count(node.op); i++)
        node.operand[i] = renumber(work, node.operand[i]);
    ExprId result = expr_rebuild(&graph->exprs, expr, node.operand);
    vec_push(&graph->arena, work->done, (Renumbered){expr, result});
    return result;
}

static ExprId read_formula(HeddleBuilder *builder, HeddleExpr expr, Formula *formula) {
    Renumbering work = {.graph = builder->graph};
    ExprId result = renumber(&work, number_of_handle(builder, expr, "the formula"));
    *formula = work.formula;
    return result;
}

static ValueId add_value(HeddleBuilder *builder, HeddleType type, const int32_t size[2]) {
    check_value_type(builder, type);
    check_tile_size(builder, size);
    return graph_add_value(builder->graph, (Value){"value", type, .size = {size[0], size[1]}});
}

/* Without a size, it takes that of the formula's values. */
static HeddleValue assign(HeddleBuilder *builder, HeddleType type, const int32_t *size,
                          HeddleExpr handle) {
    Formula formula;
    ExprId expr = read_formula(builder, handle, &formula);
    if (!size && !formula.count)
        misuse(builder, "the formula reads no value, so it has no size; use heddle_build_fill");
    ValueId value =
        add_value(builder, type, size ? size : value_at(builder->graph, formula.operands[0])->size);
    build_update(&builder->program, value, &formula, expr);
    return (HeddleValue){value.index};
}

HeddleValue heddle_build_assign(HeddleBuilder *builder, HeddleType type, HeddleExpr formula) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    return assign(builder, type, NULL, formula);
}

HeddleValue heddle_build_fill(HeddleBuilder *builder, HeddleType type, const int32_t size[2],
                              HeddleExpr formula) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    if (!size)
        misuse(builder, "the size is NULL");
    return assign(builder, type, size, formula);
}

void heddle_build_update(HeddleBuilder *builder, HeddleValue value, HeddleExpr formula) {
    BUILD_OR_RETURN(builder);
    Formula operands;
    ExprId expr = read_formula(builder, formula, &operands);
    ValueId id = value_of_handle(builder, value);
    check_value_type(builder, value_at(builder->graph, id)->type);
    build_update(&builder->program, id, &operands, expr);
}

HeddleValue heddle_build_position(HeddleBuilder *builder, const int32_t size[2], int axis) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    if (!size)
        misuse(builder, "the size is NULL");
    check_tile_size(builder, size);
    check_axis(builder, axis);
    return (HeddleValue){build_position(&builder->program, size, axis).index};
}

HeddleValue heddle_build_reduce(HeddleBuilder *builder, HeddleStepKind kind, int axis,
                                HeddleExpr formula) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    if (kind != HEDDLE_STEP_ADD && kind != HEDDLE_STEP_MIN && kind != HEDDLE_STEP_MAX)
        misuse(builder, "a reduction is by HEDDLE_STEP_ADD, _MIN or _MAX, not by step %d",
               (int)kind);
    check_axis(builder, axis);
    Formula operands;
    Reduce reduce = {read_formula(builder, formula, &operands),
                     kind == HEDDLE_STEP_ADD   ? EXPR_ADD
                     : kind == HEDDLE_STEP_MIN ? EXPR_MIN
                                               : EXPR_MAX,
                     ACROSS_WORKGROUP, axis};
    if (!operands.count)
        misuse(builder, "the formula reads no value, so there is nothing to reduce");
    return (HeddleValue){build_reduction(&builder->program, &operands, reduce).index};
}

HeddleValue heddle_build_multiply(HeddleBuilder *builder, const HeddleMultiply *multiply) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    Graph *graph = builder->graph;
    if (!multiply)
        misuse(builder, "the multiply is NULL");
    ValueId operands[2], scales[2] = {0}, sum = {0};
    for (int side = 0; side < 2; side++) {
        operands[side] = whole_value_of_handle(builder, multiply->operand[side]);
        if (!multiply->scale[side].index)
            continue;
        scales[side] = whole_value_of_handle(builder, multiply->scale[side]);
        check_scale(builder, scales[side], operands[side]);
    }
    check_tile_size(builder, (int32_t[]){value_at(graph, operands[0])->size[0],
                                         value_at(graph, operands[1])->size[0]});
    if (multiply->sum.index) {
        sum = value_of_handle(builder, multiply->sum);
        if (value_at(graph, sum)->uniform_along[0] || value_at(graph, sum)->uniform_along[1])
            misuse(builder, "the sum is a broadcast; make it with heddle_build_fill");
    }
    return (HeddleValue){build_multiply(&builder->program, sum, operands, scales).index};
}

ValueId whole_value_of_handle(HeddleBuilder *builder, HeddleValue handle) {
    ValueId id = value_of_handle(builder, handle);
    Value value = *value_at(builder->graph, id);
    if (!value.uniform_along[0] && !value.uniform_along[1])
        return id;
    Formula formula = {0};
    ExprId element = formula_element(builder->graph, &formula, id);
    ValueId whole = add_value(builder, value.type, value.size);
    build_update(&builder->program, whole, &formula, element);
    return whole;
}

HeddleBuffer heddle_build_store_lds(HeddleBuilder *builder, HeddleValue value) {
    BUILD_OR_RETURN(builder, (HeddleBuffer){0});
    check_value_type(builder, value_at(builder->graph, value_of_handle(builder, value))->type);
    return (HeddleBuffer){
        build_store_lds(&builder->program, whole_value_of_handle(builder, value)).index};
}

HeddleValue heddle_build_load_lds(HeddleBuilder *builder, HeddleBuffer buffer) {
    BUILD_OR_RETURN(builder, (HeddleValue){0});
    uint32_t count = builder->graph->buffers.count;
    if (!buffer.index || buffer.index >= count)
        misuse(builder, "there is no buffer %u; the builder has made %u", buffer.index, count - 1);
    return (HeddleValue){
        build_load_lds(&builder->program, (BufferId){(uint16_t)buffer.index}).index};
}
