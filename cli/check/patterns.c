#include "cli/check/patterns.h"

#include "support/integers.h"
#include "support/numbers.h"
#include "support/types.h"

#include <math.h>

enum {
    /* The terms of 1 that f32 adds up exactly, and that fast accumulation does. */
    MOST_ONES = 16000000,
    MOST_ONES_SUMMED_FAST = 8000,
    ONES_FOR_THREES = 15, /* the room that a term of up to 9 is given */
    /* Two larger ones have a product beyond f32, and what the chip makes of that is unconfirmed. */
    LARGEST_SCALE_EXPONENT = 63,
    LARGEST_BLOCKWISE_EXPONENT = 40
};

typedef enum { OF_ELEMENT, OF_BLOCK, OF_ROW } Subject;

static Random random_at(const PatternedOperand *operand, Subject subject, int64_t row, int64_t k) {
    Random random = {(operand->seed * GEMM_OPERAND_COUNT + operand->operand) * 3 + subject};
    random.state = random_bits(&random) + (uint64_t)row;
    random.state = random_bits(&random) + (uint64_t)k;
    return (Random){random_bits(&random)};
}

static double random_sign(Random *random) {
    return random_bits(random) & 1 ? -1 : 1;
}

static int64_t most_ones(const HeddleGemm *gemm) {
    if (gemm->compute_type == HEDDLE_F64 || gemm->compute_type == HEDDLE_I32)
        return INT64_C(1) << 53;
    return gemm->fast_accumulation ? MOST_ONES_SUMMED_FAST : MOST_ONES;
}

int64_t exact_pattern_slices(const HeddleGemm *gemm) {
    return MAX(ceil_div(gemm->k, most_ones(gemm)), 1);
}

/* The term that term `k` cancels, or else `k`. The first and last, and the middle one of an odd
 * count, stand alone. A prime shuffles the second half, so no tile or split holds whole pairs only.
 */
static int64_t cancelled_term(int64_t k, int64_t count) {
    const int64_t prime = 2654435761;
    int64_t pairs = count / 2 - 1, first_partner = count - 1 - pairs;
    if (k < first_partner || k >= count - 1)
        return k;
    return 1 + (k - first_partner) * prime % pairs;
}

/* The first of the rows that share a scale with this one. */
static int64_t scaled_row(const PatternedOperand *operand, int64_t row) {
    return row - row % operand->layout.count % scale_rows(&operand->layout);
}

/* Integers cannot hold what a scale of 2 would leave. */
static double exact_scale(const PatternedOperand *operand, int64_t row, int64_t block) {
    if (!has_block_scales(&operand->layout))
        return 1;
    Random random = random_at(operand, OF_BLOCK, scaled_row(operand, row), block);
    return ldexp(1,
                 (int)random_between(&random, -1, !type_is_integer(operand->layout.matrix.type)));
}

static uint64_t exact_block_scale(const PatternedOperand *operand, int64_t row, int64_t block) {
    return number_encode(operand->layout.scales.type, exact_scale(operand, row, block));
}

/* It leaves room for 6 on either side. */
static uint64_t exact_zero_point(const PatternedOperand *operand, int64_t row, int64_t block) {
    if (!operand->layout.zero_points.type)
        return (uint64_t)usual_zero_point(&operand->layout);
    Random random = random_at(operand, OF_ROW, row, block);
    return (uint64_t)random_between(&random, 6, 9);
}

/* Even fp4 holds 1, 2 and 3 at each of the three scales. */
static uint64_t exact_element(const PatternedOperand *operand, int64_t row, int64_t k) {
    int64_t count = operand->layout.k, source = cancelled_term(k, count);
    uint64_t slices = (uint64_t)exact_pattern_slices(operand->gemm);
    if (slices > 1 && (uint64_t)source % slices != operand->seed % slices)
        return 0;
    Random random = random_at(operand, OF_ELEMENT, row, source);
    double value = random_sign(&random);
    if (count <= most_ones(operand->gemm) / ONES_FOR_THREES)
        value *= (double)random_between(&random, 1, 3);
    /* One f32 row in eight has only lone terms, with bits that a narrower type would drop. */
    if (operand->layout.matrix.type == HEDDLE_F32 && row % 8 == 5) {
        bool is_lone = k == 0 || k == count - 1;
        return is_lone ? number_encode(HEDDLE_F32, value + 0x1p-11) : 0;
    }
    if (source != k && operand->operand == GEMM_B)
        value = -value;
    int64_t block = k / scale_length(&operand->layout);
    return number_encode(operand->layout.matrix.type,
                         value / exact_scale(operand, row, block) +
                             (double)exact_zero_point(operand, row, block));
}

