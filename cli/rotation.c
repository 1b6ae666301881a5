#include "cli/rotation.h"

#include "gemm/experts.h"
#include "support/integers.h"
#include "support/status.h"
#include "support/types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERAND_ALIGNMENT = 256, /* as from an allocator */
    STAGING_BYTES = 4 << 20, /* small copies are uploaded this many bytes at a time */
    CACHE_LINE_BYTES = 128,
    MOST_PADDING_FACTOR = 8
};

static double operand_bytes(const Problem *problem, GemmOperand operand) {
    Storage storage = problem_storage(problem, operand);
    const HeddleGemm *gemm = &problem->gemm;
    double matrices = (double)storage.batch;
    /* Only the groups that some column falls into are read. */
    if (gemm_groups_columns(gemm) && gemm->grouping != HEDDLE_GROUP_COUNTS && storage.batch > 1)
        matrices *= -expm1(-(double)ceil_div(gemm->n, gemm->group_unit) / matrices);
    return (double)storage.rows * (double)storage.columns * matrices * type_bits(storage.type) / 8;
}

double problem_bytes(const Problem *problem) {
    double bytes = 0;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        bytes += operand_bytes(problem, operand);
    return bytes;
}

/* Pointers are no more aligned than the problem promises. */
static size_t lay_out(const Problem *problem, size_t offsets[GEMM_OPERAND_COUNT]) {
    size_t bytes = 0;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        Storage storage = problem_storage(problem, operand);
        offsets[operand] = SIZE_MAX;
        if (!storage.rows)
            continue;
        offsets[operand] = bytes + operand_alignment(problem, operand) % FULL_ALIGNMENT;
        bytes = (size_t)round_up((int64_t)(offsets[operand] + storage_bytes(&storage)),
                                 OPERAND_ALIGNMENT);
    }
    return bytes;
}

int64_t rotation_copies(const Problem *problem, uint64_t rotating_bytes) {
    size_t offsets[GEMM_OPERAND_COUNT], spanned = lay_out(problem, offsets);
    if (!rotating_bytes || !spanned)
        return 1;
    double used = 0; /* caches hold whole lines */
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        used += ceil(operand_bytes(problem, operand) / CACHE_LINE_BYTES) * CACHE_LINE_BYTES;
    used = fmax(used, (double)spanned / MOST_PADDING_FACTOR);
    /* Launches that move twice as much have evicted their own first bytes by their end. */
    if (used >= 2 * (double)rotating_bytes)
        return 1;
    return 1 + ceil_div((int64_t)rotating_bytes, (int64_t)used);
}

/* To the device; or with `to_host`, to memory there. */
static HeddleStatus put_copy(const Rotation *rotation, const Image *images, char *to,
                             bool to_host) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        Window window;
        for (int64_t i = 0; image_window(&images[operand], i, &window); i++) {
            char *place = to + rotation->offsets[operand] + window.offset;
            if (to_host)
                memcpy(place, images[operand].memory + window.offset, window.bytes);
            else
                TRY(heddle_upload(rotation->context, place, images[operand].memory + window.offset,
                                  window.bytes));
        }
    }
    return HEDDLE_OK;
}

/* In the order of their use, so that the later ones evict the first. */
static HeddleStatus upload(const Rotation *rotation, const Image *images) {
    size_t bytes = rotation->copy_bytes;
    int64_t together = MIN((int64_t)(STAGING_BYTES / bytes), rotation->copies);
    if (together <= 1) {
        for (int64_t copy = 0; copy < rotation->copies; copy++)
            TRY(put_copy(rotation, images, rotation->memory + copy * bytes, false));
        return HEDDLE_OK;
    }
    char *staging = calloc((size_t)together, bytes);
    if (!staging)
        return fail(HEDDLE_NO_MEMORY, "no memory to upload operands");
    HeddleStatus status = HEDDLE_OK;
    for (int64_t copy = 0; copy < together && status == HEDDLE_OK; copy++)
        status = put_copy(rotation, images, staging + copy * bytes, true);
    for (int64_t copy = 0; copy < rotation->copies && status == HEDDLE_OK; copy += together)
        status = heddle_upload(rotation->context, rotation->memory + copy * bytes, staging,
                               (size_t)MIN(together, rotation->copies - copy) * bytes);
    free(staging);
    return status;
}

