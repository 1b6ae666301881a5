/* A kernel graph for Graphviz: the control graph, the coordinate graph and a key. */
#include "graph/dump.h"

#include "graph/control_dot.h"
#include "graph/outline.h"
#include "graph/quoting.h"
#include "graph/text/fields.h"
#include "support/integers.h"

#include <string.h>

static void add_control(Text *text, const Graph *graph) {
    Outline outline = graph_outline(graph, text->arena);
    text_printf(text,
                "subgraph cluster_control {\n"
                "  label=<<b>Control graph</b>: %u operations, %u edges<br/>"
                "Sequence \xE2\x86\x92 &nbsp; <font color=\"#1f62b0\">Body - - -</font> &nbsp; "
                "<font color=\"#8a3ab0\">Else - - -</font> &nbsp; "
                "<font color=\"#c02020\">Carried . . .</font>>;\n",
                outline.operation_count, outline.edge_count);
    control_add_dot(text, &outline.control, &outline.control.notes);
    VEC_EACH (pair, outline.returns)
        text_printf(text, "  n%u -> n%u [dir=back];\n", pair->to.index, pair->from.index);
    text_add(text, "}\n");
}

/* Dimensions that follow from the same ones in the same way share a box. */
typedef struct {
    const CoordinateEdge *edge;  /* NULL for the hardware's */
    DimId box;                   /* the first of them; none if the index never changes */
    DimId inputs[MAX_EDGE_DIMS]; /* their boxes */
    int digit, count;
    int64_t size; /* the largest */
} Drawn;

static bool are_alike(const Graph *graph, const Drawn *drawn, DimId first, DimId second) {
    const Dim *x = dim_at(&graph->coordinates, first), *y = dim_at(&graph->coordinates, second);
    const Drawn *a = &drawn[first.index], *b = &drawn[second.index];
    if (x->kind != y->kind || strcmp(x->name, y->name) != 0)
        return false;
    if (!a->edge)
        return x->size == y->size;
    return a->edge->kind == b->edge->kind && a->digit == b->digit &&
           (a->edge->kind != COORDINATE_FLATTEN || x->size == y->size) &&
           memcmp(a->inputs, b->inputs, sizeof a->inputs) == 0;
}

/* So that the time stays linear for any file. */
enum { MAX_SEARCHED = 4096 };

static void find_box(const Graph *graph, Drawn *drawn, DimId id) {
    Drawn *own = &drawn[id.index];
    int inputs = 0;
    for (int i = 0; own->edge && i < MAX_EDGE_DIMS; i++)
        if (drawn[own->edge->inputs[i].index].box.index)
            own->inputs[inputs++] = drawn[own->edge->inputs[i].index].box;
    if (expr_at(&graph->exprs, index_of(graph, id))->op == EXPR_CONSTANT || (own->edge && !inputs))
        return;
    if (own->edge && own->edge->kind == COORDINATE_PASS_THROUGH) {
        own->box = own->inputs[0];
        return;
    }
    own->box = id;
    for (DimId other = {1}; other.index < MIN(id.index, MAX_SEARCHED) && own->box.index == id.index;
         other.index++)
        if (drawn[other.index].count && are_alike(graph, drawn, other, id))
            own->box = other;
    Drawn *first = &drawn[own->box.index];
    first->count++;
    first->size = MAX(first->size, dim_at(&graph->coordinates, id)->size);
}

static void add_box(Text *text, const Graph *graph, DimId id, const Drawn *drawn) {
    static const char *const colours[] = {"lightblue", "khaki",  "palegreen",
                                          "plum",      "gray90", "salmon"};
    text_printf(text, "  d%u [style=\"rounded,filled%s\", fillcolor=%s, label=\"", id.index,
                drawn->edge ? "" : ",bold", drawn->edge ? colours[drawn->edge->kind] : "white");
    if (drawn->edge)
        text_printf(text, "%s", coordinate_edge_name(drawn->edge->kind));
    if (drawn->count > 1)
        text_printf(text, " \xC3\x97%d", drawn->count);
    text_add(text, drawn->edge || drawn->count > 1 ? "\\n" : "");
    text_add_dot(text, graph_dim_name(graph, id, text->arena));
    if (drawn->size && drawn->size <= UINT16_MAX)
        text_printf(text, "\\n< %lld", (long long)drawn->size);
    text_add(text, "\"];\n");
}

static void add_coordinates(Text *text, const Graph *graph) {
    uint32_t count = graph->coordinates.dims.count;
    Drawn *drawn = arena_new(text->arena, Drawn, count);
    bool *is_input = arena_new(text->arena, bool, count);
    VEC_EACH (edge, graph->coordinates.edges)
        for (int i = 0; i < MAX_EDGE_DIMS && edge->outputs[i].index; i++)
            drawn[edge->outputs[i].index] = (Drawn){edge, .digit = i};
    text_add(text, "subgraph cluster_coordinates {\n"
                   "  label=<<b>Coordinate graph</b>: from the hardware toward memory>;\n"
                   "  node [shape=box]; edge [color=gray35];\n");
    for (DimId id = {1}; id.index < count; id.index++) {
        find_box(graph, drawn, id);
        const DimId *inputs = drawn[id.index].inputs;
        for (int i = 0; drawn[id.index].count && i < MAX_EDGE_DIMS && inputs[i].index; i++) {
            text_printf(text, "  d%u -> d%u;\n", inputs[i].index, id.index);
            is_input[inputs[i].index] = true;
        }
    }
    for (DimId id = {1}; id.index < count; id.index++)
        if (drawn[id.index].count && (drawn[id.index].edge || is_input[id.index]))
            add_box(text, graph, id, &drawn[id.index]);
    text_add(text, "}\n");
}

void graph_write_dot(Text *text, const Graph *graph) {
    if (!graph->kernel.index) {
        control_write_dot(text, &graph->control);
        return;
    }
    text_add(
        text,
        "digraph kernel {\n"
        "  nodesep=0.12; ranksep=0.22; outputorder=edgesfirst;\n"
        "  fontname=Helvetica; fontsize=12;\n"
        "  node [fontname=Helvetica, fontsize=11, height=0.2, width=0.4, margin=\"0.08,0.04\"];\n"
        "  edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n");
    add_control(text, graph);
    add_coordinates(text, graph);
    text_add(text, "}\n");
}
