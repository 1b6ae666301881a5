#include "schedules/verdict.h"

#include "schedules/moves.h"
#include "schedules/paths.h"
#include "schedules/picture.h"
#include "support/integers.h"

static HeddleScheduleEntry entry_of(const Timeline *timeline, uint32_t event) {
    if (event == NO_EVENT)
        return (HeddleScheduleEntry){0};
    const Event *at = &timeline->events.at[event];
    const Stream *stream = schedule_stream_of(timeline->schedule, at->op);
    return (HeddleScheduleEntry){stream->name, (int32_t)(at->op - stream->first_op), at->slot};
}

/* The words for packs are TensileLite's, which experts know and scripts match. */
static void add_sentence(Text *text, const Timeline *timeline, const Fault *fault,
                         const HeddleScheduleReport *report) {
    const Event *events = timeline->events.at;
    const char *other = report->other.stream;
    const char *copy =
        events[fault->other].copy > events[fault->subject].copy ? " of the next iteration" : "";
    int other_slot = report->other.slot, done_slot = report->done.slot;
    text_printf(text, "%s @ idx=%d ", report->subject.stream, report->subject.slot);
    switch (fault->kind) {
    case FAULT_NONE: break;
    case FAULT_OUT_OF_ORDER:
        text_printf(text,
                    "is out of order: it is listed after %s @ idx=%d, and slots must not fall.",
                    other, other_slot);
        break;
    case FAULT_INSIDE_RUN:
        text_printf(text, "overwrites SCC, which %s needs from idx=%d to idx=%d.", other,
                    other_slot, events[fault->to].slot);
        break;
    case FAULT_TOO_EARLY:
        if (report->done.stream)
            text_printf(
                text,
                "issued too early, must be issued after idx=%d (because of %s issued @ idx=%d).",
                done_slot, other, other_slot);
        else
            text_printf(text, "issued too early: it needs %s @ idx=%d, which is never waited for.",
                        other, other_slot);
        break;
    case FAULT_NEVER_WAITED:
        text_printf(text, "is never waited for, but %s @ idx=%d%s needs it.", other, other_slot,
                    copy);
        break;
    case FAULT_WAITED_TOO_LATE:
        text_printf(text,
                    "is waited for too late: %s @ idx=%d%s needs it, but the first wait that "
                    "completes it is @ idx=%d in %s.",
                    other, other_slot, copy, done_slot,
                    timeline->graph->copies[events[events[fault->from].done].copy].name);
        break;
    case FAULT_MISSING_BARRIER:
        text_printf(text,
                    fault->subject == fault->to
                        ? "needs a barrier between it and idx=%d, where %s @ idx=%d%s is done."
                        : "needs a barrier between idx=%d, where it is done, and %s @ idx=%d%s.",
                    done_slot, other, other_slot, copy);
        break;
    case FAULT_TOO_LATE:
        text_printf(text, "issued too late, must be issued before %s @ idx=%d.", other, other_slot);
        break;
    case FAULT_GAP_TOO_SMALL:
        text_printf(text,
                    "has too little gap between it and %s @ idx=%d. Expected at least %d "
                    "quad-cycles but only %d passed.",
                    other, other_slot, report->needed, report->passed);
        break;
    case FAULT_WRONG_INTERLEAVING:
        text_printf(text,
                    "has wrong interleaving. Should have been followed by %s @ idx=%d but was "
                    "followed by %s @ idx=%d.",
                    report->wanted.stream, report->wanted.slot, other, other_slot);
        break;
    }
}

static void add_legal_slots(Text *text, const HeddleScheduleReport *report) {
    const int32_t *slots = report->legal_slots;
    size_t count = report->legal_slot_count;
    text_printf(text,
                count ? "Legal slots for %s[%d]: "
                      : "No slot suits %s[%d] until something else changes",
                report->subject.stream, report->subject.index);
    for (size_t first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && slots[last + 1] == slots[last] + 1)
            last++;
        text_printf(text, "%s%d", first ? ", " : "", slots[first]);
        if (last > first)
            text_printf(text, " to %d", slots[last]);
    }
    text_add(text,
             count && report->others_must_move ? "; what depends on it must move too.\n" : ".\n");
}

