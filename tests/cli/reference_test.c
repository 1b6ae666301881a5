/* The reference accepts what is right, and notices what is not. */
#include "cli/check/product.h"
#include "cli/check/trial.h"
#include "support/numbers.h"
#include "tests/runtime/requests.h"

#include <math.h>

static HeddleContext *context;
static Trial trial;

static void start(void) {
    context = emulator_context();
}

static void end(void) {
    trial_destroy(&trial);
    heddle_context_destroy(context);
}

TestSuite(reference, .init = start, .fini = end);

static void set_up(HeddleGemm gemm, Initialization initialization) {
    Problem problem;
    assert_ok(problem_from_gemm(&gemm, &problem));
    trial_destroy(&trial);
    assert_ok(
        trial_create(&trial, context, &problem, &(TrialOptions){.initialization = initialization}));
    assert_ok(trial_upload(&trial, 0));
}

/* The emulator's memory is the host's, so this plays the kernel: NN, in f32, last term first. */
static void multiply(int64_t first_term) {
    const HeddleGemm *gemm = &trial.problem.gemm;
    for (int64_t j = 0; j < gemm->n; j++)
        for (int64_t i = 0; i < gemm->m; i++) {
            float sum = 0;
            for (int64_t k = gemm->k - 1; k >= first_term; k--)
                sum += (float)element_get(gemm->type_a, trial.operands.a, i + k * gemm->lda) *
                       (float)element_get(gemm->type_b, trial.operands.b, k + j * gemm->ldb);
            if (gemm->activation == HEDDLE_GELU)
                sum = sum / 2 * (1 + tanhf(0.7978845608F * sum * (1 + 0.044715F * sum * sum)));
            element_set(gemm->type_d, trial.operands.d, i + j * gemm->ldd, sum);
        }
}

Test(reference, holds_integers_to_the_last_bit) {
    set_up(plain_gemm(37, 70, 50), INIT_INTEGERS);
    Verdict verdict;
    cr_expect_eq(trial_check(&trial, &verdict), HEDDLE_FINDING);
    cr_expect_eq(verdict.comparison.wrong, 37 * 70);
    multiply(0);
    assert_ok(trial_check(&trial, &verdict));
    cr_expect_eq(verdict.comparison.exact, 37 * 70);
    float *d = trial.operands.d;
    d[36 + 37 * 69] = nextafterf(d[36 + 37 * 69], INFINITY);
    expect_failure(trial_check(&trial, &verdict),
                   "1 of 2590 results are wrong: D(36, 69) of batch 0");
}

Test(reference, allows_rounding_but_not_a_lost_term) {
    for (Initialization data = INIT_UNIFORM; data < INIT_ZERO; data++)
        for (int gelu = 0; gelu < 2; gelu++) {
            HeddleGemm gemm = plain_gemm(20, 20, 100);
            gemm.type_a = HEDDLE_F32;
            gemm.activation = gelu ? HEDDLE_GELU : HEDDLE_ACTIVATION_NONE;
            set_up(gemm, data);
            Verdict verdict;
            multiply(0);
            assert_ok(trial_check(&trial, &verdict));
            cr_expect_eq(verdict.comparison.undecided, 0);
            multiply(1);
            cr_expect_eq(trial_check(&trial, &verdict), HEDDLE_FINDING);
            cr_expect_gt(verdict.comparison.wrong, gelu ? 100 : 250);
        }
}

Test(reference, short_sums_are_exact_while_a_run_of_products_fits_their_bits) {
    const LineFacts small = {.norm = 200, .peak = 3, .quantum = 1},
                    large = {.norm = 200, .peak = 16, .quantum = 1};
    Range exact = product_range(5, &small, &small, 10000, HEDDLE_F32, true);
    Range cut = product_range(5, &large, &large, 10000, HEDDLE_F32, true);
    Range whole = product_range(5, &large, &large, 10000, HEDDLE_F32, false);
    cr_expect(exact.low == 5 && exact.high == 5 && whole.low == 5 && whole.high == 5);
    cr_expect(cut.low < 4 && cut.high > 6);
}

