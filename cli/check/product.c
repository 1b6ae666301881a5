#include "cli/check/product.h"

#include "gemm/operands.h"
#include "graph/target.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/status.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

HeddleStatus factor_allocate(Factor *factor, int64_t line_count, int64_t length) {
    size_t lines = (size_t)round_up(line_count, PANEL);
    factor->length = length;
    factor->panels = calloc(lines, (size_t)MAX(length, 1) * sizeof(double));
    factor->lines = calloc(lines, sizeof(LineFacts));
    if (!factor->panels || !factor->lines)
        return fail(HEDDLE_NO_MEMORY, "no memory for the reference's %zu x %zu values", lines,
                    (size_t)length);
    return HEDDLE_OK;
}

void factor_free(Factor *factor) {
    free(factor->panels);
    free(factor->lines);
}

static void note_element(LineFacts *facts, double value) {
    facts->norm += value * value;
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
    facts->peak = MAX(facts->peak, magnitude);
    double lowest_bit = magnitude - rest;
    facts->quantum = MIN(facts->quantum, lowest_bit);
    facts->fits_bf16 &= magnitude < 256 * lowest_bit && magnitude >= FLT_MIN;
}

static int64_t swizzled_index(int64_t line, int64_t block, int64_t block_count) {
    int64_t tile = line / 32 * ceil_div(block_count, 8) + block / 8;
    return tile * 256 + block % 4 * 64 + line % 16 * 4 + block / 4 % 2 * 2 + line / 16 % 2;
}

/* Of A or B, or of its plain block scales. */
static int64_t line_index(const Storage *storage, bool k_is_contiguous, int64_t line, int64_t k,
                          int64_t batch) {
    return k_is_contiguous ? storage_index(storage, k, line, batch)
                           : storage_index(storage, line, k, batch);
}

void factor_fill(Factor *factor, bool is_b, const Problem *problem, const HeddleOperands *inputs,
                 int64_t batch) {
    const HeddleGemm *gemm = &problem->gemm;
    Storage matrix = problem_storage(problem, is_b ? GEMM_B : GEMM_A);
    Storage scales = problem_storage(problem, is_b ? GEMM_SCALE_B : GEMM_SCALE_A);
    const void *elements = is_b ? inputs->b : inputs->a;
    const void *exponents = is_b ? inputs->scale_b : inputs->scale_a;
    HeddleScale mode = is_b ? gemm->scale_b : gemm->scale_a;
    bool contiguous = is_b ? !gemm->trans_b : gemm->trans_a;

    for (int64_t line = 0; line < (is_b ? gemm->n : gemm->m); line++) {
        double *values = factor->panels + line / PANEL * PANEL * gemm->k + line % PANEL, scale = 1;
        LineFacts facts = {.quantum = DBL_MAX, .fits_bf16 = true};
        for (int64_t k = 0; k < gemm->k; k++) {
            if (mode >= HEDDLE_SCALE_BLOCK && k % SCALE_BLOCK_LENGTH == 0) {
                int64_t block = k / SCALE_BLOCK_LENGTH;
                int64_t at = mode == HEDDLE_SCALE_BLOCK
                                 ? line_index(&scales, contiguous, line, block, batch)
                                 : batch * scales.stride +
                                       swizzled_index(line, block, gemm->k / SCALE_BLOCK_LENGTH);
                scale = element_get(HEDDLE_E8M0, exponents, at);
            }
            values[k * PANEL] =
                scale *
                element_get(matrix.type, elements, line_index(&matrix, contiguous, line, k, batch));
            note_element(&facts, values[k * PANEL]);
        }
        facts.norm = sqrt(facts.norm);
        factor->lines[line] = facts;
    }
}

void product_panel(const Factor *a, const Factor *b, int64_t row, int64_t column,
                   double sums[PANEL][PANEL]) {
    typedef double Pair __attribute__((vector_size(16), aligned(8)));
    const Pair *rows = (const Pair *)(a->panels + row * a->length);
    const double *columns = b->panels + column * b->length;
    Pair totals[PANEL][2] = {0};
    for (int64_t k = 0; k < a->length; k++, rows += 2, columns += PANEL)
#pragma GCC unroll 4
        for (int j = 0; j < PANEL; j++) {
            totals[j][0] += rows[0] * columns[j];
            totals[j][1] += rows[1] * columns[j];
        }
    for (int i = 0; i < PANEL; i++)
        for (int j = 0; j < PANEL; j++)
            sums[i][j] = totals[j][i / 2][i % 2];
}

Range product_range(double sum, const LineFacts *row, const LineFacts *column, int64_t k,
                    HeddleType compute_type, bool short_sums) {
    if (compute_type == HEDDLE_I32)
        return range_of((int32_t)(uint32_t)(int64_t)sum);
    bool wide = compute_type == HEDDLE_F64;
    bool split = compute_type == HEDDLE_XF32 && !(row->fits_bf16 && column->fits_bf16);
    if (!isfinite(sum))
        return compute_type == HEDDLE_XF32 ? range_anything() : range_of(sum);
    /* By Cauchy and Schwarz, no partial sum in any order is larger. */
    double largest = row->norm * column->norm * (1 + 1e-6);
    if (!(largest <= (wide ? DBL_MAX : FLT_MAX)))
        return range_anything();
    double roundoff = unit_roundoff(wide ? IN_F64 : IN_F32);
    double quantum = row->quantum * column->quantum, tiniest = wide ? DBL_TRUE_MIN : FLT_TRUE_MIN;
    /* Every term of a short sum is cut off at a fixed place below the largest so far. */
    double cut = short_sums ? ldexp(1, -SHORT_SUM_BITS) : 0;
    double largest_short = MIN(largest, SHORT_SUM_TERMS * row->peak * column->peak);
    bool is_cut = largest_short * cut > quantum;
    if (!split && !is_cut && largest * roundoff <= quantum && quantum >= tiniest)
        return range_of(sum);

    /* Each term costs one roundoff of a partial sum; in f64, ours do too. Splitting into two bf16
     * makes three terms of each, and loses three parts in 2^16. */
    double terms = (double)k * (wide ? 2 : 1) * (split ? 3 : 1) + 8;
    double relative = expm1(terms * roundoff) + (split ? 0x1p-14 : 0);
    if (is_cut)
        relative += ((double)MIN(k, SHORT_SUM_TERMS) + 8) * cut;
    return range_around(sum, relative * largest + terms * tiniest);
}
