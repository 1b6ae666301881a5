/* Lets a kernel start while the one before it in the stream is finishing: it touches no memory
 * until a Wait says that all earlier work is over. A Signal lets the next kernel start in turn,
 * once this one has asked for nearly all its operands.
 *
 * While it waits, the producer can already fetch its first tiles into the L2 cache. That is
 * safe even if the earlier kernel still writes them, since all writes go through that cache. */
#include "transforms/warpgroups/passes.h"

#include "support/integers.h"

NodeId roles_of(Graph *graph) {
    NodeList body = graph_body(graph, graph->kernel, EDGE_BODY);
    const NodeId *node = body.at + body.count - 1;
    while (kind_of(graph, *node) != OP_CONDITIONAL)
        node--;
    return *node;
}

void install_before_old(Rewrite *body, EdgeKind kind) {
    NodeList old = graph_body(body->graph, body->parent, kind);
    VEC_EACH (node, old)
        rewrite_keep(body, *node);
    graph_set_body(body->graph, body->parent, kind, body->new);
}

/* Of one workgroup's copies, as measured on an H100. Operands that stream through the L2 cache push
 * out what was fetched too soon, so those get a shorter start. */
enum {
    PREFETCH_BYTES = 56 << 10,
    HEAD_START_BYTES = 72 << 10,
    STREAMING_HEAD_START_BYTES = 24 << 10
};

static int head_start_bytes(const Graph *graph) {
    VEC_EACH (tile, graph->tiles)
        if (tensor_is_read_once(graph, &tile->tensor))
            return STREAMING_HEAD_START_BYTES;
    return HEAD_START_BYTES;
}

/* How many iterations of a K loop copy about this much. */
static int steps_for(Graph *graph, NodeId loop, int bytes) {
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
        int steps = loop.over_k ? steps_for(graph, last, head_start_bytes(graph)) : 1;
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

/* The workgroups that read a tile take its steps in turn, so that none is fetched twice. */
static void add_prefetch(Rewrite *body, Loop loop, const Operation *copy) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    const Tensor *tensor = &tile_at(graph, copy->tile)->tensor;
    ExprId counter = index_of(graph, loop.counter);
    Operation prefetch = {.tile = copy->tile, .counter = loop.counter, .tma = copy->tma};
    prefetch.iteration =
        expr_add(pool, tensor->reader, expr_multiply(pool, counter, tensor->readers));
    prefetch.tma.active = expr_both(pool, copy->tma.active, expr_less(pool, counter, loop.count));
    prefetch.tma.lds_offset = prefetch.tma.mbarrier_offset = (ExprId){0};
    prefetch.tma.mbarrier = (BufferId){0};
    rewrite_add(body, OP_TMA_PREFETCH, &prefetch);
}

/* The earlier kernel may still be writing such an index. */
static bool reads_index(const Graph *graph, OpKind kind, Operation *operation) {
    PayloadExprs exprs = operation_exprs(kind, operation);
    unsigned varies = 0;
    for (int i = 0; i < exprs.count; i++)
        varies |= expr_at(&graph->exprs, *exprs.at[i])->varies;
    return varies & VARIES_BY_MEMORY;
}

/* For the first steps of a K loop, in the first iteration of any loop around it. */
static void add_prefetches(Rewrite *body, NodeId parent, EdgeKind kind) {
    Graph *graph = body->graph;
    NodeList producer = graph_body(graph, parent, kind);
    VEC_EACH (node, producer) {
        Operation operation = *operation_at(graph, *node);
        OpKind op = kind_of(graph, *node);
        if (reads_index(graph, op, &operation))
            continue;
        if (op == OP_TMA_LOAD) {
            add_prefetch(body, operation_at(graph, parent)->loop, &operation);
        } else if (op == OP_FOR_LOOP) {
            Rewrite inside = {.graph = graph};
            add_prefetches(&inside, *node, EDGE_BODY);
            int most = operation.loop.over_k ? steps_for(graph, *node, PREFETCH_BYTES) : 1;
            Loop first = {expr_at_most(&graph->exprs, operation.loop.count, most),
                          .counter = operation.loop.counter};
            graph_set_body(graph, rewrite_add(body, OP_FOR_LOOP, &(Operation){.loop = first}),
                           EDGE_BODY, inside.new);
        }
    }
}

void prefetch_to_l2(Graph *graph) {
    if (!graph->producer_waves)
        return;
    Rewrite producer = {graph, .parent = roles_of(graph)};
    add_prefetches(&producer, producer.parent, EDGE_ELSE);
    install_before_old(&producer, EDGE_ELSE);
}
