/* A linear layer with MXFP4 weights and activations: two elements a byte, and one power-of-two
 * scale for every 32 of them. */
#include "example.h"

#include <math.h>

enum { OUTPUTS = 48, TOKENS = 5, INPUTS = 128, BLOCK = 32 };

static uint8_t weights[OUTPUTS][INPUTS / 2], weight_scales[OUTPUTS][INPUTS / BLOCK];
static uint8_t tokens[TOKENS][INPUTS / 2], token_scales[TOKENS][INPUTS / BLOCK];

static void fill_row(uint8_t *elements, uint8_t *scales, int seed) {
    for (int i = 0; i < INPUTS / 2; i++)
        elements[i] = (uint8_t)(seed * 29 + i * 37);
    for (int i = 0; i < INPUTS / BLOCK; i++)
        scales[i] = (uint8_t)(126 + (seed + i) % 3); /* 2^-1 to 2^1 */
}

static float element(const uint8_t *elements, const uint8_t *scales, int i) {
    static const float magnitudes[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
    int code = elements[i / 2] >> i % 2 * 4; /* the even element is the low half */
    return ldexpf(code & 8 ? -magnitudes[code & 7] : magnitudes[code & 7], scales[i / BLOCK] - 127);
}

int main(int argc, char **argv) {
    for (int i = 0; i < OUTPUTS; i++)
        fill_row(weights[i], weight_scales[i], i);
    for (int j = 0; j < TOKENS; j++)
        fill_row(tokens[j], token_scales[j], 100 + j);
    float results[TOKENS][OUTPUTS];
    Example example = example_start(argc, argv);

    /* A row-major layer is a column-major GEMM with A transposed and n counting the tokens. */
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = OUTPUTS, gemm.n = TOKENS, gemm.k = INPUTS;
    gemm.trans_a = true;
    gemm.type_a = HEDDLE_F4, gemm.type_d = HEDDLE_F32;
    gemm.scale_a = gemm.scale_b = HEDDLE_SCALE_BLOCK;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = on_device(&example, weights, sizeof weights);
    operands.b = on_device(&example, tokens, sizeof tokens);
    operands.scale_a = on_device(&example, weight_scales, sizeof weight_scales);
    operands.scale_b = on_device(&example, token_scales, sizeof token_scales);
    operands.d = on_device(&example, NULL, sizeof results);
    offer_workspace(&example, &gemm, &operands);
    check(heddle_gemm(example.context, &gemm, &operands, NULL));
    check(heddle_download(example.context, results, operands.d, sizeof results));

    int wrong = 0;
    for (int j = 0; j < TOKENS; j++)
        for (int i = 0; i < OUTPUTS; i++) {
            float sum = 0;
            for (int k = 0; k < INPUTS; k++)
                sum += element(weights[i], weight_scales[i], k) *
                       element(tokens[j], token_scales[j], k);
            wrong += results[j][i] != sum;
        }
    return example_end(&example, wrong);
}
