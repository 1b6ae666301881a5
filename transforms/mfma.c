/* Matrix instructions that one wave runs on fragments in its registers. */
#include "transforms/passes.h"

#include "support/integers.h"

/* How a workgroup's lanes divide a product. Lanes come in blocks, with one for each row. */
typedef struct {
    Graph *graph;
    MatrixShape shape;
    DimId wave[3], lane_row, lane_block;
    int blocks, row_bits, block_bits;
} Division;

static Division divide(Graph *graph, MatrixShape shape) {
    DimId waves[3], lanes[2];
    coordinates_flatten(&graph->coordinates, graph->wave, SIZES(graph->waves[1], graph->waves[0]),
                        waves);
    coordinates_flatten(&graph->coordinates, graph->lane, SIZES(shape.rows), lanes);
    return (Division){graph,
                      shape,
                      .wave = {waves[2], waves[1], waves[0]},
                      .lane_row = lanes[1],
                      .lane_block = lanes[0],
                      .blocks = graph->target->lanes / shape.rows,
                      .row_bits = shape.rows - 1,
                      .block_bits = graph->target->lanes - shape.rows};
}

static int fragments(const Division *division, int size, int side) {
    Graph *graph = division->graph;
    int step = graph->waves[side] * division->shape.rows;
    if (size % step)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "a tile side of %d is no multiple of %d waves times %d rows", size,
                   graph->waves[side], division->shape.rows);
    return size / step;
}

static Spread even_spread(int lane_bits, DimId wave, int lanes, int run) {
    return (Spread){lane_bits, wave, lanes * run, run, lanes * run};
}

static LayoutId result_layout(Graph *graph, MatrixShape shape, const int size[2]) {
    Coordinates *coordinates = &graph->coordinates;
    Division division = divide(graph, shape);
    int per_fragment = shape.rows / division.blocks, run = shape.result_run;
    Layout layout = {
        .spread = {even_spread(division.block_bits, division.wave[0], division.blocks, run),
                   even_spread(division.row_bits, division.wave[1], shape.rows, 1)},
        .replica = division.wave[2],
        .shares_k = graph->waves_k > 1,
        .count = {fragments(&division, size[0], 0) * per_fragment,
                  fragments(&division, size[1], 1)},
        .run = run,
        .fragment = per_fragment};
    DimId element = element_dim(graph, layout.count[0] * layout.count[1]), digits[3], block[2];
    coordinates_flatten(coordinates, element, SIZES(layout.count[0] / run, run), digits);
    layout.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(division.wave[0], digits[1], division.lane_block, digits[2]));
    layout.axis[1] = coordinates_tile(coordinates, "column",
                                      DIMS(division.wave[1], digits[0], division.lane_row));
    if (!graph->target->trades_runs || run == 1 || layout.count[0] % (2 * run))
        return graph_add_layout(graph, layout);

    layout.fragment = MAX(per_fragment, 2 * run);
    Layout traded = layout;
    traded.run = 2 * run;
    traded.before_trade = graph_add_layout(graph, layout);
    coordinates_flatten(coordinates, element, SIZES(layout.count[0] / traded.run, traded.run),
                        digits);
    coordinates_flatten(coordinates, division.lane_block, SIZES(2), block);
    traded.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(division.wave[0], digits[1], block[1], block[0], digits[2]));
    LayoutId id = graph_add_layout(graph, traded);
    graph->layouts.at[traded.before_trade.index].traded = id;
    return traded.before_trade;
}

static LayoutId operand_layout(Graph *graph, MatrixShape shape, const int size[2], int operand,
                               bool is_swizzled, int widening) {
    Coordinates *coordinates = &graph->coordinates;
    Division division = divide(graph, shape);
    bool is_scale = operand == MULTIPLY_SCALE_A || operand == MULTIPLY_SCALE_B;
    int side = operand == MULTIPLY_B || operand == MULTIPLY_SCALE_B;
    int sharers = division.blocks * graph->waves_k;
    /* Any order of k will do, as long as both operands share it. So a lane reads as many narrow
     * elements at once as it can, and they last for several instructions. */
    int together = (int)gcd(widening, size[1] / (shape.k * graph->waves_k));
    int run = is_scale ? 1 : shape.run[side] * together;
    Layout layout = {
        .spread = {even_spread(division.row_bits, division.wave[side], shape.rows, 1),
                   even_spread(division.block_bits, division.wave[2], division.blocks, run)},
        .replica = division.wave[!side],
        .count = {fragments(&division, size[0], side), size[1] / sharers},
        .run_axis = 1,
        .run = run,
        .fragment = is_scale ? 1 : shape.k / division.blocks * together};
    if (size[1] % (layout.fragment * sharers))
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a K step of %d is no multiple of %d", size[1],
                   layout.fragment * sharers);
    DimId element = element_dim(graph, layout.count[0] * layout.count[1]), digits[3];
    /* Pre-swizzling puts a lane's scales for two fragments and two steps of k in one register. */
    if (is_swizzled && division.blocks == 4 && layout.count[0] % 2 == 0 &&
        layout.count[1] % 2 == 0) {
        layout.run = layout.fragment = 4;
        layout.pairs_rows = true;
        coordinates_flatten(coordinates, element, SIZES(layout.count[1], 2), digits);
        layout.axis[0] = coordinates_tile(
            coordinates, "row", DIMS(division.wave[side], digits[0], digits[2], division.lane_row));
        layout.axis[1] = coordinates_tile(coordinates, "k",
                                          DIMS(division.wave[2], digits[1], division.lane_block));
        return graph_add_layout(graph, layout);
    }
    layout.transposes = true;
    coordinates_flatten(coordinates, element, SIZES(layout.count[1] / layout.run, layout.run),
                        digits);
    layout.axis[0] = coordinates_tile(coordinates, "row",
                                      DIMS(division.wave[side], digits[0], division.lane_row));
    layout.axis[1] = coordinates_tile(
        coordinates, "k", DIMS(division.wave[2], digits[1], division.lane_block, digits[2]));
    return graph_add_layout(graph, layout);
}

