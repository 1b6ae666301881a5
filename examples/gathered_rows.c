/* A product of gathered rows, as in an expert layer: column j of D comes from row indices[j] of B.
 * An index outside B gives zeros. */
#include "kernel.h"

enum { A, B, STORED_ROWS = 77 };

static Kernel build(const Example *example) {
    Kernel kernel = kernel_start(example, HEDDLE_BF16);
    HeddleBuilder *b = kernel.builder;
    HeddleExpr indices = heddle_build_pointer_argument(b, "indices", 4), n = kernel.d.extent[1];
    kernel.b.extent[0] = heddle_build_integer_argument(b, "stored_rows", 1, 16384, 1);
    HeddleValue sum = zeros(&kernel);

    HeddleExpr k = heddle_build_k_loop(b, kernel.a.extent[1], STEP);
    HeddleTile rows = step_tile(&kernel, 0, k), columns = step_tile(&kernel, 1, k);
    HeddleValue weights = heddle_build_load(b, &kernel.a, &rows);
    HeddleValue tokens = heddle_build_gather(b, &kernel.b, &columns, indices, n);
    heddle_build_multiply(b, &(HeddleMultiply){{weights, tokens}, sum});
    heddle_build_end_loop(b);

    heddle_build_store(b, &kernel.d, &kernel.tile, sum);
    return kernel;
}

int main(int argc, char **argv) {
    static int32_t indices[N];
    static float d[M][N];
    for (int j = 0; j < N; j++)
        indices[j] = j * 31 % (STORED_ROWS + 4) - 2;
    Example example = example_start(argc, argv);
    struct {
        Matrices matrices;
        void *indices;
        int32_t stored_rows;
    } arguments = {{bf16_on_device(&example, A, M), bf16_on_device(&example, B, STORED_ROWS),
                    on_device(&example, NULL, sizeof d), M, N, K},
                   on_device(&example, indices, sizeof indices),
                   STORED_ROWS};
    Kernel kernel = build(&example);
    kernel_run(&example, &kernel, &arguments);
    check(heddle_download(example.context, d, arguments.matrices.d, sizeof d));

    int wrong = 0;
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            bool exists = indices[j] >= 0 && indices[j] < STORED_ROWS;
            wrong += d[i][j] != (exists ? product(A, i, B, indices[j]) : 0);
        }
    return example_end(&example, wrong);
}
