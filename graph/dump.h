/* A graph for people to look at: in messages and in pictures. Inside arena_run on the text's arena.
 */
#pragma once

#include "graph/graph.h"

typedef enum {
    DETAIL_BRIEF,
    DETAIL_OPERANDS /* with those of formulas */
} Detail;

/* What a kernel's node does, in a line; NULL if its kind says all. */
const char *graph_describe(const Graph *graph, NodeId node, Detail detail, Arena *arena);
const char *graph_dim_name(const Graph *graph, DimId id, Arena *arena);

void graph_write_dot(Text *text, const Graph *graph);
