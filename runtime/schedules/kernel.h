/* What a schedule's file says of the kernel that it is meant for. */
#pragma once

#include "gemm/plan.h"
#include "support/text.h"
#include "support/yaml.h"

/* Of the problem that the file names as its example. */
typedef struct {
    Machine machine;
    Problem problem;
    Plan plan;
} ScheduleKernel;

/* Both run inside arena_run. */
void schedule_kernel_read(const Yaml *yaml, ScheduleKernel *kernel);
/* Writes a file up to `instructions`. */
void schedule_kernel_write(Text *text, const Target *target, const HeddleGemm *gemm,
                           const Plan *plan);

enum { PRODUCT_NAME_BYTES = 128 };

/* The chip, types and transposes, in words that are equal if those are. */
void product_name(const Target *target, const HeddleGemm *gemm, char name[PRODUCT_NAME_BYTES]);
