/* heddle bench */
#include "cli/subcommands.h"
#include "cli/testbed.h"
#include "selection/config_name.h"
#include "support/integers.h"

#include <string.h>

typedef struct {
    double total_us;
    int name_width;
} Table;

static HeddleStatus start(Testbed *testbed) {
    Table *table = testbed->user;
    VEC_EACH (task, testbed->workload.tasks)
        table->name_width =
            MAX(table->name_width, (int)strlen(task_name(&testbed->workload, *task)));
    if (!testbed->command->json)
        printf("%-*s %8s %12s %9s %8s %10s  %-8s  kernel_name\n", table->name_width, "problem",
               "calls", testbed->measures ? "measured us" : "modelled us", "TFLOP/s", "GB/s",
               "workspace", "source");
    return HEDDLE_OK;
}

static HeddleStatus bench_task(Testbed *testbed, const Task *task) {
    Timing timing;
    TRY(testbed_time(testbed, task, &task->config, 1, &timing));
    const char *checked = NULL;
    if (task->verify)
        TRY(testbed_check(testbed, task, &timing.config, &checked));
    Table *table = testbed->user;
    table->total_us += timing.microseconds * (double)task->calls;

    json_t *result = testbed_result(testbed, task, &timing);
    json_object_set_new(result, "source", json_string(source_name(timing.source)));
    json_object_set_new(result, "checked", checked ? json_string(checked) : json_null());
    json_array_append_new(testbed->results, result);
    json_object_set_new(testbed->answer, "total_us", json_real(table->total_us));
    if (testbed->command->json)
        return HEDDLE_OK;
    char name[HEDDLE_MAX_NAME];
    config_name(&timing.config, name);
    progress_erase();
    printf("%-*s %8lld %12.2f %9.1f %8.0f %10llu  %-8s  %s%s%s\n", table->name_width,
           task_name(&testbed->workload, task), (long long)task->calls, timing.microseconds,
           timing.gflops / 1e3, timing.gb_per_s, (unsigned long long)timing.workspace_bytes,
           source_name(timing.source), name, checked ? "  correct at " : "",
           checked ? checked : "");
    (void)fflush(stdout);
    return HEDDLE_OK;
}

HeddleStatus bench_command(Command *command) {
    Table table = {0};
    Testbed testbed = {.command = command,
                       .request = request_defaults(),
                       .start = start,
                       .work = bench_task,
                       .user = &table};
    TRY(testbed_parse(&testbed, (OptionGroup){0}));
    HeddleStatus status = testbed_run(&testbed);
    if (testbed.log && table.total_us > 0 && !command->json)
        printf("%-*s %21.2f\n", table.name_width, "all calls", table.total_us);
    return status;
}
