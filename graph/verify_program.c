/* The rules of a program on tiles that no pass has touched. A caller may have moved, added and
 * removed its nodes, and the passes rely on all of these. */
#include "graph/verify.h"

enum {
    PROGRAM_KINDS = 1 << OP_NOP | 1 << OP_FOR_LOOP | 1 << OP_LOAD_TILED | 1 << OP_STORE_TILED |
                    1 << OP_LOAD_LDS | 1 << OP_STORE_LDS | 1 << OP_MULTIPLY | 1 << OP_ASSIGN
};

typedef struct {
    Graph *graph;
    NodeId node;
    bool *open;           /* by node: whether this one lies inside it */
    bool *counting;       /* by dimension: the counters of those loops */
    uint32_t *seen;       /* by expression: the last node whose search reached it */
    NodeId *value_scopes; /* the body in which each is first written */
    NodeId buffer_scopes[MAX_BUFFERS + 1];
    unsigned open_loops; /* as VARIES_BY_LOOP bits */
} Reader;

static void require(const Reader *reader, bool holds, const char *rule) {
    graph_require(reader->graph, reader->node, holds, HEDDLE_INVALID, rule);
}

static unsigned loops_of(const Graph *graph, ExprId expr) {
    return expr_at(&graph->exprs, expr)->varies & VARIES_BY_ANY_LOOP;
}

/* Loops side by side share their VARIES_BY_LOOP bit, so this looks at the counters themselves. */
static void check_counters(const Reader *reader, ExprId expr) {
    const Expr *node = expr_at(&reader->graph->exprs, expr);
    if (!loops_of(reader->graph, expr) || reader->seen[expr.index] == reader->node.index)
        return;
    reader->seen[expr.index] = reader->node.index;
    for (int i = 0; i < expr_operand_count(node->op); i++)
        check_counters(reader, node->operand[i]);
    if (node->op == EXPR_INDEX)
        require(reader, reader->counting[node->value], "a counter is used only inside its loop");
}

static ExprId origin_of(const Graph *graph, TileId tile, int axis) {
    return dim_at(&graph->coordinates, tile_at(graph, tile)->origin[axis])->definition;
}

static void check_scope(const Reader *reader, NodeId *scope, NodeId parent) {
    if (!scope->index)
        *scope = parent;
    require(reader, reader->open[scope->index], "what a loop makes is used only inside it");
}

static void check_scopes(Reader *reader, const Operation *operation, NodeId parent) {
    const Graph *graph = reader->graph;
    const Tensor *tensor = &tile_at(graph, operation->tile)->tensor;
    check_counters(reader, operation->expr);
    check_counters(reader, tensor->pointer);
    check_counters(reader, tensor->ld_bytes);
    for (int axis = 0; axis < 2; axis++) {
        check_counters(reader, tensor->extent[axis]);
        check_counters(reader, origin_of(graph, operation->tile, axis));
    }
    for (int i = -1; i < MAX_OPERANDS; i++) {
        ValueId value = (i < 0 ? operation->result : operation->operands[i]).value;
        if (value.index)
            check_scope(reader, &reader->value_scopes[value.index], parent);
    }
    if (operation->buffer.index)
        check_scope(reader, &reader->buffer_scopes[operation->buffer.index], parent);
}

static void check_product(const Reader *reader, NodeList body) {
    const Graph *graph = reader->graph;
    bool intact = body.count && kind_of(graph, body.at[body.count - 1]) == OP_MULTIPLY;
    uint32_t operands = 0;
    for (int i = MULTIPLY_A; intact && i <= MULTIPLY_SCALE_B; i++)
        operands += operation_at(graph, body.at[body.count - 1])->operands[i].value.index != 0;
    require(reader, intact && body.count == operands + 1,
            "a product's loop holds just its loads and its Multiply");
}

static void check_body(Reader *reader, NodeId parent);

static void check_loop(Reader *reader, NodeId node) {
    Graph *graph = reader->graph;
    const Operation *loop = operation_at(graph, node);
    unsigned own = loops_of(graph, index_of(graph, loop->counter));
    require(reader, own > reader->open_loops, "loops nest no deeper than they were built");
    if (loop->is_k_loop)
        check_product(reader, graph_body(graph, node, EDGE_BODY));
    reader->open_loops ^= own;
    reader->counting[loop->counter.index] = true;
    check_body(reader, node);
    reader->counting[loop->counter.index] = false;
    reader->open_loops ^= own;
}

static void check_body(Reader *reader, NodeId parent) {
    Graph *graph = reader->graph;
    NodeList body = graph_body(graph, parent, EDGE_BODY);
    reader->open[parent.index] = true;
    VEC_EACH (node, body) {
        OpKind kind = kind_of(graph, *node);
        reader->node = *node;
        require(reader, PROGRAM_KINDS >> kind & 1, "only passes add operations of its kind");
        check_scopes(reader, operation_at(graph, *node), parent);
        if (kind == OP_FOR_LOOP)
            check_loop(reader, *node);
    }
    reader->open[parent.index] = false;
}

void graph_verify_program(Graph *graph) {
    Arena *arena = &graph->arena;
    /* A node that was added to the control graph alone does nothing. */
    while (graph->operations.count < graph->control.nodes.count)
        vec_push(arena, graph->operations, (Operation){0});
    graph_verify(graph, FORM_BUILT, HEDDLE_INVALID);
    Reader reader = {.graph = graph,
                     .open = arena_new(arena, bool, graph->control.nodes.count),
                     .counting = arena_new(arena, bool, graph->coordinates.dims.count),
                     .seen = arena_new(arena, uint32_t, graph->exprs.nodes.count),
                     .value_scopes = arena_new(arena, NodeId, graph->values.count)};
    check_body(&reader, graph->kernel);
}
