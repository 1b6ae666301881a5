/* heddle schedule */
#include "cli/subcommands.h"
#include "heddle/tools.h"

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

HeddleStatus schedule_command(Command *command) {
    TRY(command_parse(command, (OptionGroup[]){{0}}, 2, 2));
    const char *action = command->operands.at[0];
    if (strcmp(action, "check") != 0)
        return fail(HEDDLE_INVALID, "unknown action '%s'; try 'heddle schedule check FILE'",
                    action);
    return check_file(command, command->operands.at[1]);
}
