/* What logs are read as. */
#include "cli/workload.h"
#include "support/file.h"
#include "tests/selection/fixture.h"

#include <criterion/redirect.h>

static Arena arena;
static Workload workload;

static void start(void) {
    fixture_start();
    cr_redirect_stderr();
}

static void end(void) {
    arena_free(&arena);
    fixture_end();
}

TestSuite(workload, .init = start, .fini = end);

static void read_job(void *path) {
    static Request request;
    request = request_defaults();
    workload = workload_read(&arena, &request, path);
}

static HeddleStatus read_path(const char *path) {
    return arena_run(&arena, read_job, (void *)path);
}

static const HeddleGemm *only_gemm(const char *text) {
    cr_assert_eq(read_path(write_file("log", text)), HEDDLE_OK, "%s", text);
    cr_assert(workload.tasks.count == 1 && workload.failures == 0, "%s", text);
    return &workload.tasks.at[0]->problem.gemm;
}

Test(workload, every_form_of_one_call_gives_one_problem) {
    static const char *const forms[] = {
        "[rank0] hipblaslt-bench --api_method c -m 96 -n 64  -k 32 --lda 40 --ldb 32 --ldc 96 "
        "--ldd "
        "96  --stride_a 0 --stride_b 0 --stride_c 0 --stride_d 0  --alpha 1.000000 --beta 0.500000 "
        "--transA T --transB N --batch_count 1 --scaleA 0 --scaleB 0 --a_type f32_r --b_type f32_r "
        "--c_type f32_r --d_type f32_r --scale_type f32_r --bias_type f32_r --compute_type f32_r "
        "--algo_method index --solution_index 77 --activation_type none\r\n",
        "./rocblas-bench -f gemm_ex --transposeA T --transposeB N -m 96 -n 64 -k 32 --alpha 1 "
        "--a_type "
        "f32_r --lda 40 --b_type f32_r --beta 0.5 --c_type f32_r --d_type f32_r --algo 0 --flags "
        "0\n",
        "- { function: matmul, M: 96, N: 64, K: 32, lda: 40, beta: 0.5, transA: T, : , a_type: "
        "f32_r, "
        "b_type: f32_r, d_type: f32_r, compute_type: c_f32_r, use_e: false, iters: 0, call_count: "
        "1 }\n",
        "\xEF\xBB\xBF- {rocblas_function: \"rocblas_gemm_ex\", atomics_mode: atomics_allowed, "
        "transA: "
        "'T', M: 96, N: 64, K: 32, lda: 40, beta: 0.5, flags: none }  # tuned\n",
        "T,N,96,64,1,32,1,0.5,40,32,96,f32_r,f32_r,f32_r,752\n",
        "Git Version: 1\n  transA,transB,batch_count,m,n,k,beta,lda,a_type,b_type,c_type,d_type,"
        "compute_type,bias_vector,bias_type,us\n  "
        "T,N,1,96,64,32,0.5,40,f32_r,f32_r,f32_r,f32_r,f32_r,0,f32_r,9.5\n"};
    HeddleGemm expected = gemm_of(96, 64, 32);
    expected.type_a = expected.type_d = HEDDLE_F32;
    expected.trans_a = true;
    expected.lda = 40;
    expected.beta = 0.5;
    expected.workspace_bytes = request_defaults().gemm.workspace_bytes;
    Problem problem = problem_of(expected);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        cr_expect_arr_eq(only_gemm(forms[i]), &problem.gemm, sizeof expected, "form %zu", i);
}

Test(workload, repeats_are_counted_and_the_rest_is_skipped) {
    const HeddleGemm *gemm =
        only_gemm("Loading the model, please wait\n"
                  "rocblas-bench -f gemm -r d -m 8 -n 8 -k 8\n"
                  "rocblas-bench -f axpy -r d -n 8 --incx 1\n"
                  "rocblas-bench -f gemmt -r d -n 8 --uplo U\n"
                  "{'loss': 0.25}\n"
                  "- {rocblas_function: rocblas_dtrsm, side: L}\n"
                  "- {rocblas_function: rocblas_dgemm, M: 8, N: 8, K: 8, call_count: 40}\n");
    cr_expect_eq(gemm->type_a, HEDDLE_F64);
    cr_expect(workload.tasks.at[0]->calls == 41 && workload.tasks.at[0]->line == 2);
}

