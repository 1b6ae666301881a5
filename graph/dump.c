#include "graph/dump.h"

#include "graph/control_dot.h"
#include "graph/control_text.h"
#include "graph/quoting.h"
#include "support/types.h"

/* Deeper parts of an expression are elided, so that a label stays a line. */
enum { TEXT_DEPTH = 8, DOT_DEPTH = 2 };

typedef struct {
    const Graph *graph;
    Arena *arena;
    int depth;
} Printer;

static const char *dim_name(const Printer *printer, DimId id) {
    const Dim *dim = dim_at(&printer->graph->coordinates, id);
    bool unique = dim->kind != DIM_DERIVED && dim->kind != DIM_ELEMENT;
    return unique ? dim->name : arena_printf(printer->arena, "%s%u", dim->name, id.index);
}

static void add_leaf(const Printer *printer, Text *text, ExprId id) {
    const Expr *leaf = expr_at(&printer->graph->exprs, id);
    if (leaf->op == EXPR_INDEX)
        text_add(text, dim_name(printer, (DimId){(uint32_t)leaf->value}));
    else if (leaf->op == EXPR_OPERAND)
        text_printf(text, "$%d", (int)leaf->value);
    else if (leaf->op == EXPR_CONSTANT && scalar_is_float(leaf->type))
        text_printf(text, "%g", expr_float_value(leaf));
    else if (leaf->op == EXPR_CONSTANT)
        text_add_integer(text, leaf->value);
    VEC_EACH (argument, printer->graph->arguments)
        if (argument->expr.index == id.index) {
            text_add(text, argument->name);
            return;
        }
}

static void add_expr(const Printer *printer, Text *text, ExprId id, int depth) {
    const Expr *node = expr_at(&printer->graph->exprs, id);
    int count = expr_operand_count(node->op);
    const char *name = expr_op_name(node->op);
    if (count == 0) {
        add_leaf(printer, text, id);
    } else if (node->op == EXPR_CONVERT) {
        add_expr(printer, text, node->operand[0], depth);
    } else if (depth == printer->depth) {
        text_add(text, "...");
    } else {
        bool infix = node->op <= EXPR_LESS, bare = infix && depth == 0;
        text_printf(text, "%s%s", infix ? "" : name, bare ? "" : "(");
        for (int i = 0; i < count; i++) {
            if (i)
                text_printf(text, infix ? " %s " : "%.0s, ", name);
            add_expr(printer, text, node->operand[i], depth + 1);
        }
        text_add(text, bare ? "" : ")");
    }
}

static void add_labelled(const Printer *printer, Text *text, const char *label, ExprId expr) {
    if (!expr.index)
        return;
    text_add(text, label);
    add_expr(printer, text, expr, 0);
}

static void add_slice(const Printer *printer, Text *text, Slice slice) {
    const Value *value = value_at(printer->graph, slice.value);
    text_printf(text, "%s%d", value->name, slice.value.index);
    if (slice.count)
        text_printf(text, "[%d:%d]", slice.first, slice.first + slice.count);
    else
        text_printf(text, "<%dx%d %s>", value->size[0], value->size[1], type_name(value->type));
}

static void add_access(const Printer *printer, Text *text, const Operation *access) {
    const Address *address = &access->address;
    const Tile *tile = tile_at(printer->graph, access->tile);
    if (access->tile.index)
        text_printf(text, " memory %s", tile->tensor.name);
    if (access->operands[0].value.index && access->tile.index && !access->access_bytes)
        text_printf(text, "<%dx%d %s>", tile->size[0], tile->size[1], type_name(tile->tensor.type));
    if (access->buffer.index)
        text_printf(text, " LDS %s", buffer_at(printer->graph, access->buffer)->name);
    if (access->other_buffer.index)
        text_printf(text, " and %s", buffer_at(printer->graph, access->other_buffer)->name);
    if (access->access_bytes)
        text_printf(text, ", %d bytes%s", access->access_bytes,
                    access->transposed ? " transposed" : "");
    if (printer->depth == DOT_DEPTH)
        return;
    add_labelled(printer, text, ", base ", address->base);
    add_labelled(printer, text, ", offset ", address->offset);
    add_labelled(printer, text, ", limit ", address->limit);
    add_labelled(printer, text, ", if ", address->guard);
    add_labelled(printer, text, ", LDS offset ", address->lds_offset);
    add_labelled(printer, text, " and ", address->other_lds_offset);
    for (int i = 0; i < 3; i++)
        add_labelled(printer, text, i ? ", " : ", box at ", address->corner[i]);
}

static const char *const sync_names[] = {"workgroup", "group",      "cluster",    "reset",  "phase",
                                         "bytes",     "multiplies", "copies out", "kernels"};

