/* At the ends of the number range the reference takes the right value, and refuses what a plausible
 * wrong kernel gives. */
#include "cli/check/reference.h"
#include "cli/session.h"
#include "support/integers.h"
#include "support/numbers.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *options;
    double a, b; /* every element of each */
    double right, wrong;
    double scale_a, scale_b, c, scale_c;
} Case;

static void *filled(const Problem *problem, GemmOperand operand, double value) {
    Storage storage = problem_storage(problem, operand);
    void *elements = calloc(1, storage_bytes(&storage) + 1);
    for (int64_t i = 0; i < storage.rows * storage.columns; i++)
        element_set(storage.type, elements, i, value);
    return elements;
}

static Comparison compare(const Case *test, Summation summation, double d) {
    char line[256];
    (void)snprintf(line, sizeof line, "run -m 1 -n 1 -k 1 -r f32_r %s", test->options);
    Request request = request_defaults();
    Problem problem;
    cr_assert(options_parse_line((OptionGroup[]){REQUEST_GROUPS(&request), {0}}, line) ==
                      HEDDLE_OK &&
                  request_problem(&request, &problem) == HEDDLE_OK,
              "%s", heddle_error_message());
    const double values[GEMM_OPERAND_COUNT] = {[GEMM_A] = test->a,
                                               [GEMM_B] = test->b,
                                               [GEMM_C] = test->c,
                                               [GEMM_D] = d,
                                               [GEMM_SCALE_A] = test->scale_a,
                                               [GEMM_SCALE_B] = test->scale_b,
                                               [GEMM_SCALE_C] = test->scale_c};
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        gemm_operand_set(&operands, operand, filled(&problem, operand, values[operand]));
    Comparison comparison;
    cr_assert_eq(reference_compare(&problem, summation, &operands, &comparison, NULL), HEDDLE_OK);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        free((void *)gemm_operand_get(&operands, operand));
    return comparison;
}

static void check_cases(const Case *cases, size_t count, Summation summation) {
    for (const Case *test = cases; test < cases + count; test++) {
        cr_expect_eq(compare(test, summation, test->right).wrong, 0, "%s of %g refuses %g",
                     test->options, test->a, test->right);
        cr_expect_eq(compare(test, summation, test->wrong).wrong, 1, "%s of %g takes %g",
                     test->options, test->a, test->wrong);
    }
}

#define XF32 "--compute_type xf32_r"
#define I8 "-r i8_r --d_type i32_r "
#define SCALED "-r f8_r --d_type f32_r --scaleA 1 --scaleB 1"

Test(reference_limits, sums_and_scales) {
    static const Case cases[] = {
        {XF32, INFINITY, 0.5, INFINITY, NAN},
        {XF32, 3.4e38, 0.5, 1.7e38, NAN},
        {XF32, 3.4e38, 0.5, 1.7e38, INFINITY},
        {XF32, INFINITY, 0, NAN, 0},
        {"", 3e38, -2, -INFINITY, -FLT_MAX},
        {"", 1e-20, 1e-20, 1e-40, 0},
        {"-r f64_r", 1e200, 1e100, 1e300, INFINITY},
        {"-r f64_r", 1e200, 1e200, INFINITY, NAN},
        {"-r f64_r", 1e-200, 1e-120, 1e-320, 0},
        {I8 "-k 1024 --alpha 200", 127, 127, INT32_MAX, -991748096},
        {I8 "-k 140000", -128, -128, INT32_MAX, -2001207296},
        {I8 "-k 140000 --beta -1", -128, -128, 146276353, 146276352, .c = INT32_MAX},
        {I8 "-k 140000 --d_type f32_r", -128, -128, 2293760000, -2001207296},
        {SCALED, 0, 1, 0, NAN, 1e20, 1e19},
        {SCALED, 0.125, 1, 1.25e38, INFINITY, 1e20, 1e19},
        {SCALED, 1, 1, INFINITY, FLT_MAX, 1e20, 1e19},
        {SCALED " --alpha 1e30", 1, 1, 1e-30, 0, 1e-30, 1e-30},
        {"--beta 1e30 --scaleC 1", 0, 0, 1e30, INFINITY, .c = 1e-30, .scale_c = 1e30},
    };
    check_cases(cases, COUNT_OF(cases), SUMS_IN_FULL);
}

#define ACTIVATION(name) " --activation_type " #name
#define STEPS "--epilogue x,"

Test(reference_limits, activations_and_steps) {
    static const Case cases[] = {
        {"-r f64_r" ACTIVATION(gelu), -1e308, 1, -0.0, -9332636},
        {"-r f64_r" ACTIVATION(swish), -INFINITY, 1, -0.0, NAN},
        {"-r f64_r" ACTIVATION(sigmoid), -1e308, 1, 0, 0x1p-1000},
        {ACTIVATION(gelu), -3e38, 1, -0.0, -1e-30},
        {ACTIVATION(gelu), 3e38, 1, 3e38, INFINITY},
        {ACTIVATION(gelu), INFINITY, 1, INFINITY, NAN},
        {ACTIVATION(swish), -20, 1, -4.1223072e-8, 0},
        {ACTIVATION(relu), NAN, 1, NAN, 0},
        {STEPS "x,div", 1e38, 1, 1, 0},
        {STEPS "x,div", 1e-38, 1, 1, INFINITY},
        {STEPS "x,div", 0, 1, NAN, 0},
        {"--epilogue 1,x,neg,div", 0, 1, -INFINITY, INFINITY},
        {STEPS "log", 0x1p-140, 1, -140 * M_LN2, -INFINITY},
        {STEPS "log", -1, 1, NAN, 0},
        {STEPS "log", 1 + 0x1p-23, 1, 0x1p-23, 0},
        {STEPS "sqrt", 0x1p-140, 1, 0x1p-70, 0},
        {STEPS "exp", -100, 1, 3.72e-44, 0},
        {STEPS "exp", 80, 1, 5.540622384e34, 5.54063e34},
        {STEPS "tanh", 1e-40, 1, 1e-40, 0},
        {STEPS "sigmoid", -95, 1, 5.5211e-42, 0},
    };
    check_cases(cases, COUNT_OF(cases), SUMS_IN_FULL);
}

#define FP8 "-r f8_r --d_type f32_r -k 128"

Test(reference_limits, short_runs_are_exact_only_on_small_integers) {
    static const Case cases[] = {{FP8, 3, 3, 1152, 1152.001}, {FP8, 15, 15, 28790, 28000}};
    check_cases(cases, COUNT_OF(cases), SUMS_IN_SHORT_RUNS);
    cr_expect_eq(compare(&cases[1], SUMS_IN_FULL, cases[1].right).wrong, 1);
}

#define DEEP_FP8 "-r f8_r --d_type f32_r -k 4096"

Test(reference_limits, fast_accumulation_loses_bits_only_once_the_sum_outgrows_them) {
    static const Case cases[] = {{DEEP_FP8, 1, 1, 4096, 4095}, {DEEP_FP8, 3, 3, 35000, 15000}};
    check_cases(cases, COUNT_OF(cases), SUMS_SHORT_THROUGHOUT);
    cr_expect_eq(compare(&cases[1], SUMS_IN_SHORT_RUNS, 36863).wrong, 1);
}
