/* Which level of the memory hierarchy serves a launch's loads. */
#pragma once

#include "emulator/timing/census.h"
#include "emulator/timing/trace.h"

typedef struct {
    double l2, fabric, hbm; /* in bytes, over the whole launch, stores included */
    double load_latency_cycles;
} Traffic;

/* Fills in the shares of model->regions, for `working` workgroups that load as `typical` does. */
Traffic measure_traffic(Model *model, const Trace *typical, uint64_t working);
/* The same for the workgroups of a census. */
Traffic measure_census_traffic(Model *model, const Census *census);
