/* heddle tune */
#include "cli/subcommands.h"
#include "cli/testbed.h"
#include "cli/tuning/file.h"
#include "runtime/context.h"
#include "selection/config_name.h"
#include "support/integers.h"

#include <signal.h>
#include <string.h>

enum { MOST_CANDIDATES = 1024, DEFAULT_CANDIDATES = 24, ROUNDS = 3 };

typedef struct {
    TuningFile file;
    KernelSelector *earlier; /* what the file held at the start */
    int32_t candidates;
    uint32_t started, saved;
} Tuner;

static const Option tune_options[] = {
    {"output", 'o', "FILE", set_string, offsetof(Tuner, file.path),
     "add the results to this: logic (.yaml) or overrides (.csv) [heddle-tuned.yaml]"},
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
    TRY(tuning_file_add(&tuner->file, &testbed->workload, NULL));
    tuner->earlier = selector_create();
    if (!tuner->earlier)
        return fail(HEDDLE_NO_MEMORY, "no memory to select a kernel");
    /* A file that is absent or empty has no earlier winners. */
    (void)(tuner->file.as_overrides
               ? selector_load_overrides(tuner->earlier, &tuner->file.gpu, tuner->file.path, NULL)
               : selector_load_logic(tuner->earlier, tuner->file.path, NULL));
    return HEDDLE_OK;
}

/* The search for one problem's kernel. */
typedef struct {
    Testbed *testbed;
    const Task *task;
    size_t budget, count;
    HeddleConfig timed[MOST_CANDIDATES + 1];
    Timing untuned, best;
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
    progress_advance(&search->testbed->progress, 1 / (double)(search->budget + 1));
    Timing timing;
    HeddleStatus status =
        testbed_time(search->testbed, search->task, &plan.config, ROUNDS, &timing);
    if (status == HEDDLE_OK && timing.microseconds < search->best.microseconds)
        search->best = timing;
    return status == HEDDLE_UNSUPPORTED ? HEDDLE_OK : status;
}

/* Beside the budget, so that a shorter search cannot replace a result with a worse one. */
static HeddleStatus try_earlier_winner(Search *search) {
    const Tuner *tuner = search->testbed->user;
    Choice choice;
    Plan plan;
    TRY(selector_inspect(tuner->earlier, &search->task->problem, &tuner->file.gpu,
                         &search->task->config, NULL, &choice, &plan));
    if (choice.source == HEDDLE_FROM_MODEL)
        return HEDDLE_OK;
    search->budget = MAX(search->budget, search->count + 1);
    return try_config(search, &plan.config);
}

/* The least of many noisy times flatters its kernel, and the first kernel met a GPU that was idle.
 * So the winner must beat the untuned kernel once more. */
static HeddleStatus confirm_winner(Search *search) {
    HeddleConfig untuned = search->untuned.config, best = search->best.config;
    if (!search->testbed->measures || memcmp(&untuned, &best, sizeof best) == 0)
        return HEDDLE_OK;
    TRY(testbed_time(search->testbed, search->task, &best, ROUNDS, &search->best));
    TRY(testbed_time(search->testbed, search->task, &untuned, ROUNDS, &search->untuned));
    if (search->untuned.microseconds <= search->best.microseconds)
        search->best = search->untuned;
    return HEDDLE_OK;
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
    TRY(try_earlier_winner(search));
    return confirm_winner(search);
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
    progress_erase();
    printf("%s: %s\n  %.2f us %s, from %.2f; best of %zu; needs %llu bytes of workspace; correct "
           "at %s\n",
           task_name(&testbed->workload, task), name, winner->microseconds, testbed_label(testbed),
           untuned_us, timed, (unsigned long long)winner->workspace_bytes, checked);
}

/* Options such as --tile may rule out the kernel that would be selected without them. */
static void note_if_held_back(const Search *search) {
    const HeddleConfig nothing_fixed = HEDDLE_CONFIG_INIT;
    Timing unfixed;
    if (memcmp(&search->task->config, &nothing_fixed, sizeof nothing_fixed) != 0 &&
        testbed_time(search->testbed, search->task, &nothing_fixed, ROUNDS, &unfixed) ==
            HEDDLE_OK &&
        unfixed.microseconds < search->best.microseconds)
        note("without the options that fix part of its kernel, this problem takes only %.2f us",
             unfixed.microseconds);
}

static HeddleStatus search_and_save(Testbed *testbed, const Task *task) {
    Tuner *tuner = testbed->user;
    if (task_flops(task) == 0)
        return fail(HEDDLE_INVALID, "the problem multiplies nothing, so there is nothing to tune");
    Search search = {.testbed = testbed, .task = task, .budget = (size_t)tuner->candidates};
    TRY(testbed_time(testbed, task, &task->config, ROUNDS, &search.untuned));
    search.best = search.untuned;
    search.timed[search.count++] = search.best.config;
    TRY(run_search(&search));
    note_if_held_back(&search);
    const char *checked;
    TRY(testbed_check(testbed, task, &search.best.config, &checked));
    TRY(tuning_file_add(
        &tuner->file, &testbed->workload,
        &(Winner){task, search.best.config, search.best.gflops, search.best.workspace_bytes}));
    tuner->saved++;
    report_winner(testbed, task, &search.best, search.untuned.microseconds, search.count, checked);
    return HEDDLE_OK;
}

static HeddleStatus tune_task(Testbed *testbed, const Task *task) {
    Tuner *tuner = testbed->user;
    note("[%u/%u] tuning %s", ++tuner->started, testbed->workload.tasks.count,
         task_name(&testbed->workload, task));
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
                       .user = &tuner,
                       .searches = true};
    TRY(testbed_parse(&testbed, (OptionGroup){"Tuning", tune_options, &tuner}));
    if (tuner.candidates < 1 || tuner.candidates > MOST_CANDIDATES)
        return fail(HEDDLE_INVALID, "--candidates must be from 1 to %d", MOST_CANDIDATES);
    HeddleStatus status = testbed_run(&testbed);
    selector_destroy(tuner.earlier);
    if (tuner.saved)
        note("%s%u saved in %s; load it with --%s", interruption ? "interrupted: " : "",
             tuner.saved, tuner.file.path, tuner.file.as_overrides ? "override" : "logic");
    if (interruption) {
        (void)fflush(stdout);
        (void)raise(interruption);
    }
    return status;
}
