/* Quantised factors: the tensors of a PackedWeight, and scales that each cover a block. */
#pragma once

#include "product.h"

enum { PACKING_ARGUMENTS = 4, FP8_BLOCK = 128 };

struct Packing {
    View scales, zeros;
    View token_scales; /* which fp8 weights need */
    HeddleType type;
    int64_t block;
};

/* An operator's arguments for the product's weight. Without scales, that is an ordinary tensor. */
void take_packing(Call *call, const TorchValue *arguments, Packing *packing, Product *product);

/* Checks that the weight suits the tokens' dtype. A packed one's view of bytes becomes one of its
 * codes, [..., N, K]. */
bool state_weight(Call *call, Product *product);

static inline bool quantises_tokens(const Product *product) {
    return product->packing && product->packing->type == HEDDLE_F8;
}

/* If the weight asks for it, launches a kernel that turns `left` into fp8. */
bool quantise_tokens(Call *call, const Product *product);

/* Takes the scale as blockwise if it has one value for each 128 of the fp8 factor's k, and for each
 * row or 128 rows. Both are [..., rows, k]. */
bool try_block_scale(Scale *scale, const View *factor);
