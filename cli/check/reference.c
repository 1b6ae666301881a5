#include "cli/check/reference.h"

#include "cli/check/product.h"
#include "gemm/operands.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/parallel.h"
#include "support/status.h"

#include <math.h>
#include <stdlib.h>

/* Of D, in one job: few enough that their part of B stays in the cache. */
enum { JOB_COLUMNS = 32 };

typedef struct {
    const Problem *problem;
    const HeddleOperands *operands;
    Storage storage[GEMM_OPERAND_COUNT];
    Precision precision;
    bool short_sums;
    Factor a, b;
    int64_t batch;
    Comparison *jobs;
} Reference;

typedef struct {
    int64_t row, column;
} Place;

static Range element(const Reference *reference, GemmOperand operand, int64_t row, int64_t column) {
    const Storage *storage = &reference->storage[operand];
    return range_of(element_get(storage->type, gemm_operand_get(reference->operands, operand),
                                storage_index(storage, row, column, reference->batch)));
}

/* Times a scalar or vector scale, if the problem has that one. */
static Range scaled(const Reference *reference, Range x, GemmOperand scale, int64_t index) {
    const Storage *storage = &reference->storage[scale];
    if (storage->type != HEDDLE_F32)
        return x;
    return range_multiply(x, element(reference, scale, storage->rows > 1 ? index : 0, 0),
                          reference->precision);
}

static Range constant(double value, Precision precision) {
    return range_of(precision == IN_F32 ? (float)value : value);
}

/* x/2 (1 + tanh y) is x sigmoid(2y). */
static Range gelu(Range x, Precision precision) {
    Range square = range_multiply(range_abs(x), range_abs(x), precision);
    Range cubic =
        range_add(range_of(1), range_multiply(range_of(0.044715), square, precision), precision);
    /* The constant is known to users by its first ten digits. */
    Range slope = range_multiply(range_around(2 * 0.7978845608, 1e-11), cubic, precision);
    return range_multiply(x, range_sigmoid(range_multiply(x, slope, precision), precision),
                          precision);
}

static Range activate(const HeddleGemm *gemm, Range x, Precision precision) {
    switch (gemm->activation) {
    case HEDDLE_RELU: return range_max(x, range_of(0));
    case HEDDLE_GELU: return gelu(x, precision);
    case HEDDLE_SWISH: return range_multiply(x, range_sigmoid(x, precision), precision);
    case HEDDLE_SIGMOID: return range_sigmoid(x, precision);
    case HEDDLE_CLAMP:
        return range_min(range_max(x, range_of(gemm->activation_arg[0])),
                         range_of(gemm->activation_arg[1]));
    default: return x;
    }
}

static Range extra_input(const Reference *reference, int input, Place place) {
    GemmOperand operand = GEMM_INPUT + input;
    switch (reference->problem->epilogue.inputs[input].shape) {
    case HEDDLE_INPUT_SCALAR: return element(reference, operand, 0, 0);
    case HEDDLE_INPUT_PER_ROW: return element(reference, operand, place.row, 0);
    case HEDDLE_INPUT_PER_COLUMN: return element(reference, operand, place.column, 0);
    default: return element(reference, operand, place.row, place.column);
    }
}

static Range operate(HeddleStepKind kind, Range left, Range right) {
    switch (kind) {
    case HEDDLE_STEP_ADD: return range_add(left, right, IN_F32);
    case HEDDLE_STEP_SUBTRACT: return range_add(left, range_negate(right), IN_F32);
    case HEDDLE_STEP_MULTIPLY: return range_multiply(left, right, IN_F32);
    case HEDDLE_STEP_DIVIDE: return range_divide(left, right, IN_F32);
    case HEDDLE_STEP_MIN: return range_min(left, right);
    case HEDDLE_STEP_MAX: return range_max(left, right);
    case HEDDLE_STEP_NEGATE: return range_negate(left);
    case HEDDLE_STEP_ABS: return range_abs(left);
    case HEDDLE_STEP_EXP: return range_exp(left, IN_F32);
    case HEDDLE_STEP_LOG: return range_log(left, IN_F32);
    case HEDDLE_STEP_SQRT: return range_sqrt(left, IN_F32);
    case HEDDLE_STEP_TANH: return range_tanh(left, IN_F32);
    default: return range_sigmoid(left, IN_F32);
    }
}

