#include "graph/text/kernel_text.h"

#include "graph/control_text.h"
#include "graph/outline.h"
#include "graph/quoting.h"
#include "graph/text/expr_text.h"
#include "graph/text/fields.h"
#include "support/integers.h"

#include <string.h>

/* A deeper part of an expression gets a name, and a deeper body is left to the edges. */
enum { MAX_INLINE_DEPTH = 6, MAX_BODY_DEPTH = 24 };

typedef struct {
    const Graph *graph;
    Arena *arena;
    NameTable tables[SECTION_COUNT];
    NameTable symbols; /* dimensions by their index, then arguments and shared expressions */
    uint32_t symbol_count;
    struct Part {
        const char *name;
        uint32_t uses;
    } *parts; /* by expression */
    ExprNamer *namer;
    ExprId defining;
    uint32_t shared_count;
    Text shared;
    const char **labels;
    Bodies *bodies;
    bool has_edges; /* which the order of the listing does not give */
} Writer;

static void add_scalar(Text *text, const char *scalar) {
    if (strchr(scalar, ',') || !strpbrk(scalar, "0123456789 #$(.+-"))
        text_add_yaml(text, scalar);
    else
        text_add(text, scalar);
}

static void add_key(Text *text, const char *key) {
    text_add(text, "  ");
    add_scalar(text, key);
    text_add(text, ": ");
}

static const char *add_symbol(Writer *writer, const char *name) {
    return name_claim_distinct(&writer->symbols, name, ++writer->symbol_count, writer->arena);
}

static const char *spelled_out(Writer *writer, ExprId id) {
    Text text = {.arena = writer->arena};
    expr_write(&text, &writer->graph->exprs, id, writer->namer, writer);
    return text_string(&text);
}

static const char *count_use(void *context, ExprId id, int depth) {
    (void)depth;
    return ((Writer *)context)->parts[id.index].uses++ ? "" : NULL;
}

static const char *name_part(void *context, ExprId id, int depth) {
    Writer *writer = context;
    const ExprPool *pool = &writer->graph->exprs;
    struct Part *part = &writer->parts[id.index];
    bool is_short = true;
    for (int i = 0; i < 3; i++)
        is_short &= !expr_operand_count(expr_at(pool, expr_at(pool, id)->operand[i])->op);
    if (part->name || is_short || id.index == writer->defining.index ||
        (part->uses < 2 && depth < MAX_INLINE_DEPTH))
        return part->name;
    writer->defining = id;
    const char *definition = spelled_out(writer, id);
    part->name = add_symbol(writer, arena_printf(writer->arena, "e%u", ++writer->shared_count));
    add_key(&writer->shared, part->name);
    text_printf(&writer->shared, "%s\n", definition);
    return part->name;
}

static const char *slice_text(const Writer *writer, Slice slice) {
    const char *name = writer->tables[FIELD_VALUE].names[slice.value.index];
    return slice.count ? arena_printf(writer->arena, "%s %d..%d", name, slice.first,
                                      slice.first + slice.count - 1)
                       : name;
}

/* NULL for a handle that is none. */
static const char *item_text(Writer *writer, const Field *field, const void *item) {
    int64_t number = field_get(field, item);
    switch (field->type) {
    case FIELD_DIM: return writer->symbols.names[number];
    case FIELD_NODE: return writer->labels[number];
    case FIELD_EXPR: return number ? spelled_out(writer, *(const ExprId *)item) : NULL;
    case FIELD_SLICE: return slice_text(writer, *(const Slice *)item);
    case FIELD_NAME: return *(const char *const *)item;
    case FIELD_TARGET: return (*(const Target *const *)item)->name;
    default: break;
    }
    if (field->type < SECTION_COUNT)
        return writer->tables[field->type].names[number];
    if (field->choice && !field->choice((unsigned)number))
        arena_fail(writer->arena, HEDDLE_INTERNAL, "%s %d has no name", field->member, (int)number);
    return field->choice ? field->choice((unsigned)number)
                         : arena_printf(writer->arena, "%lld", (long long)number);
}

