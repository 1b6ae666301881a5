/* Runs random GEMMs against the reference, and prints a command line for each that fails. */
#include "cli/command.h"
#include "runtime/context.h"
#include "support/parallel.h"
#include "tests/gemm/check.h"
#include "tests/gemm/draw.h"

#include <inttypes.h>
#include <string.h>

enum { EXIT_SKIPPED = 77 }; /* to meson */

typedef struct {
    int64_t count, seed;
    int32_t jobs, cu_count;
    const char *device;
    uint64_t without;
    bool verbose;

    atomic_int_fast64_t next, failures, oversized, unjudged, elements, exact, undecided;
    atomic_int_fast64_t undecided_in_ordinary_data;
} Run;

static HeddleStatus leave_out(void *field, const char *text) {
    char copy[512], *rest = copy;
    (void)snprintf(copy, sizeof copy, "%s", text);
    while (rest) {
        int feature = 0;
        TRY(parse_choice(strsep(&rest, ","), feature_names, &feature));
        *(uint64_t *)field |= UINT64_C(1) << feature;
    }
    return HEDDLE_OK;
}

static HeddleStatus keep_only(void *field, const char *text) {
    uint64_t kept = 0;
    TRY(leave_out(&kept, text));
    *(uint64_t *)field |= ~kept;
    return HEDDLE_OK;
}

#define SPACED(name) " " #name

static const Option options[] = {
    {"count", 0, "N", set_size, offsetof(Run, count), "cases to draw [300]"},
    {"seed", 0, "N", set_size, offsetof(Run, seed), "of the first; the rest count up from it [0]"},
    {"device", 0, "NAME", set_string, offsetof(Run, device), "as for a context [emu]"},
    {"jobs", 0, "N", set_count, offsetof(Run, jobs), "cases at a time [one for each core]"},
    {"cu-count", 0, "N", set_count, offsetof(Run, cu_count),
     "plan for so few that workgroups take many tiles [all]"},
    {"only", 0, "A,B...", keep_only, offsetof(Run, without), "features to keep"},
    {"without", 0, "A,B...", leave_out, offsetof(Run, without),
     "features to leave out:" FEATURES(SPACED)},
    {"verbose", 'v', NULL, set_flag, offsetof(Run, verbose), "print each case before it runs"},
    {0},
};

static void run_case(Run *run, HeddleContext *context, int64_t seed) {
    Case drawn = {0};
    Verdict verdict = {0};
    HeddleStatus status = draw_case((uint64_t)seed, run->without, &context->machine, &drawn);
    if (run->verbose)
        note("seed %" PRId64 ":%s", seed, drawn.line);
    if (status == HEDDLE_OK)
        status = check_request(context, &drawn.request, NULL, &verdict);
    run->elements += verdict.comparison.elements;
    run->exact += verdict.comparison.exact;
    run->undecided += verdict.comparison.undecided;
    if (verdict.comparison.undecided && strcmp(drawn.request.initialization, "extreme") != 0)
        run->undecided_in_ordinary_data += verdict.comparison.undecided;
    if (status == HEDDLE_OK)
        return;
    /* As when alpha and beta are both so large that the terms overflow either way. */
    if (verdict.is_unjudged) {
        run->unjudged++;
        return;
    }
    /* Only the emulator maps huge leading dimensions sparsely. */
    if (status == HEDDLE_NO_MEMORY && strstr(heddle_error_message(), "bytes on the GPU")) {
        run->oversized++;
        return;
    }
    run->failures++;
    printf("seed %" PRId64 ": %s\n  heddle run --device %s --verify-passes%s\n", seed,
           heddle_error_message(), run->device, drawn.line);
    (void)fflush(stdout);
}

/* A context each, since a device keeps one list of findings. */
static void work(void *shared, size_t job) {
    (void)job;
    Run *run = shared;
    HeddleContext *context;
    if (checking_context(run->device, &context) != HEDDLE_OK) {
        note("%s", heddle_error_message());
        run->failures++;
        return;
    }
    if (run->cu_count)
        context->machine.cu_count = run->cu_count;
    for (int64_t i; (i = run->next++) < run->count;)
        run_case(run, context, run->seed + i);
    heddle_context_destroy(context);
}

int main(int argc, char **argv) {
    Run run = {.count = 300, .jobs = core_count(), .device = "emu"};
    Command command = {.name = "differential",
                       .usage = "[OPTION]...",
                       .summary = "Run random GEMMs against the reference",
                       .argc = argc,
                       .argv = argv};
    HeddleContext *first = NULL;
    HeddleStatus status =
        command_parse(&command, (OptionGroup[]){{"Options", options, &run}, {0}}, 0, 0);
    if (status == HEDDLE_OK)
        status = checking_context(run.device, &first);
    if (status != HEDDLE_OK) {
        note("%s", heddle_error_message());
        return status == HEDDLE_NO_DEVICE ? EXIT_SKIPPED : 2;
    }
    parallel_for((size_t)(run.jobs ? run.jobs : 1), work, &run);
    printf("%" PRId64 " cases on the %s, %" PRId64 " failed; of %" PRId64 " results, %" PRId64
           " had to be exact and %" PRId64 " could not be judged\n",
           run.count, device_facts(first->device)->name, (int64_t)run.failures,
           (int64_t)run.elements, (int64_t)run.exact, (int64_t)run.undecided);
    if (run.oversized)
        printf("%" PRId64 " of the cases did not run: their operands did not fit on the GPU\n",
               (int64_t)run.oversized);
    if (run.unjudged)
        printf("%" PRId64 " of the cases could not be judged on any data\n", (int64_t)run.unjudged);
    heddle_context_destroy(first);
    /* A reference that has no opinion would pass anything. */
    return run.failures || run.undecided_in_ordinary_data * 100 > run.elements ||
           run.undecided * 20 > run.elements || (run.oversized + run.unjudged) * 20 > run.count;
}
