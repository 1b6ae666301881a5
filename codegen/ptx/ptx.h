/* Prints a kernel graph as PTX. The driver's assembler schedules it and assigns its registers, so
 * bodies are printed in their order, with a new register for every result. */
#pragma once

#include "graph/graph.h"

/* Inside arena_run, once memory is ordered. */
void ptx_generate(Graph *graph, Text *text);

/* LDS is dynamic: what a launch of such a text must ask for. 0 for any other object. */
uint32_t ptx_lds_bytes(const void *text, size_t size);
