/* Copies of one K step's tile into LDS, by the whole workgroup. */
#include "transforms/staging.h"

#include "support/integers.h"
#include "support/types.h"

/* Up to this many accesses a lane, a ragged tile is simply copied element by element. */
enum { MAX_SINGLE_ACCESSES = 8 };

bool is_ragged(const Staging *staging, Chunk chunk) {
    Graph *graph = staging->graph;
    const Buffer *buffer = buffer_at(graph, staging->buffer);
    int64_t multiple =
        expr_alignment(&graph->exprs, tile_room(graph, staging->tile, buffer->inner), 1 << 10);
    if (buffer->swizzled)
        return chunk.bytes > 2 && multiple < 8;
    return multiple * type_bits(buffer->type) % (chunk.bytes * 8) != 0;
}

/* Only a cluster that shares K has steps that lie wholly past its end. */
static ExprId elements_inside(const Staging *staging, int axis) {
    Graph *graph = staging->graph;
    ExprId room = expr_at_most(&graph->exprs, tile_room(graph, staging->tile, axis),
                               tile_at(graph, staging->tile)->size[axis]);
    return expr_at_least(&graph->exprs, room, !graph->cluster_shares_k);
}

/* Of a tile whose inner axis is 0. */
static ExprId last_row(const Staging *staging) {
    return expr_plus(&staging->graph->exprs, elements_inside(staging, 1), -1);
}

static ExprId room_in_bytes(const Staging *staging) {
    Graph *graph = staging->graph;
    ExprPool *pool = &graph->exprs;
    const Buffer *buffer = buffer_at(graph, staging->buffer);
    ExprId bits =
        expr_times(pool, elements_inside(staging, buffer->inner), type_bits(buffer->type));
    return expr_ceil_over(pool, bits, 8);
}

Address source_address(const Staging *staging, Place place, int spare) {
    Graph *graph = staging->graph;
    ExprPool *pool = &graph->exprs;
    bool along_k = buffer_at(graph, staging->buffer)->inner == 1;
    DimId block = {0}, byte = memory_byte_of(graph, staging->buffer, place.byte, &block);
    Address address =
        memory_address(graph, staging->tile, place.row, byte, !along_k && !staging->last_step);
    if (along_k && !staging->last_step)
        return address;
    ExprId room = room_in_bytes(staging), needed = expr_plus(pool, room, -spare);
    /* With axis 0 inner, what follows a row's end only reaches results that are not stored. */
    if (!along_k && spare)
        needed = expr_select(pool, expr_less(pool, index_of(graph, place.row), last_row(staging)),
                             room, needed);
    ExprId inside =
        block.index ? expr_less(pool, index_of(graph, block), tile_room(graph, staging->tile, 1))
                    : expr_less(pool, index_of(graph, byte), needed);
    address.guard = expr_both(pool, address.guard, inside);
    return address;
}

static int registers_in(Chunk chunk) {
    return (int)ceil_div(chunk.bytes, 4);
}

static DimId copying_wave(const Staging *staging) {
    return staging->producer.index ? staging->producer : staging->graph->wave;
}

static int copying_threads(const Staging *staging) {
    const Graph *graph = staging->graph;
    return (int)dim_at(&graph->coordinates, copying_wave(staging))->size * graph->target->lanes;
}

Turns take_turns(const Staging *staging, int count, int elements_per_round) {
    Graph *graph = staging->graph;
    Coordinates *coordinates = &graph->coordinates;
    Turns turns = {.rounds = copy_rounds(count, copying_threads(staging))};
    DimId digits[2];
    coordinates_flatten(coordinates, element_dim(graph, turns.rounds * elements_per_round),
                        SIZES(elements_per_round), digits);
    turns.round = digits[0];
    turns.chunk = coordinates_tile(coordinates, "chunk",
                                   DIMS(turns.round, copying_wave(staging), graph->lane));
    if (count % copying_threads(staging))
        turns.active =
            expr_less(&graph->exprs, index_of(graph, turns.chunk), expr_int(&graph->exprs, count));
    return turns;
}

static void add_access(const Staging *staging, NodeList *list, OpKind kind, Operation access) {
    access.counter = staging->counter;
    access.iteration = staging->iteration;
    vec_push(&staging->graph->arena, *list, graph_add_operation(staging->graph, kind, &access));
}

void copy_through_registers(const Staging *staging, NodeList *stores, Chunk chunk,
                            const Turns *turns, Address source, DimId lds_offset) {
    Graph *graph = staging->graph;
    int registers = registers_in(chunk), elements = turns->rounds * registers;
    Value carrier = {.name = arena_printf(&graph->arena, "%s_in_transit",
                                          buffer_at(graph, staging->buffer)->name),
                     .type = chunk.bytes >= 4   ? HEDDLE_I32
                             : chunk.bytes == 2 ? HEDDLE_BF16
                                                : HEDDLE_I8};
    carrier.layout = graph_add_layout(
        graph, (Layout){.count = {elements, 1}, .run = registers, .fragment = registers});
    Operation load = {.access = {.elements = elements, .width = registers, .bytes = chunk.bytes}};
    Operation store = load;
    load.result.value = store.operands[0].value = graph_add_value(graph, carrier);
    load.tile = staging->tile;
    load.access.address = source;
    load.access.address.guard = expr_both(&graph->exprs, source.guard, turns->active);
    store.buffer = staging->buffer;
    store.access.address =
        (Address){.lds_offset = index_of(graph, lds_offset), .active = turns->active};
    add_access(staging, &staging->copies->loads, OP_LOAD_TILED, load);
    add_access(staging, stores, OP_STORE_LDS, store);
}

