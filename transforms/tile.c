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
    int per_fragment = division->shape.rows / division->groups, run = division->shape.result_run;
    Layout layout = {.count = {fragments(division, value, 0, 0) * per_fragment,
                               fragments(division, value, 1, 1)},
                     .run = run,
                     .fragment = per_fragment};
    DimId element = element_dim(graph, layout.count[0] * layout.count[1]), digits[3], group[2];
    coordinates_flatten(coordinates, element, SIZES(layout.count[0] / run, run), digits);
    layout.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(division->wave[0], digits[1], division->lane_group, digits[2]));
    layout.axis[1] = coordinates_tile(coordinates, "column",
                                      DIMS(division->wave[1], digits[0], division->lane_row));
    if (!graph->target->trades_runs || run == 1 || layout.count[0] % (2 * run))
        return graph_add_layout(graph, layout);

    layout.fragment = MAX(per_fragment, 2 * run);
    Layout traded = layout;
    traded.run = 2 * run;
    traded.before_trade = graph_add_layout(graph, layout);
    coordinates_flatten(coordinates, element, SIZES(layout.count[0] / traded.run, traded.run),
                        digits);
    coordinates_flatten(coordinates, division->lane_group, SIZES(2), group);
    traded.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(division->wave[0], digits[1], group[1], group[0], digits[2]));
    LayoutId id = graph_add_layout(graph, traded);
    graph->layouts.at[traded.before_trade.index].traded = id;
    return traded.before_trade;
}

/* Of a operand or its scales, of which a lane holds `per_fragment` for each fragment. */
static LayoutId operand_layout(const Division *division, ValueId value, int side, int run,
                               int per_fragment) {
    Graph *graph = division->graph;
    int length = value_at(graph, value)->size[1];
    if (length % (per_fragment * division->groups))
        graph_fail(graph, HEDDLE_UNSUPPORTED, "a K step of %d is no multiple of %d", length,
                   per_fragment * division->groups);
    Layout layout = {.count = {fragments(division, value, 0, side), length / division->groups},
                     .run_axis = 1,
                     .run = run,
                     .fragment = per_fragment,
                     .transposes = true};
    DimId digits[3];
    coordinates_flatten(&graph->coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                        SIZES(layout.count[1] / run, run), digits);
    layout.axis[0] = coordinates_tile(&graph->coordinates, "row",
                                      DIMS(division->wave[side], digits[0], division->lane_row));
    layout.axis[1] = coordinates_tile(&graph->coordinates, "k",
                                      DIMS(digits[1], division->lane_group, digits[2]));
    return graph_add_layout(graph, layout);
}

static bool is_loaded_swizzled(const Graph *graph, ValueId value) {
    EACH_NODE (node, &graph->control)
        if (operation_at(graph, node)->result.value.index == value.index)
            return tile_at(graph, operation_at(graph, node)->tile)->tensor.swizzled;
    return false;
}

/* Pre-swizzling puts a lane's scales for two fragments and two steps of k in one register. */
static LayoutId scale_layout(const Division *division, ValueId value, int side) {
    Graph *graph = division->graph;
    Coordinates *coordinates = &graph->coordinates;
    Layout layout = {.count = {fragments(division, value, 0, side),
                               value_at(graph, value)->size[1] / division->groups},
                     .run_axis = 1,
                     .run = 4,
                     .fragment = 4,
                     .pairs_rows = true};
    if (division->groups != 4 || layout.count[0] % 2 || layout.count[1] % 2 ||
        !is_loaded_swizzled(graph, value))
        return operand_layout(division, value, side, 1, 1);
    DimId digits[3];
    coordinates_flatten(coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                        SIZES(layout.count[1], 2), digits);
    layout.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(division->wave[side], digits[0], digits[2], division->lane_row));
    layout.axis[1] = coordinates_tile(coordinates, "k", DIMS(digits[1], division->lane_group));
    return graph_add_layout(graph, layout);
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

    /* Products of one size share a layout, so that an Assign can combine them. */
    ValueId result = multiply->result.value;
    const Layout *last = &graph->layouts.at[last_result->index];
    if (!last_result->index || last->run != division.shape.result_run ||
        dim_at(coordinates, last->axis[0])->size != value_at(graph, result)->size[0] ||
        dim_at(coordinates, last->axis[1])->size != value_at(graph, result)->size[1])
        *last_result = result_layout(&division, result);
    value_at(graph, result)->layout = *last_result;

    for (int side = 0; side < 2; side++) {
        ValueId operand = multiply->operands[MULTIPLY_A + side].value;
        ValueId scale = multiply->operands[MULTIPLY_SCALE_A + side].value;
        value_at(graph, operand)->layout = operand_layout(
            &division, operand, side, division.shape.run[side], division.shape.k / division.groups);
        if (scale.index)
            value_at(graph, scale)->layout = scale_layout(&division, scale, side);
    }
}

static LayoutId coalesced_layout(Graph *graph, ValueId id, int inner) {
    Coordinates *coordinates = &graph->coordinates;
    Value value = *value_at(graph, id);
    int threads = graph_threads(graph), length = value.size[inner], rows = value.size[!inner];
    int run = (int)alignment_of(length, graph->target->access_bytes * 8 / type_bits(value.type));
    for (; run; run /= 2) {
        int along = threads;
        while (length / run % along || threads % along)
            along--;
        if (rows % (threads / along))
            continue;
        Layout layout = {.run_axis = inner, .run = run, .fragment = run};
        layout.count[inner] = length / along;
        layout.count[!inner] = rows / (threads / along);
        DimId digits[3], places[2];
        coordinates_flatten(coordinates, element_dim(graph, layout.count[0] * layout.count[1]),
                            SIZES(layout.count[inner] / run, run), digits);
        coordinates_flatten(coordinates,
                            coordinates_tile(coordinates, "thread", DIMS(graph->wave, graph->lane)),
                            SIZES(along), places);
        layout.axis[inner] =
            coordinates_tile(coordinates, "along", DIMS(digits[1], places[1], digits[2]));
        layout.axis[!inner] = coordinates_tile(coordinates, "row", DIMS(digits[0], places[0]));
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
            (matrices_only && !tensor->ld_bytes.index))
            continue;
        value_at(graph, value)->layout = coalesced_layout(graph, value, tensor->inner);
        spread_layouts(graph);
    }
}

static bool is_only_stored(const Graph *graph, ValueId value) {
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        if (operation->result.value.index == value.index && kind_of(graph, node) != OP_ASSIGN)
            return false;
        for (int i = 0; i < MAX_OPERANDS; i++)
            if (operation->operands[i].value.index == value.index && !operation->tile.index)
                return false;
    }
    return true;
}

/* A run of narrow results is less than a whole access, and fills only part of a memory sector. */
static void widen_stores(Graph *graph) {
    EACH_VALUE (id, graph) {
        Value *value = value_at(graph, id);
        if (layout_of(graph, id)->traded.index && type_bits(value->type) < 32 &&
            !value->uniform_along[0] && !value->uniform_along[1] && is_only_stored(graph, id))
            value->layout = layout_of(graph, id)->traded;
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
    widen_stores(graph);
}
