/* A kernel graph for Graphviz: the control graph, the coordinate graph and a key. */
#include "graph/dump.h"

#include "graph/control_dot.h"
#include "graph/outline.h"
#include "graph/quoting.h"
#include "graph/text/fields.h"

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

/* A dimension whose index is always 0 would only clutter the picture. */
static bool varies(const Graph *graph, DimId dim) {
    return dim.index && expr_at(&graph->exprs, index_of(graph, dim))->op != EXPR_CONSTANT;
}

static void add_dim(Text *text, const Graph *graph, DimId id, bool *drawn) {
    const Dim *dim = dim_at(&graph->coordinates, id);
    if (drawn[id.index])
        return;
    drawn[id.index] = true;
    text_printf(text, "  d%u [style=\"%s\", label=\"", id.index,
                dim->kind == DIM_DERIVED ? "rounded" : "rounded,bold,filled");
    text_add_dot(text, graph_dim_name(graph, id, text->arena));
    if (dim->size && dim->size <= UINT16_MAX)
        text_printf(text, "\\n< %lld", (long long)dim->size);
    text_add(text, "\"];\n");
}

static void add_hyperedge(Text *text, const Graph *graph, uint32_t number, bool *drawn) {
    static const char *const colours[] = {"lightblue", "khaki",  "palegreen",
                                          "plum",      "gray90", "salmon"};
    const CoordinateEdge *edge = &graph->coordinates.edges.at[number];
    bool any = false;
    for (int i = 0; i < MAX_EDGE_DIMS; i++)
        if (varies(graph, edge->outputs[i])) {
            add_dim(text, graph, edge->outputs[i], drawn);
            text_printf(text, "  e%u -> d%u;\n", number, edge->outputs[i].index);
            any = true;
        }
    for (int i = 0; any && i < MAX_EDGE_DIMS; i++)
        if (varies(graph, edge->inputs[i])) {
            add_dim(text, graph, edge->inputs[i], drawn);
            text_printf(text, "  d%u -> e%u [arrowhead=none];\n", edge->inputs[i].index, number);
        }
    if (any)
        text_printf(text, "  e%u [style=filled, penwidth=0, fillcolor=%s, label=%s];\n", number,
                    colours[edge->kind], coordinate_edge_name(edge->kind));
}

static void add_coordinates(Text *text, const Graph *graph) {
    bool *drawn = arena_new(text->arena, bool, graph->coordinates.dims.count);
    text_add(text, "subgraph cluster_coordinates {\n"
                   "  label=<<b>Coordinate graph</b>: from the hardware toward memory>;\n"
                   "  node [shape=box]; edge [color=gray35];\n");
    for (uint32_t number = 0; number < graph->coordinates.edges.count; number++)
        add_hyperedge(text, graph, number, drawn);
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
        "  nodesep=0.15; ranksep=0.3;\n"
        "  fontname=Helvetica; fontsize=12;\n"
        "  node [fontname=Helvetica, fontsize=11, height=0.2, width=0.4, margin=\"0.08,0.04\"];\n"
        "  edge [fontname=Helvetica, fontsize=10, arrowsize=0.7];\n");
    add_control(text, graph);
    add_coordinates(text, graph);
    text_add(text, "}\n");
}
