/* heddle exec: runs a program with libheddle-preload.so, and reports on its GEMM calls. */
#include "cli/exec/child.h"
#include "cli/exec/record.h"
#include "cli/exec/summary.h"
#include "cli/request.h"
#include "cli/subcommands.h"
#include "selection/selector.h"
#include "support/integers.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PRELOAD_NAME "libheddle-preload.so"

typedef struct {
    const char *record;
    Words logic_paths, override_paths;
    bool verify, serve_slower;
} Settings;

#define AT(field) offsetof(Settings, field)

static const Option exec_options[] = {
    {"record", 0, "FILE", set_string, AT(record),
     "write the problems as a log, for bench and tune"},
    {"logic", 0, "PATH", add_word, AT(logic_paths), "tuned kernels; a file or a folder of them"},
    {"override", 0, "FILE", add_word, AT(override_paths), "the same as an override file"},
    {"verify", 0, NULL, set_flag, AT(verify), "compare and time both libraries on sampled calls"},
    {"serve-slower", 0, NULL, set_flag, AT(serve_slower), "also where Heddle is known to lose"},
    {0},
};

/* Adds a path to one of the environment's lists. The program may change its folder. */
static HeddleStatus append_path(const char *variable, const char *path, const char *separators) {
    char whole[PATH_MAX], *list;
    if (!realpath(path, whole))
        return fail(HEDDLE_IO_ERROR, "cannot read %s: %s", path, strerror(errno));
    const char *separator = strpbrk(whole, separators), *earlier = getenv(variable) ?: "";
    if (separator)
        return fail(HEDDLE_INVALID, "%s cannot hold the path %s, which has a '%c'", variable, whole,
                    *separator);
    if (asprintf(&list, "%s%s%s", earlier, *earlier ? ":" : "", whole) < 0)
        return fail(HEDDLE_NO_MEMORY, "no memory for the environment");
    int error = setenv(variable, list, true);
    free(list);
    return error ? fail(HEDDLE_NO_MEMORY, "no memory for the environment") : HEDDLE_OK;
}

/* Beside the command in a wheel; else in a build folder, or where it is installed. */
static HeddleStatus add_preload(void) {
    static const char *const folders[] = {".", "../packaging", LIBRARIES_FROM_COMMAND};
    char self[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return fail(HEDDLE_IO_ERROR, "cannot find this command's file: %s", strerror(errno));
    *strrchr(self, '/') = '\0';
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        (void)snprintf(path, sizeof path, "%s/%s/" PRELOAD_NAME, self, folders[i]);
        if (access(path, R_OK) == 0)
            return append_path("LD_PRELOAD", path, ": ");
    }
    return fail(HEDDLE_IO_ERROR, "cannot find %s, which is installed with this command", path);
}

/* A damaged file is better refused now than after the program has started. Which overrides apply
 * depends on a GPU that is not known yet, so nothing is said of those. */
static HeddleStatus check_files(const Settings *settings) {
    Request defaults = request_defaults();
    Machine machine;
    TRY(request_machine(&defaults, &machine));
    Gpu gpu = gpu_of(&machine);
    KernelSelector *selector = selector_create();
    if (!selector)
        return fail(HEDDLE_NO_MEMORY, "no memory for logic and overrides");
    HeddleStatus status = HEDDLE_OK;
    for (const char *const *path = settings->logic_paths.at; *path && !status; path++)
        status = selector_load_logic(selector, *path, &note_reporter);
    for (const char *const *path = settings->override_paths.at; *path && !status; path++)
        status = selector_load_overrides(selector, &gpu, *path, NULL);
    selector_destroy(selector);
    return status;
}

static HeddleStatus set_environment(const Settings *settings) {
    for (const char *const *path = settings->logic_paths.at; *path; path++)
        TRY(append_path(LOGIC_VARIABLE, *path, ":"));
    for (const char *const *path = settings->override_paths.at; *path; path++)
        TRY(append_path(OVERRIDE_VARIABLE, *path, ":"));
    if (settings->serve_slower && setenv(SERVE_SLOWER_VARIABLE, "1", true) != 0)
        return fail(HEDDLE_NO_MEMORY, "no memory for the environment");
    return add_preload();
}

/* It goes by a path, since launchers close the descriptors that they inherit. Pages that nothing
 * touches cost nothing, and the file ends with the last process that has it. */
static HeddleStatus create_ledger(Ledger **ledger) {
    char path[64];
    int file = memfd_create("heddle-ledger", MFD_CLOEXEC);
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), file);
    if (file < 0 || ftruncate(file, sizeof **ledger) != 0 ||
        (*ledger = mmap(NULL, sizeof **ledger, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)) ==
            MAP_FAILED ||
        setenv(LEDGER_VARIABLE, path, true) != 0)
        return fail(HEDDLE_NO_MEMORY, "cannot share memory with the program: %s", strerror(errno));
    memcpy((*ledger)->signature, LEDGER_SIGNATURE, sizeof LEDGER_SIGNATURE);
    return HEDDLE_OK;
}

typedef struct {
    Command *command;
    const Settings *settings;
    const Ledger *ledger;
    FILE *record;
    Arena arena;
} Report;

static void write_report(void *context) {
    Report *report = context;
    Tally tally = tally_of(&report->arena, report->ledger);
    HeddleStatus status = HEDDLE_OK;
    if (report->command->json)
        status = command_answer(report->command, summary_json(&tally));
    else
        summary_print(&tally);
    if (status == HEDDLE_OK && report->record)
        status = record_write(&tally, report->record, report->settings->record);
    if (status == HEDDLE_OK && tally.differing)
        status = fail(HEDDLE_FINDING, "the results differ from the real library's on %u problem%s",
                      tally.differing, tally.differing == 1 ? "" : "s");
    if (status != HEDDLE_OK)
        arena_escape(&report->arena, status);
}

static HeddleStatus run_and_report(Report *report, char **program) {
    int wait_status;
    TRY(child_run(program, &wait_status));
    HeddleStatus status = arena_run(&report->arena, write_report, report);
    arena_free(&report->arena);
    if (wait_status == 0)
        return status;
    if (status != HEDDLE_OK)
        note("%s", heddle_error_message());
    end_as_child_did(wait_status);
}

HeddleStatus exec_command(Command *command) {
    char **program = command->argv;
    while (*program && strcmp(*program, "--") != 0)
        program++;
    command->argc = (int)(program - command->argv);
    /* Without the dashes, the program's options would be taken for ours. */
    if (!*program && command->argv[0] && command->argv[1] && command->argv[1][0] != '-')
        return fail(HEDDLE_INVALID, "put -- before the program: heddle exec -- %s ...",
                    command->argv[1]);
    Settings settings = {0};
    TRY(command_parse(command, (OptionGroup[]){{"Options", exec_options, &settings}, {0}}, 0, 0));
    if (!program[0] || !program[1])
        return fail(HEDDLE_INVALID, "usage: heddle exec %s", command->usage);

    Ledger *ledger;
    TRY(check_files(&settings));
    TRY(set_environment(&settings));
    TRY(create_ledger(&ledger));
    ledger->verify = settings.verify;
    Report report = {command, &settings, ledger};
    if (settings.record && !(report.record = fopen(settings.record, "we")))
        return fail(HEDDLE_IO_ERROR, "cannot write %s: %s", settings.record, strerror(errno));
    HeddleStatus status = run_and_report(&report, program + 1);
    if (report.record)
        (void)fclose(report.record);
    return status;
}
