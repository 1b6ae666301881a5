/* Passes that make a control graph smaller. Carried edges are left alone. But for reduce-body, none
 * changes the order of real operations or the body that each belongs to.
 *
 * They run inside arena_run on the graph's arena, and a cycle fails with HEDDLE_INVALID. After any
 * failure the graph still means what it did. */
#pragma once

#include "graph/control.h"

/* redundant-nop, redundant-sequence and redundant-body, until nothing changes. */
void simplify(ControlGraph *graph);

/* Runs redundant-sequence, redundant-body, reduce-body, redundant-nop or simplify. */
void simplify_run_pass(ControlGraph *graph, const char *name);

/* The edges that the named pass finds redundant in the graph as it stands, in creation order. This
 * one runs inside arena_run on `arena`. */
EdgeList simplify_list_edges(const ControlGraph *graph, const char *name, Arena *arena);
