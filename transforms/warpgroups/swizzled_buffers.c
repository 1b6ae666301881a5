/* How TMA tiles lie in LDS: in panels as wide as their rows, whose 16-byte columns are XORed with
 * the row's number. The hardware fixes that pattern, and takes it from the address's bits. */
#include "transforms/storage.h"
#include "transforms/warpgroups/passes.h"

#include "support/types.h"

BufferId add_swizzled_buffer(Graph *graph, Buffer buffer) {
    int row_bytes =
        buffer.alignment ? buffer.alignment / SWIZZLE_ROWS : graph->target->tma_row_bytes;
    buffer.alignment = SWIZZLE_ROWS * row_bytes;
    buffer_shape(graph, &buffer, NULL);
    if (buffer.row_bytes % row_bytes || buffer.rows % SWIZZLE_ROWS)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "the tile of %s has %d rows of %d bytes; %s needs multiples of %d and %d",
                   buffer.name, buffer.rows, buffer.row_bytes, graph->target->name, SWIZZLE_ROWS,
                   row_bytes);
    return graph_add_buffer(graph, buffer);
}

ExprId element_lds_offset(Graph *graph, BufferId buffer, ExprId row, ExprId column) {
    DimId axis[] = {coordinates_split(&graph->coordinates, "row", row),
                    coordinates_split(&graph->coordinates, "column", column)};
    return index_of(graph, lds_offset_of(graph, buffer, place_of_element(graph, buffer, axis)));
}

TmaCopy tma_copy_at(Graph *graph, TileId id, const ExprId place[2]) {
    const Tile *tile = tile_at(graph, id);
    const Tensor *tensor = &tile->tensor;
    TmaCopy copy = {.corner[2] = tensor->layer,
                    .bytes =
                        tensor->tma_tile[0] * tensor->tma_tile[1] * type_bits(tensor->type) / 8};
    for (int axis = 0; axis < 2; axis++) {
        ExprId origin = index_of(graph, tile->origin[axis]);
        if (tensor->map_origin[axis].index)
            origin = expr_add(&graph->exprs, origin, tensor->map_origin[axis]);
        copy.corner[axis != tensor->inner] = expr_add(&graph->exprs, origin, place[axis]);
    }
    /* A map counts nibbles in pairs. */
    copy.corner[0] = expr_over(&graph->exprs, copy.corner[0], MAX(8 / type_bits(tensor->type), 1));
    copy.map = expr_int(&graph->exprs, tensor->map_offset);
    return copy;
}
