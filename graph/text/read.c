#include "graph/text/kernel_text.h"

#include "graph/control_text.h"
#include "graph/text/expr_text.h"
#include "graph/text/fields.h"
#include "support/integers.h"
#include "support/parse.h"
#include "support/yaml_checks.h"

#include <string.h>

/* Passes leave gaps in the numbers, and each takes room. */
enum { SPARE_NUMBERS = 1 << 15, SPARE_NUMBERS_PER_NODE = 4 };

typedef struct {
    NodeId node;
    OpKind kind;
    EdgeKind edge; /* that its place in the listing stands for */
    uint32_t from; /* the place where that starts */
    const YamlNode *label, *fields, *name;
} Listed;

typedef struct {
    ExprReader exprs; /* first, for look_up */
    Graph *graph;
    const Yaml *yaml;
    bool is_program; /* no pass has run */
    NameTable tables[SECTION_COUNT], labels, symbols;
    Vec(struct Symbol {
        const YamlNode *definition;
        DimId dim;
        ExprId expr; /* none until it is read */
        bool is_shared;
    }) meanings;        /* by symbol, less 1 */
    Vec(Listed) listed; /* in the file's order */
    uint32_t last_number;
    uint32_t parts_seen; /* by alike_in_lanes */
} Reader;

static const char *word_of(const Reader *reader, const YamlNode *node) {
    return yaml_text(reader->yaml, node, "a name", "");
}

static void check_name(const Reader *reader, const YamlNode *node, const char *name) {
    if (!*name || name[name_length(name)] || strcspn(name, "#") > MAX_NODE_NAME_BYTES)
        yaml_fail(reader->yaml, node,
                  "'%.80s' is no name: up to %d letters, digits and _ . #, with a letter first",
                  name, MAX_NODE_NAME_BYTES);
}

static void claim(Reader *reader, NameTable *table, const YamlNode *key, uint32_t index) {
    check_name(reader, key, key->text);
    if (!name_claim(table, key->text, index))
        yaml_fail(reader->yaml, key, "the name '%s' is taken", key->text);
}

/* What follows a # only tells things of one name apart. */
static const char *own_name(const Reader *reader, const char *word) {
    char *name = arena_string(&reader->graph->arena, word);
    name[strcspn(name, "#")] = '\0';
    return name;
}

static uint32_t find(const Reader *reader, const NameTable *table, const YamlNode *node,
                     const char *name, const char *noun) {
    uint32_t index = name_find(table, name);
    if (!index)
        yaml_fail(reader->yaml, node, "there is no %s '%.80s'", noun, name);
    return index;
}

static ExprId look_up(ExprReader *exprs, const YamlNode *node, const char *name) {
    Reader *reader = (Reader *)exprs;
    struct Symbol *symbol =
        &reader->meanings
             .at[find(reader, &reader->symbols, node, name, "argument, coordinate or expression") -
                 1];
    DimKind kind = dim_at(&reader->graph->coordinates, symbol->dim)->kind;
    if (!symbol->expr.index && !symbol->is_shared)
        yaml_fail(reader->yaml, node, "the coordinate '%s' is needed before it is defined", name);
    if (reader->is_program && kind == DIM_WAVE)
        yaml_fail(reader->yaml, node, "a program is for a whole workgroup, and has no '%s'", name);
    if (!symbol->expr.index)
        symbol->expr = expr_read(exprs, symbol->definition);
    return symbol->expr;
}

static bool varies_by_its_lane(const ExprPool *pool, ExprId value) {
    return (expr_at(pool, value)->varies & (VARIES_BY_LANE | VARIES_BY_OPERAND)) == VARIES_BY_LANE;
}

