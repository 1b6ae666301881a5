#include "schedules/picture.h"

#include "support/integers.h"

#include <stdlib.h>

enum { MARK_COUNT = 4, ROW_PREFIX_COLUMNS = 16, WRAP_COLUMN = 80 };

typedef struct {
    Text *text;
    const Timeline *timeline;
    const HeddleScheduleReport *report;
    uint32_t marked[MARK_COUNT]; /* the subject first; some may be NO_EVENT */
} Picture;

/* Slots are counted on through the copies. */
static int32_t row_of(const Timeline *timeline, uint32_t event) {
    const Event *at = &timeline->events.at[event];
    return (int32_t)(at->copy * (timeline->schedule->mfma_count + 1)) + at->slot;
}

static bool is_shown(const Picture *picture, int32_t row) {
    for (int i = 0; i < MARK_COUNT; i++)
        if (picture->marked[i] != NO_EVENT &&
            abs(row_of(picture->timeline, picture->marked[i]) - row) <= 1)
            return true;
    return false;
}

static bool is_marked(const Picture *picture, uint32_t event) {
    for (int i = 0; i < MARK_COUNT; i++)
        if (picture->marked[i] == event)
            return true;
    return false;
}

static bool is_legal(const Picture *picture, const Event *event) {
    for (size_t i = 0; i < picture->report->legal_slot_count; i++)
        if (picture->report->legal_slots[i] == event->slot)
            return event->copy == picture->timeline->events.at[picture->marked[0]].copy;
    return false;
}

/* Draws the event, with the unmarked ones that continue its stream before `end`. Returns the next.
 */
static uint32_t draw_run(const Picture *picture, uint32_t first, uint32_t end) {
    const Timeline *timeline = picture->timeline;
    uint32_t op = timeline->events.at[first].op, count = 1;
    const Stream *stream = schedule_stream_of(timeline->schedule, op);
    const char *label = timeline->graph->ops[op].label;
    bool marked = is_marked(picture, first), subject = first == picture->marked[0];
    while (
        !marked && !label && first + count < end && op + count < stream->first_op + stream->count &&
        timeline->events.at[first + count].op == op + count && !is_marked(picture, first + count))
        count++;

    text_add(picture->text, subject ? " >>" : marked ? " >" : " ");
    if (label)
        text_add(picture->text, label);
    else if (count == 1)
        text_printf(picture->text, "%s[%u]", stream->name, op - stream->first_op);
    else
        text_printf(picture->text, "%s[%u-%u]", stream->name, op - stream->first_op,
                    op - stream->first_op + count - 1);
    text_add(picture->text, subject ? "<<" : marked ? "<" : "");
    return first + count;
}

static void draw_row(const Picture *picture, uint32_t first, uint32_t end) {
    Text *text = picture->text;
    const Event *event = &picture->timeline->events.at[first];
    uint32_t line_start = text->chars.count;
    text_printf(text, "  %-5s %4d %c |", picture->timeline->graph->copies[event->copy].name,
                event->slot, is_legal(picture, event) ? '+' : ' ');
    while (first < end) {
        if (text->chars.count - line_start > WRAP_COLUMN) {
            line_start = text->chars.count + 1;
            text_printf(text, "\n%*s", ROW_PREFIX_COLUMNS, "|");
        }
        first = draw_run(picture, first, end);
    }
    text_add(text, "\n");
}

void draw_fault(Text *text, const Timeline *timeline, const Fault *fault,
                const HeddleScheduleReport *report) {
    uint32_t done = fault_done_event(timeline, fault);
    Picture picture = {text, timeline, report, {fault->subject, fault->other, fault->to, done}};
    text_add(text, "  loop  slot   | in order of issue; >>at fault<<, >involved<, + legal\n");
    bool started = false, skipped = false;
    for (uint32_t first = 0, end = 0; first < timeline->events.count; first = end) {
        int32_t row = row_of(timeline, first);
        while (end < timeline->events.count && row_of(timeline, end) == row)
            end++;
        if (!is_shown(&picture, row)) {
            skipped = started;
            continue;
        }
        if (skipped)
            text_printf(text, "%*s\n", ROW_PREFIX_COLUMNS, "...   |");
        draw_row(&picture, first, end);
        started = true;
        skipped = false;
    }
}
