/* heddle compile: a problem's kernel as a code object, as assembly or as a graph. */
#include "cli/session.h"
#include "cli/subcommands.h"
#include "selection/config_name.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_REPEATS = 10000, MAIN_LAUNCH = -1 };

typedef struct {
    Emit emit;
    const char *after, *output;
    int64_t repeats;
    int32_t launch;
} Settings;

static HeddleStatus set_emit(void *field, const char *text) {
    int choice = 0;
    TRY(parse_choice(text, (const char *const[]){"object", "asm", "dot", "graph", NULL}, &choice));
    *(Emit *)field = (Emit)choice;
    return HEDDLE_OK;
}

static HeddleStatus set_repeats(void *field, const char *text) {
    return parse_bounded(text, 1, MAX_REPEATS, field);
}

static const Option options[] = {
    {"emit", 0, "FORM", set_emit, offsetof(Settings, emit), "object, asm, dot or graph [object]"},
    {"after", 0, "PASS", set_string, offsetof(Settings, after), "show the graph after this pass"},
    {"output", 'o', "FILE", set_string, offsetof(Settings, output),
     "[standard output, or NAME.co for an object at a terminal]"},
    {"repeat", 0, "N", set_repeats, offsetof(Settings, repeats), "report the median time of N"},
    {"launch", 0, "N", set_count, offsetof(Settings, launch),
     "which of the problem's kernels, from 0 [the one that multiplies]"},
    {0},
};

static int by_value(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Each time starts from the description. What files have chosen stays; the model chooses anew. */
static HeddleStatus compile_timed(const Request *request, const Machine *machine,
                                  const Plan *chosen, const Settings *settings, Compiled *code,
                                  double *median_ms) {
    CompileOptions how;
    TRY(request_compile_options(request, &how));
    how.emit = settings->emit;
    how.after = settings->after;
    bool by_files =
        request->logic_paths.count || request->override_paths.count || request->schedule;
    static double times_ms[MAX_REPEATS];
    size_t count = (size_t)settings->repeats;
    for (size_t i = 0; i < count; i++) {
        free(code->bytes);
        code->bytes = NULL;
        Problem problem;
        Plan plan;
        double start_ms = cpu_ms();
        TRY(request_problem(request, &problem));
        TRY(plan_gemm(&problem, machine, by_files ? &chosen->config : &request->config, &plan));
        TRY(compile_gemm(&(by_files ? chosen : &plan)->launches[settings->launch].kernel, &how,
                         code));
        times_ms[i] = cpu_ms() - start_ms;
    }
    qsort(times_ms, count, sizeof *times_ms, by_value);
    *median_ms = (times_ms[(count - 1) / 2] + times_ms[count / 2]) / 2;
    return HEDDLE_OK;
}

static json_t *describe_passes(const Compiled *code) {
    json_t *passes = json_array();
    for (uint32_t i = 0; i < code->pass_count; i++)
        json_array_append_new(passes, json_pack("{sssfsIsI}", "name", code->passes[i].name, "ms",
                                                code->passes[i].ms, "nodes",
                                                (json_int_t)code->passes[i].nodes, "edges",
                                                (json_int_t)code->passes[i].edges));
    return passes;
}

/* With --json and no file, text goes into the answer, and an object nowhere. */
static HeddleStatus deliver(Command *command, const Settings *settings, const Plan *plan,
                            const Compiled *code, double compile_ms) {
    bool is_object = settings->emit == EMIT_OBJECT;
    const char *path = settings->output;
    char named[MAX_KERNEL_NAME + sizeof ".co"];
    if (!path && is_object && !command->json && isatty(STDOUT_FILENO)) {
        (void)snprintf(named, sizeof named, "%s.co", code->name);
        path = named;
    }
    if (path || !command->json)
        TRY(write_output(path, code->bytes, code->size));
    if (!command->json) {
        if (path && strcmp(path, "-") != 0)
            note("wrote %s: %s, %zu bytes, in %.1f ms", path, code->name, code->size, compile_ms);
        return HEDDLE_OK;
    }
    char name[HEDDLE_MAX_NAME];
    config_name(&plan->config, name);
    const uint32_t *grid = plan->launches[settings->launch].grid;
    return command_answer(
        command,
        json_pack("{sb sf so ss ss sI s[III] sI sI sI ss*}", "ok", true, "compile_ms", compile_ms,
                  "passes", describe_passes(code), "kernel", code->name, "kernel_name", name,
                  "bytes", (json_int_t)code->size, "grid", (json_int_t)grid[0], (json_int_t)grid[1],
                  (json_int_t)grid[2], "block", (json_int_t)code->block_threads, "launches",
                  (json_int_t)plan->launch_count, "workspace", (json_int_t)plan->workspace_bytes,
                  "text", path || is_object ? NULL : (const char *)code->bytes));
}

static HeddleStatus check_settings(const Command *command, const Settings *settings) {
    if (settings->after && settings->emit != EMIT_DOT && settings->emit != EMIT_GRAPH)
        return fail(HEDDLE_INVALID, "--after needs --emit dot or --emit graph");
    if (command->json && settings->output && strcmp(settings->output, "-") == 0)
        return fail(HEDDLE_INVALID, "--json and -o - both want standard output");
    return HEDDLE_OK;
}

HeddleStatus compile_command(Command *command) {
    Request request = request_defaults();
    Settings settings = {.repeats = 1, .launch = MAIN_LAUNCH};
    OptionGroup groups[] = {{"Options", options, &settings}, REQUEST_GROUPS(&request), {0}};
    TRY(command_parse(command, groups, 0, 0));
    TRY(check_settings(command, &settings));
    Problem problem;
    Machine machine;
    Plan plan;
    TRY(request_problem(&request, &problem));
    TRY(request_machine(&request, &machine));
    TRY(request_plan(&request, &machine, &problem, &plan));
    if (settings.launch == MAIN_LAUNCH)
        settings.launch = (int32_t)plan_main_launch(&plan);
    if ((uint32_t)settings.launch >= plan.launch_count)
        return fail(HEDDLE_INVALID,
                    "the problem takes %u launches, so there is no kernel %d to write",
                    plan.launch_count, settings.launch);

    Compiled code = {0};
    double compile_ms = 0;
    HeddleStatus status = compile_timed(&request, &machine, &plan, &settings, &code, &compile_ms);
    if (status == HEDDLE_OK)
        status = deliver(command, &settings, &plan, &code, compile_ms);
    free(code.bytes);
    return status;
}
