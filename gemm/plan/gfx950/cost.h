/* The constants of gfx950's cost model. `bench-fit` fits them to the cycle model's times, and
 * prints this list. A slot is a wave's turn to issue. */
#pragma once

#include "gemm/plan/planner.h"

/* clang-format off */
#define GFX950_COSTS(X) \
    X(corner, 0.0209, "by which two equal limits together exceed either") \
    X(multiply_slots, 1.51, "of a matrix instruction") \
    X(read_slots, 1.52, "of an LDS read") \
    X(copy_slots, 3.08, "of a copy straight to LDS") \
    X(carried_slots, 5.9, "of a copy through registers") \
    X(far_slots, 93.2, "more for one with a 64-bit address") \
    X(step_slots, 44.1, "of any K step") \
    X(odd_stage_slots, 0.185, "more if the stages are no power of two") \
    X(scale_slots, 13.1, "for each operand with block scales") \
    X(ring_slots, 44.8, "more if they are bundled") \
    X(tf32_slots, 0.728, "for each byte that a lane splits") \
    X(unshared_slots, 0.765, "the share of slots in which no other wave of the SIMD issues") \
    X(wide_step, 147, "cycles of a step that cannot hide under f32 or f64 instructions") \
    X(lds, 1.32, "time in LDS over that of its bandwidth") \
    X(conflicts, 1.44, "the share more for reads across rows that fill no whole panel") \
    X(queueing, 1.03, "time in flight over the latency") \
    X(in_order, 1.03, "how far loads that return in order take on the slowest one's latency") \
    X(deep_latency, 1.08, "latencies that more than two stages must cover") \
    X(deep_step, 0.897, "and steps") \
    X(shallow_copies, 0.57, "the share of its copies' time that a step with two stages adds to its latency") \
    X(shallow_stall, 0.0585, "and of the lesser of copying and multiplying, which then hold each other up") \
    X(shallow_end, 162, "cycles that its last step waits for copies that are switched off") \
    X(carried_wait, 0.239, "the share of its slots that a step through registers adds to its latency") \
    X(carried_start, 134, "the least cycles for each such step before the loop") \
    X(start, 345, "cycles before the first copy and after the last store") \
    X(early_copies, 0.167, "slots of a step's copies before the loop, over those within it") \
    X(first_reads, 1.46, "the share of a step's LDS time that comes before the loop") \
    X(arguments, 857, "cycles to fetch those that are not preloaded") \
    X(dividing, 372, "cycles to find a tile in bands without them") \
    X(late_arguments, 183, "of those, where the first copies need none") \
    X(next_tile, 764, "cycles that a persistent workgroup saves on each later tile") \
    X(sum, 14.9, "cycles to finish each sum of a lane") \
    X(activated_sum, 44.2, "more with an activation") \
    X(ragged_load, 1700, "cycles for each load of the epilogue that straddles the end of m") \
    X(shared_sum, 8.82, "more for each wave that shares K") \
    X(storing, 0.949, "the share of the stores' time that nothing hides") \
    X(addend, 3.19, "time in flight of a matrix that the epilogue loads, over its latency") \
    X(drift, 0.555, "how far the later workgroups of a CU hide each other's ends") \
    X(first_drift, 0.0783, "and the first ones") \
    X(lane_lines, 0.97, "time in flight where each lane takes a matrix, over the latency of its lines") \
    X(reduction, 2670, "cycles of the launch that adds a split's parts") \
    X(reduced_round, 1350, "cycles for each eight parts") \
    X(reduced_bytes, 0.977, "the time of its bytes over that of HBM's bandwidth") \
    X(widening_slots, 0.831, "of an instruction that widens weights") \
    X(scaling_slots, 0.48, "and of one that scales sums") \
    X(vector_slots, 0.992, "for which either holds the vector unit") \
    X(held_slots, 1.64, "for which a matrix instruction does, over the least") \
    X(draining, 5.08, "matrix instructions that a step of scaled sums waits out") \
    X(large_scaled, 0.00176, "the share of its matrix time that such a step loses with the large one") \
    X(shallow_arithmetic, 0.373, "the share of its arithmetic that a step with two stages adds to its latency") \
    X(lone_latency, 0.193, "latencies of a step with one stage") \
    X(lone_drift, 5.5, "how much more the workgroups of a CU then hide of each other's") \
    X(index_load, 1220, "cycles before the first copy for each load of indices that it needs") \
    X(group_search, 898, "cycles of instructions that find a tile's group") \
    X(next_group, 655, "cycles in which a persistent workgroup finds its next tile's")
/* clang-format on */

typedef struct {
#define X(name, value, meaning) double name;
    GFX950_COSTS(X)
#undef X
} Gfx950Costs;

extern const Gfx950Costs gfx950_costs;

double gfx950_cycles_with(const Gfx950Costs *costs, const Planner *planner,
                          const HeddleConfig *config, const Footprint *footprint,
                          const WorkSplit *split);
