/* heddle bench */
#include "cli/subcommands.h"
#include "cli/testbed.h"
#include "selection/config_name.h"

/* A row of an override file is timed with the kernel that it names, if that is ours. */
static HeddleStatus start(Testbed *testbed) {
    const Workload *workload = &testbed->workload;
    for (uint32_t i = 0; i < workload->overrides.rows.count; i++) {
        const char *name = workload->overrides.rows.at[i].kernel_name;
        if (workload->task_of_row[i] && name && is_config_name(name))
            TRY(config_from_name(name, &workload->task_of_row[i]->config));
    }
    if (testbed->request.rotating_mib)
        note("--rotating is ignored: every launch uses the same operands");
    if (!testbed->command->json)
        printf("%-46s %8s %12s %9s  %-8s  kernel_name\n", "problem", "calls",
               testbed->measures ? "measured us" : "modelled us", "TFLOP/s", "source");
    return HEDDLE_OK;
}

static HeddleStatus bench_task(Testbed *testbed, const Task *task) {
    Timing timing;
    TRY(testbed_time(testbed, task, &task->config, 1, &timing));
    const char *checked = NULL;
    if (task->verify)
        TRY(testbed_check(testbed, task, &timing.config, &checked));
    double *total_us = testbed->user;
    *total_us += timing.microseconds * (double)task->calls;

    json_t *result = testbed_result(testbed, task, &timing);
    json_object_set_new(result, "source", json_string(source_name(timing.source)));
    json_object_set_new(result, "checked", checked ? json_string(checked) : json_null());
    json_array_append_new(testbed->results, result);
    json_object_set_new(testbed->answer, "total_us", json_real(*total_us));
    if (testbed->command->json)
        return HEDDLE_OK;
    char name[HEDDLE_MAX_NAME];
    config_name(&timing.config, name);
    printf("%-46s %8lld %12.2f %9.1f  %-8s  %s%s%s\n", task_name(&testbed->arena, task),
           (long long)task->calls, timing.microseconds, timing.gflops / 1e3,
           source_name(timing.source), name, checked ? "  correct at " : "",
           checked ? checked : "");
    (void)fflush(stdout);
    return HEDDLE_OK;
}

HeddleStatus bench_command(Command *command) {
    double total_us = 0;
    Testbed testbed = {.command = command,
                       .request = request_defaults(),
                       .start = start,
                       .work = bench_task,
                       .user = &total_us};
    TRY(testbed_parse(&testbed, (OptionGroup){0}));
    HeddleStatus status = testbed_run(&testbed);
    if (testbed.log && total_us > 0 && !command->json)
        printf("%-55s %12.2f\n", "all calls", total_us);
    return status;
}
