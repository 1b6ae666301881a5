/* The forms in which `heddle estimate` gives its result. */
#pragma once

#include "runtime/estimate.h"

#include <jansson.h>

/* With `every_instruction` the whole account is listed; otherwise its costliest lines. */
void print_estimate(const char *kernel, const PlanEstimate *estimate, bool every_instruction);
/* NULL when memory runs out. */
json_t *estimate_json(const char *kernel, const PlanEstimate *estimate, bool every_instruction);

/* In the Trace Event format, which Perfetto opens. */
HeddleStatus write_timeline(const PlanEstimate *estimate, const char *path);
