#include "schedules/moves.h"

#include "schedules/paths.h"
#include "support/integers.h"

#include <stdlib.h>

typedef struct {
    Movable entry;
    int32_t slot;
    uint32_t judged_paths; /* a bit for each that must be valid, beside those that it moves on */
    Placement placement;
} Move;

/* An MFMA pushes those that it passes along. */
static int32_t *moved_slots(Arena *arena, const Move *move, uint32_t path) {
    const CustomSchedule *schedule = move->entry.schedule;
    int32_t *slots = arena_copy(arena, schedule->slots[path], schedule->op_count, sizeof *slots);
    int32_t from = slots[move->entry.op];
    for (uint32_t op = 0; op < schedule->mfma_count && move->entry.op < schedule->mfma_count;
         op++) {
        slots[op] -= slots[op] > from;
        slots[op] += slots[op] >= move->slot;
    }
    slots[move->entry.op] = move->slot;
    return slots;
}

static void try_move(Arena *scratch, void *context) {
    Move *move = context;
    const Movable *entry = &move->entry;
    const Stream *stream = schedule_stream_of(entry->schedule, entry->op);
    CustomSchedule moved = *entry->schedule;
    uint32_t paths = move->judged_paths;
    for (uint32_t path = 0; path < moved.path_count; path++)
        if (stream->lists[path] == stream->lists[entry->path]) {
            moved.slots[path] = moved_slots(scratch, move, path);
            paths |= 1U << path;
        }
    Timeline timeline = timeline_lay_out(scratch, &moved, entry->graph, moved.slots[entry->path]);
    move->placement = judge_placement(&timeline, entry->op);
    if (move->placement == PLACE_VALID && entry->graph->usual_slots && moved.path_count > 1 &&
        find_path_faults(scratch, &moved, entry->graph).paths & paths)
        move->placement = PLACE_GOOD;
}

/* Moving an op changes what the waits count and when the clock ticks, so all is judged anew. */
static Placement placement_at(Movable entry, int32_t slot, uint32_t judged_paths) {
    Move move = {entry, slot, judged_paths, PLACE_BAD};
    arena_with_scratch(entry.schedule->yaml->arena, try_move, &move);
    return move.placement;
}

LegalSlots find_legal_slots(Movable entry) {
    int32_t mfma_count = (int32_t)entry.schedule->mfma_count;
    LegalSlots legal = {.placement = PLACE_ALONE};
    for (int32_t slot = entry.op < entry.schedule->mfma_count ? 0 : -1; slot < mfma_count; slot++) {
        Placement placement = placement_at(entry, slot, 0);
        if (placement > legal.placement)
            legal = (LegalSlots){.placement = placement};
        if (placement == legal.placement)
            vec_push(entry.schedule->yaml->arena, legal.slots, slot);
    }
    return legal;
}

/* Whether the entries on both sides of it are in order, and it is not. */
static bool is_stray(Movable entry) {
    const Stream *stream = schedule_stream_of(entry.schedule, entry.op);
    const int32_t *slot = &entry.schedule->slots[entry.path][entry.op];
    int32_t before = entry.op > stream->first_op ? slot[-1] : INT32_MIN;
    int32_t after = entry.op + 1 < stream->first_op + stream->count ? slot[1] : INT32_MAX;
    return before <= after && (*slot < before || *slot > after);
}

static bool is_involved(const Timeline *timeline, const Fault *fault, uint32_t op) {
    const uint32_t events[] = {fault->from, fault->to, fault->subject, fault->other,
                               fault_done_event(timeline, fault)};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i] != NO_EVENT && timeline->events.at[events[i]].op == op)
            return true;
    return false;
}

/* In a dump with one entry moved there is one suspect. Among several, the likeliest is a stray in
 * its stream, then one that the fault involves, then the one that has gone furthest. */
Movable find_culprit(const LoopGraph *graph, const Timeline *timeline, uint32_t path,
                     const Fault *fault) {
    const CustomSchedule *schedule = timeline->schedule;
    Movable culprit = {schedule, graph, path, NO_OP};
    enum { MOST_TRIES = 256 }; /* of each rank, so that a file of strays is judged quickly too */
    int best = 0, tries[4] = {0};
    for (uint32_t turn = 0; turn < schedule->path_count; turn++)
        for (uint32_t op = 0; op < schedule->op_count; op++) {
            Movable entry = {schedule, graph, (path + turn) % schedule->path_count, op};
            int32_t usual = graph->usual_slots[op];
            int gone = abs(schedule->slots[entry.path][op] - usual);
            bool involved = !turn && is_involved(timeline, fault, op);
            int rank = 2 * is_stray(entry) + involved, suspicion = rank * (MAX_MFMAS + 1) + gone;
            if (gone && suspicion > best && tries[rank]++ < MOST_TRIES &&
                (placement_at(entry, usual, 1U << path) == PLACE_VALID ||
                 (involved && find_legal_slots(entry).placement == PLACE_VALID))) {
                best = suspicion;
                culprit = entry;
            }
        }
    return culprit;
}
