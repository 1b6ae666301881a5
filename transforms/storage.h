/* Where the elements of a tile lie, in LDS and in device memory, as coordinate edges. */
#pragma once

#include "graph/graph.h"
#include "graph/staging_geometry.h"

/* A row of a tile, and a byte of that row as LDS holds it. */
typedef struct {
    DimId row, byte;
} Place;

/* LDS holds a buffer as panels side by side, each with a few columns of every row. Swizzling
 * permutes the columns of a row within a panel. */
typedef struct {
    int column_bytes, columns;
} Panel;

/* `source` is the tensor that lanes copy it from, or NULL. */
StagedTile buffer_geometry(const Graph *graph, const Buffer *buffer, const Tensor *source);
/* Sets the buffer's rows from that. */
void buffer_shape(const Graph *graph, Buffer *buffer, const Tensor *source);
Panel buffer_panel(const Buffer *buffer);

/* Where an element that starts a byte lies in a row of `bits`-wide elements. */
DimId byte_of(Graph *graph, DimId element, int bits, ScalarType type);
Place place_of_element(Graph *graph, BufferId id, const DimId axis[2]);
/* These two undo each other. */
DimId lds_offset_of(Graph *graph, BufferId id, Place place);
Place place_at_lds_offset(Graph *graph, BufferId id, DimId offset);

/* Of a place in a staged tile: the byte of the row in device memory. For pre-swizzled scales,
 * `block` gets the index along axis 1. */
DimId memory_byte_of(Graph *graph, BufferId id, DimId byte, DimId *block);

/* Elements from the tile's origin to the tensor's edge. */
ExprId tile_room(Graph *graph, TileId id, int axis);
/* Whether offsets within the tile may need more than 31 bits. */
bool tile_is_far(const Graph *graph, TileId id);

/* The address of a byte of one of the tile's rows; either may be none. Rows past the tensor's
 * edge are masked unless `all_rows_exist`. Masking within a row is the caller's. */
Address memory_address(Graph *graph, TileId id, DimId row, DimId byte, bool all_rows_exist);

/* stage_blocks.c: tiles of a tensor whose elements stand for blocks. */
BlockTile block_geometry(const Graph *graph, const Tile *tile);
/* How far along a row in memory the tile's first lies, in elements. */
ExprId first_block_column(Graph *graph, const Tile *tile);
/* The bytes before a row's first element, in its room in LDS. */
ExprId block_row_skew(Graph *graph, BufferId id, ExprId row);
ExprId block_lds_offset(Graph *graph, BufferId id, ExprId row, ExprId column);
