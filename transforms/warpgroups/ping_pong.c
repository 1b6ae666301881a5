/* Gives the outer loop's iterations to two sets of consumers in turn, so that one set's epilogue
 * runs beside the other's K loop.
 *
 * The sets share one ring of stages. Each counts its way past the other's turns round it, and
 * starts its own K loop when the other has started its last step; sooner, it could mistake an
 * earlier lap's phase for its own. */
#include "transforms/warpgroups/passes.h"

static bool is_ring_loop(const Graph *graph, NodeId node) {
    return is_k_loop(graph, node) && operation_at(graph, node)->loop.ring.index;
}

/* None unless the body has just one loop, or just one ring. */
static NodeId only_loop(Graph *graph, NodeId parent, bool with_ring) {
    NodeList body = graph_body(graph, parent, EDGE_BODY);
    NodeId found = {0};
    int count = 0;
    VEC_EACH (node, body)
        if (with_ring ? is_ring_loop(graph, *node) : kind_of(graph, *node) == OP_FOR_LOOP)
            found = *node, count++;
    return count == 1 ? found : (NodeId){0};
}

/* The consumers' body, or that of the one `if` that skips all of it. */
static NodeId work_of(Graph *graph) {
    NodeId roles = roles_of(graph);
    NodeList body = graph_body(graph, roles, EDGE_BODY);
    NodeId first = body.at[0];
    bool is_guard =
        kind_of(graph, first) == OP_CONDITIONAL && !graph_body(graph, first, EDGE_ELSE).count;
    for (uint32_t i = 1; i < body.count; i++)
        is_guard &= kind_of(graph, body.at[i]) == OP_WAIT;
    return is_guard ? first : roles;
}

/* Each set has LDS of its own only for results, and nothing outside the loop is done twice. */
static bool sets_are_independent(Graph *graph) {
    int rings = 0;
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        rings += is_ring_loop(graph, node);
        if (kind_of(graph, node) == OP_BARRIER && operation->sync.kind != SYNC_WARPGROUP &&
            operation->sync.kind != SYNC_CLUSTER)
            return false;
    }
    NodeList outside = graph_body(graph, work_of(graph), EDGE_BODY);
    VEC_EACH (node, outside)
        if (kind_of(graph, *node) != OP_FOR_LOOP && kind_of(graph, *node) != OP_WAIT)
            return false;
    return rings == 2; /* the producer's, and theirs */
}

/* A new mbarrier has just left phase 1, so the first iteration does not wait. */
static NodeList take_turn(Graph *graph, NodeId outer, NodeId k_loop, ExprId iteration) {
    ExprPool *pool = &graph->exprs;
    BufferId turns = add_later_mbarriers(graph, "turns", 2, graph_waves(graph));
    ExprId phase = expr_modulo(pool, expr_over(pool, expr_plus(pool, iteration, 3), 2), 2);
    Operation wait = on_mbarrier(graph, turns, expr_modulo(pool, iteration, 2), SYNC_PHASE, phase);
    Operation pass = on_mbarrier(graph, turns, expr_modulo(pool, expr_plus(pool, iteration, 1), 2),
                                 SYNC_BYTES, expr_int(pool, 0));
    Rewrite turn = {graph, outer, .old = graph_body(graph, outer, EDGE_BODY)};
    VEC_EACH (node, turn.old) {
        if (node->index == k_loop.index)
            rewrite_add(&turn, OP_WAIT, &wait);
        rewrite_keep(&turn, *node);
        if (node->index == k_loop.index)
            rewrite_add(&turn, OP_SIGNAL, &pass);
    }
    return turn.new;
}

void ping_pong(Graph *graph) {
    if (!graph->ping_pong)
        return;
    ExprPool *pool = &graph->exprs;
    NodeId outer = graph->producer_waves ? only_loop(graph, work_of(graph), false) : (NodeId){0};
    NodeId k_loop = outer.index ? only_loop(graph, outer, true) : outer;
    if (!k_loop.index || !sets_are_independent(graph))
        graph_fail(graph, HEDDLE_UNSUPPORTED,
                   "ping-pong needs a kernel that is one loop round one K loop, which TMA feeds, "
                   "and whose waves exchange nothing");
    ExprId iteration = index_of(graph, operation_at(graph, outer)->loop.counter);
    ExprId set = expr_over(pool, any_consumer(graph), graph_waves(graph));
    ExprId differs = expr_binary(pool, EXPR_XOR, expr_modulo(pool, iteration, 2), set);
    NodeList turn = take_turn(graph, outer, k_loop, iteration);
    Rewrite choice = {.graph = graph}, rest = choice;
    NodeId own = rewrite_add(
        &choice, OP_CONDITIONAL,
        &(Operation){.conditional.condition = expr_less(pool, differs, expr_int(pool, 1))});
    Operation count_past = *operation_at(graph, k_loop);
    count_past.loop.over_k = false;
    rewrite_add(&rest, OP_FOR_LOOP, &count_past);
    graph_set_body(graph, own, EDGE_BODY, turn);
    graph_set_body(graph, own, EDGE_ELSE, rest.new);
    graph_set_body(graph, outer, EDGE_BODY, choice.new);
}
