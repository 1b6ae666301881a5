#include "schedules/paths.h"

#include "schedules/timeline.h"
#include "support/text.h"

typedef struct {
    const Constraint *cause;
    uint32_t barrier, distance; /* the op that needs the barrier is this many copies later */
} Handover;

/* For each op, the last barrier at which the waves of this valid path hand it anything. */
static Handover *find_handovers(const CustomSchedule *schedule, const LoopGraph *graph,
                                uint32_t path) {
    Arena *arena = schedule->yaml->arena;
    Timeline timeline = timeline_lay_out(arena, schedule, graph, schedule->slots[path]);
    const Event *events = timeline.events.at;
    Handover *handovers = arena_new(arena, Handover, schedule->op_count);
    VEC_EACH (constraint, graph->constraints) {
        if (!constraint->needs_barrier)
            continue;
        uint32_t done = events[timeline_event(&timeline, constraint->from, 0)].done;
        const Event *barrier = &events[events[done].next_barrier];
        Handover found = {constraint, barrier->op, constraint->distance - barrier->copy};
        Handover *last = &handovers[constraint->to];
        if (!last->cause || found.distance < last->distance ||
            (found.distance == last->distance && found.barrier > last->barrier))
            *last = found;
    }
    return handovers;
}

static void add_handovers(const CustomSchedule *schedule, const LoopGraph *graph, uint32_t path,
                          LoopGraph *joint) {
    Arena *arena = schedule->yaml->arena;
    const Handover *handovers = find_handovers(schedule, graph, path);
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        if (!handovers[op].cause)
            continue;
        uint32_t from = handovers[op].cause->from;
        const Stream *stream = schedule_stream_of(schedule, from);
        vec_push(arena, joint->constraints,
                 {PREREQUISITE, handovers[op].barrier, op, handovers[op].distance,
                  .reason = arena_printf(
                      arena, "That is the first barrier after code path %u is done with %s[%u].",
                      path, stream->name, from - stream->first_op)});
    }
}

static bool judge_each(const CustomSchedule *schedule, const LoopGraph *graph,
                       HeddleScheduleReport *report) {
    for (uint32_t path = 0; path < schedule->path_count; path++)
        if (!schedule_judge_path(schedule, path, graph, schedule->path_count > 1, report))
            return false;
    return true;
}

bool schedule_judge_paths(const CustomSchedule *schedule, const LoopGraph *graph,
                          HeddleScheduleReport *report) {
    if (!judge_each(schedule, graph, report))
        return false;
    if (schedule->path_count == 1)
        return true;
    LoopGraph joint = *graph;
    joint.constraints.capacity = joint.constraints.count; /* so that it grows into a copy */
    for (uint32_t path = 0; path < schedule->path_count; path++)
        add_handovers(schedule, graph, path, &joint);
    return judge_each(schedule, &joint, report);
}
