#include "cli/check/reference.h"

#include "cli/check/quantised.h"
#include "cli/check/routing.h"
#include "cli/progress.h"
#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "gemm/training.h"
#include "support/integers.h"
#include "support/parallel.h"
#include "support/status.h"
#include "support/types.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Of D, in one job: few enough that their part of B stays in the cache. */
enum { JOB_COLUMNS = 32 };

typedef struct {
    Reference reference;
    Comparison *jobs;
    RangeSum *gradient; /* of the bias, or NULL */
    pthread_mutex_t gradient_lock;
    Progress progress;
} Judging;

static void add_mismatch(Comparison *comparison, Mismatch mismatch) {
    if (comparison->wrong < MAX_MISMATCHES)
        comparison->first[comparison->wrong] = mismatch;
    comparison->wrong++;
}

static void judge(const Reference *reference, GemmOperand operand, Range expected, Place place,
                  Comparison *comparison) {
    comparison->elements++;
    if (range_is_anything(expected)) {
        comparison->undecided++;
        return;
    }
    double got = element_at(reference, operand, place);
    comparison->exact += !(expected.low < expected.high);
    if (!result_is_allowed(reference->storage[operand].type, expected, got))
        add_mismatch(comparison,
                     (Mismatch){place.row, place.column, reference->batch, got, expected, operand});
}

static void judge_unrounded(const Reference *reference, GemmOperand operand, Range expected,
                            Place place, Comparison *comparison) {
    judge(reference, operand, expected_as_stored(reference->storage[operand].type, expected), place,
          comparison);
}

/* Takes the results of a column in order, and judges a block's scale with its last. */
static void judge_scale(const Reference *reference, Range scaled, Place place, Range *maximum,
                        Comparison *comparison) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    int64_t number = place.row % gemm->blocks_d.length;
    Range own = range_abs(scaled);
    *maximum = number ? range_max(*maximum, own) : own;
    if (number + 1 < gemm->blocks_d.length && place.row + 1 < reference->storage[GEMM_D].rows)
        return;
    Range expected = expected_scale(gemm, *maximum);
    double got = found_scale(reference, place);
    if (isnan(got) ? !expected.may_be_nan : !(expected.low <= got && got <= expected.high))
        add_mismatch(comparison, (Mismatch){place.row - number, place.column, reference->batch, got,
                                            expected, GEMM_BLOCK_SCALE_D});
}

/* What a job carries from one element to the next. */
typedef struct {
    Comparison comparison;
    Range block_maxima[JOB_COLUMNS];
    RangeSum row_sums[PANEL];
} JobState;

static void judge_element(const Reference *reference, const Range sums[2], Place place,
                          JobState *state) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    Comparison *comparison = &state->comparison;
    Stages stages = expected_stages(reference, sums, place, OMIT_NOTHING);
    judge(reference, GEMM_D, expected_in_d(reference, stages.scaled, place), place, comparison);
    if (gemm->blocks_d.length)
        judge_scale(reference, stages.scaled, place,
                    &state->block_maxima[place.column % JOB_COLUMNS], comparison);
    for (int half = 0; gemm->aux_type && !gemm->gradient && half < gemm_halves(gemm); half++)
        judge_unrounded(reference, GEMM_AUX, stages.combined[half],
                        (Place){row_of_half(gemm, place.row, half), place.column}, comparison);
    if (gemm->amax)
        comparison->largest = range_max(comparison->largest, range_abs(stages.unscaled));
    if (gemm_sums_result(gemm))
        range_sum_add(&state->row_sums[place.row % PANEL], stages.scaled);
}

