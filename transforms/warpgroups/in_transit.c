/* Layouts for a tile that passes through registers on its way to LDS, and cannot do so in whole
 * accesses: its rows are not aligned, or it is transposed on the way.
 *
 * Neighbouring lanes load neighbouring words or elements, so that an instruction touches few cache
 * lines. They store runs along the buffer's rows, on which few banks conflict. */
#include "transforms/storage.h"
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"
#include "support/types.h"

/* Each lane holds blocks of the tile. */
typedef struct {
    int block[2], threads[2], count[2];
    DimId thread[2];
} Shares;

/* Neighbours differ along `along`, after `beside` of them that differ across it. False if the
 * threads cannot share the tile evenly. */
static bool share_out(Graph *graph, const int size[2], int along, int beside, Shares *shares) {
    Coordinates *coordinates = &graph->coordinates;
    int blocks[] = {size[0] / shares->block[0], size[1] / shares->block[1]};
    int *threads = shares->threads;
    int lanes = (int)gcd(blocks[along], graph->target->lanes);
    threads[!along] = (int)gcd(blocks[!along], graph_threads(graph) / lanes);
    threads[along] = MAX(graph_threads(graph) / threads[!along], 1);
    for (int axis = 0; axis < 2; axis++) {
        shares->count[axis] = size[axis] / threads[axis];
        if (size[axis] % (threads[axis] * shares->block[axis]))
            return false;
    }
    DimId digits[3];
    coordinates_flatten(coordinates,
                        coordinates_tile(coordinates, "thread", DIMS(graph->wave, graph->lane)),
                        SIZES(threads[along], (int)gcd(threads[!along], beside)), digits);
    shares->thread[along] = digits[1];
    shares->thread[!along] = coordinates_tile(coordinates, "thread", DIMS(digits[0], digits[2]));
    return true;
}

static Layout layout_with_runs(Graph *graph, const Shares *shares, int axis) {
    Coordinates *coordinates = &graph->coordinates;
    const int *count = shares->count, *block = shares->block;
    Layout layout = {.spread = {{IRREGULAR}, {IRREGULAR}},
                     .count = {count[0], count[1]},
                     .run_axis = axis,
                     .run = block[axis],
                     .fragment = block[!axis] > 1 ? count[0] * count[1] : block[axis]};
    DimId digits[4];
    coordinates_flatten(coordinates, element_dim(graph, count[0] * count[1]),
                        SIZES(block[!axis], count[axis] / block[axis], block[axis]), digits);
    layout.axis[axis] =
        coordinates_tile(coordinates, "along", DIMS(digits[2], shares->thread[axis], digits[3]));
    layout.axis[!axis] =
        coordinates_tile(coordinates, "row", DIMS(digits[0], shares->thread[!axis], digits[1]));
    return layout;
}

/* Each lane transposes its own blocks. */
static ValueId transpose_blocks(Rewrite *body, ValueId loaded, const Shares *shares, int inner) {
    Graph *graph = body->graph;
    Value value = *value_at(graph, loaded);
    Layout stored = layout_with_runs(graph, shares, inner);
    stored.before_trade = graph_add_layout(graph, layout_with_runs(graph, shares, !inner));
    value_at(graph, loaded)->layout = stored.before_trade;
    value.layout = graph_add_layout(graph, stored);
    ValueId transposed = graph_add_value(graph, value);
    rewrite_add(
        body, OP_ASSIGN,
        &(Operation){.result.value = transposed,
                     .operands[0].value = loaded,
                     .assign.formula = expr_operand(&graph->exprs, scalar_type_of(value.type), 0)});
    return transposed;
}

/* Loads that are narrow anyway can mask each element, and then need no branch at the edge. */
static void mask_each_element(Rewrite *body, NodeId load) {
    Graph *graph = body->graph;
    if (!is_k_loop(graph, body->parent))
        return;
    Operation *operation = operation_at(graph, load);
    operation->counter = operation_at(graph, body->parent)->loop.counter;
    operation->iteration = index_of(graph, operation->counter);
}

ValueId lay_out_in_transit(Rewrite *body, NodeId load, int inner) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    ValueId value = operation_at(graph, load)->result.value;
    TileId id = operation_at(graph, load)->tile;
    Tile tile = *tile_at(graph, id);
    int along = tile.tensor.inner, bits = type_bits(tile.tensor.type),
        word = MAX(WORD_BYTES * 8 / bits, 1);
    if (!tile.tensor.ld_bytes.index || !tile.tensor.extent[along].index)
        return value;
    bool has_words = tile.tensor.pitch <= 1 &&
                     expr_alignment(pool, tile.tensor.pointer, WORD_BYTES) == WORD_BYTES &&
                     expr_alignment(pool, tile.tensor.ld_bytes, WORD_BYTES) == WORD_BYTES;
    if (along == inner && has_words)
        return value;
    Shares shares = {.block = {1, 1}};
    shares.block[inner] = along == inner ? word : graph->target->access_bytes * 8 / bits;
    if (word > 1 && has_words && expr_alignment(pool, tile_room(graph, id, along), word) == word) {
        /* With a word's worth of rows each, lanes have only two of the swizzle's patterns. */
        shares.block[along] = word;
        if (share_out(graph, tile.size, along, 2, &shares))
            return transpose_blocks(body, value, &shares, inner);
        shares.block[along] = 1;
    }
    if (share_out(graph, tile.size, along, 1, &shares)) {
        value_at(graph, value)->layout =
            graph_add_layout(graph, layout_with_runs(graph, &shares, inner));
        mask_each_element(body, load);
    }
    return value;
}
