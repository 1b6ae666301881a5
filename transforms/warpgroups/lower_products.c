/* Turns each Multiply into one per matrix instruction, and a Wait for them, since they run
 * asynchronously.
 *
 * Some instructions keep fewer bits in their sums than f32 has. Promotion gives such a Multiply a
 * scratch value, in which a few instructions sum at a time before an Assign adds it to the result.
 */
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"

void promote_sums(Graph *graph) {
    EACH_NODE (node, &graph->control) {
        Operation *multiply = operation_at(graph, node);
        if (kind_of(graph, node) != OP_MULTIPLY || !multiply_shape(graph, multiply).short_sums)
            continue;
        Value scratch = *value_at(graph, multiply->result.value);
        Layout layout = *layout_of(graph, multiply->result.value);
        layout.count[1] =
            promoted_columns(layout.count[1] * FRAGMENT_LANE_COLUMNS) / FRAGMENT_LANE_COLUMNS;
        layout.count[0] = FRAGMENT_LANE_ROWS;
        scratch.name = "short_sum";
        scratch.is_window = true;
        scratch.layout = graph_add_layout(graph, layout);
        multiply->scratch = graph_add_value(graph, scratch);
    }
}

typedef struct {
    Rewrite *body;
    Operation whole;
    MatrixShape shape;
    int lane_columns, steps;
    ExprId corner[2]; /* of the group's part of the tile */
} Lowering;

/* Sums over steps from `first` to before `end`. `column` counts a lane's. */
static void add_instructions(const Lowering *lowering, Slice result, int fragment, int column,
                             int first, int end) {
    Graph *graph = lowering->body->graph;
    ExprPool *pool = &graph->exprs;
    ExprId rows[] = {expr_plus(pool, lowering->corner[0], fragment * lowering->shape.rows),
                     expr_plus(pool, lowering->corner[1], column * FRAGMENT_LANE_COLUMNS)};
    Operation multiply = lowering->whole;
    multiply.result = result;
    multiply.scratch = (ValueId){0};
    for (int step = first; step < end; step++) {
        ExprId k = expr_int(pool, step * lowering->shape.k);
        multiply.overwrites =
            step == first && result.value.index != lowering->whole.result.value.index;
        multiply.address.lds_offset = element_lds_offset(graph, multiply.buffer, rows[0], k);
        multiply.address.other_lds_offset =
            element_lds_offset(graph, multiply.other_buffer, rows[1], k);
        rewrite_add(lowering->body, OP_MULTIPLY, &multiply);
    }
}

static void add_promoted(const Lowering *lowering, int fragment) {
    ExprPool *pool = &lowering->body->graph->exprs;
    ValueId scratch = lowering->whole.scratch;
    int width = layout_of(lowering->body->graph, scratch)->count[1];
    int run = SHORT_SUM_TERMS / lowering->shape.k;
    Operation assign = {.expr = expr_add(pool, expr_operand(pool, SCALAR_F32, 0),
                                         expr_operand(pool, SCALAR_F32, 1))};
    for (int column = 0; column < lowering->lane_columns; column += width)
        for (int step = 0; step < lowering->steps; step += run) {
            add_instructions(lowering, (Slice){scratch, 0, FRAGMENT_LANE_ROWS * width}, fragment,
                             column, step, MIN(step + run, lowering->steps));
            add_sync(lowering->body, OP_WAIT, SYNC_MULTIPLIES, 0);
            for (int row = 0; row < FRAGMENT_LANE_ROWS; row++) {
                int first = (fragment * FRAGMENT_LANE_ROWS + row) * lowering->lane_columns + column;
                assign.result = assign.operands[0] =
                    (Slice){lowering->whole.result.value, first, width};
                assign.operands[1] = (Slice){scratch, row * width, width};
                rewrite_add(lowering->body, OP_ASSIGN, &assign);
            }
        }
}

static void lower_multiply(Rewrite *body, NodeId node) {
    Graph *graph = body->graph;
    Lowering lowering = {body, *operation_at(graph, node),
                         .shape = multiply_shape(graph, operation_at(graph, node))};
    ValueId result = lowering.whole.result.value;
    Layout layout = *layout_of(graph, result);
    int fragments = layout.count[0] / FRAGMENT_LANE_ROWS,
        count = FRAGMENT_LANE_ROWS * layout.count[1];
    WarpgroupPlace wave = warpgroup_place(graph);
    lowering.lane_columns = layout.count[1];
    lowering.steps = buffer_at(graph, lowering.whole.buffer)->size[1] / lowering.shape.k;
    lowering.corner[0] =
        expr_times(&graph->exprs, index_of(graph, wave.group[0]), fragments * lowering.shape.rows);
    lowering.corner[1] = expr_times(&graph->exprs, index_of(graph, wave.group[1]),
                                    layout.count[1] * FRAGMENT_LANE_COLUMNS);
    bool promoted = lowering.whole.scratch.index;
    for (int fragment = 0; fragment < fragments; fragment++) {
        if (promoted)
            add_promoted(&lowering, fragment);
        else
            add_instructions(&lowering, (Slice){result, fragment * count, count}, fragment, 0, 0,
                             lowering.steps);
    }
    if (!promoted)
        add_sync(body, OP_WAIT, SYNC_MULTIPLIES, 0);
    control_remove_node(&graph->control, node);
}

static void lower_body(Rewrite *body) {
    VEC_EACH (node, body->old) {
        if (kind_of(body->graph, *node) == OP_MULTIPLY)
            lower_multiply(body, *node);
        else
            rewrite_keep(body, *node);
    }
}

void lower_products(Graph *graph) {
    rewrite_bodies(graph, lower_body);
}
