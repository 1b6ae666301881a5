/* Pre-swizzled scales: a row of memory holds 32 along axis 0. The scale of 16b + c and block 8d +
 * 4e + f is at byte 256d + 64f + 4c + 2e + b of it. A tile of four blocks has one e, and LDS leaves
 * out the other's bytes. */
#include "transforms/storage.h"

#include "support/integers.h"
#include "support/types.h"

StagedTile buffer_geometry(const Graph *graph, const Buffer *buffer, const Tensor *source) {
    return (StagedTile){type_bits(buffer->type),
                        {buffer->size[0], buffer->size[1]},
                        buffer->inner,
                        buffer->swizzled,
                        source &&
                            rows_are_narrow(graph->target, source->inner,
                                            expr_at(&graph->exprs, source->ld_bytes)->bounds.max),
                        graph->pads_six_bits,
                        source && source->pitch > 1};
}

void buffer_shape(const Graph *graph, Buffer *buffer, const Tensor *source) {
    StagedTile tile = buffer_geometry(graph, buffer, source);
    buffer->padded = staged_bits(&tile) != tile.bits;
    buffer->rows = staged_rows(&tile);
    buffer->row_bytes = staged_row_bytes(graph->target, &tile);
}

static int buffer_bits(const Buffer *buffer) {
    return buffer->padded ? 8 : type_bits(buffer->type);
}

Panel buffer_panel(const Buffer *buffer) {
    if (buffer->bundle_steps)
        return (Panel){4, buffer->bundle_steps * buffer->size[1] / 4};
    int column_bytes =
        buffer_bits(buffer) == 6 ? SIX_BIT_COLUMN_BYTES : lds_column_bytes(buffer->row_bytes);
    int columns = buffer->row_bytes / column_bytes;
    /* The hardware's swizzle repeats after eight rows of a panel. */
    if (buffer->alignment)
        return (Panel){column_bytes, buffer->alignment / (8 * column_bytes)};
    /* A panel of 128 bytes is one cache line, and few swizzled addresses serve all reads. Reads of
     * single wide elements from rows far apart, and of pre-swizzled scales, need all the banks. */
    if ((buffer->swizzled || (buffer->inner == 0 && type_bits(buffer->type) >= 32)) &&
        columns % 16 == 0)
        return (Panel){column_bytes, 16};
    return (Panel){column_bytes, columns % 8 == 0 ? 8 : columns};
}

static int swizzled_halves(const Buffer *buffer) {
    return MIN(buffer->size[1] / 4, 2);
}

static Place place_of_swizzled(Graph *graph, const Buffer *buffer, const DimId axis[2]) {
    Coordinates *coordinates = &graph->coordinates;
    DimId row[3], block[3];
    coordinates_flatten(coordinates, axis[0], SIZES(2, 16), row);
    coordinates_flatten(coordinates, axis[1], SIZES(swizzled_halves(buffer), 4), block);
    return (Place){row[0], coordinates_tile(coordinates, "byte",
                                            DIMS(block[0], block[2], row[2], block[1], row[1]))};
}

DimId byte_of(Graph *graph, DimId element, int bits, ScalarType type) {
    int group = 8 / (int)alignment_of(bits, 8);
    DimId digits[2] = {element};
    if (group > 1)
        coordinates_flatten(&graph->coordinates, element, SIZES(group), digits);
    ExprId stride = expr_constant(&graph->exprs, type, group * bits / 8);
    return coordinates_join(&graph->coordinates, "byte", DIMS(digits[0]), &stride);
}

Place place_of_element(Graph *graph, BufferId id, const DimId axis[2]) {
    const Buffer *buffer = buffer_at(graph, id);
    if (buffer->swizzled)
        return place_of_swizzled(graph, buffer, axis);
    if (buffer->bundle_steps)
        return (Place){axis[0], coordinates_join_constant(&graph->coordinates, "byte",
                                                          DIMS(buffer->ring_position, axis[1]),
                                                          SIZES(buffer->size[1], 1))};
    int bits = buffer_bits(buffer), held = buffer->row_bytes * 8 / bits;
    DimId digits[2] = {{0}, axis[buffer->inner]};
    /* A row cut short repeats: what lies past it is past the tensor's edge too. */
    if (held < buffer->size[buffer->inner])
        coordinates_flatten(&graph->coordinates, digits[1], SIZES(held), digits);
    return (Place){axis[!buffer->inner], byte_of(graph, digits[1], bits, SCALAR_I32)};
}

