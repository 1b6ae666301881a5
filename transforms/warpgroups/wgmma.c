/* Matrix instructions whose rows span a warpgroup. A lane numbers its elements row by row, and an
 * instruction has a slice for each of its two rows.
 *
 * Those rows lie along the axis that the warpgroup's waves do. Along axis 1, B is the instruction's
 * first factor. */
#include "transforms/warpgroups/passes.h"

#include "support/types.h"

/* Each takes a whole register, and more spill beside the largest tile's sums. */
enum { LOOKAHEAD_ELEMENTS = 32 };

WarpgroupPlace warpgroup_place(Graph *graph) {
    int members = graph->target->matrix_waves, down = graph_row_axis(graph);
    DimId digits[4];
    coordinates_flatten(&graph->coordinates, graph->wave,
                        SIZES(graph->waves[!down], graph->waves[down] / members, members), digits);
    return (WarpgroupPlace){{digits[2 - down], digits[1 + down], digits[0]}, digits[3]};
}

static ExprId wave_below(Graph *graph, const char *name, int waves) {
    return index_of(graph, coordinates_source(&graph->coordinates, name, DIM_WAVE, waves, 0));
}

ExprId any_consumer(Graph *graph) {
    return wave_below(graph, "any_consumer", graph_consumer_waves(graph));
}

ExprId any_wave(Graph *graph) {
    int producers =
        graph->lends_registers ? graph->target->matrix_waves : graph_copying_waves(graph);
    return wave_below(graph, "any_wave", graph_consumer_waves(graph) + producers);
}

/* Warpgroups side by side share a result's columns, and each have all of A's. */
static LayoutId fragment_layout(Graph *graph, MatrixShape shape, const int size[2], int run,
                                bool shares_columns) {
    Coordinates *coordinates = &graph->coordinates;
    int members = graph->target->matrix_waves, down = graph_row_axis(graph), along = !down;
    int rows = graph->waves[down] / members * shape.rows;
    int columns =
        (shares_columns ? graph->waves[along] : graph->waves_k) * FRAGMENT_LANE_COLUMNS * run;
    if (size[down] % rows || size[along] % columns ||
        (!shares_columns && size[along] % (shape.k * graph->waves_k)))
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "%dx%d waves, in warpgroups of %dx%d, cannot share a tile of %dx%d",
                   graph->waves[0], graph->waves[1], down ? 1 : members, down ? members : 1,
                   size[0], size[1]);
    Layout layout = {.run_axis = along,
                     .run = run,
                     .fragment = run,
                     .unrolls_across = true,
                     .lookahead = LOOKAHEAD_ELEMENTS};
    layout.count[down] = size[down] / rows * FRAGMENT_LANE_ROWS;
    layout.count[along] = size[along] / columns * run;
    WarpgroupPlace wave = warpgroup_place(graph);
    DimId element[4], lane[2];
    coordinates_flatten(coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                        SIZES(FRAGMENT_LANE_ROWS, layout.count[along] / run, run), element);
    coordinates_flatten(coordinates, graph->lane, SIZES(FRAGMENT_LANE_COLUMNS), lane);
    layout.axis[down] =
        coordinates_tile(coordinates, "row",
                         DIMS(wave.warpgroup[down], element[0], wave.member, element[1], lane[0]));
    DimId across = wave.warpgroup[shares_columns ? along : 2];
    layout.axis[along] =
        coordinates_tile(coordinates, "column", DIMS(across, element[2], lane[1], element[3]));
    layout.spread[down] =
        (Spread){graph->target->lanes - FRAGMENT_LANE_COLUMNS,
                 coordinates_tile(coordinates, "wave", DIMS(wave.warpgroup[down], wave.member)),
                 shape.rows, FRAGMENT_LANE_ROWS, shape.rows / members};
    layout.spread[along] = (Spread){FRAGMENT_LANE_COLUMNS - 1, across, FRAGMENT_LANE_COLUMNS * run,
                                    run, FRAGMENT_LANE_COLUMNS * run};
    layout.replica = wave.warpgroup[shares_columns ? 2 : along];
    layout.shares_k = shares_columns && graph->waves_k > 1;
    return graph_add_layout(graph, layout);
}

static LayoutId result_layout(Graph *graph, MatrixShape shape, const int size[2]) {
    enum { MOST_COLUMNS = 256 };
    int down = graph_row_axis(graph), members = graph->target->matrix_waves;
    if (graph->waves[down] % members || (down && shape.by_waves))
        graph_fail(graph, HEDDLE_UNSUPPORTED, "%dx%d waves are not warpgroups of %dx1%s",
                   graph->waves[0], graph->waves[1], members,
                   shape.by_waves ? "" : ", or the other way round");
    if (size[!down] > MOST_COLUMNS * graph->waves[!down])
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a warpgroup can have %d columns, not %d",
                   MOST_COLUMNS, size[!down] / graph->waves[!down]);
    return fragment_layout(graph, shape, size, shape.result_run, true);
}

