/* The passes that lower a program on tiles to one instruction's worth of work per operation, in
 * the order they run. Each file opens with what its pass does. All run inside arena_run. */
#pragma once

#include "graph/graph.h"

void split_tf32(Graph *graph);
void tile_values(Graph *graph);
void stage_through_lds(Graph *graph);
void map_accesses(Graph *graph);
void swizzle_lds(Graph *graph);
void synchronise(Graph *graph);
void lower_contraction(Graph *graph);
void unroll(Graph *graph);
void prefetch(Graph *graph);
void lower_addresses(Graph *graph);
void order_memory(Graph *graph);

/* How many registers prefetch may fill with later loads, beside so many sums in each lane. */
static inline int hoisted_load_registers(int sums) {
    return sums <= 64 ? 24 : 4;
}

/* A body being written anew. */
typedef struct {
    Graph *graph;
    NodeId parent;
    NodeList old, new;
} Rewrite;

/* Calls `rewrite` on each body that the graph had at the start, and installs what it wrote. */
void rewrite_bodies(Graph *graph, void (*rewrite)(Rewrite *body));
void rewrite_keep(Rewrite *body, NodeId node);
NodeId rewrite_add(Rewrite *body, OpKind kind, const Operation *operation);
/* A Wait, and a Barrier if the workgroup has more than one wave. */
void rewrite_add_sync(Rewrite *body, Tokens tokens, int distance);
