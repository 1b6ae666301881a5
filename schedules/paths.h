/* Judges code paths that run side by side in one workgroup. */
#pragma once

#include "schedules/timeline.h"

typedef struct {
    uint32_t paths;         /* a bit for each that is invalid; all, where they race */
    uint32_t first;         /* the first path on which a fault shows */
    const LoopGraph *graph; /* with the constraints that show it */
} PathFaults;

/* Judges each path alone and then against the others: a barrier hands LDS over only if the waves of
 * every path are done with it. Barriers keep their order on all paths. */
PathFaults find_path_faults(Arena *arena, const CustomSchedule *schedule, const LoopGraph *graph);