/* A fragment of narrow elements is what one read gives a lane. */
static LayoutId operand_layout(Graph *graph, MatrixShape shape, const int size[2], int operand,
                               bool is_swizzled, int widening) {
    (void)operand, (void)is_swizzled;
    LayoutId id = fragment_layout(graph, shape, size, shape.run[0], false);
    Layout *layout = &graph->layouts.at[id.index];
    if (!shape.by_waves)
        layout->fragment = (int)gcd(layout->run * widening, layout->count[1]);
    return id;
}

Slice row_slice(const Graph *graph, ValueId value, int fragment, int row, int first, int count) {
    const Layout *layout = layout_of(graph, value);
    int start = (fragment * FRAGMENT_LANE_ROWS + row) * layout->count[layout->run_axis];
    return (Slice){value, (uint16_t)(start + first), (uint16_t)count};
}

/* For `width` of a lane's columns, from its number `column` on. */
static void add_chain(Rewrite *body, Operation whole, const ExprId corner[3], int fragment,
                      int column, int width) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    MatrixShape shape = multiply_shape(graph, &whole);
    int down = graph_row_axis(graph);
    ExprId rows[2];
    rows[down] = expr_plus(pool, corner[down], fragment * shape.rows);
    rows[!down] = expr_plus(pool, corner[!down], column * FRAGMENT_LANE_COLUMNS);
    ValueId a = whole.operands[MULTIPLY_A].value;
    int end = whole.multiply.k_end ? whole.multiply.k_end : multiply_depth(graph, &whole);
    int depth = shape.k / FRAGMENT_LANE_COLUMNS;
    Operation step = whole;
    step.result = row_slice(graph, whole.result.value, fragment, 0, column, width);
    step.multiply.second_row = row_slice(graph, whole.result.value, fragment, 1, column, width);
    for (int k = whole.multiply.k_begin; k < end; k += shape.k) {
        for (int row = 0; a.index && row < FRAGMENT_LANE_ROWS; row++)
            step.operands[row ? MULTIPLY_A_SECOND_ROW : MULTIPLY_A] =
                row_slice(graph, a, fragment, row, k / FRAGMENT_LANE_COLUMNS, depth);
        for (int side = 0; side < 2; side++)
            if (step.multiply.buffers[side].index)
                step.multiply.lds_offsets[side] = element_lds_offset(
                    graph, step.multiply.buffers[side], rows[side], expr_plus(pool, corner[2], k));
        rewrite_add(body, OP_MULTIPLY, &step);
        step.multiply.overwrites = false;
    }
}

/* That the columns' block scales take while sums are promoted. */
static int scale_registers(const Graph *graph) {
    int down = graph_row_axis(graph);
    EACH_VALUE (id, graph)
        if (value_at(graph, id)->uniform_along[down] && value_at(graph, id)->block[!down])
            return block_scale_registers(value_elements(graph, id));
    return 0;
}

/* How many of a warpgroup's columns one instruction has. */
static int instruction_columns(const Rewrite *body, const Operation *whole, int all) {
    Graph *graph = body->graph;
    const Buffer *second = buffer_at(graph, whole->multiply.buffers[!graph_row_axis(graph)]);
    /* With that factor transposed, an instruction starts at a panel. */
    int panel = second->inner ? 1 : graph->target->tma_row_bytes * 8 / type_bits(second->type);
    if (all % panel)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "with axis 0 of %s inner, each warpgroup needs a multiple of %d columns",
                   second->name, panel);
    if (!whole->multiply.overwrites)
        return all;
    int registers =
        consumer_registers(graph->target, graph_consumer_waves(graph), graph->resident,
                           kept_registers(graph->lends_registers, graph->copies_widely));
    int columns = promoted_columns(all, summed_elements(graph, body->old) + scale_registers(graph),
                                   registers);
    return columns % panel ? all : columns;
}

static void add_instructions(Rewrite *body, const NodeId *multiplies, int count) {
    Graph *graph = body->graph;
    WarpgroupPlace wave = warpgroup_place(graph);
    int down = graph_row_axis(graph);
    for (int i = 0; i < count; i++) {
        Operation whole = *operation_at(graph, multiplies[i]);
        Layout layout = *layout_of(graph, whole.result.value);
        int size[] = {0, 0, multiply_depth(graph, &whole)};
        size[down] = layout_fragments(&layout) * graph->target->matrix_rows;
        size[!down] = layout_columns(&layout);
        ExprId corner[3];
        for (int axis = 0; axis < 3; axis++)
            corner[axis] =
                expr_times(&graph->exprs, index_of(graph, wave.warpgroup[axis]), size[axis]);
        if (multiply_shape(graph, &whole).by_waves) {
            add_for_each_wave(body, &whole, corner);
            continue;
        }
        int columns = instruction_columns(body, &whole, size[!down]);
        for (int fragment = 0; fragment < layout_fragments(&layout); fragment++)
            for (int first = 0; first < size[!down]; first += columns)
                add_chain(body, whole, corner, fragment, first / FRAGMENT_LANE_COLUMNS,
                          columns / FRAGMENT_LANE_COLUMNS);
    }
}

const MatrixLowering wgmma_lowering = {result_layout, operand_layout, add_instructions};
