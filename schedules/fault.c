#include "schedules/fault.h"

static bool clobbers(const Timeline *timeline, uint32_t event, uint32_t held) {
    return timeline->graph->ops[timeline->events.at[event].op].clobbers & held;
}

static uint32_t first_intruder(const Timeline *timeline, const Fault *span) {
    for (uint32_t event = span->from + 1; event < span->to; event++)
        if (clobbers(timeline, event, span->constraint->held))
            return event;
    return NO_EVENT;
}

static FaultKind judge_order(const Timeline *timeline, const Fault *span) {
    const Constraint *constraint = span->constraint;
    uint32_t done = span_done_event(timeline, span);
    if (done > span->to && span->subject == span->to)
        return FAULT_TOO_EARLY;
    if (done > span->to)
        return done == NO_EVENT     ? FAULT_NEVER_WAITED
               : done == span->from ? FAULT_TOO_LATE
                                    : FAULT_WAITED_TOO_LATE;
    if (constraint->needs_barrier && timeline->events.at[done].next_barrier > span->to)
        return FAULT_MISSING_BARRIER;
    if (constraint->gap && gap_between(timeline, span->from, span->to) < (int32_t)constraint->gap)
        return FAULT_GAP_TOO_SMALL;
    return FAULT_NONE;
}

/* Finds the ends of the constraint that starts in `copy`; false if it does not apply there. */
static bool find_span(const Timeline *timeline, const Constraint *constraint, uint32_t copy,
                      uint32_t culprit, Fault *span) {
    uint32_t from = timeline_event(timeline, constraint->from, copy);
    uint32_t to = timeline_event(timeline, constraint->to, copy + constraint->distance);
    bool later = constraint->kind == STREAM_ORDER || constraint->kind == PREREQUISITE;
    if (culprit != NO_OP && (constraint->kind == PREREQUISITE || constraint->kind == DEADLINE))
        later = culprit == constraint->to;
    *span = (Fault){FAULT_NONE, constraint, from, to, later ? to : from, later ? from : to};
    return from != NO_EVENT && to != NO_EVENT &&
           !(constraint->exempt_copies >> timeline->events.at[span->subject].copy & 1);
}

static Fault judge(const Timeline *timeline, Fault span) {
    switch (span.constraint->kind) {
    case STREAM_ORDER: span.kind = span.to < span.from ? FAULT_OUT_OF_ORDER : FAULT_NONE; break;
    case PREREQUISITE:
    case DEADLINE: span.kind = judge_order(timeline, &span); break;
    case PAIR:
        span.other = first_intruder(timeline, &span);
        span.kind = span.other != NO_EVENT ? FAULT_WRONG_INTERLEAVING : FAULT_NONE;
        break;
    case RUN:
        span.other = span.from;
        span.subject = first_intruder(timeline, &span);
        span.kind = span.subject != NO_EVENT ? FAULT_INSIDE_RUN : FAULT_NONE;
        break;
    }
    return span;
}

/* Of two like faults of one event, the tighter bound is told: the prerequisite that is done last,
 * or the consumer that comes first. */
static bool is_told_before(const Timeline *timeline, const Fault *one, const Fault *two) {
    if (one->constraint->stage != two->constraint->stage)
        return one->constraint->stage < two->constraint->stage;
    if (one->subject != two->subject)
        return one->subject < two->subject;
    if (one->kind != two->kind)
        return one->kind < two->kind;
    if (one->kind == FAULT_TOO_EARLY)
        return span_done_event(timeline, one) > span_done_event(timeline, two);
    return one->other < two->other;
}

Fault first_fault(const Timeline *timeline, uint32_t culprit) {
    Fault first = {0}, span;
    VEC_EACH (constraint, timeline->graph->constraints)
        for (uint32_t copy = 0; copy < timeline->graph->copy_count; copy++) {
            if (!find_span(timeline, constraint, copy, culprit, &span))
                continue;
            Fault fault = judge(timeline, span);
            if (fault.kind &&
                (culprit == NO_OP || timeline->events.at[fault.subject].op == culprit) &&
                (!first.kind || is_told_before(timeline, &fault, &first)))
                first = fault;
        }
    return first;
}

bool is_broken(const Timeline *timeline, const Constraint *constraint) {
    Fault span;
    return find_span(timeline, constraint, 0, NO_OP, &span) && judge(timeline, span).kind;
}

Placement judge_placement(const Timeline *timeline, uint32_t op) {
    Placement placement = PLACE_GOOD;
    VEC_EACH (constraint, timeline->graph->constraints) {
        bool is_end = op == constraint->from || op == constraint->to;
        if (!is_end && !(timeline->graph->ops[op].clobbers & constraint->held))
            continue;
        for (uint32_t copy = 0; copy < timeline->graph->copy_count; copy++) {
            Fault span;
            if (!find_span(timeline, constraint, copy, NO_OP, &span))
                continue;
            uint32_t event = timeline_event(timeline, op, copy);
            Fault fault = is_end ? judge(timeline, span) : span;
            if (fault.kind ? timeline->events.at[fault.subject].op == op
                           : !is_end && span.from < event && event < span.to)
                return PLACE_BAD;
            if (fault.kind)
                placement = PLACE_ALONE;
        }
    }
    return placement == PLACE_GOOD && !first_fault(timeline, NO_OP).kind ? PLACE_VALID : placement;
}
