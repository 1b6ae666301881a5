/* YAML as a tree in an arena, with limits, and errors that start "file:line: ".
 *
 * Everything here runs inside arena_run and fails with HEDDLE_INVALID. The accessors take NULL for
 * a value that is absent, and treat YAML's null the same. */
#pragma once

#include "support/arena.h"

enum {
    YAML_MAX_BYTES = 256 << 20,
    YAML_MAX_DEPTH = 64,
    YAML_MAX_TAG_DIRECTIVES = 100,
    /* Aliases may stand for this many nodes, plus YAML_ALIAS_FACTOR for each one written out. */
    YAML_ALIAS_NODES = 100000,
    YAML_ALIAS_FACTOR = 100
};

typedef enum { YAML_NULL, YAML_SCALAR, YAML_LIST, YAML_MAP } YamlKind;

typedef struct YamlNode YamlNode;
struct YamlNode {
    uint32_t kind : 2, line : 30;
    uint32_t count; /* a scalar's bytes, a list's items, a map's pairs; 0 for null */
    union {
        const char *text;      /* null and scalar: as written, terminated, with no other NUL */
        const YamlNode *items; /* a map's are key, value, key, value...; keys have text */
    };
};

typedef struct {
    Arena *arena;
    const char *name;
    const YamlNode *root;
} Yaml;

/* `name` is for messages. The root is the text's only document; a null node when there is none. */
Yaml yaml_from_text(Arena *arena, const char *name, const char *text, size_t size);
Yaml yaml_from_file(Arena *arena, const char *path);
/* The root is a list of the file's documents, without the empty ones. */
Yaml yaml_documents(Arena *arena, const char *path);

/* The message gets the file and `node`'s line before it. */
_Noreturn void yaml_fail(const Yaml *yaml, const YamlNode *node, const char *format, ...)
    PRINTF_LIKE(3);

static inline YamlKind yaml_kind(const YamlNode *node) {
    return node ? (YamlKind)node->kind : YAML_NULL;
}

static inline const YamlNode *yaml_key(const YamlNode *map, uint32_t pair) {
    return &map->items[2 * (size_t)pair];
}

static inline const YamlNode *yaml_value(const YamlNode *map, uint32_t pair) {
    return yaml_key(map, pair) + 1;
}

/* NULL when there is no such value, it is null, or the first argument is no map, or no list. Of
 * repeated keys the last counts, and `<<` merges another map in. */
const YamlNode *yaml_find(const YamlNode *map, const char *key);
const YamlNode *yaml_item(const YamlNode *list, uint32_t index);
const YamlNode *yaml_require(const Yaml *yaml, const YamlNode *map, const char *key);

/* Each fails with "`what` must be ..." on a node of another kind. An absent list or map is an
 * empty one, and an absent scalar is `otherwise`. */
const YamlNode *yaml_list(const Yaml *yaml, const YamlNode *node, const char *what);
const YamlNode *yaml_map(const Yaml *yaml, const YamlNode *node, const char *what);
const char *yaml_text(const Yaml *yaml, const YamlNode *node, const char *what,
                      const char *otherwise);
double yaml_number(const Yaml *yaml, const YamlNode *node, const char *what, double otherwise);
/* Also takes true and false, as 1 and 0. */
int64_t yaml_integer(const Yaml *yaml, const YamlNode *node, const char *what, int64_t otherwise);
/* Also takes integers. */
bool yaml_flag(const Yaml *yaml, const YamlNode *node, const char *what, bool otherwise);