Test(reference, notices_a_write_to_padding_however_sparse) {
    for (int64_t ldd = 8; ldd < INT64_C(1) << 34; ldd <<= 15) {
        HeddleGemm gemm = plain_gemm(5, 3, 4);
        gemm.ldd = ldd;
        const int64_t strays[] = {-1, 5, ldd - 1, 2 * ldd + 5};
        for (size_t i = 0; i < 4; i++) {
            set_up(gemm, INIT_INTEGERS);
            Verdict verdict;
            multiply(0);
            assert_ok(trial_check(&trial, &verdict));
            ((float *)trial.operands.d)[strays[i]] = 0;
            cr_expect_eq(trial_check(&trial, &verdict), HEDDLE_FINDING);
            cr_expect(verdict.padding_changed && verdict.padding_offset == strays[i] * 4);
        }
    }
}

Test(reference, inputs_have_nan_padding_and_the_least_alignment) {
    HeddleGemm gemm = plain_gemm(5, 3, 4);
    gemm.lda = 6, gemm.alignment = 2;
    set_up(gemm, INIT_UNIFORM);
    cr_expect(isnan(element_get(HEDDLE_BF16, trial.operands.a, 5)));
    cr_expect((uintptr_t)trial.operands.a % 4 == 2 && (uintptr_t)trial.operands.d % 8 == 4);
    cr_expect_null(trial.operands.c);
}

static void expect_only(const HeddleGemm *gemm, HeddleOperands *operands, float right) {
    Problem problem;
    Comparison comparison;
    assert_ok(problem_from_gemm(gemm, &problem));
    for (int error = 0; error < 2; error++) {
        float d = right + (float)error / 1024;
        operands->d = &d;
        assert_ok(reference_compare(&problem, false, operands, &comparison));
        cr_expect_eq(comparison.wrong, error);
    }
}

Test(reference, applies_the_epilogue_in_order) {
    HeddleEpilogue epilogue = {0};
    int x = heddle_epilogue_result(&epilogue);
    heddle_epilogue_binary(&epilogue, HEDDLE_STEP_SUBTRACT, x,
                           heddle_epilogue_input(&epilogue, HEDDLE_F32, HEDDLE_INPUT_PER_COLUMN));
    HeddleGemm gemm = plain_gemm(1, 1, 2);
    gemm.type_a = gemm.bias_type = HEDDLE_F32;
    gemm.alpha = 2, gemm.beta = 3, gemm.epilogue = &epilogue;
    gemm.scale_a = HEDDLE_SCALE_SCALAR, gemm.scale_b = HEDDLE_SCALE_VECTOR;
    gemm.scale_c = gemm.scale_d = true;
    gemm.activation = HEDDLE_CLAMP, gemm.activation_arg[1] = 1000;
    const float a[] = {1, 2}, b[] = {3, 4}, values[] = {5, 7, 0.5F, 4, 10, 0.25F, 1};
    HeddleOperands operands = {.a = a,
                               .b = b,
                               .c = &values[0],
                               .bias = &values[1],
                               .scale_a = &values[2],
                               .scale_b = &values[3],
                               .scale_c = &values[4],
                               .scale_d = &values[5],
                               .input = {&values[6]}};
    expect_only(&gemm, &operands, (2 * 0.5F * 4 * 11 + 3 * 10 * 5 + 7 - 1) / 4);
    gemm.activation_arg[1] = 101;
    expect_only(&gemm, &operands, 25);
}

Test(reference, reads_packed_elements_and_swizzled_scales) {
    HeddleGemm gemm = plain_gemm(1, 1, 192);
    gemm.type_a = HEDDLE_F4, gemm.type_b = HEDDLE_F6, gemm.trans_a = true;
    gemm.scale_a = HEDDLE_SCALE_BLOCK_SWIZZLED, gemm.scale_b = HEDDLE_SCALE_BLOCK;
    uint8_t a[96] = {0}, b[144] = {0}, scale_a[256] = {0}, scale_b[6] = {0};
    /* Element 161, of block 5: -3 in a high nibble, and 1.125 across two bytes. */
    a[80] = 0xD0;
    b[120] = 0x40, b[121] = 0x02;
    scale_a[64 + 2] = 130, scale_b[5] = 126;
    HeddleOperands operands = {.a = a, .b = b, .scale_a = scale_a, .scale_b = scale_b};
    memset(scale_b, 126, 5);
    expect_only(&gemm, &operands, -3 * 1.125F * 4);
}
