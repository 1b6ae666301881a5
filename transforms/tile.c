/* Gives every value a layout: which wave and lane holds each of its elements.
 *
 * A Multiply takes the layouts of its matrix instruction. The values of an Assign share one. What
 * is left is laid out so that neighbouring lanes touch neighbouring memory. */
#include "transforms/passes.h"

#include "support/integers.h"
#include "support/types.h"

/* How a workgroup's lanes divide a product. */
typedef struct {
    Graph *graph;
    MatrixShape shape;
    DimId wave[2], lane_row, lane_group;
    int groups;
    int interleave; /* fragments whose result rows a lane holds as one run */
} Division;

static DimId element_dim(Graph *graph, int count) {
    return coordinates_source(&graph->coordinates, "element", DIM_ELEMENT, count,
                              VARIES_BY_ELEMENT);
}

static int fragments(const Division *division, ValueId value, int axis, int side) {
    Graph *graph = division->graph;
    int size = value_at(graph, value)->size[axis], step = graph->waves[side] * division->shape.rows;
    if (size % step)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "a tile side of %d is no multiple of %d waves times %d rows", size,
                   graph->waves[side], division->shape.rows);
    return size / step;
}

static LayoutId result_layout(const Division *division, ValueId value) {
    Graph *graph = division->graph;
    Coordinates *coordinates = &graph->coordinates;
    int per_fragment = division->shape.rows / division->groups;
    int run = division->shape.result_run * division->interleave;
    Layout layout = {.count = {fragments(division, value, 0, 0) * per_fragment,
                               fragments(division, value, 1, 1)},
                     .run = run,
                     .piece = MAX(run, per_fragment)};
    DimId digits[3];
    coordinates_flatten(coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                        SIZES(layout.count[0] / run, run), digits);
    layout.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(division->wave[0], digits[1], division->lane_group, digits[2]));
    layout.axis[1] = coordinates_tile(coordinates, "column",
                                      DIMS(division->wave[1], digits[0], division->lane_row));
    return graph_add_layout(graph, layout);
}

/* Which of the tile's rows a lane supplies for a fragment. The result's rows follow these, so
 * dealing them out across fragments gives each lane a longer run of results. */
static DimId factor_row(const Division *division, int side, DimId fragment) {
    Coordinates *coordinates = &division->graph->coordinates;
    if (side == 1 || division->interleave == 1)
        return coordinates_tile(coordinates, "row",
                                DIMS(division->wave[side], fragment, division->lane_row));
    DimId fragments[2], rows[2];
    coordinates_flatten(coordinates, fragment, SIZES(division->interleave), fragments);
    coordinates_flatten(coordinates, division->lane_row, SIZES(division->shape.result_run), rows);
    return coordinates_tile(coordinates, "row",
                            DIMS(division->wave[0], fragments[0], rows[0], fragments[1], rows[1]));
}

/* Of a factor or its scales, of which a lane holds `per_fragment` for each fragment. */
static LayoutId factor_layout(const Division *division, ValueId value, int side, int run,
                              int per_fragment) {
    Graph *graph = division->graph;
    int length = value_at(graph, value)->size[1];
    if (length % (per_fragment * division->groups))
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a K step of %d is no multiple of %d", length,
                   per_fragment * division->groups);
    Layout layout = {.count = {fragments(division, value, 0, side), length / division->groups},
                     .run_axis = 1,
                     .run = run,
                     .piece = per_fragment,
                     .transposes = side == 1 || division->interleave == 1};
    DimId digits[3];
    coordinates_flatten(&graph->coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                        SIZES(layout.count[1] / run, run), digits);
    layout.axis[0] = factor_row(division, side, digits[0]);
    layout.axis[1] = coordinates_tile(&graph->coordinates, "k",
                                      DIMS(digits[1], division->lane_group, digits[2]));
    return graph_add_layout(graph, layout);
}

/* Enough to make the narrowest store a whole access. Transposed reads need a fragment's rows side
 * by side, so they allow none. */
static int choose_interleave(const Division *division, ValueId result) {
    Graph *graph = division->graph;
    int bits = 32;
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        if (!operation->tile.index)
            continue;
        const Tile *tile = tile_at(graph, operation->tile);
        if (kind_of(graph, node) == OP_STORE_TILED)
            bits = MIN(bits, type_bits(tile->tensor.type));
        else if (tile->first_factor && tile->tensor.inner == 0 &&
                 graph->target->transposed_elements(type_bits(tile->tensor.type)))
            return 1;
    }
    if (division->shape.rows != division->groups * division->shape.result_run ||
        division->shape.result_run == 1)
        return 1;
    return (int)alignment_of(fragments(division, result, 0, 0), 32 / bits);
}

