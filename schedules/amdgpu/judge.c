/* Binds a schedule's streams to the loop's, and states the loop's constraints for the checker. */
#include "schedules/amdgpu/main_loop.h"

#include "schedules/slot_order.h"
#include "schedules/syncs.h"
#include "support/integers.h"
#include "support/yaml_checks.h"

#include <string.h>

enum { HOLDS_M0 = 1, MAX_VMCNT = 62, MAX_LGKMCNT = 14, MAX_NOP_STATES = 15, MAX_PRIORITY = 3 };
/* A fault of order is told before the wrong wait counts that it causes. */
enum { STAGE_SYNC_ORDER, STAGE_ISSUE, STAGE_DONE };

static const char ADVICE[] =
    "; if the file is meant for this kernel and this release, compare `heddle schedule dump`";

static bool is_spelled_out(const char *stream) {
    return strcmp(stream, "SYNC") == 0 || strcmp(stream, "SNOP") == 0 ||
           strcmp(stream, "PRIO") == 0;
}

static void bind_stream(Binding *binding, const LoopStream *ours) {
    const CustomSchedule *schedule = &binding->schedule;
    const Yaml *yaml = schedule->yaml;
    const Stream *stream = schedule_stream(schedule, ours->name);
    if (!stream->key)
        yaml_fail(yaml, yaml_find(yaml->root, "optSchedule"),
                  "optSchedule lacks %s, of which the kernel's loop has %u entries%s", ours->name,
                  ours->items.count, ADVICE);
    if (stream->count != ours->items.count)
        schedule_fail_length(
            schedule, stream,
            arena_printf(yaml->arena, "the kernel's loop has %u%s", ours->items.count, ADVICE));
    for (uint32_t i = 0; i < stream->count; i++) {
        binding->item_of[stream->first_op + i] = ours->items.at[i];
        binding->op_of[ours->items.at[i]] = stream->first_op + i;
    }
}

static void bind_streams(Binding *binding) {
    const MainLoop *loop = binding->loop;
    const CustomSchedule *schedule = &binding->schedule;
    binding->item_of = arena_new(loop->arena, uint32_t, schedule->op_count);
    binding->op_of = arena_new(loop->arena, uint32_t, loop->items.count);
    memset(binding->item_of, 0xFF, schedule->op_count * sizeof *binding->item_of);
    VEC_EACH (stream, loop->streams)
        if (!is_spelled_out(stream->name))
            bind_stream(binding, stream);
    VEC_EACH (stream, schedule->streams)
        if (stream->count && binding->item_of[stream->first_op] == NO_ITEM &&
            !is_spelled_out(stream->name))
            yaml_fail(schedule->yaml, stream->key, "the kernel's loop has no stream %s%s",
                      stream->name, ADVICE);
}

static void constrain(Binding *binding, Constraint constraint) {
    LoopGraph *graph = &binding->graph;
    bool waits = graph->ops[constraint.from].counter && !constraint.issue_suffices;
    if (constraint.kind != STREAM_ORDER)
        constraint.stage = waits ? STAGE_DONE : STAGE_ISSUE;
    graph->copy_count = MAX(graph->copy_count, constraint.distance + 1);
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

static void describe_ops(Binding *binding) {
    const MainLoop *loop = binding->loop;
    const CustomSchedule *schedule = &binding->schedule;
    LoopOp *ops = binding->graph.ops = arena_new(loop->arena, LoopOp, schedule->op_count);
    binding->instructions = arena_new(loop->arena, Instruction, schedule->op_count);
    describe_syncs_and_nops(schedule, ops);
    (void)schedule_codes(schedule, "PRIO", "prioCode");
    for (uint32_t op = 0; op < schedule->op_count; op++) {
        uint32_t item = binding->item_of[op];
        Instruction *instruction = &binding->instructions[op];
        *instruction =
            item == NO_ITEM ? spelled_instruction(binding, op) : loop->items.at[item].instruction;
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
        if (!items[need->item].stream)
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
static void add_lds_constraints(Binding *binding, uint32_t write_op, const Operation *write) {
    const Graph *graph = binding->loop->program->graph;
    const Buffer *buffer = buffer_at(graph, write->buffer);
    /* A ring is at least as deep as the other buffers. */
    int stages = buffer->bundle_steps ? graph->stages : MAX(buffer->stages, 1);
    bool is_shared = graph_threads(graph) > graph->target->lanes;
    for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
        const Operation *read = lds_access(binding, op, false);
        if (!read || read->buffer.index != write->buffer.index)
            continue;
        int ahead = write->distance - read->distance;
        if (ahead < 0 || ahead > stages)
            arena_fail(binding->loop->arena, HEDDLE_INTERNAL,
                       "a write is %d steps ahead of its read, with %d stages", ahead, stages);
        constrain(binding, (Constraint){DEADLINE, write_op, op, (uint32_t)ahead,
                                        .needs_barrier = is_shared});
        constrain(binding,
                  (Constraint){PREREQUISITE, op, write_op, (uint32_t)(stages - ahead),
                               .needs_barrier = is_shared,
                               .reason = "It overwrites the LDS stage that the other reads."});
    }
}

static void add_constraints(Binding *binding) {
    const Stream *syncs = schedule_stream(&binding->schedule, "SYNC");
    for (uint32_t op = syncs->first_op + 1; op < syncs->first_op + syncs->count; op++)
        constrain(binding, (Constraint){STREAM_ORDER, op - 1, op, .stage = STAGE_SYNC_ORDER});
    for (uint32_t op = 0; op < binding->schedule.op_count; op++) {
        const Operation *write = lds_access(binding, op, true);
        if (binding->item_of[op] != NO_ITEM)
            add_register_constraints(binding, op);
        if (write)
            add_lds_constraints(binding, op, write);
    }
    /* One more copy shows where a late wait is. */
    LoopGraph *graph = &binding->graph;
    graph->copy_count++;
    for (uint32_t copy = 0; copy < graph->copy_count; copy++)
        graph->copies[copy].name = copy ? arena_printf(binding->loop->arena, "ML+%u", copy) : "ML";
}

void bind_schedule(Binding *binding, const MainLoop *loop, const Yaml *file) {
    _Static_assert(MAX_STAGES + 2 <= MAX_LOOP_COPIES, "each stage needs a copy of the loop");
    const YamlNode *given = yaml_require(file, file->root, "numMfma");
    uint32_t mfma_count = loop->streams.at[0].items.count;
    if (yaml_integer(file, given, "numMfma", 0) != mfma_count)
        yaml_fail(file, given, "numMfma is %.20s, but the kernel's loop has %u MFMAs", given->text,
                  mfma_count);
    *binding = (Binding){loop, schedule_read(file), .graph.copy_count = 1};
    read_slot_orders(&binding->schedule);
    bind_streams(binding);
    describe_ops(binding);
    add_constraints(binding);
}
