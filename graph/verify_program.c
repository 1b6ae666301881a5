/* The rules of a program on tiles that no pass has touched. A caller may have moved, added and
 * removed its nodes, and the passes rely on all of these. */
#include "graph/verify.h"

typedef struct {
    Graph *graph;
    NodeId node;
    struct Scope {
        NodeId parent;
        EdgeKind kind;
    } *value_scopes, buffer_scopes[MAX_BUFFERS + 1]; /* the body in which each is first written */
    uint8_t *open;       /* by node: 1 more than the kind of its body that this one lies in */
    unsigned open_loops; /* as VARIES_BY_LOOP bits */
    bool in_k_loop;
} Reader;

static void require(const Reader *reader, bool holds, const char *rule) {
    graph_require(reader->graph, reader->node, holds, HEDDLE_INVALID, rule);
}

static void check_scope(const Reader *reader, struct Scope *scope, struct Scope here) {
    if (!scope->parent.index)
        *scope = here;
    require(reader, reader->open[scope->parent.index] == scope->kind + 1,
            "what a loop or an if makes is used only inside it");
}

static void check_body(Reader *reader, NodeId parent, EdgeKind kind);

static void check_loop(Reader *reader, NodeId node) {
    Graph *graph = reader->graph;
    Loop loop = operation_at(graph, node)->loop;
    unsigned own = expr_at(&graph->exprs, index_of(graph, loop.counter))->varies;
    require(reader, own > reader->open_loops, "loops nest no deeper than they were built");
    require(reader, !(loop.over_k && reader->in_k_loop), "K loops do not nest");
    reader->open_loops ^= own;
    reader->in_k_loop ^= loop.over_k;
    check_body(reader, node, EDGE_BODY);
    reader->in_k_loop ^= loop.over_k;
    reader->open_loops ^= own;
}

static void check_body(Reader *reader, NodeId parent, EdgeKind kind) {
    Graph *graph = reader->graph;
    NodeList body = graph_body(graph, parent, kind);
    reader->open[parent.index] = (uint8_t)(kind + 1);
    VEC_EACH (node, body) {
        const Operation *operation = operation_at(graph, *node);
        OpKind op = kind_of(graph, *node);
        SliceUses slices;
        reader->node = *node;
        require(reader, kind_has(op, IN_PROGRAMS), "only passes add operations of its kind");
        operation_slices(op, operation, &slices);
        for (int i = 0; i < slices.count; i++)
            check_scope(reader, &reader->value_scopes[slices.at[i].value.index],
                        (struct Scope){parent, kind});
        if (operation->buffer.index)
            check_scope(reader, &reader->buffer_scopes[operation->buffer.index],
                        (struct Scope){parent, kind});
        if (op == OP_FOR_LOOP) {
            check_loop(reader, *node);
        } else if (op == OP_CONDITIONAL) {
            check_body(reader, *node, EDGE_BODY);
            check_body(reader, *node, EDGE_ELSE);
        }
    }
    reader->open[parent.index] = 0;
}

void graph_verify_program(Graph *graph) {
    Arena *arena = &graph->arena;
    /* A node that was added to the control graph alone does nothing. */
    while (graph->operations.count < graph->control.nodes.count)
        vec_push(arena, graph->operations, (Operation){0});
    graph_verify(graph, FORM_BUILT, HEDDLE_INVALID);
    Reader reader = {.graph = graph,
                     .open = arena_new(arena, uint8_t, graph->control.nodes.count),
                     .value_scopes = arena_new(arena, struct Scope, graph->values.count)};
    check_body(&reader, graph->kernel, EDGE_BODY);
}
