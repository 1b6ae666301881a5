/* Gives each product the layout of its matrix instruction, whose rows span a group of waves. A lane
 * numbers its elements row by row, so those of one instruction are neighbours. The other values
 * then get theirs as on any target. */
#include "transforms/warpgroups/passes.h"

/* Each takes a whole register, and more spill beside the largest tile's sums. */
enum { LOOKAHEAD_ELEMENTS = 32 };

WarpgroupPlace warpgroup_place(Graph *graph) {
    int members = graph->target->matrix_waves;
    DimId digits[3];
    coordinates_flatten(&graph->coordinates, graph->wave, SIZES(graph->waves[0] / members, members),
                        digits);
    return (WarpgroupPlace){{digits[1], digits[0]}, digits[2]};
}

static LayoutId product_layout(Graph *graph, const int size[2], MatrixShape shape) {
    Coordinates *coordinates = &graph->coordinates;
    int members = graph->target->matrix_waves, run = shape.result_run;
    int rows = graph->waves[0] / members * shape.rows,
        columns = graph->waves[1] * FRAGMENT_LANE_COLUMNS * run;
    if (graph->waves[0] % members || size[0] % rows || size[1] % columns)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "%dx%d waves, in groups of %d along the rows, cannot share a tile of %dx%d",
                   graph->waves[0], graph->waves[1], members, size[0], size[1]);
    Layout layout = {.count = {size[0] / rows * FRAGMENT_LANE_ROWS, size[1] / columns * run},
                     .run_axis = 1,
                     .run = run,
                     .fragment = run,
                     .unrolls_across = true,
                     .lookahead = LOOKAHEAD_ELEMENTS};
    WarpgroupPlace wave = warpgroup_place(graph);
    DimId element[4], lane[2];
    coordinates_flatten(coordinates,
                        coordinates_source(coordinates, "element", DIM_ELEMENT,
                                           layout.count[0] * layout.count[1], VARIES_BY_ELEMENT),
                        SIZES(FRAGMENT_LANE_ROWS, layout.count[1] / run, run), element);
    coordinates_flatten(coordinates, graph->lane, SIZES(FRAGMENT_LANE_COLUMNS), lane);
    layout.axis[0] = coordinates_tile(
        coordinates, "row", DIMS(wave.group[0], element[0], wave.member, element[1], lane[0]));
    layout.axis[1] = coordinates_tile(coordinates, "column",
                                      DIMS(wave.group[1], element[2], lane[1], element[3]));
    return graph_add_layout(graph, layout);
}

void tile_products(Graph *graph) {
    Value last = {0};
    EACH_NODE (node, &graph->control) {
        if (kind_of(graph, node) != OP_MULTIPLY)
            continue;
        const Operation *multiply = operation_at(graph, node);
        Value *result = value_at(graph, multiply->result.value);
        /* Products of one size share a layout, so that an Assign can combine them. */
        bool same = last.size[0] == result->size[0] && last.size[1] == result->size[1];
        result->layout = same
                             ? last.layout
                             : product_layout(graph, result->size, multiply_shape(graph, multiply));
        last = *result;
    }
    tile_values(graph);
}
