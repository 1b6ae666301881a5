/* In a K loop that TMA feeds, moves what lanes read from a stage, and what they compute from that
 * alone, down to where it is needed. It then runs beside the Multiplies before, and takes few
 * registers.
 *
 * Multiplies that read A from registers go in batches, two of which are under way at a time. No
 * read is left behind the last Multiplies, since those release the stage. */
#include "transforms/warpgroups/passes.h"

enum { MOST_IN_BATCH = 4 };

typedef struct {
    Rewrite *body;
    FragmentIndex fragments;
    NodeId *feeders; /* by fragment: what writes it, until that has its place */
    NodeList rest;
} Feeding;

static bool feeds(const Feeding *feeding, const bool *is_fed, NodeId node) {
    const Graph *graph = feeding->body->graph;
    const Operation *operation = operation_at(graph, node);
    bool only_fed = kind_of(graph, node) == OP_ASSIGN && operation->operands[0].value.index;
    EACH_OPERAND (operand, operation)
        only_fed &= is_fed[operand->value.index];
    return only_fed ||
           (kind_of(graph, node) == OP_LOAD_LDS && buffer_at(graph, operation->buffer)->in_ring);
}

/* By value: whether each of its fragments is written once, by a feeder, and read only here. */
static bool *find_fed_values(const Feeding *feeding) {
    Graph *graph = feeding->body->graph;
    bool *is_fed = arena_new(&graph->arena, bool, graph->values.count);
    bool *is_inside = arena_new(&graph->arena, bool, graph->control.nodes.count);
    int *written = arena_new(&graph->arena, int, graph->values.count);
    VEC_EACH (node, feeding->body->old)
        is_inside[node->index] = true;
    EACH_NODE (node, &graph->control) {
        const Operation *operation = operation_at(graph, node);
        written[operation->result.value.index] += operation->result.count;
        EACH_OPERAND (operand, operation)
            written[operand->value.index] += !is_inside[node.index];
    }
    VEC_EACH (node, feeding->body->old) {
        ValueId result = operation_at(graph, *node)->result.value;
        if (feeds(feeding, is_fed, *node))
            is_fed[result.index] = written[result.index] == value_elements(graph, result);
    }
    return is_fed;
}

/* Places the feeders of an operation that are still to come; or only the reads among them. */
static void feed(Feeding *feeding, NodeId node, bool only_reads) {
    Graph *graph = feeding->body->graph;
    EACH_OPERAND (operand, operation_at(graph, node))
        EACH_FRAGMENT (number, &feeding->fragments, *operand) {
            NodeId feeder = feeding->feeders[number];
            if (!feeder.index)
                continue;
            feed(feeding, feeder, only_reads);
            if (only_reads && kind_of(graph, feeder) != OP_LOAD_LDS)
                continue;
            feeding->feeders[number] = (NodeId){0};
            rewrite_keep(feeding->body, feeder);
        }
}

static void feed_all(Feeding *feeding, uint32_t first, uint32_t end, bool only_reads) {
    for (uint32_t i = first; i < end && i < feeding->rest.count; i++)
        feed(feeding, feeding->rest.at[i], only_reads);
}

/* Where the operations from `first` on stop being Multiplies, or start to. */
static uint32_t end_of_run(const Feeding *feeding, uint32_t first, bool of_multiplies) {
    while (first < feeding->rest.count &&
           (kind_of(feeding->body->graph, feeding->rest.at[first]) == OP_MULTIPLY) == of_multiplies)
        first++;
    return first;
}

static void add_multiplies(Feeding *feeding, uint32_t first, uint32_t end) {
    Graph *graph = feeding->body->graph;
    const Slice *factors = operation_at(graph, feeding->rest.at[first])->operands;
    bool from_registers = factors[MULTIPLY_A].value.index;
    bool are_asynchronous = !factors[MULTIPLY_B].value.index;
    uint32_t batch = from_registers ? MAX(MIN((end - first) / 2, MOST_IN_BATCH), 1) : end - first;
    bool are_last = end_of_run(feeding, end, false) == feeding->rest.count;
    for (uint32_t start = first; start < end; start += batch) {
        uint32_t stop = MIN(start + batch, end);
        feed_all(feeding, start, stop == end && are_last ? UINT32_MAX : MIN(stop + batch, end),
                 true);
        feed_all(feeding, start, stop, false);
        for (uint32_t i = start; i < stop; i++)
            rewrite_keep(feeding->body, feeding->rest.at[i]);
        if (stop < end && are_asynchronous)
            rewrite_add(feeding->body, OP_WAIT,
                        &(Operation){.sync = {SYNC_MULTIPLIES, .pending = 1}});
    }
}

static bool is_fed_by_tma(const Rewrite *body) {
    const Graph *graph = body->graph;
    bool by_tma = false, reads = false, computes = false, branches = false;
    VEC_EACH (node, body->old) {
        by_tma |= kind_of(graph, *node) == OP_TMA_LOAD;
        reads |= kind_of(graph, *node) == OP_LOAD_LDS;
        branches |= kind_has(kind_of(graph, *node), HAS_BODY);
        computes |= kind_of(graph, *node) == OP_ASSIGN;
    }
    /* Reads that go straight to Multiplies are in order already. */
    return by_tma && reads && computes && !branches;
}

static void feed_body(Rewrite *body) {
    Graph *graph = body->graph;
    if (!is_fed_by_tma(body)) {
        body->new = body->old;
        return;
    }
    Feeding feeding = {body, .fragments = index_fragments(graph)};
    feeding.feeders = arena_new(&graph->arena, NodeId, feeding.fragments.count);
    const bool *is_fed = find_fed_values(&feeding);
    NodeList feeders = {0};
    VEC_EACH (node, body->old) {
        Slice result = operation_at(graph, *node)->result;
        bool is_feeder =
            is_fed[result.value.index] && result.count == value_fragment(graph, result.value);
        if (is_feeder)
            feeding.feeders[fragment_of(&feeding.fragments, result)] = *node;
        vec_push(&graph->arena, *(is_feeder ? &feeders : &feeding.rest), *node);
    }
    for (uint32_t first = 0; first < feeding.rest.count;) {
        uint32_t multiplies = end_of_run(&feeding, first, false);
        feed_all(&feeding, first, first ? multiplies : 0, true);
        feed_all(&feeding, first, first ? multiplies : 0, false);
        for (uint32_t i = first; i < multiplies; i++) {
            feed(&feeding, feeding.rest.at[i], false);
            rewrite_keep(body, feeding.rest.at[i]);
        }
        first = end_of_run(&feeding, multiplies, true);
        if (multiplies < first)
            add_multiplies(&feeding, multiplies, first);
    }
    VEC_EACH (node, feeders)
        if (feeding.feeders[fragment_of(&feeding.fragments, operation_at(graph, *node)->result)]
                .index)
            control_remove_node(&graph->control, *node); /* nothing reads it */
}

void feed_multiplies(Graph *graph) {
    if (graph->target->matrix_reads_lds)
        rewrite_bodies(graph, feed_body);
}
