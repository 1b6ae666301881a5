/* Whether a launch's pointers suit its problem. */
#include "gemm/operands.h"
#include "gemm/overlap.h"
#include "support/integers.h"
#include "support/status.h"
#include "support/types.h"

#include <inttypes.h>

static uint32_t pointer_alignment(const void *pointer) {
    return (uint32_t)alignment_of((int64_t)(uintptr_t)pointer, FULL_ALIGNMENT);
}

uint32_t operands_alignment(const Problem *problem, const HeddleOperands *operands) {
    uint32_t least = FULL_ALIGNMENT;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        uint32_t alignment = pointer_alignment(gemm_operand_get(operands, operand));
        if (alignment < least && !operand_is_scalar(problem, operand) &&
            problem_storage(problem, operand).rows)
            least = alignment;
    }
    return least;
}

static HeddleStatus check_pointer(const char *name, const void *pointer, uint32_t alignment) {
    if (!pointer)
        return fail(HEDDLE_INVALID, "this GEMM uses the operand %s, but its pointer is NULL", name);
    if (pointer_alignment(pointer) < alignment)
        return fail(HEDDLE_INVALID, "the pointer %s is %p, but must be a multiple of %u bytes",
                    name, pointer, alignment);
    return HEDDLE_OK;
}

/* A pointer that the problem does not ask for is a mistake only where asking would change D. */
static HeddleStatus check_unused_pointer(const Problem *problem, GemmOperand operand) {
    const HeddleGemm *gemm = &problem->gemm;
    const char *cause = NULL;
    switch (operand) {
    case GEMM_BIAS: cause = "bias_type is not set"; break;
    case GEMM_SCALE_A: cause = gemm->k ? "scale_a is not set" : NULL; break;
    case GEMM_SCALE_B: cause = gemm->k ? "scale_b is not set" : NULL; break;
    case GEMM_SCALE_C: cause = gemm->beta != 0 ? "scale_c is not set" : NULL; break;
    case GEMM_SCALE_D: cause = "scale_d is not set"; break;
    default: cause = operand >= GEMM_INPUT ? "epilogue has no such input" : NULL;
    }
    if (!cause)
        return HEDDLE_OK;
    return fail(HEDDLE_INVALID, "the pointer %s would be ignored, because the HeddleGemm's %s",
                gemm_operand_name(operand), cause);
}

static HeddleStatus check_in_place(const HeddleGemm *gemm) {
    if (type_bits(gemm->type_c) == type_bits(gemm->type_d) &&
        (gemm->ldc == gemm->ldd || gemm->n == 1) && gemm->stride_c == gemm->stride_d)
        return HEDDLE_OK;
    return fail(HEDDLE_INVALID,
                "C is D, but they differ: %s and %s, ldc %" PRId64 " and ldd %" PRId64
                ", strides %" PRId64 " and %" PRId64,
                type_name(gemm->type_c), type_name(gemm->type_d), gemm->ldc, gemm->ldd,
                gemm->stride_c, gemm->stride_d);
}

/* In bytes. */
static Region region_of(const Storage *storage, const void *pointer) {
    int bits = type_bits(storage->type);
    return (Region){(uintptr_t)pointer, ceil_div(storage->rows * bits, 8),
                    storage->columns,   storage->ld * bits / 8,
                    storage->batch,     storage->stride * bits / 8};
}

static HeddleStatus refuse_overlap(Overlap overlap, const char *written_name, const Region *written,
                                   GemmOperand operand, const Region *region) {
    bool found = overlap == OVERLAP_FOUND;
    return fail(found ? HEDDLE_INVALID : HEDDLE_UNSUPPORTED,
                "%s (at %#" PRIx64 ", spanning %" PRIu64 " bytes) %s the operand %s (at %#" PRIx64
                ", spanning %" PRIu64 " bytes)",
                written_name, written->start, region_span(written),
                found ? "overlaps" : "interleaves too irregularly to rule out an overlap with",
                gemm_operand_name(operand), region->start, region_span(region));
}

static inline HeddleStatus check_apart(const char *written_name, const Region *written,
                                       GemmOperand operand, const Region *region) {
    Overlap overlap = regions_overlap(written, region);
    return overlap ? refuse_overlap(overlap, written_name, written, operand, region) : HEDDLE_OK;
}

HeddleStatus operands_check(const Problem *problem, const HeddleOperands *operands,
                            uint64_t workspace_bytes) {
    Storage result = problem_storage(problem, GEMM_D);
    if (!result.rows)
        return HEDDLE_OK;
    if (workspace_bytes)
        TRY(check_pointer("workspace", operands->workspace, FULL_ALIGNMENT));
    Region d = region_of(&result, operands->d);
    Region workspace = {(uintptr_t)operands->workspace, (int64_t)workspace_bytes, .columns = 1,
                        .batch = 1};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const void *pointer = gemm_operand_get(operands, operand);
        Storage storage = problem_storage(problem, operand);
        if (!storage.rows) {
            if (pointer)
                TRY(check_unused_pointer(problem, operand));
            continue;
        }
        TRY(check_pointer(gemm_operand_name(operand), pointer,
                          operand_alignment(problem, operand, storage.type)));
        Region region = region_of(&storage, pointer);
        if (workspace_bytes)
            TRY(check_apart("the workspace", &workspace, operand, &region));
        if (operand == GEMM_C && pointer == operands->d)
            TRY(check_in_place(&problem->gemm));
        else if (operand != GEMM_D)
            TRY(check_apart("D", &d, operand, &region));
    }
    return HEDDLE_OK;
}
