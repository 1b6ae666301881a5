/* Sends a product's results through LDS.
 *
 * At most two of a lane's elements are neighbours in the tensor, so they would take many stores.
 * Instead a warpgroup writes a TMA tile to a slot in LDS, and TMA drains the slot while the
 * warpgroup goes on. Where TMA cannot write the tensor, the waves drain the slot along its rows.
 * There are as many slots as the rest of LDS holds. */
#include "transforms/storage.h"
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"
#include "support/types.h"

enum {
    STORE_SIDE =
        16, /* a wave's rows of a matrix instruction; it transposes as many columns at once */
    BLOCK_SIDE = 8 /* or half as many */
};

typedef struct {
    Rewrite *body;
    TileId tile;
    ValueId value;
    int element_bytes;
    ResultSlots slots;
} Drain;

static int free_lds_bytes(const Graph *graph) {
    int64_t stage_bytes = 0, alignment = 1;
    VEC_EACH (buffer, graph->buffers) {
        stage_bytes += lds_buffer_bytes(buffer->rows, buffer->row_bytes);
        alignment = MAX(alignment, buffer->alignment);
    }
    return lds_share_bytes(graph->target, graph->resident) -
           (int)round_up(stage_bytes, alignment) * graph->stages;
}

/* A lane's elements of one of its two rows, in `columns` from `first` on. */
static Slice row_part(const Drain *drain, int fragment, int row, int first, int columns) {
    return row_slice(drain->body->graph, drain->value, fragment, row, first / FRAGMENT_LANE_COLUMNS,
                     columns / FRAGMENT_LANE_COLUMNS);
}

/* Each lane names where eight elements of one 8x8 block go: a row's, or transposed a column's. */
static void fill_slot_by_blocks(const Drain *drain, int slot, int fragment, int first_column) {
    Graph *graph = drain->body->graph;
    ExprPool *pool = &graph->exprs;
    Coordinates *coordinates = &graph->coordinates;
    bool transposed = drain->slots.layout.run_axis;
    for (int column = 0; column < drain->slots.columns; column += STORE_SIDE) {
        int columns = MIN(drain->slots.columns - column, STORE_SIDE);
        DimId lane[4];
        coordinates_flatten(coordinates, graph->lane,
                            SIZES(FRAGMENT_LANE_ROWS, columns / BLOCK_SIDE, BLOCK_SIDE), lane);
        DimId row =
            coordinates_join_constant(coordinates, "row", DIMS(drain->slots.wave.member, lane[1]),
                                      SIZES(STORE_SIDE, BLOCK_SIDE));
        ExprId place[] = {
            index_of(graph, row),
            expr_plus(pool, expr_times(pool, index_of(graph, lane[2]), BLOCK_SIDE), column)};
        place[transposed] = expr_add(pool, place[transposed], index_of(graph, lane[3]));
        Operation store = {
            .buffer = drain->slots.buffer,
            .access = {.bytes = graph->target->access_bytes, .transposed = transposed}};
        for (int i = 0; i < FRAGMENT_LANE_ROWS; i++)
            store.operands[i] = row_part(drain, fragment, i, first_column + column, columns);
        store.access.address.lds_offset =
            slot_offset(graph, &drain->slots, slot, place[0], place[1]);
        rewrite_add(drain->body, OP_STORE_LDS, &store);
    }
}

static void fill_slot_by_elements(const Drain *drain, int slot, int fragment, int first_column) {
    Graph *graph = drain->body->graph;
    int run = slot_run(&drain->slots);
    for (int row = 0; row < FRAGMENT_LANE_ROWS; row++) {
        Slice part = row_part(drain, fragment, row, first_column, drain->slots.columns);
        for (int element = part.first; element < part.first + part.count; element += run) {
            Operation store = {.operands[0] = {part.value, element, run},
                               .buffer = drain->slots.buffer,
                               .access.bytes = run * drain->element_bytes};
            store.access.address.lds_offset =
                slot_element_offset(graph, &drain->slots, slot, first_column, element);
            rewrite_add(drain->body, OP_STORE_LDS, &store);
        }
    }
}

/* From its place in the buffer to its place in the tile. */
static void carry_element(const Drain *drain, Rewrite *loads, Rewrite *stores, Slice element,
                          ExprId from, const ExprId to[2]) {
    Graph *graph = loads->graph;
    Coordinates *coordinates = &graph->coordinates;
    Operation load = {
        .result = element, .buffer = drain->slots.buffer, .access.bytes = drain->element_bytes};
    load.access.address.lds_offset = from;
    rewrite_add(loads, OP_LOAD_LDS, &load);
    Operation store = {
        .operands[0] = element, .tile = drain->tile, .access.bytes = drain->element_bytes};
    DimId byte = coordinates_split(coordinates, "byte",
                                   expr_times(&graph->exprs, to[0], drain->element_bytes));
    store.access.address = memory_address(
        graph, drain->tile, coordinates_split(coordinates, "row", to[1]), byte, false);
    store.access.address.guard =
        expr_both(&graph->exprs, store.access.address.guard,
                  expr_less(&graph->exprs, to[0], tile_room(graph, drain->tile, 0)));
    rewrite_add(stores, OP_STORE_TILED, &store);
}

