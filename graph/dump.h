/* A whole graph, a kernel's or a bare control graph, for people to read. Inside arena_run on the
 * text's arena. */
#pragma once

#include "graph/graph.h"

typedef enum {
    DETAIL_BRIEF,
    DETAIL_OPERANDS, /* with the size of each */
    DETAIL_FULL      /* with addresses */
} Detail;

/* What a kernel's node does, in a line; NULL if its kind says all. */
const char *graph_describe(const Graph *graph, NodeId node, Detail detail, Arena *arena);
const char *graph_dim_name(const Graph *graph, DimId id, Arena *arena);
const char *coordinate_edge_name(CoordinateEdgeKind kind);

void graph_write_text(Text *text, const Graph *graph);
void graph_write_dot(Text *text, const Graph *graph);
