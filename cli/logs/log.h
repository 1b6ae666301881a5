/* Finds the GEMMs in a log, whatever else a program wrote there. Each is added, or reported. */
#pragma once

#include "cli/workload.h"

/* Reads the workload's log. Only inside arena_run. */
void log_read(Workload *workload);
