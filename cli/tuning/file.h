/* What `heddle tune` writes: logic or an override file. It is replaced in one step after every
 * problem, and keeps what other runs put in it. These run inside arena_run. */
#pragma once

#include "cli/workload.h"

typedef struct {
    const char *path;
    Gpu gpu;
    const char *timing; /* "measured" or "modelled" */
    bool as_overrides;  /* set by tuning_file_add */
} TuningFile;

typedef struct {
    const Task *task;
    HeddleConfig config;
    double gflops;
    uint64_t workspace_bytes;
} Winner;

/* Without a winner it only checks that the file may be written: that it is absent, or that
 * `heddle tune` wrote it with the same kind of timing. */
HeddleStatus tuning_file_add(TuningFile *file, const Workload *workload, const Winner *winner);
