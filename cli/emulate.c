/* heddle emulate */
#include "cli/launch_options.h"
#include "cli/subcommands.h"
#include "support/integers.h"

#include <stdio.h>
#include <string.h>

enum { MAX_PRINTED = 40 };

typedef struct {
    int32_t threads;
    int64_t instruction_limit;
    bool reverse_order;
} Emulation;

#define AT(field) offsetof(Emulation, field)
static const Option emulation_options[] = {
    {"threads", 0, "N", set_count, AT(threads), "host threads (default: one for each core)"},
    {"instruction-limit", 0, "N", set_size, AT(instruction_limit),
     "a workgroup that runs more has run away (default: 2^26 that reach no new memory)"},
    {"reverse", 0, NULL, set_flag, AT(reverse_order),
     "run the last workgroup and the last wave first"},
    {0}};

static json_t *findings_json(const HeddleEmuFinding *findings, size_t count) {
    json_t *list = json_array();
    for (const HeddleEmuFinding *finding = findings; list && finding < findings + count;
         finding++) {
        json_t *counterpart = finding->counterpart == HEDDLE_NO_COUNTERPART
                                  ? json_null()
                                  : json_integer((json_int_t)finding->counterpart);
        if (json_array_append_new(list,
                                  json_pack("{ss sI so so}", "kind", finding->kind, "address",
                                            (json_int_t)finding->address, "counterpart",
                                            counterpart, "message", json_text(finding->message)))) {
            json_decref(list);
            list = NULL;
        }
    }
    return list;
}

static void print_findings(const char *label, const HeddleEmuFinding *findings, size_t count) {
    for (size_t i = 0; i < MIN(count, MAX_PRINTED); i++)
        printf("%s: %s: %s\n", label, findings[i].kind, findings[i].message);
    if (count > MAX_PRINTED)
        printf("and %zu more; --json lists them all\n", count - MAX_PRINTED);
}

static HeddleStatus print_report(Command *command, const HeddleEmuReport *report) {
    if (command->json)
        return command_answer(
            command, json_pack("{so so sI}", "findings",
                               findings_json(report->findings, report->finding_count), "warnings",
                               findings_json(report->warnings, report->warning_count),
                               "instructions", (json_int_t)report->instructions));
    print_findings("finding", report->findings, report->finding_count);
    print_findings("warning", report->warnings, report->warning_count);
    printf("emulated %lu instructions; findings: %zu, warnings: %zu\n", report->instructions,
           report->finding_count, report->warning_count);
    return HEDDLE_OK;
}

/* Arguments left out are zero, which is fine until the kernel follows one. */
static HeddleStatus check_pointers(const PreparedLaunch *prepared, const HeddleEmuReport *report) {
    const HeddleEmuArgument *missing = prepared->missing_pointer;
    for (size_t i = 0; missing && i < report->finding_count; i++)
        if (!strcmp(report->findings[i].kind, "null-pointer"))
            return fail(HEDDLE_INVALID,
                        "an --arg is missing: none gives argument %td, a pointer, and %s",
                        missing - heddle_emu_kernel_info(prepared->launch.kernel)->arguments + 1,
                        report->findings[i].message);
    return HEDDLE_OK;
}

static HeddleStatus emulate(Command *command, PreparedLaunch *prepared, HeddleEmuReport *report) {
    HeddleStatus status = heddle_emu_launch(&prepared->launch, report);
    if (status != HEDDLE_OK && status != HEDDLE_FINDING)
        return status;
    TRY(check_pointers(prepared, report));
    VEC_EACH (output, prepared->outputs)
        TRY(write_output(output->path, output->start, output->bytes));
    TRY(print_report(command, report));
    return status == HEDDLE_OK ? HEDDLE_OK
                               : fail(HEDDLE_FINDING, "the kernel could go wrong on the chip");
}

HeddleStatus emulate_command(Command *command) {
    LaunchOptions options = {0};
    Emulation emulation = {0};
    TRY(command_parse(command,
                      (OptionGroup[]){{"Launch", launch_options, &options},
                                      {"Emulation", emulation_options, &emulation},
                                      {0}},
                      1, 1));
    PreparedLaunch prepared;
    HeddleEmuReport report = {0};
    HeddleStatus status = launch_prepare(command->operands.at[0], &options, true, &prepared);
    prepared.launch.threads = (uint32_t)emulation.threads;
    prepared.launch.instruction_limit = (uint64_t)emulation.instruction_limit;
    prepared.launch.reverse_order = emulation.reverse_order;
    if (status == HEDDLE_OK)
        status = emulate(command, &prepared, &report);
    heddle_emu_report_free(&report);
    launch_close(&prepared);
    return status;
}