static void tile_multiply(Graph *graph, const Operation *multiply, LayoutId *last_result) {
    Coordinates *coordinates = &graph->coordinates;
    Division division = {graph, .shape = multiply_shape(graph, multiply)};
    DimId waves[2], lanes[2];
    coordinates_flatten(coordinates, graph->wave, SIZES(graph->waves[0]), waves);
    coordinates_flatten(coordinates, graph->lane, SIZES(division.shape.rows), lanes);
    division.wave[0] = waves[1];
    division.wave[1] = waves[0];
    division.lane_group = lanes[0];
    division.lane_row = lanes[1];
    division.groups = graph->target->lanes / division.shape.rows;
    division.interleave = choose_interleave(&division, multiply->result.value);

    /* Products of one size share a layout, so that an Assign can combine them. */
    ValueId result = multiply->result.value;
    const Layout *last = &graph->layouts.at[last_result->index];
    if (!last_result->index || last->run != division.shape.result_run * division.interleave ||
        dim_at(coordinates, last->axis[0])->size != value_at(graph, result)->size[0] ||
        dim_at(coordinates, last->axis[1])->size != value_at(graph, result)->size[1])
        *last_result = result_layout(&division, result);
    value_at(graph, result)->layout = *last_result;

    for (int side = 0; side < 2; side++) {
        ValueId factor = multiply->operands[MULTIPLY_A + side].value;
        ValueId scale = multiply->operands[MULTIPLY_SCALE_A + side].value;
        value_at(graph, factor)->layout = factor_layout(
            &division, factor, side, division.shape.run[side], division.shape.k / division.groups);
        if (scale.index)
            value_at(graph, scale)->layout = factor_layout(&division, scale, side, 1, 1);
    }
}

static LayoutId coalesced_layout(Graph *graph, ValueId id, int inner) {
    Coordinates *coordinates = &graph->coordinates;
    Value value = *value_at(graph, id);
    int threads = graph_threads(graph), length = value.size[inner], lines = value.size[!inner];
    int run = (int)alignment_of(length, graph->target->access_bytes * 8 / type_bits(value.type));
    for (; run; run /= 2) {
        int along = threads;
        while (length / run % along || threads % along)
            along--;
        if (lines % (threads / along))
            continue;
        Layout layout = {.run_axis = inner, .run = run, .piece = run};
        layout.count[inner] = length / along;
        layout.count[!inner] = lines / (threads / along);
        DimId digits[3], places[2];
        coordinates_flatten(coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                            SIZES(layout.count[inner] / run, run), digits);
        coordinates_flatten(coordinates,
                            coordinates_tile(coordinates, "thread", DIMS(graph->wave, graph->lane)),
                            SIZES(along), places);
        layout.axis[inner] =
            coordinates_tile(coordinates, "along", DIMS(digits[1], places[1], digits[2]));
        layout.axis[!inner] = coordinates_tile(coordinates, "line", DIMS(digits[0], places[0]));
        return graph_add_layout(graph, layout);
    }
    graph_fail(graph, HEDDLE_UNSUPPORTED, "%d lanes cannot share the %dx%d tile of %s evenly",
               threads, value.size[0], value.size[1], value.name);
}

static bool share_layout(Graph *graph, const Operation *assign) {
    Value *result = value_at(graph, assign->result.value);
    bool changed = false;
    for (const Slice *operand = assign->operands; operand->value.index; operand++) {
        Value *other = value_at(graph, operand->value);
        if (result->layout.index == other->layout.index)
            continue;
        if (result->layout.index && other->layout.index)
            graph_fail(graph, HEDDLE_UNSUPPORTED,
                       "%s and %s lie differently across the lanes; pass one through LDS",
                       result->name, other->name);
        result->layout.index = other->layout.index = result->layout.index | other->layout.index;
        changed = true;
    }
    return changed;
}

static void spread_layouts(Graph *graph) {
    for (bool changed = true; changed;) {
        changed = false;
        EACH_NODE (node, &graph->control)
            if (kind_of(graph, node) == OP_ASSIGN)
                changed |= share_layout(graph, operation_at(graph, node));
    }
}

/* Whole tiles of memory decide first, then anything else. */
static void tile_the_rest(Graph *graph, bool matrices_only) {
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        const Tensor *tensor = &tile_at(graph, operation->tile)->tensor;
        ValueId value = operation_data(operation).value;
        if (!value.index || value_at(graph, value)->layout.index ||
            (matrices_only && !tensor->pitch.index))
            continue;
        value_at(graph, value)->layout = coalesced_layout(graph, value, tensor->inner);
        spread_layouts(graph);
    }
}

void tile_values(Graph *graph) {
    LayoutId last_result = {0};
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        if (kind_of(graph, node) == OP_MULTIPLY &&
            !value_at(graph, operation->result.value)->layout.index)
            tile_multiply(graph, operation, &last_result);
    }
    spread_layouts(graph);
    tile_the_rest(graph, true);
    tile_the_rest(graph, false);
}
