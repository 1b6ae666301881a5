/* The list that orders the passes. */
#pragma once

#include "graph/graph.h"
#include "graph/verify.h"

typedef struct {
    const char *name;
    void (*run)(Graph *graph);
    GraphForm result;
    bool optional; /* kernels are right without it */
} Pass;

/* For the graph's target. The list ends in a pass without a name. */
const Pass *pipeline_passes(const Graph *graph);