DimId lds_offset_of(Graph *graph, BufferId id, Place place) {
    Coordinates *coordinates = &graph->coordinates;
    const Buffer *buffer = buffer_at(graph, id);
    Panel panel = buffer_panel(buffer);
    int panel_bytes = panel.columns * panel.column_bytes;
    DimId digits[3];
    coordinates_flatten(coordinates, place.byte, SIZES(panel.columns, panel.column_bytes), digits);
    DimId column = coordinates_swizzle(coordinates, digits[1], place.row, id.index);
    return coordinates_join_constant(
        coordinates, "lds_offset", DIMS(digits[0], place.row, column, digits[2]),
        SIZES(panel_bytes * buffer->rows, panel_bytes, panel.column_bytes, 1));
}

Place place_at_lds_offset(Graph *graph, BufferId id, DimId offset) {
    Coordinates *coordinates = &graph->coordinates;
    const Buffer *buffer = buffer_at(graph, id);
    Panel panel = buffer_panel(buffer);
    DimId digits[4];
    coordinates_flatten(coordinates, offset, SIZES(buffer->rows, panel.columns, panel.column_bytes),
                        digits);
    DimId column = coordinates_swizzle(coordinates, digits[2], digits[1], id.index);
    return (Place){digits[1],
                   coordinates_tile(coordinates, "byte", DIMS(digits[0], column, digits[3]))};
}

DimId memory_byte_of(Graph *graph, BufferId id, DimId byte, DimId *block) {
    Coordinates *coordinates = &graph->coordinates;
    const Buffer *buffer = buffer_at(graph, id);
    DimId digits[5];
    if (buffer->swizzled) {
        int halves = swizzled_halves(buffer);
        coordinates_flatten(coordinates, byte, SIZES(4, 16, halves, 2), digits);
        *block = coordinates_tile(coordinates, "block", DIMS(digits[0], digits[3], digits[1]));
        return halves == 2 ? byte
                           : coordinates_join_constant(coordinates, "byte",
                                                       DIMS(digits[1], digits[2], digits[4]),
                                                       SIZES(64, 4, 1));
    }
    if (!buffer->padded)
        return byte;
    coordinates_flatten(coordinates, byte, SIZES(16), digits);
    return coordinates_join_constant(coordinates, "byte", DIMS(digits[0], digits[1]), SIZES(12, 1));
}

ExprId tile_room(Graph *graph, TileId id, int axis) {
    const Tile *tile = tile_at(graph, id);
    return expr_subtract(&graph->exprs, tile->tensor.extent[axis],
                         index_of(graph, tile->origin[axis]));
}

static int tile_rows(const Tile *tile) {
    return tile->size[!tile->tensor.inner] / (tile->tensor.swizzled ? SWIZZLED_ROWS : 1);
}

bool tile_is_far(const Graph *graph, TileId id) {
    const Tile *tile = tile_at(graph, id);
    const Tensor *tensor = &tile->tensor;
    int64_t rows = tensor_is_indexed(tensor)
                       ? expr_at(&graph->exprs, tensor->stored_rows)->bounds.max
                       : tile_rows(tile);
    return tensor->ld_bytes.index &&
           expr_at(&graph->exprs, tensor->ld_bytes)->bounds.max > near_ld_limit(rows);
}

/* row * ld_bytes + byte, in `type`. Either may be none. */
static ExprId join_row(Graph *graph, const char *name, const Tensor *tensor, DimId row, DimId byte,
                       ScalarType type) {
    ExprPool *pool = &graph->exprs;
    Coordinates *coordinates = &graph->coordinates;
    if (!byte.index && !(row.index && tensor->ld_bytes.index))
        return expr_zero(pool, type);
    if (!byte.index)
        byte = coordinates_split(coordinates, "byte", expr_int(pool, 0));
    ExprId strides[] = {expr_constant(pool, type, 1),
                        row.index ? expr_convert(pool, type, tensor->ld_bytes) : (ExprId){0}};
    return index_of(graph, coordinates_join(coordinates, name, DIMS(byte, row), strides));
}

