/* Turns each Multiply into one per matrix instruction.
 *
 * The order keeps every fragment's uses within about half of the K step, so that its registers can
 * take the next step's fragment during the other half. */
#include "transforms/passes.h"

/* Multiplies of like operands into one result, whose instructions go together. */
typedef struct {
    const NodeId *nodes;
    int count;
    MatrixShape shape;
} Products;

static void add_fragment_pair(Rewrite *body, const Products *products, const int fragment[2],
                              int k) {
    Graph *graph = body->graph;
    for (int i = 0; i < products->count * products->shape.steps; i++) {
        Operation multiply = *operation_at(graph, products->nodes[i / products->shape.steps]);
        Slice *result = &multiply.result;
        result->count =
            (uint16_t)(products->shape.rows * products->shape.rows / graph->target->lanes);
        result->first = (uint16_t)(fragment[1] * layout_of(graph, result->value)->count[0] +
                                   fragment[0] * result->count);
        for (int number = MULTIPLY_A; number <= MULTIPLY_SCALE_B; number++) {
            Slice *operand = &multiply.operands[number];
            if (!operand->value.index)
                continue;
            const Layout *layout = layout_of(graph, operand->value);
            int row = fragment[number % 2];
            operand->count =
                (uint16_t)(layout->pairs_rows ? 1 : layout->fragment / products->shape.steps);
            operand->first =
                (uint16_t)(layout->pairs_rows ? (row / 2 * layout->count[1] + k) * 2 + row % 2
                                              : row * layout->count[1] + k * layout->fragment +
                                                    i % products->shape.steps * operand->count);
        }
        rewrite_add(body, OP_MULTIPLY, &multiply);
    }
}

static void add_instructions(Rewrite *body, const Products *products) {
    Graph *graph = body->graph;
    const Operation *first = operation_at(graph, products->nodes[0]);
    Layout a = *layout_of(graph, first->operands[MULTIPLY_A].value);
    int columns = layout_of(graph, first->operands[MULTIPLY_B].value)->count[0];
    int depth = a.count[1] / a.fragment;
    /* Where one register serves all of K, rows are taken in two halves instead. */
    bool halves =
        depth == 1 || layout_of(graph, first->operands[MULTIPLY_SCALE_A].value)->pairs_rows;
    int band = halves ? (a.count[0] + 1) / 2 : a.count[0];
    for (int top = 0; top < a.count[0]; top += band)
        for (int k = 0; k < depth; k++)
            for (int column = 0; column < columns; column++)
                for (int row = top; row < top + band && row < a.count[0]; row++)
                    add_fragment_pair(body, products, (int[]){row, column}, k);
}

static void lower_body(Rewrite *body) {
    Graph *graph = body->graph;
    for (const NodeId *node = body->old.at, *end = node + body->old.count; node < end;) {
        if (kind_of(graph, *node) != OP_MULTIPLY) {
            rewrite_keep(body, *node++);
            continue;
        }
        Products products = {node, .shape = multiply_shape(graph, operation_at(graph, *node))};
        ValueId result = operation_at(graph, *node)->result.value;
        while (node + products.count < end && kind_of(graph, node[products.count]) == OP_MULTIPLY &&
               operation_at(graph, node[products.count])->result.value.index == result.index)
            products.count++;
        add_instructions(body, &products);
        for (int i = 0; i < products.count; i++)
            control_remove_node(&graph->control, *node++);
    }
}

void lower_contraction(Graph *graph) {
    rewrite_bodies(graph, lower_body);
}
