/* What training adds to a problem: the auxiliary matrix, gradients and amax. */
#pragma once

#include "gemm/problem.h"

/* By its enum's values, and ending in NULL. */
extern const char *const bias_source_names[];

/* Whether there is a bias gradient of A or B; and of D. */
static inline bool gemm_sums_factor(const HeddleGemm *gemm) {
    return gemm->bias_source != HEDDLE_BIAS_SOURCE_D;
}
static inline bool gemm_sums_result(const HeddleGemm *gemm) {
    return gemm->bias_gradient_type && !gemm_sums_factor(gemm);
}

static inline GemmOperand summed_factor(const HeddleGemm *gemm) {
    return gemm->bias_source == HEDDLE_BIAS_SOURCE_A ? GEMM_A : GEMM_B;
}

/* Checks the request's fields, and zeroes those that cannot matter. */
HeddleStatus settle_training(HeddleGemm *gemm);
