/* Where `bench` and `tune` time and check kernels: on a GPU, or else in the cycle model and the
 * emulator. */
#pragma once

#include "cli/command.h"
#include "cli/progress.h"
#include "cli/rotation.h"
#include "cli/session.h"
#include "cli/workload.h"

typedef struct Testbed Testbed;

/* Zero it, and set the first group. */
struct Testbed {
    Command *command;
    Request request;
    const char *log;
    HeddleStatus (*start)(Testbed *testbed); /* once the workload is read */
    HeddleStatus (*work)(Testbed *testbed, const Task *task);
    void *user;
    bool searches; /* for the kernel, so each problem is one task */

    Arena arena;
    Workload workload;
    HeddleContext *context;
    bool measures;     /* it has a GPU */
    bool stop;         /* set by `work`: leave the remaining tasks */
    json_t *answer;    /* what --json prints */
    json_t *results;   /* an array in it, for `work` to add to */
    Progress progress; /* in tasks; `work` may advance it by part of its own */
    const Task *uploaded;
    Rotation rotation;
};

/* Takes --log, PROBLEM, KERNEL and the command's `own` options, if it has any. The name of the
 * program that a line was pasted from may stay in it. */
HeddleStatus testbed_parse(Testbed *testbed, OptionGroup own);

/* Calls `work`, inside arena_run, for each task. One that fails is reported, and the rest are still
 * done; the whole then fails too. */
HeddleStatus testbed_run(Testbed *testbed);

/* For a command with tasks of its own, in place of testbed_run. Close it even after a failure. */
HeddleStatus testbed_open(Testbed *testbed);
void testbed_close(Testbed *testbed);

/* "measured" or "modelled". */
const char *testbed_label(const Testbed *testbed);

typedef struct {
    HeddleConfig config; /* complete */
    HeddleSource source;
    uint64_t workspace_bytes;
    double microseconds, gflops, gb_per_s;
} Timing;

/* What `config` leaves zero is selected. A GPU's time is the mean of the task's iterations, and the
 * least of `rounds` such means. */
HeddleStatus testbed_time(Testbed *testbed, const Task *task, const HeddleConfig *config,
                          int rounds, Timing *timing);
/* The cycle model's time, even where there is a GPU. */
HeddleStatus testbed_model(Testbed *testbed, const Task *task, const HeddleConfig *config,
                           Timing *timing);

/* Compares results with the reference; a wrong one is HEDDLE_FINDING. A problem that would take
 * long is cut down to its edge tiles and a few whole ones: `sizes` says what ran. */
HeddleStatus testbed_check(Testbed *testbed, const Task *task, const HeddleConfig *config,
                           const char **sizes);

/* The fields that both commands give for a task. */
json_t *testbed_result(Testbed *testbed, const Task *task, const Timing *timing);
