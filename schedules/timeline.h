/* The copies of a scheduled loop, laid end to end. */
#pragma once

#include "schedules/loop_graph.h"
#include "schedules/schedule.h"

/* Later than every event. */
#define NO_EVENT UINT32_MAX

/* One op in one copy. Events are known by their position. */
typedef struct {
    uint32_t op, copy;
    int32_t slot;
    uint32_t done, next_barrier; /* events, or NO_EVENT */
    uint32_t start_time;         /* in quad-cycles, if nothing but the matrix unit stalls */
} Event;

typedef struct {
    const CustomSchedule *schedule;
    const LoopGraph *graph;
    Vec(Event) events;
    uint32_t *event_of; /* by copy, then op */
} Timeline;

/* `slots` is by op: one of the schedule's paths, or a variation of it. */
Timeline timeline_lay_out(Arena *arena, const CustomSchedule *schedule, const LoopGraph *graph,
                          const int32_t *slots);

/* NO_EVENT if that copy lacks the op, or lies past the last. */
static inline uint32_t timeline_event(const Timeline *timeline, uint32_t op, uint32_t copy) {
    return copy < timeline->graph->copy_count
               ? timeline->event_of[copy * timeline->schedule->op_count + op]
               : NO_EVENT;
}

/* The `count` ops from `first_op` on, in the order in which they issue. */
uint32_t *ops_in_time_order(Arena *arena, const CustomSchedule *schedule, const int32_t *slots,
                            uint32_t first_op, uint32_t count);
