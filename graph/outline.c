#include "graph/outline.h"

#include "graph/dump.h"

#include <string.h>

/* A graph of up to this many operations is left as it is. */
enum { MAX_DRAWN_SINGLY = 32 };
/* Searches look only this far back, which keeps the time linear for any file. */
enum { MAX_SEARCHED = 256 };

/* What like operations have in common. */
typedef struct {
    uint32_t body; /* twice its parent's node in the outline, and 1 more for an else body */
    int kind, value, tile, buffer, distance, sync;
} Likeness;

typedef struct {
    Likeness likeness;
    NodeId first;
    uint32_t count;
    bool open; /* no handover or loop has followed it in its body */
} Group;

typedef struct {
    const Graph *graph;
    Arena *arena;
    Outline outline;
    Vec(Group) groups; /* by node of the outline */
    NodeId *group_of;  /* by node of the kernel */
} Outliner;

static uint32_t first_searched(uint32_t count, uint32_t first) {
    return count > first + MAX_SEARCHED ? count - MAX_SEARCHED : first;
}

static bool has_operation(const Graph *graph, NodeId node) {
    return node.index < graph->operations.count;
}

NodeList graph_program_order(const Graph *graph, Arena *arena) {
    NodeList order = control_order(&graph->control, arena);
    NodeId *by_position = arena_new(arena, NodeId, graph->control.nodes.count);
    VEC_EACH (node, order) {
        uint32_t position = has_operation(graph, *node) ? operation_at(graph, *node)->position : 0;
        if (by_position[position].index)
            return order;
        by_position[position] = *node;
    }
    order.count = 0;
    for (uint32_t position = 0; position < graph->control.nodes.count; position++)
        if (by_position[position].index)
            order.at[order.count++] = by_position[position];
    return order;
}

static uint32_t body_of(const Outliner *outliner, NodeId node) {
    const ControlGraph *control = &outliner->graph->control;
    EACH_EDGE_IN (id, control, node) {
        const ControlEdge *edge = &control->edges.at[id.index];
        uint32_t from = outliner->group_of[edge->from.index].index;
        if (edge->kind == EDGE_SEQUENCE)
            return outliner->groups.at[from].likeness.body;
        if (edge->kind != EDGE_CARRIED)
            return 2 * from + (edge->kind == EDGE_ELSE);
    }
    return 0;
}

/* The operation that says what a node is like; NULL if it is like no other. A Conditional that
 * redoes an access at a tensor's edge goes by that access. */
static const Operation *pattern_of(const Graph *graph, NodeId node) {
    OpKind kind = kind_of(graph, node);
    if (!has_operation(graph, node) ||
        (kind_payload(kind) == PAYLOAD_SYNC && operation_at(graph, node)->sync.kind == SYNC_LDS))
        return NULL;
    if (!kind_has(kind, HAS_BODY))
        return operation_at(graph, node);
    const Operation *access = NULL;
    EACH_EDGE_OUT (id, &graph->control, node) {
        const ControlEdge *edge = &graph->control.edges.at[id.index];
        if (edge->kind == EDGE_ELSE)
            return NULL;
        if (edge->kind == EDGE_BODY && has_operation(graph, edge->to))
            access = operation_at(graph, edge->to);
    }
    return kind == OP_CONDITIONAL && access && access->tile.index ? access : NULL;
}

static void place_node(Outliner *outliner, NodeId node, bool merges) {
    const Operation *pattern = merges ? pattern_of(outliner->graph, node) : NULL;
    Likeness likeness = {body_of(outliner, node), .kind = kind_of(outliner->graph, node)};
    if (pattern) {
        likeness.value = operation_data(pattern).value.index;
        likeness.tile = pattern->tile.index;
        likeness.buffer = pattern->buffer.index;
        likeness.distance = pattern->distance;
        likeness.sync = kind_payload(likeness.kind) == PAYLOAD_SYNC ? pattern->sync.kind : 0;
    }
    for (uint32_t i = first_searched(outliner->groups.count, 1);
         merges && i < outliner->groups.count; i++) {
        Group *group = &outliner->groups.at[i];
        group->open &= pattern || group->likeness.body != likeness.body;
        if (group->open && memcmp(&group->likeness, &likeness, sizeof likeness) == 0) {
            outliner->group_of[node.index].index = i;
            group->count++;
            return;
        }
    }
    outliner->group_of[node.index].index = outliner->groups.count;
    vec_push(outliner->arena, outliner->groups, (Group){likeness, node, 1, pattern != NULL});
}

static void add_nodes(Outliner *outliner) {
    const Graph *graph = outliner->graph;
    Arena *arena = outliner->arena;
    ControlGraph *control = &outliner->outline.control;
    vec_push(arena, control->notes.operations, NULL);
    for (uint32_t i = 1; i < outliner->groups.count; i++) {
        const Group *group = &outliner->groups.at[i];
        OpKind kind = kind_of(graph, group->first);
        const char *name = control_node_name(&graph->control, group->first, arena);
        control_add_node(control, kind,
                         group->count > 1 ? arena_printf(arena, "%u like %s", group->count, name)
                                          : name);
        vec_push(arena, control->notes.operations,
                 has_operation(graph, group->first)
                     ? graph_describe(graph, group->first, DETAIL_BRIEF, arena)
                     : NULL);
    }
}

static void add_return(Outliner *outliner, NodePair pair) {
    uint32_t count = outliner->outline.returns.count;
    for (uint32_t i = first_searched(count, 0); i < count; i++)
        if (memcmp(&outliner->outline.returns.at[i], &pair, sizeof pair) == 0)
            return;
    vec_push(outliner->arena, outliner->outline.returns, pair);
}

static void add_edge(Outliner *outliner, const ControlEdge *edge, bool merges) {
    ControlGraph *control = &outliner->outline.control;
    NodeId from = outliner->group_of[edge->from.index], to = outliner->group_of[edge->to.index];
    if (edge->kind == EDGE_CARRIED && !edge->distance &&
        outliner->groups.at[from.index].likeness.body ==
            outliner->groups.at[to.index].likeness.body)
        return; /* a Sequence edge shows it */
    if (edge->kind != EDGE_CARRIED && from.index >= to.index) {
        if (from.index > to.index)
            add_return(outliner, (NodePair){from, to});
        return;
    }
    EACH_EDGE_IN (id, control, to) {
        const ControlEdge *known = &control->edges.at[id.index];
        if (merges && known->from.index == from.index && known->kind == edge->kind &&
            known->distance == edge->distance)
            return;
    }
    EdgeId added = control_add_edge(control, edge->kind, from, to);
    control->edges.at[added.index].distance = edge->distance;
}

Outline graph_outline(const Graph *graph, Arena *arena) {
    NodeList order = graph_program_order(graph, arena);
    Outliner outliner = {graph,
                         arena,
                         {.control.arena = arena, .operation_count = order.count},
                         .group_of = arena_new(arena, NodeId, graph->control.nodes.count)};
    bool merges = order.count > MAX_DRAWN_SINGLY;
    vec_push(arena, outliner.groups, (Group){0});
    VEC_EACH (node, order)
        place_node(&outliner, *node, merges);
    add_nodes(&outliner);
    EACH_EDGE (edge, &graph->control) {
        add_edge(&outliner, &graph->control.edges.at[edge.index], merges);
        outliner.outline.edge_count++;
    }
    return outliner.outline;
}
