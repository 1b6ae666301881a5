/* Operands for small plain_gemm()s in which A and B are all ones, so that every result is k. */
#pragma once

#include "support/status.h"

enum { ONES_INPUTS = 1 << 13, ONES_RESULTS = 1 << 10, BF16_ONE = 0x3F80 };

typedef struct {
    HeddleContext *context;
    void *input;
    HeddleOperands operands;
} Ones;

static inline HeddleStatus ones_create(Ones *ones, HeddleContext *context) {
    uint16_t values[ONES_INPUTS];
    for (size_t i = 0; i < ONES_INPUTS; i++)
        values[i] = BF16_ONE;
    *ones = (Ones){context, NULL, HEDDLE_OPERANDS_INIT};
    TRY(heddle_allocate(context, sizeof values, &ones->input));
    TRY(heddle_allocate(context, ONES_RESULTS * sizeof(float), &ones->operands.d));
    ones->operands.a = ones->operands.b = ones->input;
    return heddle_upload(context, ones->input, values, sizeof values);
}

/* Also clears D for the next launch. */
static inline bool ones_gave(const Ones *ones, const HeddleGemm *gemm, float expected) {
    static const float zeros[ONES_RESULTS];
    float d[ONES_RESULTS];
    bool right = heddle_download(ones->context, d, ones->operands.d, sizeof d) == HEDDLE_OK &&
                 heddle_upload(ones->context, ones->operands.d, zeros, sizeof zeros) == HEDDLE_OK;
    for (int64_t i = 0; right && i < gemm->m * gemm->n; i++)
        right = d[i] == expected;
    return right;
}

static inline void ones_destroy(const Ones *ones) {
    heddle_free(ones->context, ones->input);
    heddle_free(ones->context, ones->operands.d);
}
