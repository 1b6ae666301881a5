#include "graph/verify.h"

#include "graph/dump.h"
#include "support/integers.h"

typedef struct {
    Graph *graph;
    GraphForm form;
    HeddleStatus status;
    NodeId node;
    const Bodies *bodies; /* once ordered */
    unsigned open_loops;  /* as VARIES_BY_LOOP bits */
    uint32_t written_buffers;
    /* By value, or by fragment once unrolled. */
    FragmentIndex fragments;
    struct Use {
        NodeId writer;
        NodeList readers;
    } *uses;
    uint32_t *seen, search; /* by node: the last search that reached it */
    const NodeList **home;  /* by node */
} Verifier;

static bool names_what_exists(const Graph *graph, NodeId node) {
    if (node.index >= graph->operations.count)
        return false;
    const Operation *operation = operation_at(graph, node);
    bool exists = operation->result.value.index < graph->values.count &&
                  operation->tile.index < graph->tiles.count &&
                  operation->buffer.index < graph->buffers.count;
    for (int i = 0; i < MAX_OPERANDS; i++)
        exists &= operation->operands[i].value.index < graph->values.count;
    return exists;
}

void graph_require(Graph *graph, NodeId node, bool holds, HeddleStatus status, const char *rule) {
    if (holds)
        return;
    Arena *arena = &graph->arena;
    const char *row =
        names_what_exists(graph, node) ? graph_describe(graph, node, DETAIL_OPERANDS, arena) : NULL;
    graph_fail(graph, status, "node %s breaks the rule that %s%s%s",
               control_node_name(&graph->control, node, arena), rule, row ? ": " : "",
               row ? row : "");
}

static void require(const Verifier *verifier, bool holds, const char *rule) {
    graph_require(verifier->graph, verifier->node, holds, verifier->status, rule);
}

static bool has_path(Verifier *verifier, NodeId from, NodeId to) {
    Graph *graph = verifier->graph;
    NodeList stack = {0};
    vec_push(&graph->arena, stack, from);
    for (verifier->search++; stack.count;) {
        NodeId node = stack.at[--stack.count];
        EACH_EDGE_OUT (id, &graph->control, node) {
            const ControlEdge *edge = &graph->control.edges.at[id.index];
            if (edge->kind != EDGE_SEQUENCE || verifier->seen[edge->to.index] == verifier->search ||
                operation_at(graph, edge->to)->position > operation_at(graph, to)->position)
                continue;
            if (edge->to.index == to.index)
                return true;
            verifier->seen[edge->to.index] = verifier->search;
            vec_push(&graph->arena, stack, edge->to);
        }
    }
    return false;
}

static void require_after(Verifier *verifier, NodeId earlier) {
    NodeId node = verifier->node;
    if (verifier->form == FORM_ORDERED && earlier.index && earlier.index != node.index &&
        verifier->home[earlier.index] == verifier->home[node.index])
        require(verifier, has_path(verifier, earlier, node),
                "it follows the other users of its values");
}

static void check_slice(Verifier *verifier, Slice slice, bool writes) {
    Graph *graph = verifier->graph;
    require(verifier, verifier->form < FORM_TILED || value_at(graph, slice.value)->layout.index,
            "its values have layouts");
    struct Use *use = &verifier->uses[slice.value.index];
    if (verifier->form >= FORM_UNROLLED) {
        int fragment = value_fragment(graph, slice.value);
        require(verifier,
                slice.count && slice.first % fragment + slice.count <= fragment &&
                    slice.first < value_elements(graph, slice.value),
                "a slice lies in one fragment of its value");
        use = &verifier->uses[fragment_of(&verifier->fragments, slice)];
    }
    require(verifier, writes || use->writer.index, "a value is written before it is read");
    require_after(verifier, use->writer);
    if (!writes) {
        vec_push(&graph->arena, use->readers, verifier->node);
        return;
    }
    VEC_EACH (reader, use->readers)
        require_after(verifier, *reader);
    *use = (struct Use){.writer = verifier->node};
}

static bool same_size(const int a[2], const int b[2]) {
    return a[0] == b[0] && a[1] == b[1];
}

static void check_assign(const Verifier *verifier, const Operation *assign) {
    const Value *result = value_at(verifier->graph, assign->result.value);
    require(verifier, assign->result.value.index && assign->expr.index,
            "an Assign has a formula and a result");
    for (const Slice *operand = assign->operands; operand->value.index; operand++) {
        const Value *value = value_at(verifier->graph, operand->value);
        require(verifier, same_size(value->size, result->size), "an Assign's values have one size");
        for (int axis = 0; axis < 2; axis++)
            require(verifier, value->uniform_along[axis] || !result->uniform_along[axis],
                    "a broadcast value is written only from ones like it");
        require(verifier,
                value->is_window ||
                    value->layout.index ==
                        computed_layout(verifier->graph, assign->result.value).index,
                "an Assign's values have one layout");
    }
}

