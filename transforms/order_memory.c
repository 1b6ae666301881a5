/* Replaces each body's chain by the dependences that it really has, which is the scheduler's
 * freedom. Program order stays as each operation's position.
 *
 * Edges are added wherever a rule calls for one, and simplify removes those that others imply. */
#include "transforms/passes.h"

#include <string.h>

typedef struct {
    NodeId writer;
    NodeList readers; /* since that write */
} FragmentState;

typedef struct {
    Graph *graph;
    FragmentIndex index;
    FragmentState *fragments;
    bool *is_written; /* by tile: whether the kernel stores to its tensor */
    NodeId *parents;  /* by node */
    uint32_t position;
} Ordering;

typedef struct {
    Ordering *ordering;
    Graph *graph;
    NodeId parent;
    EdgeKind kind;
    NodeList lds_accesses; /* that no Wait has covered yet */
    NodeList segment;      /* since `fence`, which nothing crosses */
    NodeId fence, last_sync, last_multiply, last_store;
    /* The last Wait for reads and for writes, or the Barrier after it. */
    NodeId freed, published;
    bool freed_is_last, published_is_last;
} BodyOrder;

static void after(BodyOrder *order, NodeId first, NodeId second) {
    ControlGraph *control = &order->graph->control;
    EdgeId latest = control->nodes.at[second.index].first_in;
    if (first.index && first.index != second.index &&
        control->edges.at[latest.index].from.index != first.index)
        control_add_edge(control, EDGE_SEQUENCE, first, second);
}

static void follow(BodyOrder *order, NodeId *last, NodeId node) {
    after(order, *last, node);
    *last = node;
}

static void enter(BodyOrder *order, NodeId node) {
    control_add_edge(&order->graph->control, order->kind, order->parent, node);
    operation_at(order->graph, node)->position = order->ordering->position++;
    order->ordering->parents[node.index] = order->parent;
    after(order, order->fence, node);
    vec_push(&order->graph->arena, order->segment, node);
}

static void read_fragment(BodyOrder *order, FragmentState *fragment, NodeId node) {
    Graph *graph = order->graph;
    NodeList *readers = &fragment->readers;
    /* Multiplies are chained, so the latest speaks for those before it. */
    if (kind_of(graph, node) == OP_MULTIPLY && readers->count &&
        kind_of(graph, readers->at[readers->count - 1]) == OP_MULTIPLY)
        readers->count--;
    else
        after(order, fragment->writer, node);
    vec_push(&graph->arena, *readers, node);
}

static void write_fragment(BodyOrder *order, FragmentState *fragment, NodeId node) {
    after(order, fragment->writer, node);
    VEC_EACH (reader, fragment->readers)
        after(order, *reader, node);
    fragment->readers.count = 0;
    fragment->writer = node;
}

static void order_values(BodyOrder *order, NodeId node) {
    SliceUses slices;
    operation_slices(kind_of(order->graph, node), operation_at(order->graph, node), &slices);
    for (int i = 0; i < slices.count; i++)
        EACH_FRAGMENT (number, &order->ordering->index, slices.at[i])
            (i < slices.reads ? read_fragment
                              : write_fragment)(order, &order->ordering->fragments[number], node);
}

static void order_lds_access(BodyOrder *order, NodeId node) {
    Graph *graph = order->graph;
    bool writes = kind_has(kind_of(graph, node), WRITES_LDS);
    after(order, writes ? order->freed : order->published, node);
    if (writes && order->published.index &&
        operation_at(graph, order->published)->distance >= operation_at(graph, node)->distance)
        after(order, order->published, node);
    vec_push(&graph->arena, order->lds_accesses, node);
}

static void order_wait(BodyOrder *order, NodeId node) {
    Graph *graph = order->graph;
    const Operation *wait = operation_at(graph, node);
    Handover handover = wait->sync.handover;
    uint32_t kept = 0;
    VEC_EACH (access, order->lds_accesses) {
        bool writes = kind_has(kind_of(graph, *access), WRITES_LDS);
        if ((writes ? handover.writes : handover.reads) &&
            operation_at(graph, *access)->distance <= wait->distance)
            after(order, *access, node);
        else
            order->lds_accesses.at[kept++] = *access;
    }
    order->lds_accesses.count = kept;
    if (handover.reads) {
        order->freed = node;
        order->freed_is_last = true;
    }
    if (handover.writes) {
        order->published = node;
        order->published_is_last = true;
    }
}

