/* heddle tune */
#include "cli/subcommands.h"
#include "cli/testbed.h"
#include "cli/tuning_file.h"
#include "runtime/context.h"
#include "selection/config_name.h"
#include "support/integers.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

enum { MOST_CANDIDATES = 1024, DEFAULT_CANDIDATES = 24, ROUNDS = 3 };

typedef struct {
    TuningFile file;
    int32_t candidates;
    uint32_t started, saved;
} Tuner;

static const Option tune_options[] = {
    {"output", 'o', "FILE", set_string, offsetof(Tuner, file.path),
     "add the results to this [heddle-tuned.yaml, or .csv for an override file]"},
    {"candidates", 0, "N", set_count, offsetof(Tuner, candidates),
     "configurations to time for each problem [24]"},
    {0},
};

static volatile sig_atomic_t interruption;

static void interrupt(int signal_number) {
    interruption = signal_number;
}

static HeddleStatus start(Testbed *testbed) {
    Tuner *tuner = testbed->user;
    if (!tuner->file.path)
        tuner->file.path =
            testbed->workload.is_override_file ? "heddle-tuned.csv" : "heddle-tuned.yaml";
    tuner->file.gpu = gpu_of(&testbed->context->machine);
    tuner->file.timing = testbed_label(testbed);
    json_object_set_new(testbed->answer, "file", json_text(tuner->file.path));
    /* The first signal lets the best so far be checked and saved; a second ends the process. */
    struct sigaction action = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    return tuning_file_add(&tuner->file, &testbed->workload, NULL);
}

/* The search for one problem's kernel. */
typedef struct {
    Testbed *testbed;
    const Task *task;
    size_t budget, count;
    HeddleConfig timed[MOST_CANDIDATES];
    Timing best;
} Search;

static bool was_timed(const Search *search, const HeddleConfig *config) {
    for (size_t i = 0; i < search->count; i++)
        if (memcmp(config, &search->timed[i], sizeof *config) == 0)
            return true;
    return false;
}

/* With what the user fixed laid over it; one that cannot be built, or is not new, costs nothing. */
static HeddleStatus try_config(Search *search, const HeddleConfig *config) {
    const Tuner *tuner = search->testbed->user;
    Query query = query_make(&search->task->problem, &tuner->file.gpu, &search->task->config, NULL);
    Plan plan;
    if (interruption || search->count >= search->budget ||
        query_plan(&query, config, &plan) != HEDDLE_OK || was_timed(search, &plan.config))
        return HEDDLE_OK;
    search->timed[search->count++] = plan.config;
    if (isatty(STDERR_FILENO))
        (void)fprintf(stderr, "  %zu of %zu\r", search->count, search->budget);
    Timing timing;
    HeddleStatus status =
        testbed_time(search->testbed, search->task, &plan.config, ROUNDS, &timing);
    if (status == HEDDLE_OK && timing.microseconds < search->best.microseconds)
        search->best = timing;
    return status == HEDDLE_UNSUPPORTED ? HEDDLE_OK : status;
}

/* One step from the best so far, along what the built-in model settles by rules of thumb. */
static HeddleStatus try_neighbours(Search *search) {
    enum { NEIGHBOURS = 10 };
    HeddleConfig near[NEIGHBOURS];
    for (int i = 0; i < NEIGHBOURS; i++)
        near[i] = search->best.config;
    near[0].stages++;
    near[1].stages--;
    near[2].waves_m *= 2;
    near[3].waves_n *= 2;
    near[4].mfma = near[4].mfma == 16 ? 32 : 16;
    near[5].split_k *= 2;
    near[6].split_k = (near[6].split_k + 1) / 2;
    near[7].band = MAX(near[7].band, 2) * 2;
    near[8].band /= 2;
    near[9].tile_k *= 2;
    for (int i = 0; i < NEIGHBOURS; i++)
        TRY(try_config(search, &near[i]));
    return HEDDLE_OK;
}

