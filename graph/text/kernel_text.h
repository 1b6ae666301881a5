/* The text form of a whole kernel, which docs/kernel-graphs.md describes. */
#pragma once

#include "graph/graph.h"
#include "support/yaml.h"

/* A kernel or a bare control graph, into an empty graph, inside arena_run on both its arena and the
 * YAML's. Every handle then names what exists, but the kernel is not verified. */
void graph_read_text(Graph *graph, const Yaml *yaml);

/* Inside arena_run on the text's arena. */
void graph_write_text(Text *text, const Graph *graph);

/* Splits a label such as "Multiply12". The number is 0 if there is none. */
HeddleStatus read_node_label(const char *label, OpKind *kind, int64_t *number);
