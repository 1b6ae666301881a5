/* The kernel graph of a GEMM. */
#pragma once

#include "gemm/arguments.h"
#include "graph/graph.h"

/* Into an empty graph, inside arena_run. */
ArgumentLayout gemm_build(Graph *graph, const GemmClass *kernel);
