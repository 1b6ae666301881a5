/* Has the producer fetch its first tiles into the L2 cache while the kernel starts. The workgroups
 * that read a tile take its steps in turn, so that none is fetched twice. Unless an operand
 * streams from memory, that only holds the first copies up, by over a microsecond on an H100.
 *
 * That is safe even if an earlier kernel still writes the tiles, since all writes go through L2. */
#include "transforms/warpgroups/passes.h"

enum { FIRST_BYTES = 56 << 10 }; /* of one workgroup's copies, as measured on an H100 */

static void add_prefetch(Rewrite *body, Loop loop, const Operation *copy) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    const Tensor *tensor = &tile_at(graph, copy->tile)->tensor;
    ExprId counter = index_of(graph, loop.counter);
    Operation prefetch = {.tile = copy->tile, .counter = loop.counter, .tma = copy->tma};
    prefetch.iteration =
        expr_add(pool, tensor->reader, expr_multiply(pool, counter, tensor->readers));
    prefetch.tma.lds_offset = prefetch.tma.mbarrier_offset = prefetch.tma.receivers = (ExprId){0};
    prefetch.tma.mbarrier = (BufferId){0};
    prefetch.tma.active = expr_both(pool, copy->tma.active, expr_less(pool, counter, loop.count));
    rewrite_add(body, OP_TMA_PREFETCH, &prefetch);
}

/* For the first steps of a K loop, in the first iteration of any loop around it. */
static void add_prefetches(Rewrite *body, NodeId parent, EdgeKind kind) {
    Graph *graph = body->graph;
    NodeList producer = graph_body(graph, parent, kind);
    VEC_EACH (node, producer) {
        Operation operation = *operation_at(graph, *node);
        OpKind op = kind_of(graph, *node);
        /* The earlier kernel may still be writing such an index. */
        if (operation_varies(graph, *node) & VARIES_BY_MEMORY)
            continue;
        if (op == OP_TMA_LOAD) {
            add_prefetch(body, operation_at(graph, parent)->loop, &operation);
        } else if (op == OP_FOR_LOOP) {
            Rewrite inside = {.graph = graph};
            add_prefetches(&inside, *node, EDGE_BODY);
            int most = operation.loop.over_k ? steps_that_copy(graph, *node, FIRST_BYTES) : 1;
            Loop first = {expr_at_most(&graph->exprs, operation.loop.count, most),
                          .counter = operation.loop.counter};
            graph_set_body(graph, rewrite_add(body, OP_FOR_LOOP, &(Operation){.loop = first}),
                           EDGE_BODY, inside.new);
        }
    }
}

void prefetch_to_l2(Graph *graph) {
    if (!graph->producer_waves || !graph_streams(graph))
        return;
    Rewrite prefetches = {.graph = graph};
    add_prefetches(&prefetches, roles_of(graph), EDGE_ELSE);
    /* Before the barrier that publishes the mbarriers, which they do not need. */
    Rewrite kernel = {graph, .parent = graph->kernel};
    ExprId is_producer = is_first_producer(graph);
    NodeId lane = rewrite_add(&kernel, OP_CONDITIONAL,
                              &(Operation){.conditional = {is_producer, .one_lane = true}});
    graph_set_body(graph, lane, EDGE_BODY, prefetches.new);
    install_before_old(&kernel, EDGE_BODY);
}
