/* The PROBLEM and KERNEL options, and lines pasted from other libraries' logs. */
#include "cli/session.h"
#include "tests/runtime/requests.h"

#include <stdio.h>

static Request request;
static Problem problem;
static const HeddleGemm *const gemm = &problem.gemm;

static HeddleStatus read_line(const char *text) {
    static char line[2048];
    (void)snprintf(line, sizeof line, "%s", text);
    request = request_defaults();
    TRY(options_parse_line((OptionGroup[]){REQUEST_GROUPS(&request), {0}}, line));
    return request_problem(&request, &problem);
}

Test(options, defaults_are_hipblaslt_benchs) {
    assert_ok(read_line("run"));
    cr_expect(gemm->m == 128 && gemm->n == 128 && gemm->k == 128 && gemm->alpha == 1 &&
              gemm->beta == 0);
    cr_expect(gemm->type_a == HEDDLE_F16 && gemm->type_d == HEDDLE_F16 &&
              gemm->compute_type == HEDDLE_F32);
    assert_ok(
        read_line("run --d_type f32_r -r bf16_r --batch_count 2 -m 3 -n5 --sizek=7 --beta -1"));
    cr_expect(gemm->type_b == HEDDLE_BF16 && gemm->type_c == HEDDLE_F32 && gemm->beta == -1);
    cr_expect(gemm->stride_a == 21 && gemm->stride_b == 35 && gemm->stride_d == 15);
}

Test(options, one_pointer_has_its_own_alignment) {
    assert_ok(read_line("run --alignment 8 --alignment d=2"));
    cr_expect(gemm->alignment == 8 && gemm->alignments.d == 2 && !gemm->alignments.a);
}

Test(options, a_hipblaslt_log_line) {
    assert_ok(read_line(
        "hipblaslt-bench --api_method c -m 4096 -n 48 -k 2880 --lda 2880 --ldb 2880 --ldc 4096 "
        "--ldd 4096  "
        "--stride_a 0 --stride_b 0 --stride_c 0 --stride_d 0  --alpha 1.000000 --beta 0.000000 "
        "--transA T "
        "--transB N --batch_count 1 --scaleA 2 --scaleB   --bias_vector --bias_source d  --a_type "
        "f8_r "
        "--b_type bf8_r --c_type bf16_r --d_type bf16_r --scale_type f32_r --bias_type f32_r   "
        "--compute_type f32_r --algo_method index --solution_index 0 --activation_type gelu "
        "--splitk 3 "
        "--any_stride --rotating 512 --cold_iters 0 --iters 7\r\n"));
    cr_expect(gemm->trans_a && !gemm->trans_b && gemm->n == 48 && gemm->type_b == HEDDLE_BF8);
    cr_expect(gemm->scale_a == HEDDLE_SCALE_VECTOR && gemm->scale_b == HEDDLE_SCALE_SCALAR);
    cr_expect(gemm->bias_type == HEDDLE_F32 && gemm->activation == HEDDLE_GELU);
    cr_expect(request.config.split_k == 3 && request.iterations == 7);
}

Test(options, a_rocblas_log_line) {
    assert_ok(read_line(
        "./rocblas-bench -f gemm_strided_batched --transposeA N --transposeB C -m 64 -n 32 "
        "-k 16 --alpha 2 --lda 64 --stride_a 0 --ldb 32 --beta 1 --batch 5 --math_mode 1 --flags "
        "0 --log_function_name --flush_memory_size 268435456 --workspace_size 0"));
    cr_expect(gemm->type_a == HEDDLE_F32 && gemm->compute_type == HEDDLE_XF32 && gemm->trans_b);
    cr_expect(gemm->batch == 5 && gemm->stride_a == 0 && gemm->stride_b == 512);
}

Test(options, tuning_reaches_every_field) {
    assert_ok(read_line(
        "run --tile 64x128x32 --waves 1x4 --mfma 32 --stages 3 --split-k 5 --stream-k off "
        "--band 6 --workspace 3M"));
    HeddleConfig expected = {sizeof expected, 64, 128, 32, 1, 4, 32, 3, 5, -1, 6};
    cr_expect_arr_eq(&request.config, &expected, sizeof expected);
    cr_expect_eq(gemm->workspace_bytes, 3 << 20);
}