typedef struct {
    Rewrite *body;
    const NodeId *multiplies;
    int count;
    MatrixShape shape;
    int first_k; /* fragment */
} Products;

static Slice operand_slice(const Products *products, ValueId value, int row, int k, int step) {
    const Layout *layout = layout_of(products->body->graph, value);
    k += products->first_k;
    if (products->body->graph->descends_k)
        k = layout->count[1] / (layout->pairs_rows ? 1 : layout->fragment) - 1 - k;
    if (layout->pairs_rows)
        return (Slice){value, (uint16_t)((row / 2 * layout->count[1] + k) * 2 + row % 2), 1};
    int count = layout->fragment / products->shape.steps;
    return (Slice){value, (uint16_t)(row * layout->count[1] + k * layout->fragment + step * count),
                   (uint16_t)count};
}

static void add_fragment_pair(const Products *products, int row, int column, int k) {
    Graph *graph = products->body->graph;
    const MatrixShape *shape = &products->shape;
    for (int i = 0; i < products->count * shape->steps; i++) {
        Operation multiply = *operation_at(graph, products->multiplies[i / shape->steps]);
        Slice *result = &multiply.result;
        result->count = (uint16_t)(shape->rows * shape->rows / graph->target->lanes);
        result->first =
            (uint16_t)(column * layout_of(graph, result->value)->count[0] + row * result->count);
        multiply.multiply.overwrites &= k == 0 && i % shape->steps == 0;
        for (int side = 0; side < 2; side++) {
            Slice *operand = &multiply.operands[side ? MULTIPLY_B : MULTIPLY_A];
            Slice *scale = &multiply.operands[side ? MULTIPLY_SCALE_B : MULTIPLY_SCALE_A];
            *operand =
                operand_slice(products, operand->value, side ? column : row, k, i % shape->steps);
            if (scale->value.index)
                *scale = operand_slice(products, scale->value, side ? column : row, k, 0);
        }
        rewrite_add(products->body, OP_MULTIPLY, &multiply);
    }
}

/* The order keeps every fragment's uses within about half of the K step, so that its registers can
 * take the next step's fragment during the other half. A sum that starts afresh is finished
 * fragment by fragment instead, so that it needs few registers. */
static void add_instructions(Rewrite *body, const NodeId *multiplies, int count) {
    Graph *graph = body->graph;
    const Operation *first = operation_at(graph, multiplies[0]);
    Products products = {body, multiplies, count, multiply_shape(graph, first)};
    Layout a = *layout_of(graph, first->operands[MULTIPLY_A].value);
    int columns = layout_of(graph, first->operands[MULTIPLY_B].value)->count[0];
    int fragment_k = a.fragment * graph->target->lanes / products.shape.rows;
    int end = first->multiply.k_end ? first->multiply.k_end : multiply_depth(graph, first);
    products.shape.steps *= fragment_k / products.shape.k;
    products.first_k = first->multiply.k_begin / fragment_k;
    int depth = end / fragment_k - products.first_k, chain = first->multiply.overwrites ? depth : 1;
    /* Where one pass serves all of K, rows are taken in two halves instead. */
    bool halves =
        chain == depth || layout_of(graph, first->operands[MULTIPLY_SCALE_A].value)->pairs_rows;
    int band = halves ? (a.count[0] + 1) / 2 : a.count[0];
    for (int top = 0; top < a.count[0]; top += band)
        for (int k = 0; k < depth; k += chain)
            for (int column = 0; column < columns; column++)
                for (int row = top; row < top + band && row < a.count[0]; row++)
                    for (int link = 0; link < chain; link++)
                        add_fragment_pair(&products, row, column, k + link);
}

const MatrixLowering mfma_lowering = {result_layout, operand_layout, add_instructions};
