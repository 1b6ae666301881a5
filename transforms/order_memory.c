/* Replaces each body's chain by the dependences that it really has, which is the scheduler's
 * freedom. Program order stays as each operation's position.
 *
 * Edges are added wherever a rule calls for one, and simplify removes those that others imply. A
 * NOP stands for each token, between the accesses that yield it and the Wait that needs it. */
#include "transforms/passes.h"

typedef struct {
    NodeId writer;
    NodeList readers; /* since that write */
} FragmentState;

/* Accesses of one direction and distance that no Wait has covered yet. */
typedef struct {
    NodeList accesses;
    bool writes;
    int distance;
} Token;

typedef struct {
    Graph *graph;
    FragmentIndex index;
    uint32_t position;
} Ordering;

typedef struct {
    Ordering *ordering;
    Graph *graph;
    NodeId parent;
    EdgeKind kind;
    FragmentState *fragments;
    Vec(Token) tokens;
    NodeList segment; /* since the last loop or conditional, which is `fence` */
    NodeId fence, last_sync, last_multiply, last_store;
    /* The last Wait for reads and for writes, or the Barrier after it. */
    NodeId freed, published;
    bool freed_is_last, published_is_last;
} BodyOrder;

static void after(BodyOrder *order, NodeId first, NodeId second) {
    if (first.index && first.index != second.index)
        control_add_edge(&order->graph->control, EDGE_SEQUENCE, first, second);
}

static void follow(BodyOrder *order, NodeId *last, NodeId node) {
    after(order, *last, node);
    *last = node;
}

static void enter(BodyOrder *order, NodeId node) {
    control_add_edge(&order->graph->control, order->kind, order->parent, node);
    operation_at(order->graph, node)->position = order->ordering->position++;
    after(order, order->fence, node);
    vec_push(&order->graph->arena, order->segment, node);
}

static void order_values(BodyOrder *order, NodeId node) {
    Graph *graph = order->graph;
    const Operation *operation = operation_at(graph, node);
    bool multiplies = kind_of(graph, node) == OP_MULTIPLY;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        if (!operation->operands[i].value.index)
            continue;
        FragmentState *fragment =
            &order->fragments[fragment_of(&order->ordering->index, operation->operands[i])];
        NodeList *readers = &fragment->readers;
        /* Multiplies are chained, so the latest speaks for those before it. */
        if (multiplies && readers->count &&
            kind_of(graph, readers->at[readers->count - 1]) == OP_MULTIPLY)
            readers->count--;
        else
            after(order, fragment->writer, node);
        vec_push(&graph->arena, *readers, node);
    }
    if (!operation->result.value.index)
        return;
    FragmentState *fragment =
        &order->fragments[fragment_of(&order->ordering->index, operation->result)];
    after(order, fragment->writer, node);
    VEC_EACH (reader, fragment->readers)
        after(order, *reader, node);
    fragment->readers.count = 0;
    fragment->writer = node;
}

static void order_lds_access(BodyOrder *order, NodeId node) {
    Graph *graph = order->graph;
    bool writes = kind_writes_lds(kind_of(graph, node));
    int distance = operation_at(graph, node)->distance;
    after(order, writes ? order->freed : order->published, node);
    if (writes && order->published.index &&
        operation_at(graph, order->published)->distance >= distance)
        after(order, order->published, node);
    VEC_EACH (token, order->tokens)
        if (token->writes == writes && token->distance == distance) {
            vec_push(&graph->arena, token->accesses, node);
            return;
        }
    Token token = {.writes = writes, .distance = distance};
    vec_push(&graph->arena, token.accesses, node);
    vec_push(&graph->arena, order->tokens, token);
}

static bool awaits(const Operation *wait, bool writes) {
    return writes ? wait->waits_for.writes : wait->waits_for.reads;
}

