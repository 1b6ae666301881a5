/* The kernel graph of a GEMM. */
#pragma once

#include "gemm/class.h"
#include "graph/graph.h"

/* Into an empty graph, inside arena_run. */
void gemm_build(Graph *graph, const GemmClass *kernel);
