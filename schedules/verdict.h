/* Judges a schedule against a loop's constraints, and explains what is wrong. */
#pragma once

#include "heddle/tools.h"
#include "schedules/loop_graph.h"
#include "schedules/schedule.h"

/* Judges one code path. If it is invalid, returns false and fills in all of `report` but its notes.
 * With `name_path` the message begins "Code path P: ". */
bool schedule_judge_path(const CustomSchedule *schedule, uint32_t path, const LoopGraph *graph,
                         bool name_path, HeddleScheduleReport *report);

/* The same for all paths, which run side by side in one workgroup. `graph` has its usual slots. */
bool schedule_judge_paths(const CustomSchedule *schedule, const LoopGraph *graph,
                          HeddleScheduleReport *report);
