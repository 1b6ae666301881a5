/* A Reduce as Assigns that combine a lane's own elements, and a butterfly of Shuffles. */
#include "transforms/passes.h"

#include "support/integers.h"

enum { SHUFFLES_IN_FLIGHT = 16 };

static ExprId combined_with(Graph *graph, const Operation *reduce, ExprId expr, int operand) {
    ExprPool *pool = &graph->exprs;
    return expr_binary(pool, reduce->reduce.combine,
                       expr_operand(pool, expr_at(pool, expr)->type, operand), expr);
}

void combine_own_elements(Rewrite *body, const Operation *reduce, int begin, int end) {
    Graph *graph = body->graph;
    ValueId result = reduce->result.value;
    Layout layout = *layout_of(graph, result);
    int axis = reduce->reduce.axis, along = layout.count[layout.run_axis], count = 0;
    while (reduce->operands[count].value.index)
        count++;
    ExprId later = combined_with(graph, reduce, reduce->reduce.formula, count);
    bool is_along = axis == layout.run_axis,
         is_single = value_at(graph, result)->uniform_along[!axis];
    int elements = is_along && is_single ? along : layout.count[0] * layout.count[1];
    int step = is_along ? 1 : is_single ? along : layout.fragment;
    for (int first = begin; first < MIN(end, elements); first += step) {
        bool starts =
            (is_along ? first % along : first / along) % value_share(graph, result, axis) == 0;
        Operation assign = {.result = slice_at(graph, result, first, step),
                            .counter = reduce->counter,
                            .iteration = reduce->iteration,
                            .assign.formula = starts ? reduce->reduce.formula : later};
        for (int i = 0; i < count; i++)
            assign.operands[i] = slice_at(graph, reduce->operands[i].value, first, step);
        if (!starts)
            assign.operands[count] = assign.result;
        rewrite_add(body, OP_ASSIGN, &assign);
    }
}

/* Partners combine the same two numbers, so all lanes end with the same bits. */
static void combine_lanes(Rewrite *body, const Operation *reduce, int lane_bit) {
    Graph *graph = body->graph;
    ValueId own = reduce->result.value, other = graph_add_value(graph, *value_at(graph, own));
    ScalarType type = scalar_type_of(value_at(graph, own)->type);
    ExprId both = combined_with(graph, reduce, expr_operand(&graph->exprs, type, 0), 1);
    int fragment = value_fragment(graph, own), elements = value_elements(graph, own);
    int batch = MAX(SHUFFLES_IN_FLIGHT / fragment, 1) * fragment;
    for (int start = 0; start < elements; start += batch)
        for (int combines = 0; combines < 2; combines++)
            for (int first = start; first < MIN(start + batch, elements); first += fragment) {
                Slice mine = {own, (uint16_t)first, (uint16_t)fragment}, theirs = mine;
                theirs.value = other;
                if (combines)
                    rewrite_add(body, OP_ASSIGN,
                                &(Operation){mine, {theirs, mine}, .assign.formula = both});
                else
                    rewrite_add(body, OP_SHUFFLE,
                                &(Operation){theirs, {mine}, .shuffle.lane_bits = lane_bit});
            }
}

/* Each bit of a lane's number doubles the stretch that the lanes cover. */
int reduced_lane_bits(const Graph *graph, ValueId result, int axis) {
    const Layout *layout = layout_of(graph, result);
    int all = layout->spread[axis].lane_bits, rest = all,
        block = value_at(graph, result)->block[axis];
    for (int covered = axis == layout->run_axis ? layout->run : 1; covered < block; covered *= 2)
        rest &= rest - 1;
    return block ? all ^ rest : all;
}

void combine_across_lanes(Rewrite *body, OpKind kind, const Operation *operation) {
    Operation reduce = *operation;
    int bits = 0;
    if (kind == OP_ATOMIC_MAX) {
        reduce = (Operation){operation->operands[0], .reduce.combine = EXPR_MAX};
        bits = body->graph->target->lanes - 1;
    } else if (reduce.reduce.scope != WITHIN_LANE) {
        bits = reduced_lane_bits(body->graph, reduce.result.value, reduce.reduce.axis);
    }
    for (; bits; bits &= bits - 1)
        combine_lanes(body, &reduce, bits & -bits);
}
