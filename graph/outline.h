/* A kernel's control graph at a size that can be looked at. In a large one, the operations that
 * unrolling made of one, between two handovers of LDS in a body, become one node. */
#pragma once

#include "graph/graph.h"

typedef struct {
    NodeId from, to;
} NodePair;

typedef struct {
    ControlGraph control; /* with a note for each node */
    /* Where two nodes' operations alternate: the Sequence edges that would close a cycle. */
    Vec(NodePair) returns;
    uint32_t operation_count, edge_count; /* of the kernel itself */
} Outline;

/* Both run inside arena_run on `arena`. The order is by position, once nodes have those. */
NodeList graph_program_order(const Graph *graph, Arena *arena);
Outline graph_outline(const Graph *graph, Arena *arena);
