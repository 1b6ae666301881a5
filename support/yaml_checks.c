#include "support/yaml_checks.h"

#include "support/parse.h"
#include "support/text.h"

#include <string.h>

void yaml_try(const Yaml *yaml, const YamlNode *node, HeddleStatus status) {
    if (status == HEDDLE_INVALID)
        yaml_fail(yaml, node, "%s", heddle_error_message());
    if (status != HEDDLE_OK)
        arena_escape(yaml->arena, status);
}

int yaml_check_version(const Yaml *yaml, const YamlNode *map, int newest) {
    const YamlNode *node = yaml_find(map, "version");
    int64_t version = node ? yaml_integer_in(yaml, node, "'version'", 1, INT32_MAX) : 1;
    if (version > newest)
        yaml_fail(yaml, node, "the file has version %d, and this Heddle reads up to version %d",
                  (int)version, newest);
    return (int)version;
}

size_t yaml_choice(const Yaml *yaml, const YamlNode *node, const char *what,
                   const char *const *names) {
    const char *text = yaml_text(yaml, node, what, "");
    for (size_t i = 0; names[i]; i++)
        if (strcmp(names[i], text) == 0)
            return i;
    Text list = {.arena = yaml->arena};
    for (size_t i = 0; names[i]; i++)
        text_printf(&list, "%s%s", i ? ", " : "", names[i]);
    yaml_fail(yaml, node, "unknown %s '%.80s'; the choices are %s", what, text, text_string(&list));
}

void yaml_check_keys(const Yaml *yaml, const YamlNode *map, const char *const *known) {
    for (uint32_t pair = 0; pair < map->count; pair++) {
        const YamlNode *key = yaml_key(map, pair);
        (void)yaml_choice(yaml, key, "key", known);
        for (uint32_t earlier = 0; earlier < pair; earlier++)
            if (strcmp(yaml_key(map, earlier)->text, key->text) == 0)
                yaml_fail(yaml, key, "'%s' is already given on line %u", key->text,
                          (unsigned)yaml_key(map, earlier)->line);
    }
}

int64_t yaml_integer_in(const Yaml *yaml, const YamlNode *node, const char *what, int64_t least,
                        int64_t most) {
    int64_t value = 0;
    if (node->kind == YAML_LIST || node->kind == YAML_MAP)
        yaml_fail(yaml, node, "%s must be one integer", what);
    if (!parse_integer(node->text, &value) || value < least || value > most)
        yaml_fail(yaml, node, "%s must be an integer from %lld to %lld, not '%.80s'", what,
                  (long long)least, (long long)most, node->text);
    return value;
}
