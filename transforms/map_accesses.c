/* Maps each access of a laid-out value to coordinates, from the value's layout to the bytes of its
 * tensor or buffer, and makes it as wide as the layout allows. */
#include "transforms/passes.h"
#include "transforms/storage.h"

#include "support/integers.h"
#include "support/types.h"

static void set_width(const Graph *graph, Operation *operation, int elements) {
    ValueId value = operation_data(operation).value;
    operation->access.elements = value_elements(graph, value);
    operation->access.width = elements;
    operation->access.bytes = elements * type_bits(value_at(graph, value)->type) / 8;
}

static ExprId is_zero(Graph *graph, ExprId index) {
    ExprPool *pool = &graph->exprs;
    bool may_differ = index.index && expr_at(pool, index)->bounds.max > 0;
    return may_differ ? expr_less(pool, index, expr_int(pool, 1)) : (ExprId){0};
}

/* A lane's first element along a uniform axis stands for all of its others. */
ExprId is_owner(Graph *graph, ValueId id, int kept_axis) {
    const Layout *layout = layout_of(graph, id);
    ExprId owns = is_zero(graph, index_of(graph, layout->replica));
    for (int axis = 0; axis < 2; axis++)
        if (value_at(graph, id)->uniform_along[axis] && axis != kept_axis)
            owns =
                expr_both(&graph->exprs, owns, is_zero(graph, index_of(graph, layout->axis[axis])));
    return owns;
}

/* The longest part of a run that is one access to rows along `inner`. */
static int run_elements(const Graph *graph, ValueId value, int inner) {
    bool packed = value_element_bits(graph, value) == type_bits(value_at(graph, value)->type);
    if (layout_of(graph, value)->run_axis != inner || !packed)
        return 1;
    /* No shorter run of packed six-bit elements is whole registers at an aligned address. */
    int bits = type_bits(value_at(graph, value)->type);
    int six_bit_run = graph->pads_six_bits ? 16 : 32;
    return MIN(value_run(graph, value),
               bits == 6 ? six_bit_run : graph->target->access_bytes * 8 / bits);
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

static void map_to_memory(Graph *graph, OpKind kind, Operation *operation) {
    ExprPool *pool = &graph->exprs;
    Access *access = &operation->access;
    TileId tile = operation->tile;
    ValueId value = operation_data(operation).value;
    const Layout *layout = layout_of(graph, value);
    const Tensor *tensor = &tile_at(graph, tile)->tensor;
    if (type_bits(tensor->type) < 8)
        graph_fail(graph, HEDDLE_UNSUPPORTED, "%s is %s, and can only be multiplied", tensor->name,
                   type_name(tensor->type));
    ExprId owns = kind_has(kind, WRITES_MEMORY) ? is_owner(graph, value, -1)
                  : layout->shares_k            ? is_zero(graph, index_of(graph, layout->replica))
                                                : (ExprId){0};
    DimId row = tensor->ld_bytes.index ? layout->axis[!tensor->inner] : (DimId){0};
    if (!tensor->extent[tensor->inner].index) {
        set_width(graph, operation, 1);
        access->address = memory_address(graph, tile, row, (DimId){0}, false);
        access->address.guard = expr_both(pool, access->address.guard, owns);
        return;
    }
    DimId along = layout->axis[tensor->inner];
    if (tensor->position.index) {
        owns = expr_both(pool, owns, expr_less(pool, expr_int(pool, -1), tensor->position));
        along = coordinates_split(&graph->coordinates, "position",
                                  expr_at_least(pool, tensor->position, 0));
    }
    DimId byte = coordinates_join_constant(&graph->coordinates, "byte", DIMS(along),
                                           SIZES(type_bits(tensor->type) / 8));
    access->address = memory_address(graph, tile, row, byte, false);

    ExprId room = tile_room(graph, tile, tensor->inner), index = index_of(graph, along);
    ExprId allowed = expr_both(pool, access->address.guard, owns);
    ExprId inside = expr_both(pool, allowed, expr_less(pool, index, room));
    int width =
        kind == OP_ATOMIC_ADD || tensor->pitch > 1 ? 1 : run_elements(graph, value, tensor->inner);
    /* A branch for straddling accesses would keep a K loop from being pipelined. */
    if (operation->counter.index && expr_alignment(pool, room, width) < width)
        width = 1;
    set_width(graph, operation, width);
    if (expr_alignment(pool, room, width) == width) {
        access->address.guard = inside;
        return;
    }
    /* An access that starts below this can be made whole. */
    ExprId starts = expr_plus(pool, room, 1 - width);
    if (tensor->may_overrun)
        starts = expr_select(pool, row_follows(graph, tile, row, width), room, starts);
    access->address.guard = expr_both(pool, allowed, expr_less(pool, index, starts));
    access->straddle.lanes = expr_both(pool, expr_less(pool, index, room),
                                       expr_less(pool, expr_plus(pool, starts, -1), index));
    access->straddle.guard = inside;
    ExprId whole = expr_times(pool, expr_over(pool, expr_at_least(pool, room, 0), width), width);
    access->straddle.missing = expr_less(pool, expr_plus(pool, whole, -1), index);
}

/* A set of lanes fetches a block of `elements` rows, each lane a stretch of one row, and the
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

static void map_to_lds(Graph *graph, Operation *operation, bool reads) {
    Access *access = &operation->access;
    ValueId value = operation_data(operation).value;
    const Layout *layout = layout_of(graph, value);
    Buffer *buffer = buffer_at(graph, operation->buffer);
    if (!buffer->rows) {
        buffer->inner = layout->run_axis;
        buffer_shape(graph, buffer, NULL);
    }
    DimId axis[] = {layout->axis[0], layout->axis[1]};
    int transposed = graph->target->transposed_elements(type_bits(buffer->type));
    access->transposed = reads && layout->run_axis != buffer->inner && layout->transposes &&
                         transposed && layout->run % transposed == 0;
    if (access->transposed)
        transpose_coordinates(graph, axis, buffer->inner, transposed);
    set_width(graph, operation,
              access->transposed ? transposed : run_elements(graph, value, buffer->inner));
    Place place = place_of_element(graph, operation->buffer, axis);
    access->address.lds_offset = index_of(graph, lds_offset_of(graph, operation->buffer, place));
    if (!reads)
        access->address.active = is_owner(graph, value, -1);
    else if (!buffer->read_row.index && !buffer->alignment)
        buffer->read_row = place.row;
}

void map_accesses(Graph *graph) {
    EACH_NODE (node, &graph->control) {
        Operation *operation = operation_at(graph, node);
        OpKind kind = kind_of(graph, node);
        if (kind_payload(kind) != PAYLOAD_ACCESS || operation->access.bytes)
            continue;
        if (operation->tile.index)
            map_to_memory(graph, kind, operation);
        else
            map_to_lds(graph, operation, kind == OP_LOAD_LDS);
    }
}