static HeddleStatus fill(const Rotation *rotation, const Problem *problem,
                         const TrialOptions *options, Image *images) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        Storage storage = problem_storage(problem, operand);
        if (!storage.rows)
            continue;
        TRY(image_create(&images[operand], &storage, 0, 0, 0));
        if (!role_is_written(storage.role))
            TRY(operand_fill(problem, operand, options, image_elements(&images[operand])));
    }
    return upload(rotation, images);
}

static HeddleStatus make_pointer_arrays(Rotation *rotation, const Problem *problem) {
    size_t bytes = rotation->array_bytes = pointer_array_bytes(&problem->gemm);
    size_t count = (size_t)rotation->copies * ARRAY_OPERANDS;
    TRY(heddle_allocate(rotation->context, count * bytes, &rotation->arrays));
    uint64_t *pointers = calloc(count, bytes);
    if (!pointers)
        return fail(HEDDLE_NO_MEMORY, "no memory for arrays of pointers");
    for (size_t i = 0; i < count; i++)
        if (rotation->offsets[i % ARRAY_OPERANDS] != SIZE_MAX)
            fill_pointer_array(problem, i % ARRAY_OPERANDS,
                               rotation->memory + i / ARRAY_OPERANDS * rotation->copy_bytes +
                                   rotation->offsets[i % ARRAY_OPERANDS],
                               pointers + i * (size_t)problem->gemm.batch);
    HeddleStatus status =
        heddle_upload(rotation->context, rotation->arrays, pointers, count * bytes);
    free(pointers);
    return status;
}

HeddleStatus rotation_create(Rotation *rotation, HeddleContext *context, const Problem *problem,
                             const TrialOptions *options, uint64_t rotating_bytes) {
    *rotation = (Rotation){.context = context, .copies = rotation_copies(problem, rotating_bytes)};
    rotation->copy_bytes = lay_out(problem, rotation->offsets);
    if (!rotation->copy_bytes)
        return HEDDLE_OK;
    void *memory;
    HeddleStatus status =
        heddle_allocate(context, rotation->copy_bytes * (size_t)rotation->copies, &memory);
    if (status != HEDDLE_OK)
        return fail(HEDDLE_NO_MEMORY,
                    "no room for %lld copies of the operands (see --rotating): %s",
                    (long long)rotation->copies, heddle_error_message());
    rotation->memory = memory;
    Image images[GEMM_OPERAND_COUNT] = {0};
    status = fill(rotation, problem, options, images);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        image_destroy(&images[operand]);
    if (options->c_equal_d && rotation->offsets[GEMM_C] != SIZE_MAX)
        rotation->offsets[GEMM_D] = rotation->offsets[GEMM_C];
    return status == HEDDLE_OK && problem->gemm.pointer_arrays
               ? make_pointer_arrays(rotation, problem)
               : status;
}

void rotation_destroy(Rotation *rotation) {
    if (rotation->context) {
        heddle_free(rotation->context, rotation->memory);
        heddle_free(rotation->context, rotation->arrays);
        heddle_free(rotation->context, rotation->workspace);
    }
    *rotation = (Rotation){0};
}

HeddleStatus rotation_reserve_workspace(Rotation *rotation, uint64_t bytes) {
    if (bytes <= rotation->workspace_bytes)
        return HEDDLE_OK;
    heddle_free(rotation->context, rotation->workspace);
    rotation->workspace = NULL;
    rotation->workspace_bytes = 0;
    TRY(heddle_allocate(rotation->context, bytes, &rotation->workspace));
    rotation->workspace_bytes = bytes;
    return HEDDLE_OK;
}

HeddleOperands rotation_next(Rotation *rotation) {
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    size_t copy = (size_t)(rotation->next++ % rotation->copies);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        if (rotation->offsets[operand] == SIZE_MAX)
            continue;
        size_t array = copy * ARRAY_OPERANDS + operand;
        gemm_operand_set(&operands, operand,
                         rotation->arrays && operand < ARRAY_OPERANDS
                             ? (char *)rotation->arrays + array * rotation->array_bytes
                             : rotation->memory + copy * rotation->copy_bytes +
                                   rotation->offsets[operand]);
    }
    operands.workspace = rotation->workspace;
    return operands;
}
