#include "cli/check/product.h"

#include "cli/check/rows.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/status.h"
#include "support/types.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORT_RUN_BITS = 13, /* after the leading one */
    MOST_TERMS_CUT_TOGETHER = 128
};

static const Precision *sum_precision(const Product *product) {
    return product->problem->gemm.compute_type == HEDDLE_F64 ? &in_f64 : &in_f32;
}

/* Each term costs one roundoff of a partial sum; in f64, ours do too. Splitting into two bf16 makes
 * three terms of each. */
static Real count_roundings(const Product *product, bool is_split) {
    int each = is_split ? 3 : sum_precision(product) == &in_f64 ? 2 : 1;
    return (Real)product->problem->gemm.k * each + 8;
}

static HeddleStatus allocate_rows(UnpackedRows *rows, int64_t count, int64_t k) {
    rows->panel_rows = (int)MIN(count, PANEL);
    /* product_panel reads whole panels, and so beyond the end of a narrow one. */
    rows->panels =
        calloc((size_t)round_up(count, rows->panel_rows), (size_t)(k + PANEL) * sizeof(double));
    rows->facts = calloc((size_t)count, sizeof(RowFacts));
    if (!rows->panels || !rows->facts)
        return fail(HEDDLE_NO_MEMORY,
                    "no memory for the reference's %" PRId64 " x %" PRId64 " values", count, k);
    return HEDDLE_OK;
}

HeddleStatus product_create(Product *product, const Problem *problem, Summation summation) {
    *product = (Product){problem, summation};
    for (int is_split = 0; is_split < 2; is_split++)
        product->growth[is_split] =
            expm1l(count_roundings(product, is_split) * sum_precision(product)->roundoff);
    TRY(allocate_rows(&product->a, problem->gemm.m, problem->gemm.k));
    return allocate_rows(&product->b, problem->gemm.n, problem->gemm.k);
}

void product_free(Product *product) {
    free(product->a.panels);
    free(product->a.facts);
    free(product->b.panels);
    free(product->b.facts);
}

static double aligned_magnitude(const RowFacts *facts, double value) {
    return MAX(fabs(value), facts->least_normal);
}

static void note_element(RowFacts *facts, double value) {
    if (value == 0 || !isfinite(value))
        return;
    const uint64_t fraction_mask = (UINT64_C(1) << (DBL_MANT_DIG - 1)) - 1;
    double magnitude = fabs(value), rest = 0;
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    if (bits & fraction_mask) {
        uint64_t without_lowest = bits & (bits - 1);
        memcpy(&rest, &without_lowest, sizeof rest);
    }
    double aligned = aligned_magnitude(facts, value);
    facts->norm += (Real)aligned * aligned;
    facts->peak = MAX(facts->peak, aligned);
    double lowest_bit = magnitude - rest;
    facts->quantum = MIN(facts->quantum, lowest_bit);
    int parts = lowest_bit < FLT_MIN || magnitude >= 0x1p16 * lowest_bit ? 3
                : magnitude >= 0x1p8 * lowest_bit                        ? 2
                                                                         : 1;
    facts->bf16_parts = MAX(facts->bf16_parts, parts);
}

/* Its elements are `panel_rows` apart. */
static double *row_start(const UnpackedRows *rows, int64_t row, int64_t k) {
    return rows->panels + row / PANEL * PANEL * k + row % PANEL;
}

/* Of the row's elements as the matrix instruction sees them, times their largest scale. */
static double least_normal_of(const RowLayout *layout, const void *scales, int64_t row,
                              int64_t batch) {
    HeddleType type = layout->widened_to ?: layout->matrix.type;
    if (type == HEDDLE_I8 || type_bits(type) >= 32)
        return 0;
    double most = layout->widened_to || !has_block_scales(layout);
    for (int64_t block = 0; !layout->widened_to && layout->scale_mode == HEDDLE_SCALE_BLOCKWISE &&
                            block * scale_length(layout) < layout->k;
         block++)
        most = fmax(most, fabs(element_get(layout->scales.type, scales,
                                           row_scale_index(layout, row, block, batch))));
    return number_least_normal(type) * most;
}

