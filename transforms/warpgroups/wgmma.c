/* Matrix instructions whose rows span a warpgroup. A lane numbers its elements row by row, and an
 * instruction has a slice for each of its two rows. */
#include "transforms/warpgroups/passes.h"

#include "support/types.h"

/* Each takes a whole register, and more spill beside the largest tile's sums. */
enum { LOOKAHEAD_ELEMENTS = 32 };

/* The lanes of a wave, across the four that share a row. */
enum { WAVE_SIDE = 8 };

WarpgroupPlace warpgroup_place(Graph *graph) {
    int members = graph->target->matrix_waves;
    DimId digits[4];
    coordinates_flatten(&graph->coordinates, graph->wave,
                        SIZES(graph->waves[1], graph->waves[0] / members, members), digits);
    return (WarpgroupPlace){{digits[2], digits[1], digits[0]}, digits[3]};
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
    int members = graph->target->matrix_waves, rows = graph->waves[0] / members * shape.rows;
    int columns = (shares_columns ? graph->waves[1] : graph->waves_k) * FRAGMENT_LANE_COLUMNS * run;
    if (graph->waves[0] % members || size[0] % rows ||
        size[1] % (shares_columns ? columns : shape.k * graph->waves_k))
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "%dx%d waves, in warpgroups of %dx1, cannot share a tile of %dx%d",
                   graph->waves[0], graph->waves[1], members, size[0], size[1]);
    Layout layout = {.count = {size[0] / rows * FRAGMENT_LANE_ROWS, size[1] / columns * run},
                     .run_axis = 1,
                     .run = run,
                     .fragment = run,
                     .unrolls_across = true,
                     .lookahead = LOOKAHEAD_ELEMENTS};
    WarpgroupPlace wave = warpgroup_place(graph);
    DimId element[4], lane[2];
    coordinates_flatten(coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                        SIZES(FRAGMENT_LANE_ROWS, layout.count[1] / run, run), element);
    coordinates_flatten(coordinates, graph->lane, SIZES(FRAGMENT_LANE_COLUMNS), lane);
    layout.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(wave.warpgroup[0], element[0], wave.member, element[1], lane[0]));
    DimId across = wave.warpgroup[shares_columns ? 1 : 2];
    layout.axis[1] =
        coordinates_tile(coordinates, "column", DIMS(across, element[2], lane[1], element[3]));
    layout.spread[0] =
        (Spread){graph->target->lanes - FRAGMENT_LANE_COLUMNS,
                 coordinates_tile(coordinates, "wave", DIMS(wave.warpgroup[0], wave.member)),
                 shape.rows, FRAGMENT_LANE_ROWS, shape.rows / members};
    layout.spread[1] = (Spread){FRAGMENT_LANE_COLUMNS - 1, across, FRAGMENT_LANE_COLUMNS * run, run,
                                FRAGMENT_LANE_COLUMNS * run};
    layout.replica = wave.warpgroup[shares_columns ? 2 : 1];
    layout.shares_k = shares_columns && graph->waves_k > 1;
    return graph_add_layout(graph, layout);
}

static LayoutId result_layout(Graph *graph, MatrixShape shape, const int size[2]) {
    enum { MOST_COLUMNS = 256 };
    if (size[1] > MOST_COLUMNS * graph->waves[1])
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a warpgroup can have %d columns, not %d",
                   MOST_COLUMNS, size[1] / graph->waves[1]);
    return fragment_layout(graph, shape, size, shape.result_run, true);
}

/* A fragment of narrow elements is what one broadcast read gives a lane. */
static LayoutId operand_layout(Graph *graph, MatrixShape shape, const int size[2], int operand,
                               bool is_swizzled, int widening) {
    (void)operand, (void)is_swizzled;
    LayoutId id = fragment_layout(graph, shape, size, shape.run[0], false);
    Layout *layout = &graph->layouts.at[id.index];
    layout->fragment = (int)gcd(layout->run * widening, layout->count[1]);
    return id;
}

/* A lane's elements from `first` on, in one of its two rows of a fragment. */
static Slice row_slice(const Graph *graph, ValueId value, int fragment, int row, int first,
                       int count) {
    int start = (fragment * FRAGMENT_LANE_ROWS + row) * layout_of(graph, value)->count[1];
    return (Slice){value, (uint16_t)(start + first), (uint16_t)count};
}

/* For `width` of a lane's columns, from its number `column` on. */
static void add_chain(Rewrite *body, Operation whole, const ExprId corner[3], int fragment,
                      int column, int width) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    MatrixShape shape = multiply_shape(graph, &whole);
    ExprId rows[] = {expr_plus(pool, corner[0], fragment * shape.rows),
                     expr_plus(pool, corner[1], column * FRAGMENT_LANE_COLUMNS)};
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

