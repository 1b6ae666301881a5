/* heddle selftest: tries on a GPU what Heddle assumes of it, and writes one report. */
#include "cli/progress.h"
#include "cli/selftest/gemms.h"
#include "cli/selftest/probe.h"
#include "cli/subcommands.h"
#include "cli/testbed.h"
#include "runtime/context.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/llvm.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>

enum { REPORT_VERSION = 1, TIMING_ROUNDS = 3 };

static const Fact *const fact_lists[] = {wave_facts, memory_facts, matrix_facts, number_facts};

typedef struct {
    Testbed testbed;
    const char *path;
    FILE *file;
    Device *emulator;
    json_t *checks;
    Text failed; /* names */
    Progress progress;
} Selftest;

static const Option options[] = {
    {"output", 'o', "FILE", set_string, offsetof(Selftest, path),
     "where the report goes [heddle-selftest.txt]"},
    {"device", 0, "NAME", set_string, offsetof(Selftest, testbed.request.device),
     "auto, emu, hip or a GPU's number [auto]"},
    {0},
};

PRINTF_LIKE(2) static void say(const Selftest *test, const char *format, ...) {
    FILE *const files[] = {test->file, stdout};
    progress_erase();
    for (int i = 0; i < (test->testbed.command->json ? 1 : 2); i++) {
        va_list arguments;
        va_start(arguments, format);
        (void)vfprintf(files[i], format, arguments);
        (void)fflush(files[i]);
        va_end(arguments);
    }
}

static bool starts_with(const char *name, const char *prefix) {
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static int count_checks(const char *prefix) {
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(fact_lists); i++)
        for (const Fact *fact = fact_lists[i]; fact->name; fact++)
            count += starts_with(fact->name, prefix);
    for (int timed = 0; timed < 2; timed++)
        for (const NamedGemm *gemm = timed ? timed_gemms : checked_gemms; gemm->name; gemm++)
            count += starts_with(gemm->name, prefix);
    return count;
}

/* Returns whether the check was asked for. Its name goes into the report at once, so that after a
 * GPU fault ends the process, the report ends with the culprit. */
static bool begin_check(Selftest *test, const char *name) {
    const Words *prefixes = &test->testbed.command->operands;
    bool wanted = !prefixes->count;
    for (int i = 0; i < prefixes->count; i++)
        wanted |= starts_with(name, prefixes->at[i]);
    if (wanted) {
        (void)fprintf(test->file, "%-20s", name);
        (void)fflush(test->file);
        progress_advance(&test->progress, 0);
    }
    return wanted;
}

/* `faults` is empty, or has a line for each. Returns the check's JSON object. */
static json_t *end_check(Selftest *test, const char *name, const char *subject,
                         const char *faults) {
    progress_advance(&test->progress, 1);
    progress_erase();
    if (!test->testbed.command->json)
        printf("%-20s", name);
    say(test, "%-8s%s\n%s", *faults ? "FAILED" : "ok", subject, faults);
    if (*faults)
        text_printf(&test->failed, "%s%s", test->failed.chars.count ? ", " : "", name);
    json_t *check = json_pack("{ss sb ss so*}", "name", name, "ok", !*faults, "subject", subject,
                              "faults", *faults ? json_text(faults) : NULL);
    json_push(&test->checks, check);
    return test->checks ? check : NULL;
}

static void check_fact(Selftest *test, const Fact *fact) {
    Testbed *testbed = &test->testbed;
    Device *gpu = testbed->measures ? testbed->context->device : NULL;
    Text faults = {&testbed->arena}, counts = {&testbed->arena};
    json_t *bits = json_object();
    for (int variant = 0; variant < fact->variants; variant++) {
        ProbeOutcome outcome = probe_check(&testbed->arena, fact, variant, gpu, test->emulator);
        if (outcome.fault)
            text_printf(&faults, "    %s\n", outcome.fault);
        if (outcome.bits < 0)
            continue;
        text_printf(&counts, "%28s%s: %d of 23 bits survive on the %s\n", "", outcome.title,
                    outcome.bits, gpu ? "GPU" : "emulator");
        json_object_set_new(bits, outcome.title, json_integer(outcome.bits));
    }
    json_t *check = end_check(test, fact->name, fact->statement, text_string(&faults));
    say(test, "%s", text_string(&counts));
    json_object_set_new(check, "probes", json_integer(fact->variants));
    if (json_object_size(bits))
        json_object_set(check, "bits", bits);
    json_decref(bits);
}

static HeddleStatus read_task(Testbed *testbed, const NamedGemm *gemm, const Task **task) {
    Request request = request_defaults();
    request.cold_iterations = 10;
    request.iterations = 20;
    TRY(options_parse_line((OptionGroup[]){REQUEST_GROUPS(&request), {0}},
                           arena_printf(&testbed->arena, "run %s", gemm->options)));
    *task = workload_read(&testbed->arena, &request, NULL).tasks.at[0];
    return HEDDLE_OK;
}

typedef struct {
    Timing measured, modelled;
    const char *sizes;
} Outcome;

static HeddleStatus try_gemm(Testbed *testbed, const NamedGemm *gemm, bool timed,
                             Outcome *outcome) {
    const Task *task;
    TRY(read_task(testbed, gemm, &task));
    TRY(testbed_model(testbed, task, &task->config, &outcome->modelled));
    if (timed && testbed->measures)
        TRY(testbed_time(testbed, task, &task->config, TIMING_ROUNDS, &outcome->measured));
    return testbed_check(testbed, task, &outcome->modelled.config, &outcome->sizes);
}

