/* A kernel graph in words: a line for each operation and each coordinate edge. */
#include "graph/dump.h"

#include "graph/control_text.h"
#include "support/types.h"

/* Deeper parts of an expression are elided, so that a label stays a line. */
enum { FULL_DEPTH = 8, SHORT_DEPTH = 2 };

typedef struct {
    const Graph *graph;
    Arena *arena;
    Detail detail;
    const Operation *operation; /* whose operands an expression may mention */
} Printer;

const char *graph_dim_name(const Graph *graph, DimId id, Arena *arena) {
    const Dim *dim = dim_at(&graph->coordinates, id);
    bool unique = dim->kind != DIM_DERIVED && dim->kind != DIM_ELEMENT;
    return unique ? dim->name : arena_printf(arena, "%s%u", dim->name, id.index);
}

static void add_value(const Printer *printer, Text *text, ValueId value) {
    text_printf(text, "%s%d", value_at(printer->graph, value)->name, value.index);
}

static void add_leaf(const Printer *printer, Text *text, ExprId id) {
    const Expr *leaf = expr_at(&printer->graph->exprs, id);
    if (leaf->op == EXPR_INDEX)
        text_add(text,
                 graph_dim_name(printer->graph, (DimId){(uint32_t)leaf->value}, printer->arena));
    else if (leaf->op == EXPR_OPERAND && printer->operation)
        add_value(printer, text, printer->operation->operands[leaf->value].value);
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
    } else if (depth == (printer->detail == DETAIL_FULL ? FULL_DEPTH : SHORT_DEPTH)) {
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
    add_value(printer, text, slice.value);
    if (slice.count)
        text_printf(text, "[%d:%d]", slice.first, slice.first + slice.count);
    else
        text_printf(text, "<%dx%d %s>", value->size[0], value->size[1], type_name(value->type));
}

static void add_memory(const Printer *printer, Text *text, const Operation *access) {
    const Tile *tile = tile_at(printer->graph, access->tile);
    text_printf(text, "memory %s", tile->tensor.name);
    if (access->operands[0].value.index && !access->access_bytes)
        text_printf(text, "<%dx%d %s>", tile->size[0], tile->size[1], type_name(tile->tensor.type));
}

/* What is written, as in an assignment. */
static void add_destination(const Printer *printer, Text *text, OpKind kind,
                            const Operation *operation) {
    if (operation->result.value.index)
        add_slice(printer, text, operation->result);
    else if (kind_writes_lds(kind) && operation->buffer.index)
        text_printf(text, "LDS %s", buffer_at(printer->graph, operation->buffer)->name);
    else if (kind != OP_PREFETCH && operation->tile.index)
        add_memory(printer, text, operation);
    else
        return;
    text_add(text, kind == OP_MULTIPLY && !operation->overwrites ? " +=" : " =");
}

static void add_sources(const Printer *printer, Text *text, OpKind kind,
                        const Operation *operation) {
    const Graph *graph = printer->graph;
    bool listed = kind != OP_ASSIGN || printer->detail != DETAIL_BRIEF;
    for (int i = 0, shown = 0; listed && i < MAX_OPERANDS; i++)
        if (operation->operands[i].value.index) {
            const char *between = kind == OP_MULTIPLY && i == MULTIPLY_B ? " * " : ", ";
            text_add(text, shown++ ? between : kind == OP_ASSIGN ? ", of " : " ");
            add_slice(printer, text, operation->operands[i]);
        }
    if (operation->tile.index &&
        (kind == OP_LOAD_TILED || kind == OP_COPY_TO_LDS || kind == OP_PREFETCH)) {
        text_add(text, " ");
        add_memory(printer, text, operation);
    }
    if (operation->buffer.index && !kind_writes_lds(kind))
        text_printf(text, " LDS %s", buffer_at(graph, operation->buffer)->name);
    if (operation->other_buffer.index)
        text_printf(text, kind == OP_MULTIPLY ? " * LDS %s" : ", counted in %s",
                    buffer_at(graph, operation->other_buffer)->name);
}

