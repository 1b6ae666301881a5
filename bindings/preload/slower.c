/* A class is listed on measured evidence only, which docs/preload.md gives. There is none for
 * gfx950. */
#include "slower.h"

#include <string.h>

/* About 65 microseconds of an H100. Longer products are level. */
static const double short_product_flops = 4e10;

enum { DEEP_K = 1024, MANY_RESULTS = 512 * 512, ALIGNED_ELEMENTS = 8 };

static bool is_large(const HeddleGemm *gemm) {
    return gemm->k >= DEEP_K && (double)gemm->m * (double)gemm->n >= MANY_RESULTS;
}

/* Where the columns are not aligned, it is cuBLAS that loses, and by far. */
static bool is_short_weight_gradient(const HeddleGemm *gemm) {
    return (gemm->type_a == HEDDLE_BF16 || gemm->type_a == HEDDLE_F16) && !gemm->trans_a &&
           gemm->trans_b && gemm->batch == 1 &&
           (gemm->lda | gemm->ldb | gemm->ldd) % ALIGNED_ELEMENTS == 0 &&
           2 * (double)gemm->m * (double)gemm->n * (double)gemm->k < short_product_flops;
}

const char *why_slower(const char *arch, const HeddleGemm *gemm) {
    if (!is_large(gemm) || strcmp(arch, "sm_90a") != 0)
        return NULL;
    if (is_short_weight_gradient(gemm))
        return "a middle-sized NT product, such as a weight gradient";
    if (gemm->type_a == HEDDLE_F64)
        return "a large f64 product";
    if (gemm->compute_type == HEDDLE_XF32 && (!gemm->trans_a || gemm->trans_b))
        return "a large TF32 product that is not TN";
    if (gemm->bias_gradient_type && gemm->bias_source != HEDDLE_BIAS_SOURCE_D)
        return "a large product with the bias gradient of A or B";
    return NULL;
}
