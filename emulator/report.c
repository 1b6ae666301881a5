/* Collects findings, so that the report is the same however workgroups were dealt to threads. */
#include "emulator/checks.h"

#include "support/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct Finding {
    Finding *next; /* at the same instruction */
    FindingKind kind;
    const EmuInstruction *in, *counterpart;
    uint64_t turn; /* of its workgroup */
    const char *message;
};

static const char *const kind_names[] = {[FINDING_WAITCNT] = "waitcnt",
                                         [FINDING_LDS_RACE] = "lds-race",
                                         [FINDING_HAZARD] = "hazard",
                                         [FINDING_UNWRITTEN] = "unwritten",
                                         [FINDING_UNWRITTEN_LDS] = "unwritten",
                                         [FINDING_OUT_OF_BOUNDS] = "out-of-bounds",
                                         [FINDING_NULL_POINTER] = "null-pointer",
                                         [FINDING_REGISTER_LIMIT] = "register-limit",
                                         [FINDING_LDS_LIMIT] = "lds-limit",
                                         [FINDING_GLOBAL_RACE] = "global-race",
                                         [FINDING_DEADLOCK] = "deadlock",
                                         [FINDING_RUNAWAY] = "runaway",
                                         [FINDING_ILLEGAL] = "illegal",
                                         [WARNING_HAZARD] = "hazard",
                                         [WARNING_UNCONFIRMED] = "unconfirmed"};

RegisterName register_name(int reg) {
    static const char *const specials[REG_V0] = {[REG_VCC] = "vcc_lo",
                                                 "vcc_hi",
                                                 [REG_M0] = "m0",
                                                 [REG_EXEC] = "exec_lo",
                                                 "exec_hi",
                                                 "scc",
                                                 "vccz",
                                                 "execz"};
    RegisterName name;
    if (is_vector_register(reg))
        (void)snprintf(name.text, sizeof name.text, "%c%d", reg < REG_A0 ? 'v' : 'a',
                       (reg - REG_V0) % 256);
    else if (specials[reg])
        (void)snprintf(name.text, sizeof name.text, "%s", specials[reg]);
    else
        (void)snprintf(name.text, sizeof name.text, "s%d", (uint8_t)reg);
    return name;
}

void emu_unsupported(const EmuWave *wave, const EmuInstruction *in, const char *why) {
    arena_fail(&wave->workgroup->worker->arena, HEDDLE_UNSUPPORTED, "0x%lx `%s`: %s", in->address,
               in->text, why);
}

void emu_finding(const EmuWave *wave, FindingKind kind, const EmuInstruction *in,
                 const EmuInstruction *counterpart, const char *format, ...) {
    EmuWorker *worker = wave->workgroup->worker;
    if (!worker->findings || wave->probing)
        return;
    for (const Finding *known = worker->findings[in->index]; known; known = known->next)
        if (known->kind == kind && known->counterpart == counterpart)
            return;
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);

    Text message = {.arena = &worker->arena};
    text_printf(&message, "0x%lx `%s`: %s", in->address, in->text, what);
    if (counterpart)
        text_printf(&message, " 0x%lx `%s`", counterpart->address, counterpart->text);
    if (kind != FINDING_GLOBAL_RACE)
        text_printf(&message, " (workgroup %lu, wave %u)", wave->workgroup->id, wave->id);
    Finding finding = {worker->findings[in->index],
                       kind,
                       &wave->kernel->code[in->index],
                       counterpart,
                       turn_of(worker->run, wave->workgroup->id),
                       text_string(&message)};
    worker->findings[in->index] = arena_copy(&worker->arena, &finding, 1, sizeof finding);
}

static uint64_t counterpart_address(const Finding *finding) {
    return finding->counterpart ? finding->counterpart->address : HEDDLE_NO_COUNTERPART;
}

static int compare_numbers(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

static int compare_faults(const Finding *left, const Finding *right) {
    int order = compare_numbers(left->in->address, right->in->address);
    order = order ? order : compare_numbers(left->kind, right->kind);
    return order ? order : compare_numbers(counterpart_address(left), counterpart_address(right));
}

static int compare_findings(const void *left, const void *right) {
    const Finding *first = left, *second = right;
    int order = compare_faults(first, second);
    return order ? order : compare_numbers(first->turn, second->turn);
}

/* Counts them, and copies them unless `all` is NULL. */
static size_t gather(const EmuWorker *const *workers, size_t worker_count, uint64_t last_turn,
                     Finding *all) {
    size_t count = 0;
    for (size_t w = 0; w < worker_count; w++)
        for (uint32_t i = 0; workers[w]->findings && i < workers[w]->run->kernel->code_count; i++)
            for (const Finding *finding = workers[w]->findings[i]; finding;
                 finding = finding->next) {
                if (finding->turn > last_turn)
                    continue;
                if (all)
                    all[count] = *finding;
                count++;
            }
    return count;
}

static void fill_report(const Finding *all, size_t count, HeddleEmuReport *report) {
    /* Whether a racing read meets unwritten bytes depends on which wave ran first. */
    bool lds_races = false;
    for (size_t i = 0; i < count; i++)
        lds_races |= all[i].kind == FINDING_LDS_RACE;
    for (size_t i = 0; i < count; i++) {
        const Finding *finding = &all[i];
        if ((i && !compare_faults(finding, finding - 1)) ||
            (lds_races && finding->kind == FINDING_UNWRITTEN_LDS))
            continue;
        HeddleEmuFinding *out = finding->kind >= WARNING_HAZARD
                                    ? &report->warnings[report->warning_count++]
                                    : &report->findings[report->finding_count++];
        out->kind = kind_names[finding->kind];
        out->address = finding->in->address;
        out->counterpart = counterpart_address(finding);
        (void)snprintf(out->message, sizeof out->message, "%s", finding->message);
    }
}

HeddleStatus emu_report(const EmuWorker *const *workers, size_t worker_count, uint64_t last_turn,
                        HeddleEmuReport *report) {
    for (size_t w = 0; w < worker_count; w++)
        report->instructions += workers[w]->instructions;
    size_t count = gather(workers, worker_count, last_turn, NULL);
    if (!count)
        return HEDDLE_OK;
    Finding *all = calloc(count, sizeof *all);
    report->findings = calloc(count, sizeof *report->findings);
    report->warnings = calloc(count, sizeof *report->warnings);
    if (!all || !report->findings || !report->warnings) {
        free(all);
        return fail(HEDDLE_NO_MEMORY, "out of memory for %zu findings", count);
    }
    gather(workers, worker_count, last_turn, all);
    qsort(all, count, sizeof *all, compare_findings);
    fill_report(all, count, report);
    free(all);
    if (!report->finding_count)
        return HEDDLE_OK;
    return fail(HEDDLE_FINDING, "the emulator has %zu finding%s; the first is %s: %s",
                report->finding_count, report->finding_count == 1 ? "" : "s",
                report->findings[0].kind, report->findings[0].message);
}

void heddle_emu_report_free(HeddleEmuReport *report) {
    free(report->findings);
    free(report->warnings);
    *report = (HeddleEmuReport){0};
}
