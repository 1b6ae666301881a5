/* From the shared options to the library's objects. */
#pragma once

#include "cli/check/trial.h"
#include "cli/request.h"
#include "runtime/estimate.h"
#include "runtime/schedules/set.h"

/* request_gemm, then problem_from_gemm. */
HeddleStatus request_problem(const Request *request, Problem *problem);

/* Loads --logic and --override. */
HeddleStatus request_load(const Request *request, const Gpu *gpu, KernelSelector *selector);

/* Loads --schedule into a context's set; or, for work without a context, into one that lasts as
 * long as the process. That is NULL without the option. */
HeddleStatus request_load_schedules(const Request *request, Schedules *set);
HeddleStatus request_schedules(const Request *request, Schedules **set);
/* Says so if --schedule was given and `chosen`, a file, is NULL. */
void note_unmatched_schedules(const Request *request, const char *chosen);

/* What would run on `machine`, without opening a device. */
HeddleStatus request_plan(const Request *request, const Machine *machine, const Problem *problem,
                          Plan *plan);

/* The options point into `request`. The second adds the schedules that request_plan chose from. */
CompileOptions request_pass_options(const Request *request);
HeddleStatus request_compile_options(const Request *request, CompileOptions *options);

/* On --device, with the logic and overrides loaded. `request` outlives the context. */
HeddleStatus request_context(const Request *request, HeddleContext **context);

HeddleStatus request_trial_options(const Request *request, TrialOptions *options);

/* As estimate_plan, with the indices that the options make. */
HeddleStatus estimate_with_indices(const Problem *problem, const Machine *machine, const Plan *plan,
                                   const IndexOptions *data, const CompileOptions *options,
                                   bool timeline, PlanEstimate *out);
