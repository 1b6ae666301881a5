/* The problems that `bench` and `tune` work on: one from the command line, or those of a log. All
 * of this runs inside arena_run. */
#pragma once

#include "cli/request.h"
#include "selection/override_file.h"

/* One distinct problem. The fields before `line` tell it from others. */
typedef struct {
    Problem problem;
    HeddleConfig config; /* what its line, or the command line, fixes */
    int32_t rotating_mib;
    uint32_t line; /* of its first call; 0 on the command line */
    int64_t calls;
    int32_t iterations, cold_iterations;
    const char *initialization, *group_sizes;
    bool verify, c_equal_d;
    const OverrideRow *row; /* if its first call is one */
} Task;

typedef struct {
    Arena *arena;
    const char *log;         /* NULL: none */
    const Request *defaults; /* the command line */
    bool by_problem; /* lines cannot fix a kernel, and a problem is one task however timed */
    Vec(Task *) tasks;
    void *distinct;    /* a tsearch tree of the tasks, while they are read */
    uint32_t failures; /* lines and tasks; each was reported */
    bool is_override_file;
} Workload;

/* Reads a log, with `request` as every line's defaults; or, when `log` is NULL, takes the request
 * itself. */
Workload workload_read(Arena *arena, const Request *request, const char *log);
/* The same, with `by_problem` set. */
Workload workload_read_problems(Arena *arena, const Request *request, const char *log);

/* For the readers of logs. Gives the task that the calls were added to. */
HeddleStatus workload_add(Workload *workload, const Request *request, uint32_t line, int64_t calls,
                          Task **added);

/* Reports this thread's error as that of a line, and counts it. */
void workload_refuse(Workload *workload, uint32_t line);

/* Such as "512x64x128 (batch 8)". */
const char *sizes_name(Arena *arena, const HeddleGemm *gemm);
/* Such as "512x64x128 TN bf16 x bf16 -> bf16 lda=136 beta=1". No two tasks share one. */
const char *task_name(const Workload *workload, const Task *task);

double task_flops(const Task *task);
