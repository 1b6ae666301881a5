/* Logic in the order in which it is tried: by hardware, metric, Fp16Alt flags, library type and
 * features. Tables that agree on all of those are merged. */
#pragma once

#include "selection/logic.h"

typedef struct Level Level;

typedef struct {
    const Level *at;
    uint32_t count;
} Levels;

/* The order of `list` settles ties. Only inside arena_run. */
Levels levels_build(Arena *arena, const Logic *const *list, uint32_t count);

/* `*found` is NULL when no logic serves the query; otherwise `plan` is its plan. */
HeddleStatus levels_search(Levels levels, const Query *query, const Solution **found, Plan *plan);