/* In a program, lanes only help to work out a value that all of them share. */
static ExprId alike_in_lanes(Reader *reader, const YamlNode *node, ExprId value) {
    const ExprPool *pool = &reader->graph->exprs;
    bool varies = varies_by_its_lane(pool, value);
    /* A formula varies by lane in any case, so its parts are looked at, each once. */
    for (; reader->parts_seen < pool->nodes.count; reader->parts_seen++) {
        const Expr *part = expr_at(pool, (ExprId){reader->parts_seen});
        for (int i = 0; part->varies & VARIES_BY_OPERAND && i < expr_operand_count(part->op); i++)
            varies |= varies_by_its_lane(pool, part->operand[i]);
    }
    if (reader->is_program && varies)
        yaml_fail(reader->yaml, node,
                  "a program is for a whole workgroup, so '%.80s' cannot vary by lane", node->text);
    return value;
}

/* A tile's origin may be any expression, and is always a derived dimension. */
static DimId read_dim(Reader *reader, const Field *field, const YamlNode *node) {
    Coordinates *coordinates = &reader->graph->coordinates;
    uint32_t symbol = name_find(&reader->symbols, word_of(reader, node));
    DimId dim = symbol ? reader->meanings.at[symbol - 1].dim : (DimId){0};
    if (strcmp(field->member, "origin") == 0 && !dim_at(coordinates, dim)->definition.index) {
        ExprId origin = alike_in_lanes(reader, node, expr_read(&reader->exprs, node));
        expr_check_definition(&reader->exprs, node, origin);
        return coordinates_split(coordinates, "origin", origin);
    }
    if (!dim.index)
        yaml_fail(reader->yaml, node, "no coordinate '%.80s' is defined by now", node->text);
    if (strcmp(field->member, "origin") == 0)
        alike_in_lanes(reader, node, index_of(reader->graph, dim));
    return dim;
}

static Slice read_slice(Reader *reader, const YamlNode *node) {
    char *name = arena_string(reader->yaml->arena, word_of(reader, node));
    char *range = strchr(name, ' '), *dots = range ? strstr(range, "..") : NULL;
    int64_t first = 0, last = -1;
    if (dots)
        *range = *dots = '\0';
    if (dots &&
        (reader->is_program || !parse_integer(range + 1, &first) ||
         !parse_integer(dots + 2, &last) || first < 0 || last < first || last >= UINT16_MAX))
        yaml_fail(reader->yaml, node,
                  "'%.80s' is no slice, such as 'sum 0..3', that a pass has made", node->text);
    return (Slice){{(uint16_t)find(reader, &reader->tables[FIELD_VALUE], node, name, "value")},
                   (uint16_t)first,
                   (uint16_t)(last + 1 - first)};
}

static int64_t read_choice(const Reader *reader, const Field *field, const YamlNode *node) {
    const char *names[EXPR_OP_COUNT + 1] = {0}; /* the longest list */
    for (unsigned i = 0; i < EXPR_OP_COUNT; i++)
        names[i] = field->choice(i);
    return (int64_t)yaml_choice(reader->yaml, node, field_key(field), names);
}

static int64_t read_number(Reader *reader, const Field *field, const YamlNode *node) {
    const Yaml *yaml = reader->yaml;
    const char *key = field_key(field);
    int64_t bits = 0;
    switch (field->type) {
    case FIELD_DIM: return read_dim(reader, field, node).index;
    case FIELD_NODE: return find(reader, &reader->labels, node, word_of(reader, node), "node");
    case FIELD_EXPR: return alike_in_lanes(reader, node, expr_read(&reader->exprs, node)).index;
    case FIELD_FLAG: return yaml_flag(yaml, node, key, false);
    case FIELD_BUFFER_SET:
        for (uint32_t i = 0; i < yaml_list(yaml, node, key)->count; i++)
            bits |= INT64_C(1) << read_number(reader, &(Field){key, .type = FIELD_BUFFER},
                                              &node->items[i]);
        return bits;
    default: break;
    }
    if (field->type < SECTION_COUNT)
        return find(reader, &reader->tables[field->type], node, word_of(reader, node),
                    sections[field->type].noun);
    return field->choice
               ? read_choice(reader, field, node)
               : yaml_integer_in(yaml, node, key, field->min, field->max ? field->max : INT32_MAX);
}

