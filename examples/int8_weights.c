/* int8 weights times bf16 tokens. The weights pass through LDS as bytes, and become bf16 in
 * registers just before they are multiplied. */
#include "kernel.h"

enum { WEIGHTS, TOKENS };

static Kernel build(const Example *example) {
    Kernel kernel = kernel_start(example, HEDDLE_I8);
    HeddleBuilder *b = kernel.builder;
    HeddleValue sum = zeros(&kernel);

    HeddleExpr k = heddle_build_k_loop(b, kernel.a.extent[1], STEP);
    HeddleTile rows = step_tile(&kernel, 0, k), columns = step_tile(&kernel, 1, k);
    HeddleValue bytes = heddle_build_load(b, &kernel.a, &rows);
    HeddleValue tokens = heddle_build_load(b, &kernel.b, &columns);
    HeddleValue weights = heddle_build_assign(b, HEDDLE_BF16, heddle_build_element(b, bytes));
    heddle_build_multiply(b, &(HeddleMultiply){{weights, tokens}, sum});
    heddle_build_end_loop(b);

    heddle_build_store(b, &kernel.d, &kernel.tile, sum);
    return kernel;
}

int main(int argc, char **argv) {
    static int8_t weights[M][K];
    static float d[M][N];
    for (int i = 0; i < M; i++)
        for (int k = 0; k < K; k++)
            weights[i][k] = (int8_t)input(WEIGHTS, i, k);
    Example example = example_start(argc, argv);
    Matrices arguments = {on_device(&example, weights, sizeof weights),
                          bf16_on_device(&example, TOKENS, N),
                          on_device(&example, NULL, sizeof d),
                          M,
                          N,
                          K};
    Kernel kernel = build(&example);
    kernel_run(&example, &kernel, &arguments);
    check(heddle_download(example.context, d, arguments.d, sizeof d));

    int wrong = 0;
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++)
            wrong += d[i][j] != product(WEIGHTS, i, TOKENS, j);
    return example_end(&example, wrong);
}
