#include "runtime/schedules/file.h"

#include "gemm/blocks.h"
#include "schedules/schedule.h"
#include "schedules/tensilelite/check.h"
#include "support/file.h"
#include "support/yaml_checks.h"

#include <stdlib.h>
#include <string.h>

/* Ours is judged by compiling with it, which also shows whether the registers suffice. */
static void judge_ours(ScheduleReview *review, const Yaml *yaml) {
    static const char *const keys[] = {"format",       "version",  "kernel",      "problem",
                                       "numCodePaths", "numMfma",  "mfmaReorder", "optSchedule",
                                       "syncCode",     "snopCode", "prioCode",    "slotOrder",
                                       "instructions", NULL};
    yaml_check_keys(yaml, yaml->root, keys);
    schedule_kernel_read(yaml, &review->kernel);
    const Plan *plan = &review->kernel.plan;
    CompileOptions options = {EMIT_ASSEMBLY, .schedule = &review->file, .report = &review->report};
    Compiled code;
    HeddleStatus status = compile_in_graph(
        &review->graph, &plan->launches[plan_main_launch(plan)].kernel, &options, &code);
    if (status != HEDDLE_OK)
        arena_escape(yaml->arena, status);
    free(code.bytes);
}

static void judge(void *context) {
    static const char *const formats[] = {"heddle", "tensilelite", NULL};
    ScheduleReview *review = context;
    Arena *arena = &review->graph.arena;
    ScheduleText *file = &review->file;
    if (!file->text)
        file->text = file_read(arena, file->name, MAX_SCHEDULE_BYTES, &file->size);
    Yaml yaml = yaml_from_text(arena, file->name, file->text, file->size);
    const YamlNode *format = yaml_find(yaml_map(&yaml, yaml.root, "a schedule file"), "format");
    if (!format && yaml_find(yaml_find(yaml.root, "kernel"), "a_type"))
        yaml_fail(&yaml, yaml.root, "'format: heddle' is missing");
    review->is_ours = format && yaml_choice(&yaml, format, "format", formats) == 0;
    yaml_check_version(&yaml, yaml.root, review->is_ours ? SCHEDULE_VERSION : 1);
    if (review->is_ours)
        judge_ours(review, &yaml);
    else if (!tensilelite_check(&yaml, &review->report))
        arena_fail(arena, HEDDLE_FINDING, "%s:%d: %s", file->name, review->report.line,
                   review->report.message);
}

HeddleStatus schedule_review(ScheduleText file, ScheduleReview **out) {
    ScheduleReview *review = *out = malloc(sizeof *review);
    if (!review)
        return fail(HEDDLE_NO_MEMORY, "out of memory for a schedule's report");
    *review = (ScheduleReview){{.verdict = "valid", .loop = "", .message = "", .picture = ""},
                               .file = file};
    graph_init(&review->graph);
    HeddleStatus status = arena_run(&review->graph.arena, judge, review);
    if (status != HEDDLE_OK && status != HEDDLE_FINDING) {
        schedule_review_free(review);
        *out = NULL;
    }
    return status;
}

void schedule_review_free(ScheduleReview *review) {
    if (review)
        arena_free(&review->graph.arena);
    free(review);
}

typedef struct {
    const Target *target;
    const Problem *problem;
    const Plan *plan;
    const char *streams;
    Text text;
} Dump;

static void write_dump(void *context) {
    Dump *dump = context;
    schedule_kernel_write(&dump->text, dump->target, &dump->problem->gemm, dump->plan);
    text_add(&dump->text, dump->streams);
}

HeddleStatus schedule_dump(const Target *target, const Problem *problem, const Plan *plan,
                           const CompileOptions *options, char **text) {
    *text = NULL;
    if (!plan->launch_count || !problem->gemm.k)
        return fail(HEDDLE_INVALID, "the problem multiplies nothing, so it has no main loop");
    if (gemm_is_quantised(&problem->gemm))
        return fail(HEDDLE_UNSUPPORTED,
                    "a GEMM with blockwise scales or widened weights takes no custom schedule");
    if (plan->config.stages == 1 && target->id == TARGET_GFX950)
        return fail(HEDDLE_UNSUPPORTED, "a custom schedule needs at least 2 stages; ask for them");
    CompileOptions how = *options;
    Compiled code;
    how.emit = EMIT_SCHEDULE;
    TRY(compile_gemm(&plan->launches[plan_main_launch(plan)].kernel, &how, &code));
    Arena arena = {0};
    Dump dump = {target, problem, plan, code.bytes, .text.arena = &arena};
    HeddleStatus status = arena_run(&arena, write_dump, &dump);
    if (status == HEDDLE_OK && !(*text = strdup(text_string(&dump.text))))
        status = fail(HEDDLE_NO_MEMORY, "out of memory for a schedule");
    arena_free(&arena);
    free(code.bytes);
    return status;
}
