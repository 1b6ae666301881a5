/* The memory that a problem reads and writes. */
#pragma once

#include "gemm/class.h"
#include "gemm/problem.h"

/* An operand as it lies in memory. Pre-swizzled scales are one column, padding included. */
typedef struct {
    HeddleType type;
    int64_t rows, columns, batch; /* the batch is 1 when it is shared */
    int64_t ld, stride;
} Storage;

/* Zeroed when the problem does not use the operand. */
Storage problem_storage(const Problem *problem, GemmOperand operand);

/* From the first element to the last. */
uint64_t storage_bytes(const Storage *storage);

static inline int64_t storage_index(const Storage *storage, int64_t row, int64_t column,
                                    int64_t batch) {
    return row + column * storage->ld + batch * storage->stride;
}

const void *gemm_operand_get(const HeddleOperands *operands, GemmOperand operand);
void gemm_operand_set(HeddleOperands *operands, GemmOperand operand, const void *pointer);

bool operand_is_scalar(const Problem *problem, GemmOperand operand);

/* What the pointer to this operand, of this type, must be a multiple of. */
uint32_t operand_alignment(const Problem *problem, GemmOperand operand, HeddleType type);

/* The pointers for the part of the problem that starts at this row, column and batch of D. */
HeddleOperands operands_from(const Problem *problem, const HeddleOperands *operands,
                             const int64_t origin[3]);

/* pointers.c */

/* The largest alignment, up to 16, that could be promised for these pointers. */
uint32_t operands_alignment(const Problem *problem, const HeddleOperands *operands);

/* Refuses pointers that are missing, that the problem would ignore, or that are less aligned than
 * it promised; and a D or workspace that shares a byte with anything else, unless C is D.
 * `workspace_bytes` is what the launches use. */
HeddleStatus operands_check(const Problem *problem, const HeddleOperands *operands,
                            uint64_t workspace_bytes);
