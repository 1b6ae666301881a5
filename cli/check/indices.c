#include "cli/check/indices.h"

#include "gemm/experts.h"
#include "support/integers.h"
#include "support/random.h"
#include "support/status.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

static HeddleStatus parse_sizes(const char *text, int64_t count, int32_t *sizes) {
    for (int64_t group = 0; group < count; group++) {
        char *end = NULL;
        int64_t size = strtoll(text, &end, 10);
        bool is_last = group == count - 1;
        if (!isdigit((unsigned char)*text) || size > INT32_MAX || *end != (is_last ? '\0' : ','))
            return fail(HEDDLE_INVALID,
                        "--group-sizes needs %" PRId64 " numbers joined by commas, one for each "
                        "group and none below 0",
                        count);
        sizes[group] = (int32_t)size;
        text = end + 1;
    }
    return HEDDLE_OK;
}

/* In whole units; groups with equal room are half full in the mean, unless a hint says more. */
static void draw_sizes(const HeddleGemm *gemm, int64_t length, Random *random, int32_t *sizes) {
    int64_t room = length / gemm->batch, unit = gemm->group_unit;
    if (gemm->grouping == HEDDLE_GROUP_COUNTS)
        length = gemm->batch * MIN(gemm->usual_group_size ?: ceil_div(room, 2), room);
    else
        room = length;
    for (int64_t left = length; left > 0; left -= unit) {
        int32_t *size = &sizes[random_between(random, 0, gemm->batch - 1)];
        *size = (int32_t)MIN(*size + MIN(unit, left), room);
    }
    /* Each leaves some of its last unit empty. */
    for (int64_t group = 0; unit > 1 && group < gemm->batch; group++)
        sizes[group] =
            (int32_t)MAX(sizes[group] / unit * unit - random_between(random, 0, unit - 1), 0);
}

static HeddleStatus place_groups(const HeddleGemm *gemm, int64_t length, const int32_t *sizes,
                                 int32_t *groups) {
    int64_t unit = gemm->group_unit, end = 0;
    bool has_counts = gemm->grouping == HEDDLE_GROUP_COUNTS;
    for (int64_t block = 0; gemm->grouping == HEDDLE_GROUP_BLOCKS && block * unit < length; block++)
        groups[block] = -1;
    for (int64_t group = 0; group < gemm->batch; group++) {
        int64_t begin = has_counts ? 0 : round_up(end, unit);
        end = sizes[group] || has_counts ? begin + sizes[group] : end;
        if (end > (has_counts ? length / gemm->batch : length))
            return fail(HEDDLE_INVALID,
                        "--group-sizes: group %" PRId64 " would end at %" PRId64
                        ", but there is room for %" PRId64,
                        group, end, has_counts ? length / gemm->batch : length);
        if (gemm->grouping != HEDDLE_GROUP_BLOCKS)
            groups[group] = (int32_t)end;
        for (int64_t at = begin; gemm->grouping == HEDDLE_GROUP_BLOCKS && at < end; at += unit)
            groups[at / unit] = (int32_t)group;
    }
    return HEDDLE_OK;
}

static HeddleStatus fill_groups(const HeddleGemm *gemm, const char *given, Random *random,
                                int32_t *groups) {
    int64_t length = gemm->groups_along_k ? gemm->k : gemm->n;
    if (gemm->grouping == HEDDLE_GROUP_BLOCKS && !given) {
        for (int64_t block = 0; block * gemm->group_unit < length; block++)
            groups[block] = (int32_t)random_between(random, 0, gemm->batch - 1);
        return HEDDLE_OK;
    }
    int32_t *sizes = calloc((size_t)gemm->batch, sizeof *sizes);
    if (!sizes)
        return fail(HEDDLE_NO_MEMORY, "no memory for the groups' sizes");
    HeddleStatus status = HEDDLE_OK;
    /* With alpha = 0 there is no k to cut. */
    if (given && length)
        status = parse_sizes(given, gemm->batch, sizes);
    else
        draw_sizes(gemm, length, random, sizes);
    if (status == HEDDLE_OK)
        status = place_groups(gemm, length, sizes, groups);
    free(sizes);
    return status;
}

