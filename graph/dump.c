/* An operation in a few words. */
#include "graph/dump.h"

#include "graph/text/expr_text.h"
#include "graph/text/fields.h"
#include "support/types.h"

/* Deeper parts of an expression are elided, so that a label stays a line. */
enum { SHOWN_DEPTH = 2 };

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

static const char *value_name(const Printer *printer, ValueId value) {
    return value.index ? arena_printf(printer->arena, "%s%d", value_at(printer->graph, value)->name,
                                      value.index)
                       : NULL;
}

static const char *name_part(void *context, ExprId id, int depth) {
    const Printer *printer = context;
    const Expr *node = expr_at(&printer->graph->exprs, id);
    if (node->op == EXPR_INDEX)
        return graph_dim_name(printer->graph, (DimId){(uint32_t)node->value}, printer->arena);
    if (node->op == EXPR_OPERAND)
        return value_name(printer, printer->operation->operands[node->value].value);
    if (node->op == EXPR_ARGUMENT)
        return graph_pointer_name(printer->graph, id);
    if (depth >= SHOWN_DEPTH && node->op != EXPR_CONSTANT)
        return "...";
    return expr_operand_count(node->op) == 3
               ? arena_printf(printer->arena, "%s(...)", expr_op_name(node->op))
               : NULL;
}

static void add_labelled(const Printer *printer, Text *text, const char *label, ExprId expr) {
    if (!expr.index)
        return;
    Printer context = *printer;
    text_add(text, label);
    expr_write(text, &printer->graph->exprs, expr, name_part, &context);
}

static void add_slice(const Printer *printer, Text *text, Slice slice) {
    const Value *value = value_at(printer->graph, slice.value);
    text_add(text, value_name(printer, slice.value));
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
    text_add(text, adds ? " +=" : kind == OP_ATOMIC_MAX ? " max=" : " =");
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

/* Only the dimensions that the access is mapped to. */
static void add_access(const Printer *printer, Text *text, const Access *access) {
    const Address *address = &access->address;
    const ExprId mapped[] = {address->offset, address->lds_offset};
    if (access->bytes)
        text_printf(text, ", %d bytes%s", access->bytes, access->transposed ? " transposed" : "");
    for (int i = 0, shown = 0; i < 2; i++)
        if (expr_at(&printer->graph->exprs, mapped[i])->op == EXPR_INDEX)
            add_labelled(printer, text, shown++ ? " and " : ", at ", mapped[i]);
}

static void add_sync(const Printer *printer, Text *text, OpKind kind, const Sync *sync) {
    if (sync->kind != SYNC_LDS)
        text_printf(text, "%s%s", text->chars.count ? ": " : "", sync_kind_name(sync->kind));
    else if (kind == OP_WAIT)
        text_printf(text, "for LDS%s%s", sync->handover.reads ? " reads" : "",
                    sync->handover.writes ? " writes" : "");
    if (expr_at(&printer->graph->exprs, sync->value)->op == EXPR_CONSTANT)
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
        text_printf(&text, "%s, %d waves", graph->name, graph_waves(graph));
    add_destination(printer, &text, kind, operation);
    if (kind == OP_FOR_LOOP && operation->loop.counter.index) {
        text_add(&text, graph_dim_name(graph, operation->loop.counter, arena));
        add_labelled(printer, &text, " below ", operation->loop.count);
    } else if (kind == OP_CONDITIONAL) {
        int64_t holds;
        if (!expr_is_constant(&graph->exprs, operation->conditional.condition, &holds) || !holds)
            add_labelled(printer, &text, " ", operation->conditional.condition);
        if (operation->conditional.one_lane)
            text_add(&text, text.chars.count ? ", one lane" : "one lane");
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
    if (operation->distance && kind != OP_BARRIER)
        text_printf(&text, ", step %+d", operation->distance);
    return text.chars.count ? text.chars.at + (text.chars.at[0] == ' ') : NULL;
}