static void add_field(Writer *writer, Text *text, const Field *field, const char *at) {
    size_t size = field_item_size(field), count = field->size / size;
    bool is_list = count > 1 || field->type == FIELD_BUFFER_SET;
    while (field->type < FIELD_BUFFER_SET && count > 1 &&
           !field_get(field, at + (count - 1) * size))
        count--;
    text_add(text, is_list ? "[" : "");
    for (size_t i = 0; i < count; i++, at += size) {
        text_add(text, i ? ", " : "");
        if (field->type == FIELD_FLAG) {
            text_add(text, field_get(field, at) ? "true" : "false");
        } else if (field->type == FIELD_BUFFER_SET) {
            for (int64_t bits = field_get(field, at); bits; bits &= bits - 1) {
                add_scalar(text, writer->tables[FIELD_BUFFER].names[log2_of(bits & -bits)]);
                text_add(text, bits & (bits - 1) ? ", " : "");
            }
        } else {
            const char *item = item_text(writer, field, at);
            (item ? add_scalar : text_add)(text, item ? item : "~");
        }
    }
    text_add(text, is_list ? "]" : "");
}

/* Those that differ from `usual`'s, and the end of the line. */
static void add_fields(Writer *writer, Text *text, const Field *fields, Payload payload,
                       const void *record, const void *usual) {
    const char *before = "{";
    for (const Field *field = fields; field->member; field++) {
        const char *at = (const char *)record + field->offset;
        if (!field_applies(field, payload) ||
            memcmp(at, (const char *)usual + field->offset, field->size) == 0)
            continue;
        text_printf(text, "%s%s: ", before, field_key(field));
        add_field(writer, text, field, at);
        before = ", ";
    }
    text_add(text, *before == '{' ? "{}\n" : "}\n");
}

static void add_section(Text *text, const char *key, const Text *lines) {
    if (lines->chars.count)
        text_printf(text, "%s:\n%s", key, text_string(lines));
}

/* Returns where they end. */
static uint32_t add_arguments(Writer *writer, Text *text) {
    uint32_t end = 0;
    VEC_EACH (argument, writer->graph->arguments) {
        const Expr *leaf = expr_at(&writer->graph->exprs, argument->expr);
        const char **name = &writer->parts[argument->expr.index].name;
        if (*name)
            continue;
        *name = add_symbol(writer, argument->name);
        ArgumentRecord usual = usual_argument(leaf->type, end);
        ArgumentRecord record = {leaf->bounds.min, leaf->bounds.max,
                                 expr_alignment(&writer->graph->exprs, argument->expr, INT64_MAX),
                                 (int)leaf->value, leaf->type};
        add_key(text, *name);
        add_fields(writer, text, argument_fields, PAYLOAD_NONE, &record, &usual);
        end = MAX(end, (uint32_t)(record.offset + 4 * scalar_dwords(leaf->type)));
    }
    return end;
}

/* `edge` is the next one that has an output to come. */
static DimRecord dim_record(const Graph *graph, DimId id, const CoordinateEdge **edge) {
    const Dim *dim = dim_at(&graph->coordinates, id);
    DimRecord record = {dim->definition, dim->kind, COORDINATE_SPLIT, .size = dim->size};
    if (dim->kind != DIM_DERIVED) {
        unsigned loops = expr_at(&graph->exprs, dim->index)->varies & VARIES_BY_ANY_LOOP;
        record.depth = loops ? log2_of(loops / VARIES_BY_LOOP) + 1 : usual_dim(dim->kind).depth;
        return record;
    }
    const CoordinateEdge *own = *edge;
    while (own->outputs[record.digit].index != id.index)
        record.digit++;
    *edge += record.digit == 0;
    if (own->kind != COORDINATE_SPLIT && own->kind != COORDINATE_PASS_THROUGH) {
        record.edge = own->kind;
        record.swizzle_group = own->swizzle_group;
        memcpy(record.from, own->inputs, sizeof record.from);
    }
    return record;
}

static void add_dims(Writer *writer, Text *text) {
    const Graph *graph = writer->graph;
    const CoordinateEdge *edge = graph->coordinates.edges.at;
    for (DimId id = {graph->lane.index + 1}; id.index < graph->coordinates.dims.count; id.index++) {
        DimRecord record = dim_record(graph, id, &edge), usual = usual_dim(record.kind);
        add_key(text, writer->symbols.names[id.index]);
        if (record.is.index && record.edge == COORDINATE_SPLIT)
            text_printf(text, "%s\n", spelled_out(writer, record.is));
        else
            add_fields(writer, text, dim_fields, PAYLOAD_NONE, &record, &usual);
    }
}

