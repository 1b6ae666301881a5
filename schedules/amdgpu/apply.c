/* Judges a schedule against the loop, and then builds the program that follows it. */
#include "schedules/amdgpu/main_loop.h"

#include "schedules/slot_order.h"
#include "schedules/verdict.h"

#include <string.h>

static void note_unused_orders(const CustomSchedule *schedule, HeddleScheduleReport *report) {
    Arena *arena = schedule->yaml->arena;
    Vec(const char *) notes = {0};
    for (int32_t slot = -1; slot < (int32_t)schedule->mfma_count; slot++) {
        const YamlNode *key = schedule->slot_orders[slot + 1].key;
        bool applies = !key;
        for (uint32_t path = 0; !applies && path < schedule->path_count; path++)
            applies = slot_order_applies(schedule, schedule->slots[path], slot);
        if (!applies)
            vec_push(arena, notes,
                     arena_printf(arena,
                                  "slot %d holds more than slotOrder names on line %u, so its "
                                  "streams issue in the order of optSchedule",
                                  slot, (unsigned)key->line));
    }
    report->notes = notes.at;
    report->note_count = notes.count;
}

/* An entry, where it stands in an iteration. */
typedef struct {
    uint32_t item; /* NO_ITEM for one that a file spells out */
    Instruction instruction;
} Issued;

typedef Vec(Issued) Sequence;

static Sequence own_sequence(const MainLoop *loop) {
    Sequence sequence = {0};
    for (uint32_t index = 0; index < loop->items.count; index++) {
        const Item *item = &loop->items.at[index];
        if (item->series)
            vec_push(loop->arena, sequence,
                     {is_sync(&item->instruction) ? NO_ITEM : index, item->instruction});
    }
    return sequence;
}

static Sequence given_sequence(const Binding *binding, const Timeline *timeline) {
    Sequence sequence = {0};
    for (uint32_t position = 0; position < binding->schedule.op_count; position++) {
        uint32_t op = timeline->events.at[position].op;
        vec_push(binding->loop->arena, sequence, {binding->item_of[op], binding->instructions[op]});
    }
    return sequence;
}

static bool same_sequence(Sequence left, Sequence right) {
    for (uint32_t i = 0; i < left.count && i < right.count; i++) {
        const Instruction *a = &left.at[i].instruction, *b = &right.at[i].instruction;
        if (left.at[i].item != right.at[i].item || a->opcode != b->opcode || a->vmcnt != b->vmcnt ||
            a->lgkmcnt != b->lgkmcnt || a->nops != b->nops)
            return false;
    }
    return left.count == right.count;
}

static bool is_handover(const Instruction *instruction) {
    return instruction->opcode == s_barrier ||
           (instruction->opcode == s_waitcnt && instruction->vmcnt != NO_WAIT);
}

/* The global reads, their waits and the barriers, in order. `epochs` gets for each LDS access how
 * many of those waits and barriers come before it. */
static Sequence handovers_of(Arena *arena, Sequence sequence, uint32_t *epochs) {
    Sequence kept = {0};
    uint32_t epoch = 0;
    VEC_EACH (issued, sequence) {
        epoch += is_handover(&issued->instruction);
        if (unit_of(&issued->instruction) == UNIT_LDS)
            epochs[issued->item] = epoch;
        if (is_handover(&issued->instruction) || unit_of(&issued->instruction) == UNIT_VMEM) {
            vec_push(arena, kept, *issued);
            kept.at[kept.count - 1].instruction.lgkmcnt = NO_WAIT;
        }
    }
    return kept;
}

/* Then the global reads that the prologue leaves under way are safe with either. */
static bool same_handovers(const MainLoop *loop, Sequence left, Sequence right) {
    uint32_t count = loop->items.count,
             *epochs = arena_new(loop->arena, uint32_t, 2 * (size_t)count);
    return same_sequence(handovers_of(loop->arena, left, epochs),
                         handovers_of(loop->arena, right, epochs + count)) &&
           memcmp(epochs, epochs + count, count * sizeof *epochs) == 0;
}

static void refuse(const Yaml *file, const HeddleScheduleReport *report) {
    arena_fail(file->arena, HEDDLE_FINDING, "%s:%d: %s %.*s", file->name, report->line,
               report->message, (int)strcspn(report->picture, "\n"), report->picture);
}

static Program follow(const Binding *binding) {
    const MainLoop *loop = binding->loop;
    const CustomSchedule *schedule = &binding->schedule;
    Block bodies[MAX_CODE_PATHS];
    Sequence ours = own_sequence(loop);
    bool fenced = false;
    for (uint32_t path = 0; path < schedule->path_count; path++) {
        Timeline timeline =
            timeline_lay_out(loop->arena, schedule, &binding->graph, schedule->slots[path]);
        Sequence given = given_sequence(binding, &timeline);
        if (schedule->path_count == 1 && same_sequence(ours, given))
            return loop->allocated;
        fenced |= !same_handovers(loop, ours, given);
        bodies[path] = arrange_body(binding, &timeline);
    }
    Program program = splice_bodies(loop, bodies, schedule->path_count, fenced);
    if (!allocate_registers(&program))
        arena_fail(loop->arena, HEDDLE_UNSUPPORTED, "%s: with this schedule, %s",
                   schedule->yaml->name, heddle_error_message());
    insert_waits(&program);
    return program;
}

bool custom_schedule_generate(Graph *graph, const Yaml *file, HeddleScheduleReport *report,
                              Text *assembly) {
    MainLoop loop = main_loop_find(graph);
    Binding binding;
    find_needs(&loop);
    if (!bind_schedule(&binding, &loop, file))
        return false;
    note_unused_orders(&binding.schedule, report);
    if (!schedule_judge_paths(&binding.schedule, &binding.graph, report))
        refuse(file, report);
    finish_program(follow(&binding), assembly);
    return true;
}
