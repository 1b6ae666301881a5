/* The calls of heddle/graph.h that work on whole graphs and on the control graph. */
#include "heddle/graph.h"

#include "graph/control_text.h"
#include "graph/dump.h"
#include "graph/text/kernel_text.h"
#include "support/float_environment.h"
#include "transforms/simplify.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static_assert((int)HEDDLE_EDGE_SEQUENCE == EDGE_SEQUENCE && (int)HEDDLE_EDGE_BODY == EDGE_BODY &&
                  (int)HEDDLE_EDGE_ELSE == EDGE_ELSE && (int)HEDDLE_EDGE_CARRIED == EDGE_CARRIED,
              "the public kinds of edge are the internal ones");

HeddleStatus heddle_graph_create(HeddleGraph **out) {
    REQUIRE(out);
    *out = malloc(sizeof **out);
    if (!*out)
        return fail(HEDDLE_NO_MEMORY, "out of memory for a graph");
    graph_init(*out);
    return HEDDLE_OK;
}

void heddle_graph_destroy(HeddleGraph *graph) {
    if (graph)
        arena_free(&graph->arena);
    free(graph);
}

/* A new graph, and the one thing that it is made from. */
typedef struct {
    Graph *graph;
    const Graph *original;
    const char *path, *text;
    size_t size;
} Making;

static void read_graph(Arena *scratch, void *context) {
    const Making *making = context;
    Yaml yaml = making->path ? yaml_from_file(scratch, making->path)
                             : yaml_from_text(scratch, "<text>", making->text, making->size);
    graph_read_text(making->graph, &yaml);
}

static void fill_graph(void *context) {
    Making *making = context;
    if (!making->original) {
        arena_with_scratch(&making->graph->arena, read_graph, making);
        return;
    }
    control_copy(&making->graph->control, &making->original->control);
    graph_copy(making->graph, making->original);
}

static HeddleStatus make_graph(Making making, HeddleGraph **out) {
    USE_DEFAULT_FLOAT_MODE();
    TRY(heddle_graph_create(out));
    making.graph = *out;
    HeddleStatus status = arena_run(&making.graph->arena, fill_graph, &making);
    if (status != HEDDLE_OK) {
        heddle_graph_destroy(*out);
        *out = NULL;
    }
    return status;
}

HeddleStatus heddle_graph_copy(const HeddleGraph *graph, HeddleGraph **out) {
    REQUIRE(graph && out);
    return make_graph((Making){.original = graph}, out);
}

HeddleStatus heddle_graph_read_file(const char *path, HeddleGraph **out) {
    REQUIRE(path && out);
    return make_graph((Making){.path = path}, out);
}

HeddleStatus heddle_graph_read_text(const char *text, size_t size, HeddleGraph **out) {
    REQUIRE(text && out);
    return make_graph((Making){.text = text, .size = size}, out);
}

/* A question to a graph, which it leaves alone. The answer is in memory that the caller frees. */
typedef struct {
    Arena arena;
    const Graph *graph;
    HeddleGraphForm form;
    const char *pass;
    void *answer;
    size_t count;
} Query;

static void give_answer(Query *query, const void *items, size_t count, size_t size) {
    query->answer = calloc(count + 1, size);
    if (!query->answer)
        arena_fail(&query->arena, HEDDLE_NO_MEMORY, "out of memory for %zu bytes", count * size);
    if (count)
        memcpy(query->answer, items, count * size);
    query->count = count;
}

static HeddleStatus run_query(Query *query, void (*job)(void *context)) {
    USE_DEFAULT_FLOAT_MODE();
    HeddleStatus status = arena_run(&query->arena, job, query);
    arena_free(&query->arena);
    return status;
}

static void dump(void *context) {
    Query *query = context;
    Text text = {.arena = &query->arena};
    if (query->form == HEDDLE_GRAPH_DOT)
        graph_write_dot(&text, query->graph);
    else
        graph_write_text(&text, query->graph);
    give_answer(query, text.chars.at, text.chars.count, 1);
}

HeddleStatus heddle_graph_dump(const HeddleGraph *graph, HeddleGraphForm form, char **text) {
    REQUIRE(graph && text);
    if (form != HEDDLE_GRAPH_TEXT && form != HEDDLE_GRAPH_DOT)
        return fail(HEDDLE_INVALID, "%d is no HeddleGraphForm", (int)form);
    Query query = {.graph = graph, .form = form};
    HeddleStatus status = run_query(&query, dump);
    *text = query.answer;
    return status;
}

static void list_redundant_edges(void *context) {
    Query *query = context;
    EdgeList edges = simplify_list_edges(&query->graph->control, query->pass, &query->arena);
    give_answer(query, edges.at, edges.count, sizeof(HeddleEdge));
}

HeddleStatus heddle_graph_redundant_edges(const HeddleGraph *graph, const char *pass,
                                          HeddleEdge **edges, size_t *count) {
    REQUIRE(graph && pass && edges && count);
    Query query = {.graph = graph, .pass = pass};
    HeddleStatus status = run_query(&query, list_redundant_edges);
    *edges = query.answer;
    *count = query.count;
    return status;
}

/* A change to a graph. */
typedef struct {
    ControlGraph *control;
    const char *name; /* of a node or a pass */
    OpKind kind;
    HeddleEdgeInfo edge;
    uint32_t added;
} Edit;