static const char *records_of(const Graph *graph, FieldType section, uint32_t *count) {
    switch (section) {
    case FIELD_TILE: return *count = graph->tiles.count, (const char *)graph->tiles.at;
    case FIELD_LAYOUT: return *count = graph->layouts.count, (const char *)graph->layouts.at;
    case FIELD_VALUE: return *count = graph->values.count, (const char *)graph->values.at;
    default: return *count = graph->buffers.count, (const char *)graph->buffers.at;
    }
}

static void add_records(Writer *writer, Text *text, FieldType type) {
    const Section *section = &sections[type];
    Text lines = {.arena = writer->arena};
    uint32_t count;
    const char *records = records_of(writer->graph, type, &count);
    for (uint32_t i = 1; i < count; i++) {
        const void *record = records + i * section->record_size;
        Tile usual_tile = {0};
        if (type == FIELD_TILE) {
            const Tensor *tensor = &writer->graph->tiles.at[i].tensor;
            const char *pointer = graph_pointer_name(writer->graph, tensor->pointer);
            usual_tile.tensor.name =
                !pointer || !strcmp(pointer, tensor->name) ? tensor->name : NULL;
        }
        add_key(&lines, writer->tables[type].names[i]);
        add_fields(writer, &lines, section->fields, PAYLOAD_NONE, record,
                   type == FIELD_TILE ? &usual_tile : section->usual);
    }
    add_section(text, section->key, &lines);
}

static void add_body(Writer *writer, Text *text, NodeList body, const char *key, int indent) {
    const Graph *graph = writer->graph;
    if (body.count)
        text_printf(text, "%*s%s:\n", indent, "", key);
    VEC_EACH (node, body) {
        static const Operation none;
        const char *name = graph->control.nodes.at[node->index].name;
        OpKind kind;
        int64_t number;
        text_printf(text, "%*s  - %s: ", indent, "", writer->labels[node->index]);
        add_fields(writer, text, operation_fields, kind_payload(kind_of(graph, *node)),
                   node->index < graph->operations.count ? operation_at(graph, *node) : &none,
                   &none);
        if (name && (read_node_label(name, &kind, &number) != HEDDLE_OK || number != node->index)) {
            text_printf(text, "%*s    name: ", indent, "");
            text_add_yaml(text, name);
            text_add(text, "\n");
        }
        add_body(writer, text, writer->bodies[node->index].body, "body", indent + 4);
        add_body(writer, text, writer->bodies[node->index].otherwise, "else", indent + 4);
    }
}

static void name_dims(Writer *writer, uint32_t first, uint32_t end) {
    for (uint32_t i = first; i < end; i++) {
        const Dim *dim = &writer->graph->coordinates.dims.at[i];
        const char *name = name_claim_distinct(&writer->symbols, dim->name, i, writer->arena);
        if (expr_at(&writer->graph->exprs, dim->index)->op == EXPR_INDEX)
            writer->parts[dim->index.index].name = name;
    }
}

static void name_records(Writer *writer) {
    const Graph *graph = writer->graph;
    const Coordinates *coordinates = &graph->coordinates;
    writer->symbols = name_table(writer->arena, coordinates->dims.count + graph->exprs.nodes.count);
    writer->symbol_count = coordinates->dims.count - 1;
    for (FieldType type = 0; type < SECTION_COUNT; type++) {
        uint32_t count;
        const char *records = records_of(graph, type, &count);
        writer->tables[type] = name_table(writer->arena, count);
        for (uint32_t i = 1; i < count; i++) {
            const void *record = records + i * sections[type].record_size;
            name_claim_distinct(&writer->tables[type],
                                type == FIELD_LAYOUT ? "layout" : *(const char *const *)record, i,
                                writer->arena);
        }
    }
    for (NodeId node = {1}; node.index < graph->control.nodes.count; node.index++)
        writer->labels[node.index] =
            arena_printf(writer->arena, "%s%u", op_kind_name(kind_of(graph, node)), node.index);
}

