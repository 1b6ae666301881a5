/* The constants of Hopper's cost model, in cycles of 1.755 GHz. `bench-fit` fits them to timings of
 * an H100, and prints this list. Those of merges and shared K, and from `scaling` on, are
 * estimates. */
#pragma once

#include "gemm/plan/planner.h"

/* clang-format off */
#define SM90A_COSTS(X) \
    X(power, 0.206, "how much the clock drops with the whole chip multiplying") \
    X(lds_bytes, 260, "that a CU's matrix instructions and TMA can move in LDS in a cycle") \
    X(l2_bytes, 6.13e+03, "that L2 can deliver in a cycle") \
    X(multicast, 0.277, "what a byte costs to deliver, beside what it costs to read") \
    X(merged_reads, 0.8, "the part of its neighbours' reads of a tile that merge with a workgroup's") \
    X(chance_merges, 0.5, "likewise of the clusters that happen to run beside one") \
    X(memory_bytes, 1.83e+03, "that memory can deliver in a cycle") \
    X(latency, 1.06e+03, "of a fetch") \
    X(step, 190, "the least for a K step") \
    X(step_row, 25.9, "and for each TMA row of its depth") \
    X(promotion, 148, "of a run of fp8 sums") \
    X(tile, 89.3, "to finish a tile") \
    X(staged_byte, 0.0296, "for each byte of it that goes through LDS") \
    X(direct_element, 0.156, "for each element that lanes store themselves") \
    X(loaded_element, 0.378, "for each of a matrix that the epilogue loads") \
    X(exposed_epilogue, 0.424, "the part of it that ping-pong does not hide") \
    X(launch, 3.8e+03, "of any kernel") \
    X(first_byte, 0.0172, "for each byte of its first stage") \
    X(cluster, 197, "for each doubling of its clusters") \
    X(reduction, 1.08e+03, "of the launch that adds partial sums") \
    X(reduced_element, 0.00142, "for each of its results") \
    X(partial_element, 0.00197, "and for each partial sum") \
    X(shared_k, 500, "for a cluster to add up its shares of K") \
    X(shared_sum, 0.1, "and for each sum of each share") \
    X(crowded, 0.174, "how much slower memory streams with two workgroups on some CUs") \
    X(extra_warpgroup, 0.0484, "and with each warpgroup past the first") \
    X(scaling, 0.5, "more to promote each column of sums that have block scales") \
    X(column_scale, 8, "for a warpgroup to read each scale of a lane's columns") \
    X(widening, 1.6, "for each instruction that widens weights") \
    X(lone_widening, 0.6, "how much more where no other warpgroup fills the gaps") \
    X(widened_step, 30, "and for each warpgroup in a K step") \
    X(wave_widening, 0.8, "for each instruction that widens weights for a wave's own") \
    X(wave_multiply, 16, "for those of 16x8 results and a TMA row") \
    X(wave_columns, 12, "for the wave to read those columns") \
    X(lone_waves, 0.6, "how much more where no other warpgroup fills the gaps") \
    X(wave_step, 40, "and for each warpgroup in a K step") \
    X(lane_copy, 45, "for each copy of scales that the producer's lanes make") \
    X(gathered_row, 2, "and for each TMA row's worth of B that they gather")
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
