/* Lets a kernel start while the one before it in the stream is finishing: it touches no memory
 * until a Wait says that all earlier work is over. A Signal lets the next kernel start in turn,
 * once this one has asked for nearly all its operands. */
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"

NodeId roles_of(Graph *graph) {
    NodeList body = graph_body(graph, graph->kernel, EDGE_BODY);
    const NodeId *node = body.at + body.count - 1;
    while (kind_of(graph, *node) != OP_CONDITIONAL)
        node--;
    return *node;
}

ExprId is_first_producer(Graph *graph) {
    ExprPool *pool = &graph->exprs;
    ExprId first = expr_int(pool, graph_consumer_waves(graph));
    return expr_less(pool, expr_binary(pool, EXPR_XOR, any_wave(graph), first), expr_int(pool, 1));
}

void install_before_old(Rewrite *body, EdgeKind kind) {
    NodeList old = graph_body(body->graph, body->parent, kind);
    VEC_EACH (node, old)
        rewrite_keep(body, *node);
    graph_set_body(body->graph, body->parent, kind, body->new);
}

/* Of one workgroup's copies, as measured on an H100. Operands that stream through the L2 cache push
 * out what was fetched too soon, so those get a shorter start. */
enum { HEAD_START_BYTES = 72 << 10, STREAMING_HEAD_START_BYTES = 24 << 10 };

bool graph_streams(const Graph *graph) {
    VEC_EACH (tile, graph->tiles)
        if (tensor_is_read_once(graph, &tile->tensor))
            return true;
    return false;
}

static int head_start_bytes(const Graph *graph) {
    return graph_streams(graph) ? STREAMING_HEAD_START_BYTES : HEAD_START_BYTES;
}

int steps_that_copy(Graph *graph, NodeId loop, int bytes) {
    NodeList body = graph_body(graph, loop, EDGE_BODY);
    int step_bytes = 0;
    VEC_EACH (node, body)
        if (kind_of(graph, *node) == OP_TMA_LOAD)
            step_bytes += operation_at(graph, *node)->tma.bytes;
    return (int)ceil_div(bytes, MAX(step_bytes, 1));
}

/* In the last iterations of the producer's last loop. `near_end` is that of the loops around it. */
static void add_early_signal(Graph *graph, NodeId parent, EdgeKind kind, ExprId near_end) {
    ExprPool *pool = &graph->exprs;
    NodeList body = graph_body(graph, parent, kind);
    while (body.count && !kind_has(kind_of(graph, body.at[body.count - 1]), HAS_BODY))
        body.count--;
    if (!body.count)
        return;
    NodeId last = body.at[body.count - 1];
    if (kind_of(graph, last) == OP_FOR_LOOP) {
        Loop loop = operation_at(graph, last)->loop;
        int steps = loop.over_k ? steps_that_copy(graph, last, head_start_bytes(graph)) : 1;
        near_end = expr_both(
            pool, near_end,
            expr_less(pool, loop.count, expr_plus(pool, index_of(graph, loop.counter), steps + 1)));
    }
    if (!is_k_loop(graph, last)) {
        add_early_signal(graph, last, EDGE_BODY, near_end);
        return;
    }
    Rewrite step = {graph, last, .new = graph_body(graph, last, EDGE_BODY)};
    NodeId signal =
        rewrite_add(&step, OP_CONDITIONAL, &(Operation){.conditional.condition = near_end});
    graph_set_body(graph, last, EDGE_BODY, step.new);
    Rewrite inside = {.graph = graph};
    rewrite_add_sync(&inside, OP_SIGNAL, SYNC_KERNELS);
    graph_set_body(graph, signal, EDGE_BODY, inside.new);
}

void overlap_launches(Graph *graph) {
    if (!graph->target->overlaps_launches)
        return;
    Rewrite work = {graph, .parent = graph->producer_waves ? roles_of(graph) : graph->kernel};
    rewrite_add_sync(&work, OP_WAIT, SYNC_KERNELS);
    if (!graph->producer_waves)
        rewrite_add_sync(&work, OP_SIGNAL, SYNC_KERNELS);
    install_before_old(&work, EDGE_BODY);
    if (!graph->producer_waves)
        return;
    Rewrite producer = {graph, .parent = work.parent};
    rewrite_add_sync(&producer, OP_WAIT, SYNC_KERNELS);
    install_before_old(&producer, EDGE_ELSE);
    add_early_signal(graph, producer.parent, EDGE_ELSE, (ExprId){0});
}
