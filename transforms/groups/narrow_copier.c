/* Leaves the copying to one lane, which spares each copy an election.
 *
 * Where the waves that multiply need more than an equal share of the registers, the copier also
 * lends them most of its own. Only a whole group can do that, so it gets three idle companions. */
#include "transforms/groups/passes.h"

static void add_limit(Rewrite *body, int registers) {
    rewrite_add(
        body, OP_SIGNAL,
        &(Operation){.sync = SYNC_REGISTERS, .expr = expr_int(&body->graph->exprs, registers)});
}

void narrow_copier(Graph *graph) {
    if (!graph->copy_waves)
        return;
    ExprPool *pool = &graph->exprs;
    int waves = graph->waves[0] * graph->waves[1];
    Rewrite multiplier = {graph, .parent = roles_of(graph)}, copier = multiplier;
    if (graph->lends_registers) {
        graph->copy_waves = graph->target->group_waves;
        add_limit(&multiplier, lent_registers(graph->target, waves));
        install_before_old(&multiplier, EDGE_BODY);
        add_limit(&copier, COPIER_REGISTERS);
    }
    DimId any_wave =
        coordinates_source(&graph->coordinates, "any_wave", DIM_WAVE, waves + graph->copy_waves, 0);
    ExprId is_first = expr_less(pool, index_of(graph, any_wave), expr_int(pool, waves + 1));
    NodeId lane =
        rewrite_add(&copier, OP_CONDITIONAL, &(Operation){.expr = is_first, .one_lane = true});
    graph_set_body(graph, lane, EDGE_BODY, graph_body(graph, copier.parent, EDGE_ELSE));
    graph_set_body(graph, copier.parent, EDGE_ELSE, copier.new);
}
