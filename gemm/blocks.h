/* Quantised operands and results: scales that a HeddleBlocks describes, and weights that are
 * widened. */
#pragma once

#include "gemm/problem.h"
#include "support/types.h"

enum { LONG_BLOCK = 128, MX_BLOCK = 32 };

/* Whether A is converted to B's type, with its scales, before it is multiplied. */
static inline bool gemm_widens(const HeddleGemm *gemm) {
    return is_widened_to(gemm->type_a, gemm->type_b);
}

/* Whether each block of k has a sum of its own, which is scaled and added. */
static inline bool gemm_scales_sums(const HeddleGemm *gemm) {
    return !gemm_widens(gemm) && (gemm->blocks_a.length || gemm->blocks_b.length);
}

static inline bool gemm_is_quantised(const HeddleGemm *gemm) {
    return gemm_widens(gemm) || gemm_scales_sums(gemm);
}

/* Checks the request's blocks and fills in their defaults, but for their strides. MX scales of
 * weights that are widened become blocks too. */
HeddleStatus settle_blocks(HeddleGemm *gemm);
/* With the strides as they stand. */
Storage blocks_as_asked(const HeddleGemm *gemm, GemmOperand operand, OperandRole role);
/* In the request, and in the problem's entry. */
HeddleStatus settle_block_strides(Problem *problem, GemmOperand operand);
