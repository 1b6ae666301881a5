/* Real workloads' shapes compile with no tuning option, and a sweep of sizes needs few kernels. */
#include "runtime/context.h"
#include "tests/gemm/expect.h"

#include <stdio.h>
#include <string.h>

static void expect_prepared(HeddleContext *context, const Request *request, const char *name) {
    HeddleGemm gemm;
    HeddleKernel *kernel;
    cr_assert_eq(request_gemm(request, &gemm), HEDDLE_OK);
    cr_expect_eq(heddle_prepare(context, &gemm, NULL, &kernel), HEDDLE_OK, "%s: %s", name,
                 heddle_error_message());
    heddle_release(kernel);
}

/* The file says "mxfp4" where the options say f4 with scale mode 3. */
static void type_options(const char *type, char operand, char *options, size_t size) {
    bool scaled = strncmp(type, "mx", 2) == 0;
    const char *element = scaled ? type + 2 : type;
    (void)snprintf(options, size, "--%c_type f%s --scale%c %d", operand,
                   element + 1 + (element[1] == 'p'), operand - 'a' + 'A', scaled ? 3 : 0);
    if (element[0] != 'f')
        (void)snprintf(options, size, "--%c_type %s", operand, element);
}

Test(shapes, every_workload_shape_compiles) {
    FILE *file = fopen("../shared/data/shapes.csv", "r");
    if (!file)
        cr_skip_test("../shared/data/shapes.csv is absent");
    HeddleContext *context;
    cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    char row[256];
    int rows = 0;
    cr_assert(fgets(row, sizeof row, file));
    for (; fgets(row, sizeof row, file); rows++) {
        enum { NAME, M, N, K, BATCH, TRANS_A, TRANS_B, TYPE_A, TYPE_B, TYPE_D, COLUMNS };
        char *cell[COLUMNS], *rest = row, a[64], b[64];
        for (int i = 0; i < COLUMNS; i++)
            cr_assert(cell[i] = strsep(&rest, ",\r\n"));
        type_options(cell[TYPE_A], 'a', a, sizeof a);
        type_options(cell[TYPE_B], 'b', b, sizeof b);
        expect_prepared(
            context,
            request_of(
                "-m %s -n %s -k %s --batch_count %s --transA %s --transB %s %s %s --d_type %s",
                cell[M], cell[N], cell[K], cell[BATCH], cell[TRANS_A], cell[TRANS_B], a, b,
                cell[TYPE_D]),
            cell[NAME]);
    }
    cr_expect_geq(rows, 60);
    (void)fclose(file);
    heddle_context_destroy(context);
}

Test(shapes, a_sweep_of_n_compiles_at_most_24_kernels) {
    HeddleContext *context;
    cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    Request request = *request_of("-m 4096 -k 4096 --transA T -r bf16_r");
    for (request.gemm.n = 1; request.gemm.n <= 8192; request.gemm.n++)
        expect_prepared(context, &request, "the sweep");
    HeddleStatistics statistics = HEDDLE_STATISTICS_INIT;
    cr_assert_eq(heddle_statistics(context, &statistics), HEDDLE_OK);
    cr_expect_leq(statistics.kernels_compiled, 24, "%zu kernels",
                  (size_t)statistics.kernels_compiled);
    heddle_context_destroy(context);
}

/* A few long rows invite a deep K step on one wave, and far rows take more registers to copy. */
Test(shapes, a_few_rows_that_lie_far_apart) {
    HeddleContext *context;
    cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    static const char *const problems[] = {
        "-m 1 -n 7 -k 3026 --transA T -r bf16_r --lda 1073744850 --ldb 67111890",
        "-m 7 -n 7 -k 43920 --transA T --transB T --lda 67152784",
        "-m 1 -n 3 -k 48481602 --transA T -r f64_r", "-m 1 -n 1 -k 2000000000"};
    for (size_t i = 0; i < sizeof problems / sizeof *problems; i++)
        expect_prepared(context, request_of("%s", problems[i]), problems[i]);
    heddle_context_destroy(context);
}
