/* The operations of a body as a list. */
#include "graph/graph.h"

static EdgeId find_edge(const Graph *graph, NodeId from, EdgeKind kind) {
    EACH_EDGE_OUT (edge, &graph->control, from)
        if (graph->control.edges.at[edge.index].kind == kind)
            return edge;
    return (EdgeId){0};
}

NodeList graph_body(Graph *graph, NodeId parent, EdgeKind body) {
    NodeList list = {0};
    for (EdgeId edge = find_edge(graph, parent, body); edge.index;) {
        NodeId node = graph->control.edges.at[edge.index].to;
        vec_push(&graph->arena, list, node);
        edge = find_edge(graph, node, EDGE_SEQUENCE);
    }
    return list;
}

void graph_set_body(Graph *graph, NodeId parent, EdgeKind body, NodeList operations) {
    ControlGraph *control = &graph->control;
    NodeId last = parent;
    VEC_EACH (node, operations) {
        EdgeKind kind = node == operations.at ? body : EDGE_SEQUENCE;
        EdgeId old = control->nodes.at[node->index].first_in;
        const ControlEdge *edge = old.index ? &control->edges.at[old.index] : NULL;
        if (!edge || edge->kind != kind || edge->from.index != last.index) {
            if (edge)
                control_remove_edge(control, old);
            control_add_edge(control, kind, last, *node);
        }
        last = *node;
    }
}

Bodies *graph_bodies(Graph *graph) {
    const ControlGraph *control = &graph->control;
    Bodies *bodies = arena_new(&graph->arena, Bodies, control->nodes.count);
    NodeList **home = arena_new(&graph->arena, NodeList *, control->nodes.count);
    /* Positions follow the edges, so a node's home is known by the time it is reached. */
    NodeId *by_position = arena_new(&graph->arena, NodeId, control->nodes.count);
    EACH_NODE (node, control)
        by_position[operation_at(graph, node)->position] = node;
    for (uint32_t position = 0; position < control->nodes.count; position++) {
        NodeId node = by_position[position];
        if (!node.index)
            continue;
        if (home[node.index])
            vec_push(&graph->arena, *home[node.index], node);
        EACH_EDGE_OUT (id, control, node) {
            const ControlEdge *edge = &control->edges.at[id.index];
            if (edge->kind == EDGE_SEQUENCE)
                home[edge->to.index] = home[node.index];
            else if (edge->kind != EDGE_CARRIED)
                home[edge->to.index] = edge->kind == EDGE_BODY ? &bodies[node.index].body
                                                               : &bodies[node.index].otherwise;
        }
    }
    return bodies;
}

bool holds_loop(const Graph *graph, const Bodies *bodies, NodeId parent) {
    for (int side = 0; side < 2; side++) {
        NodeList body = side ? bodies[parent.index].otherwise : bodies[parent.index].body;
        VEC_EACH (node, body)
            if (kind_of(graph, *node) == OP_FOR_LOOP || holds_loop(graph, bodies, *node))
                return true;
    }
    return false;
}
