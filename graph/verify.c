#include "graph/verify.h"

#include "graph/dump.h"
#include "support/integers.h"

typedef struct {
    Graph *graph;
    GraphForm form;
    HeddleStatus status;
    NodeId node;
    const Bodies *bodies; /* once ordered */
    bool *in_scope;       /* by dimension: counters of open loops, and scalars that are set */
    uint32_t *visited;    /* by expression: the last node whose search reached it */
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
                  !operation->operands[MAX_OPERANDS - 1].value.index &&
                  operation->tile.index < graph->tiles.count &&
                  operation->buffer.index < graph->buffers.count;
    for (int i = 0; i < MAX_OPERANDS; i++)
        exists &= operation->operands[i].value.index < graph->values.count;
    return exists;
}

void graph_fail_rule(Graph *graph, NodeId node, HeddleStatus status, const char *rule) {
    Arena *arena = &graph->arena;
    const char *row =
        names_what_exists(graph, node) ? graph_describe(graph, node, DETAIL_OPERANDS, arena) : NULL;
    uint32_t line = graph->control.nodes.at[node.index].line;
    graph_fail(graph, status, "%snode %s breaks the rule that %s%s%s",
               line ? arena_printf(arena, "line %u: ", line) : "",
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

static void check_use(Verifier *verifier, struct Use *use, bool writes) {
    require(verifier, writes || use->writer.index, "a value is written before it is read");
    require_after(verifier, use->writer);
    if (!writes) {
        vec_push(&verifier->graph->arena, use->readers, verifier->node);
        return;
    }
    VEC_EACH (reader, use->readers)
        require_after(verifier, *reader);
    *use = (struct Use){.writer = verifier->node};
}

static void check_slice(Verifier *verifier, Slice slice, bool writes) {
    Graph *graph = verifier->graph;
    require(verifier, verifier->form < FORM_TILED || value_at(graph, slice.value)->layout.index,
            "its values have layouts");
    if (verifier->form < FORM_UNROLLED) {
        check_use(verifier, &verifier->uses[slice.value.index], writes);
        return;
    }
    int fragment = value_fragment(graph, slice.value), start = slice.first % fragment;
    require(verifier,
            slice.count &&
                (start + slice.count <= fragment || (!start && slice.count % fragment == 0)) &&
                slice.first + slice.count <= value_elements(graph, slice.value),
            "a slice lies in one fragment of its value, or is whole ones");
    EACH_FRAGMENT (number, &verifier->fragments, slice)
        check_use(verifier, &verifier->uses[number], writes);
}

static bool same_size(const int a[2], const int b[2]) {
    return a[0] == b[0] && a[1] == b[1];
}

/* `reduced` is the axis along which the operands are combined, or -1. */
static void check_formula(const Verifier *verifier, const Operation *operation, ExprId formula,
                          int reduced) {
    const Value *result = value_at(verifier->graph, operation->result.value);
    require(verifier, operation->result.value.index && formula.index,
            "an Assign or a Reduce has a formula and a result");
    EACH_OPERAND (operand, operation) {
        const Value *value = value_at(verifier->graph, operand->value);
        require(verifier, same_size(value->size, result->size), "an Assign's values have one size");
        /* An unrolled Reduce is Assigns that take one element after another. */
        for (int axis = 0; axis < 2 && !operand->count; axis++)
            require(verifier,
                    value->uniform_along[axis] || !result->uniform_along[axis] || axis == reduced,
                    "a broadcast value is written only from ones like it");
        require(verifier,
                value->layout.index ==
                    computed_layout(verifier->graph, operation->result.value).index,
                "an Assign's values have one layout");
    }
}

static void check_multiply(const Verifier *verifier, const Operation *multiply) {
    Graph *graph = verifier->graph;
    const int *a = multiply_size(graph, multiply, 0), *b = multiply_size(graph, multiply, 1);
    const Value *result = value_at(graph, multiply->result.value);
    require(verifier, a[1] && a[1] == b[1] && same_size(result->size, (int[]){a[0], b[0]}),
            "a product's sizes agree");
    require(verifier, result->type == multiply_shape(graph, multiply).result,
            "a sum has the type that the matrix instruction gives");
}

static bool is_one_integer(const Graph *graph, ValueId id) {
    const Value *value = value_at(graph, id);
    return value->type == HEDDLE_I32 && (value->uniform_along[0] || value->size[0] == 1) &&
           (value->uniform_along[1] || value->size[1] == 1);
}

static void check_expr(const Verifier *verifier, ExprId expr) {
    const Graph *graph = verifier->graph;
    const Expr *node = expr_at(&graph->exprs, expr);
    if (verifier->visited[expr.index] == verifier->node.index)
        return;
    verifier->visited[expr.index] = verifier->node.index;
    for (int i = 0; i < expr_operand_count(node->op); i++)
        check_expr(verifier, node->operand[i]);
    if (node->op != EXPR_INDEX)
        return;
    const Dim *dim = &graph->coordinates.dims.at[node->value];
    require(verifier,
            verifier->in_scope[node->value] || (dim->kind != DIM_LOOP && dim->kind != DIM_SCALAR),
            "a counter is used only inside its loop, and a scalar only where it is set");
    if (dim->kind == DIM_DERIVED)
        check_expr(verifier, dim->definition);
    require(verifier,
            verifier->form < FORM_ADDRESSED ||
                (dim->kind != DIM_DERIVED && dim->kind != DIM_ELEMENT),
            "addresses are in the hardware's indices");
}

/* In between, a prologue's addresses mention the counter that their iteration stands for. */
static void check_exprs(const Verifier *verifier, OpKind kind, Operation *operation) {
    const Graph *graph = verifier->graph;
    PayloadExprs exprs = operation_exprs(kind, operation);
    if (verifier->form > FORM_BUILT && verifier->form < FORM_ADDRESSED)
        return;
    for (int i = 0; i < exprs.count; i++)
        check_expr(verifier, *exprs.at[i]);
    if (verifier->form > FORM_BUILT)
        return;
    const Tile *tile = tile_at(graph, operation->tile);
    const Tensor *tensor = &tile->tensor;
    const ExprId parts[] = {tensor->pointer,       tensor->ld_bytes,
                            tensor->indices,       tensor->stored_rows,
                            tensor->position,      tensor->layer,
                            tensor->map_origin[0], tensor->map_origin[1],
                            tensor->extent[0],     index_of(graph, tile->origin[0]),
                            tensor->extent[1],     index_of(graph, tile->origin[1])};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        check_expr(verifier, parts[i]);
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
static void check_lds(const Verifier *verifier, ExprId offset, ExprId active, int bytes) {
    const Graph *graph = verifier->graph;
    const ExprPool *pool = &graph->exprs;
    int64_t last = (int64_t)graph->lds_bytes - bytes;
    Bounds reach = expr_at(pool, offset)->bounds;
    if (verifier->form < FORM_ADDRESSED || !offset.index || (reach.min >= 0 && reach.max <= last))
        return;
    for (Sample sample = {graph, 0}; sample.thread < graph_threads(graph); sample.thread++) {
        if (active.index && !expr_evaluate(pool, active, least_but_for_thread, &sample))
            continue;
        int64_t first = expr_evaluate(pool, offset, least_but_for_thread, &sample);
        require(verifier, first >= 0 && first <= last, "an LDS address is inside the allocation");
    }
}

static void check_places(Verifier *verifier, OpKind kind, const Operation *access) {
    require(verifier,
            kind_has(kind, READS_MEMORY | WRITES_MEMORY) == (access->tile.index != 0) &&
                kind_has(kind, READS_LDS | WRITES_LDS) == (access->buffer.index != 0),
            "an access names its tile or buffer");
    require(verifier,
            kind != OP_LOAD_LDS || buffer_at(verifier->graph, access->buffer)->in_ring ||
                verifier->written_buffers >> access->buffer.index & 1,
            "a buffer is written before it is read");
    verifier->written_buffers |= 1U << access->buffer.index;
}

static void check_access(Verifier *verifier, OpKind kind, const Operation *operation) {
    const Graph *graph = verifier->graph;
    const Address *address = &operation->access.address;
    check_places(verifier, kind, operation);
    if (kind_has(kind, WRITES_MEMORY)) {
        const Value *value = value_at(graph, operation->operands[0].value);
        const Tile *tile = tile_at(graph, operation->tile);
        require(verifier, value->type == tile->tensor.type && same_size(value->size, tile->size),
                "a stored value has its tile's type and size");
        for (int axis = 0; axis < 2; axis++)
            require(verifier, value->uniform_along[axis] == !tile->tensor.extent[axis].index,
                    "a stored value is uniform just where its tensor has no extent");
    }
    if (verifier->form < FORM_MAPPED)
        return;
    require(verifier,
            operation->access.bytes &&
                (!operation->tile.index || (address->base.index && address->offset.index)) &&
                (!operation->buffer.index || address->lds_offset.index),
            "an access has an address");
    check_lds(verifier, address->lds_offset, address->active, operation->access.bytes);
}

static void check_tma(Verifier *verifier, OpKind kind, const Operation *copy) {
    check_places(verifier, kind, copy);
    require(verifier, tile_at(verifier->graph, copy->tile)->tensor.map_offset,
            "a TMA tile is of a tensor that has a map");
    require(verifier, !copy->buffer.index == !copy->tma.lds_offset.index,
            "a TMA tile has its place in LDS");
    check_lds(verifier, copy->tma.lds_offset, copy->tma.active, copy->tma.bytes);
    check_lds(verifier, copy->tma.mbarrier_offset, (ExprId){0}, MBARRIER_BYTES);
}

static void check_body(Verifier *verifier, NodeId parent, EdgeKind kind);

static void check_loop(Verifier *verifier, NodeId node, Loop loop) {
    const Expr *count = expr_at(&verifier->graph->exprs, loop.count);
    require(verifier, loop.count.index && loop.counter.index, "a loop has a count");
    require(verifier, count->bounds.min >= 1 && !(count->varies & VARIES_BY_LANE),
            "all lanes run a loop at least once");
    verifier->in_scope[loop.counter.index] = true;
    check_body(verifier, node, EDGE_BODY);
    verifier->in_scope[loop.counter.index] = false;
}

static void check_operation(Verifier *verifier, NodeId node) {
    Graph *graph = verifier->graph;
    Operation *operation = operation_at(graph, node);
    OpKind kind = kind_of(graph, node);
    SliceUses slices;
    operation_slices(kind, operation, &slices);
    for (int i = 0; i < slices.count; i++)
        check_slice(verifier, slices.at[i], i >= slices.reads);
    check_exprs(verifier, kind, operation);
    switch (kind_payload(kind)) {
    case PAYLOAD_LOOP: check_loop(verifier, node, operation->loop); break;
    case PAYLOAD_CONDITIONAL:
        require(verifier,
                operation->conditional.condition.index ||
                    is_one_integer(graph, operation->operands[0].value),
                "a Conditional has a condition");
        check_body(verifier, node, EDGE_BODY);
        check_body(verifier, node, EDGE_ELSE);
        break;
    case PAYLOAD_ACCESS: check_access(verifier, kind, operation); break;
    case PAYLOAD_TMA: check_tma(verifier, kind, operation); break;
    case PAYLOAD_MULTIPLY:
        check_multiply(verifier, operation);
        for (int side = 0; side < 2; side++)
            check_lds(verifier, operation->multiply.lds_offsets[side], (ExprId){0},
                      graph->target->access_bytes);
        break;
    case PAYLOAD_ASSIGN: check_formula(verifier, operation, operation->assign.formula, -1); break;
    case PAYLOAD_REDUCE:
        check_formula(verifier, operation, operation->reduce.formula, operation->reduce.axis);
        break;
    case PAYLOAD_POSITION:
    case PAYLOAD_SHUFFLE:
        require(verifier, operation->result.value.index, "it has a result");
        break;
    case PAYLOAD_SCALAR:
        require(verifier, is_one_integer(graph, operation->operands[0].value),
                "a scalar is read from a value that is one i32");
        verifier->in_scope[operation->scalar.dim.index] = true;
        break;
    case PAYLOAD_SYNC:
        check_lds(verifier, operation->sync.lds_offset, (ExprId){0}, MBARRIER_BYTES);
        break;
    case PAYLOAD_NONE: break;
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
        require(verifier, edge->kind == EDGE_CARRIED || !edge->distance,
                "only Carried edges have a distance");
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
    VEC_EACH (node, *body)
        if (kind_of(graph, *node) == OP_READ_SCALAR)
            verifier->in_scope[operation_at(graph, *node)->scalar.dim.index] = false;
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
    verifier.in_scope = arena_new(arena, bool, graph->coordinates.dims.count);
    verifier.visited = arena_new(arena, uint32_t, graph->exprs.nodes.count);
    verifier.seen = arena_new(arena, uint32_t, nodes);
    verifier.home = arena_new(arena, const NodeList *, nodes);
    check_body(&verifier, graph->kernel, EDGE_BODY);
    EACH_NODE (node, &graph->control)
        if (node.index != graph->kernel.index) {
            verifier.node = node;
            require(&verifier, verifier.home[node.index], "every operation is inside the kernel");
        }
}
