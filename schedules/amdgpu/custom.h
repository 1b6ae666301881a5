/* Custom schedules of a kernel's main loop: writing the scheduler's own, and using another.
 * docs/schedules.md has the format. All of it runs inside arena_run on the graph's arena. */
#pragma once

#include "codegen/amdgpu/program.h"
#include "heddle/tools.h"
#include "support/yaml.h"

/* The compiler's own work: as scheduled, and with its registers and waits too. */
typedef struct {
    Program unallocated, finished;
} OwnProgram;

/* As amdgpu_dump_schedule. */
void custom_dump(const OwnProgram *own, Text *text);

/* As amdgpu_generate_scheduled, up to and with the program's waits. */
Program custom_apply(const OwnProgram *own, const Yaml *file, HeddleScheduleReport *report);
