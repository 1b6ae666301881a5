/* Two products that share an operand, in one pipelined loop: D = relu(A B') * (A U'), as in a gated
 * layer. A is loaded once. */
#include "kernel.h"

enum { A, B, U };

static Kernel build(const Example *example) {
    Kernel kernel = kernel_start(example, HEDDLE_BF16);
    HeddleBuilder *b = kernel.builder;
    HeddleTensor u = kernel.b;
    u.pointer = heddle_build_pointer_argument(b, "u", 16);
    HeddleValue gate = zeros(&kernel), up = zeros(&kernel);

    HeddleExpr k = heddle_build_k_loop(b, kernel.a.extent[1], STEP);
    HeddleTile rows = step_tile(&kernel, 0, k), columns = step_tile(&kernel, 1, k);
    HeddleValue shared = heddle_build_load(b, &kernel.a, &rows);
    HeddleValue gates = heddle_build_load(b, &kernel.b, &columns);
    HeddleValue ups = heddle_build_load(b, &u, &columns);
    heddle_build_multiply(b, &(HeddleMultiply){{shared, gates}, gate});
    heddle_build_multiply(b, &(HeddleMultiply){{shared, ups}, up});
    heddle_build_end_loop(b);

    HeddleExpr relu = heddle_build_binary(b, HEDDLE_STEP_MAX, heddle_build_element(b, gate),
                                          heddle_build_integer(b, 0));
    HeddleExpr gated =
        heddle_build_binary(b, HEDDLE_STEP_MULTIPLY, relu, heddle_build_element(b, up));
    heddle_build_store(b, &kernel.d, &kernel.tile, heddle_build_assign(b, HEDDLE_F32, gated));
    return kernel;
}

int main(int argc, char **argv) {
    static float d[M][N];
    Example example = example_start(argc, argv);
    struct {
        Matrices matrices;
        void *u;
    } arguments = {{bf16_on_device(&example, A, M), bf16_on_device(&example, B, N),
                    on_device(&example, NULL, sizeof d), M, N, K},
                   bf16_on_device(&example, U, N)};
    Kernel kernel = build(&example);
    kernel_run(&example, &kernel, &arguments);
    check(heddle_download(example.context, d, arguments.matrices.d, sizeof d));

    int wrong = 0;
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) {
            float gate = product(A, i, B, j);
            wrong += d[i][j] != (gate > 0 ? gate : 0) * product(A, i, U, j);
        }
    return example_end(&example, wrong);
}
