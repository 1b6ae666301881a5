/* The cycle model's view of a whole plan. It needs no device and no tensors. */
#pragma once

#include "gemm/plan.h"
#include "heddle/tools.h"
#include "runtime/compile.h"

typedef struct {
    double cycles, microseconds, lds_conflict_cycles; /* over all launches */
    uint32_t launch_count;
    uint32_t main_launch; /* the one with the most matrix work */
    HeddleEstimate launches[MAX_LAUNCHES];
    HeddleEmuObject *objects[MAX_LAUNCHES]; /* they own the texts of the instructions */
} PlanEstimate;

/* Compiles each launch, with no cache. `indices` points to the problem's groups, gather and scatter
 * on the host, and may be NULL without any. `options` may be NULL. A failure leaves nothing to
 * free. */
HeddleStatus estimate_plan(const Problem *problem, const Machine *machine, const Plan *plan,
                           const HeddleOperands *indices, const CompileOptions *options,
                           bool timeline, PlanEstimate *out);
/* Adds a launch of anyone's kernel after those so far. A zeroed PlanEstimate has none. */
HeddleStatus plan_estimate_add(PlanEstimate *estimate, const HeddleEmuLaunch *launch,
                               const HeddleEstimateOptions *options);
void plan_estimate_free(PlanEstimate *estimate);
