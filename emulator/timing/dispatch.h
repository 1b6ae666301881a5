/* Workgroups of unequal length on the chip. Workgroup i goes to XCD i mod 8, and there takes the
 * first place that falls free. */
#pragma once

#include "emulator/timing/census.h"
#include "emulator/timing/trace.h"

typedef struct {
    double start, length;
} Turn;

/* Sets each workgroup's start from the lengths. Returns when the last one ends. */
double dispatch(Model *model, Turn *turns);

/* The cycles from the first workgroup's start to the last one's end, given each kind's trace. */
double time_dispatch(Model *model, const Census *census, const Trace *const *traces);
