/* What a layer of experts adds to a problem: a gate, groups, and columns that are found by index.
 */
#pragma once

#include "gemm/problem.h"

/* By their enums' values. Each ends in NULL. */
extern const char *const gate_names[], *const gate_order_names[], *const grouping_names[];

/* Of A's rows: 2 with a gate. */
static inline int gemm_halves(const HeddleGemm *gemm) {
    return gemm->gate ? 2 : 1;
}

static inline bool gemm_groups_columns(const HeddleGemm *gemm) {
    return gemm->grouping && !gemm->groups_along_k;
}

static inline bool gemm_gathers(const HeddleGemm *gemm) {
    return gemm->gathered_columns || gemm->gather_divisor;
}

/* Whether something other than its place decides what a column meets, or where it goes. */
static inline bool gemm_is_routed(const HeddleGemm *gemm) {
    return gemm->grouping || gemm_gathers(gemm) || gemm->scattered_columns;
}

/* As the vendors' libraries know it. */
static inline bool gemm_is_plain(const HeddleGemm *gemm) {
    return !gemm->gate && !gemm_is_routed(gemm) && !gemm->routing_weights;
}

/* The operand's axis that runs along this one of the GEMM's, or -1. */
static inline int storage_axis_along(const Storage *storage, GemmOperand operand, GemmAxis along) {
    for (int axis = 0; axis < 2; axis++)
        if (storage->role != ROLE_INDICES && shape_varies_along(storage->shape, axis) &&
            operand_axis(operand, storage->role, axis) == along)
            return axis;
    return -1;
}

/* The operand's axis that the groups cut, or -1. */
static inline int ragged_axis(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand) {
    return gemm->grouping
               ? storage_axis_along(storage, operand, gemm->groups_along_k ? AXIS_K : AXIS_N)
               : -1;
}

/* Whether the operand has rows for both the gates and the ups. */
bool operand_has_halves(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand);
/* From its first element to that of the half (0 for gates), if its stored rows are `ld_bytes` apart
 * and run along axis `inner`. */
int64_t half_offset_bytes(const HeddleGemm *gemm, const Storage *storage, int inner,
                          int64_t ld_bytes, int half);

/* GEMM_GATHER or GEMM_SCATTER if the operand's columns are found so; else 0. */
GemmOperand operand_indices(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand);
/* Of the array `groups`. As an operand, a wide one is twice as many i32. */
int64_t group_entries(const HeddleGemm *gemm);
/* How many elements the operand has along an axis on which it varies. */
int64_t operand_length(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand,
                       int axis);
/* Whether each group has its own. */
bool operand_is_per_group(const HeddleGemm *gemm, const Storage *storage, GemmOperand operand);

/* Checks the request's fields, and zeroes those that cannot matter. */
HeddleStatus settle_experts(HeddleGemm *gemm);
/* Refuses an operand that a gate, a group or an index would cut where no address can. */
HeddleStatus check_expert_operand(const Problem *problem, GemmOperand operand);
