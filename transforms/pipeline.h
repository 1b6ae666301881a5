/* The list that orders the passes. */
#pragma once

#include "graph/graph.h"
#include "graph/verify.h"

typedef struct {
    const char *name;
    void (*run)(Graph *graph);
    GraphForm result;
    bool optional;              /* kernels are right without it */
    const char *also_called[2]; /* in users' scripts */
} Pass;

/* For every target; a pass that finds nothing to do leaves the graph alone. The list ends in one
 * without a name. */
extern const Pass pipeline_passes[];
