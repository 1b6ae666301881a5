/* From the shared options to the library's objects. */
#pragma once

#include "cli/request.h"
#include "runtime/check/trial.h"
#include "runtime/compile.h"
#include "runtime/selection/selector.h"

/* request_gemm, then problem_from_gemm. */
HeddleStatus request_problem(const Request *request, Problem *problem);

/* Loads --logic and --override. */
HeddleStatus request_load(const Request *request, const Gpu *gpu, Selector *selector);

/* What would run on `machine`, without opening a device. */
HeddleStatus request_plan(const Request *request, const Machine *machine, const Problem *problem,
                          Plan *plan);

/* The options point into `request`. */
HeddleStatus request_compile_options(const Request *request, CompileOptions *options);

/* On --device, with the logic and overrides loaded. `request` outlives the context. */
HeddleStatus request_context(const Request *request, HeddleContext **context);

HeddleStatus request_trial_options(const Request *request, TrialOptions *options);
