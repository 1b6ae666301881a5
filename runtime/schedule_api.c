/* The schedule checker's calls in heddle/tools.h. */
#include "codegen/schedule/schedule.h"
#include "codegen/schedule/tensilelite/check.h"
#include "support/yaml_checks.h"

#include <stdlib.h>

/* The report comes first, so that its address is the job's. */
typedef struct {
    HeddleScheduleReport report;
    Arena arena;
    const char *name, *text; /* with no text, the name is a path */
    size_t size;
    bool valid;
} CheckJob;

static void check(void *context) {
    static const char *const formats[] = {"tensilelite", NULL};
    CheckJob *job = context;
    Yaml yaml = job->text ? yaml_from_text(&job->arena, job->name, job->text, job->size)
                          : yaml_from_file(&job->arena, job->name);
    const YamlNode *format = yaml_find(yaml_map(&yaml, yaml.root, "a schedule file"), "format");
    yaml_check_version(&yaml, yaml.root, SCHEDULE_VERSION);
    if (format)
        (void)yaml_choice(&yaml, format, "format", formats);
    job->report =
        (HeddleScheduleReport){.verdict = "valid", .loop = "", .message = "", .picture = ""};
    job->valid = tensilelite_check(&yaml, &job->report);
}

static HeddleStatus run_check(CheckJob request, HeddleScheduleReport **out) {
    *out = NULL;
    CheckJob *job = malloc(sizeof *job);
    if (!job)
        return fail(HEDDLE_NO_MEMORY, "out of memory for a schedule's report");
    *job = request;
    HeddleStatus status = arena_run(&job->arena, check, job);
    if (status != HEDDLE_OK) {
        heddle_schedule_report_free(&job->report);
        return status;
    }
    *out = &job->report;
    return job->valid ? HEDDLE_OK
                      : fail(HEDDLE_FINDING, "%s:%d: %s", job->name, job->report.line,
                             job->report.message);
}

HeddleStatus heddle_schedule_check_file(const char *path, HeddleScheduleReport **out) {
    REQUIRE(path && out);
    return run_check((CheckJob){.name = path}, out);
}

HeddleStatus heddle_schedule_check_text(const char *text, size_t size, HeddleScheduleReport **out) {
    REQUIRE(text && out);
    return run_check((CheckJob){.name = "<text>", .text = text, .size = size}, out);
}

void heddle_schedule_report_free(HeddleScheduleReport *report) {
    CheckJob *job = (CheckJob *)report;
    if (job)
        arena_free(&job->arena);
    free(job);
}
