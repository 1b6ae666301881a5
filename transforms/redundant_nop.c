/* redundant-nop: removes each NOP that has no body and no Carried edge, and gives each of its
 * inputs an edge, of the kind it had, to each of its outputs. A NOP stays if that would add edges.
 *
 * The order keeps a chain of NOPs linear. Those with one output are taken backwards, and the others
 * forwards, so an edge moves to its final place at once instead of along the chain. */
#include "transforms/simplify_passes.h"

typedef struct {
    uint8_t kind;
    NodeId node;
} Neighbour;

typedef Vec(Neighbour) NeighbourList;

typedef struct {
    uint32_t position;                   /* in the order */
    uint32_t last_seen[EDGE_KIND_COUNT]; /* by which search, over an edge of that kind */
    bool queued;
} NodeState;

typedef struct {
    ControlGraph *graph;
    Arena *scratch;
    uint64_t detour_steps;
    NodeState *states;
    uint32_t search;
    NeighbourList inputs, outputs;
    NodeList queue, frontier;
} NopRemoval;

static bool is_first_sight(NopRemoval *removal, NodeId node, EdgeKind kind) {
    uint32_t *last_seen = &removal->states[node.index].last_seen[kind];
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

/* Searches backwards, nearest nodes first, and gives up after `detour_steps` edges. */
static bool has_near_detour(NopRemoval *removal, EdgeId direct) {
    const ControlGraph *graph = removal->graph;
    const ControlEdge *goal = &graph->edges.at[direct.index];
    uint32_t first_position = removal->states[goal->from.index].position;
    uint64_t steps = 0;
    removal->search++;
    removal->frontier.count = 0;
    vec_push(removal->scratch, removal->frontier, goal->to);
    for (uint32_t i = 0; i < removal->frontier.count; i++)
        EACH_EDGE_IN (id, graph, removal->frontier.at[i]) {
            const ControlEdge *edge = &graph->edges.at[id.index];
            if (++steps > removal->detour_steps)
                return false;
            if (edge != goal && edge->kind == goal->kind && edge->from.index == goal->from.index)
                return true;
            if (edge->kind == EDGE_SEQUENCE &&
                removal->states[edge->from.index].position > first_position &&
                is_first_sight(removal, edge->from, EDGE_SEQUENCE))
                vec_push(removal->scratch, removal->frontier, edge->from);
        }
    return false;
}

static void enqueue_if_nop(NopRemoval *removal, NodeId node) {
    if (removal->graph->nodes.at[node.index].kind != OP_NOP || removal->states[node.index].queued)
        return;
    removal->states[node.index].queued = true;
    vec_push(removal->scratch, removal->queue, node);
}

static void bypass(NopRemoval *removal, NodeId nop) {
    ControlGraph *graph = removal->graph;
    EdgeId added = {graph->edges.count};
    /* The lists are newest first. */
    for (uint32_t in = removal->inputs.count; in-- > 0;)
        for (uint32_t out = removal->outputs.count; out-- > 0;)
            control_add_edge(graph, removal->inputs.at[in].kind, removal->inputs.at[in].node,
                             removal->outputs.at[out].node);
    control_remove_node(graph, nop);
    for (; removal->detour_steps && added.index < graph->edges.count; added.index++)
        if (has_near_detour(removal, added))
            control_remove_edge(graph, added);
    VEC_EACH (input, removal->inputs)
        enqueue_if_nop(removal, input->node);
    VEC_EACH (output, removal->outputs)
        enqueue_if_nop(removal, output->node);
}

static bool remove_if_redundant(NopRemoval *removal, NodeId nop, uint32_t most_outputs) {
    if (removal->graph->nodes.at[nop.index].removed || !find_neighbours(removal, nop))
        return false;
    uint64_t inputs = removal->inputs.count, outputs = removal->outputs.count;
    if (outputs > most_outputs || inputs * outputs > inputs + outputs)
        return false;
    bypass(removal, nop);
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

bool remove_redundant_nops(ControlGraph *graph, NodeList order, uint64_t detour_steps,
                           Arena *scratch) {
    NopRemoval removal = {graph, scratch, detour_steps,
                          .states = arena_new(scratch, NodeState, graph->nodes.count)};
    for (uint32_t i = 0; i < order.count; i++) {
        removal.states[order.at[i].index].position = i;
        enqueue_if_nop(&removal, order.at[i]);
    }
    uint32_t first_added = graph->edges.count;
    bool changed = false;
    for (uint32_t i = removal.queue.count; i-- > 0;)
        changed |= remove_if_redundant(&removal, removal.queue.at[i], 1);
    for (uint32_t i = 0; i < removal.queue.count; i++) {
        removal.states[removal.queue.at[i].index].queued = false;
        changed |= remove_if_redundant(&removal, removal.queue.at[i], UINT32_MAX);
    }
    remove_added_repeats(&removal, first_added);
    return changed;
}
