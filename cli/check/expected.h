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

/* Before it is quantised or stored. */
Range unrounded_result(const Reference *reference, const Range sums[2], Place place,
                       Omission omission);
/* In D's type, from the sum of each half. It is anything if it rules out none of that type's finite
 * values. */
Range expected_result(const Reference *reference, const Range sums[2], Place place,
                      Omission omission);

bool result_is_allowed(const Reference *reference, Range expected, double result);