static void report_times(const Selftest *test, const Outcome *outcome, json_t *check) {
    double measured = outcome->measured.microseconds, modelled = outcome->modelled.microseconds;
    json_object_set_new(check, "modelled_us", json_real(modelled));
    json_object_set_new(check, "measured_us",
                        test->testbed.measures ? json_real(measured) : json_null());
    say(test, "%28smodelled %.2f us, ", "", modelled);
    if (test->testbed.measures)
        say(test, "measured %.2f us (%.2f times the model, %.0f TFLOP/s)", measured,
            measured / modelled, outcome->measured.gflops / 1e3);
    else
        say(test, "not measured");
    char kernel[HEDDLE_MAX_NAME];
    config_name(&outcome->modelled.config, kernel);
    say(test, "; %s, correct at %s\n", kernel, outcome->sizes);
}

static void check_gemm(Selftest *test, const NamedGemm *gemm, bool timed) {
    Outcome outcome = {0};
    if (try_gemm(&test->testbed, gemm, timed, &outcome) != HEDDLE_OK) {
        end_check(test, gemm->name, gemm->options,
                  arena_printf(&test->testbed.arena, "    %s\n", heddle_error_message()));
        return;
    }
    json_t *check = end_check(test, gemm->name, gemm->options, "");
    if (timed)
        report_times(test, &outcome, check);
}

static void say_heading(const Selftest *test) {
    const DeviceFacts *device = device_facts(test->testbed.context->device);
    struct utsname system = {0};
    uint32_t llvm[3];
    (void)uname(&system);
    llvm_version(llvm);
    say(test, "Heddle self-test, report version %d\nHeddle %s, LLVM %u.%u.%u, %s %s %s\n",
        REPORT_VERSION, HEDDLE_VERSION, llvm[0], llvm[1], llvm[2], system.sysname, system.release,
        system.machine);
    say(test, "Device: %s:%d, %s, %s, %d CUs\n%s\n\n", device_kind_name(device->kind),
        device->ordinal, device->name, device->arch, device->cu_count,
        test->testbed.measures
            ? "Probes run on this GPU and on the emulator, and GEMMs on this GPU."
            : "NO GPU: everything runs on the emulator, and says nothing about hardware.");
}

static void run_checks(void *context) {
    Selftest *test = context;
    say_heading(test);
    for (size_t i = 0; i < COUNT_OF(fact_lists); i++)
        for (const Fact *fact = fact_lists[i]; fact->name; fact++)
            if (begin_check(test, fact->name))
                check_fact(test, fact);
    for (int timed = 0; timed < 2; timed++)
        for (const NamedGemm *gemm = timed ? timed_gemms : checked_gemms; gemm->name; gemm++)
            if (begin_check(test, gemm->name))
                check_gemm(test, gemm, timed);
    const char *where = test->testbed.measures ? "on the GPU" : "on the emulator, not on hardware";
    if (test->failed.chars.count)
        say(test, "\nFAILED %s: %s\n", where, text_string(&test->failed));
    else
        say(test, "\nPassed %s.\n", where);
}

static HeddleStatus write_report(Selftest *test) {
    if (!(test->file = fopen(test->path, "w")))
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", test->path, strerror(errno));
    const Words *prefixes = &test->testbed.command->operands;
    int total = prefixes->count ? 0 : count_checks("");
    for (int i = 0; i < prefixes->count; i++)
        total += count_checks(prefixes->at[i]);
    progress_start(&test->progress, "self-test", total);
    HeddleStatus status = arena_run(&test->testbed.arena, run_checks, test);
    progress_finish(&test->progress);
    bool written = !ferror(test->file);
    if (fclose(test->file) != 0 || !written)
        return fail(HEDDLE_IO_ERROR, "cannot write all of %s", test->path);
    return status;
}

static HeddleStatus run_selftest(Selftest *test) {
    Testbed *testbed = &test->testbed;
    TRY(testbed_open(testbed));
    TRY(device_open(DEVICE_EMULATOR, 0, &test->emulator));
    TRY(write_report(test));
    const DeviceFacts *device = device_facts(testbed->context->device);
    bool passed = !test->failed.chars.count;
    if (testbed->command->json)
        TRY(command_answer(testbed->command,
                           json_pack("{sb ss so sb so sO}", "ok", passed, "device",
                                     device_kind_name(device->kind), "device_name",
                                     json_text(device->name), "hardware", testbed->measures,
                                     "report", json_text(test->path), "checks", test->checks)));
    if (!passed)
        return fail(HEDDLE_FINDING, "please attach %s to a bug report. These checks failed: %s",
                    test->path, text_string(&test->failed));
    note("the report is in %s", test->path);
    return HEDDLE_OK;
}

HeddleStatus selftest_command(Command *command) {
    Selftest test = {{command, request_defaults()}, "heddle-selftest.txt"};
    test.testbed.request.arch = "gfx950";
    test.testbed.request.cache_folder = "";
    test.failed.arena = &test.testbed.arena;
    TRY(command_parse(command, (OptionGroup[]){{"Options", options, &test}, {0}}, 0, MAX_WORDS));
    for (const char *const *prefix = command->operands.at; *prefix; prefix++)
        if (!count_checks(*prefix))
            return fail(HEDDLE_INVALID,
                        "no check's name starts with '%s'; try launch, lane, wait, buffer, memory, "
                        "lds, mfma, number, gemm or time",
                        *prefix);
    test.checks = json_array();
    HeddleStatus status = run_selftest(&test);
    json_decref(test.checks);
    if (test.emulator)
        device_close(test.emulator);
    testbed_close(&test.testbed);
    return status;
}