/* The sums of a panel of D lie in one of the product; with a gate, in up to two for each half. */
static void judge_panel(const Reference *reference, Place first, Place end, JobState *state) {
    struct {
        int64_t row;
        double sums[PANEL][PANEL];
    } panels[2] = {{-1}, {-1}};
    Range sums[PANEL][PANEL][2];
    for (int half = 0; half < gemm_halves(&reference->problem->gemm); half++)
        for (int64_t row = first.row; row < end.row; row++) {
            int64_t own = row_of_half(&reference->problem->gemm, row, half);
            __auto_type panel = &panels[own / PANEL % 2];
            if (panel->row != own - own % PANEL)
                product_panel(&reference->product, panel->row = own - own % PANEL, first.column,
                              panel->sums);
            for (int64_t column = first.column; column < end.column; column++)
                sums[row % PANEL][column % PANEL][half] = product_range(
                    &reference->product, own, column, panel->sums[own % PANEL][column % PANEL]);
        }
    for (int64_t column = first.column; column < end.column; column++)
        for (int64_t row = first.row; row < end.row; row++)
            judge_element(reference, sums[row % PANEL][column % PANEL], (Place){row, column},
                          state);
}

static void hand_in_row_sums(Judging *judging, int64_t first, int64_t end, JobState *state) {
    pthread_mutex_lock(&judging->gradient_lock);
    for (int64_t row = first; row < end; row++)
        range_sum_merge(&judging->gradient[row], &state->row_sums[row % PANEL]);
    pthread_mutex_unlock(&judging->gradient_lock);
    memset(state->row_sums, 0, sizeof state->row_sums);
}

static void judge_columns(void *context, size_t job) {
    Judging *judging = context;
    const Reference *reference = &judging->reference;
    const HeddleGemm *gemm = &reference->problem->gemm;
    int64_t first = (int64_t)job * JOB_COLUMNS, end = MIN(first + JOB_COLUMNS, gemm->n);
    JobState state = {0};
    int64_t rows = gemm->m / gemm_halves(gemm);
    for (int64_t row = 0; row < rows; row += PANEL) {
        for (int64_t column = first; column < end; column += PANEL)
            judge_panel(reference, (Place){row, column},
                        (Place){MIN(row + PANEL, rows), MIN(column + PANEL, end)}, &state);
        if (gemm_sums_result(gemm))
            hand_in_row_sums(judging, row, MIN(row + PANEL, rows), &state);
    }
    judging->jobs[job] = state.comparison;
    progress_advance(&judging->progress, (double)(end - first));
}

void comparison_merge(Comparison *total, const Comparison *part) {
    int64_t wrong = total->wrong + part->wrong;
    for (int64_t i = 0; i < MIN(part->wrong, MAX_MISMATCHES); i++)
        add_mismatch(total, part->first[i]);
    total->wrong = wrong;
    total->elements += part->elements;
    total->exact += part->exact;
    total->undecided += part->undecided;
    total->largest = range_max(total->largest, part->largest);
}

static void add_up_factor(const Reference *reference, GemmOperand factor, RangeSum *sums) {
    const Storage *storage = &reference->storage[factor];
    for (int64_t column = 0; column < storage->columns; column++)
        for (int64_t row = 0; row < storage->rows; row++)
            range_sum_add(&sums[storage->inner ? column : row],
                          range_of(reference_element(reference, factor, row, column)));
}

static void judge_gradient(Judging *judging, Comparison *comparison) {
    Reference *reference = &judging->reference;
    const Storage *gradient = &reference->storage[GEMM_BIAS_GRADIENT];
    reference->batch = 0;
    for (int64_t i = 0; i < gradient->rows; i++)
        judge_unrounded(reference, GEMM_BIAS_GRADIENT,
                        range_sum_total(&judging->gradient[i], reference_precision(reference)),
                        gradient->inner ? (Place){0, i} : (Place){i, 0}, comparison);
}

