/* Whether a launch's pointers suit its problem. */
#include "gemm/arguments.h"
#include "gemm/operands.h"
#include "gemm/overlap.h"
#include "support/integers.h"
#include "support/status.h"

#include <inttypes.h>

static uint32_t pointer_alignment(const void *pointer) {
    return (uint32_t)alignment_of((int64_t)(uintptr_t)pointer, FULL_ALIGNMENT);
}

void forget_alignments(HeddleGemm *request) {
    HeddleAlignments of_arrays = {0};
    if (request->pointer_arrays) {
        uint8_t all = (uint8_t)MIN(request->alignment, FULL_ALIGNMENT);
        const HeddleAlignments *own = &request->alignments;
        of_arrays = (HeddleAlignments){own->a ?: all, own->b ?: all, own->c ?: all, own->d ?: all};
    }
    request->alignment = 0;
    request->alignments = of_arrays;
}

bool note_odd_pointers(const Problem *problem, const HeddleOperands *operands,
                       HeddleGemm *request) {
    bool any = false;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        uint32_t alignment = pointer_alignment(gemm_operand_get(operands, operand));
        if (!storage_needs_alignment(&problem->operands[operand]) || alignment == FULL_ALIGNMENT ||
            is_pointer_array(&problem->gemm, operand))
            continue;
        OWN_ALIGNMENT(request, operand) = (uint8_t)alignment;
        any = true;
    }
    return any;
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
    const OperandRow *row = &operand_rows[operand];
    if (role_is_idle(row->role, &problem->gemm))
        return HEDDLE_OK;
    return fail(HEDDLE_INVALID, "the pointer %s would be ignored, because the HeddleGemm's %s %s",
                row->name, row->asked.name ? row->asked.name : "epilogue",
                row->asked.name ? "is not set" : "has no such input");
}

static HeddleStatus check_in_place(const HeddleGemm *gemm) {
    if (gemm->gate)
        return fail(HEDDLE_INVALID, "C is D, but with a gate it has twice D's rows");
    if (type_bits(gemm->type_c) == type_bits(gemm->type_d) &&
        (gemm->ldc == gemm->ldd || (gemm->scattered_columns ?: gemm->n) == 1) &&
        gemm->stride_c == gemm->stride_d)
        return HEDDLE_OK;
    return fail(HEDDLE_INVALID,
                "C is D, but they differ: %s and %s, ldc %" PRId64 " and ldd %" PRId64
                ", strides %" PRId64 " and %" PRId64,
                type_name(gemm->type_c), type_name(gemm->type_d), gemm->ldc, gemm->ldd,
                gemm->stride_c, gemm->stride_d);
}

/* In bytes. Only the device knows where an array's pointers lead. */
static Region region_of(const Problem *problem, GemmOperand operand, const void *pointer) {
    const Storage *storage = &problem->operands[operand];
    int bits = type_bits(storage->type);
    if (is_pointer_array(&problem->gemm, operand))
        return (Region){(uintptr_t)pointer, (int64_t)pointer_array_bytes(&problem->gemm),
                        .columns = 1, .batch = 1};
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

static HeddleStatus check_written(const Problem *problem, const Region *regions,
                                  GemmOperand written) {
    for (GemmOperand other = 0; other < GEMM_OPERAND_COUNT; other++) {
        if (!problem->operands[other].type || other == written)
            continue;
        if (written == GEMM_D && other == GEMM_C && regions[other].start == regions[written].start)
            TRY(check_in_place(&problem->gemm));
        else
            TRY(check_apart(gemm_operand_title(written), &regions[written], other,
                            &regions[other]));
    }
    return HEDDLE_OK;
}

HeddleStatus operands_check_apart(const Problem *problem, const HeddleOperands *operands,
                                  const void *workspace, uint64_t bytes) {
    Region whole = {(uintptr_t)workspace, (int64_t)MIN(bytes, MAX_BYTES), .columns = 1, .batch = 1};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const void *pointer = gemm_operand_get(operands, operand);
        if (!problem->operands[operand].type || !pointer)
            continue;
        Region region = region_of(problem, operand, pointer);
        TRY(check_apart("the workspace", &whole, operand, &region));
    }
    return HEDDLE_OK;
}

HeddleStatus operands_check(const Problem *problem, const HeddleOperands *operands,
                            uint64_t workspace_bytes) {
    if (!problem->operands[GEMM_D].type)
        return HEDDLE_OK;
    if (workspace_bytes)
        TRY(check_pointer("workspace", operands->workspace, FULL_ALIGNMENT));
    Region regions[GEMM_OPERAND_COUNT];
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const void *pointer = gemm_operand_get(operands, operand);
        if (!problem->operands[operand].type) {
            if (pointer)
                TRY(check_unused_pointer(problem, operand));
            continue;
        }
        TRY(check_pointer(gemm_operand_name(operand), pointer,
                          is_pointer_array(&problem->gemm, operand)
                              ? sizeof(uint64_t)
                              : operand_alignment(problem, operand)));
        regions[operand] = region_of(problem, operand, pointer);
    }
    if (workspace_bytes)
        TRY(operands_check_apart(problem, operands, operands->workspace, workspace_bytes));
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (role_is_written(problem->operands[operand].role))
            TRY(check_written(problem, regions, operand));
    return HEDDLE_OK;
}
