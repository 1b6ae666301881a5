/* heddle estimate */
#include "cli/estimate_report.h"
#include "cli/launch_options.h"
#include "cli/session.h"
#include "cli/subcommands.h"
#include "selection/config_name.h"

#include <string.h>

typedef struct {
    bool every_instruction;
    const char *timeline;
    int64_t instruction_limit;
} Settings;

static const Option options[] = {
    {"instructions", 0, NULL, set_flag, offsetof(Settings, every_instruction),
     "list the cycles of every instruction, not only the costliest"},
    {"timeline", 0, "FILE", set_string, offsetof(Settings, timeline),
     "write a timeline of one CU, for Perfetto"},
    {"instruction-limit", 0, "N", set_size, offsetof(Settings, instruction_limit),
     "a workgroup of OBJECT that runs more has run away [2^26]"},
    {0},
};

static HeddleStatus deliver(Command *command, const Settings *settings, const char *kernel,
                            const PlanEstimate *estimate) {
    if (settings->timeline)
        TRY(write_timeline(estimate, settings->timeline));
    if (command->json)
        return command_answer(command,
                              estimate_json(kernel, estimate, settings->every_instruction));
    print_estimate(kernel, estimate, settings->every_instruction);
    return HEDDLE_OK;
}

static HeddleStatus estimate_problem(Command *command, const Settings *settings,
                                     const Request *request, PlanEstimate *estimate) {
    Problem problem;
    Machine machine;
    Plan plan;
    CompileOptions how;
    TRY(request_problem(request, &problem));
    TRY(request_machine(request, &machine));
    TRY(request_plan(request, &machine, &problem, &plan));
    TRY(request_compile_options(request, &how));
    TrialOptions data;
    TRY(request_trial_options(request, &data));
    TRY(estimate_with_indices(&problem, &machine, &plan, &data.indices, &how, settings->timeline,
                              estimate));
    char name[HEDDLE_MAX_NAME];
    config_name(&plan.config, name);
    return deliver(command, settings, name, estimate);
}

static HeddleStatus estimate_object(Command *command, const Settings *settings, uint32_t cu_count,
                                    PreparedLaunch *prepared, PlanEstimate *estimate) {
    prepared->launch.instruction_limit = (uint64_t)settings->instruction_limit;
    HeddleEstimateOptions how = {.cu_count = cu_count, .timeline = settings->timeline};
    TRY(plan_estimate_add(estimate, &prepared->launch, &how));
    const HeddleEmuKernelInfo *info = heddle_emu_kernel_info(prepared->launch.kernel);
    if (prepared->missing_pointer && estimate->launches[0].follows_null)
        return fail(HEDDLE_INVALID,
                    "an --arg is missing: the kernel follows a null pointer, and none gives "
                    "argument %td; zero:BYTES stands for a tensor",
                    prepared->missing_pointer - info->arguments + 1);
    return deliver(command, settings, info->name, estimate);
}

HeddleStatus estimate_command(Command *command) {
    Settings settings = {0};
    LaunchOptions launch = {0};
    Request request = request_defaults();
    OptionGroup groups[] = {{"Options", options, &settings},
                            {"With OBJECT", launch_options, &launch},
                            REQUEST_GROUPS(&request),
                            {0}};
    TRY(command_parse(command, groups, 0, 1));
    const char *object = command->operands.at[0];
    if (!object && (launch.kernel || launch.grid[0] || launch.block[0] || launch.arguments.count))
        return fail(HEDDLE_INVALID, "--kernel, --grid, --block and --arg need an OBJECT");
    if (settings.timeline && strcmp(settings.timeline, "-") == 0)
        return fail(HEDDLE_INVALID, "--timeline needs a file; the estimate takes standard output");

    PlanEstimate estimate = {0};
    PreparedLaunch prepared = {0};
    HeddleStatus status = object ? launch_prepare(object, &launch, false, &prepared)
                                 : estimate_problem(command, &settings, &request, &estimate);
    if (object && status == HEDDLE_OK)
        status = estimate_object(command, &settings, request.cu_count, &prepared, &estimate);
    plan_estimate_free(&estimate);
    launch_close(&prepared);
    return status;
}
