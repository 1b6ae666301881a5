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
    bool packed =
        value_element_bits(graph, value) != 32 || type_bits(value_at(graph, value)->type) == 32;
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

/* The tile and the layout in units of the tensor's blocks, at whose corners the tile starts. */
static TileId count_in_blocks(Graph *graph, TileId id, Layout *layout, ExprId *owns) {
    ExprPool *pool = &graph->exprs;
    Tile tile = *tile_at(graph, id);
    for (int axis = 0; axis < 2; axis++) {
        int block = tile.tensor.block[axis];
        ExprId place = index_of(graph, layout->axis[axis]);
        *owns = expr_both(pool, *owns, is_zero(graph, expr_modulo(pool, place, block)));
        layout->axis[axis] =
            coordinates_split(&graph->coordinates, "block", expr_over(pool, place, block));
        tile.origin[axis] =
            coordinates_split(&graph->coordinates, "origin",
                              expr_over(pool, index_of(graph, tile.origin[axis]), block));
        tile.tensor.extent[axis] = expr_ceil_over(pool, tile.tensor.extent[axis], block);
        tile.tensor.block[axis] = 0;
        tile.size[axis] /= block;
    }
    return graph_add_tile(graph, tile);
}

/* Of an AtomicMax, whose lanes have shared their maxima by then. */
static ExprId is_first_in_wave(Graph *graph, const Layout *layout) {
    return expr_both(&graph->exprs, is_zero(graph, index_of(graph, layout->replica)),
                     is_zero(graph, index_of(graph, graph->lane)));
}

static void map_to_memory(Graph *graph, OpKind kind, Operation *operation) {
    ExprPool *pool = &graph->exprs;
    Access *access = &operation->access;
    TileId tile = operation->tile;
    ValueId value = operation_data(operation).value;
    Layout layout = *layout_of(graph, value);
    ExprId owns = kind == OP_ATOMIC_MAX           ? is_first_in_wave(graph, &layout)
                  : kind_has(kind, WRITES_MEMORY) ? is_owner(graph, value, -1)
                  : layout.shares_k               ? is_zero(graph, index_of(graph, layout.replica))
                                                  : (ExprId){0};
    if (tile_at(graph, tile)->tensor.block[0])
        tile = count_in_blocks(graph, tile, &layout, &owns);
    const Tensor *tensor = &tile_at(graph, tile)->tensor;
    int bits = type_bits(tensor->type);
    if (bits < 8 && (kind != OP_STORE_TILED || run_elements(graph, value, tensor->inner) == 1))
        graph_fail(graph, HEDDLE_UNSUPPORTED, "%s is %s, and can only be multiplied", tensor->name,
                   type_name(tensor->type));
    DimId row = tensor->ld_bytes.index ? layout.axis[!tensor->inner] : (DimId){0};
    if (!tensor->extent[tensor->inner].index) {
        set_width(graph, operation, 1);
        access->address = memory_address(graph, tile, row, (DimId){0}, false);
        access->address.guard = expr_both(pool, access->address.guard, owns);
        return;
    }
    DimId along = layout.axis[tensor->inner];
    if (tensor->position.index) {
        owns = expr_both(pool, owns, expr_less(pool, expr_int(pool, -1), tensor->position));
        along = coordinates_split(&graph->coordinates, "position",
                                  expr_at_least(pool, tensor->position, 0));
    }
    DimId byte = byte_of(graph, along, bits, SCALAR_I32);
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

/* The lanes along the axis all read from where the first one's run starts. */
static void broadcast_coordinates(Graph *graph, Operation *read, DimId *along) {
    int bytes = graph->target->access_bytes;
    int elements = bytes * 8 / type_bits(value_at(graph, read->result.value)->type);
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, *along, SIZES(elements), digits);
    *along =
        coordinates_join_constant(&graph->coordinates, "fetched", DIMS(digits[0]), SIZES(elements));
    set_width(graph, read, layout_of(graph, read->result.value)->fragment);
    read->access.bytes = bytes;
    read->access.broadcast = true;
}

static bool is_broadcast(const Graph *graph, const Buffer *buffer, const Layout *layout) {
    Spread spread = layout->spread[buffer->inner];
    int bits = type_bits(buffer->type);
    return layout->run_axis == buffer->inner && layout->run * bits < 32 && spread.held &&
           graph->target->matrix_reads_lds && layout->fragment > layout->run &&
           layout->fragment / spread.held * spread.period * bits == 8 * graph->target->access_bytes;
}

static void map_to_blocks(Graph *graph, Operation *read) {
    ValueId value = read->result.value;
    const Layout *layout = layout_of(graph, value);
    int along = value_at(graph, value)->uniform_along[0];
    bool is_vector = read->access.column.index && !buffer_at(graph, read->buffer)->inner;
    set_width(graph, read, is_vector ? run_elements(graph, value, along) : 1);
    const int *block = buffer_at(graph, read->buffer)->block;
    ExprId column = read->access.column.index
                        ? read->access.column
                        : expr_over(&graph->exprs, index_of(graph, layout->axis[1]), block[1]);
    read->access.address.lds_offset = block_lds_offset(
        graph, read->buffer,
        expr_over(&graph->exprs, index_of(graph, layout->axis[along]), block[0]), column);
    read->access.column = (ExprId){0};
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
    if (reads && is_broadcast(graph, buffer, layout))
        broadcast_coordinates(graph, operation, &axis[buffer->inner]);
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
        else if (buffer_at(graph, operation->buffer)->block[1])
            map_to_blocks(graph, operation);
        else
            map_to_lds(graph, operation, kind == OP_LOAD_LDS);
    }
}