/* From a byte of a packed row to that of one with the tensor's pitch. */
static DimId spread_byte(Graph *graph, const Tensor *tensor, DimId byte) {
    if (tensor->pitch <= 1 || !byte.index)
        return byte;
    int bytes = type_bits(tensor->type) / 8;
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, byte, SIZES(bytes), digits);
    return coordinates_join_constant(&graph->coordinates, "byte", DIMS(digits[0], digits[1]),
                                     SIZES(bytes * tensor->pitch, 1));
}

static ExprId tile_base(Graph *graph, const Tile *tile) {
    Coordinates *coordinates = &graph->coordinates;
    const Tensor *tensor = &tile->tensor;
    DimId row = tile->origin[!tensor->inner], byte = tile->origin[tensor->inner];
    if (tensor_is_indexed(tensor))
        row = (DimId){0};
    if (tensor->swizzled) {
        DimId digits[2], block[3];
        coordinates_flatten(coordinates, row, SIZES(SWIZZLED_ROWS), digits);
        coordinates_flatten(coordinates, byte, SIZES(2, 4), block);
        ExprId strides[] = {expr_constant(&graph->exprs, SCALAR_I64, 256),
                            expr_int(&graph->exprs, 2)};
        row = digits[0];
        byte = coordinates_join(coordinates, "byte", DIMS(block[0], block[1]), strides);
    } else if (byte.index) {
        byte = byte_of(graph, byte, type_bits(tensor->type) * MAX(tensor->pitch, 1), SCALAR_I64);
    }
    return expr_add(&graph->exprs, tensor->pointer,
                    join_row(graph, "tile_base", tensor, row, byte, SCALAR_I64));
}

/* Replaces a row of the tile by that of memory, and returns whether there is one. */
static ExprId follow_index(Graph *graph, TileId id, DimId *row) {
    ExprPool *pool = &graph->exprs;
    const Tile *tile = tile_at(graph, id);
    const Tensor *tensor = &tile->tensor;
    int outer = !tensor->inner;
    ExprId own = index_of(graph, *row);
    ExprId first = index_of(graph, tile->origin[outer]);
    ExprId index = tensor->indices.index
                       ? expr_load(pool, tensor->indices, first, own, tensor->extent[outer])
                       : expr_add(pool, first, own);
    ExprId stored = expr_over(pool, expr_at_least(pool, index, 0), MAX(tensor->index_divisor, 1));
    *row = coordinates_split(&graph->coordinates, "indexed",
                             expr_binary(pool, EXPR_MIN, stored, tensor->stored_rows));
    ExprId exists = expr_both(pool, expr_less(pool, expr_int(pool, -1), index),
                              expr_less(pool, stored, tensor->stored_rows));
    return expr_both(pool, exists, expr_less(pool, own, tile_room(graph, id, outer)));
}

Address memory_address(Graph *graph, TileId id, DimId row, DimId byte, bool all_rows_exist) {
    ExprPool *pool = &graph->exprs;
    const Tile *tile = tile_at(graph, id);
    bool far = tile_is_far(graph, id);
    Address address = {.base = tile_base(graph, tile)};
    if (tensor_is_indexed(&tile->tensor))
        address.guard = follow_index(graph, id, &row);
    byte = spread_byte(graph, &tile->tensor, byte);
    address.offset =
        join_row(graph, "offset", &tile->tensor, row, byte, far ? SCALAR_I64 : SCALAR_I32);
    if (!far)
        address.limit = expr_int(pool, INT32_MAX);
    if (!row.index || all_rows_exist || tensor_is_indexed(&tile->tensor))
        return address;
    int outer = !tile->tensor.inner;
    /* One row more, so that the limit does not cut an access that runs past its row's end. */
    ExprId rows = expr_at_least(
        pool, expr_at_most(pool, tile_room(graph, id, outer), tile->size[outer] + 1), 0);
    if (tile->tensor.swizzled)
        rows = expr_ceil_over(pool, rows, SWIZZLED_ROWS);
    if (far)
        address.guard = expr_less(pool, index_of(graph, row), rows);
    else
        address.limit =
            expr_multiply(pool, rows, expr_convert(pool, SCALAR_I32, tile->tensor.ld_bytes));
    return address;
}
