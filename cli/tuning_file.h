/* What `heddle tune` writes: logic, or an override file anew. A file is replaced in one step after
 * every problem, and keeps what earlier runs put in it. These run inside arena_run. */
#pragma once

#include "cli/workload.h"

typedef struct {
    const char *path;
    Gpu gpu;
    const char *timing; /* "measured" or "modelled" */
} TuningFile;

typedef struct {
    const Task *task;
    HeddleConfig config;
    double gflops;
} Winner;

/* Without a winner it only checks that the file may be written: that it is absent, or that
 * `heddle tune` wrote it with the same kind of timing. */
HeddleStatus tuning_file_add(const TuningFile *file, const Workload *workload,
                             const Winner *winner);
