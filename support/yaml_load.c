/* Builds the tree from libyaml's events. Its own loader takes ten times the memory and has no
 * limits. The text is never held whole. */
#include "support/yaml.h"

#include "support/integers.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>
#include <yaml.h>

enum { TEXT_BLOCK_BYTES = 4096, TEXT_BYTES_PER_NODE = 64, RECENT_TEXTS = 4096 };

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
    FILE *file;
    size_t bytes_read;
    uint32_t lines_read, tag_directives;
    HeddleStatus input_status;
    yaml_parser_t parser;
    yaml_event_t event;
    Vec(YamlNode) open_items; /* of all the collections that are not yet closed */
    void *anchors;            /* a tsearch tree */
    uint64_t written_nodes, aliased_nodes;
    const char **recent_texts; /* by hash */
    char *text_block;
    size_t text_room;
} Loader;

static uint32_t count_in(const void *bytes, size_t size, const char *word) {
    uint32_t count = 0;
    const char *end = (const char *)bytes + size;
    for (const char *at = bytes; (at = memmem(at, (size_t)(end - at), word, strlen(word))); at++)
        count++;
    return count;
}

static HeddleStatus check_input(const Loader *loader, size_t size) {
    const char *name = loader->yaml.name;
    if (ferror(loader->file))
        return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", name, strerror(errno));
    if (size > YAML_MAX_BYTES)
        return fail(HEDDLE_INVALID, "%s: larger than the limit of %d bytes", name, YAML_MAX_BYTES);
    /* libyaml compares each with all before it, and gives no event until it has read the last. */
    if (loader->tag_directives > YAML_MAX_TAG_DIRECTIVES)
        return fail(HEDDLE_INVALID, "%s: more %%TAG directives than the limit of %d", name,
                    YAML_MAX_TAG_DIRECTIVES);
    return HEDDLE_OK;
}

static int read_input(void *context, unsigned char *buffer, size_t room, size_t *got) {
    Loader *loader = context;
    *got = fread(buffer, 1, room, loader->file);
    loader->bytes_read += *got;
    loader->lines_read += count_in(buffer, *got, "\n");
    loader->tag_directives += count_in(buffer, *got, "%TAG");
    loader->input_status = check_input(loader, loader->bytes_read);
    return loader->input_status == HEDDLE_OK;
}

static YamlNode node_here(const Loader *loader, YamlKind kind) {
    return (YamlNode){.kind = kind, .line = (uint32_t)loader->event.start_mark.line + 1};
}

static _Noreturn void fail_no_memory(const Loader *loader) {
    arena_fail(loader->yaml.arena, HEDDLE_NO_MEMORY, "out of memory reading %s", loader->yaml.name);
}

static _Noreturn void fail_syntax(const Loader *loader) {
    const yaml_parser_t *parser = &loader->parser;
    if (loader->input_status != HEDDLE_OK)
        arena_escape(loader->yaml.arena, loader->input_status);
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        fail_no_memory(loader);
    YamlNode place = {.line = (uint32_t)parser->problem_mark.line + 1};
    if (parser->error == YAML_READER_ERROR) {
        const unsigned char *undecoded = parser->raw_buffer.pointer;
        place.line = 1 + loader->lines_read -
                     count_in(undecoded, (size_t)(parser->raw_buffer.last - undecoded), "\n");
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

/* Most scalars are a few bytes long, which the arena would pad to sixteen, and most have been
 * seen before. */
static const char *keep_text(Loader *loader, const char *text, size_t length) {
    if (length >= TEXT_BLOCK_BYTES / 8)
        return arena_string(loader->yaml.arena, text);
    const char **recent = &loader->recent_texts[XXH3_64bits(text, length) % RECENT_TEXTS];
    if (*recent && strcmp(*recent, text) == 0)
        return *recent;
    if (length >= loader->text_room) {
        loader->text_block = arena_new(loader->yaml.arena, char, TEXT_BLOCK_BYTES);
        loader->text_room = TEXT_BLOCK_BYTES;
    }
    loader->text_room -= length + 1;
    return *recent = memcpy(loader->text_block + loader->text_room, text, length + 1);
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
        fail_no_memory(loader);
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
    struct stat facts;
    if (fstat(fileno(loader->file), &facts) == 0 &&
        check_input(loader, (size_t)facts.st_size) != HEDDLE_OK)
        arena_escape(loader->yaml.arena, HEDDLE_INVALID);
    if (!yaml_parser_initialize(&loader->parser))
        fail_no_memory(loader);
    yaml_parser_set_input(&loader->parser, read_input, loader);
    loader->recent_texts = arena_new(loader->yaml.arena, const char *, RECENT_TEXTS);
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

/* Closes `file`, which is NULL if it could not be opened. */
static Yaml read_documents(Arena *arena, const char *name, FILE *file) {
    if (!file)
        arena_fail(arena, errno == ENOMEM ? HEDDLE_NO_MEMORY : HEDDLE_IO_ERROR,
                   "cannot read %s: %s", name, strerror(errno));
    Loader loader = {.yaml = {.arena = arena, .name = name}, .file = file};
    HeddleStatus status = arena_run(arena, read_stream, &loader);
    tdestroy(loader.anchors, leave_to_the_arena);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    (void)fclose(file);
    if (status != HEDDLE_OK)
        arena_escape(arena, status);
    return loader.yaml;
}

static Yaml only_document(Yaml yaml) {
    static const YamlNode nothing = {.kind = YAML_NULL, .line = 1, .text = ""};
    if (yaml.root->count > 1)
        yaml_fail(&yaml, &yaml.root->items[1], "a second document starts here; one is expected");
    yaml.root = yaml.root->count ? yaml.root->items : &nothing;
    return yaml;
}

Yaml yaml_documents(Arena *arena, const char *path) {
    return read_documents(arena, path, fopen(path, "re"));
}

Yaml yaml_from_file(Arena *arena, const char *path) {
    return only_document(yaml_documents(arena, path));
}

Yaml yaml_from_text(Arena *arena, const char *name, const char *text, size_t size) {
    return only_document(
        read_documents(arena, name, fmemopen((char *)(size ? text : ""), size, "r")));
}
