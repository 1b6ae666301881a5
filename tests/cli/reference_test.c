/* The reference accepts what is right, and notices what is not. */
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
                sum /= 1 + expf(-2 * 0.7978845608F * sum * (1 + 0.044715F * sum * sum));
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
        assert_ok(reference_compare(&problem, SUMS_IN_FULL, operands, &comparison, NULL));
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

static int64_t count_wrong(void) {
    Verdict verdict;
    (void)trial_check(&trial, &verdict);
    return verdict.comparison.wrong;
}

/* Plays a kernel that loses a run of terms. */
static void multiply_without(int64_t first, int64_t count) {
    const HeddleGemm *gemm = &trial.problem.gemm;
    assert_ok(trial_upload(&trial, 0));
    memset((char *)trial.operands.a + first * gemm->lda * 2, 0, (size_t)(count * gemm->lda * 2));
    multiply(0);
}

Test(reference, exact_data_show_any_lost_term_or_tile_in_a_narrow_d) {
    for (int64_t k = 1; k <= 1024; k = k < 6 ? k + 1 : k * 4 + k % 3) {
        HeddleGemm gemm = plain_gemm(4, 4, k);
        gemm.type_d = HEDDLE_F8;
        set_up(gemm, INIT_EXACT);
        multiply(0);
        cr_expect_eq(count_wrong(), 0);
        for (int64_t count = 1; count <= k; count *= 4)
            for (int64_t first = 0; first + count <= k; first += count) {
                multiply_without(first, count);
                cr_expect_geq(count_wrong(), 10, "%ld from %ld of %ld", count, first, k);
            }
    }
}

Test(reference, exact_data_show_f32_operands_cut_to_tf32) {
    for (int cut = GEMM_A; cut <= GEMM_B; cut++) {
        HeddleGemm gemm = plain_gemm(8, 8, 20000);
        gemm.type_a = HEDDLE_F32, gemm.compute_type = HEDDLE_XF32;
        set_up(gemm, INIT_EXACT);
        multiply(0);
        cr_expect_eq(count_wrong(), 0);
        uint32_t *codes = (uint32_t *)gemm_operand_get(&trial.operands, cut);
        for (int64_t i = 0; i < 8 * gemm.k; i++)
            codes[i] &= 0xFFFFE000;
        multiply(0);
        cr_expect_gt(count_wrong(), 0);
    }
}