static void describe(const Timeline *timeline, const Fault *fault, HeddleScheduleReport *report) {
    static const char *const names[] = {
#define X(id, name) name,
        FAULT_KINDS(X)
#undef X
    };
    const Event *subject = &timeline->events.at[fault->subject];
    report->verdict = names[fault->kind];
    report->loop = timeline->graph->copies[subject->copy].name;
    report->subject = entry_of(timeline, fault->subject);
    report->other = entry_of(timeline, fault->other);
    report->done = entry_of(timeline, fault_done_event(timeline, fault));
    if (fault->kind == FAULT_WRONG_INTERLEAVING)
        report->wanted = entry_of(timeline, fault->to);
    if (fault->kind == FAULT_GAP_TOO_SMALL) {
        report->needed = (int32_t)fault->constraint->gap;
        report->passed = gap_between(timeline, fault->from, fault->to);
    }
    const Stream *stream = schedule_stream_of(timeline->schedule, subject->op);
    const YamlNode *list = stream->lists[report->code_path];
    report->line = (list ? &list->items[report->subject.index] : stream->key)->line;
    if (!list && timeline->schedule->reorders_mfmas)
        report->line = stream->key->items[subject->slot].line;
}

static void add_fault(Text *message, const Timeline *timeline, const Fault *fault,
                      HeddleScheduleReport *report) {
    describe(timeline, fault, report);
    if (timeline->graph->copies[timeline->events.at[fault->subject].copy].named_in_messages)
        text_printf(message, "Loop %s: ", report->loop);
    add_sentence(message, timeline, fault, report);
    if (fault->constraint->reason)
        text_printf(message, " %s", fault->constraint->reason);
}

/* `graph` holds the constraints of one path alone; the timeline's may have more. */
static void explain(const LoopGraph *graph, const Timeline *timeline, uint32_t path, Fault fault,
                    bool name_path, HeddleScheduleReport *report) {
    const CustomSchedule *schedule = timeline->schedule;
    Arena *arena = schedule->yaml->arena;
    const Event *subject = &timeline->events.at[fault.subject];
    Movable entry = {.op = NO_OP};
    if (graph->usual_slots)
        entry = find_culprit(graph, timeline, path, &fault);
    Timeline shown = *timeline;
    Fault told = fault;
    if (entry.op == NO_OP) {
        entry = (Movable){schedule, graph, path, subject->op};
    } else {
        shown = timeline_lay_out(arena, schedule, timeline->graph, schedule->slots[entry.path]);
        told = first_fault(&shown, entry.op);
    }
    LegalSlots legal = find_legal_slots(entry);
    report->code_path = (int32_t)entry.path;
    report->legal_slots = legal.slots.at;
    report->legal_slot_count = legal.slots.count;
    report->others_must_move = legal.placement < PLACE_GOOD;

    Text message = {.arena = arena}, picture = {.arena = arena};
    if (name_path)
        text_printf(&message, "Code path %u: ", entry.path);
    if (told.kind) {
        add_fault(&message, &shown, &told, report);
    } else {
        /* It breaks no constraint itself, but changes a wait's count or a slot's order. */
        int32_t slot = schedule->slots[entry.path][entry.op];
        bool is_early = slot < legal.slots.at[0] || (slot < graph->usual_slots[entry.op] &&
                                                     slot < legal.slots.at[legal.slots.count - 1]);
        told = (Fault){is_early ? FAULT_TOO_EARLY : FAULT_TOO_LATE, .from = NO_EVENT,
                       .to = NO_EVENT, timeline_event(&shown, entry.op, subject->copy),
                       timeline_event(&shown, subject->op, subject->copy)};
        describe(&shown, &told, report);
        text_printf(&message, "%s @ idx=%d issued too %s. With it there, ", report->subject.stream,
                    slot, is_early ? "early" : "late");
        if (entry.path != path)
            text_printf(&message, "on code path %u, ", path);
        add_fault(&message, timeline, &fault, &(HeddleScheduleReport){.code_path = (int32_t)path});
    }
    report->message = text_string(&message);
    add_legal_slots(&picture, report);
    draw_fault(&picture, &shown, &told, report);
    report->picture = text_string(&picture);
}

bool schedule_judge_path(const CustomSchedule *schedule, uint32_t path, const LoopGraph *graph,
                         bool name_path, HeddleScheduleReport *report) {
    Timeline timeline =
        timeline_lay_out(schedule->yaml->arena, schedule, graph, schedule->slots[path]);
    Fault fault = first_fault(&timeline, NO_OP);
    if (fault.kind)
        explain(graph, &timeline, path, fault, name_path, report);
    return !fault.kind;
}

bool schedule_judge_paths(const CustomSchedule *schedule, const LoopGraph *graph,
                          HeddleScheduleReport *report) {
    Arena *arena = schedule->yaml->arena;
    PathFaults faults = find_path_faults(arena, schedule, graph);
    if (!faults.paths)
        return true;
    Timeline timeline =
        timeline_lay_out(arena, schedule, faults.graph, schedule->slots[faults.first]);
    explain(graph, &timeline, faults.first, first_fault(&timeline, NO_OP), schedule->path_count > 1,
            report);
    return false;
}
