/* heddle tune */
#include "cli/subcommands.h"
#include "cli/testbed.h"
#include "cli/tuning_file.h"
#include "runtime/context.h"
#include "runtime/selection/config_name.h"

#include <signal.h>
#include <stdlib.h>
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

static bool is_among(const HeddleConfig *config, const HeddleConfig *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (memcmp(config, &list[i], sizeof *config) == 0)
            return true;
    return false;
}

/* `untuned`, then the built-in model's best, each with what the user fixed laid over it. */
static size_t list_candidates(const Testbed *testbed, const Task *task, const HeddleConfig *untuned,
                              HeddleConfig *list) {
    const Tuner *tuner = testbed->user;
    HeddleConfig offered[MOST_CANDIDATES];
    size_t offers =
        plan_candidates(&task->problem, &testbed->context->machine, offered, MOST_CANDIDATES);
    Query query = query_make(&task->problem, &tuner->file.gpu, &task->config, NULL);
    size_t count = 0;
    list[count++] = *untuned;
    for (size_t i = 0; i < offers && count < (size_t)tuner->candidates; i++) {
        Plan plan;
        if (query_plan(&query, &offered[i], &plan) == HEDDLE_OK &&
            !is_among(&plan.config, list, count))
            list[count++] = plan.config;
    }
    return count;
}

static int compare_times(const void *left_timing, const void *right_timing) {
    const Timing *left = left_timing, *right = right_timing;
    return (left->microseconds > right->microseconds) - (left->microseconds < right->microseconds);
}

static void show_progress(size_t done, size_t count) {
    if (isatty(STDERR_FILENO))
        (void)fprintf(stderr, done < count ? "  %zu of %zu\r" : "\033[K", done, count);
}

/* `timings` holds the untuned one, and ends up with `*timed` of them, fastest first. */
static HeddleStatus time_candidates(Testbed *testbed, const Task *task, Timing *timings,
                                    size_t *timed) {
    HeddleConfig list[MOST_CANDIDATES];
    size_t count = list_candidates(testbed, task, &timings[0].config, list);
    *timed = 1;
    for (size_t i = 1; i < count && !interruption; i++) {
        show_progress(i, count);
        HeddleStatus status = testbed_time(testbed, task, &list[i], ROUNDS, &timings[*timed]);
        if (status == HEDDLE_OK)
            ++*timed;
        else if (status != HEDDLE_UNSUPPORTED)
            return status;
    }
    show_progress(count, count);
    qsort(timings, *timed, sizeof *timings, compare_times);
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
    Timing timings[MOST_CANDIDATES];
    TRY(testbed_time(testbed, task, &task->config, ROUNDS, timings));
    double untuned_us = timings[0].microseconds;
    size_t timed;
    TRY(time_candidates(testbed, task, timings, &timed));
    const char *checked;
    TRY(testbed_check(testbed, task, &timings[0].config, &checked));
    TRY(tuning_file_add(&tuner->file, &testbed->workload,
                        &(Winner){task, timings[0].config, timings[0].gflops}));
    tuner->saved++;
    report_winner(testbed, task, timings, untuned_us, timed, checked);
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
