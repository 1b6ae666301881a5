/* The problems that `bench` and `tune` work on: one from the command line, or those of a log. */
#pragma once

#include "cli/request.h"
#include "selection/override_file.h"

/* One distinct problem. */
typedef struct {
    Problem problem;
    HeddleConfig config; /* what its line, or the command line, fixes */
    uint32_t line;       /* of its first call; 0 on the command line */
    int64_t calls;
    int32_t iterations, cold_iterations;
    const char *initialization;
    bool verify, c_equal_d;
} Task;

typedef struct {
    Arena *arena;
    const char *log; /* NULL: none */
    Vec(Task *) tasks;
    uint32_t failures; /* lines and tasks; each was reported */
    bool is_override_file;
    OverrideFile overrides;
    Task **task_of_row; /* for each of its rows; NULL if that was refused */
} Workload;

/* Reads a bench log, a profile log or an override file, with `request` as every line's defaults;
 * or, when `log` is NULL, takes the request itself. Only inside arena_run. */
Workload workload_read(Arena *arena, const Request *request, const char *log);

/* Reports this thread's error as that of a line, and counts it. */
void workload_refuse(Workload *workload, uint32_t line);

/* Such as "512x64x128 (batch 8)". */
const char *sizes_name(Arena *arena, const HeddleGemm *gemm);
/* The sizes, then such as "TN bf16 x bf16 -> bf16". */
const char *task_name(Arena *arena, const Task *task);
double task_flops(const Task *task);
