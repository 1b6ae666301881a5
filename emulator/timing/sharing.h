/* How much of what the workgroups of a census load, another has lately brought into a cache. */
#pragma once

#include "emulator/timing/census.h"

/* Of the bytes that tiles read, each counting its own once, the shares that miss. */
typedef struct {
    double l2, mall;
} Misses;

/* `tile_bytes` has those bytes. It and `out` are by region. */
void find_misses(Model *model, const Census *census, const double *tile_bytes, double stored_bytes,
                 Misses *out);