static Range run_epilogue(const Reference *reference, Range x, Place place) {
    const HeddleEpilogue *epilogue = &reference->problem->epilogue;
    Range values[HEDDLE_MAX_EPILOGUE_STEPS], last = x;
    for (uint32_t i = 0; i < epilogue->step_count; i++) {
        HeddleStepKind kind = epilogue->steps[i].kind;
        int left = epilogue->steps[i].left, right = epilogue->steps[i].right;
        if (kind == HEDDLE_STEP_RESULT)
            last = reference->precision == IN_F32 ? x : range_rounded(x, IN_F32);
        else if (kind == HEDDLE_STEP_INPUT)
            last = extra_input(reference, left, place);
        else if (kind == HEDDLE_STEP_CONSTANT)
            last = range_of(epilogue->steps[i].constant);
        else
            last = operate(kind, values[left], values[right]);
        values[i] = last;
    }
    return last;
}

static bool is_int32(double value) {
    return value == floor(value) && value >= INT32_MIN && value <= INT32_MAX;
}

/* Anything more than whole multiples of the sum and C is done in f32. */
static bool stays_integer(const Problem *problem) {
    const HeddleGemm *gemm = &problem->gemm;
    return gemm->compute_type == HEDDLE_I32 && gemm->type_c == HEDDLE_I32 &&
           gemm->type_d == HEDDLE_I32 && is_int32(gemm->alpha) && is_int32(gemm->beta) &&
           !gemm->bias_type && !gemm->scale_a && !gemm->scale_b && !gemm->scale_c &&
           !gemm->scale_d && !gemm->activation && !problem->epilogue.step_count;
}

static Range finish_integer(const Reference *reference, double sum, Place place) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    double c = gemm->beta != 0 ? element(reference, GEMM_C, place.row, place.column).low : 0;
    return range_of((int32_t)((uint32_t)(int32_t)gemm->alpha * (uint32_t)(int32_t)sum +
                              (uint32_t)(int32_t)gemm->beta * (uint32_t)(int32_t)c));
}

static Range finish(const Reference *reference, Range sum, Place place) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    Precision precision = reference->precision;
    if (stays_integer(reference->problem))
        return finish_integer(reference, sum.low, place);
    Range x = scaled(reference, constant(gemm->alpha, precision), GEMM_SCALE_A, place.row);
    x = scaled(reference, x, GEMM_SCALE_B, place.column);
    x = gemm->k ? range_multiply(x, range_rounded(sum, precision), precision) : range_of(0);
    if (gemm->beta != 0) {
        Range c = range_rounded(element(reference, GEMM_C, place.row, place.column), precision);
        Range factor = scaled(reference, constant(gemm->beta, precision), GEMM_SCALE_C, 0);
        x = range_add(x, range_multiply(factor, c, precision), precision);
    }
    if (gemm->bias_type != HEDDLE_TYPE_NONE)
        x = range_add(x, range_rounded(element(reference, GEMM_BIAS, place.row, 0), precision),
                      precision);
    x = run_epilogue(reference, activate(gemm, x, precision), place);
    return scaled(reference, x, GEMM_SCALE_D, 0);
}

static double as_stored(HeddleType type, double value) {
    uint64_t code = 0;
    element_set(type, &code, 0, value);
    return number_decode(type, code);
}

static void add_mismatch(Comparison *comparison, Mismatch mismatch) {
    if (comparison->wrong < MAX_MISMATCHES)
        comparison->first[comparison->wrong] = mismatch;
    comparison->wrong++;
}

static void judge(const Reference *reference, double sum, Place place, Comparison *comparison) {
    const HeddleGemm *gemm = &reference->problem->gemm;
    Range sums =
        product_range(sum, &reference->a.lines[place.row], &reference->b.lines[place.column],
                      gemm->k, gemm->compute_type, reference->short_sums);
    Range x = finish(reference, sums, place);
    comparison->elements++;
    if (range_is_anything(x)) {
        comparison->undecided++;
        return;
    }
    Range expected = {as_stored(gemm->type_d, x.low), as_stored(gemm->type_d, x.high)};
    double got = element(reference, GEMM_D, place.row, place.column).low;
    comparison->exact += !(expected.low < expected.high);
    if (isnan(expected.low) ? !isnan(got) : !(expected.low <= got && got <= expected.high))
        add_mismatch(comparison,
                     (Mismatch){place.row, place.column, reference->batch, got, expected});
}

