/* The text form of a control graph, which docs/kernel-graphs.md describes. */
#pragma once

#include "graph/control.h"
#include "graph/text/names.h"
#include "support/text.h"
#include "support/yaml.h"

/* Escaped, a name must still fit the 1024 characters that YAML allows a key. */
enum { GRAPH_TEXT_VERSION = 2, MAX_NODE_NAME_BYTES = 160 };

/* HEDDLE_INVALID if it is empty or too long. */
HeddleStatus control_check_name(const char *name);

/* A map of a known version into an empty graph, inside arena_run on both its arena and the YAML's.
 */
void control_read(ControlGraph *graph, const Yaml *yaml);
/* Just the file's `edges`, which must close no cycle. */
void control_read_edges(ControlGraph *graph, const Yaml *yaml, const NameTable *nodes);

/* A whole file, inside arena_run on the text's arena. */
void control_write(Text *text, const ControlGraph *graph);
/* `names` is by node. */
void control_write_edges(Text *text, const ControlGraph *graph, const char *const *names);
