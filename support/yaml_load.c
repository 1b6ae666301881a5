/* Builds the tree from libyaml's events. Its own loader takes ten times the memory and has no
 * limits. */
#include "support/yaml.h"

#include "support/file.h"
#include "support/integers.h"

#include <search.h>
#include <string.h>
#include <yaml.h>

enum { TEXT_BLOCK_BYTES = 4096, TEXT_BYTES_PER_NODE = 64 };

/* What a node amounts to once its aliases are written out. */
typedef struct {
    uint64_t nodes;
    uint32_t depth;
} Extent;

typedef struct {
    const char *name;
    YamlNode node;
    Extent extent;
} Anchor;

typedef struct {
    Yaml yaml;
    const char *text;
    yaml_parser_t parser;
    yaml_event_t event;
    Vec(YamlNode) open_items; /* of all the collections that are not yet closed */
    void *anchors;            /* a tsearch tree */
    uint64_t written_nodes, aliased_nodes;
    char *text_block;
    size_t text_room;
} Loader;

static YamlNode node_here(const Loader *loader, YamlKind kind) {
    return (YamlNode){.kind = kind, .line = (uint32_t)loader->event.start_mark.line + 1};
}

static _Noreturn void fail_syntax(const Loader *loader) {
    const yaml_parser_t *parser = &loader->parser;
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        arena_fail(loader->yaml.arena, HEDDLE_NO_MEMORY, "out of memory reading %s",
                   loader->yaml.name);
    YamlNode place = {.line = (uint32_t)parser->problem_mark.line + 1};
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < parser->problem_offset; i++)
            place.line += loader->text[i] == '\n';
        yaml_fail(&loader->yaml, &place, "not UTF-8 text: %s", parser->problem);
    }
    bool at_tab = parser->buffer.pointer < parser->buffer.last && *parser->buffer.pointer == '\t';
    yaml_fail(&loader->yaml, &place, "not valid YAML: %s %s%s", parser->problem,
              parser->context ? parser->context : "here", at_tab ? " (use spaces, not tabs)" : "");
}

static yaml_event_type_t next_event(Loader *loader) {
    yaml_event_delete(&loader->event);
    if (!yaml_parser_parse(&loader->parser, &loader->event))
        fail_syntax(loader);
    return loader->event.type;
}

/* Most scalars are a few bytes long, and the arena would pad each to sixteen. */
static const char *keep_text(Loader *loader, const char *text, size_t length) {
    if (length >= TEXT_BLOCK_BYTES / 8)
        return arena_string(loader->yaml.arena, text);
    if (length >= loader->text_room) {
        loader->text_block = arena_new(loader->yaml.arena, char, TEXT_BLOCK_BYTES);
        loader->text_room = TEXT_BLOCK_BYTES;
    }
    loader->text_room -= length + 1;
    return memcpy(loader->text_block + loader->text_room, text, length + 1);
}

static YamlNode read_scalar(Loader *loader) {
    const char *text = (const char *)loader->event.data.scalar.value;
    size_t length = loader->event.data.scalar.length;
    bool is_null = loader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   (length == 0 || (length == 1 && text[0] == '~') ||
                    (length == 4 && strcasecmp(text, "null") == 0));
    YamlNode node = node_here(loader, is_null ? YAML_NULL : YAML_SCALAR);
    if (strlen(text) != length)
        yaml_fail(&loader->yaml, &node, "a value holds a NUL character");
    node.count = is_null ? 0 : (uint32_t)length;
    node.text = keep_text(loader, text, length);
    return node;
}

static int compare_anchors(const void *left, const void *right) {
    return strcmp(((const Anchor *)left)->name, ((const Anchor *)right)->name);
}

static void define_anchor(Loader *loader, Anchor anchor) {
    Anchor *kept = arena_copy(loader->yaml.arena, &anchor, 1, sizeof anchor);
    Anchor **slot = (Anchor **)tsearch(kept, &loader->anchors, compare_anchors);
    if (!slot)
        arena_fail(loader->yaml.arena, HEDDLE_NO_MEMORY, "out of memory reading %s",
                   loader->yaml.name);
    *slot = kept;
}

static void check_depth(const Loader *loader, uint32_t depth) {
    YamlNode place = node_here(loader, YAML_NULL);
    if (depth > YAML_MAX_DEPTH)
        yaml_fail(&loader->yaml, &place, "nesting is deeper than the limit of %d", YAML_MAX_DEPTH);
}

static YamlNode read_alias(Loader *loader, uint32_t depth, Extent *extent) {
    Anchor wanted = {.name = (const char *)loader->event.data.alias.anchor};
    YamlNode place = node_here(loader, YAML_NULL);
    Anchor **found = (Anchor **)tfind(&wanted, &loader->anchors, compare_anchors);
    if (!found)
        yaml_fail(&loader->yaml, &place, "the alias *%s has no complete anchor before it",
                  wanted.name);
    *extent = (*found)->extent;
    check_depth(loader, depth + extent->depth);
    loader->aliased_nodes += extent->nodes;
    if (loader->aliased_nodes > YAML_ALIAS_NODES + YAML_ALIAS_FACTOR * loader->written_nodes)
        yaml_fail(&loader->yaml, &place,
                  "aliases expand past the limit of %d nodes plus %d for each one written",
                  YAML_ALIAS_NODES, YAML_ALIAS_FACTOR);
    return (*found)->node;
}