/* Briefly: only the dimensions that the access is tied to. */
static void add_address(const Printer *printer, Text *text, const Address *address) {
    const ExprId tied[] = {address->offset, address->lds_offset};
    if (printer->detail != DETAIL_FULL) {
        for (int i = 0, shown = 0; i < 2; i++)
            if (expr_at(&printer->graph->exprs, tied[i])->op == EXPR_INDEX)
                add_labelled(printer, text, shown++ ? " and " : ", at ", tied[i]);
        return;
    }
    add_labelled(printer, text, ", base ", address->base);
    add_labelled(printer, text, ", offset ", address->offset);
    add_labelled(printer, text, ", limit ", address->limit);
    add_labelled(printer, text, ", if ", address->guard);
    add_labelled(printer, text, ", LDS offset ", address->lds_offset);
    add_labelled(printer, text, " and ", address->other_lds_offset);
    add_labelled(printer, text, ", in lanes with ", address->active);
    for (int i = 0; i < 3; i++)
        add_labelled(printer, text, i ? ", " : ", box at ", address->corner[i]);
}

static const char *const sync_names[] = {"workgroup", "group",  "cluster",    "reset",
                                         "phase",     "bytes",  "multiplies", "copies out",
                                         "registers", "kernels"};

const char *graph_describe(const Graph *graph, NodeId node, Detail detail, Arena *arena) {
    const Operation *operation = operation_at(graph, node);
    const Printer *printer = &(Printer){graph, arena, detail, operation};
    OpKind kind = kind_of(graph, node);
    Text text = {.arena = arena};
    if (kind == OP_KERNEL)
        text_printf(&text, "%s, %d waves", graph->name, graph->waves[0] * graph->waves[1]);
    if (kind == OP_FOR_LOOP && operation->counter.index)
        text_printf(&text, "%s below", graph_dim_name(graph, operation->counter, arena));
    add_destination(printer, &text, kind, operation);
    add_labelled(printer, &text, " ", operation->expr);
    add_sources(printer, &text, kind, operation);
    if (operation->access_bytes)
        text_printf(&text, ", %d bytes%s", operation->access_bytes,
                    operation->transposed ? " transposed" : "");
    if (operation->sync)
        text_printf(&text, " (%s)", sync_names[operation->sync]);
    else if (kind == OP_WAIT)
        text_printf(&text, "for LDS%s%s", operation->waits_for.reads ? " reads" : "",
                    operation->waits_for.writes ? " writes" : "");
    if (operation->distance && kind != OP_BARRIER)
        text_printf(&text, ", step %+d", operation->distance);
    add_address(printer, &text, &operation->address);
    return text.chars.count ? text.chars.at + (text.chars.at[0] == ' ') : NULL;
}

const char *coordinate_edge_name(CoordinateEdgeKind kind) {
    static const char *const names[] = {"Tile",  "Flatten",     "Join",
                                        "Split", "PassThrough", "Swizzle"};
    return names[kind];
}

static const char *describe_edge(const Printer *printer, const CoordinateEdge *edge) {
    Text text = {.arena = printer->arena};
    text_printf(&text, "%s:", coordinate_edge_name(edge->kind));
    for (int i = 0; i < MAX_EDGE_DIMS && edge->outputs[i].index; i++) {
        text_printf(&text, "%s %s = ", i ? "," : "",
                    graph_dim_name(printer->graph, edge->outputs[i], printer->arena));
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
        vec_push(printer->arena, notes.operations,
                 live ? graph_describe(graph, node, DETAIL_FULL, printer->arena) : NULL);
    }
    VEC_EACH (edge, graph->coordinates.edges)
        vec_push(printer->arena, notes.coordinates, describe_edge(printer, edge));
    return notes;
}

void graph_write_text(Text *text, const Graph *graph) {
    ControlNotes notes = graph->kernel.index
                             ? take_notes(&(Printer){graph, text->arena, .detail = DETAIL_FULL})
                             : graph->control.notes;
    control_write(text, &graph->control, &notes);
}
