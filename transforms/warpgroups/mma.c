/* Matrix instructions that each wave of a warpgroup has for itself: for its 16 rows and eight
 * columns, with the same lanes as the warpgroup's would have. Their factors are in registers.
 *
 * The four lanes of a row take runs of k in turn. Sums do not mind that order, since both factors
 * keep it. */
#include "transforms/warpgroups/passes.h"

#include "support/types.h"

/* The lanes of a wave, across the four that share a row. */
enum { WAVE_SIDE = 8 };

/* Of each eight rows from `first` on, `width` of the lane's elements from its own `k` on. */
static ValueId read_for_wave(Rewrite *body, BufferId buffer, ExprId first, ExprId k, int count,
                             int width, int rows_apart) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    ExprId row =
        expr_add(pool, first, expr_over(pool, index_of(graph, graph->lane), FRAGMENT_LANE_COLUMNS));
    Buffer from = *buffer_at(graph, buffer);
    Layout layout = {.count = {count, width}, .run_axis = 1, .run = width, .fragment = width};
    ValueId id = graph_add_value(graph, (Value){from.name,
                                                from.type,
                                                {from.size[0], from.size[1]},
                                                .layout = graph_add_layout(graph, layout)});
    for (int i = 0; i < count; i++) {
        Operation read = {{id, i * width, width},
                          .buffer = buffer,
                          .access.bytes = width * type_bits(from.type) / 8};
        int below = i / FRAGMENT_LANE_ROWS * rows_apart + i % FRAGMENT_LANE_ROWS * WAVE_SIDE;
        read.access.address.lds_offset =
            element_lds_offset(graph, buffer, expr_plus(pool, row, below), k);
        rewrite_add(body, OP_LOAD_LDS, &read);
    }
    return id;
}

void add_for_each_wave(Rewrite *body, const Operation *whole, const ExprId corner[3]) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    MatrixShape shape = multiply_shape(graph, whole);
    Layout layout = *layout_of(graph, whole->result.value);
    ValueId sum = whole->result.value, a = whole->operands[MULTIPLY_A].value;
    int wave_rows = FRAGMENT_LANE_ROWS * WAVE_SIDE, across = layout.count[1] / layout.run;
    int run = shape.run[0], width = shape.k / FRAGMENT_LANE_COLUMNS;
    int depth = multiply_depth(graph, whole) / FRAGMENT_LANE_COLUMNS;
    ExprId first_row =
        expr_add(pool, corner[0],
                 expr_times(pool, index_of(graph, warpgroup_place(graph).member), wave_rows));
    ExprId lane = expr_modulo(pool, index_of(graph, graph->lane), FRAGMENT_LANE_COLUMNS);
    ExprId first_k = expr_add(pool, corner[2], expr_times(pool, lane, run));
    for (int own = 0; own < depth; own += width) {
        ExprId k = expr_plus(pool, first_k, own / run * run * FRAGMENT_LANE_COLUMNS + own % run);
        ValueId rows = a.index ? a
                               : read_for_wave(body, whole->multiply.buffers[0], first_row, k,
                                               layout.count[0], width, shape.rows);
        ValueId columns =
            read_for_wave(body, whole->multiply.buffers[1], corner[1], k, across, width, wave_rows);
        for (int i = 0; i < across * layout_fragments(&layout); i++) {
            int fragment = i / across, column = i % across * layout.run, place = a.index ? own : 0;
            Operation multiply = {
                row_slice(graph, sum, fragment, 0, column, layout.run),
                {[MULTIPLY_A] = row_slice(graph, rows, fragment, 0, place, width),
                 [MULTIPLY_A_SECOND_ROW] = row_slice(graph, rows, fragment, 1, place, width),
                 [MULTIPLY_B] = {columns, i % across * width, width}},
                .multiply = {whole->multiply.overwrites && !own,
                             row_slice(graph, sum, fragment, 1, column, layout.run)}};
            rewrite_add(body, OP_MULTIPLY, &multiply);
        }
    }
}
