/* Heddle's kernels under the cycle model, and the bounds that they are held against. */
#pragma once

#include "tests/bench/speed.h"

typedef struct {
    Problem problem;
    Plan plan;
    double cycles, load_latency_cycles;
    HeddleLoopTime loop;
} Measure;

/* What `config` leaves zero is selected; NULL leaves everything. */
HeddleStatus measure(const Speed *speed, const HeddleGemm *gemm, const HeddleConfig *config,
                     Measure *out);

/* False if the case is not wanted, or if it fails, which then has its row. */
bool try_case(Speed *speed, const char *name, const HeddleGemm *gemm, const HeddleConfig *config,
              Measure *out);

/* The fastest of all legal configurations, to within 1%; at worst `chosen`. */
Measure best_configuration(Speed *speed, const HeddleGemm *gemm, const Measure *chosen);

const char *describe_config(Speed *speed, const HeddleConfig *config);

typedef struct {
    double value;
    const char *cause;
} Bound;

/* In cycles: the larger of matrix and HBM time. */
Bound chip_floor(const Speed *speed, const Problem *problem);

/* In cycles: the launch latency, plus the largest of matrix, HBM and per-CU L1 time. */
Bound floor_of(const Speed *speed, const Problem *problem);

/* The busiest that LDS, L1 and the bytes in flight let this tile keep the matrix cores. */
Bound tile_bound(const Measure *measure);