Test(workload, what_would_change_the_result_is_refused) {
    static const char *const lines[] = {
        "hipblaslt-bench -m 8 --gradient",
        "hipblaslt-bench --new_option 1",
        "- {function: matmul, M: 8, scaleE: true}",
        "- {function: matmul, M: 8, N: 8, K: 8, new_key: 1}",
        "hipblaslt-bench -m 4 096",
        "hipblaslt-bench -m $M",
        "hipblaslt-bench \u2013m 8",
        "hipblaslt-bench -m 8 \u2014transA T",
        "hipblaslt-bench -m 8 [rank1]: -n 8",
        "hipblaslt-bench --betai 0.5",
        "hipblaslt-bench --batch_count 2 --bias_vector --bias_stride 128",
        "- function: matmul\n  M: [8, 16]\n  N: 8\n  K: 8",
        "GemmTunableOp_c10::complex<float>_NN,nn_8_8_8",
        "GemmTunableOp_Half_NN,nn_8_8",
        "GemmTunableOp_Half_NN",
        "- {rocblas_function: rocblas_cgemm, M: 8}",
        "- {M: 8, lda: 4}",
        "- {M: 8,"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        cr_assert_eq(read_path(write_file("log", format("%s\nhipblaslt-bench -m 9\n", lines[i]))),
                     HEDDLE_OK);
        cr_expect(workload.failures == 1 && workload.tasks.count == 1, "%s", lines[i]);
    }
    cr_expect_eq(read_path(write_file("log", "nothing here\n")), HEDDLE_INVALID);
}

static void name_tasks(void *names) {
    VEC_EACH (task, workload.tasks)
        *(const char **)names = format("%s%s *%lld;", *(const char **)names,
                                       task_name(&workload, *task), (long long)(*task)->calls);
}

/* Each task as "name *calls;". */
static const char *tasks_of(const char *name, const char *text) {
    const char *names = "";
    cr_assert_eq(read_path(write_file(name, text)), HEDDLE_OK, "%s: %s", text,
                 heddle_error_message());
    cr_expect_eq(workload.failures, 0, "%s", text);
    cr_assert_eq(arena_run(&arena, name_tasks, (void *)&names), HEDDLE_OK);
    return names;
}

static const char *said(void) {
    static char text[4096];
    (void)fclose(stderr);
    text[fread(text, 1, sizeof text - 1, cr_get_redirected_stderr())] = '\0';
    return text;
}

#define HALVES "TN f16 x f16 -> f16"

