/* "Passed" means that a faulty kernel would have failed. The faulty kernels here are right ones for
 * a slightly different problem. */
#include "runtime/context.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "tests/gemm/expect.h"

#include <stdio.h>
#include <string.h>

typedef void Fault(HeddleGemm *gemm);

static void no_fault(HeddleGemm *gemm) {
    (void)gemm;
}

static void zero_d(HeddleGemm *gemm) {
    gemm->alpha = gemm->beta = 0;
}

/* Or as few as the types allow. */
static void no_last_term(HeddleGemm *gemm) {
    gemm->k -= gemm->scale_a >= HEDDLE_SCALE_BLOCK ? 32 : gemm->type_a == HEDDLE_F4 ? 2 : 1;
}

static void half_the_terms(HeddleGemm *gemm) {
    gemm->k /= 2;
}

static void no_c(HeddleGemm *gemm) {
    gemm->beta = 0;
}

static void no_alpha(HeddleGemm *gemm) {
    gemm->alpha = 1;
}

static HeddleStatus run_with(Fault *fault, const Request *request, Verdict *verdict) {
    static HeddleContext *context;
    if (!context)
        cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    Problem problem;
    TrialOptions options;
    HeddleKernel *kernel;
    Trial trial;
    cr_assert_eq(request_problem(request, &problem), HEDDLE_OK, "%s", heddle_error_message());
    cr_assert_eq(request_trial_options(request, &options), HEDDLE_OK);
    HeddleGemm faulty = problem.gemm;
    fault(&faulty);
    cr_assert_eq(heddle_prepare(context, &faulty, NULL, &kernel), HEDDLE_OK, "%s",
                 heddle_error_message());
    cr_assert_eq(trial_create(&trial, context, &problem, &options), HEDDLE_OK);
    HeddleStatus status = trial_run(&trial, kernel, verdict);
    trial_destroy(&trial);
    heddle_release(kernel);
    return status;
}

static void expect_caught(Fault *const *faults, const char *options, const char *data) {
    const Request *request = request_of("%s --initialization %s", options, data);
    Verdict verdict;
    cr_expect_eq(run_with(no_fault, request, &verdict), HEDDLE_OK, "%s on %s: %s", options, data,
                 heddle_error_message());
    cr_expect_eq(verdict.hidden_faults, 0, "%s on %s", options, data);
    for (Fault *const *fault = faults; *fault; fault++) {
        HeddleStatus status = run_with(*fault, request, &verdict);
        cr_expect(status == HEDDLE_FINDING && strstr(heddle_error_message(), "results are wrong"),
                  "fault %td passes %s on %s", fault - faults, options, data);
    }
}

#define FAULTS(...) ((Fault *const[]){__VA_ARGS__, NULL})

Test(faults, are_caught_in_every_type_at_any_depth_on_any_data) {
    for (const char *const *type = WORDS("f64_r", "f32_r", "f32_r --compute_type xf32_r", "f16_r",
                                         "bf16_r", "i8_r --d_type i8_r", "f8_r --d_type f8_r",
                                         "bf8_r --d_type bf16_r", "f4_r --d_type f16_r");
         *type; type++)
        for (int k = 4; k <= 65536; k *= 128)
            for (const char *const *data = WORDS("hpl", "trig_float", "zero"); *data; data++) {
                char options[128];
                (void)snprintf(options, sizeof options, "-m 8 -n 8 -k %d --transA T -r %s", k,
                               *type);
                expect_caught(FAULTS(zero_d, no_last_term, half_the_terms), options, *data);
            }
}

Test(faults, that_wide_bounds_hide_are_caught) {
    expect_caught(FAULTS(zero_d), "-m 32 -n 32 -k 65536 -r f16_r", "trig_float");
    expect_caught(FAULTS(no_last_term), "-m 32 -n 32 -k 4096 -r f32_r --compute_type xf32_r",
                  "hpl");
    expect_caught(FAULTS(no_c, no_alpha), "-m 8 -n 8 -k 65536 -r bf16_r --alpha 1.25 --beta 1",
                  "norm_dist");
    expect_caught(FAULTS(zero_d, no_last_term),
                  "-m 8 -n 8 -k 32768 -r f8_r --d_type bf16_r --scaleA 3 --scaleB 3", "hpl");
}

Test(faults, are_caught_in_a_single_result_behind_an_activation) {
    for (const char *const *activation = WORDS("relu", "gelu", "sigmoid"); *activation;
         activation++)
        for (int seed = 0; seed < 8; seed++) {
            char options[128];
            (void)snprintf(options, sizeof options,
                           "-m 1 -n 1 -k 2001 -r bf16_r --activation_type %s --seed %d",
                           *activation, 100 * seed);
            expect_caught(FAULTS(no_last_term), options, "hpl");
        }
}

Test(faults, that_cannot_change_d_are_counted) {
    Verdict verdict;
    cr_expect_eq(run_with(no_fault, request_of("-m 8 -n 8 -k 10 --alpha 1e-20"), &verdict),
                 HEDDLE_OK);
    cr_expect_eq(verdict.hidden_faults, 11);
}
