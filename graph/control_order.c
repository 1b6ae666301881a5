/* Kahn's topological sort. Most nodes are created after their predecessors, so one sweep in
 * creation order places them; only those that it had to pass over wait in a heap. */
#include "graph/control.h"

#include "support/text.h"

enum { MOST_NAMED_IN_CYCLE = 12 };

static void heap_push(NodeList *heap, Arena *arena, NodeId node) {
    uint32_t hole = heap->count;
    vec_push(arena, *heap, node);
    for (; hole > 0 && heap->at[(hole - 1) / 2].index > node.index; hole = (hole - 1) / 2)
        heap->at[hole] = heap->at[(hole - 1) / 2];
    heap->at[hole] = node;
}

static NodeId heap_pop_oldest(NodeList *heap) {
    NodeId oldest = heap->at[0], last = heap->at[--heap->count];
    uint32_t hole = 0;
    for (uint32_t child = 1; child < heap->count; hole = child, child = 2 * child + 1) {
        if (child + 1 < heap->count && heap->at[child + 1].index < heap->at[child].index)
            child++;
        if (last.index < heap->at[child].index)
            break;
        heap->at[hole] = heap->at[child];
    }
    heap->at[hole] = last;
    return oldest;
}

static NodeId unplaced_predecessor(const ControlGraph *graph, const uint32_t *waits, NodeId node) {
    NodeId found = {0};
    EACH_EDGE_IN (edge, graph, node) {
        const ControlEdge *in = &graph->edges.at[edge.index];
        if (in->kind != EDGE_CARRIED && waits[in->from.index])
            found = in->from;
    }
    return found;
}

/* Every unplaced node has an unplaced predecessor, so walking backwards must come round. */
static _Noreturn void fail_on_cycle(const ControlGraph *graph, Arena *arena,
                                    const uint32_t *waits) {
    NodeId *successor = arena_new(arena, NodeId, graph->nodes.count), first = {1};
    while (!waits[first.index])
        first.index++;
    for (bool closed = false; !closed;) {
        NodeId before = unplaced_predecessor(graph, waits, first);
        closed = successor[before.index].index != 0;
        successor[before.index] = first;
        first = before;
    }
    first = successor[first.index];

    Text path = {.arena = arena};
    uint32_t length = 0;
    NodeId node = first;
    do {
        if (++length <= MOST_NAMED_IN_CYCLE)
            text_printf(&path, "%.60s -> ", control_node_name(graph, node, arena));
        node = successor[node.index];
    } while (node.index != first.index);
    arena_fail(arena, HEDDLE_INVALID, "the graph has a cycle of %u node%s: %s%s%.60s", length,
               length == 1 ? "" : "s", text_string(&path),
               length > MOST_NAMED_IN_CYCLE ? "... -> " : "",
               control_node_name(graph, first, arena));
}

static bool created_in_order(const ControlGraph *graph) {
    VEC_EACH (edge, graph->edges)
        if (edge->from.index >= edge->to.index && !edge->removed && edge->kind != EDGE_CARRIED)
            return false;
    return true;
}

NodeList control_order(const ControlGraph *graph, Arena *arena) {
    NodeList order = {0}, passed_over = {0};
    vec_reserve(arena, order, graph->nodes.count);
    if (created_in_order(graph)) {
        EACH_NODE (node, graph)
            vec_push(arena, order, node);
        return order;
    }

    uint32_t *waits = arena_new(arena, uint32_t, graph->nodes.count);
    EACH_EDGE (edge, graph)
        waits[graph->edges.at[edge.index].to.index] +=
            graph->edges.at[edge.index].kind != EDGE_CARRIED;
    uint32_t live = 0;
    EACH_NODE (swept, graph) {
        live++;
        if (waits[swept.index])
            continue;
        for (NodeId node = swept;; node = heap_pop_oldest(&passed_over)) {
            vec_push(arena, order, node);
            EACH_EDGE_OUT (edge, graph, node) {
                const ControlEdge *out = &graph->edges.at[edge.index];
                if (out->kind != EDGE_CARRIED && --waits[out->to.index] == 0 &&
                    out->to.index < swept.index)
                    heap_push(&passed_over, arena, out->to);
            }
            if (passed_over.count == 0)
                break;
        }
    }
    if (order.count < live)
        fail_on_cycle(graph, arena, waits);
    return order;
}