static void order_barrier(BodyOrder *order, NodeId node) {
    if (order->published_is_last) {
        operation_at(order->graph, node)->distance =
            operation_at(order->graph, order->published)->distance;
        order->published = node;
    }
    if (order->freed_is_last)
        order->freed = node;
    order->freed_is_last = order->published_is_last = false;
}

/* A fence orders everything across it, so what is known of values is dropped at each. */
static void forget_values(const BodyOrder *order) {
    VEC_EACH (node, order->segment) {
        SliceUses slices;
        operation_slices(kind_of(order->graph, *node), operation_at(order->graph, *node), &slices);
        for (int i = 0; i < slices.count; i++)
            EACH_FRAGMENT (number, &order->ordering->index, slices.at[i])
                order->ordering->fragments[number] = (FragmentState){0};
    }
}

static bool is_fence(OpKind kind, const Operation *operation) {
    return kind_has(kind, HAS_BODY) || kind == OP_READ_SCALAR ||
           kind_payload(kind) == PAYLOAD_TMA ||
           (kind_payload(kind) == PAYLOAD_SYNC && operation->sync.kind != SYNC_LDS);
}

static void order_body(Ordering *ordering, NodeId parent, EdgeKind kind);

static void order_fence(BodyOrder *order, NodeId node) {
    forget_values(order);
    VEC_EACH (earlier, order->segment)
        after(order, *earlier, node);
    order->segment.count = 0;
    order->fence = node;
    if (!kind_has(kind_of(order->graph, node), HAS_BODY))
        return;
    order_body(order->ordering, node, EDGE_BODY);
    order_body(order->ordering, node, EDGE_ELSE);
}

static void order_operation(BodyOrder *order, NodeId node) {
    OpKind kind = kind_of(order->graph, node);
    const Operation *operation = operation_at(order->graph, node);
    enter(order, node);
    if (is_fence(kind, operation)) {
        order_fence(order, node);
        return;
    }
    order_values(order, node);
    if (kind == OP_WAIT)
        order_wait(order, node);
    else if (kind == OP_BARRIER)
        order_barrier(order, node);
    if (kind_payload(kind) == PAYLOAD_SYNC)
        follow(order, &order->last_sync, node);
    if (kind == OP_MULTIPLY)
        follow(order, &order->last_multiply, node);
    if (order->ordering->is_written[operation->tile.index])
        follow(order, &order->last_store, node);
    if (operation->buffer.index || operation_buffers(kind, operation, false))
        order_lds_access(order, node);
}

static void order_body(Ordering *ordering, NodeId parent, EdgeKind kind) {
    Graph *graph = ordering->graph;
    BodyOrder order = {ordering, graph, parent, .kind = kind};
    NodeList body = graph_body(graph, parent, kind);
    VEC_EACH (node, body)
        control_remove_edge(&graph->control, graph->control.nodes.at[node->index].first_in);
    VEC_EACH (node, body)
        order_operation(&order, *node);
    forget_values(&order);
}

static bool *find_written_tiles(Graph *graph) {
    bool *written = arena_new(&graph->arena, bool, graph->tiles.count);
    EACH_NODE (node, &graph->control) {
        TileId tile = operation_at(graph, node)->tile;
        if (!kind_has(kind_of(graph, node), WRITES_MEMORY) || written[tile.index])
            continue;
        for (uint32_t i = 1; i < graph->tiles.count; i++)
            written[i] |=
                strcmp(graph->tiles.at[i].tensor.name, tile_at(graph, tile)->tensor.name) == 0;
    }
    return written;
}

void order_memory(Graph *graph) {
    Ordering ordering = {graph, index_fragments(graph), .is_written = find_written_tiles(graph),
                         .parents = arena_new(&graph->arena, NodeId, graph->control.nodes.count),
                         .position = 1};
    ordering.fragments = arena_new(&graph->arena, FragmentState, ordering.index.count);
    order_body(&ordering, graph->kernel, EDGE_BODY);
    add_carried_edges(graph, &ordering.index, ordering.parents);
}