/* Of each eight rows from `first` on, the lane's element at this k. */
static ValueId read_for_wave(Rewrite *body, BufferId buffer, ExprId first, ExprId k, int count,
                             int (*row_of)(const Graph *graph, int element)) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    DimId lane[2];
    coordinates_flatten(&graph->coordinates, graph->lane, SIZES(FRAGMENT_LANE_COLUMNS), lane);
    Buffer from = *buffer_at(graph, buffer);
    Value value = {
        from.name,
        from.type,
        {from.size[0], from.size[1]},
        .layout = graph_add_layout(graph, (Layout){.count = {count, 1}, .run = 1, .fragment = 1})};
    ValueId id = graph_add_value(graph, value);
    for (int i = 0; i < count; i++) {
        Operation read = {{id, i, 1}, .buffer = buffer, .access.bytes = type_bits(from.type) / 8};
        read.access.address.lds_offset = element_lds_offset(
            graph, buffer,
            expr_plus(pool, expr_add(pool, first, index_of(graph, lane[0])), row_of(graph, i)),
            expr_add(pool, k, index_of(graph, lane[1])));
        rewrite_add(body, OP_LOAD_LDS, &read);
    }
    return id;
}

static int row_of_a(const Graph *graph, int element) {
    return element / FRAGMENT_LANE_ROWS * graph->matrix_rows +
           element % FRAGMENT_LANE_ROWS * WAVE_SIDE;
}

static int row_of_b(const Graph *graph, int element) {
    (void)graph;
    return element * WAVE_SIDE;
}

/* A wave's instruction has its 16 rows of a warpgroup's and eight columns, with the same lanes. */
static void add_for_each_wave(Rewrite *body, const Operation *whole, const ExprId corner[3]) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Layout layout = *layout_of(graph, whole->result.value);
    ValueId sum = whole->result.value, a = whole->operands[MULTIPLY_A].value;
    ExprId first_row = expr_add(pool, corner[0],
                                expr_times(pool, index_of(graph, warpgroup_place(graph).member),
                                           FRAGMENT_LANE_ROWS * WAVE_SIDE));
    int step = multiply_shape(graph, whole).k, across = layout.count[1] / layout.run;
    for (int k = 0; k < multiply_depth(graph, whole); k += step) {
        ExprId at = expr_plus(pool, corner[2], k);
        ValueId rows = a.index ? a
                               : read_for_wave(body, whole->multiply.buffers[0], first_row, at,
                                               layout.count[0], row_of_a);
        ValueId columns =
            read_for_wave(body, whole->multiply.buffers[1], corner[1], at, across, row_of_b);
        for (int i = 0; i < across * layout.count[0] / FRAGMENT_LANE_ROWS; i++) {
            int fragment = i / across, column = i % across * layout.run,
                place = a.index ? k / step : 0;
            Operation multiply = {
                row_slice(graph, sum, fragment, 0, column, layout.run),
                {[MULTIPLY_A] = row_slice(graph, rows, fragment, 0, place, 1),
                 [MULTIPLY_A_SECOND_ROW] = row_slice(graph, rows, fragment, 1, place, 1),
                 [MULTIPLY_B] = {columns, i % across, 1}},
                .multiply = {whole->multiply.overwrites && !k,
                             row_slice(graph, sum, fragment, 1, column, layout.run)}};
            rewrite_add(body, OP_MULTIPLY, &multiply);
        }
    }
}

/* That the columns' block scales take while sums are promoted. */
static int scale_registers(const Graph *graph, Layout layout) {
    VEC_EACH (buffer, graph->buffers)
        if (buffer->block[1])
            return block_scale_registers(layout.count[1] * FRAGMENT_LANE_COLUMNS);
    return 0;
}

static void add_instructions(Rewrite *body, const NodeId *multiplies, int count) {
    Graph *graph = body->graph;
    WarpgroupPlace wave = warpgroup_place(graph);
    for (int i = 0; i < count; i++) {
        Operation whole = *operation_at(graph, multiplies[i]);
        Layout layout = *layout_of(graph, whole.result.value);
        int fragments = layout.count[0] / FRAGMENT_LANE_ROWS;
        int size[] = {fragments * graph->matrix_rows, layout.count[1] * FRAGMENT_LANE_COLUMNS,
                      multiply_depth(graph, &whole)};
        ExprId corner[3];
        for (int axis = 0; axis < 3; axis++)
            corner[axis] =
                expr_times(&graph->exprs, index_of(graph, wave.warpgroup[axis]), size[axis]);
        if (multiply_shape(graph, &whole).by_waves) {
            add_for_each_wave(body, &whole, corner);
            continue;
        }
        const Buffer *b = buffer_at(graph, whole.multiply.buffers[1]);
        /* With B transposed, an instruction starts at a panel. */
        int panel = graph->target->tma_row_bytes * 8 / type_bits(b->type);
        if (!b->inner && size[1] % panel)
            graph_fail(graph, HEDDLE_UNSUPPORTED,
                       "with axis 0 of %s inner, each warpgroup needs a multiple of %d columns",
                       b->name, panel);
        int registers =
            consumer_registers(graph->target, graph_consumer_waves(graph), graph->resident,
                               kept_registers(graph->lends_registers, graph->copies_widely));
        int columns = whole.multiply.overwrites
                          ? promoted_columns(size[1],
                                             summed_elements(graph, body->old) +
                                                 scale_registers(graph, layout),
                                             registers)
                          : size[1];
        if (!b->inner && columns % panel)
            columns = size[1];
        for (int fragment = 0; fragment < fragments; fragment++)
            for (int first = 0; first < size[1]; first += columns)
                add_chain(body, whole, corner, fragment, first / FRAGMENT_LANE_COLUMNS,
                          columns / FRAGMENT_LANE_COLUMNS);
    }
}

const MatrixLowering wgmma_lowering = {result_layout, operand_layout, add_instructions};