static void read_item(Reader *reader, const Field *field, const YamlNode *node, void *item) {
    if (node->kind == YAML_NULL)
        return;
    if (field->type == FIELD_SLICE) {
        *(Slice *)item = read_slice(reader, node);
    } else if (field->type == FIELD_NAME) {
        const char *word = word_of(reader, node);
        bool is_pass = strcmp(field->member, "last_pass") == 0 && name_length(word) &&
                       !word[strspn(word, "abcdefghijklmnopqrstuvwxyz-")];
        if (!is_pass)
            check_name(reader, node, word);
        *(const char **)item = own_name(reader, node->text);
    } else if (field->type == FIELD_TARGET) {
        if (target_find(word_of(reader, node), item) != HEDDLE_OK)
            yaml_try(reader->yaml, node, HEDDLE_INVALID);
    } else {
        field_set(field, item, read_number(reader, field, node));
    }
}

static void read_field(Reader *reader, const Field *field, const YamlNode *node, char *at) {
    size_t size = field_item_size(field), count = field->size / size;
    const char *key = field_key(field);
    if (reader->is_program && !field->in_programs)
        yaml_fail(reader->yaml, node, "only a pass sets '%s', and the kernel has no 'after'", key);
    if (count == 1) {
        read_item(reader, field, node, at);
        return;
    }
    bool may_be_short = field->type < FIELD_BUFFER_SET;
    if (node->kind != YAML_LIST || node->count > count || (node->count < count && !may_be_short))
        yaml_fail(reader->yaml, node, "'%s' must be a list of %s%zu", key,
                  may_be_short ? "at most " : "", count);
    for (uint32_t i = 0; i < node->count; i++)
        read_item(reader, field, &node->items[i], at + i * size);
}

/* Leaves the fields that the map lacks as they are. */
static void read_fields(Reader *reader, const Field *fields, Payload payload, const YamlNode *node,
                        void *record) {
    const YamlNode *map = yaml_map(reader->yaml, node, "a record");
    const char *keys[MAX_RECORD_FIELDS + 1] = {0};
    size_t count = 0;
    for (const Field *field = fields; field->member; field++)
        if (field_applies(field, payload))
            keys[count++] = field_key(field);
    yaml_check_keys(reader->yaml, map, keys);
    for (const Field *field = fields; field->member; field++) {
        const YamlNode *value =
            field_applies(field, payload) ? yaml_find(map, field_key(field)) : NULL;
        if (value)
            read_field(reader, field, value, (char *)record + field->offset);
    }
}

/* Records are read twice where some fields decide the others' usual values. */
static void read_settings(Reader *reader, const YamlNode *node) {
    Graph *graph = reader->graph;
    graph->target = &target_gfx950;
    graph->name = "kernel";
    read_fields(reader, kernel_fields, PAYLOAD_NONE, node, graph);
    set_usual_settings(graph);
    reader->is_program = !graph->last_pass;
    read_fields(reader, kernel_fields, PAYLOAD_NONE, node, graph);
    graph_start_kernel(graph, graph->target, graph->name, graph->waves[0], graph->waves[1],
                       graph->waves_k);
    read_fields(reader, kernel_fields, PAYLOAD_NONE, node, graph);
    graph->control.nodes.at[graph->kernel.index].line = node->line;
}

