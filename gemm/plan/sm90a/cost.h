/* The constants of Hopper's cost model, in cycles of 1.755 GHz. `bench-fit` fits them to timings of
 * an H100, and prints this list. */
#pragma once

#include "gemm/plan/planner.h"

/* clang-format off */
#define SM90A_COSTS(X) \
    X(cu_bytes, 332, "that a CU can fetch in a cycle") \
    X(lds_bytes, 156, "that its matrix instructions and TMA can move in LDS in a cycle") \
    X(l2_bytes, 5910, "that L2 can deliver in a cycle") \
    X(memory_bytes, 1850, "that memory can deliver in a cycle") \
    X(l2_capacity, 2.49e+07, "bytes of an operand at which half its scattered reads miss") \
    X(latency, 1580, "of a fetch") \
    X(step, 205, "the least for a K step") \
    X(step_row, 11.6, "and for each TMA row of its depth") \
    X(promotion, 186, "of a run of fp8 sums") \
    X(third_warpgroup, 1.31, "how much slower it multiplies, unless it hides promotion") \
    X(merged_reads, 1.76, "neighbours that read the same bytes in step fetch them once") \
    X(tile, 13.7, "to finish a tile") \
    X(staged_element, 0.0737, "for each element that goes through LDS") \
    X(direct_element, 0.166, "for each that lanes store themselves") \
    X(loaded_element, 0.372, "for each of a matrix that the epilogue loads") \
    X(launch, 3230, "of any kernel") \
    X(launch_stage, 37.4, "for each stage") \
    X(cluster, 560, "to launch in clusters") \
    X(split, 1890, "of the second launch") \
    X(split_element, 0.0046, "for each partial sum") \
    X(crowded, 0.264, "with two workgroups on some CUs") \
    X(extra_warpgroup, 0.128, "for each warpgroup past the first")
/* clang-format on */

typedef struct {
#define X(name, value, meaning) double name;
    SM90A_COSTS(X)
#undef X
} Sm90aCosts;

extern const Sm90aCosts sm90a_costs;

double sm90a_cycles_with(const Sm90aCosts *costs, const Planner *planner,
                         const HeddleConfig *config, const Footprint *footprint,
                         const WorkSplit *split);
