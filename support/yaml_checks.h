/* Checks for the YAML formats that Heddle defines, where nothing is passed over in silence. They
 * fail as support/yaml.h does. */
#pragma once

#include "support/yaml.h"

/* Unless `status` is HEDDLE_OK, fails with the last error message, placed at `node`. */
void yaml_try(const Yaml *yaml, const YamlNode *node, HeddleStatus status);

/* The map's `version`, which is 1 if absent, and may not pass `newest`. */
int yaml_check_version(const Yaml *yaml, const YamlNode *map, int newest);

/* The position of the node's text in `names`, which ends in NULL. `what` is a noun for one. */
size_t yaml_choice(const Yaml *yaml, const YamlNode *node, const char *what,
                   const char *const *names);

/* Each of the map's keys is one of `known`, which ends in NULL, and none is repeated. */
void yaml_check_keys(const Yaml *yaml, const YamlNode *map, const char *const *known);

/* `node` is not NULL. */
int64_t yaml_integer_in(const Yaml *yaml, const YamlNode *node, const char *what, int64_t least,
                        int64_t most);
