#include "cli/check/trial.h"

#include "cli/check/patterns.h"
#include "cli/check/routing.h"
#include "cli/progress.h"
#include "gemm/experts.h"
#include "runtime/context.h"
#include "runtime/devices/emulator.h"
#include "support/integers.h"
#include "support/status.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    INPUT_PADDING = 0xFF,  /* NaN in every type that has one */
    OUTPUT_PADDING = 0x7F, /* huge or NaN, and not what a stray NaN would write */
    GUARD_BYTES = 256      /* around D; keeps the allocation's alignment */
};

HeddleStatus operand_fill(const Problem *problem, GemmOperand operand, const TrialOptions *options,
                          void *image) {
    if (problem->operands[operand].role == ROLE_INDICES)
        return indices_fill(problem, operand, &options->indices, image);
    inputs_fill(problem, operand, options->initialization, options->seed, image);
    return HEDDLE_OK;
}

static HeddleStatus upload_pointer_array(HeddleContext *context, const Problem *problem,
                                         GemmOperand operand, const void *first, void **array) {
    size_t bytes = pointer_array_bytes(&problem->gemm);
    TRY(heddle_allocate(context, bytes, array));
    uint64_t *pointers = malloc(bytes);
    if (!pointers)
        return fail(HEDDLE_NO_MEMORY, "no memory for an array of pointers");
    fill_pointer_array(problem, operand, first, pointers);
    HeddleStatus status = heddle_upload(context, *array, pointers, bytes);
    free(pointers);
    return status;
}

static HeddleStatus create_operand(Trial *trial, GemmOperand operand, const TrialOptions *options) {
    Storage storage = problem_storage(&trial->problem, operand);
    if (!storage.rows)
        return HEDDLE_OK;
    Image *image = &trial->images[operand];
    bool is_written = role_is_written(storage.role);
    size_t guard = is_written ? GUARD_BYTES : 0;
    size_t head = guard + operand_alignment(&trial->problem, operand) % FULL_ALIGNMENT;
    TRY(image_create(image, &storage, head, guard, is_written ? OUTPUT_PADDING : INPUT_PADDING));
    if (is_written)
        TRY(image_create(&trial->results[operand], &storage, head, guard, OUTPUT_PADDING));
    else
        TRY(operand_fill(&trial->problem, operand, options, image_elements(image)));
    TRY(heddle_allocate(trial->context, image->bytes, &trial->allocations[operand]));
    void *first = (char *)trial->allocations[operand] + head;
    if (is_pointer_array(&trial->problem.gemm, operand))
        TRY(upload_pointer_array(trial->context, &trial->problem, operand, first,
                                 &trial->pointer_arrays[operand]));
    gemm_operand_set(&trial->operands, operand, trial->pointer_arrays[operand] ?: first);
    return HEDDLE_OK;
}

HeddleStatus trial_create(Trial *trial, HeddleContext *context, const Problem *problem,
                          const TrialOptions *options) {
    *trial = (Trial){.context = context,
                     .problem = *problem,
                     .options = *options,
                     .operands = HEDDLE_OPERANDS_INIT};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        TRY(create_operand(trial, operand, options));
    trial->in_place = options->c_equal_d && trial->operands.c;
    if (trial->in_place)
        trial->operands.c = trial->operands.d;
    return operands_check(problem, &trial->operands, 0);
}

void trial_destroy(Trial *trial) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        image_destroy(&trial->images[operand]);
        image_destroy(&trial->results[operand]);
        heddle_free(trial->context, trial->allocations[operand]);
        heddle_free(trial->context, trial->pointer_arrays[operand]);
    }
    heddle_free(trial->context, trial->operands.workspace);
}

static HeddleStatus make_workspace(Trial *trial, uint64_t bytes) {
    heddle_free(trial->context, trial->operands.workspace);
    TRY(heddle_allocate(trial->context, bytes, &trial->operands.workspace));
    char dirt[1 << 16];
    memset(dirt, INPUT_PADDING, MIN(bytes, sizeof dirt));
    for (uint64_t at = 0; at < bytes; at += sizeof dirt)
        TRY(heddle_upload(trial->context, (char *)trial->operands.workspace + at, dirt,
                          MIN(bytes - at, sizeof dirt)));
    return HEDDLE_OK;
}

