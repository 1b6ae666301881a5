#include "graph/control.h"

#include "support/text.h"

#include <string.h>

static const char *const op_names[] = {
#define X(id, name, payload, traits) name,
    OPERATIONS(X)
#undef X
};

static const char *const edge_names[] = {[EDGE_SEQUENCE] = "Sequence",
                                         [EDGE_BODY] = "Body",
                                         [EDGE_ELSE] = "Else",
                                         [EDGE_CARRIED] = "Carried"};

static HeddleStatus find_kind(const char *const *names, unsigned count, const char *what,
                              const char *name, unsigned *kind) {
    for (*kind = 0; *kind < count; ++*kind)
        if (strcmp(name, names[*kind]) == 0)
            return HEDDLE_OK;
    set_error_message("'%.80s' is no kind of %s; the kinds are %s", name, what, names[0]);
    for (unsigned i = 1; i < count; i++)
        set_error_message("%s, %s", heddle_error_message(), names[i]);
    return HEDDLE_INVALID;
}

HeddleStatus op_kind_from_name(const char *name, OpKind *kind) {
    return find_kind(op_names, OP_COUNT, "node", name, kind);
}

HeddleStatus edge_kind_from_name(const char *name, EdgeKind *kind) {
    return find_kind(edge_names, EDGE_KIND_COUNT, "edge", name, kind);
}

const char *op_kind_name(OpKind kind) {
    return op_names[kind];
}

const char *edge_kind_name(EdgeKind kind) {
    return edge_names[kind];
}

const char *control_node_name(const ControlGraph *graph, NodeId node, Arena *arena) {
    const ControlNode *at = &graph->nodes.at[node.index];
    return at->name ? at->name : arena_printf(arena, "%s%u", op_kind_name(at->kind), node.index);
}

NodeId control_add_node(ControlGraph *graph, OpKind kind, const char *name) {
    if (graph->nodes.count == 0)
        vec_push(graph->arena, graph->nodes, {.removed = true});
    vec_push(graph->arena, graph->nodes, {.kind = (uint8_t)kind, .name = name});
    return (NodeId){graph->nodes.count - 1};
}

/* Edge 0 takes the writes meant for a missing neighbour, which spares a test at each list's end. */
EdgeId control_add_edge(ControlGraph *graph, EdgeKind kind, NodeId from, NodeId to) {
    if (graph->edges.count == 0)
        vec_push(graph->arena, graph->edges, {.removed = true});
    EdgeId edge = {graph->edges.count};
    EdgeId *first_out = &graph->nodes.at[from.index].first_out;
    EdgeId *first_in = &graph->nodes.at[to.index].first_in;
    ControlEdge added = {.kind = (uint8_t)kind,
                         .from = from,
                         .to = to,
                         .next_in = *first_in,
                         .next_out = *first_out};
    vec_push(graph->arena, graph->edges, added);
    graph->edges.at[first_in->index].previous_in = edge;
    graph->edges.at[first_out->index].previous_out = edge;
    *first_in = *first_out = edge;
    return edge;
}

void control_remove_edge(ControlGraph *graph, EdgeId edge) {
    ControlEdge *edges = graph->edges.at, *gone = &edges[edge.index];
    gone->removed = true;
    edges[gone->next_in.index].previous_in = gone->previous_in;
    edges[gone->next_out.index].previous_out = gone->previous_out;
    if (gone->previous_in.index)
        edges[gone->previous_in.index].next_in = gone->next_in;
    else
        graph->nodes.at[gone->to.index].first_in = gone->next_in;
    if (gone->previous_out.index)
        edges[gone->previous_out.index].next_out = gone->next_out;
    else
        graph->nodes.at[gone->from.index].first_out = gone->next_out;
}

void control_remove_node(ControlGraph *graph, NodeId node) {
    EACH_EDGE_IN (edge, graph, node)
        control_remove_edge(graph, edge);
    EACH_EDGE_OUT (edge, graph, node)
        control_remove_edge(graph, edge);
    graph->nodes.at[node.index].removed = true;
}

static const char *copy_string(Arena *arena, const char *string) {
    return string ? arena_string(arena, string) : NULL;
}

void control_copy(ControlGraph *to, const ControlGraph *from) {
    to->nodes.at = arena_copy(to->arena, from->nodes.at, from->nodes.count, sizeof(ControlNode));
    to->nodes.count = to->nodes.capacity = from->nodes.count;
    to->edges.at = arena_copy(to->arena, from->edges.at, from->edges.count, sizeof(ControlEdge));
    to->edges.count = to->edges.capacity = from->edges.count;
    VEC_EACH (node, to->nodes)
        node->name = copy_string(to->arena, node->name);
    VEC_EACH (line, from->notes.operations)
        vec_push(to->arena, to->notes.operations, copy_string(to->arena, *line));
    VEC_EACH (line, from->notes.coordinates)
        vec_push(to->arena, to->notes.coordinates, copy_string(to->arena, *line));
}

HeddleStatus control_check_node(const ControlGraph *graph, NodeId node) {
    if (node.index == 0 || node.index >= graph->nodes.count)
        return fail(HEDDLE_INVALID, "this graph never had a node %u", node.index);
    if (graph->nodes.at[node.index].removed)
        return fail(HEDDLE_INVALID, "node %u has been removed", node.index);
    return HEDDLE_OK;
}

HeddleStatus control_check_edge(const ControlGraph *graph, EdgeId edge) {
    if (edge.index == 0 || edge.index >= graph->edges.count)
        return fail(HEDDLE_INVALID, "this graph never had an edge %u", edge.index);
    if (graph->edges.at[edge.index].removed)
        return fail(HEDDLE_INVALID, "edge %u has been removed", edge.index);
    return HEDDLE_OK;
}
