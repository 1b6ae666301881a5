/* The kernel graph. */
#pragma once

#include "graph/control.h"

/* It points into itself, so it never moves. */
typedef struct HeddleGraph {
    Arena arena;
    ControlGraph control;
} Graph;

/* Makes `graph` empty; it is released by freeing its arena. */
void graph_init(Graph *graph);
/* Copies all but the control graph into an empty graph. Inside arena_run on `to`'s arena. */
void graph_copy(Graph *to, const Graph *from);
