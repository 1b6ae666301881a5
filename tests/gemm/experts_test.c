/* Gates, groups and indices, at the edges that random draws seldom reach. */
#include "gemm/experts.h"
#include "runtime/context.h"
#include "support/llvm.h"
#include "tests/gemm/expect.h"
#include "tests/runtime/requests.h"

#include <stdlib.h>

#define BF16 "--transA T -r bf16_r --initialization rand_int "

static void expect_right_on(HeddleContext *context, const Request *request, TrialSetUp *set_up) {
    Verdict verdict;
    cr_expect_eq(check_request(context, request, set_up, &verdict), HEDDLE_OK, "%s: %s",
                 context->machine.target->name, heddle_error_message());
    cr_expect(verdict.comparison.elements && !verdict.comparison.undecided);
}

static void run_extreme_sizes(HeddleContext *context) {
    for (const char *const *sizes =
             WORDS("0,0,200,0,0", "1,0,1,198,0", "0,0,0,0,1", "64,65,1,0,63");
         *sizes; sizes++) {
        expect_right_on(context,
                        request_of(BF16 "-m 136 -n 200 -k 192 --groups 5 --group-sizes %s "
                                        "--bias_vector --scaleA 1",
                                   *sizes),
                        NULL);
        expect_right_on(
            context,
            request_of("--transB T -r bf16_r --initialization rand_int -m 72 -n 80 -k 200 "
                       "--groups 5 --groups-along-k --group-sizes %s --beta 1",
                       *sizes),
            NULL);
    }
}

Test(groups, may_be_empty_or_hold_one_column_or_all) {
    on_each_device(run_extreme_sizes);
}

static void spoil_ends(Trial *trial) {
    static const int32_t ends[] = {INT32_MIN, 150, 20, -1, 170, INT32_MAX, 3};
    memcpy(image_elements(&trial->images[GEMM_GROUPS]), ends, sizeof ends);
}

static void run_bad_ends(HeddleContext *context) {
    expect_right_on(context, request_of(BF16 "-m 72 -n 200 -k 64 --groups 7"), spoil_ends);
    expect_right_on(context, request_of(BF16 "-m 72 -n 210 -k 64 --groups 7 --grouping counts"),
                    spoil_ends);
    expect_right_on(context, request_of(BF16 "-m 72 -n 40 -k 200 --groups 7 --groups-along-k"),
                    spoil_ends);
}

Test(groups, ends_that_fall_or_pass_the_bound_are_held_to_it) {
    on_each_device(run_bad_ends);
}

/* Only the emulator maps such tensors sparsely. */
Test(groups, offsets_pass_31_bits) {
    if (!has_llvm())
        cr_skip_test("there is no emulator");
    const char *const far[] = {"--stride_a 1100000000", "--ldb 40000000 --gather 90",
                               "--ldd 40000000 --scatter 120", "--ldb 40000000 --ldd 40000000"};
    for (size_t i = 0; i < sizeof far / sizeof *far; i++)
        expect_exact(request_of(BF16 "-m 40 -n 100 -k 72 --groups 4 %s", far[i]));
    expect_exact(request_of("--transB T -r bf16_r -m 40 -n 24 -k 100 --groups 4 --groups-along-k "
                            "--lda 40000000 --stride_d 1100000000"));
}

/* As when a captured launch is replayed. */
static void run_one_kernel_on_many_sizes(HeddleContext *context) {
    HeddleGemm gemm;
    HeddleKernel *kernel;
    assert_ok(request_gemm(request_of(BF16 "-m 256 -n 90 -k 128 --groups 70 --gate silu"), &gemm));
    assert_ok(heddle_prepare(context, &gemm, NULL, &kernel));
    for (uint64_t seed = 0; seed < 3; seed++) {
        Trial trial;
        Verdict verdict;
        assert_ok(
            trial_create(&trial, context, &kernel->selection.problem,
                         &(TrialOptions){INIT_INTEGERS, .indices = {seed, .are_bad = seed == 2}}));
        assert_ok(trial_run(&trial, kernel, &verdict));
        trial_destroy(&trial);
    }
    heddle_release(kernel);
}

