/* heddle select */
#include "cli/session.h"
#include "cli/subcommands.h"
#include "selection/config_name.h"
#include "support/integers.h"

enum { MOST_REASONS_PRINTED = 20 };

typedef struct {
    bool apu;
} SelectOptions;

static const Option select_options[] = {
    {"apu", 0, NULL, set_flag, offsetof(SelectOptions, apu), "the GPU of --arch is an APU"},
    {0},
};

/* The logic of any AMD GPU can be inspected, though Heddle compiles for few of them. */
static HeddleStatus find_gpu(const Request *request, const SelectOptions *options, Gpu *gpu) {
    Machine machine;
    HeddleStatus status = request_machine(request, &machine);
    if (status == HEDDLE_OK)
        *gpu = gpu_of(&machine);
    else if (request->arch && (request->logic_paths.count || request->override_paths.count))
        *gpu = (Gpu){.architecture = request->arch, .cu_count = request->cu_count};
    else
        return fail(status, "%s; for other GPUs, give --logic to inspect", heddle_error_message());
    gpu->is_apu = options->apu;
    return HEDDLE_OK;
}

static void add_reason(void *reasons, const char *message) {
    json_array_append_new(reasons, json_text(message));
}

typedef struct {
    Gpu gpu;
    Choice choice;
    Plan plan;
    json_t *reasons;
} Answer;

static json_t *tile_of(const HeddleConfig *config) {
    return config->tile_m ? json_sprintf("%dx%dx%d", config->tile_m, config->tile_n, config->tile_k)
                          : NULL;
}

static json_t *describe(const Answer *answer, const char *name) {
    const Choice *choice = &answer->choice;
    const HeddleConfig *config = &answer->plan.config;
    bool planned = answer->gpu.target;
    return json_pack(
        "{ss so? so? ss? so? so? so s[ii] si si si si si si so? so? sO}", "source",
        source_name(choice->source), "solution",
        choice->solution >= 0 ? json_integer(choice->solution) : NULL, "tile", tile_of(config),
        "kernel_name", planned ? name : NULL, "file", choice->file ? json_text(choice->file) : NULL,
        "line", choice->file ? json_integer(choice->line) : NULL, "arch",
        json_text(answer->gpu.architecture), "waves", config->waves_m, config->waves_n, "waves_k",
        MAX(config->waves_k, 1), "mfma", config->mfma, "stages", config->stages, "split_k",
        config->split_k, "stream_k", MAX(config->stream_k, 0), "band", MAX(config->band, 0),
        "workspace_bytes", planned ? json_integer((json_int_t)answer->plan.workspace_bytes) : NULL,
        "schedule", choice->schedule ? json_text(choice->schedule) : NULL, "passed_over",
        answer->reasons);
}

static void print_answer(const Answer *answer, const char *name) {
    const Choice *choice = &answer->choice;
    const HeddleConfig *config = &answer->plan.config;
    printf("source       %s", source_name(choice->source));
    if (choice->solution >= 0)
        printf(", solution %d", choice->solution);
    if (choice->file)
        printf(" at %s:%u", choice->file, choice->line);
    printf("\n");
    if (config->tile_m)
        printf("tile         %dx%dx%d\n", config->tile_m, config->tile_n, config->tile_k);
    if (choice->schedule)
        printf("schedule     %s\n", choice->schedule);
    if (answer->gpu.target)
        printf("kernel_name  %s\nworkspace    %llu bytes\n", name,
               (unsigned long long)answer->plan.workspace_bytes);
    else
        printf("kernel_name  none: Heddle does not compile for %s\n", answer->gpu.architecture);
}

static void print_reasons(const json_t *reasons) {
    size_t count = json_array_size(reasons);
    for (size_t i = 0; i < count && i < MOST_REASONS_PRINTED; i++)
        printf("%s\n", json_string_value(json_array_get(reasons, i)));
    if (count > MOST_REASONS_PRINTED)
        printf("and %zu more, which --json lists\n", count - MOST_REASONS_PRINTED);
}

static HeddleStatus choose(const Request *request, KernelSelector *selector, const Problem *problem,
                           Answer *answer) {
    HeddleReporter why = {add_reason, answer->reasons};
    if (!request->schedule)
        return selector_inspect(selector, problem, &answer->gpu, &request->config, &why,
                                &answer->choice, &answer->plan);
    Machine machine;
    Schedules *schedules = NULL;
    TRY(request_machine(request, &machine));
    TRY(request_schedules(request, &schedules));
    KernelQuestion question = {selector, problem, &machine, &request->config, .why = &why};
    return schedules_choose(schedules, &question, &answer->choice, &answer->plan);
}

static HeddleStatus explain(Command *command, const Request *request, KernelSelector *selector,
                            Answer *answer) {
    Problem problem;
    TRY(request_problem(request, &problem));
    TRY(request_load(request, &answer->gpu, selector));
    TRY(choose(request, selector, &problem, answer));
    char name[HEDDLE_MAX_NAME];
    config_name(&answer->plan.config, name);
    if (command->json)
        return command_answer(command, describe(answer, name));
    print_answer(answer, name);
    return HEDDLE_OK;
}

HeddleStatus select_command(Command *command) {
    Request request = request_defaults();
    SelectOptions options = {0};
    TRY(command_parse(
        command,
        (OptionGroup[]){{"Options", select_options, &options}, REQUEST_GROUPS(&request), {0}}, 0,
        0));
    Answer answer = {0};
    TRY(find_gpu(&request, &options, &answer.gpu));
    KernelSelector *selector = selector_create();
    answer.reasons = json_array();
    HeddleStatus status = selector && answer.reasons
                              ? explain(command, &request, selector, &answer)
                              : fail(HEDDLE_NO_MEMORY, "no memory to select a kernel");
    if (!command->json)
        print_reasons(answer.reasons);
    json_decref(answer.reasons);
    selector_destroy(selector);
    return status;
}
