#include "graph/widening.h"

#include "support/types.h"

ValueId build_widening(Builder *builder, HeddleType type, ValueId codes, ValueId scales,
                       ValueId zeros) {
    Graph *graph = builder->graph;
    ExprPool *pool = &graph->exprs;
    Formula formula = {0};
    ExprId x = formula_element(graph, &formula, codes);
    if (zeros.index)
        x = expr_subtract(pool, x, formula_element(graph, &formula, zeros));
    else if (value_at(graph, codes)->type == HEDDLE_I4)
        x = expr_plus(pool, x, -I4_USUAL_ZERO);
    x = expr_convert(pool, SCALAR_F32, x);
    if (scales.index)
        x = expr_multiply(pool, x, formula_element(graph, &formula, scales));
    return build_broadcast(builder, "widened", type, &formula, x);
}

/* Whether the expression is an operand with so many elements. */
static bool is_operand(const Graph *graph, const Operation *assign, ExprId expr, int count,
                       Slice *slice) {
    const Expr *node = expr_at(&graph->exprs, expr);
    if (node->op != EXPR_OPERAND || assign->operands[node->value].count != count)
        return false;
    *slice = assign->operands[node->value];
    return true;
}

bool find_widening(const Graph *graph, const Operation *assign, Widening *widening) {
    const ExprPool *pool = &graph->exprs;
    *widening = (Widening){.to = value_at(graph, assign->result.value)->type};
    ExprId x = assign->assign.formula;
    const Expr *node = expr_at(pool, x);
    int64_t constant;
    if (node->op == EXPR_MULTIPLY &&
        is_operand(graph, assign, node->operand[1], 1, &widening->scale))
        node = expr_at(pool, x = node->operand[0]);
    if (node->op == EXPR_CONVERT)
        node = expr_at(pool, x = node->operand[0]);
    if (node->op == EXPR_ADD && expr_is_constant(pool, node->operand[1], &constant) &&
        constant == -I4_USUAL_ZERO) {
        widening->fixed_zero = I4_USUAL_ZERO;
        x = node->operand[0];
    } else if (node->op == EXPR_SUBTRACT && node->type == SCALAR_I32 &&
               is_operand(graph, assign, node->operand[1], 1, &widening->zero)) {
        x = node->operand[0];
    }
    if (assign->result.count % 2 || layout_of(graph, assign->result.value)->before_trade.index ||
        !is_operand(graph, assign, x, assign->result.count, &widening->codes))
        return false;
    widening->from = value_at(graph, widening->codes.value)->type;
    widening->scale_type = value_at(graph, widening->scale.value)->type;
    return is_widened_to(widening->from, widening->to);
}