static void unpack_rows(UnpackedRows *rows, RowLayout layout, const void *elements,
                        const void *scales, const void *zero_points, int64_t batch) {
    for (int64_t row = 0; row < layout.count; row++) {
        double *value = row_start(rows, row, layout.k), scale = 1, zero = usual_zero_point(&layout);
        RowFacts facts = {.quantum = DBL_MAX,
                          .bf16_parts = 1,
                          .least_normal = least_normal_of(&layout, scales, row, batch)};
        for (int64_t k = 0; k < layout.k; k++, value += rows->panel_rows) {
            if (has_block_scales(&layout) && k % scale_length(&layout) == 0) {
                int64_t index = row_scale_index(&layout, row, k / scale_length(&layout), batch);
                scale = element_get(layout.scales.type, scales, index);
                zero = layout.zero_points.type ? element_get(HEDDLE_I8, zero_points, index) : zero;
            }
            double element = element_get(layout.matrix.type, elements,
                                         row_element_index(&layout, row, k, batch));
            *value = row_value(&layout, element - zero, scale);
            note_element(&facts, *value);
        }
        facts.norm = sqrtl(facts.norm);
        rows->facts[row] = facts;
    }
}

void product_unpack(Product *product, const HeddleOperands *inputs, int64_t batch) {
    unpack_rows(&product->a, row_layout(product->problem, GEMM_A), inputs->a, inputs->scale_a,
                inputs->zero_points, batch);
    unpack_rows(&product->b, row_layout(product->problem, GEMM_B), inputs->b, inputs->scale_b, NULL,
                batch);
}

void product_panel(const Product *product, int64_t row, int64_t column, double sums[PANEL][PANEL]) {
    typedef double Pair __attribute__((vector_size(16), aligned(8)));
    int64_t k = product->problem->gemm.k;
    const double *a = row_start(&product->a, row, k), *b = row_start(&product->b, column, k);
    Pair totals[PANEL][2] = {0};
    for (; k > 0; k--, a += product->a.panel_rows, b += product->b.panel_rows)
#pragma GCC unroll 4
        for (int j = 0; j < PANEL; j++) {
            totals[j][0] += ((const Pair *)a)[0] * b[j];
            totals[j][1] += ((const Pair *)a)[1] * b[j];
        }
    for (int i = 0; i < PANEL; i++)
        for (int j = 0; j < PANEL; j++)
            sums[i][j] = totals[j][i / 2][i % 2];
}

static double element_at(const Product *product, const UnpackedRows *rows, int64_t row, int64_t k) {
    return row_start(rows, row, product->problem->gemm.k)[k * rows->panel_rows];
}

Real product_term(const Product *product, int64_t row, int64_t column, int64_t k) {
    return (Real)element_at(product, &product->a, row, k) *
           element_at(product, &product->b, column, k);
}

typedef struct {
    Real sum, magnitude; /* of the finite terms; the second, and the next two, may be too high */
    Real positive, negative; /* the magnitudes of those with each sign */
    Real not_finite;         /* the sum of the other terms */
} Terms;

static Terms add_one_by_one(const Product *product, int64_t row, int64_t column) {
    Terms terms = {0};
    bool has_nan = false, has_infinity[2] = {0};
    for (int64_t k = 0; k < product->problem->gemm.k && !has_nan; k++) {
        Real term = product_term(product, row, column, k);
        if (isnan(term))
            has_nan = true;
        else if (isinf(term))
            has_infinity[term < 0] = true;
        if (!isfinite(term) || term == 0)
            continue;
        *(term < 0 ? &terms.negative : &terms.positive) += fabsl(term);
        terms.magnitude += (Real)aligned_magnitude(&product->a.facts[row],
                                                   element_at(product, &product->a, row, k)) *
                           aligned_magnitude(&product->b.facts[column],
                                             element_at(product, &product->b, column, k));
    }
    terms.sum = terms.positive - terms.negative;
    terms.not_finite =
        (has_nan ? NAN : 0) + (has_infinity[0] ? INFINITY : 0) + (has_infinity[1] ? -INFINITY : 0);
    return terms;
}

/* The most that cutting terms short can lose; 0 if they have no bits to lose. */
static Real cutting_error(const Product *product, Real peak, Real quantum, Real magnitude) {
    Real k = (Real)product->problem->gemm.k;
    if (product->summation == SUMS_OF_CUT_PRODUCTS) {
        const Real cut = 1.0L / (1 << PRODUCT_BITS_ASSUMED);
        return MIN(peak, magnitude) * cut <= quantum
                   ? 0
                   : cut * MIN(k * peak, MIN(k, MOST_TERMS_CUT_TOGETHER) * magnitude);
    }
    const Real cut = 1.0L / (1 << SHORT_RUN_BITS);
    Real run = product->summation == SUMS_SHORT_THROUGHOUT ? k : MOST_TERMS_CUT_TOGETHER;
    if (product->summation < SUMS_IN_SHORT_RUNS || MIN(magnitude, run * peak) * cut <= quantum)
        return 0;
    return (MIN(k, run) + 8) * cut * magnitude;
}

