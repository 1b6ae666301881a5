/* Describes a file's entries, and states the loop's constraints, for the checker. */
#include "schedules/amdgpu/main_loop.h"

#include "schedules/syncs.h"
#include "support/integers.h"
#include "support/yaml_checks.h"

#include <string.h>

enum { HOLDS_M0 = 1, MAX_VMCNT = 62, MAX_LGKMCNT = 14, MAX_NOP_STATES = 15, MAX_PRIORITY = 3 };
/* A fault of order is told before the wrong wait counts that it causes. */
enum { STAGE_SYNC_ORDER, STAGE_ISSUE, STAGE_DONE };

static void constrain(Binding *binding, Constraint constraint) {
    LoopGraph *graph = &binding->graph;
    bool waits = graph->ops[constraint.from].counter && !constraint.issue_suffices;
    if (constraint.kind != STREAM_ORDER)
        constraint.stage = waits ? STAGE_DONE : STAGE_ISSUE;
    vec_push(binding->loop->arena, graph->constraints, constraint);
}

/* A count that the counter cannot hold becomes the largest that it can, which waits for more. */
static Instruction sync_instruction(const LoopOp *sync) {
    Instruction instruction = plain_instruction(sync->is_barrier ? s_barrier : s_waitcnt);
    if (sync->waits[COUNTER_GLOBAL].set)
        instruction.vmcnt = (uint8_t)MIN(sync->waits[COUNTER_GLOBAL].left, MAX_VMCNT);
    if (sync->waits[COUNTER_LDS].set)
        instruction.lgkmcnt = (uint8_t)MIN(sync->waits[COUNTER_LDS].left, MAX_LGKMCNT);
    return instruction;
}

static uint32_t read_code(const CustomSchedule *schedule, const Stream *stream, uint32_t index,
                          const char *key, int most) {
    const YamlNode *code = &schedule_codes(schedule, stream->name, key)->items[index];
    return (uint32_t)yaml_integer_in(schedule->yaml, code, key, 0, most);
}

static Instruction spelled_instruction(const Binding *binding, uint32_t op) {
    const CustomSchedule *schedule = &binding->schedule;
    const Stream *stream = schedule_stream_of(schedule, op);
    uint32_t index = op - stream->first_op;
    Instruction instruction = sync_instruction(&binding->graph.ops[op]);
    if (strcmp(stream->name, "SNOP") == 0)
        instruction.nops =
            (uint8_t)(1 + read_code(schedule, stream, index, "snopCode", MAX_NOP_STATES));
    if (strcmp(stream->name, "PRIO") == 0) {
        instruction.opcode = s_setprio;
        instruction.sources[0] =
            immediate(read_code(schedule, stream, index, "prioCode", MAX_PRIORITY));
    }
    return instruction;
}

void describe_entries(Binding *binding) {
    _Static_assert(MAX_STAGES + 2 <= MAX_LOOP_COPIES, "each stage needs a copy of the loop");
    const MainLoop *loop = binding->loop;
    const CustomSchedule *schedule = &binding->schedule;
    LoopOp *ops = arena_new(loop->arena, LoopOp, schedule->op_count);
    /* One copy more than a stage is in use shows where a late wait is. */
    binding->graph = (LoopGraph){ops, .copy_count = (uint32_t)loop->program->graph->stages + 2};
    for (uint32_t copy = 0; copy < binding->graph.copy_count; copy++)
        binding->graph.copies[copy].name = copy ? arena_printf(loop->arena, "ML+%u", copy) : "ML";
    binding->instructions = arena_new(loop->arena, Instruction, schedule->op_count);
    binding->item_of = arena_new(loop->arena, uint32_t, schedule->op_count);
    binding->op_of = arena_new(loop->arena, uint32_t, loop->items.count);
    describe_syncs_and_nops(schedule, ops);
    (void)schedule_codes(schedule, "PRIO", "prioCode");
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        const Entry *entry = &binding->entries[op];
        uint32_t item = binding->item_of[op] =
            entry->series ? entry->series->items.at[entry->number] : NO_ITEM;
        Instruction *instruction = &binding->instructions[op];
        *instruction =
            item == NO_ITEM ? spelled_instruction(binding, op) : loop->items.at[item].instruction;
        if (item != NO_ITEM)
            binding->op_of[item] = op;
        ops[op].copies = ALL_COPIES;
        ops[op].counter = unit_of(instruction) == UNIT_LDS    ? COUNTER_LDS
                          : unit_of(instruction) == UNIT_VMEM ? COUNTER_GLOBAL
                                                              : COUNTER_NONE;
        ops[op].clobbers = writes_m0(loop->program, instruction) ? HOLDS_M0 : 0;
    }
}

