/* Sums that start afresh, and are used up before the next ones start, all take the place of the
 * first. Given places of their own, the assembler starts one early and spills the totals.
 *
 * Where registers are to spare that overlap helps, so this is only for kernels that borrow some. */
#include "transforms/warpgroups/passes.h"

/* The two rows of a chain of Multiplies. */
typedef struct {
    Slice rows[2];
} Chain;

static bool holds(Slice whole, Slice part) {
    return whole.value.index && whole.value.index == part.value.index &&
           part.first >= whole.first && part.first + part.count <= whole.first + whole.count;
}

static bool move_slice(Slice *slice, const Chain *from, const Chain *to) {
    for (int row = 0; row < FRAGMENT_LANE_ROWS; row++)
        if (holds(from->rows[row], *slice)) {
            slice->value = to->rows[row].value;
            slice->first += to->rows[row].first - from->rows[row].first;
            return true;
        }
    return false;
}

static bool starts_chain(const Graph *graph, NodeId node) {
    const Operation *multiply = operation_at(graph, node);
    return kind_of(graph, node) == OP_MULTIPLY && multiply->multiply.overwrites &&
           multiply->multiply.buffers[1].index;
}

static Chain chain_of(const Graph *graph, NodeId node) {
    return (Chain){
        {operation_at(graph, node)->result, operation_at(graph, node)->multiply.second_row}};
}

static int reads_of(const Graph *graph, NodeId node, const Chain *chain) {
    int reads = 0;
    EACH_OPERAND (operand, operation_at(graph, node))
        for (int row = 0; row < FRAGMENT_LANE_ROWS; row++)
            reads += chain->rows[row].value.index == operand->value.index &&
                     operand->first < chain->rows[row].first + chain->rows[row].count &&
                     chain->rows[row].first < operand->first + operand->count;
    return reads;
}

/* Whether only Assigns read it, and they come before the next chain. */
static bool is_used_up(const Graph *graph, const NodeId *start, const NodeId *end) {
    Chain chain = chain_of(graph, *start);
    int reads = 0;
    EACH_NODE (node, &graph->control)
        reads += reads_of(graph, node, &chain);
    for (const NodeId *node = start + 1; node < end && !starts_chain(graph, *node); node++)
        if (kind_of(graph, *node) == OP_ASSIGN &&
            operation_at(graph, *node)->result.value.index != chain.rows[0].value.index)
            reads -= reads_of(graph, *node, &chain);
    return !reads;
}

static bool are_alike(const Graph *graph, const Chain *a, const Chain *b) {
    return a->rows[0].count == b->rows[0].count &&
           layout_of(graph, a->rows[0].value) == layout_of(graph, b->rows[0].value);
}

static void share_in_body(Rewrite *body) {
    Graph *graph = body->graph;
    const NodeId *end = body->old.at + body->old.count;
    Chain first = {0}, moved = {0};
    body->new = body->old;
    VEC_EACH (node, body->old) {
        if (!starts_chain(graph, *node))
            continue;
        Chain chain = chain_of(graph, *node);
        first = first.rows[0].count ? first : chain;
        if (!are_alike(graph, &first, &chain) || !is_used_up(graph, node, end))
            return;
    }
    VEC_EACH (node, body->old) {
        Operation *operation = operation_at(graph, *node);
        if (starts_chain(graph, *node))
            moved = chain_of(graph, *node);
        if (kind_of(graph, *node) == OP_MULTIPLY && move_slice(&operation->result, &moved, &first))
            move_slice(&operation->multiply.second_row, &moved, &first);
        EACH_OPERAND (operand, operation)
            move_slice(operand, &moved, &first);
    }
}

void share_scratch(Graph *graph) {
    if (graph->lends_registers)
        rewrite_bodies(graph, share_in_body);
}