bool can_copy_straight(const Staging *staging, Chunk chunk) {
    const Graph *graph = staging->graph;
    const Tile *tile = tile_at(graph, staging->tile);
    const Tensor *tensor = &tile->tensor;
    int needed = graph->target->copy_alignment;
    int64_t origin_multiple =
        expr_alignment(&graph->exprs, index_of(graph, tile->origin[tensor->inner]), 8 * needed);
    bool aligned = tensor->pitch <= 1 &&
                   origin_multiple * type_bits(tensor->type) % (8 * needed) == 0 &&
                   expr_alignment(&graph->exprs, tensor->pointer, needed) == needed &&
                   expr_alignment(&graph->exprs, tensor->ld_bytes, needed) == needed;
    return goes_straight(graph->target, chunk, aligned, tile_is_far(graph, staging->tile));
}

void copy_straight(const Staging *staging, Chunk chunk, const Turns *turns, Address source,
                   ExprId lds_start) {
    Graph *graph = staging->graph;
    DimId first_lane = coordinates_join_constant(&graph->coordinates, "lds_offset",
                                                 DIMS(turns->round, copying_wave(staging)),
                                                 SIZES(copying_threads(staging) * chunk.slot_bytes,
                                                       graph->target->lanes * chunk.slot_bytes));
    source.active = turns->active;
    source.lds_offset = expr_add(&graph->exprs, lds_start, index_of(graph, first_lane));
    add_access(staging, &staging->copies->loads, OP_COPY_TO_LDS,
               (Operation){.tile = staging->tile,
                           .buffer = staging->buffer,
                           .access = {source, .elements = turns->rounds, .width = 1,
                                      .bytes = chunk.bytes}});
}

/* LDS is written in lane order, so the swizzle is applied to the source. */
void copy_tile(const Staging *staging, Chunk chunk, int spare) {
    Graph *graph = staging->graph;
    Coordinates *coordinates = &graph->coordinates;
    const Buffer *buffer = buffer_at(graph, staging->buffer);
    bool straight = can_copy_straight(staging, chunk);
    Turns turns = take_turns(staging, buffer->rows * buffer->row_bytes / chunk.slot_bytes,
                             straight ? 1 : registers_in(chunk));
    DimId offset = coordinates_join_constant(coordinates, "lds_offset", DIMS(turns.chunk),
                                             SIZES(chunk.slot_bytes));
    Address source =
        source_address(staging, place_at_lds_offset(graph, staging->buffer, offset), spare);
    if (!straight) {
        copy_through_registers(staging, &staging->copies->stores, chunk, &turns, source, offset);
        return;
    }
    copy_straight(staging, chunk, &turns, source, expr_int(&graph->exprs, 0));
}

/* Copies, element by element, the chunk in which the tensor ends: of each row where k is
 * the inner axis, or else of the last. */
static void patch_edge(const Staging *staging, Chunk chunk) {
    Graph *graph = staging->graph;
    Coordinates *coordinates = &graph->coordinates;
    const Buffer *buffer = buffer_at(graph, staging->buffer);
    Chunk single = single_element(type_bits(buffer->type));
    int per_row = chunk.slot_bytes / single.bytes;
    Turns turns = take_turns(staging, (buffer->inner ? buffer->rows : 1) * per_row, 1);
    DimId digits[2];
    coordinates_flatten(coordinates, turns.chunk, SIZES(per_row), digits);
    if (!buffer->inner)
        digits[0] = coordinates_split(coordinates, "row", last_row(staging));
    DimId edge = coordinates_split(coordinates, "edge_chunk",
                                   expr_over(&graph->exprs,
                                             expr_plus(&graph->exprs, room_in_bytes(staging), -1),
                                             chunk.bytes));
    Place place = {digits[0], coordinates_join_constant(coordinates, "byte", DIMS(edge, digits[1]),
                                                        SIZES(chunk.slot_bytes, single.bytes))};
    copy_through_registers(staging, &staging->copies->patches, single, &turns,
                           source_address(staging, place, 0),
                           lds_offset_of(graph, staging->buffer, place));
}

void copy_last_step(const Staging *staging, Chunk chunk) {
    const Buffer *buffer = buffer_at(staging->graph, staging->buffer);
    Chunk single = single_element(type_bits(buffer->type));
    if (chunk.bytes == single.bytes || !is_ragged(staging, chunk)) {
        copy_tile(staging, chunk, 0);
    } else if (buffer->swizzled || buffer->rows * buffer->row_bytes / single.bytes <=
                                       MAX_SINGLE_ACCESSES * graph_threads(staging->graph)) {
        copy_tile(staging, single, 0);
    } else {
        copy_tile(staging, chunk, chunk.bytes - 1);
        patch_edge(staging, chunk);
    }
}
