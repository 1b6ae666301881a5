/* From row-major tensors of any layout to a GEMM. Heddle is column-major, so it computes the
 * transposed product: the right operand, a layer's weight, is its A, and n counts tokens. */
#pragma once

#include "call.h"

/* result = activation(left @ transpose(right) * scales + bias). The shapes have been checked. */
typedef struct {
    View *left;  /* [batch..., rows..., k] */
    View *right; /* [batch..., columns..., k], with the same batch */
    int batch_rank;
    View *bias;                     /* the result's shape, or [columns]; or NULL */
    View *left_scale, *right_scale; /* [1], or one for each row or column; or NULL */
    HeddleActivation activation;
    bool batch_invariant, fast_accumulation;
    View *result; /* contiguous, with batch x rows x columns elements */
} Product;

/* What product_run asks of the library, given these addresses and layouts. */
HeddleGemm product_gemm(const Product *product);

/* Allocates the result, copies the tensors that no GEMM can read as they lie, and launches. */
bool product_run(Call *call, const Product *product);