static void declare_symbols(Reader *reader, const YamlNode *const maps[3]) {
    Graph *graph = reader->graph;
    Arena *arena = reader->yaml->arena;
    reader->symbols =
        name_table(arena, graph->lane.index + maps[0]->count + maps[1]->count + maps[2]->count);
    for (DimId dim = {1}; dim.index <= graph->lane.index; dim.index++) {
        vec_push(arena, reader->meanings, {.dim = dim, .expr = index_of(graph, dim)});
        name_claim(&reader->symbols, dim_at(&graph->coordinates, dim)->name, dim.index);
    }
    for (int map = 0; map < 3; map++)
        for (uint32_t i = 0; i < maps[map]->count; i++) {
            vec_push(arena, reader->meanings, {yaml_value(maps[map], i), .is_shared = map == 2});
            claim(reader, &reader->symbols, yaml_key(maps[map], i), reader->meanings.count);
        }
}

static ExprId read_argument(Reader *reader, const char *name, const YamlNode *node, uint32_t *end) {
    Graph *graph = reader->graph;
    ArgumentRecord record = {.type = SCALAR_I32};
    read_fields(reader, argument_fields, PAYLOAD_NONE, node, &record);
    record = usual_argument(record.type, *end);
    read_fields(reader, argument_fields, PAYLOAD_NONE, node, &record);
    int bytes = 4 * scalar_dwords(record.type);
    Bounds widest = bounds_unknown(record.type);
    if (record.type == SCALAR_BOOL || record.min > record.max || record.min < widest.min ||
        record.max > widest.max || (record.type == SCALAR_I64 && record.min < 0))
        yaml_fail(reader->yaml, node, "%s is no number with a range that its type holds", name);
    bool overlaps = false;
    VEC_EACH (other, graph->arguments) {
        const Expr *leaf = expr_at(&graph->exprs, other->expr);
        overlaps |= leaf->value < record.offset + bytes &&
                    record.offset < leaf->value + 4 * scalar_dwords(leaf->type);
    }
    if (overlaps || record.offset % bytes || record.offset > LAST_ARGUMENT_OFFSET)
        yaml_fail(reader->yaml, node, "%s needs %d aligned bytes of its own, at an offset up to %d",
                  name, bytes, LAST_ARGUMENT_OFFSET);
    *end = MAX(*end, (uint32_t)(record.offset + bytes));
    return graph_add_argument(
        graph, name, (size_t)record.offset, record.type,
        scalar_is_float(record.type) ? widest : bounds_of(record.min, record.max, record.multiple));
}

static DimId add_source(Reader *reader, const char *name, const YamlNode *node, DimRecord record) {
    Coordinates *coordinates = &reader->graph->coordinates;
    unsigned varies = record.depth ? VARIES_BY_LOOP << (record.depth - 1) : 0;
    if (record.kind == DIM_SCALAR)
        return coordinates_scalar(coordinates, name, varies);
    if (reader->is_program && record.kind != DIM_LOOP)
        yaml_fail(reader->yaml, node, "a program's coordinates are derived, loops or scalars");
    if (record.size < 1 || record.size > INT32_MAX || (usual_dim(record.kind).depth && !varies))
        yaml_fail(reader->yaml, node, "%s needs a size from 1 to %d, and a loop a depth from 1",
                  name, INT32_MAX);
    varies |= record.kind == DIM_ELEMENT ? VARIES_BY_ELEMENT : 0;
    varies |= record.kind == DIM_LANE ? VARIES_BY_LANE : 0;
    return coordinates_source(coordinates, name, record.kind, record.size, varies);
}