static void order_wait(BodyOrder *order, NodeId node) {
    Graph *graph = order->graph;
    Operation wait = *operation_at(graph, node);
    VEC_EACH (token, order->tokens) {
        if (!token->accesses.count || !awaits(&wait, token->writes) ||
            token->distance > wait.distance)
            continue;
        NodeId join = graph_add_operation(graph, OP_NOP, &(Operation){0});
        enter(order, join);
        VEC_EACH (access, token->accesses)
            after(order, *access, join);
        after(order, join, node);
        token->accesses.count = 0;
    }
    if (wait.waits_for.reads) {
        order->freed = node;
        order->freed_is_last = true;
    }
    if (wait.waits_for.writes) {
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

static void add_carried(Graph *graph, NodeId from, NodeId to, int distance) {
    EdgeId edge = control_add_edge(&graph->control, EDGE_CARRIED, from, to);
    graph->control.edges.at[edge.index].distance = (uint16_t)distance;
}

/* What an iteration leaves for a later one: tokens still open, and values read before written. */
static void add_carried_edges(BodyOrder *order, NodeList body) {
    Graph *graph = order->graph;
    VEC_EACH (node, body) {
        const Operation *operation = operation_at(graph, *node);
        for (uint32_t i = 0; kind_of(graph, *node) == OP_WAIT && i < order->tokens.count; i++) {
            const Token *token = &order->tokens.at[i];
            if (awaits(operation, token->writes))
                VEC_EACH (access, token->accesses)
                    add_carried(graph, *access, *node,
                                token->distance > operation->distance
                                    ? token->distance - operation->distance
                                    : 1);
        }
        for (int i = 0; i < MAX_OPERANDS; i++) {
            if (!operation->operands[i].value.index)
                continue;
            NodeId *writer =
                &order->fragments[fragment_of(&order->ordering->index, operation->operands[i])]
                     .writer;
            if (writer->index && operation_at(graph, *writer)->position >= operation->position)
                add_carried(graph, *writer, *node, 1);
            *writer = (NodeId){0};
        }
    }
}

static void order_body(Ordering *ordering, NodeId parent, EdgeKind kind, FragmentState *fragments);

static void order_compound(BodyOrder *order, NodeId node) {
    VEC_EACH (earlier, order->segment)
        after(order, *earlier, node);
    order->segment.count = 0;
    order->fence = node;
    order_body(order->ordering, node, EDGE_BODY, order->fragments);
    order_body(order->ordering, node, EDGE_ELSE, order->fragments);
}

/* A fence orders everything across it, so what is known of values is dropped at each. */
static void forget_values(const BodyOrder *order, NodeList operations) {
    VEC_EACH (node, operations) {
        const Operation *operation = operation_at(order->graph, *node);
        for (int i = -1; i < MAX_OPERANDS; i++) {
            Slice slice = i < 0 ? operation->result : operation->operands[i];
            if (slice.value.index)
                order->fragments[fragment_of(&order->ordering->index, slice)] = (FragmentState){0};
        }
    }
}

static void order_body(Ordering *ordering, NodeId parent, EdgeKind kind, FragmentState *fragments) {
    Graph *graph = ordering->graph;
    BodyOrder order = {ordering, graph, parent, kind, .fragments = fragments};
    NodeList body = graph_body(graph, parent, kind);
    VEC_EACH (node, body)
        control_remove_edge(&graph->control, graph->control.nodes.at[node->index].first_in);
    VEC_EACH (node, body) {
        OpKind op = kind_of(graph, *node);
        if (op == OP_WAIT)
            order_wait(&order, *node);
        if (kind_has_body(op))
            forget_values(&order, order.segment);
        enter(&order, *node);
        order_values(&order, *node);
        if (op == OP_BARRIER)
            order_barrier(&order, *node);
        if (op == OP_WAIT || op == OP_BARRIER)
            follow(&order, &order.last_sync, *node);
        else if (op == OP_MULTIPLY)
            follow(&order, &order.last_multiply, *node);
        else if (op == OP_STORE_TILED)
            follow(&order, &order.last_store, *node);
        else if (operation_at(graph, *node)->buffer.index)
            order_lds_access(&order, *node);
        else if (kind_has_body(op))
            order_compound(&order, *node);
    }
    if (kind_of(graph, parent) == OP_FOR_LOOP)
        add_carried_edges(&order, body);
    forget_values(&order, order.segment);
}

void order_memory(Graph *graph) {
    Ordering ordering = {graph, index_fragments(graph), 1};
    order_body(&ordering, graph->kernel, EDGE_BODY,
               arena_new(&graph->arena, FragmentState, ordering.index.count));
}
