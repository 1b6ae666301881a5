/* The memory that a problem reads and writes. */
#pragma once

#include "gemm/class.h"
#include "gemm/problem.h"
#include "support/types.h"

#include <string.h>

#define GEMM_FIELD(Type, gemm, field) (*(Type *)((uintptr_t)(gemm) + (field).offset))

/* The operand's entry in the request's `alignments`. */
#define OWN_ALIGNMENT(gemm, operand) \
    (*(uint8_t *)((uintptr_t)(gemm) + operand_rows[operand].alignment_offset))

static inline uint32_t promised_alignment(const HeddleGemm *gemm, GemmOperand operand) {
    return OWN_ALIGNMENT(gemm, operand) ? OWN_ALIGNMENT(gemm, operand) : gemm->alignment;
}

/* Whether a request can do without operands of this role. */
static inline bool role_is_optional(OperandRole role) {
    return role != ROLE_MULTIPLIED && role != ROLE_ADDEND && role != ROLE_RESULT;
}

/* Whether an integer D can stay exact beside operands of this role. */
static inline bool role_keeps_integers(OperandRole role) {
    return !role_is_optional(role) || role == ROLE_NONE || role == ROLE_INDICES ||
           role == ROLE_COEFFICIENT || role_is_written(role);
}

static inline bool role_is_scale(OperandRole role) {
    return role == ROLE_BLOCK_SCALE || role == ROLE_SUM_SCALE || role == ROLE_ADDEND_SCALE ||
           role == ROLE_RESULT_SCALE;
}

/* Whether operands of this role go unread, because their term is zero. */
bool role_is_idle(OperandRole role, const HeddleGemm *gemm);

/* What the request says of an operand, even an idle one: all but its batch and steps. Zeroed if it
 * does not ask for it. */
Storage operand_as_asked(const Problem *problem, GemmOperand operand);
/* Turns that into the problem's own entry, once the request is settled. */
void operand_lay_out(Problem *problem, GemmOperand operand);

static inline Storage problem_storage(const Problem *problem, GemmOperand operand) {
    return problem->operands[operand];
}

/* How many of the GEMM's rows or columns share a place along the operand's axis. */
int storage_rows_together(const Storage *storage, int axis);

/* From the first element to the last. */
uint64_t storage_bytes(const Storage *storage);

static inline int64_t storage_index(const Storage *storage, int64_t row, int64_t column,
                                    int64_t batch) {
    return row + column * storage->ld + batch * storage->stride;
}

/* Between columns, and between the matrices of a batch. */
static inline int64_t storage_ld_bytes(const Storage *storage) {
    return (int64_t)(((uint64_t)storage->ld * (unsigned)type_bits(storage->type) + 7) / 8);
}
static inline int64_t storage_stride_bytes(const Storage *storage) {
    return storage->stride * type_bits(storage->type) / 8;
}

static inline const void *gemm_operand_get(const HeddleOperands *operands, GemmOperand operand) {
    const void *pointer;
    memcpy((void *)&pointer, (const char *)operands + operand_rows[operand].pointer_offset,
           sizeof pointer);
    return pointer;
}
void gemm_operand_set(HeddleOperands *operands, GemmOperand operand, const void *pointer);

/* Scalars and indices are read one at a time. */
static inline bool storage_needs_alignment(const Storage *storage) {
    return storage->shape != SHAPE_SCALAR && storage->role != ROLE_INDICES;
}

/* What the pointer to this operand must be a multiple of. */
uint32_t operand_alignment(const Problem *problem, GemmOperand operand);

/* So many of the first operands can be arrays of pointers. */
#define ARRAY_OPERANDS (GEMM_C + 1)

/* Its Storage is then that of a packed batch, of which only the matrices hold. */
static inline bool is_pointer_array(const HeddleGemm *gemm, GemmOperand operand) {
    return gemm->pointer_arrays && operand < ARRAY_OPERANDS;
}
static inline size_t pointer_array_bytes(const HeddleGemm *gemm) {
    return (size_t)gemm->batch * sizeof(uint64_t);
}
/* For matrices that do lie as the Storage says, from `first` on. */
void fill_pointer_array(const Problem *problem, GemmOperand operand, const void *first,
                        uint64_t *array);

/* The pointers for the part of the problem that starts at this row, column and batch of D. */
HeddleOperands operands_from(const Problem *problem, const HeddleOperands *operands,
                             const int64_t origin[3]);

/* pointers.c */

/* All but those that arrays of pointers hide. */
void forget_alignments(HeddleGemm *request);
/* Notes in `request`, which promises full alignment, each pointer that the problem uses and that
 * has less. Returns whether there is one. */
bool note_odd_pointers(const Problem *problem, const HeddleOperands *operands, HeddleGemm *request);

/* Refuses pointers that are missing, that the problem would ignore, or that are less aligned than
 * it promised; and a result or workspace that shares a byte with anything else, unless C is D.
 * `workspace_bytes` is what the launches use. */
HeddleStatus operands_check(const Problem *problem, const HeddleOperands *operands,
                            uint64_t workspace_bytes);

/* Refuses a workspace that shares a byte with an operand whose pointer is set. */
HeddleStatus operands_check_apart(const Problem *problem, const HeddleOperands *operands,
                                  const void *workspace, uint64_t bytes);