// clang-format off
static const char *const typed_forms[] = {
    "hipblaslt-bench  -m 96 -n 64 -k 32 --transA T",
    "hipblaslt-bench\t-m\t96 -n 64 -k 32 --transA=T",
    "[rank0]: \033[32m/opt/rocm/bin/hipblaslt-bench -m 96 -n 64 -k 32 --transA T\033[0m",
    " 40%|####| 4/10\rhipblaslt-bench -m 96 -n 64 -k 32 --transA T took a while",
    "\"./hipblaslt-bench\" -m \"96\" -n 64 -k 32 --transA 'T' 2>&1 | tee out # -m 1",
    "{\"log\":\"hipblaslt-bench -m 96 -n 64 -k 32 --transA T\\n\",\"stream\":\"stdout\"}",
    "hipblaslt-bench \\\n  -m 96 -n \\\r\n 64 \\\n  -k 32 --transA T",
    "[rank1]: hipblaslt-bench -m 96 \\\n[rank1]:   -n 64 -k 32 --transA T",
    "hipblaslt-bench\u00A0-m\u00A096 -n 64\u00A0-k 32 --transA T \u2014 the slow one",
    "hipblaslt-bench.exe `\n  -m 96 -n 64 `\n  -k 32 --transA T",
    "hipblaslt-bench.exe -m 96 -n 64 ^\n  -k 32 --transA T",
    "hipblaslt-bench -m 96 -n 64\n    -k 32 --transA T",
    "hipblaslt-bench --api_method c -m 96 -n 64 -k 32 --alpha 1.000000 --alphai 0.000000 --betai 0 "
        "--transA T --batch_count 1 --batch_mode 0 --scale_type f16_r --bias_type invalid "
        "--compute_type f16_r --any_stride --rotating 0 --cold_iters 0 --iters 0",
    "rocblas-bench --api 1 --function=gemm_ex -r h -m 96 -n 64 -k 32 --transposeA T",
    ("[rank0]: - { function: matmul, M: 96, N: 64, K: 32, transA: T, alphai: 0, batch_mode: 0, "
        "device_scalar_alpha: false, bias_stride: 0, rotating: 0, iters: 0, solution_Name: x }"),
    "2026-01-05 10:00:01,250 INFO - {rocblas_function: rocblas_gemm_ex_64, precision: h, M: 96, N: 64, K: 32, transA: T}",
    "- {K: 32, M: 96, N: 64,\n  function: matmul, transA: T}",
    "[\n {\n  \"function\": \"matmul\",\n  \"M\": 96,\n  \"N\": 64,\n  \"K\": 32,\n  \"transA\": \"T\"\n }\n]",
    "- function: matmul\n  M: 96  # outputs\n\n  N: 64\n  K: 32\n  transA: 'T'",
    "Tests:\n  -\n    K: 32\n    M: 96\n    N: 64\n    transA: T",
    "3: - M: 96\n3:   N: 64\n3:   K: 32\n3:   transA: T",
    "web-1  | - M: 96\nweb-1  |   N: 64\nweb-1  |   K: 32\nweb-1  |   transA: T",
    "[1,0]<stdout>:- M: 96\n[1,0]<stdout>:  N: 64\n[1,0]<stdout>:  K: 32\n[1,0]<stdout>:  transA: T",
    "---\nfunction: matmul\nM: 96\nN: 64\nK: 32\ntransA: T\n...",
    "Validator,PT_VERSION,2.6.0\nGemmTunableOp_Half_TN,tn_96_64_32_ld_32_32_96,Gemm_Hipblaslt_7,0.01",
    "\"GemmTunableOp_Half_TN\",\"tn_96_64_32\"",
    "# from {host}: hipblaslt-bench -m 1\nT,N,96,64,1,32,1,0,32,32,96,h,h,h,752 # {slow}",
    "M;N;K;dtype;outdtype;us\n64;96;32;fp16;fp16;1,5",
    "- function: matmul\n\tM: 96\n\tN: 64\n\tK: 32\n\ttransA: T",
    "cu_num,M,N,K,dtype\n256,64,96,32,torch.float16"};

static const char own_output[] =
    "- {epoch: 1}\n"
    "{'function': 'train', 'loss': {'mean': 0.25}}\n"
    "- {k: 3}\n"
    "- name: layer\n  m: 0.9\n"
    "loss: 0.25\n"
    "Loading, please wait; {\n"
    "done }\n"
    "Running hipblaslt-bench - this is slow\n"
    "hipblaslt-bench --help\n"
    "PYTORCH_TUNABLEOP_ENABLED=1\n"
    "spinner \\\n"
    "--- step 1 ---\n";
// clang-format on

Test(workload, a_call_is_found_however_it_is_written_and_whatever_is_around_it) {
    for (size_t i = 0; i < COUNT_OF(typed_forms); i++) {
        const char *texts[] = {typed_forms[i],
                               format("%s%s\n%s", own_output, typed_forms[i], own_output)};
        for (size_t j = 0; j < COUNT_OF(texts); j++)
            cr_expect_str_eq(tasks_of("log", texts[j]), "96x64x32 " HALVES " *1;", "%s", texts[j]);
    }
    cr_expect_str_empty(said());
}

Test(workload, calls_that_follow_each_other_stay_apart) {
    const char *both = "8x8x8 NN f16 x f16 -> f16 *1;9x8x8 NN f16 x f16 -> f16 *1;";
    const char *const logs[] = {
        "hipblaslt-bench -m 8 -n 8 -k 8; ./hipblaslt-bench -m 9 -n 8 -k 8",
        "[0] hipblaslt-bench -m 8 -n 8 -k 8hipblaslt-bench -m 9 -n 8 -k 8",
        "hipblaslt-bench -m 8 -n 8 -k 8 \\\nhipblaslt-bench -m 9 -n 8 -k 8",
        "- M: 8\n  N: 8\n  K: 8\n- M: 9\n  N: 8\n  K: 8",
        "[{M: 8, N: 8, K: 8}, {M: 9, N: 8, K: 8}]",
        "- {M: 8, N: 8, K: 8}\nN,N,8,8,1,8,1,0,8,8,8,h,h,s,1\nN,N,9,8,1,8,1,0,9,8,9,h,h,s,1"};
    for (size_t i = 0; i < COUNT_OF(logs); i++)
        cr_expect_str_eq(tasks_of("log", logs[i]), both, "%s", logs[i]);
}