static HeddleStatus compare_batches(Judging *judging, Comparison *comparison, Coverage *coverage) {
    Reference *reference = &judging->reference;
    const HeddleGemm *gemm = &reference->problem->gemm;
    size_t job_count = (size_t)ceil_div(gemm->n, JOB_COLUMNS);
    size_t sum_count = (size_t)reference->storage[GEMM_BIAS_GRADIENT].rows;
    if (!(judging->jobs = calloc(job_count, sizeof(Comparison))) ||
        (sum_count && !(judging->gradient = calloc(sum_count, sizeof(RangeSum)))))
        return fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    progress_start(&judging->progress, "checking", (double)gemm->n * (double)gemm->batch);
    for (; reference->batch < gemm->batch; reference->batch++) {
        product_unpack(&reference->product, reference->operands, reference->batch);
        parallel_for(job_count, judge_columns, judging);
        for (size_t job = 0; job < job_count; job++)
            comparison_merge(comparison, &judging->jobs[job]);
        if (coverage && reference->batch == 0)
            coverage_add(coverage, reference);
        if (judging->gradient && gemm_sums_factor(gemm))
            add_up_factor(reference, summed_factor(gemm), judging->gradient);
    }
    progress_finish(&judging->progress);
    if (judging->gradient)
        judge_gradient(judging, comparison);
    return HEDDLE_OK;
}

static bool loses_bits(HeddleType type) {
    return type == HEDDLE_F8 || type == HEDDLE_BF8 || type == HEDDLE_BF6;
}

Summation reference_summation(const Problem *problem, const Target *target) {
    bool is_gfx950 = strcmp(target->name, "gfx950") == 0;
    if (problem->gemm.compute_type == HEDDLE_XF32 && !is_gfx950)
        return SUMS_OF_TF32;
    if (gemm_widens(&problem->gemm) ||
        (!loses_bits(problem->gemm.type_a) && !loses_bits(problem->gemm.type_b)))
        return SUMS_IN_FULL;
    if (is_gfx950)
        return SUMS_OF_CUT_PRODUCTS;
    return problem->gemm.fast_accumulation ? SUMS_SHORT_THROUGHOUT : SUMS_IN_SHORT_RUNS;
}

bool reference_needs_integers(const Problem *problem, const Target *target) {
    /* Here the bound on data from -0.5 to 0.5 reaches the size of an average term. */
    enum { DEEPEST_FOR_FRACTIONS = 4096, DEEPEST_FOR_SHORT_RUNS = 64 };
    if (reference_summation(problem, target) >= SUMS_OF_TF32)
        return problem->gemm.k > DEEPEST_FOR_SHORT_RUNS;
    HeddleType sums = problem->gemm.compute_type;
    return problem->gemm.k > DEEPEST_FOR_FRACTIONS && sums != HEDDLE_F64 && sums != HEDDLE_I32;
}

static Reference reference_of(const Problem *problem, const HeddleOperands *operands) {
    Reference reference = {problem, operands};
    memcpy(reference.storage, problem->operands, sizeof reference.storage);
    return reference;
}

HeddleStatus reference_compare_part(const Problem *problem, Summation summation,
                                    const HeddleOperands *operands, Comparison *comparison,
                                    Coverage *coverage) {
    Judging judging = {reference_of(problem, operands), .gradient_lock = PTHREAD_MUTEX_INITIALIZER};
    HeddleStatus status = product_create(&judging.reference.product, problem, summation);
    if (status == HEDDLE_OK)
        status = compare_batches(&judging, comparison, coverage);
    product_free(&judging.reference.product);
    free(judging.jobs);
    free(judging.gradient);
    return status;
}

HeddleStatus reference_compare(const Problem *problem, Summation summation,
                               const HeddleOperands *operands, Comparison *comparison,
                               Coverage *coverage) {
    *comparison = (Comparison){0};
    if (problem->gemm.m == 0 || problem->gemm.n == 0)
        return HEDDLE_OK;
    TRY((gemm_is_routed(&problem->gemm) ? routed_compare : reference_compare_part)(
        problem, summation, operands, comparison, coverage));
    Reference whole = reference_of(problem, operands);
    if (problem->gemm.amax)
        judge_unrounded(&whole, GEMM_AMAX, comparison->largest, (Place){0}, comparison);
    return HEDDLE_OK;
}
