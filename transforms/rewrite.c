#include "transforms/passes.h"

void rewrite_bodies(Graph *graph, void (*rewrite)(Rewrite *body)) {
    uint32_t count = graph->control.nodes.count;
    for (NodeId parent = {1}; parent.index < count; parent.index++) {
        if (graph->control.nodes.at[parent.index].removed ||
            !kind_has(kind_of(graph, parent), HAS_BODY))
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

NodeId rewrite_add_sync(Rewrite *body, OpKind kind, SyncKind sync) {
    return rewrite_add(body, kind, &(Operation){.sync.kind = sync});
}

void rewrite_add_handover(Rewrite *body, Sync wait, int distance) {
    const Target *target = body->graph->target;
    rewrite_add(body, OP_WAIT, &(Operation){.sync = wait, .distance = distance});
    if (graph_threads(body->graph) > target->lanes || !target->lanes_in_lockstep)
        rewrite_add_sync(body, OP_BARRIER, wait.kind);
}
