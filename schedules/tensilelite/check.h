/* Schedules for TensileLite's main loop, whose constraints follow from the file's `kernel` block.
 */
#pragma once

#include "heddle/tools.h"
#include "support/yaml.h"

/* Fills in a zeroed report, in the YAML's arena, and returns whether the schedule is valid. A file
 * that cannot be judged fails with HEDDLE_INVALID. */
bool tensilelite_check(const Yaml *yaml, HeddleScheduleReport *report);
