/* Families of large control graphs, each hard for some way of simplifying. */
#pragma once

#include "graph/control.h"

typedef struct {
    const char *name;
    /* About `size` nodes, into an empty graph. */
    void (*build)(ControlGraph *graph, uint32_t size);
} GraphShape;

/* Ends with a zeroed row. */
extern const GraphShape graph_shapes[];