/* In each round of a loop, a wave takes a few rows, and each lane one element in 32 of them. */
static void store_slot(const Drain *drain, int slot, const ExprId place[2]) {
    Graph *graph = drain->body->graph;
    ExprPool *pool = &graph->exprs;
    int lanes = graph->target->lanes, along = drain->slots.size[0] / lanes;
    int round_rows = (int)alignment_of(drain->slots.columns, STORE_SIDE),
        rows = round_rows / graph->target->matrix_waves;
    Value carrier = *value_at(graph, drain->value);
    carrier.layout =
        graph_add_layout(graph, (Layout){.count = {along, rows}, .run = 1, .fragment = 1});
    ValueId value = graph_add_value(graph, carrier);
    DimId round = coordinates_source(&graph->coordinates, "rows", DIM_LOOP, drain->slots.columns,
                                     VARIES_BY_LOOP << (MAX_LOOP_DEPTH - 1));
    ExprId first = expr_add(pool, expr_times(pool, index_of(graph, round), round_rows),
                            expr_times(pool, index_of(graph, drain->slots.wave.member), rows));
    Rewrite loads = {.graph = graph}, stores = loads;
    for (int i = 0; i < along * rows; i++) {
        ExprId row = expr_plus(pool, index_of(graph, graph->lane), i % along * lanes),
               column = expr_plus(pool, first, i / along);
        carry_element(drain, &loads, &stores, (Slice){value, i, 1},
                      slot_offset(graph, &drain->slots, slot, row, column),
                      (ExprId[]){expr_add(pool, place[0], row), expr_add(pool, place[1], column)});
    }
    VEC_EACH (store, stores.new)
        rewrite_keep(&loads, *store);
    Operation loop = {.loop = {expr_int(pool, drain->slots.columns / round_rows), round}};
    graph_set_body(graph, rewrite_add(drain->body, OP_FOR_LOOP, &loop), EDGE_BODY, loads.new);
}

static void drain_tma_tile(const Drain *drain, int number, int fragment, int column) {
    Graph *graph = drain->body->graph;
    const ResultSlots *slots = &drain->slots;
    Tensor tensor = tile_at(graph, drain->tile)->tensor;
    int slot = number % slots->count, copies = slots->size[0] / tensor.tma_tile[0];
    /* The slots may still hold the last tile, and then the earlier tiles of this one. */
    if (number == 0 || number >= slots->count) {
        rewrite_add(drain->body, OP_WAIT,
                    &(Operation){.sync = {SYNC_TMA_STORES,
                                          .pending = number ? (slots->count - 1) * copies : 0}});
        rewrite_add_sync(drain->body, OP_BARRIER, SYNC_WARPGROUP);
    }
    (drain->element_bytes == 2 ? fill_slot_by_blocks : fill_slot_by_elements)(drain, slot, fragment,
                                                                              column);
    rewrite_add_sync(drain->body, OP_BARRIER, SYNC_WARPGROUP);
    ExprId place[2];
    slot_place(graph, slots, fragment, column, place);
    if (tensor.map_offset)
        copy_slot(drain->body, OP_TMA_STORE, slots, (Operation){.tile = drain->tile}, slot, place);
    else
        store_slot(drain, slot, place);
}

/* Results that are alike take turns in one buffer. */
static void drain_tile(Rewrite *body, TileId tile, ValueId value, ResultSlots *last) {
    Graph *graph = body->graph;
    Tensor tensor = tile_at(graph, tile)->tensor;
    Layout layout = *layout_of(graph, value);
    int waves = graph_consumer_waves(graph), bits = type_bits(tensor.type);
    Drain drain = {body, tile, value, bits / 8, result_slots(graph, layout, tensor.tma_tile)};
    int columns = drain.slots.columns, all_columns = layout_columns(&layout);
    if (columns > all_columns)
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "a TMA tile of %s has more than a warpgroup's %d columns", tensor.name,
                   all_columns);
    if (!layout.run_axis && (!tensor.map_offset || tensor.tma_tile[1] != drain.slots.size[1]))
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "with warpgroups along axis 1, %s needs a map whose TMA tile has %d rows",
                   tensor.name, drain.slots.size[1]);
    int across = (int)ceil_div(all_columns, columns), tiles = layout_fragments(&layout) * across;
    int room = free_lds_bytes(graph) / result_slot_bytes(graph->target, waves, columns, bits);
    int slots = MAX(MIN(tiles, room), 1) * waves / graph->target->matrix_waves;
    BufferId buffer = last->buffer;
    if (last->columns != columns || type_bits(buffer_at(graph, buffer)->type) != bits)
        buffer =
            add_swizzled_buffer(graph, (Buffer){tensor.name,
                                                tensor.type,
                                                {drain.slots.size[0], slots * drain.slots.size[1]},
                                                .stages = 1});
    place_slots(graph, &drain.slots, buffer);
    *last = drain.slots;
    for (int number = 0; number < tiles; number++)
        drain_tma_tile(&drain, number, number / across,
                       slot_first_column(&drain.slots, number % across));
}

static void stage_body(Rewrite *body) {
    Graph *graph = body->graph;
    ResultSlots slots = {0};
    VEC_EACH (node, body->old) {
        Operation store = *operation_at(graph, *node);
        if (kind_of(graph, *node) != OP_STORE_TILED ||
            !tile_at(graph, store.tile)->tensor.tma_tile[0]) {
            rewrite_keep(body, *node);
            continue;
        }
        Slice data = store.operands[0];
        control_remove_node(&graph->control, *node);
        if (data.first + data.count == value_elements(graph, data.value))
            drain_tile(body, store.tile, data.value, &slots);
    }
}

void stage_stores(Graph *graph) {
    uint32_t buffers = graph->buffers.count;
    if (graph->target->tma_row_bytes)
        rewrite_bodies(graph, stage_body);
    if (graph->buffers.count == buffers)
        return;
    /* LDS must outlast the copies. */
    Rewrite kernel = {graph, graph->kernel, .new = graph_body(graph, graph->kernel, EDGE_BODY)};
    rewrite_add_sync(&kernel, OP_WAIT, SYNC_TMA_STORES);
    graph_set_body(graph, graph->kernel, EDGE_BODY, kernel.new);
}
