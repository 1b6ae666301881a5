/* A whole graph, a kernel's or a bare control graph, for people to read. Inside arena_run on the
 * text's arena. */
#pragma once

#include "graph/graph.h"

/* What a kernel's node does, in a line; NULL if its kind says all. */
const char *graph_describe(const Graph *graph, NodeId node, Arena *arena);

void graph_write_text(Text *text, const Graph *graph);
void graph_write_dot(Text *text, const Graph *graph);
