/* Turns each access into one per instruction, and each Assign into one per fragment of its value.
 *
 * Neighbouring operations on one layout are unrolled together, fragment by fragment, with their
 * loads a few fragments ahead: an epilogue then needs registers for those fragments, not for a
 * whole tile. */
#include "transforms/passes.h"

#include "support/integers.h"

enum { LOOKAHEAD_REGISTERS = 48 };

Slice slice_at(const Graph *graph, ValueId id, int first, int count) {
    const Layout *layout = layout_of(graph, id);
    int along = layout->count[layout->run_axis], share = value_share(graph, id, layout->run_axis);
    int row = first / along / value_share(graph, id, !layout->run_axis);
    return (Slice){id, (uint16_t)((row * along + first % along) / share),
                   (uint16_t)(share > 1 ? 1 : count)};
}

/* An element that stands for several places goes with the first of them. */
static bool comes_first(const Graph *graph, ValueId id, int element) {
    const Layout *layout = layout_of(graph, id);
    int along = layout->count[layout->run_axis];
    return element % along % value_share(graph, id, layout->run_axis) == 0 &&
           element / along % value_share(graph, id, !layout->run_axis) == 0;
}

static void slice_all(const Graph *graph, Operation *operation, int first, int count) {
    if (operation->result.value.index)
        operation->result = slice_at(graph, operation->result.value, first, count);
    EACH_OPERAND (operand, operation)
        *operand = slice_at(graph, operand->value, first, count);
}

static void add_access(Rewrite *body, OpKind kind, Operation operation, int element, int count) {
    slice_all(body->graph, &operation, element, count);
    Access *access = &operation.access;
    *access = (Access){access->address,
                       element,
                       count,
                       count,
                       access->bytes,
                       access->transposed,
                       .broadcast = access->broadcast};
    rewrite_add(body, kind, &operation);
}

static void add_edge_accesses(Rewrite *body, OpKind kind, const Operation *whole, int element) {
    const Access *access = &whole->access;
    NodeId edge = rewrite_add(body, OP_CONDITIONAL,
                              &(Operation){.conditional = {access->straddle.lanes, element}});
    Rewrite inside = {.graph = body->graph, .parent = edge};
    Operation single = *whole;
    single.access.address.guard = access->straddle.guard;
    if (kind == OP_LOAD_TILED)
        single.access.address.missing = access->straddle.missing;
    single.access.bytes /= access->width;
    /* A load writes whole registers. A store's last element is never inside when it straddles. */
    for (int i = 0; i < access->width - (kind == OP_STORE_TILED); i++)
        add_access(&inside, kind, single, element + i, 1);
    graph_set_body(body->graph, edge, EDGE_BODY, inside.new);
}

static void add_position(Rewrite *body, const Operation *position, int element) {
    Graph *graph = body->graph;
    ValueId value = position->result.value;
    ExprId index = index_of(graph, layout_of(graph, value)->axis[position->place.axis]);
    rewrite_add(body, OP_ASSIGN,
                &(Operation){slice_at(graph, value, element, 1), .assign = {index, element}});
}

static void add_fragment(Rewrite *body, NodeId node, int first, int count) {
    Graph *graph = body->graph;
    OpKind kind = kind_of(graph, node);
    Operation operation = *operation_at(graph, node);
    ValueId value = operation_data(&operation).value;
    if (kind == OP_REDUCE)
        combine_own_elements(body, &operation, first, first + count);
    if (kind == OP_REDUCE || !comes_first(graph, value, first))
        return;
    if (kind == OP_ATOMIC_MAX)
        combine_across_lanes(body, kind, &operation);
    if (kind == OP_ASSIGN) {
        slice_all(graph, &operation, first, count);
        rewrite_add(body, kind, &operation);
        return;
    }
    count = slice_at(graph, value, first, count).count;
    int width = kind == OP_POSITION ? 1 : operation.access.width;
    for (int element = first; element < first + count; element += width) {
        if (kind == OP_POSITION) {
            add_position(body, &operation, element);
            continue;
        }
        add_access(body, kind, operation, element, width);
        if (operation.access.straddle.lanes.index)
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
    for (int i = 0; i < count; i++)
        if (kind_of(graph, nodes[i]) == OP_REDUCE)
            combine_across_lanes(body, OP_REDUCE, operation_at(graph, nodes[i]));
}

static bool reduces_whole_tile(const Graph *graph, NodeId node) {
    const Operation *reduce = operation_at(graph, node);
    const Value *result = value_at(graph, reduce->result.value);
    return kind_of(graph, node) == OP_REDUCE && !reduce->counter.index &&
           result->uniform_along[reduce->reduce.axis] &&
           !result->uniform_along[!reduce->reduce.axis];
}

/* 0 for an operation that does not go element by element. */
static int layout_number(const Graph *graph, NodeId node) {
    OpKind kind = kind_of(graph, node);
    if (kind != OP_ASSIGN && kind != OP_POSITION && kind_payload(kind) != PAYLOAD_ACCESS &&
        !reduces_whole_tile(graph, node))
        return 0;
    return computed_layout(graph, operation_data(operation_at(graph, node)).value).index;
}

static bool can_join(const Graph *graph, const NodeId *nodes, int count) {
    const Operation *next = operation_at(graph, nodes[count]);
    for (int i = 0; i < count; i++) {
        const Operation *earlier = operation_at(graph, nodes[i]);
        /* A Reduce has its result only after the last fragment. */
        bool reduces = kind_of(graph, nodes[i]) == OP_REDUCE;
        if (reduces && next->result.value.index == earlier->result.value.index)
            return false;
        EACH_OPERAND (operand, next)
            if (reduces && operand->value.index == earlier->result.value.index)
                return false;
        /* Each fragment uses all of a broadcast value, so none may see it change. */
        EACH_OPERAND (operand, earlier) {
            const bool *uniform = value_at(graph, operand->value)->uniform_along;
            const bool *reader = value_at(graph, operation_data(earlier).value)->uniform_along;
            if (operand->value.index == next->result.value.index &&
                (reduces || kind_of(graph, nodes[count]) == OP_REDUCE || uniform[0] != reader[0] ||
                 uniform[1] != reader[1]))
                return false;
        }
    }
    return true;
}

static void unroll_body(Rewrite *body) {
    Graph *graph = body->graph;
    for (const NodeId *node = body->old.at, *end = node + body->old.count; node < end;) {
        int layout = layout_number(graph, *node), count = 1;
        OpKind kind = kind_of(graph, *node);
        Operation operation = *operation_at(graph, *node);
        if (layout) {
            while (node + count < end && layout_number(graph, node[count]) == layout &&
                   can_join(graph, node, count))
                count++;
            unroll_together(body, node, count);
        } else if (kind == OP_COPY_TO_LDS) {
            for (int round = 0; round < operation.access.elements; round++)
                add_access(body, kind, operation, round, 1);
        } else if (kind == OP_TMA_LOAD) {
            for (; operation.tma.element < operation.tma.elements; operation.tma.element++)
                rewrite_add(body, kind, &operation);
        } else if (kind == OP_REDUCE) {
            combine_own_elements(body, &operation, 0, INT32_MAX);
            combine_across_lanes(body, kind, &operation);
        } else {
            if (kind != OP_MULTIPLY)
                slice_all(graph, operation_at(graph, *node), 0, 1);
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
