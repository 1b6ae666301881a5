/* A class is listed on measured evidence only, which docs/preload.md gives. There is none for
 * gfx950. */
#include "slower.h"

#include <string.h>

/* About 65 microseconds of an H100. Longer products are level. */
static const double short_product_flops = 4e10;

enum { DEEP_K = 1024, MANY_RESULTS = 512 * 512, ALIGNED_ELEMENTS = 8 };

/* Where the columns are not aligned, it is cuBLAS that loses, and by far. */
static bool is_short_weight_gradient(const HeddleGemm *gemm) {
    double results = (double)gemm->m * (double)gemm->n;
    return (gemm->type_a == HEDDLE_BF16 || gemm->type_a == HEDDLE_F16) && !gemm->trans_a &&
           gemm->trans_b && gemm->batch == 1 &&
           (gemm->lda | gemm->ldb | gemm->ldd) % ALIGNED_ELEMENTS == 0 && gemm->k >= DEEP_K &&
           results >= MANY_RESULTS && 2 * results * (double)gemm->k < short_product_flops;
}

const char *why_slower(const char *arch, const HeddleGemm *gemm) {
    if (is_short_weight_gradient(gemm) && strcmp(arch, "sm_90a") == 0)
        return "a middle-sized NT product, such as a weight gradient";
    return NULL;
}