Test(workload, what_only_looks_like_a_gemm_is_mentioned_and_is_no_error) {
    tasks_of("log", "hipblaslt-bench -m 9\n"
                    "$BENCH -m 8 -n 8 -k 8\n"
                    "{'M': 8, 'N': 8, 'K': 8, 'seconds': 2}\n"
                    "rocblas_sgemm,N,N,8,8,8,1,0x7f00,8,0x7f10,8,0,0x7f20,8\n"
                    "[HIPBLASLT][Trace][rocblaslt_matmul] A=0x7f00\n"
                    "- m: 0.9\n  k: 5\n"
                    "- {m: 3, n: 4}\n"
                    "[{\"M\": 0.5, \"K\": 5}]\n"
                    "node7> - function: matmul\nnode7>   M: 8\n"
                    "step #3 - {function: matmul, M: 8, N: 8, K: 8}\n"
                    "M,N,K,seconds\n8,8,8,2\n"
                    "transA,transB,M,N,K,rocblas-Gflops,us\nN,N,8,8,8,1.5,2.5\n");
    cr_expect_eq(workload.tasks.count, 1);
    const char *text = said();
    expect_text(text, "log:2: skipped what looks like a GEMM");
    expect_text(text, "(11 in all)");
}

Test(workload, stray_nul_bytes_hide_nothing) {
    static const char bytes[] = "\0\0\0core\0dump\nhipblaslt-bench -m 9\n";
    const char *path = write_file("log", "");
    cr_assert_eq(file_replace(path, bytes, sizeof bytes), HEDDLE_OK);
    cr_expect(read_path(path) == HEDDLE_OK && workload.tasks.at[0]->problem.gemm.m == 9);
    cr_assert_eq(file_replace(path, "h\0i\0p\0", 6), HEDDLE_OK);
    cr_expect_eq(read_path(path), HEDDLE_INVALID);
    expect_text(heddle_error_message(), "UTF-16");
}

Test(workload, names_tell_tasks_apart) {
    const char *names =
        tasks_of("log", "hipblaslt-bench --transA T --lda 136 --beta 0.1\n"
                        "hipblaslt-bench --transA T --workspace 0 --c_equal_d\n"
                        "hipblaslt-bench --transA T --rotating 0 --splitk 2\n"
                        "hipblaslt-bench --transA T --rotating 64 --iters 0\n"
                        "hipblaslt-bench --transA T --batch_count 2 --batch_mode 1 --stride_d 0\n");
    cr_expect_str_eq(names, "128x128x128 " HALVES " lda=136 beta=0.1 *1;"
                            "128x128x128 " HALVES " flags=CEqualsD workspace=0 *1;"
                            "128x128x128 " HALVES " rotating=0 kernel=split2 *1;"
                            "128x128x128 " HALVES " rotating=64 *1;"
                            "128x128x128 (batch 2) " HALVES " pointer_arrays=1 *1;");
}

