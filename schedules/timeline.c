#include "schedules/timeline.h"

#include "schedules/slot_order.h"
#include "support/integers.h"

/* A counting sort, which is stable. */
uint32_t *ops_in_time_order(Arena *arena, const CustomSchedule *schedule, const int32_t *slots,
                            uint32_t first_op, uint32_t count) {
    uint32_t *order = arena_new(arena, uint32_t, count);
    uint32_t *next_place = arena_new(arena, uint32_t, schedule->mfma_count + 2); /* by slot + 1 */
    for (uint32_t op = first_op; op < first_op + count; op++)
        next_place[slots[op] + 2]++;
    for (uint32_t i = 1; i <= schedule->mfma_count; i++)
        next_place[i] += next_place[i - 1];
    for (uint32_t op = first_op; op < first_op + count; op++)
        order[next_place[slots[op] + 1]++] = op;
    return order;
}

/* The ops of a counter complete in order. */
static void apply_waits(Timeline *timeline, Arena *arena, Counter counter) {
    uint32_t *issued = arena_new(arena, uint32_t, timeline->events.count);
    uint32_t issued_count = 0, done_count = 0;
    for (uint32_t now = 0; now < timeline->events.count; now++) {
        Event *event = &timeline->events.at[now];
        const LoopOp *op = &timeline->graph->ops[event->op];
        if (op->counter == counter) {
            event->done = NO_EVENT;
            issued[issued_count++] = now;
        }
        uint32_t left = op->waits[counter].left;
        left -= MIN(left, timeline->graph->copies[event->copy].wait_shift[counter]);
        while (op->waits[counter].set && issued_count - done_count > left)
            timeline->events.at[issued[done_count++]].done = now;
    }
}

static void find_barriers(Timeline *timeline) {
    for (uint32_t now = timeline->events.count, barrier = NO_EVENT; now-- > 0;) {
        timeline->events.at[now].next_barrier = barrier;
        if (timeline->graph->ops[timeline->events.at[now].op].is_barrier)
            barrier = now;
    }
}

/* A matrix op waits for the unit, and one quad-cycle more after an op of another kind. */
static void run_clock(Timeline *timeline) {
    uint32_t time = 0, unit_free_at = 0, last_unit_time = 0;
    VEC_EACH (event, timeline->events) {
        const LoopOp *op = &timeline->graph->ops[event->op];
        if (op->matrix_unit_time) {
            bool switches_kind = last_unit_time && last_unit_time != op->matrix_unit_time;
            time = MAX(time, unit_free_at + switches_kind);
            unit_free_at = time + op->matrix_unit_time;
            last_unit_time = op->matrix_unit_time;
        }
        event->start_time = time;
        time += op->issue_time;
    }
}

Timeline timeline_lay_out(Arena *arena, const CustomSchedule *schedule, const LoopGraph *graph,
                          const int32_t *slots) {
    uint32_t op_count = schedule->op_count;
    uint32_t *order = ops_in_time_order(arena, schedule, slots, 0, op_count);
    if (schedule->slot_orders)
        apply_slot_orders(arena, schedule, slots, order);
    Timeline timeline = {schedule, graph,
                         .event_of = arena_new(arena, uint32_t, graph->copy_count *op_count)};
    vec_reserve(arena, timeline.events, graph->copy_count * op_count);
    for (uint32_t copy = 0; copy < graph->copy_count; copy++)
        for (uint32_t i = 0; i < op_count; i++) {
            uint32_t op = order[i], now = timeline.events.count;
            bool present = graph->ops[op].copies >> copy & 1;
            timeline.event_of[copy * op_count + op] = present ? now : NO_EVENT;
            if (present)
                vec_push(arena, timeline.events, {op, copy, slots[op], .done = now});
        }
    for (Counter counter = COUNTER_NONE + 1; counter < COUNTER_COUNT; counter++)
        apply_waits(&timeline, arena, counter);
    find_barriers(&timeline);
    run_clock(&timeline);
    return timeline;
}
