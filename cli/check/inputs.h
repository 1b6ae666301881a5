/* Seeded test data. */
#pragma once

#include "gemm/operands.h"

/* In the order of initialization_names: hipblaslt-bench's, and then the two of patterns.h. */
typedef enum {
    INIT_UNIFORM,
    INIT_INTEGERS,
    INIT_TRIGONOMETRIC,
    INIT_NORMAL,
    INIT_ZERO,
    INIT_EXACT,
    INIT_EXTREME
} Initialization;

/* Ends in NULL. */
extern const char *const initialization_names[];

/* Writes the operand's elements, and leaves its padding alone. */
void inputs_fill(const Problem *problem, GemmOperand operand, Initialization initialization,
                 uint64_t seed, void *image);
