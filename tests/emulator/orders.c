#include "tests/emulator/orders.h"

#include "emulator/step.h"
#include "support/integers.h"
#include "tests/emulator/harness.h"

/* One run of an instruction. Events are numbered from 1, each wave's in its own order. */
typedef struct {
    const EmuInstruction *in;
    uint32_t wave;
    uint32_t last_follower;
    uint32_t barriers_before; /* that the wave has passed */
    uint32_t done_at;         /* the wait that completes it, or the wave's end */
} Event;

typedef struct {
    uint32_t first, second;
    bool queued; /* the queue that they share keeps them in order */
} Pair;

typedef struct {
    uint32_t write, reads[MAX_WAVES];
} LdsByte;

struct Orders {
    Arena *arena;
    Vec(Event) events;
    Vec(Pair) pairs;
    bool *ran;
    uint32_t *outstanding;
    uint32_t loads[MAX_WAVES][REG_END]; /* the last into each register */
    LdsByte lds[CU_LDS_BYTES];
};

static void add_pair(Orders *orders, uint32_t first, uint32_t second, bool uses_result) {
    Event *from = &orders->events.at[first], *to = &orders->events.at[second];
    if (!first || first == second || from->last_follower == second)
        return;
    from->last_follower = second;
    bool one_queue =
        from->wave == to->wave && from->in->unit == to->in->unit && to->in->unit != EMU_SMEM;
    vec_push(orders->arena, orders->pairs, (Pair){first, second, one_queue && !uses_result});
}

static void record_registers(Orders *orders, uint32_t event) {
    const EmuInstruction *in = orders->events.at[event].in;
    uint32_t *loads = orders->loads[orders->events.at[event].wave];
    for (int access = READS; access <= WRITES; access++)
        for (const EmuOperand *at = in->operands; at < in->operands + in->operand_count; at++)
            for (int reg = at->first; at->access & access && reg < at->first + at->count; reg++) {
                add_pair(orders, loads[reg], event, access == READS);
                if (access == WRITES)
                    loads[reg] = event * (in->unit == EMU_SMEM || in->unit == EMU_LDS ||
                                          in->unit == EMU_VMEM);
            }
}

static void record_lds_byte(Orders *orders, uint32_t event, LdsByte *byte) {
    const Event *now = &orders->events.at[event];
    add_pair(orders, byte->write, event, false);
    if (now->in->unit == EMU_LDS && now->in->traits & IS_LOAD) {
        byte->reads[now->wave] = event;
        return;
    }
    for (int wave = 0; wave < MAX_WAVES; wave++)
        add_pair(orders, byte->reads[wave], event, false);
    *byte = (LdsByte){.write = event};
}

static void record(Orders *orders, uint32_t wave, const EmuStep *step) {
    const EmuInstruction *in = step->instruction;
    uint32_t event = orders->events.count;
    vec_push(orders->arena, orders->events, (Event){in, wave});
    orders->ran[in->index] = true;
    record_registers(orders, event);
    if (!(in->unit == EMU_LDS && in->traits & (IS_LOAD | IS_STORE | IS_ATOMIC)) &&
        !(in->traits & IS_TO_LDS))
        return;
    for (int half = 0; half < (in->traits & IS_PAIR ? 2 : 1); half++)
        for (int lane = 0; lane < LANES; lane++)
            for (uint32_t i = 0; step->access->lds_lanes >> lane & 1 && i < in->access_bytes; i++)
                record_lds_byte(orders, event,
                                &orders->lds[step->access->lds_address[half][lane] + i]);
}

/* Finds where the wave's accesses of one unit are done. Scalar loads finish in any order. */
static void time_unit(Orders *orders, uint32_t wave, EmuUnit unit, const EmuInstruction *changed) {
    uint32_t issued = 0, done = 0, barriers = 0;
    for (uint32_t at = 1; at < orders->events.count; at++) {
        Event *event = &orders->events.at[at];
        if (event->wave != wave)
            continue;
        const EmuInstruction *in =
            changed && event->in->index == changed->index ? changed : event->in;
        event->barriers_before = barriers;
        barriers += in->unit == EMU_BARRIER;
        if (in->unit == unit)
            orders->outstanding[issued++] = at;
        int count = unit == EMU_VMEM ? in->modifiers.vmcnt : in->modifiers.lgkmcnt;
        bool waits = in->unit == EMU_WAITCNT && (unit != EMU_SMEM || count == 0);
        uint32_t allowed = in->unit == EMU_END ? 0 : waits ? (uint32_t)count : UINT32_MAX;
        while (issued - done > allowed)
            orders->events.at[orders->outstanding[done++]].done_at = at;
    }
}

static void time_events(Orders *orders, const EmuInstruction *changed) {
    static const EmuUnit units[] = {EMU_SMEM, EMU_LDS, EMU_VMEM};
    for (uint32_t wave = 0; wave < MAX_WAVES; wave++)
        for (size_t i = 0; i < COUNT_OF(units); i++)
            time_unit(orders, wave, units[i], changed);
}

static bool is_in_order(const Orders *orders, const Pair *pair) {
    const Event *first = &orders->events.at[pair->first],
                *second = &orders->events.at[pair->second];
    if (first->wave == second->wave)
        return pair->queued || first->done_at < pair->second;
    return orders->events.at[first->done_at].barriers_before < second->barriers_before;
}

/* The waves go in step, which keeps them together at barriers. */
static void record_run(Orders *orders, const HeddleEmuLaunch *launch) {
    EmuStepper *stepper;
    EmuWorkgroup *workgroup;
    expect_ok(emu_stepper_create(launch, true, &stepper));
    expect_ok(emu_workgroup_create(stepper, 0, &workgroup));
    for (bool running = true; running;) {
        running = false;
        for (uint32_t wave = 0; wave < emu_workgroup_waves(workgroup); wave++)
            for (EmuStep step = {0};
                 emu_peek(workgroup, wave) &&
                 (!step.instruction || step.instruction->unit != EMU_BARRIER);) {
                if (emu_step(workgroup, wave, &step) != HEDDLE_OK)
                    cr_assert_fail("%s", heddle_error_message());
                record(orders, wave, &step);
                running = true;
            }
    }
    emu_workgroup_destroy(workgroup);
    emu_stepper_destroy(stepper);
}

Orders *orders_record(Arena *arena, const HeddleEmuLaunch *launch) {
    Orders *orders = arena_new(arena, Orders, 1);
    orders->arena = arena;
    orders->ran = arena_new(arena, bool, launch->kernel->code_count);
    vec_push(arena, orders->events, (Event){0});
    record_run(orders, launch);
    orders->outstanding = arena_new(arena, uint32_t, orders->events.count);
    time_events(orders, NULL);
    uint32_t kept = 0;
    VEC_EACH (pair, orders->pairs)
        if (is_in_order(orders, pair))
            orders->pairs.at[kept++] = *pair;
    orders->pairs.count = kept;
    return orders;
}

bool orders_ran(const Orders *orders, const EmuInstruction *in) {
    return orders->ran[in->index];
}

bool orders_survive(Orders *orders, const EmuInstruction *changed) {
    time_events(orders, changed);
    VEC_EACH (pair, orders->pairs)
        if (!is_in_order(orders, pair))
            return false;
    return true;
}
