/* A product that also writes the largest element in each row of each tile, as a softmax needs. */
#include "kernel.h"

#include <math.h>

enum { A, B, TILES_ALONG_N = (N + TILE - 1) / TILE };

static Kernel build(const Example *example) {
    Kernel kernel = kernel_start(example, HEDDLE_BF16);
    HeddleBuilder *b = kernel.builder;
    HeddleExpr m = kernel.d.extent[0], n = kernel.d.extent[1];
    HeddleExpr maxima = heddle_build_pointer_argument(b, "maxima", 4);
    HeddleValue sum = heddle_build_product(
        b, &(HeddleProduct){{kernel.a, kernel.b}, .tile = kernel.tile, .step = STEP});
    heddle_build_store(b, &kernel.d, &kernel.tile, sum);

    /* Columns past the edge must not win. */
    HeddleExpr column = heddle_build_element(b, heddle_build_position(b, kernel.tile.size, 1));
    HeddleExpr room = heddle_build_binary(b, HEDDLE_STEP_SUBTRACT, n, kernel.tile.origin[1]);
    HeddleExpr x =
        heddle_build_select(b, heddle_build_less(b, column, room), heddle_build_element(b, sum),
                            heddle_build_float(b, HEDDLE_F32, -INFINITY));
    HeddleValue largest = heddle_build_reduce(b, HEDDLE_STEP_MAX, 1, x);

    /* A vector of m for each tile along n. */
    HeddleExpr bytes = heddle_build_binary(b, HEDDLE_STEP_MULTIPLY, m, heddle_build_integer(b, 4));
    HeddleTensor vector = {
        HEDDLE_F32, heddle_build_offset(b, maxima, heddle_build_workgroup(b, 1), bytes), {m}};
    heddle_build_store(b, &vector, &kernel.tile, largest);
    return kernel;
}

int main(int argc, char **argv) {
    static float d[M][N], maxima[TILES_ALONG_N][M];
    Example example = example_start(argc, argv);
    struct {
        Matrices matrices;
        void *maxima;
    } arguments = {{bf16_on_device(&example, A, M), bf16_on_device(&example, B, N),
                    on_device(&example, NULL, sizeof d), M, N, K},
                   on_device(&example, NULL, sizeof maxima)};
    Kernel kernel = build(&example);
    kernel_run(&example, &kernel, &arguments);
    check(heddle_download(example.context, d, arguments.matrices.d, sizeof d));
    check(heddle_download(example.context, maxima, arguments.maxima, sizeof maxima));

    int wrong = 0;
    for (int i = 0; i < M; i++)
        for (int first = 0; first < N; first += TILE) {
            float largest = -INFINITY;
            for (int j = first; j < first + TILE && j < N; j++) {
                wrong += d[i][j] != product(A, i, B, j);
                largest = fmaxf(largest, d[i][j]);
            }
            wrong += maxima[first / TILE][i] != largest;
        }
    return example_end(&example, wrong);
}
