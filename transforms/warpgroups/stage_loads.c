/* Brings a matrix that an epilogue reads through the result's slots in LDS, before the result needs
 * them. Loads by lanes would each need registers, and so few could be in flight.
 *
 * The tile comes in strips of one TMA tile's columns. As many are in flight as the slots hold, each
 * with an mbarrier. */
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"
#include "support/types.h"

enum { MOST_STRIPS_IN_FLIGHT = 4 };

typedef struct {
    Rewrite *body;
    TileId tile;
    ValueId value;
    ResultSlots slots;
    int fragments, strips, in_flight;
    BufferId arrived;
    ExprId first_mbarrier; /* of the warpgroup's */
    int strip;             /* that the waves are reading; -1 before the first */
} Feed;

static Operation on_strip(const Feed *feed, int strip, SyncKind kind, int value) {
    ExprPool *pool = &feed->body->graph->exprs;
    return on_mbarrier(feed->body->graph, feed->arrived,
                       expr_plus(pool, feed->first_mbarrier, strip % feed->in_flight), kind,
                       expr_int(pool, value));
}

static int slot_of(const Feed *feed, int strip, int fragment) {
    return strip % feed->in_flight * feed->fragments + fragment;
}

/* Past the last strip, only ends a phase, if the next tile would otherwise start on an odd one. */
static void fetch_strip(const Feed *feed, int strip) {
    Graph *graph = feed->body->graph;
    int bits = type_bits(value_at(graph, feed->value)->type),
        fragments = strip < feed->strips ? feed->fragments : 0;
    if (!fragments && strip / feed->in_flight % 2 == 0)
        return;
    Operation expect = on_strip(feed, strip, SYNC_BYTES,
                                fragments * feed->slots.size[0] * feed->slots.size[1] * bits / 8);
    expect.sync.active = is_first_member(graph, &feed->slots);
    rewrite_add(feed->body, OP_SIGNAL, &expect);
    Operation copy = {
        .tile = feed->tile,
        .tma = {.mbarrier = feed->arrived, .mbarrier_offset = expect.sync.lds_offset}};
    for (int fragment = 0; fragment < fragments; fragment++) {
        ExprId place[2];
        slot_place(graph, &feed->slots, fragment, slot_first_column(&feed->slots, strip), place);
        copy_slot(feed->body, OP_TMA_LOAD, &feed->slots, copy, slot_of(feed, strip, fragment),
                  place);
    }
}

static void next_strip(Feed *feed) {
    if (feed->strip < 0) {
        rewrite_add_sync(feed->body, OP_WAIT, SYNC_TMA_STORES);
        for (int strip = 0; strip < feed->in_flight; strip++)
            fetch_strip(feed, strip);
    } else {
        rewrite_add_sync(feed->body, OP_BARRIER, SYNC_WARPGROUP);
        fetch_strip(feed, feed->strip + feed->in_flight);
    }
    if (++feed->strip == feed->strips)
        return;
    Operation wait = on_strip(feed, feed->strip, SYNC_PHASE, feed->strip / feed->in_flight % 2);
    rewrite_add(feed->body, OP_WAIT, &wait);
}

static int strip_of(const Feed *feed, Slice slice) {
    return slice.first * FRAGMENT_LANE_COLUMNS % layout_columns(&feed->slots.layout) /
           feed->slots.columns;
}

static void read_slice(Feed *feed, Slice slice) {
    Graph *graph = feed->body->graph;
    while (feed->strip < strip_of(feed, slice))
        next_strip(feed);
    int row = slice.first * FRAGMENT_LANE_COLUMNS / layout_columns(&feed->slots.layout);
    int fragment = row / FRAGMENT_LANE_ROWS, run = MIN(slot_run(&feed->slots), slice.count);
    for (int element = slice.first; element < slice.first + slice.count; element += run) {
        Operation load = {.result = {slice.value, element, run},
                          .buffer = feed->slots.buffer,
                          .access.bytes = run * type_bits(value_at(graph, slice.value)->type) / 8};
        load.access.address.lds_offset =
            slot_element_offset(graph, &feed->slots, slot_of(feed, feed->strip, fragment),
                                slot_first_column(&feed->slots, feed->strip), element);
        rewrite_add(feed->body, OP_LOAD_LDS, &load);
    }
}

