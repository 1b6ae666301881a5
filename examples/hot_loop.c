/* Prepares a kernel once and launches it many times, adding A B into D in place. */
#include "example.h"

enum { M = 32, N = 8, K = 256, STEPS = 20 };

int main(int argc, char **argv) {
    static float ones[M * K], sums[M * N];
    for (int i = 0; i < M * K; i++)
        ones[i] = 1;
    Example example = example_start(argc, argv);

    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = M, gemm.n = N, gemm.k = K;
    gemm.type_a = gemm.type_d = HEDDLE_F32;
    gemm.beta = 1;
    gemm.workspace_bytes = 64 << 20; /* the most we would give */
    HeddleKernel *kernel;
    check(heddle_prepare(example.context, &gemm, NULL, &kernel));

    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = operands.b = on_device(&example, ones, sizeof ones);
    operands.c = operands.d = on_device(&example, sums, sizeof sums);
    operands.workspace = on_device(&example, NULL, heddle_workspace_bytes(kernel));
    /* Nothing in this loop selects, compiles, allocates or waits. */
    for (int step = 0; step < STEPS; step++)
        check(heddle_launch(kernel, &operands, NULL));
    heddle_release(kernel);

    check(heddle_download(example.context, sums, operands.d, sizeof sums));
    int wrong = 0;
    for (int i = 0; i < M * N; i++)
        wrong += sums[i] != STEPS * K;
    return example_end(&example, wrong);
}
