#include "transforms/passes.h"

void rewrite_bodies(Graph *graph, void (*rewrite)(Rewrite *body)) {
    uint32_t count = graph->control.nodes.count;
    for (NodeId parent = {1}; parent.index < count; parent.index++) {
        if (graph->control.nodes.at[parent.index].removed || !kind_has_body(kind_of(graph, parent)))
            continue;
        for (EdgeKind kind = EDGE_BODY; kind <= EDGE_ELSE; kind++) {
            Rewrite body = {graph, parent, .old = graph_body(graph, parent, kind)};
            if (body.old.count == 0)
                continue;
            rewrite(&body);
            graph_set_body(graph, parent, kind, body.new);
        }
    }
}

void rewrite_keep(Rewrite *body, NodeId node) {
    vec_push(&body->graph->arena, body->new, node);
}

NodeId rewrite_add(Rewrite *body, OpKind kind, const Operation *operation) {
    NodeId node = graph_add_operation(body->graph, kind, operation);
    rewrite_keep(body, node);
    return node;
}

void rewrite_add_sync(Rewrite *body, Tokens tokens, int distance) {
    rewrite_add(body, OP_WAIT, &(Operation){.waits_for = tokens, .distance = distance});
    if (graph_threads(body->graph) > body->graph->target->lanes)
        rewrite_add(body, OP_BARRIER, &(Operation){0});
}
