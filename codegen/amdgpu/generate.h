/* The gfx950 back end: from an ordered kernel graph to assembly text. */
#pragma once

#include "graph/graph.h"
#include "heddle/tools.h"
#include "support/yaml.h"

/* These run inside arena_run on the graph's arena. */
void amdgpu_generate(Graph *graph, Text *assembly);

/* With a custom main loop. An invalid one fills in `report` and fails with HEDDLE_FINDING. */
void amdgpu_generate_scheduled(Graph *graph, const Yaml *schedule, HeddleScheduleReport *report,
                               Text *assembly);
/* Writes the scheduler's own main loop: a schedule's file from numCodePaths on. */
void amdgpu_dump_schedule(Graph *graph, Text *schedule);
