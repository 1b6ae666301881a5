#include "graph/control_dot.h"

#include "graph/quoting.h"

#include <string.h>

/* Body 2n is node n's, 2n + 1 its else body, and 0 the outside. */
typedef struct {
    NodeId first_member;
    uint32_t depth;
} Body;

typedef struct {
    uint32_t body;
    NodeId next_member;
} Place;

typedef struct {
    Text *text;
    const ControlGraph *graph;
    const ControlNotes *notes;
    Body *bodies;
    Place *places;
} Drawing;

/* A graph that was never verified may put a node in several bodies; it is drawn in the deepest. */
static void place_nodes(Drawing *drawing) {
    const ControlGraph *graph = drawing->graph;
    Body *bodies = drawing->bodies;
    NodeList order = control_order(graph, drawing->text->arena);
    VEC_EACH (node, order) {
        uint32_t *body = &drawing->places[node->index].body;
        EACH_EDGE_IN (id, graph, *node) {
            const ControlEdge *edge = &graph->edges.at[id.index];
            uint32_t offered = edge->kind == EDGE_SEQUENCE
                                   ? drawing->places[edge->from.index].body
                                   : 2 * edge->from.index + (edge->kind == EDGE_ELSE);
            if (edge->kind != EDGE_CARRIED && bodies[offered].depth > bodies[*body].depth)
                *body = offered;
        }
        bodies[2 * node->index].depth = bodies[2 * node->index + 1].depth = bodies[*body].depth + 1;
    }
    for (uint32_t i = order.count; i-- > 0;) {
        Place *place = &drawing->places[order.at[i].index];
        place->next_member = bodies[place->body].first_member;
        bodies[place->body].first_member = order.at[i];
    }
}

static const char *node_style(OpKind kind) {
    switch (kind) {
    case OP_NOP: return "fillcolor=white, color=gray60, fontcolor=gray40";
    case OP_KERNEL:
    case OP_FOR_LOOP:
    case OP_CONDITIONAL: return "fillcolor=\"#cfe2f7\"";
    case OP_MULTIPLY: return "fillcolor=\"#fde3b8\"";
    case OP_WAIT:
    case OP_BARRIER: return "fillcolor=\"#f8d0d0\"";
    case OP_ASSIGN: return "fillcolor=white";
    default: return "fillcolor=\"#d9efd3\"";
    }
}

/* Wide boxes make a wide picture, so a long note is broken after its commas. */
static void add_note(Text *text, const char *note) {
    enum { SHORTEST_LINE = 12 };
    for (char *line = arena_string(text->arena, note), *comma; line;
         line = comma ? comma + 2 : NULL) {
        comma = strstr(line + strnlen(line, SHORTEST_LINE), ", ");
        if (comma)
            comma[1] = '\0';
        text_add(text, "\\n");
        text_add_dot(text, line);
    }
}

static void draw_node(const Drawing *drawing, NodeId node) {
    Text *text = drawing->text;
    const ControlNode *at = &drawing->graph->nodes.at[node.index];
    text_printf(text, "  n%u [shape=box, style=\"rounded,filled\", %s, label=\"", node.index,
                node_style(at->kind));
    text_add_dot(text, control_node_name(drawing->graph, node, text->arena));
    if (at->name && !strstr(at->name, op_kind_name(at->kind)))
        text_printf(text, ": %s", op_kind_name(at->kind));
    if (control_note(drawing->notes, node))
        add_note(text, control_note(drawing->notes, node));
    text_add(text, "\"];\n");
}

static void open_cluster(const Drawing *drawing, uint32_t body) {
    Text *text = drawing->text;
    text_printf(text,
                "  subgraph cluster_body%u { style=\"rounded,filled\"; color=gray55; "
                "fillcolor=%s; labeljust=l; label=\"%s of ",
                body, drawing->bodies[body].depth % 2 ? "gray97" : "gray92",
                body % 2 ? "else body" : "body");
    text_add_dot(text, control_node_name(drawing->graph, (NodeId){body / 2}, text->arena));
    text_add(text, "\";\n");
}

/* Takes the members off their lists, with a stack of its own since nesting has no limit. */
static void draw_bodies(Drawing *drawing) {
    Vec(uint32_t) open = {0};
    vec_push(drawing->text->arena, open, 0);
    while (open.count) {
        uint32_t body = open.at[open.count - 1];
        NodeId node = drawing->bodies[body].first_member;
        if (!node.index) {
            if (--open.count)
                text_add(drawing->text, "  }\n");
            continue;
        }
        uint32_t inner = 2 * node.index + !drawing->bodies[2 * node.index].first_member.index;
        if (drawing->bodies[inner].first_member.index) {
            open_cluster(drawing, inner);
            vec_push(drawing->text->arena, open, inner);
        } else {
            draw_node(drawing, node);
            drawing->bodies[body].first_member = drawing->places[node.index].next_member;
        }
    }
}

static void draw_edge(Text *text, const ControlEdge *edge) {
    text_printf(text, "  n%u -> n%u", edge->from.index, edge->to.index);
    if (edge->kind == EDGE_BODY)
        text_add(text, " [color=\"#1f62b0\", style=dashed, arrowhead=odiamond]");
    else if (edge->kind == EDGE_ELSE)
        text_add(text, " [color=\"#8a3ab0\", fontcolor=\"#8a3ab0\", style=dashed, "
                       "arrowhead=odiamond, label=else]");
    else if (edge->kind == EDGE_CARRIED)
        text_printf(text,
                    " [color=\"#c02020\", fontcolor=\"#c02020\", style=dotted, penwidth=2, "
                    "constraint=false, xlabel=\"i+%u\"]",
                    edge->distance);
    text_add(text, ";\n");
}

void control_add_dot(Text *text, const ControlGraph *graph, const ControlNotes *notes) {
    Drawing drawing = {text, graph, notes,
                       arena_new(text->arena, Body, 2 * (size_t)graph->nodes.count + 1),
                       arena_new(text->arena, Place, graph->nodes.count)};
    place_nodes(&drawing);
    draw_bodies(&drawing);
    EACH_EDGE (edge, graph)
        draw_edge(text, &graph->edges.at[edge.index]);
}

void control_write_dot(Text *text, const ControlGraph *graph) {
    text_add(text, "digraph control {\n  fontname=Helvetica; node [fontname=Helvetica]; "
                   "edge [fontname=Helvetica];\n");
    control_add_dot(text, graph, &graph->notes);
    if (graph->notes.coordinates.count) {
        text_add(text, "  coordinates [shape=note, label=\"");
        VEC_EACH (line, graph->notes.coordinates) {
            text_add_dot(text, *line);
            text_add(text, "\\l");
        }
        text_add(text, "\"];\n");
    }
    text_add(text, "}\n");
}