Test(workload, tunable_ops) {
    static const char *const cases[][2] = {
        {"GemmTunableOp_tf32_NT,nt_8_16_32_ld_12_16_10",
         "8x16x32 NT f32 x f32 -> f32 lda=12 ldc=10 ldd=10 xf32=1"},
        {"GemmAndBiasTunableOp_BFloat16_TN,tn_8_16_32_ld_32_32_8,Default,0.1",
         "8x16x32 TN bf16 x bf16 -> bf16 bias=bf16"},
        {"GemmStridedBatchedTunableOp_double_NN,nn_8_16_32_B_5_ld_8_32_8",
         "8x16x32 (batch 5) NN f64 x f64 -> f64"},
        {"ScaledGemmTunableOp_Float8_e4m3fn_Float8_e5m2_BFloat16_TN,tn_8_16_32_ld_32_32_8_rw_1_"
         "bias_Half",
         "8x16x32 TN f8 x bf8 -> bf16 scaleA=vector scaleB=vector bias=f16"},
        {"ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_Float8_e4m3fn_TN,tn_8_16_32_ld_32_32_8_"
         "rw_0_bias_None",
         "8x16x32 TN f8 x f8 -> f8 scaleA=scalar scaleB=scalar"},
        {"GemmAndBiasTunableOp_Half_TN,tn_8_16_32_ld_32_32_8,Default,0.1,BLAS_PARAMS: - { "
         "function: matmul, M: 8, N: 16, K: 32, alpha: 2.0000, activation: GELU }",
         "8x16x32 " HALVES " alpha=2 bias=f16 activation=gelu"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(tasks_of("log", cases[i][0]), format("%s *1;", cases[i][1]));
}

Test(workload, aiter_tables) {
    static const char *const cases[][3] = {
        {"t.csv",
         "M,N,K,bias,dtype,outdtype,scaleAB\n2,64,256,True,torch.bfloat16,torch.float32,False",
         "64x2x256 TN bf16 x bf16 -> f32 bias=f32 *1;"},
        {"t.csv", "M,N,K,q_dtype_w\n2,64,256,torch.int8",
         "64x2x256 TN i8 x i8 -> bf16 scaleA=vector scaleB=vector *1;"},
        {"t.csv", "M,N,K,kernelName\n2,64,256,a4w4_blockscale_1",
         "64x2x256 TN f4 x f4 -> bf16 scaleA=mx_swizzled scaleB=mx_swizzled *1;"},
        {"a8w8_blockscale_untuned.csv", "M,N,K\n2,64,256",
         "64x2x256 TN f8 x f8 -> bf16 scaleA=blockwise scaleB=blockwise scaleA_rows=128 "
         "scaleA_length=128 scaleA_type=f32 scaleB_rows=1 scaleB_length=128 scaleB_type=f32 *1;"},
        {"t.csv",
         "token,model_dim,inter_dim,expert,topk,q_dtype_a,q_dtype_w,q_type\n"
         "5,256,96,4,2,bf16,bf16,No",
         "192x10x256 (batch 4) TN bf16 x bf16 -> bf16 gate=silu grouping=ends *1;"
         "256x10x96 (batch 4) TN bf16 x bf16 -> bf16 grouping=ends *1;"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect_str_eq(tasks_of(cases[i][0], cases[i][1]), cases[i][2]);
    cr_expect_eq(read_path(write_file("t.csv", "M,N,K\n2,64,256")), HEDDLE_INVALID);
    expect_text(said(), "t.csv:2: the table names no types");
}

Test(workload, real_aiter_tables) {
    skip_without_shared();
    static const struct {
        const char *name;
        int64_t calls;
    } tables[] = {
        {"a8w8_blockscale", 1394}, {"llama70b_bf16", 158}, {"mxfp4", 1470}, {"fmoe", 714}};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        cr_assert_eq(read_path(format("../shared/data/tuned-times/aiter_gfx950_%s_tuned.csv",
                                      tables[i].name)),
                     HEDDLE_OK);
        int64_t calls = 0;
        VEC_EACH (task, workload.tasks)
            calls += (*task)->calls;
        cr_expect(calls == tables[i].calls && workload.failures == 0, "%s", tables[i].name);
    }
}

Test(workload, real_logs) {
    skip_without_shared();
    static const char *const files[] = {"bench-logs/rocblas_profile_sgemm_transformer.yaml",
                                        "bench-logs/rocblas_profile_sgemm_padded_ld.yaml",
                                        "overrides/hipblaslt_gfx950_gptoss20b_v26.3.txt",
                                        "overrides/hipblaslt_gfx950_gptoss20b_v26.5.txt"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const char *path = format("../shared/data/%s", files[i]);
        cr_assert_eq(read_path(path), HEDDLE_OK);
        int64_t entries = 0;
        for (const char *text = contents(path); (text = strstr(text, "transA")); text++)
            entries++;
        VEC_EACH (task, workload.tasks)
            entries -= (*task)->calls;
        cr_expect(workload.failures == 0 && entries == 0, "%s", files[i]);
    }
}
