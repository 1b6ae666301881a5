/* Sends a product's 16-bit results through LDS.
 *
 * A lane's elements lie across the tensor's rows, so each would be a store of its own. Instead a
 * warpgroup writes a TMA tile to a slot in LDS, transposing it, and TMA drains the slot while the
 * warpgroup goes on. Where TMA cannot write the tensor, the waves drain the slot along its rows.
 * There are as many slots as the rest of LDS holds. */
#include "transforms/storage.h"
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"

enum {
    ELEMENT_BYTES = 2,
    STORE_SIDE = 16, /* a wave transposes this many rows and columns at once */
    STORE_ELEMENTS = STORE_SIDE / FRAGMENT_LANE_COLUMNS, /* a lane's, of each of its rows */
};

typedef struct {
    Rewrite *body;
    TileId tile;
    ValueId value;
    Layout layout;
    int tma_tile[2], slots;
    BufferId buffer;
    WarpgroupPlace wave;
    ExprId first_row; /* of the warpgroup's slots */
} Drain;

static int free_lds_bytes(const Graph *graph) {
    int bytes = lds_share_bytes(graph->target, graph->resident);
    for (uint32_t i = 1; i < graph->buffers.count; i++)
        bytes -= graph->buffers.at[i].rows * graph->buffers.at[i].row_bytes * graph->stages;
    return bytes;
}

static void fill_slot(const Drain *drain, ExprId slot_row, int fragment, int first_column) {
    Graph *graph = drain->body->graph;
    ExprPool *pool = &graph->exprs;
    Coordinates *coordinates = &graph->coordinates;
    /* Each lane names where the eight elements of one column go. */
    DimId lane[2];
    coordinates_flatten(coordinates, graph->lane, SIZES(STORE_SIDE), lane);
    DimId row = coordinates_join_constant(coordinates, "row", DIMS(drain->wave.member, lane[0]),
                                          SIZES(STORE_SIDE, STORE_SIDE / FRAGMENT_LANE_ROWS));
    Operation store = {.buffer = drain->buffer,
                       .access = {.bytes = graph->target->access_bytes, .transposed = true}};
    for (int column = 0; column < drain->tma_tile[1]; column += STORE_SIDE) {
        for (int i = 0; i < FRAGMENT_LANE_ROWS; i++)
            store.operands[i] =
                (Slice){drain->value,
                        (fragment * FRAGMENT_LANE_ROWS + i) * drain->layout.count[1] +
                            (first_column + column) / FRAGMENT_LANE_COLUMNS,
                        STORE_ELEMENTS};
        ExprId lds_row =
            expr_plus(pool, expr_add(pool, slot_row, index_of(graph, lane[1])), column);
        store.access.address.lds_offset =
            element_lds_offset(graph, drain->buffer, index_of(graph, row), lds_row);
        rewrite_add(drain->body, OP_STORE_LDS, &store);
    }
}

static void copy_slot(const Drain *drain, ExprId row, const ExprId place[2]) {
    Graph *graph = drain->body->graph;
    ExprPool *pool = &graph->exprs;
    TmaCopy copy = tma_copy_at(graph, drain->tile, place);
    copy.lds_offset = element_lds_offset(graph, drain->buffer, expr_int(pool, 0), row);
    copy.active = expr_less(pool, index_of(graph, drain->wave.member), expr_int(pool, 1));
    rewrite_add(drain->body, OP_TMA_STORE,
                &(Operation){.tile = drain->tile, .buffer = drain->buffer, .tma = copy});
}

/* From its place in the buffer to its place in the tile. */
static void carry_element(const Drain *drain, Rewrite *loads, Rewrite *stores, Slice element,
                          const ExprId from[2], const ExprId to[2]) {
    Graph *graph = loads->graph;
    Coordinates *coordinates = &graph->coordinates;
    Operation load = {.result = element, .buffer = drain->buffer, .access.bytes = ELEMENT_BYTES};
    load.access.address.lds_offset = element_lds_offset(graph, drain->buffer, from[0], from[1]);
    rewrite_add(loads, OP_LOAD_LDS, &load);
    Operation store = {.operands[0] = element, .tile = drain->tile, .access.bytes = ELEMENT_BYTES};
    DimId byte =
        coordinates_split(coordinates, "byte", expr_times(&graph->exprs, to[0], ELEMENT_BYTES));
    store.access.address = memory_address(
        graph, drain->tile, coordinates_split(coordinates, "row", to[1]), byte, false);
    store.access.address.guard =
        expr_both(&graph->exprs, store.access.address.guard,
                  expr_less(&graph->exprs, to[0], tile_room(graph, drain->tile, 0)));
    rewrite_add(stores, OP_STORE_TILED, &store);
}

