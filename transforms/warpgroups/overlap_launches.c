/* Lets a kernel start while the one before it in the stream is finishing: it touches no memory
 * until a Wait says that all earlier work is over. A Signal lets the next kernel start in turn,
 * once this one has asked for nearly all its operands.
 *
 * While it waits, the wave that copies can already fetch its first boxes into the L2 cache. That is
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
 * out what was fetched too soon, so those get less of a distance. */
enum { PREFETCH_BYTES = 56 << 10, LEAD_BYTES = 72 << 10, STREAMING_LEAD_BYTES = 24 << 10 };

static int lead_bytes(const Graph *graph) {
    VEC_EACH (tile, graph->tiles)
        if (tensor_is_read_once(graph, &tile->tensor))
            return STREAMING_LEAD_BYTES;
    return LEAD_BYTES;
}

/* How many iterations of a is_k_loop copy about this much. */
static int steps_for(Graph *graph, NodeId loop, int bytes) {
    NodeList body = graph_body(graph, loop, EDGE_BODY);
    int step_bytes = 0;
    VEC_EACH (node, body)
        if (kind_of(graph, *node) == OP_COPY_TO_LDS)
            step_bytes += operation_at(graph, *node)->access_bytes;
    return (int)ceil_div(bytes, MAX(step_bytes, 1));
}

/* In the last iterations of the producer's last loop. `near_end` is that of the loops around it. */
static void add_early_signal(Graph *graph, NodeId parent, EdgeKind kind, ExprId near_end) {
    ExprPool *pool = &graph->exprs;
    NodeList body = graph_body(graph, parent, kind);
    while (kind_of(graph, body.at[body.count - 1]) != OP_FOR_LOOP)
        body.count--;
    NodeId last = body.at[body.count - 1];
    Operation loop = *operation_at(graph, last);
    int steps = loop.is_k_loop ? steps_for(graph, last, lead_bytes(graph)) : 1;
    near_end = expr_both(
        pool, near_end,
        expr_less(pool, loop.expr, expr_plus(pool, index_of(graph, loop.counter), steps + 1)));
    if (!loop.is_k_loop) {
        add_early_signal(graph, last, EDGE_BODY, near_end);
        return;
    }
    Rewrite step = {graph, last, .new = graph_body(graph, last, EDGE_BODY)};
    NodeId signal = rewrite_add(&step, OP_CONDITIONAL, &(Operation){.expr = near_end});
    graph_set_body(graph, last, EDGE_BODY, step.new);
    Rewrite inside = {.graph = graph};
    add_sync(&inside, OP_SIGNAL, SYNC_KERNELS, 0);
    graph_set_body(graph, signal, EDGE_BODY, inside.new);
}

void overlap_launches(Graph *graph) {
    Rewrite work = {graph, .parent = graph->producer_waves ? roles_of(graph) : graph->kernel};
    add_sync(&work, OP_WAIT, SYNC_KERNELS, 0);
    if (!graph->producer_waves)
        add_sync(&work, OP_SIGNAL, SYNC_KERNELS, 0);
    install_before_old(&work, EDGE_BODY);
    if (!graph->producer_waves)
        return;
    Rewrite producer = {graph, .parent = work.parent};
    add_sync(&producer, OP_WAIT, SYNC_KERNELS, 0);
    install_before_old(&producer, EDGE_ELSE);
    add_early_signal(graph, producer.parent, EDGE_ELSE, (ExprId){0});
}

/* The workgroups that read a tile take its steps in turn, so that none is fetched twice. */
static void add_prefetch(Rewrite *body, const Operation *loop, Operation copy) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    const Tensor *tensor = &tile_at(graph, copy.tile)->tensor;
    ExprId counter = index_of(graph, loop->counter);
    Operation prefetch = {.tile = copy.tile,
                          .element = copy.element,
                          .access_bytes = copy.access_bytes,
                          .counter = loop->counter};
    prefetch.iteration =
        expr_add(pool, tensor->reader, expr_multiply(pool, counter, tensor->readers));
    prefetch.address.active =
        expr_both(pool, copy.address.active, expr_less(pool, counter, loop->expr));
    prefetch.address.map = copy.address.map;
    for (int i = 0; i < 3; i++)
        prefetch.address.corner[i] = copy.address.corner[i];
    rewrite_add(body, OP_PREFETCH, &prefetch);
}

/* For the first steps of a is_k_loop, in the first iteration of any loop around it. */
static void add_prefetches(Rewrite *body, NodeId parent, EdgeKind kind) {
    Graph *graph = body->graph;
    NodeList producer = graph_body(graph, parent, kind);
    Operation around = *operation_at(graph, parent);
    VEC_EACH (node, producer) {
        Operation operation = *operation_at(graph, *node);
        if (kind_of(graph, *node) == OP_COPY_TO_LDS) {
            add_prefetch(body, &around, operation);
        } else if (kind_of(graph, *node) == OP_FOR_LOOP) {
            Rewrite inside = {.graph = graph};
            add_prefetches(&inside, *node, EDGE_BODY);
            int most = operation.is_k_loop ? steps_for(graph, *node, PREFETCH_BYTES) : 1;
            Operation loop = {.expr = expr_at_most(&graph->exprs, operation.expr, most),
                              .counter = operation.counter};
            graph_set_body(graph, rewrite_add(body, OP_FOR_LOOP, &loop), EDGE_BODY, inside.new);
        }
    }
}

void prefetch_boxes(Graph *graph) {
    if (!graph->producer_waves)
        return;
    Rewrite producer = {graph, .parent = roles_of(graph)};
    add_prefetches(&producer, producer.parent, EDGE_ELSE);
    install_before_old(&producer, EDGE_ELSE);
}
