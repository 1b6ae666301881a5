/* From a sum to an element of D, as the manual gives the steps. */
#pragma once

#include "cli/check/product.h"
#include "gemm/operands.h"

typedef struct {
    const Problem *problem;
    const HeddleOperands *operands; /* on the host */
    Storage storage[GEMM_OPERAND_COUNT];
    Product product;
    int64_t batch;
} Reference;

typedef struct {
    int64_t row, column;
} Place;

/* What to leave out, as a faulty kernel might. */
typedef enum { OMIT_NOTHING, OMIT_C, OMIT_BIAS } Omission;

double reference_element(const Reference *reference, GemmOperand operand, int64_t row,
                         int64_t column);

/* The row of the product that has the gate (half 0) or the up of a row of D. */
int64_t row_of_half(const HeddleGemm *gemm, int64_t row, int half);

const Precision *reference_precision(const Reference *reference);

/* Of a matrix or vector of the epilogue: the element that goes with this place in the product. */
double element_at(const Reference *reference, GemmOperand operand, Place place);

/* An element on its way through the epilogue. */
typedef struct {
    Range combined[2]; /* what the activation takes, or each half of the gate */
    Range unscaled;
    Range scaled; /* and not yet quantised or stored */
} Stages;

Stages expected_stages(const Reference *reference, const Range sums[2], Place place,
                       Omission omission);
/* In the type. It is anything if it rules out none of that type's finite values. */
Range expected_as_stored(HeddleType type, Range x);
Range expected_in_d(const Reference *reference, Range scaled, Place place);
/* The first and the last of those together. */
Range expected_result(const Reference *reference, const Range sums[2], Place place,
                      Omission omission);

bool result_is_allowed(HeddleType type, Range expected, double result);
