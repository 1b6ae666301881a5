#include "bindings/preload/slower.h"

#include <criterion/criterion.h>
#include <string.h>

static HeddleGemm product(HeddleType type, const char *transposes, int64_t side) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = gemm.n = gemm.k = gemm.lda = gemm.ldb = gemm.ldd = side;
    gemm.trans_a = transposes[0] == 'T', gemm.trans_b = transposes[1] == 'T';
    gemm.type_a = gemm.type_d = type;
    return gemm;
}

static void expect_slower_when_large(HeddleGemm gemm, const char *words) {
    const char *reason = why_slower("sm_90a", &gemm);
    cr_expect(reason && strstr(reason, words), "%s", words);
    cr_expect_null(why_slower("gfx950", &gemm), "%s", words);
    gemm.n = 16;
    cr_expect_null(why_slower("sm_90a", &gemm), "%s", words);
}

Test(slower, each_class_is_forwarded_on_hopper_alone) {
    expect_slower_when_large(product(HEDDLE_BF16, "NT", 1024), "NT product");
    expect_slower_when_large(product(HEDDLE_F64, "TN", 4096), "f64");
    HeddleGemm gemm = product(HEDDLE_F32, "NN", 4096);
    gemm.compute_type = HEDDLE_XF32;
    expect_slower_when_large(gemm, "TF32");
    gemm = product(HEDDLE_BF16, "NT", 4096);
    gemm.bias_gradient_type = HEDDLE_BF16, gemm.bias_source = HEDDLE_BIAS_SOURCE_B;
    expect_slower_when_large(gemm, "bias gradient");
}

Test(slower, their_neighbours_are_served) {
    HeddleGemm gemms[] = {product(HEDDLE_BF16, "NT", 4096), product(HEDDLE_BF16, "NT", 1025),
                          product(HEDDLE_F32, "NN", 4096), product(HEDDLE_F32, "TN", 4096),
                          product(HEDDLE_BF16, "NN", 4096)};
    gemms[3].compute_type = HEDDLE_XF32;
    gemms[4].bias_gradient_type = HEDDLE_BF16;
    for (size_t i = 0; i < sizeof gemms / sizeof *gemms; i++)
        cr_expect_null(why_slower("sm_90a", &gemms[i]), "%zu", i);
}
