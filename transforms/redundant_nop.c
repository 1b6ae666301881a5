/* redundant-nop: removes each NOP that has no body and no Carried edge, and gives each of its
 * inputs an edge, of the kind it had, to each of its outputs. A NOP stays if that would add edges.
 *
 * The order keeps a chain of NOPs linear. Those with one output go last first, and the others
 * first first, so an edge moves to its final place at once instead of along the chain. */
#include "transforms/simplify_passes.h"

typedef struct {
    uint8_t kind;
    NodeId node;
} Neighbour;

typedef Vec(Neighbour) NeighbourList;

typedef struct {
    ControlGraph *graph;
    Arena *scratch;
    NeighbourList inputs, outputs;
    uint32_t (*last_seen)[EDGE_KIND_COUNT], search; /* by node and kind of edge */
} NopRemoval;

static bool is_first_sight(NopRemoval *removal, NodeId node, EdgeKind kind) {
    uint32_t *last_seen = &removal->last_seen[node.index][kind];
    bool first = *last_seen != removal->search;
    *last_seen = removal->search;
    return first;
}

/* Returns false if an edge pins the NOP. Repeated edges count once. */
static bool find_neighbours(NopRemoval *removal, NodeId nop) {
    const ControlGraph *graph = removal->graph;
    removal->inputs.count = removal->outputs.count = 0;
    removal->search++;
    EACH_EDGE_OUT (id, graph, nop) {
        const ControlEdge *edge = &graph->edges.at[id.index];
        if (edge->kind != EDGE_SEQUENCE)
            return false;
        if (is_first_sight(removal, edge->to, edge->kind))
            vec_push(removal->scratch, removal->outputs, {edge->kind, edge->to});
    }
    EACH_EDGE_IN (id, graph, nop) {
        const ControlEdge *edge = &graph->edges.at[id.index];
        if (edge->kind == EDGE_CARRIED)
            return false;
        if (is_first_sight(removal, edge->from, edge->kind))
            vec_push(removal->scratch, removal->inputs, {edge->kind, edge->from});
    }
    return true;
}

static bool remove_if_redundant(NopRemoval *removal, NodeId nop, uint32_t most_outputs) {
    if (removal->graph->nodes.at[nop.index].removed || !find_neighbours(removal, nop))
        return false;
    uint64_t inputs = removal->inputs.count, outputs = removal->outputs.count;
    if (outputs > most_outputs || inputs * outputs > inputs + outputs)
        return false;
    /* The lists are newest first. */
    for (uint64_t in = inputs; in-- > 0;)
        for (uint64_t out = outputs; out-- > 0;)
            control_add_edge(removal->graph, removal->inputs.at[in].kind,
                             removal->inputs.at[in].node, removal->outputs.at[out].node);
    control_remove_node(removal->graph, nop);
    return true;
}

/* Looking for an edge before adding it would be slow between two nodes that have many. */
static void remove_added_repeats(NopRemoval *removal, uint32_t first_added) {
    ControlGraph *graph = removal->graph;
    bool *done = arena_new(removal->scratch, bool, graph->nodes.count);
    for (uint32_t added = first_added; added < graph->edges.count; added++) {
        NodeId from = graph->edges.at[added].from;
        if (graph->edges.at[added].removed || done[from.index])
            continue;
        done[from.index] = true;
        removal->search++;
        EdgeId oldest = {0};
        EACH_EDGE_OUT (id, graph, from)
            oldest = id;
        for (EdgeId id = oldest; id.index; id = graph->edges.at[id.index].previous_out) {
            const ControlEdge *edge = &graph->edges.at[id.index];
            if (!is_first_sight(removal, edge->to, edge->kind) && id.index >= first_added)
                control_remove_edge(graph, id);
        }
    }
}

bool remove_redundant_nops(ControlGraph *graph, NodeList order, Arena *scratch) {
    NodeList nops = {0};
    VEC_EACH (node, order)
        if (graph->nodes.at[node->index].kind == OP_NOP && !graph->nodes.at[node->index].removed)
            vec_push(scratch, nops, *node);
    if (nops.count == 0)
        return false;

    NopRemoval removal = {.graph = graph, .scratch = scratch};
    removal.last_seen = arena_alloc(scratch, graph->nodes.count, sizeof *removal.last_seen);
    uint32_t first_added = graph->edges.count, removed = 0, removed_before;
    do {
        removed_before = removed;
        for (uint32_t i = nops.count; i-- > 0;)
            removed += remove_if_redundant(&removal, nops.at[i], 1);
        VEC_EACH (nop, nops)
            removed += remove_if_redundant(&removal, *nop, UINT32_MAX);
    } while (removed > removed_before);
    remove_added_repeats(&removal, first_added);
    return removed > 0;
}
