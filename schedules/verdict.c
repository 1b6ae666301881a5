#include "schedules/verdict.h"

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

typedef struct {
    const Timeline *timeline;
    int32_t *slots;
    uint32_t op;
    Placement placement;
} Move;

static void try_move(Arena *scratch, void *context) {
    Move *move = context;
    Timeline moved =
        timeline_lay_out(scratch, move->timeline->schedule, move->timeline->graph, move->slots);
    move->placement = judge_placement(&moved, move->op);
}

/* Moving an op changes what the waits count and when the clock ticks, so each slot is tried. */
static void find_legal_slots(Arena *arena, const Timeline *timeline, uint32_t op,
                             HeddleScheduleReport *report) {
    const CustomSchedule *schedule = timeline->schedule;
    Move move = {
        timeline,
        arena_copy(arena, schedule->slots[report->code_path], schedule->op_count, sizeof(int32_t)),
        op, PLACE_BAD};
    int32_t *legal = arena_new(arena, int32_t, schedule->mfma_count + 1);
    Placement best = PLACE_ALONE;
    for (int32_t slot = op < schedule->mfma_count ? 0 : -1; slot < (int32_t)schedule->mfma_count;
         slot++) {
        move.slots[op] = slot;
        arena_with_scratch(arena, try_move, &move);
        if (move.placement > best) {
            best = move.placement;
            report->legal_slot_count = 0;
        }
        if (move.placement == best)
            legal[report->legal_slot_count++] = slot;
    }
    report->others_must_move = best < PLACE_GOOD;
    report->legal_slots = legal;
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

bool schedule_judge_path(const CustomSchedule *schedule, uint32_t path, const LoopGraph *graph,
                         bool name_path, HeddleScheduleReport *report) {
    Arena *arena = schedule->yaml->arena;
    Timeline timeline = timeline_lay_out(arena, schedule, graph, schedule->slots[path]);
    Fault fault = first_fault(&timeline);
    if (fault.kind == FAULT_NONE)
        return true;
    const Event *subject = &timeline.events.at[fault.subject];
    report->code_path = (int32_t)path;
    describe(&timeline, &fault, report);
    find_legal_slots(arena, &timeline, subject->op, report);

    Text message = {.arena = arena}, picture = {.arena = arena};
    if (name_path)
        text_printf(&message, "Code path %u: ", path);
    if (graph->copies[subject->copy].named_in_messages)
        text_printf(&message, "Loop %s: ", report->loop);
    add_sentence(&message, &timeline, &fault, report);
    if (fault.constraint->reason)
        text_printf(&message, " %s", fault.constraint->reason);
    report->message = text_string(&message);
    add_legal_slots(&picture, report);
    draw_fault(&picture, &timeline, &fault, report);
    report->picture = text_string(&picture);
    return false;
}