/* As in TensileLite, what an MFMA needs is too late, and anything else is itself too early. */
static void add_register_constraints(Binding *binding, uint32_t op) {
    const Item *items = binding->loop->items.at, *item = &items[binding->item_of[op]];
    uint32_t mfma_count = binding->schedule.mfma_count;
    VEC_EACH (need, item->needs) {
        if (!items[need->item].series)
            continue;
        uint32_t from = binding->op_of[need->item];
        bool is_deadline = op < mfma_count && from >= mfma_count;
        constrain(
            binding,
            (Constraint){is_deadline ? DEADLINE : PREREQUISITE, from, op, need->carried,
                         .issue_suffices = need->kind == NEED_ISSUED,
                         .reason = need->kind == NEED_ISSUED
                                       ? "The later of the two overwrites a register that the "
                                         "earlier reads."
                                       : NULL});
        if (need->kind == NEED_M0)
            constrain(binding, (Constraint){PAIR, from, op, .held = HOLDS_M0,
                                            .reason = "The pair holds its LDS address in m0."});
    }
    VEC_EACH (other, item->behind)
        constrain(binding,
                  (Constraint){PREREQUISITE, binding->op_of[*other], op, .issue_suffices = true});
}

/* The operation behind an op, if the op itself reads or writes LDS as asked. */
static const Operation *lds_access(const Binding *binding, uint32_t op, bool writes) {
    if (!binding->graph.ops[op].counter)
        return NULL;
    const Graph *graph = binding->loop->program->graph;
    NodeId node = binding->instructions[op].node;
    const Operation *operation = operation_at(graph, node);
    return operation->buffer.index && kind_has(kind_of(graph, node), WRITES_LDS) == writes
               ? operation
               : NULL;
}

/* Any wave may read any part of a stage. A step's write comes before its reads, and these come
 * before the write of the next step to use that stage. */
static void add_stage_constraints(Binding *binding, uint32_t write_op, const Operation *write) {
    const Graph *graph = binding->loop->program->graph;
    const Buffer *buffer = buffer_at(graph, write->buffer);
    /* A ring is at least as deep as the other buffers. */
    int stages = buffer->bundle_steps ? graph->stages : MAX(buffer->stages, 1);
    bool is_shared = graph_threads(graph) > graph->target->lanes;
    for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
        const Operation *read = lds_access(binding, op, false);
        if (!read || read->buffer.index != write->buffer.index)
            continue;
        int ahead = binding->entries[write_op].distance - binding->entries[op].distance;
        constrain(binding,
                  (Constraint){
                      DEADLINE, write_op, op, (uint32_t)ahead,
                      .reason = "The later of the two reads the LDS stage that the earlier writes.",
                      .needs_barrier = is_shared});
        constrain(
            binding,
            (Constraint){
                PREREQUISITE, op, write_op, (uint32_t)(stages - ahead), .needs_barrier = is_shared,
                .reason = "The later of the two overwrites the LDS stage that the earlier reads."});
    }
}

void add_lds_constraints(Binding *binding, const Series *writes) {
    for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
        const Operation *write = lds_access(binding, op, true);
        if (write && (!writes || binding->entries[op].series == writes))
            add_stage_constraints(binding, op, write);
    }
}

/* MFMAs are numbered in their usual order. Waits and barriers can be told apart only while there
 * are as many as the compiler has. */
static int32_t *usual_slots(const Binding *binding) {
    const CustomSchedule *schedule = &binding->schedule;
    const Stream *syncs = schedule_stream(schedule, "SYNC");
    const Series *own_syncs = series_at(binding->loop, FAMILY_SYNC, 0);
    int32_t *slots =
        arena_copy(binding->loop->arena, schedule->slots[0], schedule->op_count, sizeof *slots);
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t item = binding->item_of[op], sync = op - syncs->first_op;
        if (sync < syncs->count && syncs->count == own_syncs->items.count)
            item = own_syncs->items.at[sync];
        if (item != NO_ITEM)
            slots[op] =
                op < schedule->mfma_count ? (int32_t)op : binding->loop->items.at[item].slot;
    }
    return slots;
}

void add_constraints(Binding *binding) {
    binding->graph.usual_slots = usual_slots(binding);
    const Stream *syncs = schedule_stream(&binding->schedule, "SYNC");
    for (uint32_t op = syncs->first_op + 1; op < syncs->first_op + syncs->count; op++)
        constrain(binding, (Constraint){STREAM_ORDER, op - 1, op, .stage = STAGE_SYNC_ORDER});
    for (uint32_t op = 0; op < binding->schedule.op_count; op++)
        if (binding->item_of[op] != NO_ITEM)
            add_register_constraints(binding, op);
    add_lds_constraints(binding, NULL);
}