/* The outputs of one edge come together, down to digit 0. */
static DimId add_derived(Reader *reader, const char *name, const YamlNode *node, DimRecord record) {
    Coordinates *coordinates = &reader->graph->coordinates;
    bool swizzles = record.edge == COORDINATE_SWIZZLE;
    if (!record.is.index || (swizzles && (reader->is_program || !record.from[0].index)))
        yaml_fail(reader->yaml, node, "%s needs a kind or a definition, and a Swizzle a pass",
                  name);
    expr_check_definition(&reader->exprs, node, record.is);
    DimId dim = swizzles ? coordinates_swizzle(coordinates, record.from[0], record.from[1],
                                               record.swizzle_group)
                         : coordinates_split(coordinates, name, record.is);
    Dim *own = &coordinates->dims.at[dim.index];
    CoordinateEdge *edge = &coordinates->edges.at[coordinates->edges.count - 1];
    bool is_open = coordinates->edges.count > 1 && !edge[-1].outputs[0].index;
    if (is_open
            ? record.edge != COORDINATE_FLATTEN || record.digit == MAX_EDGE_DIMS - 1 ||
                  edge[-1].outputs[record.digit].index || !edge[-1].outputs[record.digit + 1].index
            : record.digit && record.edge != COORDINATE_FLATTEN)
        yaml_fail(reader->yaml, node, "the digits of a Flatten count down to 0");
    if (record.edge == COORDINATE_SPLIT || record.edge == COORDINATE_PASS_THROUGH)
        return dim;
    own->name = name;
    own->definition = record.is;
    own->size = record.size;
    edge->outputs[0] = (DimId){0};
    edge -= is_open;
    coordinates->edges.count -= is_open;
    edge->kind = record.edge;
    edge->outputs[record.digit] = dim;
    memcpy(edge->inputs, record.from, sizeof edge->inputs);
    return dim;
}

static DimId read_coordinate(Reader *reader, const char *name, const YamlNode *node) {
    DimRecord record = usual_dim(DIM_DERIVED);
    if (node->kind != YAML_MAP) {
        record.is = expr_read(&reader->exprs, node);
    } else {
        read_fields(reader, dim_fields, PAYLOAD_NONE, node, &record);
        record = usual_dim(record.kind);
        read_fields(reader, dim_fields, PAYLOAD_NONE, node, &record);
    }
    return (record.kind == DIM_DERIVED ? add_derived : add_source)(reader, name, node, record);
}

static void read_symbols(Reader *reader, const YamlNode *root) {
    const Yaml *yaml = reader->yaml;
    const Coordinates *coordinates = &reader->graph->coordinates;
    const YamlNode *maps[] = {yaml_map(yaml, yaml_find(root, "arguments"), "'arguments'"),
                              yaml_map(yaml, yaml_find(root, "coordinates"), "'coordinates'"),
                              yaml_map(yaml, yaml_find(root, "expressions"), "'expressions'")};
    declare_symbols(reader, maps);
    struct Symbol *symbol = &reader->meanings.at[reader->graph->lane.index];
    uint32_t end = 0;
    for (uint32_t i = 0; i < maps[0]->count; i++, symbol++)
        symbol->expr = read_argument(reader, own_name(reader, yaml_key(maps[0], i)->text),
                                     symbol->definition, &end);
    for (uint32_t i = 0; i < maps[1]->count; i++, symbol++) {
        symbol->dim = read_coordinate(reader, own_name(reader, yaml_key(maps[1], i)->text),
                                      symbol->definition);
        symbol->expr = dim_index(coordinates, symbol->dim);
    }
    if (coordinates->edges.count &&
        !coordinates->edges.at[coordinates->edges.count - 1].outputs[0].index)
        yaml_fail(yaml, symbol[-1].definition, "the digits of a Flatten count down to 0");
    for (uint32_t i = 0; i < maps[2]->count; i++, symbol++)
        look_up(&reader->exprs, symbol->definition, yaml_key(maps[2], i)->text);
}

static void add_tile(Reader *reader, Tile tile, const char *name) {
    Graph *graph = reader->graph;
    const char *pointer = graph_pointer_name(graph, tile.tensor.pointer);
    if (!tile.tensor.name)
        tile.tensor.name = pointer ? pointer : name;
    for (int axis = 0; axis < 2; axis++)
        if (tile.tensor.extent[axis].index && !tile.origin[axis].index)
            tile.origin[axis] =
                coordinates_split(&graph->coordinates, "origin", expr_int(&graph->exprs, 0));
    graph_add_tile(graph, tile);
}

