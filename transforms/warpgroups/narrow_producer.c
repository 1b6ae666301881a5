/* Leaves the copying to one lane, which spares each copy an election; unless its addresses are
 * worked out by the whole wave.
 *
 * Where the waves that multiply need more than an equal share of the registers, the producer also
 * lends them most of its own. Only a whole warpgroup can do that, so it gets three idle companions.
 */
#include "transforms/warpgroups/passes.h"

static void add_limit(Rewrite *body, int registers) {
    rewrite_add(
        body, OP_SIGNAL,
        &(Operation){.sync = {SYNC_REGISTERS, .value = expr_int(&body->graph->exprs, registers)}});
}

static bool needs_all_lanes(Graph *graph, NodeId parent, EdgeKind kind) {
    NodeList body = graph_body(graph, parent, kind);
    bool needs = false;
    VEC_EACH (node, body) {
        OpKind op = kind_of(graph, *node);
        needs |= op == OP_COPY_TO_LDS || operation_varies(graph, *node) & VARIES_BY_OTHER_LANES;
        for (EdgeKind side = EDGE_BODY; kind_has(op, HAS_BODY) && side <= EDGE_ELSE; side++)
            needs |= needs_all_lanes(graph, *node, side);
    }
    return needs;
}

void narrow_producer(Graph *graph) {
    if (!graph->producer_waves)
        return;
    int waves = graph_consumer_waves(graph);
    Rewrite consumer = {graph, .parent = roles_of(graph)}, producer = consumer;
    if (graph->lends_registers) {
        graph->producer_waves = graph->target->matrix_waves;
        int kept = kept_registers(true, graph->copies_widely);
        add_limit(&consumer, lent_registers(graph->target, waves, kept));
        install_before_old(&consumer, EDGE_BODY);
        add_limit(&producer, kept);
    }
    bool one_lane = !needs_all_lanes(graph, producer.parent, EDGE_ELSE);
    ExprId copies = graph->copies_widely
                        ? expr_less(&graph->exprs, expr_int(&graph->exprs, -1), any_wave(graph))
                        : is_first_producer(graph);
    NodeId lane = rewrite_add(
        &producer, OP_CONDITIONAL,
        &(Operation){.conditional = {copies, .one_lane = one_lane && !graph->copies_widely}});
    graph_set_body(graph, lane, EDGE_BODY, graph_body(graph, producer.parent, EDGE_ELSE));
    graph_set_body(graph, producer.parent, EDGE_ELSE, producer.new);
}
