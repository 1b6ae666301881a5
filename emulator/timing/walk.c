#include "emulator/timing/walk.h"

#include "emulator/machine.h"
#include "emulator/timing/leap.h"

#include <inttypes.h>

enum { DEFAULT_INSTRUCTION_LIMIT = 1 << 26, POLLS_OF_A_SPIN = 3 };

Walk walk_with_leaps(Model *model, uint32_t wave) {
    model->leap = model->leap ?: leap_new(model);
    leap_start_wave(model->leap, wave);
    return (Walk){.model = model, .wave = wave, .leap = model->leap};
}

static void note_poll(Walk *walk, uint64_t address) {
    walk->equal_polls = address == walk->polled_address ? walk->equal_polls + 1 : 1;
    walk->polled_address = address;
    walk->polled = true;
}

/* A spin ends when the first conditional branch after its poll goes the other way. */
static void leave_spin(Walk *walk, const EmuInstruction *branch, bool jumped) {
    if (!walk->polled || branch->operand_count == branch->named_count ||
        branch->target == UINT32_MAX)
        return;
    walk->polled = false;
    if (walk->equal_polls >= POLLS_OF_A_SPIN && jumped == walk->jumped_after_poll) {
        uint32_t other = jumped ? branch->index + 1 : branch->target;
        emu_jump(walk->model->workgroup, walk->wave, &walk->model->code[other]);
        walk->equal_polls = 0;
    }
    walk->jumped_after_poll = jumped;
}

static void check_progress(const Walk *walk, const EmuInstruction *branch) {
    Model *model = walk->model;
    uint64_t limit = model->launch->instruction_limit ?: DEFAULT_INSTRUCTION_LIMIT;
    if (walk->instructions > limit / model->waves)
        arena_fail(&model->arena, HEDDLE_FINDING,
                   "runaway: a workgroup passed its limit of %" PRIu64
                   " instructions, looping at 0x%" PRIx64 " (%s)",
                   limit, branch->address, branch->text);
}

static void note_loop_end(Walk *walk, const EmuInstruction *branch, bool jumped) {
    const EmuInstruction *last = walk->last_loop_end;
    walk->tile += jumped && last && last < branch && last->target > branch->target;
    walk->last_loop_end = branch;
}

static bool holds_data(const Model *model, uint64_t address) {
    const Allocation *allocation = allocation_below(&model->workgroup->run->allocations, address);
    return allocation_holds(allocation, address, 1) && allocation_is_backed(allocation);
}

const EmuInstruction *walk_skim(Walk *walk) {
    const EmuInstruction *first = walk_peek(walk), *next = first;
    if (!first)
        return NULL;
    for (; !walk->model->steers[next->index] && !accesses_tensor(next); next++)
        walk->has_multiplied |= next->unit == EMU_MFMA;
    walk->instructions += next - first;
    emu_jump(walk->model->workgroup, walk->wave, next);
    return walk_peek(walk);
}

uint64_t walk_pass(Walk *walk, const EmuInstruction *instruction) {
    Model *model = walk->model;
    walk->instructions++;
    if (only_moves_data(instruction) && !loads_steering(model, instruction)) {
        if (instruction->unit == EMU_MFMA || instruction->unit == EMU_VMEM)
            walk->equal_polls = 0;
        emu_jump(model->workgroup, walk->wave, instruction + 1);
        return 0;
    }
    if (walk->leap && instruction->traits & IS_COMPARE)
        leap_note_comparison(walk->leap, instruction);
    EmuStep step;
    model_require(model, emu_step(model->workgroup, walk->wave, &step));
    if (instruction->unit == EMU_BRANCH) {
        check_progress(walk, instruction);
        leave_spin(walk, instruction, step.jumped);
        if (model->reads_indices && instruction->target <= instruction->index)
            note_loop_end(walk, instruction, step.jumped);
        if (walk->leap && step.jumped)
            walk->leapt_instructions +=
                leap_after_jump(walk->leap, instruction, walk->instructions);
    }
    if (!step.access || !step.access->memory_lanes)
        return 0;
    uint64_t address = step.access->memory_address[__builtin_ctzll(step.access->memory_lanes)];
    if (is_poll(instruction))
        note_poll(walk, address);
    if (loads_steering(model, instruction) && holds_data(model, address)) {
        model->reads_indices = true;
        walk->tile++;
    }
    return address;
}

uint32_t region_of(Model *model, const EmuAccess *access) {
    if (!access->memory_lanes)
        return 0;
    uint64_t address = access->memory_address[__builtin_ctzll(access->memory_lanes)];
    for (uint32_t i = 1; i < model->region_count; i++)
        if (address - model->regions[i].start < model->regions[i].bytes)
            return i;
    model->follows_null |= address <= UINT32_MAX;
    Region found = {0};
    if (model->region_count == MAX_REGIONS ||
        !emu_memory_find(model->launch->memory, address, &found.start, &found.bytes))
        return 0;
    model->regions[model->region_count] = found;
    return model->region_count++;
}