static void judge_columns(void *context, size_t job) {
    const Reference *reference = context;
    const HeddleGemm *gemm = &reference->problem->gemm;
    int64_t first = (int64_t)job * JOB_COLUMNS, end = MIN(first + JOB_COLUMNS, gemm->n);
    Comparison comparison = {0};
    for (int64_t row = 0; row < gemm->m; row += PANEL)
        for (int64_t column = first; column < end; column += PANEL) {
            double sums[PANEL][PANEL];
            product_panel(&reference->a, &reference->b, row, column, sums);
            for (int64_t j = 0; j < MIN(PANEL, end - column); j++)
                for (int64_t i = 0; i < MIN(PANEL, gemm->m - row); i++)
                    judge(reference, sums[i][j], (Place){row + i, column + j}, &comparison);
        }
    reference->jobs[job] = comparison;
}

static void merge(Comparison *total, const Comparison *part) {
    int64_t wrong = total->wrong + part->wrong;
    for (int64_t i = 0; i < MIN(part->wrong, MAX_MISMATCHES); i++)
        add_mismatch(total, part->first[i]);
    total->wrong = wrong;
    total->elements += part->elements;
    total->exact += part->exact;
    total->undecided += part->undecided;
}

static HeddleStatus compare_batches(Reference *reference, Comparison *comparison) {
    const Problem *problem = reference->problem;
    size_t job_count = (size_t)ceil_div(problem->gemm.n, JOB_COLUMNS);
    TRY(factor_allocate(&reference->a, problem->gemm.m, problem->gemm.k));
    TRY(factor_allocate(&reference->b, problem->gemm.n, problem->gemm.k));
    if (!(reference->jobs = calloc(job_count, sizeof(Comparison))))
        return fail(HEDDLE_NO_MEMORY, "no memory for the reference");
    for (; reference->batch < problem->gemm.batch; reference->batch++) {
        factor_fill(&reference->a, false, problem, reference->operands, reference->batch);
        factor_fill(&reference->b, true, problem, reference->operands, reference->batch);
        parallel_for(job_count, judge_columns, reference);
        for (size_t job = 0; job < job_count; job++)
            merge(comparison, &reference->jobs[job]);
    }
    return HEDDLE_OK;
}

bool reference_has_short_sums(const Problem *problem, const Target *target) {
    MatrixShape shape;
    return target->matrix_shape(problem->gemm.type_a, problem->gemm.type_b, target->matrix_rows,
                                &shape) &&
           shape.short_sums;
}

bool reference_needs_integers(const Problem *problem, const Target *target) {
    /* Here the bound on data from -0.5 to 0.5 reaches the size of an average term. */
    enum { DEEPEST_FOR_FRACTIONS = 4096, DEEPEST_FOR_SHORT_SUMS = 64 };
    if (reference_has_short_sums(problem, target))
        return problem->gemm.k > DEEPEST_FOR_SHORT_SUMS;
    HeddleType sums = problem->gemm.compute_type;
    return problem->gemm.k > DEEPEST_FOR_FRACTIONS && sums != HEDDLE_F64 && sums != HEDDLE_I32;
}

HeddleStatus reference_compare(const Problem *problem, bool short_sums,
                               const HeddleOperands *operands, Comparison *comparison) {
    *comparison = (Comparison){0};
    if (problem->gemm.m == 0 || problem->gemm.n == 0)
        return HEDDLE_OK;
    Reference reference = {.problem = problem,
                           .operands = operands,
                           .short_sums = short_sums,
                           .precision = problem->gemm.compute_type == HEDDLE_F64 ? IN_F64 : IN_F32};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        reference.storage[operand] = problem_storage(problem, operand);
    HeddleStatus status = compare_batches(&reference, comparison);
    factor_free(&reference.a);
    factor_free(&reference.b);
    free(reference.jobs);
    return status;
}