static void check_multiply(const Verifier *verifier, const Operation *multiply) {
    const Graph *graph = verifier->graph;
    bool reads_lds = multiply->buffer.index;
    const int *a = reads_lds ? buffer_at(graph, multiply->buffer)->size
                             : value_at(graph, multiply->operands[MULTIPLY_A].value)->size;
    const int *b = reads_lds ? buffer_at(graph, multiply->other_buffer)->size
                             : value_at(graph, multiply->operands[MULTIPLY_B].value)->size;
    require(verifier,
            a[1] && a[1] == b[1] &&
                same_size(value_at(graph, multiply->result.value)->size, (int[]){a[0], b[0]}),
            "a product's sizes agree");
}

static bool mentions_derived(const Graph *graph, ExprId expr) {
    const Expr *node = expr_at(&graph->exprs, expr);
    for (int i = 0; i < expr_operand_count(node->op); i++)
        if (mentions_derived(graph, node->operand[i]))
            return true;
    return node->op == EXPR_INDEX && graph->coordinates.dims.at[node->value].kind == DIM_DERIVED;
}

static void check_expr(const Verifier *verifier, ExprId expr) {
    unsigned varies = expr_at(&verifier->graph->exprs, expr)->varies;
    if (verifier->form < FORM_ADDRESSED)
        return;
    require(verifier, !(varies & VARIES_BY_ANY_LOOP & ~verifier->open_loops),
            "a counter is used only inside its loop");
    require(verifier, !(varies & VARIES_BY_ELEMENT) && !mentions_derived(verifier->graph, expr),
            "addresses are in the hardware's indices");
}

typedef struct {
    const Graph *graph;
    int thread;
} Sample;

static int64_t least_but_for_thread(const Expr *leaf, void *context) {
    const Sample *sample = context;
    const Graph *graph = sample->graph;
    if (leaf->op == EXPR_INDEX && leaf->value == graph->lane.index)
        return sample->thread % graph->target->lanes;
    if (leaf->op == EXPR_INDEX && leaf->value == graph->wave.index)
        return sample->thread / graph->target->lanes;
    return leaf->bounds.min;
}

/* Bounds can be loose. Where they leave a doubt, each lane's first such access is worked out. */
static bool stays_in_lds(const Graph *graph, const Operation *access) {
    const ExprPool *pool = &graph->exprs;
    const Address *address = &access->address;
    int64_t last = (int64_t)graph->lds_bytes - access->access_bytes;
    Bounds reach = expr_at(pool, address->lds_offset)->bounds;
    if (reach.min >= 0 && reach.max <= last)
        return true;
    for (Sample sample = {graph, 0}; sample.thread < graph_threads(graph); sample.thread++) {
        if (address->active.index &&
            !expr_evaluate(pool, address->active, least_but_for_thread, &sample))
            continue;
        int64_t offset = expr_evaluate(pool, address->lds_offset, least_but_for_thread, &sample);
        if (offset < 0 || offset > last)
            return false;
    }
    return true;
}

static void check_access(Verifier *verifier, OpKind kind, const Operation *access) {
    const Graph *graph = verifier->graph;
    const Address *address = &access->address;
    bool in_memory = kind == OP_LOAD_TILED || kind == OP_STORE_TILED || kind == OP_COPY_TO_LDS;
    bool in_lds = kind == OP_LOAD_LDS || kind_writes_lds(kind);
    require(verifier,
            in_memory == (access->tile.index != 0) && in_lds == (access->buffer.index != 0),
            "an access names its tile or buffer");
    require(verifier, kind != OP_LOAD_LDS || verifier->written_buffers >> access->buffer.index & 1,
            "a buffer is written before it is read");
    verifier->written_buffers |= 1U << access->buffer.index;
    if (kind == OP_STORE_TILED) {
        const Value *value = value_at(graph, access->operands[0].value);
        const Tile *tile = tile_at(graph, access->tile);
        require(verifier, value->type == tile->tensor.type && same_size(value->size, tile->size),
                "a stored value has its tile's type and size");
    }
    if (verifier->form < FORM_MAPPED)
        return;
    require(verifier,
            access->access_bytes &&
                (!in_memory || (address->base.index && address->offset.index)) &&
                (!in_lds || address->lds_offset.index),
            "an access has an address");
    const ExprId parts[] = {address->base,  address->limit,      address->offset,
                            address->guard, address->lds_offset, address->active};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        check_expr(verifier, parts[i]);
    require(verifier, verifier->form < FORM_ADDRESSED || !in_lds || stays_in_lds(graph, access),
            "an LDS address is inside the allocation");
}

static void check_box(const Verifier *verifier, OpKind kind, const Operation *copy) {
    require(verifier, tile_at(verifier->graph, copy->tile)->tensor.map_offset,
            "a tma_tile is of a tensor that the copy engine knows");
    require(verifier,
            (kind == OP_PREFETCH) == !(copy->buffer.index && copy->address.lds_offset.index),
            "a copied tma_tile has its place in LDS");
}

static void check_body(Verifier *verifier, NodeId parent, EdgeKind kind);

