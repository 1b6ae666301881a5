#include "schedules/paths.h"

#include "schedules/fault.h"
#include "support/text.h"

typedef struct {
    const Constraint *cause;
    uint32_t barrier, distance; /* the op that needs the barrier is this many copies later */
} Handover;

/* For each op, the last barrier at which the waves of this valid path hand it anything. */
static Handover *find_handovers(Arena *arena, const CustomSchedule *schedule,
                                const LoopGraph *graph, uint32_t path) {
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

static void add_handovers(Arena *arena, const CustomSchedule *schedule, const LoopGraph *graph,
                          uint32_t path, LoopGraph *joint) {
    const Handover *handovers = find_handovers(arena, schedule, graph, path);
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

static PathFaults judge_each(Arena *arena, const CustomSchedule *schedule, const LoopGraph *graph) {
    PathFaults faults = {.graph = graph};
    for (uint32_t path = 0; path < schedule->path_count; path++) {
        Timeline timeline = timeline_lay_out(arena, schedule, graph, schedule->slots[path]);
        if (first_fault(&timeline, NO_OP).kind) {
            faults.first = faults.paths ? faults.first : path;
            faults.paths |= 1U << path;
        }
    }
    return faults;
}

PathFaults find_path_faults(Arena *arena, const CustomSchedule *schedule, const LoopGraph *graph) {
    PathFaults faults = judge_each(arena, schedule, graph);
    if (faults.paths || schedule->path_count == 1)
        return faults;
    LoopGraph *joint = arena_copy(arena, graph, 1, sizeof *graph);
    joint->constraints.capacity = joint->constraints.count; /* so that it grows into a copy */
    for (uint32_t path = 0; path < schedule->path_count; path++)
        add_handovers(arena, schedule, graph, path, joint);
    faults = judge_each(arena, schedule, joint);
    faults.paths = faults.paths ? UINT32_MAX : 0;
    return faults;
}