/* In each round of a loop, a wave takes a few rows, and each lane one element in 32 of them. */
static void store_slot(const Drain *drain, ExprId slot_row, const ExprId place[2]) {
    Graph *graph = drain->body->graph;
    ExprPool *pool = &graph->exprs;
    int lanes = graph->target->lanes, along = drain->tma_tile[0] / lanes,
        rows = STORE_SIDE / graph->target->matrix_waves;
    Value carrier = *value_at(graph, drain->value);
    carrier.layout =
        graph_add_layout(graph, (Layout){.count = {along, rows}, .run = 1, .fragment = 1});
    ValueId value = graph_add_value(graph, carrier);
    DimId round = coordinates_source(&graph->coordinates, "rows", DIM_LOOP, drain->tma_tile[1],
                                     VARIES_BY_LOOP << (MAX_LOOP_DEPTH - 1));
    ExprId first = expr_add(pool, expr_times(pool, index_of(graph, round), STORE_SIDE),
                            expr_times(pool, index_of(graph, drain->wave.member), rows));
    Rewrite loads = {.graph = graph}, stores = loads;
    for (int i = 0; i < along * rows; i++) {
        ExprId row = expr_plus(pool, index_of(graph, graph->lane), i % along * lanes),
               column = expr_plus(pool, first, i / along);
        carry_element(drain, &loads, &stores, (Slice){value, i, 1},
                      (ExprId[]){row, expr_add(pool, slot_row, column)},
                      (ExprId[]){expr_add(pool, place[0], row), expr_add(pool, place[1], column)});
    }
    VEC_EACH (store, stores.new)
        rewrite_keep(&loads, *store);
    Operation loop = {.loop = {expr_int(pool, drain->tma_tile[1] / STORE_SIDE), round}};
    graph_set_body(graph, rewrite_add(drain->body, OP_FOR_LOOP, &loop), EDGE_BODY, loads.new);
}

static void drain_tma_tile(const Drain *drain, int number, int fragment, int column) {
    Graph *graph = drain->body->graph;
    ExprPool *pool = &graph->exprs;
    /* The slots may still hold the last tile, and then the earlier tiles of this one. */
    if (number == 0 || number >= drain->slots) {
        rewrite_add(
            drain->body, OP_WAIT,
            &(Operation){.sync = {SYNC_TMA_STORES, .pending = number ? drain->slots - 1 : 0}});
        rewrite_add_sync(drain->body, OP_BARRIER, SYNC_WARPGROUP);
    }
    ExprId row = expr_plus(pool, drain->first_row, number % drain->slots * drain->tma_tile[1]);
    fill_slot(drain, row, fragment, column);
    rewrite_add_sync(drain->body, OP_BARRIER, SYNC_WARPGROUP);

    int share[] = {drain->layout.count[0] / FRAGMENT_LANE_ROWS * drain->tma_tile[0],
                   drain->layout.count[1] * FRAGMENT_LANE_COLUMNS};
    ExprId place[2];
    for (int axis = 0; axis < 2; axis++)
        place[axis] = expr_plus(
            pool, expr_times(pool, index_of(graph, drain->wave.warpgroup[axis]), share[axis]),
            axis ? column : fragment * drain->tma_tile[0]);
    if (tile_at(graph, drain->tile)->tensor.map_offset)
        copy_slot(drain, row, place);
    else
        store_slot(drain, row, place);
}

static void drain_tile(Rewrite *body, TileId tile, ValueId value) {
    Graph *graph = body->graph;
    Tensor tensor = tile_at(graph, tile)->tensor;
    Drain drain = {body,
                   tile,
                   value,
                   *layout_of(graph, value),
                   {tensor.tma_tile[0], tensor.tma_tile[1]},
                   .wave = warpgroup_place(graph)};
    int members = graph->target->matrix_waves, warpgroups = graph_waves(graph) / members;
    int across = drain.layout.count[1] * FRAGMENT_LANE_COLUMNS / drain.tma_tile[1];
    int tiles = drain.layout.count[0] / FRAGMENT_LANE_ROWS * across;
    int room = free_lds_bytes(graph) /
               result_slot_bytes(graph->target, warpgroups * members, drain.tma_tile[1]);
    drain.slots = MAX(MIN(tiles, room), 1);
    drain.buffer = add_swizzled_buffer(
        graph, (Buffer){tensor.name,
                        tensor.type,
                        {drain.tma_tile[0], warpgroups * drain.slots * drain.tma_tile[1]},
                        .stages = 1});
    drain.first_row =
        expr_times(&graph->exprs, expr_over(&graph->exprs, index_of(graph, graph->wave), members),
                   drain.slots * drain.tma_tile[1]);
    for (int number = 0; number < tiles; number++)
        drain_tma_tile(&drain, number, number / across, number % across * drain.tma_tile[1]);
}

static void stage_body(Rewrite *body) {
    Graph *graph = body->graph;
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
            drain_tile(body, store.tile, data.value);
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
