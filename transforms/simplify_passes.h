/* What the simplify passes are made of. `order` is always the graph's control_order, which stays
 * valid as they work. */
#pragma once

#include "graph/control.h"

#define EDGE_BIT(kind) (1U << (kind))

/* An edge of a judged kind is implied if an older edge repeats it, or if another edge of its kind
 * leaves the same node and a path of followed edges leads on from there to the same end. */
typedef struct {
    unsigned judged, followed; /* sets of EDGE_BITs */
} EdgeRule;

extern const EdgeRule redundant_sequence_rule, redundant_body_rule, reduce_body_rule;

/* In creation order. All of them can be removed together. */
EdgeList find_implied_edges(const ControlGraph *graph, NodeList order, EdgeRule rule, Arena *arena);

/* Returns whether it removed any. An edge that it would add is left out if a search of
 * `detour_steps` edges shows it to be implied. */
bool remove_redundant_nops(ControlGraph *graph, NodeList order, uint64_t detour_steps,
                           Arena *scratch);
