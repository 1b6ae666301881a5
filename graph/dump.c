/* A kernel graph in words: a line for each operation and each coordinate edge. */
#include "graph/dump.h"

#include "graph/control_text.h"
#include "support/types.h"

#include <ctype.h>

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
        bool infix = !isalpha((unsigned char)*name), bare = infix && depth == 0;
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

static void add_memory(const Printer *printer, Text *text, OpKind kind, const Operation *access) {
    const Tile *tile = tile_at(printer->graph, access->tile);
    text_printf(text, "%smemory %s", tile->tensor.indices.index ? "indexed " : "",
                tile->tensor.name);
    if (kind == OP_STORE_TILED && !access->access.bytes)
        text_printf(text, "<%dx%d %s>", tile->size[0], tile->size[1], type_name(tile->tensor.type));
}

static void add_buffer(const Printer *printer, Text *text, const char *before, BufferId buffer) {
    if (buffer.index)
        text_printf(text, "%sLDS %s", before, buffer_at(printer->graph, buffer)->name);
}

/* What is written, as in an assignment. */
static void add_destination(const Printer *printer, Text *text, OpKind kind,
                            const Operation *operation) {
    if (kind_has(kind, WRITES_MEMORY) && operation->tile.index)
        add_memory(printer, text, kind, operation);
    else if (operation->result.value.index)
        add_slice(printer, text, operation->result);
    else if (kind_has(kind, WRITES_LDS) && operation->buffer.index)
        add_buffer(printer, text, "", operation->buffer);
    else if (kind == OP_READ_SCALAR && operation->scalar.dim.index)
        text_add(text, graph_dim_name(printer->graph, operation->scalar.dim, printer->arena));
    else
        return;
    bool adds = kind == OP_ATOMIC_ADD || (kind == OP_MULTIPLY && !operation->multiply.overwrites);
    text_add(text, adds ? " +=" : " =");
}

static void add_sources(const Printer *printer, Text *text, OpKind kind,
                        const Operation *operation) {
    bool has_formula = kind == OP_ASSIGN || kind == OP_REDUCE;
    int shown = 0;
    if (kind == OP_MULTIPLY)
        add_buffer(printer, text, " ", operation->multiply.buffers[0]);
    EACH_OPERAND (operand, operation) {
        if (has_formula && printer->detail == DETAIL_BRIEF)
            break;
        bool is_b = kind == OP_MULTIPLY && operand == &operation->operands[MULTIPLY_B];
        text_add(text, is_b ? " * " : shown++ ? ", " : has_formula ? ", of " : " ");
        add_slice(printer, text, *operand);
    }
    if (kind == OP_MULTIPLY)
        add_buffer(printer, text, " * ", operation->multiply.buffers[1]);
    if (operation->tile.index && kind_has(kind, READS_MEMORY)) {
        text_add(text, " ");
        add_memory(printer, text, kind, operation);
    }
    if (!kind_has(kind, WRITES_LDS))
        add_buffer(printer, text, " ", operation->buffer);
}

/* Briefly: only the dimensions that the access is mapped to. */
static void add_access(const Printer *printer, Text *text, const Access *access) {
    const Address *address = &access->address;
    const ExprId mapped[] = {address->offset, address->lds_offset};
    if (access->bytes)
        text_printf(text, ", %d bytes%s", access->bytes, access->transposed ? " transposed" : "");
    if (printer->detail != DETAIL_FULL) {
        for (int i = 0, shown = 0; i < 2; i++)
            if (expr_at(&printer->graph->exprs, mapped[i])->op == EXPR_INDEX)
                add_labelled(printer, text, shown++ ? " and " : ", at ", mapped[i]);
        return;
    }
    add_labelled(printer, text, ", base ", address->base);
    add_labelled(printer, text, ", offset ", address->offset);
    add_labelled(printer, text, ", limit ", address->limit);
    add_labelled(printer, text, ", if ", address->guard);
    add_labelled(printer, text, ", LDS offset ", address->lds_offset);
    add_labelled(printer, text, ", in lanes with ", address->active);
}

static void add_sync(const Printer *printer, Text *text, OpKind kind, const Sync *sync) {
    static const char *const names[] = {
        "LDS",   "memory", "release",    "acquire",    "warpgroup", "cluster", "reset",
        "phase", "bytes",  "multiplies", "TMA stores", "registers", "kernels"};
    if (sync->kind != SYNC_LDS)
        text_printf(text, " (%s)", names[sync->kind]);
    else if (kind == OP_WAIT)
        text_printf(text, "for LDS%s%s", sync->handover.reads ? " reads" : "",
                    sync->handover.writes ? " writes" : "");
    add_labelled(printer, text, " ", sync->value);
    if (sync->pending)
        text_printf(text, ", %d left", sync->pending);
}

const char *graph_describe(const Graph *graph, NodeId node, Detail detail, Arena *arena) {
    const Operation *operation = operation_at(graph, node);
    const Printer *printer = &(Printer){graph, arena, detail, operation};
    OpKind kind = kind_of(graph, node);
    Text text = {.arena = arena};
    if (kind == OP_KERNEL)
        text_printf(&text, "%s, %d waves", graph->name, graph->waves[0] * graph->waves[1]);
    add_destination(printer, &text, kind, operation);
    if (kind == OP_FOR_LOOP && operation->loop.counter.index) {
        text_add(&text, graph_dim_name(graph, operation->loop.counter, arena));
        add_labelled(printer, &text, " below ", operation->loop.count);
    } else if (kind == OP_CONDITIONAL) {
        add_labelled(printer, &text, " ", operation->conditional.condition);
    } else if (kind == OP_ASSIGN) {
        add_labelled(printer, &text, " ", operation->assign.formula);
    } else if (kind == OP_REDUCE) {
        text_printf(&text, " %s along axis %d", expr_op_name(operation->reduce.combine),
                    operation->reduce.axis);
        add_labelled(printer, &text, " of ", operation->reduce.formula);
    }
    add_sources(printer, &text, kind, operation);
    if (kind_payload(kind) == PAYLOAD_SYNC)
        add_sync(printer, &text, kind, &operation->sync);
    else if (kind_payload(kind) == PAYLOAD_ACCESS)
        add_access(printer, &text, &operation->access);
    for (int i = 0; kind_payload(kind) == PAYLOAD_TMA && detail == DETAIL_FULL && i < 3; i++)
        add_labelled(printer, &text, i ? ", " : ", from ", operation->tma.corner[i]);
    if (operation->distance && kind != OP_BARRIER)
        text_printf(&text, ", step %+d", operation->distance);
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
