/* The gfx950 back end: from an ordered kernel graph to assembly text. */
#pragma once

#include "graph/graph.h"

/* Runs inside arena_run on the graph's arena. */
void amdgpu_generate(Graph *graph, Text *assembly);