/* Two bf16 lose three parts in 2^16 of a term, and whatever lies below their least denormal. TF32
 * loses up to one part in 2^10 of each factor, and has smaller denormals. */
static Real splitting_error(const Product *product, const RowFacts *a, const RowFacts *b,
                            Real magnitude) {
    return (product->summation == SUMS_OF_TF32 ? 0x1p-9L : 0x1p-14L) * magnitude +
           0x1p-133L * sqrtl((Real)product->problem->gemm.k) * (a->norm + b->norm);
}

static bool is_split(const Product *product, const RowFacts *a, const RowFacts *b) {
    return product->problem->gemm.compute_type == HEDDLE_XF32 && a->bf16_parts * b->bf16_parts > 1;
}

/* Until something overflows. */
static Real sum_error(const Product *product, const RowFacts *a, const RowFacts *b,
                      Real magnitude) {
    const Precision *precision = sum_precision(product);
    Real quantum = (Real)a->quantum * b->quantum;
    Real lost = cutting_error(product, (Real)a->peak * b->peak, quantum, magnitude);
    bool split = is_split(product, a, b);
    /* Only the product of two low parts is left out. */
    if (split && (a->bf16_parts * b->bf16_parts > 2 || product->summation == SUMS_OF_TF32))
        lost += splitting_error(product, a, b, magnitude);
    Real largest_partial = split ? 2 * magnitude : magnitude;
    if (magnitude == 0 || (lost == 0 && largest_partial * precision->roundoff <= quantum &&
                           quantum >= precision->tiniest))
        return 0;
    return lost + product->growth[split] * magnitude +
           count_roundings(product, split) * precision->tiniest;
}

Range product_range(const Product *product, int64_t row, int64_t column, double sum) {
    if (product->problem->gemm.compute_type == HEDDLE_I32)
        return range_of(sum); /* no k takes it past 2^45 */
    const RowFacts *a = &product->a.facts[row], *b = &product->b.facts[column];
    Real largest = sum_precision(product)->largest;
    /* Such a factor may be rounded to an infinity. */
    if (product->summation == SUMS_OF_TF32 && MAX(a->peak, b->peak) >= 0x1.ffep127)
        return range_anything();
    /* By Cauchy and Schwarz, the terms' magnitudes add up to no more. */
    Real most = a->norm * b->norm * (1 + 1e-6L), error = sum_error(product, a, b, most);
    /* That is far too much where a few huge elements miss each other. */
    if (isfinite(sum) && 2 * (most + error) < largest && (error == 0 || fabs(sum) > most * 0x1p-20))
        return (Range){sum - error, sum + error};

    Terms terms = add_one_by_one(product, row, column);
    error = sum_error(product, a, b, terms.magnitude);
    /* The high parts of split operands may be rounded up. */
    Real excess = is_split(product, a, b) ? 1 + 0x1p-6L : 1;
    bool may_overflow_up = terms.positive > 0 && terms.positive * excess + error > largest;
    bool may_overflow_down = terms.negative > 0 && terms.negative * excess + error > largest;
    if (terms.not_finite != 0) {
        Range range = range_of(terms.not_finite);
        range.may_be_nan |= terms.not_finite > 0 ? may_overflow_down : may_overflow_up;
        /* The least denormals are zeros in TF32. */
        range.may_be_nan |=
            product->summation == SUMS_OF_TF32 && MIN(a->quantum, b->quantum) < 0x1p-136;
        return range;
    }
    if (may_overflow_up && may_overflow_down)
        return range_anything();
    Real low = terms.negative > 0 ? terms.sum - error : MAX(terms.sum - error, 0);
    Real high = terms.positive > 0 ? terms.sum + error : MIN(terms.sum + error, 0);
    return (Range){may_overflow_down ? -INFINITY
                   : low > largest   ? INFINITY
                                     : low,
                   may_overflow_up   ? INFINITY
                   : high < -largest ? -INFINITY
                                     : high};
}