static void read_record(Reader *reader, FieldType type, const YamlNode *key, const YamlNode *node) {
    union {
        Tile tile;
        Layout layout;
        Value value;
        Buffer buffer;
    } record;
    memcpy(&record, sections[type].usual, sections[type].record_size);
    read_fields(reader, sections[type].fields, PAYLOAD_NONE, node, &record);
    const char *name = own_name(reader, key->text);
    if (type == FIELD_TILE) {
        add_tile(reader, record.tile, name);
    } else if (type == FIELD_LAYOUT) {
        graph_add_layout(reader->graph, record.layout);
    } else if (type == FIELD_VALUE) {
        record.value.name = name;
        graph_add_value(reader->graph, record.value);
    } else {
        record.buffer.name = name;
        graph_add_buffer(reader->graph, record.buffer);
    }
}

static void read_section(Reader *reader, FieldType type, const YamlNode *root) {
    const YamlNode *map =
        yaml_map(reader->yaml, yaml_find(root, sections[type].key), sections[type].key);
    uint32_t most = type == FIELD_BUFFER ? MAX_BUFFERS : UINT16_MAX - 1;
    if (map->count > most)
        yaml_fail(reader->yaml, map, "a kernel can have at most %u %s", most, sections[type].key);
    reader->tables[type] = name_table(reader->yaml->arena, map->count);
    for (uint32_t i = 0; i < map->count; i++)
        claim(reader, &reader->tables[type], yaml_key(map, i), i + 1);
    for (uint32_t i = 0; i < map->count; i++)
        read_record(reader, type, yaml_key(map, i), yaml_value(map, i));
}

HeddleStatus read_node_label(const char *label, OpKind *kind, int64_t *number) {
    char word[32] = {0};
    size_t length = strcspn(label, "123456789");
    memcpy(word, label, MIN(length, sizeof word - 1));
    TRY(op_kind_from_name(word, kind));
    *number = 0;
    if (label[length] && (label[length + strspn(label + length, "0123456789")] ||
                          !parse_integer(label + length, number) || *number > INT32_MAX))
        return fail(HEDDLE_INVALID, "'%.80s' is not a kind and a number", label);
    return HEDDLE_OK;
}

/* An item is a label, or a map of it and perhaps `name`, `body` and `else`. */
static Listed read_listed(Reader *reader, const YamlNode *item) {
    const Yaml *yaml = reader->yaml;
    Listed listed = {.label = item, .name = yaml_find(item, "name")};
    for (uint32_t i = item->kind == YAML_MAP ? item->count : 0; i-- > 0;)
        if (*yaml_key(item, i)->text < 'a' || listed.label == item) {
            listed.label = yaml_key(item, i);
            listed.fields = yaml_value(item, i);
        }
    int64_t number;
    const char *label = yaml_text(yaml, listed.label, "an operation's kind", "");
    yaml_try(yaml, listed.label, read_node_label(label, &listed.kind, &number));
    if (item->kind == YAML_MAP)
        yaml_check_keys(yaml, item, (const char *[]){label, "name", "body", "else", NULL});
    if (listed.name)
        yaml_try(yaml, listed.name, control_check_name(word_of(reader, listed.name)));
    listed.node.index = (uint32_t)number;
    reader->last_number = MAX(reader->last_number, listed.node.index);
    return listed;
}

static void list_body(Reader *reader, const YamlNode *node, uint32_t parent, EdgeKind side) {
    const YamlNode *list = yaml_list(reader->yaml, node, "a body");
    for (uint32_t i = 0, previous = 0; i < list->count; i++) {
        Listed listed = read_listed(reader, &list->items[i]);
        listed.from = previous ? previous : parent;
        listed.edge = previous ? EDGE_SEQUENCE : side;
        vec_push(reader->yaml->arena, reader->listed, listed);
        previous = reader->listed.count - 1;
        list_body(reader, yaml_find(&list->items[i], "body"), previous, EDGE_BODY);
        list_body(reader, yaml_find(&list->items[i], "else"), previous, EDGE_ELSE);
    }
}

