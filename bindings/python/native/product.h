/* From row-major tensors of any layout to a GEMM. Heddle is column-major, so it computes the
 * transposed product: the right operand, a layer's weight, is its A, and n counts tokens. */
#pragma once

#include "call.h"

typedef struct {
    View *values; /* in the library's order, but with any strides; or NULL */
    HeddleScale kind;
    HeddleBlocks blocks; /* but for their strides; the values are [batch..., rows, blocks] */
} Scale;

typedef struct Packing Packing;

typedef struct {
    HeddleGate kind;
    HeddleGateOrder order;
    float limit;
} Gate;

/* From an operator's three arguments. */
static inline Gate gate_from(const TorchValue *arguments) {
    return (Gate){(HeddleGate)arguments[0].integer, (HeddleGateOrder)arguments[1].integer,
                  (float)arguments[2].real};
}

typedef enum {
    NO_GROUPS,
    GROUPS_OF_ROWS, /* `right` has a first axis, with a matrix for each */
    GROUPS_OF_K     /* the result has */
} Groups;

/* result = activation(left @ transpose(right) * scales + bias). The shapes have been checked. */
typedef struct {
    View *left;  /* [batch..., rows..., k] */
    View *right; /* [batch..., columns..., k], with the same batch */
    int batch_rank;
    View *bias; /* the result's shape before a gate, [columns], or [groups, columns]; or NULL */
    Scale left_scale, right_scale;
    View *zero_points; /* like right_scale; or NULL */
    Packing *packing;  /* of `right`; or NULL */
    HeddleActivation activation;
    Gate gate;
    Groups groups; /* in place of a batch */
    int64_t group_count;
    View *ends; /* of the groups; NULL in a layer of experts, which finds its own */
    bool zeroes_ungrouped_rows;
    bool batch_invariant, fast_accumulation;
    View *result; /* contiguous, with batch x rows x columns elements */
    View *aux;    /* like the result; or NULL */
    bool gradient;
    View *bias_gradient; /* or NULL */
    HeddleBiasSource bias_source;
    View *second_result; /* of an operator that has two: one of those, or else it is empty */
} Product;

/* With a gate, halves the result's last size. */
bool product_apply_gate(Call *call, const Product *product);

/* Copies the tensors that no GEMM can read as they lie. */
bool product_make_readable(Call *call, const Product *product);

/* What the library is asked, given these addresses and layouts. */
HeddleGemm product_gemm(const Product *product);
HeddleOperands product_operands(const Product *product);

/* The rest of an operator whose arguments are taken. `state` checks them, completes the product and
 * gives the result its sizes, and its dtype if `result_dtype` is NULL. */
void product_finish(Call *call, bool (*state)(Call *, Product *), Product product,
                    const Dtype *result_dtype, TorchValue *stack);
