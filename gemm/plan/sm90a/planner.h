/* Planning for Hopper, whose warpgroups multiply straight from LDS.
 *
 * With two stages or more, TMA fetches A and B, and what it cannot read is first repacked into the
 * workspace. With one, the waves fetch them through their registers. */
#pragma once

#include "gemm/plan/planner.h"

/* Whether TMA can address the operand where it lies. */
bool tma_can_address(const Planner *planner, GemmOperand operand);

/* The matrix that the epilogue can take through D's slots in LDS, or 0. */
GemmOperand staged_input(const Planner *planner);

/* Of k. */
static inline int tma_row_elements(const Planner *planner) {
    return planner->target->tma_row_bytes * 8 / planner->operands[1].bits;
}

/* Of a warpgroup's. The instructions for i8 lack most odd multiples of 8. */
static inline int column_multiple(const Planner *planner, bool lanes_copy) {
    return lanes_copy || planner->shapes[0].result == HEDDLE_I32 ? 16 : 8;
}

/* Whether LDS may hold B with n along its rows. */
static inline bool b_is_transposed(const Planner *planner) {
    return !planner->shapes[0].needs_k_inner &&
           !(planner->operands[1].k_inner && planner->copies_k_inner[1]);
}

static inline int consumer_waves(const HeddleConfig *config) {
    return config_waves(config) << (config->ping_pong > 0);
}

/* That take the tiles in no more rounds than `most` would. */
static inline int64_t fewest_clusters(int64_t tiles, int64_t most) {
    return tiles ? ceil_div(tiles, ceil_div(tiles, most)) : 0;
}

void sm90a_offer_candidates(Search *search);
/* Of a configuration whose stages are open, with one workgroup on a CU. At least 2. */
int sm90a_most_stages(const Planner *planner, HeddleConfig config);
/* To rank tiles by, from their size and waves alone. */
double sm90a_rough_cycles(const Planner *planner, HeddleConfig config);
bool sm90a_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out);

/* turns.c. `cycles` are those of the whole plan. */
Turns plan_turns(const Planner *planner, const HeddleConfig *config, const Footprint *footprint,
                 int64_t tiles, double cycles);
/* As a part of its time: what a plan risks, should another stream hold some CUs. */
double expected_hold_up(const Planner *planner, const HeddleConfig *config,
                        const Footprint *footprint, const WorkSplit *split, double cycles);
