/* Turns a product of f32 tiles into three of bf16 tiles, where the kernel asks for it. With
 * high = bf16(x) and low = bf16(x - high), only the product of the two lows is dropped. */
#include "transforms/passes.h"

static ValueId add_part(Rewrite *body, ValueId whole, ValueId high) {
    Graph *graph = body->graph;
    Value part = *value_at(graph, whole);
    part.type = HEDDLE_BF16;
    part.name = arena_printf(&graph->arena, "%s_%s", part.name, high.index ? "low" : "high");
    Operation assign = {.result.value = graph_add_value(graph, part),
                        .operands = {{.value = whole}, {.value = high}},
                        .expr = expr_operand(&graph->exprs, SCALAR_F32, 0)};
    if (high.index)
        assign.expr =
            expr_subtract(&graph->exprs, assign.expr, expr_operand(&graph->exprs, SCALAR_F32, 1));
    rewrite_add(body, OP_ASSIGN, &assign);
    return assign.result.value;
}

static void split_products(Rewrite *body) {
    Graph *graph = body->graph;
    VEC_EACH (node, body->old) {
        Operation multiply = *operation_at(graph, *node);
        if (kind_of(graph, *node) != OP_MULTIPLY ||
            value_at(graph, multiply.operands[MULTIPLY_A].value)->type != HEDDLE_F32) {
            rewrite_keep(body, *node);
            continue;
        }
        ValueId high[2], low[2];
        for (int side = 0; side < 2; side++) {
            high[side] = add_part(body, multiply.operands[side].value, (ValueId){0});
            low[side] = add_part(body, multiply.operands[side].value, high[side]);
        }
        for (int low_side = -1; low_side < 2; low_side++) {
            for (int side = 0; side < 2; side++)
                multiply.operands[side].value = side == low_side ? low[side] : high[side];
            rewrite_add(body, OP_MULTIPLY, &multiply);
        }
        control_remove_node(&graph->control, *node);
    }
}

void split_tf32(Graph *graph) {
    if (graph->split_tf32)
        rewrite_bodies(graph, split_products);
}
