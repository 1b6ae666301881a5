/* What logs are read as. */
#include "cli/workload.h"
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
    Request request = request_defaults();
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
    static const char *const lines[] = {"hipblaslt-bench -m 8 --gradient",
                                        "hipblaslt-bench --new_option 1",
                                        "- {function: matmul, M: 8, use_e: true}",
                                        "- {M: 8, new_key: 1}",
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
