/* Dependences with distances, from which the back ends work out their wait counts and what a loop
 * must keep in registers. An edge of distance d says that its end needs what its start did d times
 * round the loop earlier, and before. A prologue's operation counts as its original in an iteration
 * before the first, so a Wait in the loop has no edge from it. */
#include "transforms/passes.h"

#include "support/integers.h"

typedef struct {
    Graph *graph;
    const NodeId *parents;
    NodeList waits; /* in position order */
} Search;

static void add_edge(Graph *graph, NodeId from, NodeId to, int distance) {
    EdgeId edge = control_add_edge(&graph->control, EDGE_CARRIED, from, to);
    graph->control.edges.at[edge.index].distance = (uint16_t)distance;
}

static bool is_in_loop(const Search *search, NodeId node) {
    while (node.index && kind_of(search->graph, node) != OP_FOR_LOOP)
        node = search->parents[node.index];
    return node.index;
}

/* A Wait needs the accesses of its own K step and of those before. */
static void add_edges_to_waits(const Search *search, NodeId node) {
    Graph *graph = search->graph;
    const Operation *access = operation_at(graph, node);
    bool writes = kind_has(kind_of(graph, node), WRITES_LDS);
    NodeId own_loop = search->parents[access->original.index];
    VEC_EACH (candidate, search->waits) {
        const Operation *wait = operation_at(graph, *candidate);
        Handover handover = wait->sync.handover;
        NodeId parent = search->parents[candidate->index];
        bool is_later = wait->position > access->position;
        int distance = MAX(access->distance - wait->distance, !is_later);
        if (!(writes ? handover.writes : handover.reads) ||
            !(handover.buffers >> access->buffer.index & 1) || parent.index == own_loop.index ||
            (distance && (wait->original.index || !is_in_loop(search, *candidate))))
            continue;
        add_edge(graph, node, *candidate, distance);
        /* The two bodies of a Conditional have one parent. */
        if (!distance && parent.index == search->parents[node.index].index &&
            kind_of(graph, parent) != OP_CONDITIONAL)
            return;
    }
}

/* From each fragment's last writer to its first reader, if that comes no later. */
static void add_value_edges(Graph *graph, const FragmentIndex *index, NodeList body) {
    NodeId *writers = arena_new(&graph->arena, NodeId, index->count);
    for (int reading = 0; reading < 2; reading++)
        VEC_EACH (node, body) {
            SliceUses slices;
            NodeId last = {0};
            operation_slices(kind_of(graph, *node), operation_at(graph, *node), &slices);
            for (int i = reading ? 0 : slices.reads; i < (reading ? slices.reads : slices.count);
                 i++)
                EACH_FRAGMENT (number, index, slices.at[i]) {
                    NodeId writer = writers[number];
                    writers[number] = reading ? (NodeId){0} : *node;
                    if (!reading || !writer.index || writer.index == last.index ||
                        operation_at(graph, writer)->position <
                            operation_at(graph, *node)->position)
                        continue;
                    add_edge(graph, writer, *node, 1);
                    last = writer;
                }
        }
}

void add_carried_edges(Graph *graph, const FragmentIndex *index, const NodeId *parents) {
    Search search = {graph, .parents = parents};
    uint32_t count = graph->control.nodes.count;
    NodeId *by_position = arena_new(&graph->arena, NodeId, count);
    NodeList *loop_bodies = arena_new(&graph->arena, NodeList, count);
    EACH_NODE (node, &graph->control)
        by_position[operation_at(graph, node)->position] = node;
    for (const NodeId *node = by_position + 1; node < by_position + count && node->index; node++) {
        if (kind_of(graph, *node) == OP_WAIT && operation_at(graph, *node)->sync.kind == SYNC_LDS)
            vec_push(&graph->arena, search.waits, *node);
        if (kind_of(graph, parents[node->index]) == OP_FOR_LOOP)
            vec_push(&graph->arena, loop_bodies[parents[node->index].index], *node);
    }
    EACH_NODE (node, &graph->control) {
        if (kind_payload(kind_of(graph, node)) == PAYLOAD_ACCESS &&
            operation_at(graph, node)->buffer.index)
            add_edges_to_waits(&search, node);
        if (loop_bodies[node.index].count)
            add_value_edges(graph, index, loop_bodies[node.index]);
    }
}