/* Moves the open items from `first` on into `node`. */
static YamlNode close_collection(Loader *loader, YamlNode node, uint32_t first) {
    uint32_t count = loader->open_items.count - first;
    const YamlNode *items = count ? loader->open_items.at + first : NULL;
    node.items = arena_copy(loader->yaml.arena, items, count, sizeof *items);
    node.count = node.kind == YAML_MAP ? count / 2 : count;
    loader->open_items.count = first;
    for (uint32_t i = 0; node.kind == YAML_MAP && i < node.count; i++)
        if (yaml_key(&node, i)->kind > YAML_SCALAR)
            yaml_fail(&loader->yaml, yaml_key(&node, i), "a key must be plain text");
    return node;
}

static YamlNode read_node(Loader *loader, uint32_t depth, Extent *extent);

static YamlNode read_collection(Loader *loader, YamlKind kind, uint32_t depth, Extent *extent) {
    check_depth(loader, depth + 1);
    YamlNode node = node_here(loader, kind);
    yaml_event_type_t end = kind == YAML_MAP ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT;
    uint32_t first = loader->open_items.count;
    extent->depth = 1;
    while (next_event(loader) != end) {
        Extent inner;
        vec_push(loader->yaml.arena, loader->open_items, read_node(loader, depth + 1, &inner));
        extent->nodes += inner.nodes;
        extent->depth = MAX(extent->depth, inner.depth + 1);
    }
    return close_collection(loader, node, first);
}

/* The node that starts at the current event, inside `depth` collections. */
static YamlNode read_node(Loader *loader, uint32_t depth, Extent *extent) {
    const yaml_event_t *event = &loader->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(loader, depth, extent);
    size_t length = event->type == YAML_SCALAR_EVENT ? event->data.scalar.length : 0;
    *extent = (Extent){.nodes = 1 + length / TEXT_BYTES_PER_NODE};
    loader->written_nodes += extent->nodes;
    /* The three kinds of event all start with their anchor. */
    const char *anchor = (const char *)event->data.scalar.anchor;
    if (anchor)
        anchor = arena_string(loader->yaml.arena, anchor);
    YamlKind kind = event->type == YAML_MAPPING_START_EVENT ? YAML_MAP : YAML_LIST;
    YamlNode node = event->type == YAML_SCALAR_EVENT ? read_scalar(loader)
                                                     : read_collection(loader, kind, depth, extent);
    if (anchor)
        define_anchor(loader, (Anchor){anchor, node, *extent});
    return node;
}

static void read_stream(void *context) {
    Loader *loader = context;
    YamlNode documents = node_here(loader, YAML_LIST);
    while (next_event(loader) != YAML_STREAM_END_EVENT) {
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        next_event(loader);
        Extent extent;
        YamlNode document = read_node(loader, 0, &extent);
        if (document.kind != YAML_NULL)
            vec_push(loader->yaml.arena, loader->open_items, document);
    }
    documents = close_collection(loader, documents, 0);
    loader->yaml.root = arena_copy(loader->yaml.arena, &documents, 1, sizeof documents);
}

static void leave_to_the_arena(void *anchor) {
    (void)anchor;
}

/* libyaml compares each with all before it, and gives no event until it has read the last. */
static void limit_tag_directives(Arena *arena, const char *name, const char *text, size_t size) {
    int count = 0;
    for (const char *at = text; (at = memmem(at, size - (size_t)(at - text), "%TAG", 4)); at++)
        if (++count > YAML_MAX_TAG_DIRECTIVES)
            arena_fail(arena, HEDDLE_INVALID, "%s: more %%TAG directives than the limit of %d",
                       name, YAML_MAX_TAG_DIRECTIVES);
}

Yaml yaml_documents(Arena *arena, const char *name, const char *text, size_t size) {
    if (size > YAML_MAX_BYTES)
        arena_fail(arena, HEDDLE_INVALID, "%s: larger than the limit of %d bytes", name,
                   YAML_MAX_BYTES);
    limit_tag_directives(arena, name, text, size);
    Loader loader = {.yaml = {.arena = arena, .name = name}, .text = text};
    if (!yaml_parser_initialize(&loader.parser))
        arena_fail(arena, HEDDLE_NO_MEMORY, "out of memory reading %s", name);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)text, size);
    HeddleStatus status = arena_run(arena, read_stream, &loader);
    tdestroy(loader.anchors, leave_to_the_arena);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    return loader.yaml;
}

Yaml yaml_from_text(Arena *arena, const char *name, const char *text, size_t size) {
    static const YamlNode nothing = {.kind = YAML_NULL, .line = 1, .text = ""};
    Yaml yaml = yaml_documents(arena, name, text, size);
    if (yaml.root->count > 1)
        yaml_fail(&yaml, &yaml.root->items[1], "a second document starts here; one is expected");
    yaml.root = yaml.root->count ? yaml.root->items : &nothing;
    return yaml;
}

Yaml yaml_from_file(Arena *arena, const char *path) {
    size_t size;
    const char *text = file_read(arena, path, YAML_MAX_BYTES, &size);
    return yaml_from_text(arena, path, text, size);
}