static void add_node(void *context) {
    Edit *edit = context;
    const char *name = edit->name ? arena_string(edit->control->arena, edit->name) : NULL;
    edit->added = control_add_node(edit->control, edit->kind, name).index;
}

HeddleStatus heddle_graph_add_node(HeddleGraph *graph, const char *kind, const char *name,
                                   HeddleNode *out) {
    REQUIRE(graph && kind);
    Edit edit = {.control = &graph->control, .name = name};
    TRY(op_kind_from_name(kind, &edit.kind));
    if (name)
        TRY(control_check_name(name));
    TRY(arena_run(&graph->arena, add_node, &edit));
    if (out)
        out->index = edit.added;
    return HEDDLE_OK;
}

static void add_edge(void *context) {
    Edit *edit = context;
    NodeId from = {edit->edge.from.index}, to = {edit->edge.to.index};
    edit->added = control_add_edge(edit->control, (EdgeKind)edit->edge.kind, from, to).index;
    edit->control->edges.at[edit->added].distance = (uint16_t)edit->edge.distance;
}

HeddleStatus heddle_graph_add_edge(HeddleGraph *graph, HeddleEdgeInfo edge, HeddleEdge *out) {
    REQUIRE(graph);
    if ((unsigned)edge.kind >= EDGE_KIND_COUNT)
        return fail(HEDDLE_INVALID, "%d is no HeddleEdgeKind", (int)edge.kind);
    if ((edge.kind == HEDDLE_EDGE_CARRIED) != (edge.distance > 0) || edge.distance > UINT16_MAX)
        return fail(HEDDLE_INVALID,
                    "a %s edge cannot have distance %u: a Carried edge has 1 to %d, others 0",
                    edge_kind_name((EdgeKind)edge.kind), edge.distance, UINT16_MAX);
    TRY(control_check_node(&graph->control, (NodeId){edge.from.index}));
    TRY(control_check_node(&graph->control, (NodeId){edge.to.index}));
    Edit edit = {.control = &graph->control, .edge = edge};
    TRY(arena_run(&graph->arena, add_edge, &edit));
    if (out)
        out->index = edit.added;
    return HEDDLE_OK;
}

static void run_pass(void *context) {
    const Edit *edit = context;
    simplify_run_pass(edit->control, edit->name);
}

HeddleStatus heddle_graph_run_pass(HeddleGraph *graph, const char *pass) {
    REQUIRE(graph && pass);
    return arena_run(&graph->arena, run_pass, &(Edit){.control = &graph->control, .name = pass});
}

HeddleStatus heddle_graph_remove_node(HeddleGraph *graph, HeddleNode node) {
    REQUIRE(graph);
    TRY(control_check_node(&graph->control, (NodeId){node.index}));
    control_remove_node(&graph->control, (NodeId){node.index});
    return HEDDLE_OK;
}

HeddleStatus heddle_graph_remove_edge(HeddleGraph *graph, HeddleEdge edge) {
    REQUIRE(graph);
    TRY(control_check_edge(&graph->control, (EdgeId){edge.index}));
    control_remove_edge(&graph->control, (EdgeId){edge.index});
    return HEDDLE_OK;
}

HeddleStatus heddle_graph_node(const HeddleGraph *graph, HeddleNode node, HeddleNodeInfo *out) {
    REQUIRE(graph && out);
    TRY(control_check_node(&graph->control, (NodeId){node.index}));
    const ControlNode *at = &graph->control.nodes.at[node.index];
    *out = (HeddleNodeInfo){op_kind_name(at->kind), at->name};
    return HEDDLE_OK;
}

HeddleStatus heddle_graph_edge(const HeddleGraph *graph, HeddleEdge edge, HeddleEdgeInfo *out) {
    REQUIRE(graph && out);
    TRY(control_check_edge(&graph->control, (EdgeId){edge.index}));
    const ControlEdge *at = &graph->control.edges.at[edge.index];
    *out = (HeddleEdgeInfo){at->kind, {at->from.index}, {at->to.index}, at->distance};
    return HEDDLE_OK;
}

HeddleStatus heddle_graph_find_node(const HeddleGraph *graph, const char *name, HeddleNode *out) {
    REQUIRE(graph && name && out);
    EACH_NODE (node, &graph->control) {
        const char *own = graph->control.nodes.at[node.index].name;
        if (own && strcmp(own, name) == 0) {
            out->index = node.index;
            return HEDDLE_OK;
        }
    }
    return fail(HEDDLE_INVALID, "there is no node '%.160s'", name);
}

HeddleNode heddle_graph_next_node(const HeddleGraph *graph, HeddleNode after) {
    for (size_t next = (size_t)after.index + 1; graph && next < graph->control.nodes.count; next++)
        if (!graph->control.nodes.at[next].removed)
            return (HeddleNode){next};
    return (HeddleNode){0};
}

HeddleEdge heddle_graph_next_edge(const HeddleGraph *graph, HeddleEdge after) {
    for (size_t next = (size_t)after.index + 1; graph && next < graph->control.edges.count; next++)
        if (!graph->control.edges.at[next].removed)
            return (HeddleEdge){next};
    return (HeddleEdge){0};
}
