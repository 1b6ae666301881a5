/* Stores to the LDS of a cluster's first workgroup count their bytes on an mbarrier there, which
 * its waves wait for. A barrier of the cluster would have to fence all of memory. */
#include "transforms/warpgroups/passes.h"

/* The other workgroups expect nothing, and so do not wait. */
static void await_bytes(Rewrite *body, BufferId arrived, int bytes) {
    Graph *graph = body->graph;
    ExprPool *pool = &graph->exprs;
    ExprId zero = expr_int(pool, 0), one = expr_int(pool, 1);
    ExprId rank = expr_modulo(pool, index_of(graph, graph->workgroup[0]), graph->cluster);
    Operation expect =
        on_mbarrier(graph, arrived, zero, SYNC_BYTES,
                    expr_select(pool, expr_less(pool, rank, one), expr_int(pool, bytes), zero));
    expect.sync.active = expr_less(pool, index_of(graph, graph->wave), one);
    rewrite_add(body, OP_SIGNAL, &expect);
    Operation wait = on_mbarrier(graph, arrived, zero, SYNC_PHASE, zero);
    rewrite_add(body, OP_WAIT, &wait);
}

static void send_in_body(Graph *graph, NodeId parent, EdgeKind kind, bool is_once) {
    Rewrite body = {graph, parent, .old = graph_body(graph, parent, kind)};
    BufferId arrived = {0};
    int bytes = 0;
    VEC_EACH (node, body.old) {
        OpKind op = kind_of(graph, *node);
        Buffer buffer = *buffer_at(graph, operation_at(graph, *node)->buffer);
        rewrite_keep(&body, *node);
        for (EdgeKind side = EDGE_BODY; kind_has(op, HAS_BODY) && side <= EDGE_ELSE; side++)
            send_in_body(graph, *node, side, is_once && op != OP_FOR_LOOP);
        if (op == OP_BARRIER && arrived.index) {
            await_bytes(&body, arrived, bytes);
            arrived = (BufferId){0};
        }
        if (op != OP_STORE_LDS || !buffer.in_leader)
            continue;
        if (!is_once)
            graph_fail(
                graph, HEDDLE_UNSUPPORTED,
                "a Reduce across the cluster comes after a K loop that TMA feeds, in no loop");
        if (!arrived.index)
            arrived = add_later_mbarriers(graph, "shares", 1, 1);
        bytes = buffer.rows * buffer.row_bytes;
        operation_at(graph, *node)->access.mbarrier = arrived;
        operation_at(graph, *node)->access.mbarrier_offset = expr_int(&graph->exprs, 0);
    }
    if (body.new.count > body.old.count)
        graph_set_body(graph, parent, kind, body.new);
}

void send_to_leader(Graph *graph) {
    if (graph->cluster_shares_k)
        send_in_body(graph, graph->kernel, EDGE_BODY, graph->producer_waves);
}
