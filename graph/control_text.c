#include "graph/control_text.h"

#include "graph/quoting.h"
#include "support/yaml_checks.h"

#include <string.h>

HeddleStatus control_check_name(const char *name) {
    size_t length = strlen(name);
    if (length == 0 || length > MAX_NODE_NAME_BYTES)
        return fail(HEDDLE_INVALID, "a node's name must have 1 to %d bytes, and '%.40s' has %zu",
                    MAX_NODE_NAME_BYTES, name, length);
    return HEDDLE_OK;
}

typedef struct {
    ControlGraph *graph;
    const Yaml *yaml;
    int64_t version;
    NameTable table;
} Reader;

/* A node may be called `null`. */
static const char *word_of(const Reader *reader, const YamlNode *node, const char *what) {
    return node->kind == YAML_NULL ? node->text : yaml_text(reader->yaml, node, what, NULL);
}

static NodeId node_named(const Reader *reader, const YamlNode *word) {
    NodeId node = {name_find(&reader->table, word_of(reader, word, "a node's name"))};
    if (!node.index)
        yaml_fail(reader->yaml, word, "there is no node '%.160s'", word->text);
    return node;
}

static void read_nodes(Reader *reader, const YamlNode *nodes) {
    ControlGraph *graph = reader->graph;
    reader->table = name_table(reader->yaml->arena, nodes->count);
    vec_reserve(graph->arena, graph->nodes, nodes->count + 1);
    for (uint32_t i = 0; i < nodes->count; i++) {
        const YamlNode *name = yaml_key(nodes, i), *value = yaml_value(nodes, i);
        OpKind kind;
        yaml_try(reader->yaml, name, control_check_name(name->text));
        yaml_try(reader->yaml, value,
                 op_kind_from_name(word_of(reader, value, "a node's kind"), &kind));
        NodeId node = control_add_node(graph, kind, arena_string(graph->arena, name->text));
        if (!name_claim(&reader->table, graph->nodes.at[node.index].name, node.index))
            yaml_fail(reader->yaml, name, "node '%s' is already defined on line %u", name->text,
                      (unsigned)yaml_key(nodes, node_named(reader, name).index - 1)->line);
    }
}

static void read_edge(Reader *reader, const YamlNode *list) {
    const Yaml *yaml = reader->yaml;
    if (list->kind != YAML_LIST || list->count < 3)
        yaml_fail(yaml, list, "an edge must be a list: [kind, from, to]");
    EdgeKind kind;
    yaml_try(yaml, list,
             edge_kind_from_name(word_of(reader, &list->items[0], "an edge's kind"), &kind));
    if (list->count != (kind == EDGE_CARRIED ? 4 : 3))
        yaml_fail(yaml, list, "this edge has %u items, and must be [%s, from, to%s]", list->count,
                  edge_kind_name(kind), kind == EDGE_CARRIED ? ", distance" : "");
    NodeId from = node_named(reader, &list->items[1]), to = node_named(reader, &list->items[2]);
    EdgeId edge = control_add_edge(reader->graph, kind, from, to);
    if (kind == EDGE_CARRIED)
        reader->graph->edges.at[edge.index].distance =
            yaml_integer_in(yaml, &list->items[3], "a distance", reader->version < 2, UINT16_MAX);
}

static void read_notes(Reader *reader, const YamlNode *operations, const YamlNode *coordinates) {
    ControlGraph *graph = reader->graph;
    ControlNotes *notes = &graph->notes;
    while (operations->count && notes->operations.count < graph->nodes.count)
        vec_push(graph->arena, notes->operations, NULL);
    for (uint32_t i = 0; i < operations->count; i++)
        notes->operations.at[node_named(reader, yaml_key(operations, i)).index] =
            arena_string(graph->arena, word_of(reader, yaml_value(operations, i), "an operation"));
    for (uint32_t i = 0; i < coordinates->count; i++)
        vec_push(
            graph->arena, notes->coordinates,
            arena_string(graph->arena, word_of(reader, &coordinates->items[i], "a coordinate")));
}

static void check_acyclic(void *context) {
    const Reader *reader = context;
    (void)control_order(reader->graph, reader->yaml->arena);
}

