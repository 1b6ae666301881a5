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

/* What the pointer to this operand, of this type, must be a multiple of. */
uint32_t operand_alignment(const Problem *problem, GemmOperand operand, HeddleType type);

/* The largest alignment, up to 16, that could be promised for these pointers. */
uint32_t operands_alignment(const Problem *problem, const HeddleOperands *operands);

/* Refuses pointers that are missing, or less aligned than the problem promised. */
HeddleStatus operands_check(const Problem *problem, const HeddleOperands *operands,
                            uint64_t workspace_bytes);