/* Whether the only edge to the node is the one that listing it next in the body stands for. */
static bool continues(const Graph *graph, NodeId node, NodeList body, NodeId parent,
                      EdgeKind side) {
    EdgeId id = graph->control.nodes.at[node.index].first_in;
    const ControlEdge *edge = id.index ? &graph->control.edges.at[id.index] : NULL;
    return edge && !edge->next_in.index && edge->kind == (body.count ? EDGE_SEQUENCE : side) &&
           edge->from.index == (body.count ? body.at[body.count - 1] : parent).index;
}

/* A caller may have given the graph any shape. */
static void find_bodies(Writer *writer) {
    const Graph *graph = writer->graph;
    const ControlGraph *control = &graph->control;
    struct Home {
        NodeId parent;
        EdgeKind side;
        int depth;
    } *homes = arena_new(writer->arena, struct Home, control->nodes.count);
    NodeList order = control_order(control, writer->arena);
    VEC_EACH (node, order) {
        struct Home *home = &homes[node->index];
        *home = (struct Home){graph->kernel, EDGE_BODY, 0};
        EACH_EDGE_IN (id, control, *node) {
            const ControlEdge *edge = &control->edges.at[id.index];
            struct Home outer = homes[edge->from.index];
            if (edge->kind == EDGE_SEQUENCE)
                *home = outer;
            else if (edge->kind != EDGE_CARRIED && edge->from.index != graph->kernel.index)
                *home = outer.depth < MAX_BODY_DEPTH
                            ? (struct Home){edge->from, edge->kind, outer.depth + 1}
                            : outer;
        }
    }
    order = graph_program_order(graph, writer->arena);
    writer->has_edges = control->nodes.at[graph->kernel.index].first_in.index;
    VEC_EACH (node, order) {
        struct Home home = homes[node->index];
        Bodies *bodies = &writer->bodies[home.parent.index];
        NodeList *body = home.side == EDGE_BODY ? &bodies->body : &bodies->otherwise;
        if (node->index == graph->kernel.index)
            continue;
        writer->has_edges |=
            !continues(graph, *node, *body, home.parent, home.side) ||
            (node->index < graph->operations.count && operation_at(graph, *node)->position);
        vec_push(writer->arena, *body, *node);
    }
}

/* All that can mention an expression. */
static void add_uses(Writer *writer, ExprNamer *namer, Text *dims, Text *rest) {
    writer->namer = namer;
    add_dims(writer, dims);
    for (FieldType type = 0; type < SECTION_COUNT; type++)
        add_records(writer, rest, type);
    add_body(writer, rest, writer->bodies[writer->graph->kernel.index].body, "program", 0);
}

void graph_write_text(Text *text, const Graph *graph) {
    if (!graph->kernel.index || graph->control.nodes.at[graph->kernel.index].removed) {
        control_write(text, &graph->control);
        return;
    }
    Arena *arena = text->arena;
    Text arguments = {.arena = arena}, dims = arguments, rest = arguments, unused = arguments;
    Writer writer = {graph,
                     arena,
                     .parts = arena_new(arena, struct Part, graph->exprs.nodes.count),
                     .shared.arena = arena,
                     .labels = arena_new(arena, const char *, graph->control.nodes.count),
                     .bodies = arena_new(arena, Bodies, graph->control.nodes.count)};
    name_records(&writer);
    find_bodies(&writer);
    /* The hardware's names are fixed, and then arguments have the first choice. */
    name_dims(&writer, 1, graph->lane.index + 1);
    Graph usual = {.target = graph->target, .argument_bytes = add_arguments(&writer, &arguments)};
    name_dims(&writer, graph->lane.index + 1, graph->coordinates.dims.count);
    set_usual_settings(&usual);
    usual.target = NULL;
    add_uses(&writer, count_use, &unused, &unused);
    add_uses(&writer, name_part, &dims, &rest);

    text_printf(text, "version: %d\nkernel: ", GRAPH_TEXT_VERSION);
    add_fields(&writer, text, kernel_fields, PAYLOAD_NONE, graph, &usual);
    add_section(text, "arguments", &arguments);
    add_section(text, "coordinates", &dims);
    add_section(text, "expressions", &writer.shared);
    text_add(text, text_string(&rest));
    if (writer.has_edges)
        control_write_edges(text, &graph->control, writer.labels);
}