HeddleStatus trial_upload(Trial *trial, uint64_t workspace_bytes) {
    if (trial->in_place)
        image_copy_elements(&trial->images[GEMM_D], &trial->images[GEMM_C]);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Image *image = &trial->images[operand];
        Window window;
        for (int64_t i = 0; image_window(image, i, &window); i++)
            TRY(heddle_upload(trial->context, (char *)trial->allocations[operand] + window.offset,
                              image->memory + window.offset, window.bytes));
    }
    return make_workspace(trial, workspace_bytes);
}

void mismatch_describe(const Mismatch *mismatch, char text[MISMATCH_TEXT_BYTES]) {
    Range expected = mismatch->expected;
    int length = snprintf(
        text, MISMATCH_TEXT_BYTES,
        "%s(%" PRId64 ", %" PRId64 ") of batch %" PRId64 " is %.17g, not %.17g",
        mismatch->operand == GEMM_BLOCK_SCALE_D ? "the scale of D"
                                                : gemm_operand_title(mismatch->operand),
        mismatch->row, mismatch->column, mismatch->batch, mismatch->got, (double)expected.low);
    if (expected.low < expected.high)
        (void)snprintf(text + length, MISMATCH_TEXT_BYTES - (size_t)length, " to %.17g",
                       (double)expected.high);
}

static HeddleStatus pronounce(const Verdict *verdict) {
    const Comparison *comparison = &verdict->comparison;
    if (comparison->wrong) {
        char first[MISMATCH_TEXT_BYTES];
        mismatch_describe(&comparison->first[0], first);
        return fail(HEDDLE_FINDING, "%" PRId64 " of %" PRId64 " results are wrong: %s",
                    comparison->wrong, comparison->elements, first);
    }
    if (verdict->padding_changed)
        return fail(HEDDLE_FINDING,
                    "byte %" PRId64 " from the start of %s is no result's, but was written",
                    verdict->padding_offset, gemm_operand_title(verdict->padding_operand));
    return HEDDLE_OK;
}

HeddleOperands trial_host_operands(const Trial *trial) {
    HeddleOperands host = HEDDLE_OPERANDS_INIT;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        gemm_operand_set(&host, operand,
                         image_elements(&trial->results[operand])
                             ?: image_elements(&trial->images[operand]));
    return host;
}

/* Brings a written operand to the host, and notes any byte that should have stayed as it was. */
static HeddleStatus fetch(Trial *trial, GemmOperand operand, bool writes_all, Verdict *verdict) {
    HeddleOperands host = trial_host_operands(trial);
    Image *result = &trial->results[operand], expected = {0};
    Window window;
    for (int64_t i = 0; image_window(result, i, &window); i++)
        TRY(heddle_download(trial->context, result->memory + window.offset,
                            (char *)trial->allocations[operand] + window.offset, window.bytes));
    TRY(image_create(&expected, &result->storage, result->head_bytes, GUARD_BYTES, OUTPUT_PADDING));
    image_copy_elements(&expected, result);
    HeddleStatus status = !writes_all ? routed_keep_unwritten(&trial->problem, &host,
                                                              &trial->images[operand], &expected)
                                      : HEDDLE_OK;
    int64_t changed = image_first_difference(&expected, result);
    image_destroy(&expected);
    if (changed >= 0) {
        verdict->padding_changed = true;
        verdict->padding_operand = operand;
        verdict->padding_offset = changed - (int64_t)result->head_bytes;
    }
    return status;
}

HeddleStatus trial_fetch(Trial *trial, bool writes_all, Verdict *verdict) {
    *verdict = (Verdict){0};
    TRY(heddle_synchronize(trial->context, NULL));
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        if (trial->results[operand].memory)
            TRY(fetch(trial, operand, writes_all || operand == GEMM_AMAX, verdict));
    return HEDDLE_OK;
}

static HeddleStatus check(Trial *trial, Verdict *verdict, Coverage *coverage) {
    TRY(trial_fetch(trial, !gemm_is_routed(&trial->problem.gemm), verdict));
    HeddleOperands host = trial_host_operands(trial);
    TRY(reference_compare(&trial->problem,
                          reference_summation(&trial->problem, trial->context->machine.target),
                          &host, &verdict->comparison, coverage));
    return pronounce(verdict);
}

HeddleStatus trial_check(Trial *trial, Verdict *verdict) {
    return check(trial, verdict, NULL);
}

static void start_emulating(void *progress, uint64_t workgroups) {
    progress_start(progress, "emulating", (double)workgroups);
}

static void advance_emulating(void *progress, uint64_t workgroups) {
    progress_advance(progress, (double)workgroups);
}

static void finish_emulating(void *progress) {
    progress_finish(progress);
}

