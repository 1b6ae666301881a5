/* Seeded groups, and indices to gather and scatter by. */
#pragma once

#include "gemm/operands.h"

typedef struct {
    uint64_t seed;
    const char *group_sizes; /* "3,0,7"; or NULL, for columns that fall at random */
    bool are_bad;            /* some are out of order or of range */
} IndexOptions;

/* A problem's groups, gather and scatter, on the host. */
typedef struct {
    HeddleOperands operands;
} Indices;

/* Turns `count` int32 into int64 in place. Those at the ends of their range go further out, so far
 * that their low words would be good indices. */
void indices_widen(int32_t *indices, int64_t count);

/* Writes an operand whose role is ROLE_INDICES. Fails if the sizes do not suit the problem. */
HeddleStatus indices_fill(const Problem *problem, GemmOperand operand, const IndexOptions *options,
                          int32_t *indices);

/* Free them even after a failure. */
HeddleStatus indices_create(Indices *indices, const Problem *problem, const IndexOptions *options);
void indices_free(Indices *indices);
