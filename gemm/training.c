#include "gemm/training.h"

#include "gemm/experts.h"
#include "support/status.h"
#include "support/types.h"

const char *const bias_source_names[] = {"d", "a", "b", NULL};

static HeddleStatus check_bias_gradient(const HeddleGemm *gemm) {
    if ((unsigned)gemm->bias_source > HEDDLE_BIAS_SOURCE_B)
        return fail(HEDDLE_INVALID, "bias_source is %d, which is no HeddleBiasSource",
                    (int)gemm->bias_source);
    if (!gemm_is_plain(gemm))
        return fail(HEDDLE_UNSUPPORTED, "a bias gradient goes with no gate, groups or indices");
    bool of_a = summed_factor(gemm) == GEMM_A;
    if (gemm_sums_factor(gemm) && (type_bits(of_a ? gemm->type_a : gemm->type_b) < 8 ||
                                   (of_a ? gemm->scale_a : gemm->scale_b) >= HEDDLE_SCALE_BLOCK))
        return fail(HEDDLE_UNSUPPORTED,
                    "a bias gradient sums %c as it is stored, so its elements must be whole bytes "
                    "without block scales",
                    of_a ? 'A' : 'B');
    return HEDDLE_OK;
}

HeddleStatus settle_training(HeddleGemm *gemm) {
    if (gemm->gradient && !gemm->activation)
        return fail(HEDDLE_INVALID, "gradient is set, but no activation to take the derivative of");
    if (gemm->gradient && !gemm->aux_type)
        return fail(HEDDLE_INVALID,
                    "gradient is set, but not the aux_type of the matrix that it reads");
    if (gemm->amax && gemm->scattered_columns)
        return fail(HEDDLE_UNSUPPORTED, "amax goes with no scatter");
    if (gemm->blocks_d.length && (gemm->amax || gemm_sums_result(gemm)))
        return fail(HEDDLE_UNSUPPORTED, "a quantised D has no amax and no bias gradient");
    if (gemm->bias_gradient_type)
        return check_bias_gradient(gemm);
    gemm->bias_source = HEDDLE_BIAS_SOURCE_D;
    return HEDDLE_OK;
}