const Pattern exact_pattern = {exact_element, exact_block_scale, exact_zero_point};

uint64_t extreme_code(HeddleType type, Random *random) {
    int bits = type_bits(type);
    double sign = random_sign(random);
    uint64_t any = random_bits(random) >> (64 - bits), negative = number_encode(type, sign * 0);
    switch (random_between(random, 0, 15)) {
    case 0: return negative;
    case 1: return number_encode(type, sign * INFINITY);
    case 2: return number_encode(type, NAN);
    case 3:
    case 4: return number_encode(type, sign * number_max(type));
    case 5: return negative | 1;
    case 6: return negative | any >> bits / 3; /* a denormal, or little more */
    case 7: return number_encode(type, 1) + (uint64_t)random_between(random, -1, 1);
    case 8:
    case 9:
    case 10: { /* where exp, tanh and the activations bend, underflow and overflow */
        double magnitude = ldexp(random_fraction(random), (int)random_between(random, -4, 10));
        return number_encode_saturating(type, sign * magnitude);
    }
    default: return any;
    }
}

static uint64_t extreme_element(const PatternedOperand *operand, int64_t row, int64_t k) {
    HeddleType type = operand->layout.matrix.type;
    Random of_row = random_at(operand, OF_ROW, row, 0);
    Random of_element = random_at(operand, OF_ELEMENT, row, k);
    double small = (double)random_between(&of_element, -3, 3);
    bool is_chosen = k == random_between(&of_row, 0, operand->layout.k - 1);
    uint64_t extreme = extreme_code(type, &of_row);
    switch (random_between(&of_row, 0, 9)) {
    case 0: return is_chosen ? extreme : number_encode(type, small);
    case 1:
    case 2: return is_chosen ? extreme : 0;
    case 3: return extreme;
    case 4: return number_encode_saturating(type, random_sign(&of_row) * INFINITY);
    case 5: return number_encode_saturating(type, number_decode(type, extreme) / 4 * fabs(small));
    case 6: return type_bits(type) <= 8 ? random_bits(&of_element) : 0;
    case 7: return number_encode(type, 1);
    default: return number_encode(type, small);
    }
}

static uint64_t extreme_block_scale(const PatternedOperand *operand, int64_t row, int64_t block) {
    const RowLayout *layout = &operand->layout;
    Random of_row = random_at(operand, OF_ROW, scaled_row(operand, row), 1);
    Random of_block = random_at(operand, OF_BLOCK, scaled_row(operand, row), block);
    int64_t kind = random_between(&of_row, 0, 3), least = -127, most = LARGEST_SCALE_EXPONENT;
    /* The product of two f32 scales is meant to be a normal number, and every code to widen to a
     * finite one. */
    if (layout->scale_mode == HEDDLE_SCALE_BLOCKWISE && !layout->widened_to)
        least = -(most = LARGEST_BLOCKWISE_EXPONENT);
    else if (layout->widened_to == HEDDLE_F16 || layout->scales.type == HEDDLE_F16)
        least = -26, most = 10;
    int64_t exponent = kind < 2 ? random_between(&of_block, -1, 1)
                                : random_between(kind == 2 ? &of_row : &of_block, least, most);
    double factor =
        layout->scales.type == HEDDLE_E8M0
            ? 1
            : random_sign(&of_block) * (1 + random_fraction(&of_block) * (double)(kind % 2));
    return number_encode(layout->scales.type, ldexp(factor, (int)exponent));
}

static uint64_t extreme_zero_point(const PatternedOperand *operand, int64_t row, int64_t block) {
    Random random = random_at(operand, OF_BLOCK, row, ~block);
    return (uint64_t)random_between(&random, 0, LARGEST_ZERO_POINT);
}

const Pattern extreme_pattern = {extreme_element, extreme_block_scale, extreme_zero_point};