static HeddleStatus run_once(Trial *trial, const HeddleKernel *kernel, Verdict *verdict,
                             Coverage *coverage) {
    TRY(trial_upload(trial, heddle_workspace_bytes(kernel)));
    Progress progress;
    const EmuWatcher watcher = {start_emulating, advance_emulating, finish_emulating, &progress};
    device_watch(trial->context->device, &watcher);
    HeddleStatus launched = heddle_launch(kernel, &trial->operands, NULL);
    device_watch(trial->context->device, NULL);
    if (launched != HEDDLE_FINDING)
        return launched == HEDDLE_OK ? check(trial, verdict, coverage) : launched;
    /* The finding is the likelier cause, so it stays the message. */
    char finding[1024];
    (void)snprintf(finding, sizeof finding, "%s", heddle_error_message());
    (void)trial_check(trial, verdict);
    return fail(launched, "%s", finding);
}

static HeddleStatus run_once_exactly(const Trial *first, const HeddleKernel *kernel,
                                     Verdict *verdict, Coverage *coverage) {
    TrialOptions options = first->options;
    options.initialization = INIT_EXACT;
    options.seed += (uint64_t)++verdict->exact_runs;
    Trial trial;
    Verdict own = {0};
    HeddleStatus status = trial_create(&trial, first->context, &first->problem, &options);
    for (GemmOperand operand = 0; status == HEDDLE_OK && operand < GEMM_OPERAND_COUNT; operand++)
        if (first->problem.operands[operand].role == ROLE_INDICES)
            image_copy_elements(&trial.images[operand], &first->images[operand]);
    if (status == HEDDLE_OK)
        status = run_once(&trial, kernel, &own, coverage);
    trial_destroy(&trial);
    verdict->last_exact_run = own.comparison;
    verdict->padding_changed = own.padding_changed;
    verdict->padding_offset = own.padding_offset;
    if (status != HEDDLE_FINDING)
        return status;
    char cause[1024];
    (void)snprintf(cause, sizeof cause, "%s", heddle_error_message());
    return fail(status, "with --initialization exact --seed %" PRIu64 ", %s", options.seed, cause);
}

/* A few results may all happen to hide a term, as when ReLU makes them zero; so they get more runs.
 */
static HeddleStatus run_exactly(const Trial *first, const HeddleKernel *kernel, Verdict *verdict) {
    enum { MOST_RUNS_OF_A_SLICE = 16 };
    const HeddleGemm *gemm = &first->problem.gemm;
    int64_t most = exact_pattern_slices(gemm) *
                   MIN(ceil_div(COVERAGE_SAMPLES, gemm->m * gemm->n), MOST_RUNS_OF_A_SLICE);
    Coverage coverage;
    HeddleStatus status = coverage_create(&coverage, &first->problem);
    while (status == HEDDLE_OK && verdict->exact_runs < most &&
           (coverage.missed || !verdict->exact_runs))
        status = run_once_exactly(first, kernel, verdict, &coverage);
    verdict->hidden_faults = coverage.missed;
    coverage_free(&coverage);
    return status;
}

static HeddleStatus refuse_undecided(Verdict *verdict, const Comparison *comparison,
                                     const char *data) {
    if (!comparison->undecided)
        return HEDDLE_OK;
    verdict->is_unjudged = true;
    return fail(HEDDLE_FINDING,
                "%" PRId64 " of %" PRId64 " results cannot be judged: %s they could rightly be "
                "anything, as when a sum overflows both ways or a divisor may round to zero",
                comparison->undecided, comparison->elements, data);
}

HeddleStatus trial_run(Trial *trial, const HeddleKernel *kernel, Verdict *verdict) {
    *verdict = (Verdict){0};
    Coverage coverage;
    HeddleStatus status = coverage_create(&coverage, &trial->problem);
    if (status == HEDDLE_OK)
        status = run_once(trial, kernel, verdict, &coverage);
    bool is_conclusive = coverage_is_dense(&coverage) && !verdict->comparison.undecided;
    coverage_free(&coverage);
    if (status != HEDDLE_OK || is_conclusive)
        return status;
    TRY(run_exactly(trial, kernel, verdict));
    if (trial->has_users_inputs)
        TRY(refuse_undecided(verdict, &verdict->comparison, "on these inputs"));
    if (verdict->comparison.undecided || verdict->hidden_faults)
        TRY(refuse_undecided(verdict, &verdict->last_exact_run, "even on small integers"));
    return HEDDLE_OK;
}
