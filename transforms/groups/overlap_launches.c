/* Lets a kernel start while the one before it in the stream is finishing: it touches no memory
 * until a Wait says that all earlier work is over. A Signal lets the next kernel start in turn,
 * once this one has asked for all its factors.
 *
 * While it waits, the wave that copies can already fetch its first boxes into the L2 cache. That is
 * safe even if the earlier kernel still writes them, since all writes go through that cache. */
#include "transforms/groups/passes.h"

/* Where waves are specialised, the last Conditional parts them. */
static NodeId roles_of(Graph *graph) {
    NodeList body = graph_body(graph, graph->kernel, EDGE_BODY);
    const NodeId *node = body.at + body.count - 1;
    while (kind_of(graph, *node) != OP_CONDITIONAL)
        node--;
    return *node;
}

static void install_before_old(Rewrite *body, EdgeKind kind) {
    NodeList old = graph_body(body->graph, body->parent, kind);
    VEC_EACH (node, old)
        rewrite_keep(body, *node);
    graph_set_body(body->graph, body->parent, kind, body->new);
}

void overlap_launches(Graph *graph) {
    Rewrite work = {graph, .parent = graph->copy_waves ? roles_of(graph) : graph->kernel};
    add_sync(&work, OP_WAIT, SYNC_KERNELS, 0);
    if (!graph->copy_waves)
        add_sync(&work, OP_SIGNAL, SYNC_KERNELS, 0);
    install_before_old(&work, EDGE_BODY);
    if (!graph->copy_waves)
        return;
    Rewrite copier = {graph, .parent = work.parent};
    add_sync(&copier, OP_WAIT, SYNC_KERNELS, 0);
    install_before_old(&copier, EDGE_ELSE);
    add_sync(&copier, OP_SIGNAL, SYNC_KERNELS, 0);
    graph_set_body(graph, copier.parent, EDGE_ELSE, copier.new);
}

/* The copies of one lap round the ring, in the first iteration of any loop around it. */
static void add_prefetches(Rewrite *body, NodeList copier) {
    Graph *graph = body->graph;
    VEC_EACH (node, copier) {
        Operation operation = *operation_at(graph, *node);
        if (kind_of(graph, *node) == OP_COPY_TO_LDS) {
            Operation prefetch = {.tile = operation.tile,
                                  .element = operation.element,
                                  .access_bytes = operation.access_bytes};
            for (int i = 0; i < 3; i++)
                prefetch.address.corner[i] = operation.address.corner[i];
            rewrite_add(body, OP_PREFETCH, &prefetch);
        } else if (kind_of(graph, *node) == OP_FOR_LOOP) {
            Rewrite inside = {.graph = graph};
            add_prefetches(&inside, graph_body(graph, *node, EDGE_BODY));
            ExprId count = expr_at_most(&graph->exprs, operation.expr,
                                        operation.contraction ? graph->stages : 1);
            NodeId loop = rewrite_add(body, OP_FOR_LOOP,
                                      &(Operation){.expr = count, .counter = operation.counter});
            graph_set_body(graph, loop, EDGE_BODY, inside.new);
        }
    }
}

void prefetch_boxes(Graph *graph) {
    if (!graph->copy_waves)
        return;
    Rewrite copier = {graph, .parent = roles_of(graph)};
    add_prefetches(&copier, graph_body(graph, copier.parent, EDGE_ELSE));
    install_before_old(&copier, EDGE_ELSE);
}
