/* Custom schedules of a kernel's main loop: writing the compiler's own loop as one, and using
 * another. docs/schedules.md has the format. All of it runs inside arena_run on the graph's arena.
 */
#pragma once

#include "graph/graph.h"
#include "heddle/tools.h"
#include "support/yaml.h"

/* Writes a file from `instructions` on. */
void custom_schedule_dump(Graph *graph, Text *text);

/* As amdgpu_generate. An invalid file fills in `report` and fails with HEDDLE_FINDING.
 * False, with nothing written, if the file has other prefetch distances than the graph: the graph
 * then holds those, and must be built and lowered again with them. */
bool custom_schedule_generate(Graph *graph, const Yaml *file, HeddleScheduleReport *report,
                              Text *assembly);
