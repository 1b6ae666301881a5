/* Prints a kernel graph as PTX. The driver's assembler schedules it and assigns its registers, so
 * bodies are printed in their order, with a new register for every result. */
#pragma once

#include "graph/graph.h"

/* Inside arena_run, once addresses are lowered. */
void ptx_generate(Graph *graph, Text *text);

/* LDS is dynamic: what a launch must ask for. */
uint32_t ptx_lds_bytes(const Graph *graph);
