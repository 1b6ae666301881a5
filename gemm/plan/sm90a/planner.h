/* Planning for Hopper, whose warpgroups multiply straight from LDS.
 *
 * With two stages or more, TMA fetches A and B, and what it cannot read is first repacked into the
 * workspace. With one, the waves fetch them through their registers. */
#pragma once

#include "gemm/plan/planner.h"

/* Whether TMA can address the operand where it lies. */
bool tma_can_address(const Planner *planner, GemmOperand operand);

/* Of k. */
static inline int tma_row_elements(const Planner *planner) {
    return planner->target->tma_row_bytes * 8 / planner->operands[0].bits;
}

void sm90a_offer_candidates(Search *search);
bool sm90a_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out);
double sm90a_predict_cycles(const Planner *planner, const HeddleConfig *config,
                            const Footprint *footprint, const WorkSplit *split);
