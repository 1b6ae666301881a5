/* Fits the floating instructions round a schedule's entries.
 *
 * Each keeps the distance that the list scheduler gave it from the first entry that needs it, so an
 * address moves with its access and the rest stays put. Whatever an instruction needs and has not
 * had yet goes just before it. */
#include "schedules/amdgpu/main_loop.h"

#include "support/integers.h"

#include <string.h>

typedef enum { UNPLACED, PLACING, PLACED } Progress;

typedef struct {
    const Binding *binding;
    const Timeline *timeline;
    const Item *items;
    uint32_t *slot_starts; /* by slot + 1: the position of its first op */
    uint32_t *places;      /* of floating items: the position that each goes before, or NO_ITEM */
    uint8_t *progress;     /* by item */
    uint32_t scc_reader;   /* the item for which SCC is being kept, or NO_ITEM */
    Block body;
} Arranger;

static uint32_t position_of(const Arranger *arranger, uint32_t entry) {
    return timeline_event(arranger->timeline, arranger->binding->op_of[entry], 0);
}

static uint32_t preferred_place(const Arranger *arranger, const Item *item) {
    int32_t slot = item->slot, last = (int32_t)arranger->binding->schedule.mfma_count - 1;
    if (item->owner != NO_ITEM)
        slot += arranger->timeline->events.at[position_of(arranger, item->owner)].slot -
                arranger->items[item->owner].slot;
    slot = MIN(MAX(slot, -1), last);
    return MIN(arranger->slot_starts[slot + 1] + item->rank, arranger->slot_starts[slot + 2]);
}

static uint32_t place_of(Arranger *arranger, uint32_t index) {
    const Item *item = &arranger->items[index];
    if (item->series)
        return position_of(arranger, index) + 1;
    uint32_t *place = &arranger->places[index];
    if (*place != NO_ITEM)
        return *place;
    *place = preferred_place(arranger, item);
    VEC_EACH (need, item->needs) {
        uint32_t earliest = need->carried ? 0 : place_of(arranger, need->item);
        *place = MAX(*place, earliest);
    }
    return *place;
}

static void pull(Arranger *arranger, uint32_t index);

static void issue(Arranger *arranger, uint32_t index) {
    const Item *item = &arranger->items[index];
    const Instruction *instruction = &item->instruction;
    arranger->progress[index] = PLACING;
    VEC_EACH (need, item->needs)
        if (!need->carried)
            pull(arranger, need->item);
    while (has_flag(instruction, SETS_SCC) && arranger->scc_reader != NO_ITEM &&
           arranger->scc_reader != index)
        pull(arranger, arranger->scc_reader);
    if (has_flag(instruction, SETS_SCC | USES_SCC))
        arranger->scc_reader = item->next_in_run;
    if (instruction->opcode)
        vec_push(arranger->binding->loop->arena, arranger->body.code, *instruction);
    arranger->progress[index] = PLACED;
}

static void pull(Arranger *arranger, uint32_t index) {
    if (arranger->progress[index] == PLACED)
        return;
    if (arranger->progress[index] == PLACING || arranger->items[index].series)
        arena_fail(arranger->binding->loop->arena, HEDDLE_INTERNAL,
                   "the address arithmetic cannot be fitted round the schedule");
    issue(arranger, index);
}

static void find_slot_starts(Arranger *arranger) {
    const CustomSchedule *schedule = &arranger->binding->schedule;
    for (uint32_t position = 0; position < schedule->op_count; position++)
        arranger->slot_starts[arranger->timeline->events.at[position].slot + 2] = position + 1;
}

Block arrange_body(const Binding *binding, const Timeline *timeline) {
    const MainLoop *loop = binding->loop;
    Arena *arena = loop->arena;
    uint32_t op_count = binding->schedule.op_count, branch = loop->items.count - 1;
    Arranger arranger = {binding,
                         timeline,
                         loop->items.at,
                         arena_new(arena, uint32_t, binding->schedule.mfma_count + 2),
                         arena_new(arena, uint32_t, loop->items.count),
                         arena_new(arena, uint8_t, loop->items.count),
                         .scc_reader = NO_ITEM};
    memset(arranger.places, 0xFF, loop->items.count * sizeof *arranger.places);
    find_slot_starts(&arranger);
    Vec(uint32_t) *before = arena_alloc(arena, op_count + 1, sizeof *before);
    for (uint32_t index = 0; index < branch; index++)
        if (!loop->items.at[index].series)
            vec_push(arena, before[place_of(&arranger, index)], index);

    for (uint32_t position = 0; position <= op_count; position++) {
        VEC_EACH (index, before[position])
            pull(&arranger, *index);
        uint32_t op = position < op_count ? timeline->events.at[position].op : NO_ITEM;
        uint32_t index = position < op_count ? binding->item_of[op] : branch;
        if (index == NO_ITEM)
            vec_push(arena, arranger.body.code, binding->instructions[op]);
        else
            issue(&arranger, index);
    }
    return arranger.body;
}
