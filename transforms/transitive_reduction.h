/* The transitive reduction of a directed acyclic graph. */
#pragma once

#include "support/arena.h"

#include <stdbool.h>

typedef struct {
    uint32_t from, to; /* vertices are numbered so that from < to */
    uint32_t edge;     /* the caller's number for it; 0: follow the arc, but do not judge it */
} Arc;

/* Sets implied[edge] for each arc that repeats an earlier one or that a longer path implies. */
void find_implied_arcs(Arena *arena, uint32_t vertex_count, const Arc *arcs, uint32_t arc_count,
                       bool *implied);