static void check_operation(Verifier *verifier, NodeId node) {
    Graph *graph = verifier->graph;
    const Operation *operation = operation_at(graph, node);
    OpKind kind = kind_of(graph, node);
    for (int i = 0; i < MAX_OPERANDS; i++)
        if (operation->operands[i].value.index)
            check_slice(verifier, operation->operands[i], false);
    if (operation->result.value.index) {
        if (kind == OP_MULTIPLY && !operation->overwrites)
            check_slice(verifier, operation->result, false);
        check_slice(verifier, operation->result, true);
    }
    if (kind == OP_ASSIGN) {
        check_assign(verifier, operation);
    } else if (kind == OP_MULTIPLY) {
        check_multiply(verifier, operation);
    } else if (kind == OP_FOR_LOOP || kind == OP_CONDITIONAL) {
        const Expr *expr = expr_at(&graph->exprs, operation->expr);
        unsigned outer = verifier->open_loops;
        require(verifier, operation->expr.index,
                "a loop has a count, and a Conditional a condition");
        check_expr(verifier, operation->expr);
        if (kind == OP_FOR_LOOP) {
            require(verifier, expr->bounds.min >= 1 && !(expr->varies & VARIES_BY_LANE),
                    "all lanes run a loop at least once");
            verifier->open_loops |=
                expr_at(&graph->exprs, index_of(graph, operation->counter))->varies;
        }
        check_body(verifier, node, EDGE_BODY);
        if (kind == OP_CONDITIONAL)
            check_body(verifier, node, EDGE_ELSE);
        verifier->open_loops = outer;
    } else if (operation->address.corner[0].index) {
        check_box(verifier, kind, operation);
    } else if (kind != OP_NOP && kind != OP_WAIT && kind != OP_SIGNAL && kind != OP_BARRIER) {
        check_access(verifier, kind, operation);
    }
}

static void check_edges_into(const Verifier *verifier, NodeId node) {
    const Graph *graph = verifier->graph;
    int count = 0;
    EACH_EDGE_IN (id, &graph->control, node) {
        const ControlEdge *edge = &graph->control.edges.at[id.index];
        count++;
        if (verifier->form == FORM_ORDERED && edge->kind != EDGE_CARRIED)
            require(verifier,
                    operation_at(graph, edge->from)->position < operation_at(graph, node)->position,
                    "positions follow the edges");
        if (edge->kind == EDGE_SEQUENCE)
            require(verifier, verifier->home[edge->from.index] == verifier->home[node.index],
                    "a Sequence edge stays in one body");
        require(verifier, (edge->kind == EDGE_CARRIED) == (edge->distance > 0),
                "just the Carried edges have a distance");
    }
    require(verifier, verifier->form == FORM_ORDERED || count == 1, "a body is a chain");
}

static void check_body(Verifier *verifier, NodeId parent, EdgeKind kind) {
    Graph *graph = verifier->graph;
    NodeList *body = arena_new(&graph->arena, NodeList, 1);
    if (verifier->bodies)
        *body = kind == EDGE_BODY ? verifier->bodies[parent.index].body
                                  : verifier->bodies[parent.index].otherwise;
    else
        *body = graph_body(graph, parent, kind);
    VEC_EACH (node, *body) {
        verifier->node = *node;
        verifier->home[node->index] = body;
        check_edges_into(verifier, *node);
        check_operation(verifier, *node);
    }
}

/* What must hold before the bodies can be listed. */
static void check_nodes(Verifier *verifier) {
    Graph *graph = verifier->graph;
    const ControlNode *root = &graph->control.nodes.at[graph->kernel.index];
    require(verifier, !root->removed && !root->first_in.index, "the Kernel is there, and first");
    bool *taken = arena_new(&graph->arena, bool, graph->control.nodes.count);
    EACH_NODE (node, &graph->control) {
        verifier->node = node;
        require(verifier, names_what_exists(graph, node), "its operation names only what exists");
        require(verifier, kind_of(graph, node) != OP_KERNEL || node.index == graph->kernel.index,
                "there is one Kernel");
        if (verifier->form < FORM_ORDERED)
            continue;
        uint32_t position = operation_at(graph, node)->position;
        require(verifier, position < graph->control.nodes.count && !taken[position],
                "each node has a position of its own");
        taken[position] = true;
    }
}

void graph_verify(Graph *graph, GraphForm form, HeddleStatus status) {
    Arena *arena = &graph->arena;
    uint32_t nodes = graph->control.nodes.count;
    Verifier verifier = {graph, form, status, .node = graph->kernel};
    (void)control_order(&graph->control, arena); /* which refuses a cycle */
    check_nodes(&verifier);
    if (form >= FORM_UNROLLED)
        verifier.fragments = index_fragments(graph);
    if (form == FORM_ORDERED)
        verifier.bodies = graph_bodies(graph);
    verifier.uses =
        arena_new(arena, struct Use, MAX(verifier.fragments.count, graph->values.count));
    verifier.seen = arena_new(arena, uint32_t, nodes);
    verifier.home = arena_new(arena, const NodeList *, nodes);
    check_body(&verifier, graph->kernel, EDGE_BODY);
    EACH_NODE (node, &graph->control)
        if (node.index != graph->kernel.index) {
            verifier.node = node;
            require(&verifier, verifier.home[node.index], "every operation is inside the kernel");
        }
}