/* Nodes without a number get the ones after the last that is given. */
static void add_nodes(Reader *reader) {
    Graph *graph = reader->graph;
    uint32_t most = SPARE_NUMBERS + SPARE_NUMBERS_PER_NODE * reader->listed.count;
    VEC_EACH (listed, reader->listed) {
        if (listed->node.index > most)
            yaml_fail(reader->yaml, listed->label, "this file's nodes can have numbers up to %u",
                      most);
        if (!listed->node.index)
            listed->node.index = ++reader->last_number;
    }
    reader->labels = name_table(reader->yaml->arena, reader->last_number);
    vec_reserve(&graph->arena, graph->operations, reader->last_number + 1);
    while (graph->control.nodes.count <= reader->last_number)
        control_remove_node(&graph->control, graph_add_operation(graph, OP_NOP, &(Operation){0}));
    VEC_EACH (listed, reader->listed) {
        ControlNode *node = &graph->control.nodes.at[listed->node.index];
        if (listed->label && !node->removed)
            yaml_fail(reader->yaml, listed->label, "the number %u is taken by line %u",
                      listed->node.index, node->line);
        if (listed->label)
            *node = (ControlNode){(uint8_t)listed->kind, .line = listed->label->line};
        const char *label = control_node_name(&graph->control, listed->node, &graph->arena);
        name_claim(&reader->labels, label, listed->node.index);
        node->name = listed->name ? arena_string(&graph->arena, listed->name->text) : label;
    }
}

/* With `edges`, the listing gives positions; without, it gives the edges. */
static void read_program(Reader *reader, const YamlNode *root) {
    Graph *graph = reader->graph;
    const YamlNode *edges = yaml_find(root, "edges");
    vec_push(reader->yaml->arena, reader->listed, {.node = graph->kernel});
    reader->last_number = graph->kernel.index;
    list_body(reader, yaml_find(root, "program"), 0, EDGE_BODY);
    add_nodes(reader);
    for (uint32_t i = 1; i < reader->listed.count; i++) {
        const Listed *listed = &reader->listed.at[i];
        Operation *operation = operation_at(graph, listed->node);
        read_fields(reader, operation_fields, kind_payload(listed->kind), listed->fields,
                    operation);
        if (edges)
            operation->position = i;
        else
            control_add_edge(&graph->control, listed->edge, reader->listed.at[listed->from].node,
                             listed->node);
    }
    control_read_edges(&graph->control, reader->yaml, &reader->labels);
}

void graph_read_text(Graph *graph, const Yaml *yaml) {
    static const char *const keys[] = {"version",     "kernel",  "arguments", "coordinates",
                                       "expressions", "tiles",   "layouts",   "values",
                                       "buffers",     "program", "edges",     NULL};
    const YamlNode *root = yaml_map(yaml, yaml->root, "a graph file");
    const YamlNode *settings = yaml_find(root, "kernel");
    yaml_check_version(yaml, root, GRAPH_TEXT_VERSION);
    if (!settings && !yaml_find(root, "program")) {
        control_read(&graph->control, yaml);
        return;
    }
    if (yaml_integer(yaml, yaml_find(root, "version"), "the version", 1) < 2)
        yaml_fail(yaml, root, "a file with a kernel needs 'version: 2'");
    yaml_check_keys(yaml, root, keys);
    Reader reader = {{graph, yaml, .look_up = look_up}, graph, .yaml = yaml};
    read_settings(&reader, yaml_require(yaml, root, "kernel"));
    read_symbols(&reader, root);
    for (FieldType type = 0; type < SECTION_COUNT; type++)
        read_section(&reader, type, root);
    read_program(&reader, root);
}