/* Half of the budget goes to the built-in model's favourites, then as much as helps to the best
 * one's neighbours, and the rest to the favourites again. */
static HeddleStatus run_search(Search *search) {
    HeddleConfig offered[MOST_CANDIDATES];
    size_t offers = plan_candidates(&search->task->problem, &search->testbed->context->machine,
                                    offered, MOST_CANDIDATES);
    size_t next = 0;
    while (next < offers && 2 * search->count < search->budget)
        TRY(try_config(search, &offered[next++]));
    for (size_t before = 0; before < search->count;) {
        before = search->count;
        TRY(try_neighbours(search));
    }
    while (next < offers)
        TRY(try_config(search, &offered[next++]));
    return HEDDLE_OK;
}

static void report_winner(Testbed *testbed, const Task *task, const Timing *winner,
                          double untuned_us, size_t timed, const char *checked) {
    json_t *result = testbed_result(testbed, task, winner);
    json_object_set_new(result, "untuned_us", json_real(untuned_us));
    json_object_set_new(result, "candidates", json_integer((json_int_t)timed));
    json_object_set_new(result, "checked", json_string(checked));
    json_array_append_new(testbed->results, result);
    if (testbed->command->json)
        return;
    char name[HEDDLE_MAX_NAME];
    config_name(&winner->config, name);
    printf("%s: %s\n  %.2f us %s, from %.2f; best of %zu; correct at %s\n",
           task_name(&testbed->arena, task), name, winner->microseconds, testbed_label(testbed),
           untuned_us, timed, checked);
}

static HeddleStatus search_and_save(Testbed *testbed, const Task *task) {
    Tuner *tuner = testbed->user;
    if (task_flops(task) == 0)
        return fail(HEDDLE_INVALID, "the problem multiplies nothing, so there is nothing to tune");
    Search search = {.testbed = testbed, .task = task, .budget = (size_t)tuner->candidates};
    TRY(testbed_time(testbed, task, &task->config, ROUNDS, &search.best));
    search.timed[search.count++] = search.best.config;
    double untuned_us = search.best.microseconds;
    TRY(run_search(&search));
    const char *checked;
    TRY(testbed_check(testbed, task, &search.best.config, &checked));
    TRY(tuning_file_add(&tuner->file, &testbed->workload,
                        &(Winner){task, search.best.config, search.best.gflops}));
    tuner->saved++;
    report_winner(testbed, task, &search.best, untuned_us, search.count, checked);
    return HEDDLE_OK;
}

static HeddleStatus tune_task(Testbed *testbed, const Task *task) {
    Tuner *tuner = testbed->user;
    note("[%u/%u] tuning %s", ++tuner->started, testbed->workload.tasks.count,
         task_name(&testbed->arena, task));
    HeddleStatus status = search_and_save(testbed, task);
    testbed->stop = interruption;
    return status;
}

HeddleStatus tune_command(Command *command) {
    Tuner tuner = {.candidates = DEFAULT_CANDIDATES};
    Testbed testbed = {.command = command,
                       .request = request_defaults(),
                       .start = start,
                       .work = tune_task,
                       .user = &tuner};
    TRY(testbed_parse(&testbed, (OptionGroup){"Tuning", tune_options, &tuner}));
    if (tuner.candidates < 1 || tuner.candidates > MOST_CANDIDATES)
        return fail(HEDDLE_INVALID, "--candidates must be from 1 to %d", MOST_CANDIDATES);
    HeddleStatus status = testbed_run(&testbed);
    if (tuner.saved)
        note("%s%u saved in %s; load it with --%s", interruption ? "interrupted: " : "",
             tuner.saved, tuner.file.path,
             testbed.workload.is_override_file ? "override" : "logic");
    if (interruption) {
        (void)fflush(stdout);
        (void)raise(interruption);
    }
    return status;
}
