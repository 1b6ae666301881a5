#include "support/yaml.h"

#include "support/parse.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void yaml_fail(const Yaml *yaml, const YamlNode *node, const char *format, ...) {
    char reason[768];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    if (!node || node->line == 0)
        arena_fail(yaml->arena, HEDDLE_INVALID, "%s: %s", yaml->name, reason);
    arena_fail(yaml->arena, HEDDLE_INVALID, "%s:%u: %s", yaml->name, (unsigned)node->line, reason);
}

static const YamlNode *find_own(const YamlNode *map, const char *key) {
    size_t length = strlen(key);
    for (uint32_t pair = map->count; pair-- > 0;)
        if (yaml_key(map, pair)->count == length && strcmp(yaml_key(map, pair)->text, key) == 0)
            return yaml_value(map, pair);
    return NULL;
}

const YamlNode *yaml_find(const YamlNode *map, const char *key) {
    if (yaml_kind(map) != YAML_MAP)
        return NULL;
    const YamlNode *value = find_own(map, key);
    if (value)
        return value->kind == YAML_NULL ? NULL : value;
    const YamlNode *merged = find_own(map, "<<");
    for (uint32_t i = 0; yaml_kind(merged) == YAML_LIST && i < merged->count && !value; i++)
        value = yaml_find(&merged->items[i], key);
    return value ? value : yaml_find(merged, key);
}

const YamlNode *yaml_item(const YamlNode *list, uint32_t index) {
    bool present =
        yaml_kind(list) == YAML_LIST && index < list->count && list->items[index].kind != YAML_NULL;
    return present ? &list->items[index] : NULL;
}

const YamlNode *yaml_require(const Yaml *yaml, const YamlNode *map, const char *key) {
    const YamlNode *value = yaml_find(map, key);
    if (!value)
        yaml_fail(yaml, map, "'%s' is missing", key);
    return value;
}

static _Noreturn void fail_kind(const Yaml *yaml, const YamlNode *node, const char *what,
                                const char *expected) {
    if (node->kind == YAML_SCALAR)
        yaml_fail(yaml, node, "%s must be %s, not '%.80s'", what, expected, node->text);
    yaml_fail(yaml, node, "%s must be %s, not a %s", what, expected,
              node->kind == YAML_LIST ? "list" : "mapping");
}

static bool is_given(const Yaml *yaml, const YamlNode *node, YamlKind kind, const char *what,
                     const char *expected) {
    if (yaml_kind(node) != YAML_NULL && node->kind != kind)
        fail_kind(yaml, node, what, expected);
    return yaml_kind(node) != YAML_NULL;
}

const YamlNode *yaml_list(const Yaml *yaml, const YamlNode *node, const char *what) {
    static const YamlNode empty = {.kind = YAML_LIST};
    return is_given(yaml, node, YAML_LIST, what, "a list") ? node : &empty;
}

const YamlNode *yaml_map(const Yaml *yaml, const YamlNode *node, const char *what) {
    static const YamlNode empty = {.kind = YAML_MAP};
    return is_given(yaml, node, YAML_MAP, what, "a mapping") ? node : &empty;
}

const char *yaml_text(const Yaml *yaml, const YamlNode *node, const char *what,
                      const char *otherwise) {
    return is_given(yaml, node, YAML_SCALAR, what, "text") ? node->text : otherwise;
}

double yaml_number(const Yaml *yaml, const YamlNode *node, const char *what, double otherwise) {
    double value = otherwise;
    if (!is_given(yaml, node, YAML_SCALAR, what, "a number") || parse_number(node->text, &value))
        return value;
    /* YAML spells them .inf, -.inf and .nan. */
    const char *dot = node->text + strspn(node->text, "+-");
    if (*dot != '.' || !parse_number(dot + 1, &value) || isfinite(value))
        fail_kind(yaml, node, what, "a number");
    return node->text[0] == '-' ? -value : value;
}

int64_t yaml_integer(const Yaml *yaml, const YamlNode *node, const char *what, int64_t otherwise) {
    int64_t value = otherwise;
    if (!is_given(yaml, node, YAML_SCALAR, what, "an integer") || parse_integer(node->text, &value))
        return value;
    bool flag;
    if (!parse_flag(node->text, &flag))
        fail_kind(yaml, node, what, "an integer");
    return flag;
}

bool yaml_flag(const Yaml *yaml, const YamlNode *node, const char *what, bool otherwise) {
    bool value = otherwise;
    if (is_given(yaml, node, YAML_SCALAR, what, "true or false") && !parse_flag(node->text, &value))
        fail_kind(yaml, node, what, "true or false");
    return value;
}
