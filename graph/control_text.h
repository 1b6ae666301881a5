/* The text form of a control graph, which docs/graph-files.md describes. */
#pragma once

#include "graph/control.h"
#include "support/text.h"
#include "support/yaml.h"

/* Escaped, a name must still fit the 1024 characters that YAML allows a key. */
enum { CONTROL_TEXT_VERSION = 2, MAX_NODE_NAME_BYTES = 160 };

/* HEDDLE_INVALID if it is empty or too long. */
HeddleStatus control_check_name(const char *name);

/* Into an empty graph, inside arena_run on both its arena and the YAML's. */
void control_read(ControlGraph *graph, const Yaml *yaml);

/* A whole file, inside arena_run on the text's arena. `notes` gives its `operations` and
 * `coordinates`. A name that an earlier node has gets "#index" added. */
void control_write(Text *text, const ControlGraph *graph, const ControlNotes *notes);