static bool reads(const Operation *operation, ValueId value, Slice *slice) {
    EACH_OPERAND (operand, operation)
        if (operand->value.index == value.index) {
            *slice = *operand;
            return true;
        }
    return false;
}

/* Only Assigns of this body may read the value, strip after strip, before the slots are filled. */
static bool is_read_in_order(const Feed *feed) {
    Graph *graph = feed->body->graph;
    int strip = 0, readers = 0;
    Slice slice;
    EACH_NODE (node, &graph->control)
        readers += reads(operation_at(graph, node), feed->value, &slice);
    VEC_EACH (node, feed->body->old) {
        const Operation *operation = operation_at(graph, *node);
        if (operation->buffer.index == feed->slots.buffer.index)
            break;
        if (!reads(operation, feed->value, &slice))
            continue;
        if (kind_of(graph, *node) != OP_ASSIGN || strip_of(feed, slice) < strip)
            return false;
        strip = strip_of(feed, slice);
        readers--;
    }
    return !readers && strip == feed->strips - 1;
}

static const Operation *first_with_map(const Rewrite *body, OpKind kind) {
    VEC_EACH (node, body->old) {
        const Operation *operation = operation_at(body->graph, *node);
        if (kind_of(body->graph, *node) == kind &&
            tile_at(body->graph, operation->tile)->tensor.map_offset)
            return operation;
    }
    return NULL;
}

/* False unless the body loads a tile whose TMA tiles are like those of a result that it stores. */
static bool find_feed(Rewrite *body, Feed *feed) {
    Graph *graph = body->graph;
    const Operation *load = first_with_map(body, OP_LOAD_TILED),
                    *store = first_with_map(body, OP_TMA_STORE);
    if (!load || !store)
        return false;
    const Tile *from = tile_at(graph, load->tile), *to = tile_at(graph, store->tile);
    for (int axis = 0; axis < 2; axis++)
        if (from->tensor.inner || from->tensor.tma_tile[axis] != to->tensor.tma_tile[axis] ||
            from->size[axis] != to->size[axis])
            return false;
    *feed = (Feed){body, load->tile, load->result.value, .strip = -1};
    feed->slots = result_slots(graph, *layout_of(graph, feed->value), to->tensor.tma_tile);
    place_slots(graph, &feed->slots, store->buffer);
    feed->fragments = layout_fragments(&feed->slots.layout);
    feed->strips = (int)ceil_div(layout_columns(&feed->slots.layout), feed->slots.columns);
    feed->in_flight = feed->slots.layout.unrolls_across
                          ? MIN(feed->slots.count / feed->fragments, MOST_STRIPS_IN_FLIGHT)
                          : 0;
    return feed->in_flight && is_read_in_order(feed);
}

static void stage_body(Rewrite *body) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    Feed feed;
    if (!find_feed(body, &feed)) {
        body->new = body->old;
        return;
    }
    int members = graph->target->matrix_waves;
    feed.arrived = add_later_mbarriers(graph, "arrived",
                                       graph_consumer_waves(graph) / members * feed.in_flight, 1);
    feed.first_mbarrier =
        expr_times(pool, expr_over(pool, any_consumer(graph), members), feed.in_flight);
    VEC_EACH (node, body->old) {
        Operation operation = *operation_at(graph, *node);
        Slice slice;
        if (kind_of(graph, *node) == OP_LOAD_TILED && operation.tile.index == feed.tile.index) {
            control_remove_node(&graph->control, *node);
            continue;
        }
        if (reads(&operation, feed.value, &slice))
            read_slice(&feed, slice);
        else if (feed.strip == feed.strips - 1 && kind_of(graph, *node) == OP_WAIT &&
                 operation.sync.kind == SYNC_TMA_STORES)
            next_strip(&feed);
        rewrite_keep(body, *node);
    }
}

void stage_loads(Graph *graph) {
    if (graph->producer_waves)
        rewrite_bodies(graph, stage_body);
}
