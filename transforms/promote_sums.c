/* Some matrix instructions keep fewer bits in their sums than f32 has. Such a Multiply becomes
 * several, each of which sums a stretch of k in a scratch value that an Assign then adds. */
#include "transforms/passes.h"

#include "support/integers.h"

static void promote(Rewrite *body, Operation multiply) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    ValueId total = multiply.result.value;
    ValueId part = graph_add_value(graph, *value_at(graph, total));
    value_at(graph, part)->name = "short_sum";
    bool starts_total = multiply.multiply.overwrites;
    int depth = multiply_depth(graph, &multiply);
    for (int k = 0; k < depth; k += SHORT_SUM_TERMS) {
        bool is_added = k || !starts_total;
        multiply.result.value = is_added ? part : total;
        multiply.multiply =
            (Multiply){true, .k_begin = k, .k_end = MIN(k + SHORT_SUM_TERMS, depth)};
        rewrite_add(body, OP_MULTIPLY, &multiply);
        if (is_added)
            rewrite_add(
                body, OP_ASSIGN,
                &(Operation){.result.value = total,
                             .operands = {{total}, multiply.result},
                             .assign.formula = expr_add(pool, expr_operand(pool, SCALAR_F32, 0),
                                                        expr_operand(pool, SCALAR_F32, 1))});
    }
}

static void promote_body(Rewrite *body) {
    Graph *graph = body->graph;
    VEC_EACH (node, body->old) {
        if (kind_of(graph, *node) == OP_MULTIPLY && !operation_at(graph, *node)->multiply.k_end &&
            multiply_shape(graph, operation_at(graph, *node)).short_sums) {
            promote(body, *operation_at(graph, *node));
            control_remove_node(&graph->control, *node);
        } else {
            rewrite_keep(body, *node);
        }
    }
}

void promote_sums(Graph *graph) {
    if (!graph->keeps_short_sums)
        rewrite_bodies(graph, promote_body);
}
