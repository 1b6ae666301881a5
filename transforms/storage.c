/* Pre-swizzled scales: a line holds 32 rows. The scale of row 16b + c and block 8d + 4e + f is at
 * byte 256d + 64f + 4c + 2e + b of it. A tile of four blocks has one e, and LDS leaves out the
 * other's bytes. */
#include "transforms/storage.h"

#include "support/integers.h"
#include "support/types.h"

enum { SWIZZLED_ROWS = 32 };

int lds_bits(HeddleType type) {
    return type_bits(type) == 6 ? 8 : type_bits(type);
}

int narrow_line_bytes(const Target *target, HeddleType type) {
    return target->access_bytes * (int)ceil_div(lds_bits(type), type_bits(type));
}

void buffer_shape(Buffer *buffer) {
    int rows_per_line = buffer->swizzled ? SWIZZLED_ROWS : 1;
    buffer->lines = buffer->size[!buffer->inner] / rows_per_line;
    buffer->line_bytes = buffer->size[buffer->inner] * rows_per_line * lds_bits(buffer->type) / 8;
}

Panel buffer_panel(const Buffer *buffer) {
    if (buffer->group_steps)
        return (Panel){4, buffer->group_steps * buffer->size[1] / 4};
    int column_bytes = (int)alignment_of(buffer->line_bytes, 16);
    int columns = buffer->line_bytes / column_bytes;
    /* A panel of 128 bytes is one cache line, and few swizzled addresses serve all reads. Reads of
     * single wide elements from lines far apart, and of pre-swizzled scales, need all the banks. */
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

/* Where an element that starts a byte lies in a line of `bits`-wide elements. */
static DimId byte_of(Graph *graph, DimId element, int bits, ScalarType type) {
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
    if (buffer->group_steps)
        return (Place){axis[0], coordinates_join_constant(&graph->coordinates, "byte",
                                                          DIMS(buffer->ring_position, axis[1]),
                                                          SIZES(buffer->size[1], 1))};
    int bits = lds_bits(buffer->type), held = buffer->line_bytes * 8 / bits;
    DimId digits[2] = {{0}, axis[buffer->inner]};
    /* A line cut short repeats: what lies past it is past the tensor's edge too. */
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
    DimId column = coordinates_swizzle(coordinates, digits[1], place.line, id.index);
    return coordinates_join_constant(
        coordinates, "lds_offset", DIMS(digits[0], place.line, column, digits[2]),
        SIZES(panel_bytes * buffer->lines, panel_bytes, panel.column_bytes, 1));
}

Place place_at_lds_offset(Graph *graph, BufferId id, DimId offset) {
    Coordinates *coordinates = &graph->coordinates;
    const Buffer *buffer = buffer_at(graph, id);
    Panel panel = buffer_panel(buffer);
    DimId digits[4];
    coordinates_flatten(coordinates, offset,
                        SIZES(buffer->lines, panel.columns, panel.column_bytes), digits);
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
    if (type_bits(buffer->type) != 6)
        return byte;
    coordinates_flatten(coordinates, byte, SIZES(16), digits);
    return coordinates_join_constant(coordinates, "byte", DIMS(digits[0], digits[1]), SIZES(12, 1));
}

ExprId tile_room(Graph *graph, TileId id, int axis) {
    const Tile *tile = tile_at(graph, id);
    return expr_subtract(&graph->exprs, tile->tensor.extent[axis],
                         index_of(graph, tile->origin[axis]));
}

static int tile_lines(const Tile *tile) {
    return tile->size[!tile->tensor.inner] / (tile->tensor.swizzled ? SWIZZLED_ROWS : 1);
}

bool tile_is_far(const Graph *graph, TileId id) {
    const Tile *tile = tile_at(graph, id);
    return tile->tensor.pitch.index && expr_at(&graph->exprs, tile->tensor.pitch)->bounds.max >
                                           near_pitch_limit(tile_lines(tile));
}

/* line * pitch + byte, in `type`. Either may be none. */
static ExprId join_line(Graph *graph, const char *name, const Tensor *tensor, DimId line,
                        DimId byte, ScalarType type) {
    ExprPool *pool = &graph->exprs;
    if (!byte.index)
        return expr_zero(pool, type);
    ExprId strides[] = {expr_constant(pool, type, 1),
                        line.index ? expr_convert(pool, type, tensor->pitch) : (ExprId){0}};
    return index_of(graph, coordinates_join(&graph->coordinates, name, DIMS(byte, line), strides));
}

static ExprId tile_base(Graph *graph, const Tile *tile) {
    Coordinates *coordinates = &graph->coordinates;
    const Tensor *tensor = &tile->tensor;
    DimId line = tile->origin[!tensor->inner], byte = tile->origin[tensor->inner];
    if (tensor->swizzled) {
        DimId row[2], block[3];
        coordinates_flatten(coordinates, line, SIZES(SWIZZLED_ROWS), row);
        coordinates_flatten(coordinates, byte, SIZES(2, 4), block);
        ExprId strides[] = {expr_constant(&graph->exprs, SCALAR_I64, 256),
                            expr_int(&graph->exprs, 2)};
        line = row[0];
        byte = coordinates_join(coordinates, "byte", DIMS(block[0], block[1]), strides);
    } else if (byte.index) {
        byte = byte_of(graph, byte, type_bits(tensor->type), SCALAR_I64);
    }
    return expr_add(&graph->exprs, tensor->pointer,
                    join_line(graph, "tile_base", tensor, line, byte, SCALAR_I64));
}

Address memory_address(Graph *graph, TileId id, DimId line, DimId byte, bool all_lines_exist) {
    ExprPool *pool = &graph->exprs;
    const Tile *tile = tile_at(graph, id);
    bool far = tile_is_far(graph, id);
    Address address = {.base = tile_base(graph, tile)};
    address.offset =
        join_line(graph, "offset", &tile->tensor, line, byte, far ? SCALAR_I64 : SCALAR_I32);
    if (!far)
        address.limit = expr_int(pool, INT32_MAX);
    if (!line.index || all_lines_exist)
        return address;
    int outer = !tile->tensor.inner;
    /* One line more, so that the limit does not cut an access that runs past its line's end. */
    ExprId lines = expr_at_least(
        pool, expr_at_most(pool, tile_room(graph, id, outer), tile->size[outer] + 1), 0);
    if (tile->tensor.swizzled)
        lines = expr_ceil_over(pool, lines, SWIZZLED_ROWS);
    if (far)
        address.guard = expr_less(pool, index_of(graph, line), lines);
    else
        address.limit =
            expr_multiply(pool, lines, expr_convert(pool, SCALAR_I32, tile->tensor.pitch));
    return address;
}
