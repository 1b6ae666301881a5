/* heddle schedule */
#include "cli/session.h"
#include "cli/subcommands.h"
#include "runtime/schedules/file.h"

#include <stdlib.h>
#include <string.h>

/* After a failure the object is NULL, which command_answer reports. */
static void merge(json_t **object, json_t *more) {
    if (json_object_update_new(*object, more) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

static void merge_entry(json_t **object, const char *prefix, HeddleScheduleEntry entry) {
    if (entry.stream)
        merge(object, json_pack("{s+ss+is+i}", prefix, "stream", entry.stream, prefix, "index",
                                entry.index, prefix, "slot", entry.slot));
}

static json_t *json_report(const HeddleScheduleReport *report, bool valid) {
    json_t *notes = json_array();
    for (size_t i = 0; i < report->note_count; i++)
        json_push(&notes, json_text(report->notes[i]));
    json_t *object = json_pack("{sbssso}", "ok", valid, "verdict", report->verdict, "notes", notes);
    if (valid)
        return object;
    merge_entry(&object, "", report->subject);
    merge_entry(&object, "other_", report->other);
    merge_entry(&object, "limit_", report->done);
    merge_entry(&object, "wanted_", report->wanted);
    if (report->needed)
        merge(&object, json_pack("{sisi}", "needed", report->needed, "passed", report->passed));
    json_t *legal = json_array();
    for (size_t i = 0; i < report->legal_slot_count; i++)
        json_push(&legal, json_integer(report->legal_slots[i]));
    merge(&object,
          json_pack("{sosbsisssissss}", "legal_slots", legal, "others_must_move",
                    report->others_must_move, "code_path", report->code_path, "loop", report->loop,
                    "line", report->line, "message", report->message, "picture", report->picture));
    return object;
}

static HeddleStatus print_report(Command *command, const char *path,
                                 const HeddleScheduleReport *report, bool valid) {
    if (command->json)
        return command_answer(command, json_report(report, valid));
    if (valid)
        printf("%s: valid\n", path);
    else
        printf("%s:%d: %s\n%s", path, report->line, report->message, report->picture);
    for (size_t i = 0; i < report->note_count; i++)
        printf("Note: %s\n", report->notes[i]);
    (void)fflush(stdout); /* the failure follows, on standard error */
    return HEDDLE_OK;
}

static HeddleStatus check_file(Command *command, const char *path) {
    HeddleScheduleReport *report;
    HeddleStatus verdict = heddle_schedule_check_file(path, &report);
    if (!report)
        return verdict;
    HeddleStatus status = print_report(command, path, report, verdict == HEDDLE_OK);
    heddle_schedule_report_free(report);
    TRY(status);
    return verdict == HEDDLE_OK ? HEDDLE_OK : fail(verdict, "the schedule is invalid");
}

static HeddleStatus dump(Command *command, const Request *request, const char *output) {
    Problem problem;
    Machine machine;
    Plan plan;
    CompileOptions how;
    char *text;
    TRY(request_problem(request, &problem));
    TRY(request_machine(request, &machine));
    TRY(request_plan(request, &machine, &problem, &plan));
    TRY(request_compile_options(request, &how));
    if (command->json && output && strcmp(output, "-") == 0)
        return fail(HEDDLE_INVALID, "--json and -o - both want standard output");
    TRY(schedule_dump(machine.target, &problem, &plan, &how, &text));
    HeddleStatus status =
        output || !command->json ? write_output(output, text, strlen(text)) : HEDDLE_OK;
    if (status == HEDDLE_OK && command->json)
        status = command_answer(command, json_pack("{sbss}", "ok", true, "text", text));
    free(text);
    return status;
}

HeddleStatus schedule_command(Command *command) {
    static const Option options[] = {
        {"output", 'o', "FILE", set_string, 0, "for the dump [standard output]"}, {0}};
    const char *output = NULL;
    Request request = request_defaults();
    OptionGroup groups[] = {{"Options", options, (void *)&output}, REQUEST_GROUPS(&request), {0}};
    TRY(command_parse(command, groups, 1, 2));
    const char *action = command->operands.at[0], *path = command->operands.at[1];
    if (strcmp(action, "dump") == 0 && !path)
        return dump(command, &request, output);
    if (strcmp(action, "check") == 0 && path) {
        if (request.config.tile_m || request.gemm.m != request_defaults().gemm.m)
            note("check judges the file on the kernel that it names, whatever the options; "
                 "`heddle compile --schedule` judges it on another");
        return check_file(command, path);
    }
    return fail(HEDDLE_INVALID,
                "expected 'heddle schedule check FILE' or 'heddle schedule dump PROBLEM KERNEL'");
}
