/* A whole graph, a kernel's or a bare control graph, for people to read. Inside arena_run on the
 * text's arena. */
#pragma once

#include "graph/graph.h"

void graph_write_text(Text *text, const Graph *graph);
void graph_write_dot(Text *text, const Graph *graph);
