/* Copies of a K step's scales or zero points into LDS. A lane takes one aligned word at a time, so
 * narrow elements come with their neighbours, wherever in a word their row starts. Those past the
 * end of k must be zeros, since they meet zeros that must stay so. */
#include "support/types.h"
#include "transforms/staging.h"

/* The tile as it is stored, from its K step on, and how many of its columns exist. */
typedef struct {
    Staging staging;
    BlockTile blocks;
    int bytes;
    ExprId column_bytes, first_byte;
    ExprId rows, first_row; /* that exist; and where in its block the tile starts */
    ExprId columns;         /* none: all */
    int row_block;
} Stored;

static Stored as_stored(const Staging *staging) {
    Graph *graph = staging->graph;
    ExprPool *pool = &graph->exprs;
    Tile tile = *tile_at(graph, staging->tile);
    Tensor *tensor = &tile.tensor;
    Stored stored = {*staging, block_geometry(graph, &tile), type_bits(tensor->type) / 8,
                     .row_block = tensor->block[0]};
    ExprId origin = index_of(graph, tile.origin[0]), element = expr_int(pool, stored.bytes);
    stored.rows = tile_room(graph, staging->tile, 0);
    stored.first_row = expr_modulo(pool, origin, stored.row_block);
    if (staging->last_step) {
        ExprId room = expr_at_most(pool, expr_at_least(pool, tile_room(graph, staging->tile, 1), 0),
                                   tile.size[1]);
        stored.columns = expr_ceil_over(pool, room, stored.blocks.block[1]);
    }
    stored.column_bytes = tensor->inner ? element : tensor->ld_bytes;
    ExprId first = first_block_column(graph, &tile);
    ExprId start = expr_multiply(pool, expr_convert(pool, SCALAR_I64, first), stored.column_bytes);
    stored.first_byte = expr_int(pool, 0);
    if (stored.blocks.row_alignment < stored.blocks.word_bytes) {
        stored.first_byte = buffer_at(graph, staging->buffer)->skew;
        start = expr_add(pool, start, expr_subtract(pool, expr_int(pool, 0), stored.first_byte));
    }
    tensor->pointer = expr_add(pool, tensor->pointer, start);
    tensor->ld_bytes =
        tensor->inner ? tensor->ld_bytes : expr_times(pool, element, MAX(tensor->pitch, 1));
    tensor->extent[0] = expr_ceil_over(pool, tensor->extent[0], stored.row_block);
    tensor->inner = 1;
    tensor->pitch = tensor->block[0] = tensor->block[1] = 0;
    tile.origin[0] =
        coordinates_split(&graph->coordinates, "origin", expr_over(pool, origin, stored.row_block));
    tile.origin[1] = coordinates_split(&graph->coordinates, "origin", expr_int(pool, 0));
    tile.size[0] = stored.blocks.count[0];
    stored.staging.tile = graph_add_tile(graph, tile);
    return stored;
}

/* Of a byte from the first element of a row of the buffer. */
static Address address_in_row(const Stored *stored, ExprId row, ExprId byte, ExprId guard) {
    Graph *graph = stored->staging.graph;
    ExprPool *pool = &graph->exprs;
    ExprId place = expr_times(pool, row, stored->blocks.block[0]);
    row = expr_over(pool, expr_add(pool, stored->first_row, place), stored->row_block);
    Address address = memory_address(
        graph, stored->staging.tile, coordinates_split(&graph->coordinates, "row", row),
        coordinates_split(&graph->coordinates, "byte", expr_add(pool, byte, stored->first_byte)),
        true);
    address.guard = expr_both(
        pool, expr_both(pool, address.guard, expr_less(pool, place, stored->rows)), guard);
    return address;
}

static void copy_elements(const Stored *stored, bool straight) {
    const Staging *staging = &stored->staging;
    Graph *graph = staging->graph;
    ExprPool *pool = &graph->exprs;
    const int *count = stored->blocks.count;
    int inner = buffer_at(graph, staging->buffer)->inner;
    Chunk chunk = {stored->bytes, stored->bytes};
    Turns turns = take_turns(staging, count[0] * count[1], 1);
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, turns.chunk, SIZES(count[inner]), digits);
    ExprId row = index_of(graph, digits[!inner]), column = index_of(graph, digits[inner]);
    Address source = address_in_row(stored, row, expr_multiply(pool, column, stored->column_bytes),
                                    stored->columns.index ? expr_less(pool, column, stored->columns)
                                                          : (ExprId){0});
    if (straight)
        copy_straight(staging, chunk, &turns, source, expr_int(pool, 0));
    else
        copy_through_registers(
            staging, &staging->copies->stores, chunk, &turns, source,
            coordinates_split(&graph->coordinates, "lds_offset",
                              block_lds_offset(graph, staging->buffer, row, column)));
}

static void copy_words(const Stored *stored, bool is_cut) {
    const Staging *staging = &stored->staging;
    Graph *graph = staging->graph;
    ExprPool *pool = &graph->exprs;
    int word = stored->blocks.word_bytes, words = stored->blocks.row_bytes / word;
    Turns turns = take_turns(staging, stored->blocks.rows * words, 1);
    DimId digits[2];
    coordinates_flatten(&graph->coordinates, turns.chunk, SIZES(words), digits);
    ExprId row = index_of(graph, digits[0]);
    ExprId byte = expr_subtract(pool, expr_times(pool, index_of(graph, digits[1]), word),
                                block_row_skew(graph, staging->buffer, row));
    ExprId columns =
        stored->columns.index ? stored->columns : expr_int(pool, stored->blocks.count[1]);
    ExprId end = expr_times(pool, columns, stored->bytes);
    ExprId is_inside = expr_less(pool, byte, end);
    if (graph->cluster_shares_k) /* and so has steps past the end, whose first word starts there too
                                  */
        is_inside = expr_both(pool, is_inside, expr_less(pool, expr_int(pool, 0), end));
    Address source = address_in_row(stored, row, byte, is_inside);
    if (is_cut)
        source.length = expr_at_most(pool, expr_subtract(pool, end, byte), word);
    copy_straight(staging, (Chunk){word, word}, &turns, source, expr_int(pool, 0));
}

void copy_blocks(const Staging *staging) {
    Graph *graph = staging->graph;
    const Tensor *tensor = &tile_at(graph, staging->tile)->tensor;
    bool in_words = tensor->in_words || type_bits(tensor->type) == 8 * WORD_BYTES;
    BlockTile blocks = block_geometry(graph, tile_at(graph, staging->tile));
    int word_length = tensor->block[1] * blocks.word_bytes * 8 / type_bits(tensor->type);
    bool ends_in_word = expr_alignment(&graph->exprs, tensor->extent[1], word_length) < word_length;
    Stored stored = as_stored(staging);
    bool straight =
        in_words && (graph->target->copies_any_span || !tile_is_far(graph, stored.staging.tile));
    bool is_cut = staging->last_step && (ends_in_word || blocks.row_alignment < blocks.word_bytes);
    /* The last word may serve several K steps, and pass the operand's end in each. */
    is_cut |= graph->target->copies_any_span && blocks.row_alignment < blocks.word_bytes;
    if (stored.bytes == WORD_BYTES)
        copy_elements(&stored, straight);
    else if (straight && (!is_cut || graph->target->copies_any_span))
        copy_words(&stored, is_cut);
    else
        copy_elements(&stored, false);
}