Test(groups, a_prepared_kernel_takes_any_sizes) {
    on_each_device(run_one_kernel_on_many_sizes);
}

/* The kernel runs on other indices than those that it is judged by. */
Test(groups, the_checker_sees_a_column_in_the_wrong_group_or_in_none) {
    if (!has_llvm())
        cr_skip_test("there is no emulator");
    const char *const kernels_sizes[] = {"9,11,10", "10,10,11", "10,10,9"};
    HeddleContext *context = emulator_context();
    HeddleGemm gemm;
    Problem problem;
    assert_ok(request_gemm(request_of(BF16 "-m 32 -n 40 -k 32 --groups 3"), &gemm));
    assert_ok(problem_from_gemm(&gemm, &problem));
    for (size_t i = 0; i < sizeof kernels_sizes / sizeof *kernels_sizes; i++) {
        Trial trial;
        assert_ok(
            trial_create(&trial, context, &problem,
                         &(TrialOptions){INIT_INTEGERS, .indices.group_sizes = kernels_sizes[i]}));
        assert_ok(trial_upload(&trial, 0));
        assert_ok(heddle_gemm(context, &gemm, &trial.operands, NULL));
        assert_ok(trial_check(&trial, &(Verdict){0}));
        memcpy(image_elements(&trial.images[GEMM_GROUPS]), (int32_t[]){10, 20, 30},
               3 * sizeof(int32_t));
        cr_expect_eq(trial_check(&trial, &(Verdict){0}), HEDDLE_FINDING, "%s", kernels_sizes[i]);
        trial_destroy(&trial);
    }
    heddle_context_destroy(context);
}

static void run_gates(HeddleContext *context) {
    for (HeddleGate gate = HEDDLE_GATE_SILU; gate_names[gate]; gate++)
        for (const char *const *order = gate_order_names; *order; order++)
            expect_right_on(
                context,
                request_of("--transA %s -r bf16_r -m 272 -n 70 -k 520 --bias_vector --gate %s "
                           "--gate-order %s --split-k %d",
                           gate == HEDDLE_GATE_OSS ? "N" : "T", gate_names[gate], *order,
                           gate == HEDDLE_GATE_GELU ? 2 : 1),
                NULL);
}

Test(gates, every_form_in_every_order) {
    on_each_device(run_gates);
}

Test(experts, bad_descriptions_are_refused_with_the_cause) {
    expect_refused(request_of("-m 33 --gate silu"), WORDS("as many gates as ups", "33"));
    expect_refused(request_of("--gate silu --activation_type relu"),
                   WORDS("place of an activation"));
    expect_refused(request_of("--gate silu --gate-limit -1"), WORDS("gate_limit"));
    expect_refused(request_of("-m 32 -n 1 -k 1 --gate silu --batch_count 20000000"),
                   WORDS("gate", "tiles"));
    expect_refused(request_of("--groups 1025"), WORDS("1024", "blocks"));
    expect_refused(request_of("--groups 3 --grouping counts"), WORDS("equal room", "128"));
    expect_refused(request_of("--groups 3 --group-unit 24"), WORDS("power of two"));
    expect_refused(request_of("--groups 4 --grouping blocks --groups-along-k"), WORDS("ends"));
    expect_refused(request_of("--groups-along-k"), WORDS("grouping is not"));
    expect_refused(request_of("--groups 4 --split-k 2"), WORDS("cannot split K"));
    expect_refused(request_of("--groups 4 -n 1073741824"), WORDS("shorter than"));
    expect_refused(request_of("--gather 5 --transB T"), WORDS("gathered B"));
    expect_refused(request_of("-r f4_r --d_type f32_r --transA T --groups 4 --groups-along-k"),
                   WORDS("multiples of 2"));
}