Test(options, an_epilogue_in_postfix) {
    assert_ok(read_line("run -m 4 -n 4 --epilogue x,matrix:f16:9,sub,@0,-2,max,mul"));
    HeddleEpilogue expected = {0};
    int x = heddle_epilogue_result(&expected);
    int input = heddle_epilogue_input(&expected, HEDDLE_F16, HEDDLE_INPUT_MATRIX);
    int difference = heddle_epilogue_binary(&expected, HEDDLE_STEP_SUBTRACT, x, input);
    int larger = heddle_epilogue_binary(&expected, HEDDLE_STEP_MAX, x,
                                        heddle_epilogue_constant(&expected, -2));
    heddle_epilogue_binary(&expected, HEDDLE_STEP_MULTIPLY, difference, larger);
    cr_expect_arr_eq((char *)&problem.epilogue, (char *)&expected, sizeof expected);
    cr_expect_eq(gemm->ld_input[0], 9);
    expect_failure(read_line("run --epilogue x,add"), "'add' lacks an operand");
    expect_failure(read_line("run --epilogue x,1"), "2 values are left over");
    expect_failure(read_line("run --epilogue x,cos"), "'cos' is not");
}

Test(options, what_would_change_the_result_is_refused) {
    const char *const refused[] = {"--scaleE",       "--gradient",        "--grouped_gemm",
                                   "--amaxScaleA",   "--swizzleA",        "--scaleA 4",
                                   "--flags 32",     "--yaml x",          "--scale_type f64_r",
                                   "--alphai 1",     "--int4_encoding x", "--activation_type tanh",
                                   "--function gemv"};
    for (size_t i = 0; i < sizeof refused / sizeof *refused; i++) {
        char line[64];
        (void)snprintf(line, sizeof line, "run %s", refused[i]);
        expect_failure(read_line(line), refused[i]);
    }
    expect_failure(read_line("run --compute_input_typeA f8_r"), "multiplied as stored");
    assert_ok(
        read_line("run --grouped_gemm 0 --amaxD 0 --use_e=false --compute_input_typeA f16_r"));
}

Test(options, mistakes_are_named) {
    expect_failure(read_line("run -r bf17_r"), "unknown type 'bf17_r'");
    expect_failure(read_line("run -m 12x"), "-m 12x: expected a whole number");
    expect_failure(read_line("run -m 99999999999999999999"), "expected a whole number");
    expect_failure(read_line("run --tile 64"), "--tile 64: expected");
    expect_failure(read_line("run --transA X"), "expected N, T or C");
    expect_failure(read_line("run --frobnicate 1"), "unknown option --frobnicate");
    expect_failure(read_line("run -z"), "unknown option -z");
    expect_failure(read_line("run --lda"), "--lda needs a value");
    expect_failure(read_line("run 512"), "unexpected word '512'");
    expect_failure(read_line("run --batch_count 2 --stride_d 0"), "stride_d is 0");
}

Test(options, sums_that_may_be_narrow_are_at_least_as_precise) {
    assert_ok(read_line("run --compute_type f16_r --scale_type f16_r"));
    cr_expect_eq(gemm->compute_type, HEDDLE_F32);
    assert_ok(read_line("run -r f32_r --compute_type f32_bf16_r"));
    cr_expect_eq(gemm->compute_type, HEDDLE_XF32);
    assert_ok(read_line("run -r bf16_r --compute_type c_f32_fast_bf16_r"));
    cr_expect_eq(gemm->compute_type, HEDDLE_F32);
    assert_ok(read_line("select --arch gfx90a --compute_type f16_r"));
    cr_expect_eq(gemm->compute_type, HEDDLE_F16, "another GPU's logic tells the two apart");
}

Test(options, a_clamp_to_nothing_names_its_options) {
    expect_failure(read_line("run --activation_type clamp --activation_arg2 0"),
                   "--activation_arg1 and --activation_arg2");
    expect_failure(read_line("run --activation_type clamp --activation_arg1 7 --activation_arg2 6"),
                   "--activation_arg1 and --activation_arg2");
}
