/* Data that are made to expose faults. Each element is a function of where it is, and is given as a
 * code of its type. */
#pragma once

#include "cli/check/rows.h"
#include "support/random.h"

typedef struct {
    RowLayout layout;
    GemmOperand operand; /* A or B */
    const HeddleGemm *gemm;
    uint64_t seed;
} PatternedOperand;

/* `row` counts through the batch, unless the batch shares the operand. */
typedef struct {
    uint64_t (*element)(const PatternedOperand *operand, int64_t row, int64_t k);
    uint64_t (*block_scale)(const PatternedOperand *operand, int64_t row, int64_t block);
    uint64_t (*zero_point)(const PatternedOperand *operand, int64_t row, int64_t block);
} Pattern;

enum { LARGEST_ZERO_POINT = 16 };

/* Whole terms, none zero, of which all but two or three cancel in pairs that lie far apart. So a
 * sum is exact in any order and small at any depth, and one missing term shows even in a narrow D.
 */
extern const Pattern exact_pattern;

/* Where the sums cannot count to k, some terms must be zero. This many seeds in a row cover them
 * all. */
int64_t exact_pattern_slices(const HeddleGemm *gemm);

/* Ordinary rows among rows that are huge, tiny or saturated, or hold one extreme value. */
extern const Pattern extreme_pattern;

/* An infinity, NaN, zero, the largest value, a denormal, or any other. */
uint64_t extreme_code(HeddleType type, Random *random);
