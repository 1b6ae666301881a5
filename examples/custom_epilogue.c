/* A gated layer in one kernel: D = swish(A B) * gate, limited to at most 4. */
#include "example.h"

#include <math.h>

enum { M = 24, N = 10, K = 16 };

int main(int argc, char **argv) {
    float a[K][M], b[N][K], gate[N][M], d[N][M]; /* column by column */
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++)
            for (int k = 0; k < K; k++)
                a[k][i] = sinf(i + 3 * k), b[j][k] = cosf(j + 3 * k), gate[j][i] = (i - j) / 8.0F;
    Example example = example_start(argc, argv);

    HeddleEpilogue epilogue = {0};
    int activated = heddle_epilogue_result(&epilogue);
    int opening = heddle_epilogue_input(&epilogue, HEDDLE_F32, HEDDLE_INPUT_MATRIX);
    int gated = heddle_epilogue_binary(&epilogue, HEDDLE_STEP_MULTIPLY, activated, opening);
    heddle_epilogue_binary(&epilogue, HEDDLE_STEP_MIN, gated,
                           heddle_epilogue_constant(&epilogue, 4));

    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = M, gemm.n = N, gemm.k = K;
    gemm.type_a = gemm.type_d = HEDDLE_F32;
    gemm.activation = HEDDLE_SWISH;
    gemm.epilogue = &epilogue;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = on_device(&example, a, sizeof a);
    operands.b = on_device(&example, b, sizeof b);
    operands.input[0] = on_device(&example, gate, sizeof gate);
    operands.d = on_device(&example, NULL, sizeof d);
    offer_workspace(&example, &gemm, &operands);
    check(heddle_gemm(example.context, &gemm, &operands, NULL));
    check(heddle_download(example.context, d, operands.d, sizeof d));

    int wrong = 0;
    for (int j = 0; j < N; j++)
        for (int i = 0; i < M; i++) {
            double x = 0;
            for (int k = 0; k < K; k++)
                x += (double)a[k][i] * b[j][k];
            wrong += !(fabs(d[j][i] - fmin(x / (1 + exp(-x)) * gate[j][i], 4)) < 1e-4);
        }
    return example_end(&example, wrong);
}
