/* Ties each access of a laid-out value to coordinates, from the value's layout to the bytes of its
 * tensor or buffer, and makes it as wide as the layout allows. */
#include "transforms/passes.h"
#include "transforms/storage.h"

#include "support/integers.h"
#include "support/types.h"

static void set_width(const Graph *graph, Operation *access, int elements) {
    ValueId value = operation_data(access).value;
    access->elements = value_elements(graph, value);
    access->access_elements = elements;
    access->access_bytes = elements * type_bits(value_at(graph, value)->type) / 8;
}

/* The longest part of a run that is one access to rows along `inner`. */
static int run_elements(const Graph *graph, ValueId value, int inner) {
    bool packed = value_element_bits(graph, value) == type_bits(value_at(graph, value)->type);
    if (layout_of(graph, value)->run_axis != inner || !packed)
        return 1;
    return MIN(value_run(graph, value),
               graph->target->access_bytes * 8 / lds_bits(value_at(graph, value)->type));
}

/* Whether the tensor has another row, of at least `width` elements. */
static ExprId row_follows(Graph *graph, TileId tile, DimId row, int width) {
    ExprPool *pool = &graph->exprs;
    const Tensor *tensor = &tile_at(graph, tile)->tensor;
    ExprId is_short = expr_less(pool, tensor->extent[tensor->inner], expr_int(pool, width));
    ExprId last = expr_plus(pool, tile_room(graph, tile, !tensor->inner), -1);
    return expr_less(pool, index_of(graph, row),
                     expr_select(pool, is_short, expr_int(pool, 0), last));
}

static void tie_to_memory(Graph *graph, Operation *access) {
    ExprPool *pool = &graph->exprs;
    ValueId value = operation_data(access).value;
    const Layout *layout = layout_of(graph, value);
    const Tensor *tensor = &tile_at(graph, access->tile)->tensor;
    set_width(graph, access, run_elements(graph, value, tensor->inner));
    if (!tensor->extent[tensor->inner].index) {
        access->address = memory_address(graph, access->tile, (DimId){0}, (DimId){0}, true);
        return;
    }
    DimId along = layout->axis[tensor->inner];
    DimId byte = coordinates_join_constant(&graph->coordinates, "byte", DIMS(along),
                                           SIZES(type_bits(tensor->type) / 8));
    DimId row = tensor->ld_bytes.index ? layout->axis[!tensor->inner] : (DimId){0};
    access->address = memory_address(graph, access->tile, row, byte, false);

    int width = access->access_elements;
    ExprId room = tile_room(graph, access->tile, tensor->inner), index = index_of(graph, along);
    ExprId inside = expr_both(pool, access->address.guard, expr_less(pool, index, room));
    if (expr_alignment(pool, room, width) == width) {
        access->address.guard = inside;
        return;
    }
    /* An access that starts below this can be made whole. */
    ExprId starts = expr_plus(pool, room, 1 - width);
    if (tensor->may_overrun)
        starts = expr_select(pool, row_follows(graph, access->tile, row, width), room, starts);
    access->address.guard = expr_both(pool, access->address.guard, expr_less(pool, index, starts));
    access->straddles = expr_both(pool, expr_less(pool, index, room),
                                  expr_less(pool, expr_plus(pool, starts, -1), index));
    access->element_guard = inside;
    ExprId whole = expr_times(pool, expr_over(pool, expr_at_least(pool, room, 0), width), width);
    access->element_missing = expr_less(pool, expr_plus(pool, whole, -1), index);
}

/* A group of lanes fetches a block of `elements` rows, each lane a stretch of one row, and the
 * read hands every lane its own element of each row. */
static void transpose_coordinates(Graph *graph, DimId axis[2], int inner, int elements) {
    Coordinates *coordinates = &graph->coordinates;
    int lanes = graph->target->transpose_lanes;
    DimId lane[3], block[2];
    coordinates_flatten(coordinates, graph->lane, SIZES(elements, lanes / elements), lane);
    coordinates_flatten(coordinates, axis[inner], SIZES(lanes), block);
    axis[inner] = coordinates_join_constant(coordinates, "fetched", DIMS(block[0], lane[2]),
                                            SIZES(lanes, elements));
    axis[!inner] =
        coordinates_join_constant(coordinates, "row", DIMS(axis[!inner], lane[1]), SIZES(1, 1));
}

static void tie_to_lds(Graph *graph, Operation *access, bool reads) {
    ValueId value = operation_data(access).value;
    const Layout *layout = layout_of(graph, value);
    Buffer *buffer = buffer_at(graph, access->buffer);
    if (!buffer->rows) {
        buffer->inner = layout->run_axis;
        buffer_shape(buffer);
    }
    DimId axis[] = {layout->axis[0], layout->axis[1]};
    int transposed = graph->target->transposed_elements(type_bits(buffer->type));
    access->transposed = reads && layout->run_axis != buffer->inner && layout->transposes &&
                         transposed && layout->run % transposed == 0;
    if (access->transposed)
        transpose_coordinates(graph, axis, buffer->inner, transposed);
    set_width(graph, access,
              access->transposed ? transposed : run_elements(graph, value, buffer->inner));
    Place place = place_of_element(graph, access->buffer, axis);
    access->address.lds_offset = index_of(graph, lds_offset_of(graph, access->buffer, place));
    if (reads && !buffer->read_row.index)
        buffer->read_row = place.row;
}

void map_accesses(Graph *graph) {
    EACH_NODE (node, &graph->control) {
        Operation *operation = operation_at(graph, node);
        if (operation->access_bytes)
            continue;
        if (operation->tile.index)
            tie_to_memory(graph, operation);
        else if (operation->buffer.index)
            tie_to_lds(graph, operation, kind_of(graph, node) == OP_LOAD_LDS);
    }
}
