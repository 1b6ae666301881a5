#include "cli/check/reference.h"

#include "cli/check/quantised.h"
#include "cli/check/routing.h"
#include "cli/progress.h"
#include "gemm/blocks.h"
#include "gemm/experts.h"
#include "support/integers.h"
#include "support/parallel.h"
#include "support/status.h"
#include "support/types.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of D, in one job: few enough that their part of B stays in the cache. */
enum { JOB_COLUMNS = 32 };

typedef struct {
    Reference reference;
    Comparison *jobs;
    Progress progress;
} Judging;

static void add_mismatch(Comparison *comparison, Mismatch mismatch) {
    if (comparison->wrong < MAX_MISMATCHES)
        comparison->first[comparison->wrong] = mismatch;
    comparison->wrong++;
}

static void judge(const Reference *reference, const Range sums[2], Place place,
                  Comparison *comparison) {
    Range expected = expected_result(reference, sums, place, OMIT_NOTHING);
    comparison->elements++;
    if (range_is_anything(expected)) {
        comparison->undecided++;
        return;
    }
    double got = reference_element(reference, GEMM_D, place.row, place.column);
    comparison->exact += !(expected.low < expected.high);
    if (!result_is_allowed(reference, expected, got))
        add_mismatch(comparison,
                     (Mismatch){place.row, place.column, reference->batch, got, expected});
}

/* Takes the results of a column in order, and judges a block's scale with its last. */
static void judge_scale(const Reference *reference, const Range sums[2], Place place,
                        Range *maximum, Comparison *comparison) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    int64_t number = place.row % gemm->blocks_d.length;
    Range own = range_abs(unrounded_result(reference, sums, place, OMIT_NOTHING));
    *maximum = number ? range_max(*maximum, own) : own;
    if (number + 1 < gemm->blocks_d.length && place.row + 1 < reference->storage[GEMM_D].rows)
        return;
    Range expected = expected_scale(gemm, *maximum);
    double got = found_scale(reference, place);
    if (isnan(got) ? !expected.may_be_nan : !(expected.low <= got && got <= expected.high))
        add_mismatch(comparison, (Mismatch){place.row - number, place.column, reference->batch, got,
                                            expected, .of_scale = true});
}

/* The sums of a panel of D lie in one of the product; with a gate, in up to two for each half. */
static void judge_panel(const Reference *reference, Place first, Place end, Range *maxima,
                        Comparison *comparison) {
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
        for (int64_t row = first.row; row < end.row; row++) {
            const Range *own = sums[row % PANEL][column % PANEL];
            judge(reference, own, (Place){row, column}, comparison);
            if (reference->problem->gemm.blocks_d.length)
                judge_scale(reference, own, (Place){row, column}, &maxima[column % JOB_COLUMNS],
                            comparison);
        }
}

static void judge_columns(void *context, size_t job) {
    Judging *judging = context;
    const Reference *reference = &judging->reference;
    const HeddleGemm *gemm = &reference->problem->gemm;
    int64_t first = (int64_t)job * JOB_COLUMNS, end = MIN(first + JOB_COLUMNS, gemm->n);
    Comparison comparison = {0};
    int64_t rows = reference->storage[GEMM_D].rows;
    Range maxima[JOB_COLUMNS] = {0};
    for (int64_t row = 0; row < rows; row += PANEL)
        for (int64_t column = first; column < end; column += PANEL)
            judge_panel(reference, (Place){row, column},
                        (Place){MIN(row + PANEL, rows), MIN(column + PANEL, end)}, maxima,
                        &comparison);
    judging->jobs[job] = comparison;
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
}

static HeddleStatus compare_batches(Judging *judging, Comparison *comparison, Coverage *coverage) {
    Reference *reference = &judging->reference;
    const HeddleGemm *gemm = &reference->problem->gemm;
    size_t job_count = (size_t)ceil_div(gemm->n, JOB_COLUMNS);
    if (!(judging->jobs = calloc(job_count, sizeof(Comparison))))
        return fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    progress_start(&judging->progress, "checking", (double)gemm->n * (double)gemm->batch);
    for (; reference->batch < gemm->batch; reference->batch++) {
        product_unpack(&reference->product, reference->operands, reference->batch);
        parallel_for(job_count, judge_columns, judging);
        for (size_t job = 0; job < job_count; job++)
            comparison_merge(comparison, &judging->jobs[job]);
        if (coverage && reference->batch == 0)
            coverage_add(coverage, reference);
    }
    progress_finish(&judging->progress);
    return HEDDLE_OK;
}

static bool loses_bits(HeddleType type) {
    return type == HEDDLE_F8 || type == HEDDLE_BF8 || type == HEDDLE_BF6;
}

Summation reference_summation(const Problem *problem, const Target *target) {
    if (gemm_widens(&problem->gemm) ||
        (!loses_bits(problem->gemm.type_a) && !loses_bits(problem->gemm.type_b)))
        return SUMS_IN_FULL;
    if (strcmp(target->name, "gfx950") == 0)
        return SUMS_OF_CUT_PRODUCTS;
    return problem->gemm.fast_accumulation ? SUMS_SHORT_THROUGHOUT : SUMS_IN_SHORT_RUNS;
}

bool reference_needs_integers(const Problem *problem, const Target *target) {
    /* Here the bound on data from -0.5 to 0.5 reaches the size of an average term. */
    enum { DEEPEST_FOR_FRACTIONS = 4096, DEEPEST_FOR_SHORT_RUNS = 64 };
    if (reference_summation(problem, target) >= SUMS_IN_SHORT_RUNS)
        return problem->gemm.k > DEEPEST_FOR_SHORT_RUNS;
    HeddleType sums = problem->gemm.compute_type;
    return problem->gemm.k > DEEPEST_FOR_FRACTIONS && sums != HEDDLE_F64 && sums != HEDDLE_I32;
}

HeddleStatus reference_compare(const Problem *problem, Summation summation,
                               const HeddleOperands *operands, Comparison *comparison,
                               Coverage *coverage) {
    *comparison = (Comparison){0};
    if (problem->gemm.m == 0 || problem->gemm.n == 0)
        return HEDDLE_OK;
    if (gemm_is_routed(&problem->gemm))
        return routed_compare(problem, summation, operands, comparison, coverage);
    Judging judging = {.reference = {problem, operands}};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        judging.reference.storage[operand] = problem_storage(problem, operand);
    HeddleStatus status = product_create(&judging.reference.product, problem, summation);
    if (status == HEDDLE_OK)
        status = compare_batches(&judging, comparison, coverage);
    product_free(&judging.reference.product);
    free(judging.jobs);
    return status;
}