void control_read_edges(ControlGraph *graph, const Yaml *yaml, const NameTable *nodes) {
    Reader reader = {graph, yaml,
                     yaml_integer(yaml, yaml_find(yaml->root, "version"), "the version", 1),
                     *nodes};
    const YamlNode *edges = yaml_list(yaml, yaml_find(yaml->root, "edges"), "'edges'");
    vec_reserve(graph->arena, graph->edges, edges->count + 1);
    for (uint32_t i = 0; i < edges->count; i++)
        read_edge(&reader, &edges->items[i]);
    yaml_try(yaml, NULL, arena_run(yaml->arena, check_acyclic, &reader));
}

void control_read(ControlGraph *graph, const Yaml *yaml) {
    static const char *const keys[] = {"version",    "nodes",       "edges",
                                       "operations", "coordinates", NULL};
    const YamlNode *root = yaml->root;
    yaml_check_keys(yaml, root, keys);
    Reader reader = {graph, .yaml = yaml};
    read_nodes(&reader, yaml_map(yaml, yaml_require(yaml, root, "nodes"), "'nodes'"));
    control_read_edges(graph, yaml, &reader.table);
    read_notes(&reader, yaml_map(yaml, yaml_find(root, "operations"), "'operations'"),
               yaml_list(yaml, yaml_find(root, "coordinates"), "'coordinates'"));
}

static const char **distinct_names(Arena *arena, const ControlGraph *graph) {
    NameTable table = name_table(arena, graph->nodes.count);
    EACH_NODE (node, graph)
        name_claim_distinct(&table, control_node_name(graph, node, arena), node.index, arena);
    return table.names;
}

static void write_pair(Text *text, const char *key, const char *value) {
    text_add(text, "\n  ");
    text_add_yaml(text, key);
    text_add(text, ": ");
    text_add_yaml(text, value);
}

static void write_edge(Text *text, const ControlEdge *edge, const char *const *names) {
    text_printf(text, "\n  - [%s, ", edge_kind_name(edge->kind));
    text_add_yaml(text, names[edge->from.index]);
    text_add(text, ", ");
    text_add_yaml(text, names[edge->to.index]);
    if (edge->kind == EDGE_CARRIED)
        text_printf(text, ", %u", edge->distance);
    text_add(text, "]");
}

/* Returns the text's length, for close_section. */
static uint32_t open_section(Text *text, const char *key) {
    text_printf(text, "%s:", key);
    return text->chars.count;
}

static void close_section(Text *text, uint32_t opened_at, const char *empty) {
    text_printf(text, "%s\n", text->chars.count == opened_at ? empty : "");
}

/* The oldest that can say it. */
static int version_for(const ControlGraph *graph) {
    EACH_EDGE (edge, graph)
        if (graph->edges.at[edge.index].kind == EDGE_CARRIED &&
            !graph->edges.at[edge.index].distance)
            return GRAPH_TEXT_VERSION;
    return 1;
}

void control_write_edges(Text *text, const ControlGraph *graph, const char *const *names) {
    uint32_t section = open_section(text, "edges");
    EACH_EDGE (edge, graph)
        write_edge(text, &graph->edges.at[edge.index], names);
    close_section(text, section, " []");
}

void control_write(Text *text, const ControlGraph *graph) {
    const ControlNotes *notes = &graph->notes;
    const char **names = distinct_names(text->arena, graph);
    text_printf(text, "version: %d\n", version_for(graph));
    uint32_t section = open_section(text, "nodes");
    EACH_NODE (node, graph)
        write_pair(text, names[node.index], op_kind_name(graph->nodes.at[node.index].kind));
    close_section(text, section, " {}");

    control_write_edges(text, graph, names);

    bool has_notes = false;
    EACH_NODE (node, graph)
        has_notes |= control_note(notes, node) != NULL;
    if (has_notes) {
        section = open_section(text, "operations");
        EACH_NODE (node, graph)
            if (control_note(notes, node))
                write_pair(text, names[node.index], control_note(notes, node));
        close_section(text, section, " {}");
    }
    if (notes->coordinates.count)
        text_add(text, "coordinates:\n");
    VEC_EACH (line, notes->coordinates) {
        text_add(text, "  - ");
        text_add_yaml(text, *line);
        text_add(text, "\n");
    }
}
