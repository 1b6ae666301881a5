/* Turns each access into one per instruction, and each Assign into one per fragment of its value.
 *
 * Neighbouring operations on one layout are unrolled together, fragment by fragment, with their
 * loads a few fragments ahead: an epilogue then needs registers for those fragments, not for a
 * whole tile. */
#include "transforms/passes.h"

#include "support/integers.h"

enum { LOOKAHEAD_REGISTERS = 48 };

/* The elements of a value that go with `count` elements of its layout. */
static Slice slice_at(const Graph *graph, ValueId id, int first, int count) {
    const Layout *layout = layout_of(graph, id);
    const bool *uniform = value_at(graph, id)->uniform_along;
    int along = layout->count[layout->run_axis];
    if (uniform[!layout->run_axis])
        first %= along;
    if (uniform[layout->run_axis])
        return (Slice){id, (uint16_t)(first / along), 1};
    return (Slice){id, (uint16_t)first, (uint16_t)count};
}

/* A value that is uniform along an axis has its elements at the start of that axis. */
static bool comes_first(const Graph *graph, ValueId id, int element) {
    const Layout *layout = layout_of(graph, id);
    const bool *uniform = value_at(graph, id)->uniform_along;
    int along = layout->count[layout->run_axis];
    return !(uniform[layout->run_axis] && element % along) &&
           !(uniform[!layout->run_axis] && element >= along);
}

static void add_access(Rewrite *body, OpKind kind, Operation access, int element, int count) {
    Slice *data = access.result.value.index ? &access.result : &access.operands[0];
    if (data->value.index)
        *data = slice_at(body->graph, data->value, element, count);
    access.element = element;
    access.elements = access.access_elements = count;
    access.straddles = access.element_guard = access.element_missing = (ExprId){0};
    rewrite_add(body, kind, &access);
}

static void add_edge_accesses(Rewrite *body, OpKind kind, const Operation *access, int element) {
    NodeId edge = rewrite_add(body, OP_CONDITIONAL,
                              &(Operation){.expr = access->straddles, .element = element});
    Rewrite inside = {.graph = body->graph, .parent = edge};
    Operation single = *access;
    single.address.guard = access->element_guard;
    if (kind == OP_LOAD_TILED)
        single.address.missing = access->element_missing;
    single.access_bytes /= access->access_elements;
    /* A load writes whole registers. A store's last element is never inside when it straddles. */
    for (int i = 0; i < access->access_elements - (kind == OP_STORE_TILED); i++)
        add_access(&inside, kind, single, element + i, 1);
    graph_set_body(body->graph, edge, EDGE_BODY, inside.new);
}

static void add_fragment(Rewrite *body, NodeId node, int first, int count) {
    Graph *graph = body->graph;
    OpKind kind = kind_of(graph, node);
    Operation operation = *operation_at(graph, node);
    ValueId value = operation_data(&operation).value;
    if (!comes_first(graph, value, first))
        return;
    if (kind == OP_ASSIGN) {
        operation.result = slice_at(graph, value, first, count);
        for (Slice *operand = operation.operands; operand->value.index; operand++)
            *operand = slice_at(graph, operand->value, first, count);
        rewrite_add(body, kind, &operation);
        return;
    }
    count = slice_at(graph, value, first, count).count;
    for (int element = first; element < first + count; element += operation.access_elements) {
        add_access(body, kind, operation, element, operation.access_elements);
        if (operation.straddles.index)
            add_edge_accesses(body, kind, &operation, element);
    }
}

static int fragments_ahead(const Graph *graph, const Layout *layout, const NodeId *nodes,
                           int count) {
    int bits = 1, elements = 0;
    for (int i = 0; i < count; i++) {
        ValueId value = operation_at(graph, nodes[i])->result.value;
        if (kind_of(graph, nodes[i]) == OP_LOAD_TILED &&
            !value_at(graph, value)->uniform_along[0] &&
            !value_at(graph, value)->uniform_along[1]) {
            bits += value_fragment(graph, value) * value_element_bits(graph, value);
            elements += value_fragment(graph, value);
        }
    }
    if (layout->lookahead)
        return layout->lookahead / (elements ? elements : layout->fragment);
    return LOOKAHEAD_REGISTERS * 32 / bits;
}

/* The first element of the fragment whose turn it is. */
static int fragment_start(const Layout *layout, int turn) {
    int across = layout->unrolls_across ? layout->count[!layout->run_axis] : 1;
    return turn % across * layout->count[layout->run_axis] + turn / across * layout->fragment;
}

static void unroll_together(Rewrite *body, const NodeId *nodes, int count) {
    Graph *graph = body->graph;
    Layout layout = *layout_of(graph, operation_data(operation_at(graph, nodes[0])).value);
    int fragments = layout.count[0] * layout.count[1] / layout.fragment;
    int ahead = MIN(fragments_ahead(graph, &layout, nodes, count), fragments);
    for (int fragment = -ahead; fragment < fragments; fragment++)
        for (int i = 0; i < count; i++) {
            int own = fragment + (kind_of(graph, nodes[i]) == OP_LOAD_TILED ? ahead : 0);
            if (own >= 0 && own < fragments)
                add_fragment(body, nodes[i], fragment_start(&layout, own), layout.fragment);
        }
}

/* 0 for an operation that has no layout to unroll over. */
static int layout_number(const Graph *graph, NodeId node) {
    ValueId value = operation_data(operation_at(graph, node)).value;
    return kind_of(graph, node) == OP_MULTIPLY ? 0 : computed_layout(graph, value).index;
}

static void unroll_body(Rewrite *body) {
    Graph *graph = body->graph;
    for (const NodeId *node = body->old.at, *end = node + body->old.count; node < end;) {
        int layout = layout_number(graph, *node), count = 1;
        if (layout) {
            while (node + count < end && layout_number(graph, node[count]) == layout)
                count++;
            unroll_together(body, node, count);
        } else if (kind_of(graph, *node) == OP_COPY_TO_LDS) {
            Operation copy = *operation_at(graph, *node);
            for (int round = 0; round < copy.elements; round++)
                add_access(body, OP_COPY_TO_LDS, copy, round, 1);
        } else {
            rewrite_keep(body, *node++);
            continue;
        }
        while (count--)
            control_remove_node(&graph->control, *node++);
    }
}

void unroll(Graph *graph) {
    rewrite_bodies(graph, unroll_body);
}
