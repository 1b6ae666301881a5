/* Judges code paths that run side by side in one workgroup. */
#pragma once

#include "schedules/verdict.h"

/* As schedule_judge_path, for each path alone and then against each other: a barrier hands LDS
 * over only if the waves of every path are done with it. Barriers keep their order on all paths. */
bool schedule_judge_paths(const CustomSchedule *schedule, const LoopGraph *graph,
                          HeddleScheduleReport *report);