/* No two columns go to one place. Those for which there is none go past the end. */
static void fill_scatter(const HeddleGemm *gemm, Random *random, int32_t *scatter) {
    int64_t spacing = MAX(gemm->scattered_columns / gemm->n, 1);
    for (int64_t column = 0; column < gemm->n; column++) {
        int64_t other = random_between(random, 0, column);
        scatter[column] = scatter[other];
        scatter[other] = (int32_t)(column * spacing + random_between(random, 0, spacing - 1));
    }
}

static void spoil(int32_t *indices, int64_t count, int64_t first_too_large, bool may_repeat,
                  Random *random) {
    int32_t large = (int32_t)MIN(first_too_large, INT32_MAX - 1);
    const int32_t bad[] = {-1, -1, INT32_MIN, INT32_MAX, large, large + 1};
    for (int64_t i = 0; i < count; i++)
        if (random_between(random, 0, 7) == 0)
            indices[i] = may_repeat && random_bits(random) & 1
                             ? (int32_t)random_between(random, 0, large)
                             : bad[random_between(random, 0, COUNT_OF(bad) - 1)];
}

void indices_widen(int32_t *indices, int64_t count) {
    for (int64_t i = count; i-- > 0;) {
        int64_t wide = indices[i] == INT32_MAX || indices[i] == INT32_MIN
                           ? indices[i] * (INT64_C(1) << 32)
                           : indices[i];
        memcpy(indices + 2 * i, &wide, sizeof wide);
    }
}

HeddleStatus indices_fill(const Problem *problem, GemmOperand operand, const IndexOptions *options,
                          int32_t *indices) {
    const HeddleGemm *gemm = &problem->gemm;
    Random random = {options->seed * GEMM_OPERAND_COUNT + operand};
    int64_t limit = gemm->scattered_columns,
            count = operand == GEMM_GROUPS ? group_entries(gemm) : gemm->n;
    if (operand == GEMM_SCATTER) {
        fill_scatter(gemm, &random, indices);
    } else if (operand == GEMM_GATHER) {
        limit = MIN((int64_t)gemm->gathered_columns * MAX(gemm->gather_divisor, 1), INT32_MAX);
        for (int64_t column = 0; column < gemm->n; column++)
            indices[column] = (int32_t)random_between(&random, 0, limit - 1);
    } else {
        limit = gemm->grouping == HEDDLE_GROUP_BLOCKS ? gemm->batch
                : gemm->groups_along_k                ? gemm->k
                                                      : gemm->n;
        TRY(fill_groups(gemm, options->group_sizes, &random, indices));
    }
    if (options->are_bad && !(operand == GEMM_GROUPS && options->group_sizes))
        spoil(indices, count, limit, operand != GEMM_SCATTER, &random);
    if (operand == GEMM_GROUPS && gemm->wide_groups)
        indices_widen(indices, count);
    return HEDDLE_OK;
}

HeddleStatus indices_create(Indices *indices, const Problem *problem, const IndexOptions *options) {
    *indices = (Indices){HEDDLE_OPERANDS_INIT};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        if (problem->operands[operand].role != ROLE_INDICES)
            continue;
        int32_t *made = calloc((size_t)problem->operands[operand].rows, sizeof *made);
        if (!made)
            return fail(HEDDLE_NO_MEMORY, "no memory for %s", gemm_operand_name(operand));
        HeddleStatus status = indices_fill(problem, operand, options, made);
        gemm_operand_set(&indices->operands, operand, made);
        TRY(status); /* NOLINT(clang-analyzer-unix.Malloc): the operands own it */
    }
    return HEDDLE_OK;
}

void indices_free(Indices *indices) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        free((void *)(uintptr_t)gemm_operand_get(&indices->operands, operand));
}