static const char *describe_operation(const Printer *printer, NodeId node) {
    const Graph *graph = printer->graph;
    const Operation *operation = operation_at(graph, node);
    OpKind kind = kind_of(graph, node);
    Text text = {.arena = printer->arena};
    if (kind == OP_KERNEL)
        text_printf(&text, "%s, %d waves", graph->name, graph->waves[0] * graph->waves[1]);
    if (kind == OP_FOR_LOOP)
        text_printf(&text, "%s below", dim_name(printer, operation->counter));
    if (operation->result.value.index) {
        add_slice(printer, &text, operation->result);
        text_add(&text, kind == OP_MULTIPLY && !operation->overwrites ? " +=" : " =");
    }
    add_labelled(printer, &text, " ", operation->expr);
    for (int i = 0, shown = 0; i < MAX_OPERANDS; i++)
        if (operation->operands[i].value.index) {
            text_add(&text, shown++ ? ", " : kind == OP_ASSIGN ? " of " : " ");
            add_slice(printer, &text, operation->operands[i]);
        }
    if (operation->tile.index || operation->buffer.index)
        add_access(printer, &text, operation);
    if (operation->sync)
        text_printf(&text, " (%s)", sync_names[operation->sync]);
    else if (kind == OP_WAIT)
        text_printf(&text, "for LDS%s%s", operation->waits_for.reads ? " reads" : "",
                    operation->waits_for.writes ? " writes" : "");
    if (operation->lead && kind != OP_BARRIER)
        text_printf(&text, ", step %+d", operation->lead);
    return text.chars.count ? text.chars.at + (text.chars.at[0] == ' ') : NULL;
}

const char *graph_describe(const Graph *graph, NodeId node, Arena *arena) {
    return describe_operation(&(Printer){graph, arena, DOT_DEPTH}, node);
}

static const char *const edge_kinds[] = {"Tile",  "Flatten",     "Join",
                                         "Split", "PassThrough", "Swizzle"};

static const char *describe_edge(const Printer *printer, const CoordinateEdge *edge) {
    Text text = {.arena = printer->arena};
    text_printf(&text, "%s:", edge_kinds[edge->kind]);
    for (int i = 0; i < MAX_EDGE_DIMS && edge->outputs[i].index; i++) {
        text_printf(&text, "%s %s = ", i ? "," : "", dim_name(printer, edge->outputs[i]));
        add_expr(printer, &text, dim_at(&printer->graph->coordinates, edge->outputs[i])->definition,
                 0);
    }
    return text_string(&text);
}

static ControlNotes take_notes(const Printer *printer) {
    const Graph *graph = printer->graph;
    ControlNotes notes = {0};
    for (NodeId node = {0}; node.index < graph->operations.count; node.index++) {
        bool live = node.index && !graph->control.nodes.at[node.index].removed;
        vec_push(printer->arena, notes.operations, live ? describe_operation(printer, node) : NULL);
    }
    VEC_EACH (edge, graph->coordinates.edges)
        vec_push(printer->arena, notes.coordinates, describe_edge(printer, edge));
    return notes;
}

void graph_write_text(Text *text, const Graph *graph) {
    ControlNotes notes = graph->kernel.index
                             ? take_notes(&(Printer){graph, text->arena, TEXT_DEPTH})
                             : graph->control.notes;
    control_write(text, &graph->control, &notes);
}

/* A dimension whose index is always 0 would only clutter the picture. */
static bool is_drawn(const Graph *graph, DimId dim) {
    return dim.index && expr_at(&graph->exprs, index_of(graph, dim))->op != EXPR_CONSTANT;
}

static void add_coordinates_dot(const Printer *printer, Text *text) {
    static const char *const colours[] = {"lightblue", "khaki",  "palegreen",
                                          "plum",      "gray90", "salmon"};
    const Coordinates *coordinates = &printer->graph->coordinates;
    for (DimId id = {1}; id.index < coordinates->dims.count; id.index++) {
        const Dim *dim = dim_at(coordinates, id);
        if (!is_drawn(printer->graph, id))
            continue;
        text_printf(text, "d%u [shape=ellipse, style=\"%s\", label=\"", id.index,
                    dim->kind == DIM_DERIVED ? "solid" : "bold,filled");
        text_add_dot(text, dim_name(printer, id));
        if (dim->size && dim->size <= UINT16_MAX)
            text_printf(text, "\\n%lld", (long long)dim->size);
        text_add(text, "\"];\n");
    }
    for (uint32_t e = 0; e < coordinates->edges.count; e++) {
        const CoordinateEdge *edge = &coordinates->edges.at[e];
        bool drawn = false;
        for (int i = 0; i < MAX_EDGE_DIMS; i++)
            if (is_drawn(printer->graph, edge->outputs[i])) {
                text_printf(text, "e%u -> d%u;\n", e, edge->outputs[i].index);
                drawn = true;
            }
        for (int i = 0; drawn && i < MAX_EDGE_DIMS; i++)
            if (is_drawn(printer->graph, edge->inputs[i]))
                text_printf(text, "d%u -> e%u [arrowhead=none];\n", edge->inputs[i].index, e);
        if (drawn)
            text_printf(text,
                        "e%u [shape=box, style=filled, height=0.2, fillcolor=%s, label=%s];\n", e,
                        colours[edge->kind], edge_kinds[edge->kind]);
    }
}

void graph_write_dot(Text *text, const Graph *graph) {
    if (!graph->kernel.index) {
        control_write_dot(text, &graph->control);
        return;
    }
    Printer printer = {graph, text->arena, DOT_DEPTH};
    ControlNotes notes = take_notes(&printer);
    text_add(text, "digraph kernel {\nsubgraph cluster_control {\nlabel=\"Control graph\";\n");
    control_add_dot(text, &graph->control, &notes);
    text_add(text, "}\nsubgraph cluster_coordinates {\nlabel=\"Coordinate graph\";\n");
    add_coordinates_dot(&printer, text);
    text_add(text, "}\n}\n");
}
