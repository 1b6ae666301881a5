#include "cli/check/coverage.h"

#include "gemm/experts.h"
#include "support/integers.h"
#include "support/random.h"
#include "support/status.h"

#include <math.h>
#include <stdlib.h>

/* The faults that come before those of the sum's terms. */
enum { FAULT_ZERO_D, FAULT_NO_C, FAULT_NO_BIAS, FAULT_FIRST_TERM };

enum {
    DENSE_TRIES = 4,         /* for the average fault */
    MAX_VAIN_TRIES = 1 << 14 /* then the data are too blunt to be worth more time */
};

typedef struct {
    Place place;
    Range sums[2], expected;
} Sample;

HeddleStatus coverage_create(Coverage *coverage, const Problem *problem) {
    const HeddleGemm *gemm = &problem->gemm;
    *coverage = (Coverage){0};
    if (!gemm->m || !gemm->n)
        return HEDDLE_OK;
    if (!(coverage->caught = calloc((size_t)gemm->k + FAULT_FIRST_TERM, sizeof(bool))))
        return fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    bool has_c = gemm->beta != 0, has_bias = gemm->bias_type != HEDDLE_TYPE_NONE;
    bool has_terms = gemm->k || has_c || has_bias;
    coverage->caught[FAULT_ZERO_D] = !has_terms;
    coverage->caught[FAULT_NO_C] = !has_c;
    coverage->caught[FAULT_NO_BIAS] = !has_bias;
    coverage->missed = coverage->faults = gemm->k + has_terms + has_c + has_bias;
    return HEDDLE_OK;
}

void coverage_free(Coverage *coverage) {
    free(coverage->caught);
}

void coverage_excuse(Coverage *coverage, int64_t first_term, int64_t end, bool all) {
    for (int64_t fault = all ? 0 : FAULT_FIRST_TERM + first_term; fault < FAULT_FIRST_TERM + end;
         fault++) {
        coverage->missed -= !coverage->caught[fault];
        coverage->caught[fault] = true;
    }
}

bool coverage_is_dense(const Coverage *coverage) {
    return !coverage->missed && coverage->tries <= DENSE_TRIES * coverage->faults;
}

static int take_samples(const Reference *reference, Sample samples[COVERAGE_SAMPLES]) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    int64_t m = gemm->m / gemm_halves(gemm), results = m * gemm->n;
    int count = (int)MIN(results, COVERAGE_SAMPLES);
    Random random = {0};
    for (int i = 0; i < count; i++) {
        int64_t index = count == results ? i : random_between(&random, 0, results - 1);
        Sample *sample = &samples[i];
        *sample = (Sample){{index % m, index / m}};
        for (int half = 0; half < gemm_halves(gemm); half++) {
            int64_t row = row_of_half(gemm, index % m, half);
            double sum = 0;
            for (int64_t k = 0; k < gemm->k; k++)
                sum += (double)product_term(&reference->product, row, index / m, k);
            sample->sums[half] = product_range(&reference->product, row, index / m, sum);
        }
        sample->expected = expected_result(reference, sample->sums, sample->place, OMIT_NOTHING);
    }
    return count;
}

static bool is_caught(const Reference *reference, Range expected, Range faulty) {
    bool overlap = (faulty.low <= expected.high && expected.low <= faulty.high) ||
                   (faulty.may_be_nan && expected.may_be_nan);
    return !overlap &&
           !result_is_allowed(reference->problem->gemm.type_d, expected, (double)faulty.low);
}

/* `vain` counts the work that caught nothing. */
static bool catches(const Reference *reference, const Sample *sample, int64_t fault,
                    int64_t *vain) {
    if (fault == FAULT_ZERO_D)
        return is_caught(reference, sample->expected, range_of(0));
    const HeddleGemm *gemm = &reference->problem->gemm;
    Range sums[] = {sample->sums[0], sample->sums[1]};
    for (int half = 0; fault >= FAULT_FIRST_TERM && half < gemm_halves(gemm); half++) {
        Real term = product_term(&reference->product, row_of_half(gemm, sample->place.row, half),
                                 sample->place.column, fault - FAULT_FIRST_TERM);
        if (term == 0 || !isfinite(term))
            return false;
        sums[half].low -= term;
        sums[half].high -= term;
    }
    Omission omission = fault == FAULT_NO_C      ? OMIT_C
                        : fault == FAULT_NO_BIAS ? OMIT_BIAS
                                                 : OMIT_NOTHING;
    ++*vain;
    return is_caught(reference, sample->expected,
                     expected_result(reference, sums, sample->place, omission));
}

void coverage_add(Coverage *coverage, const Reference *reference) {
    if (!coverage->missed)
        return;
    Sample samples[COVERAGE_SAMPLES];
    int count = take_samples(reference, samples);
    int64_t end = FAULT_FIRST_TERM + reference->problem->gemm.k, vain = 0;
    for (int64_t fault = 0; fault < end && vain < MAX_VAIN_TRIES; fault++) {
        int64_t vain_before = vain;
        bool *caught =
            &coverage->caught[fault + (fault < FAULT_FIRST_TERM ? 0 : coverage->first_term)];
        for (int i = 0; i < count && !*caught; i++) {
            coverage->tries++;
            if (catches(reference, &samples[(fault + i) % count], fault, &vain)) {
                *caught = true;
                coverage->missed--;
                vain = vain_before;
            }
        }
    }
}
