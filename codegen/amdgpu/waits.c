/* Finds the s_waitcnt counts: for each use or overwrite of a register that a load may not have
 * written yet, and for each Wait (wait_edges.c).
 *
 * Vector memory and LDS each complete in order, so waiting for an access means allowing as many
 * outstanding as were issued after it. Where paths meet, the smaller number holds. */
#include "codegen/amdgpu/program.h"

#include "support/integers.h"

#include <string.h>

enum {
    DONE = 0xFF,
    /* An LDS read this many slots old has surely finished, so a wait may as well cover it. */
    SETTLED_SLOTS = 36
};

/* One below each counter's largest, which the chip takes as no wait. */
static const int largest_count[WAIT_COUNTERS] = {62, 14};

/* For each register, how many accesses were issued after the one that is pending. */
typedef struct {
    uint8_t later[WAIT_COUNTERS][REGISTER_NUMBERS];
    uint8_t outstanding[WAIT_COUNTERS]; /* at most, or DONE for more than a wait can count */
    bool reached, changed;
} Pending;

/* Within a block, accesses are numbered as they issue. */
typedef struct {
    const Program *program;
    uint32_t block;
    int number[WAIT_COUNTERS][REGISTER_NUMBERS];
    int issued[WAIT_COUNTERS], done[WAIT_COUNTERS];
    bool scalar_pending[SGPR_COUNT];
    Vec(int) lds_slots; /* when the latest LDS accesses issued */
} Tracker;

enum { FIRST_NUMBER = 256 };

static void need(const Tracker *tracker, int item, int counts[WAIT_COUNTERS]) {
    for (int counter = 0; counter < WAIT_COUNTERS; counter++)
        if (tracker->number[counter][item] > tracker->done[counter])
            counts[counter] =
                MIN(counts[counter], tracker->issued[counter] - tracker->number[counter][item]);
}

static void need_registers(const Tracker *tracker, Instruction *instruction,
                           int counts[WAIT_COUNTERS]) {
    for (int i = -1; i < MAX_SOURCES; i++) {
        Operand operand = *operand_at(instruction, i);
        for (int at = 0; operand.kind == OPERAND_REGISTERS && at < operand.count; at++) {
            int item = (int)operand.value + at;
            /* Scalar loads finish in any order. */
            if (item < SGPR_COUNT && tracker->scalar_pending[item])
                counts[COUNTER_LGKM] = 0;
            need(tracker, item, counts);
        }
    }
}

static void need_edges(const Tracker *tracker, const Instruction *wait, int counts[WAIT_COUNTERS]) {
    const Block *block = &tracker->program->blocks.at[tracker->block];
    int allowed[WAIT_COUNTERS];
    count_for_wait(tracker->program, tracker->block, (uint32_t)(wait - block->code.at), allowed);
    for (int counter = 0; counter < WAIT_COUNTERS; counter++)
        if (allowed[counter] < tracker->issued[counter] - tracker->done[counter])
            counts[counter] = MIN(counts[counter], allowed[counter]);
}

static int cover_settled_reads(const Tracker *tracker, int count, int slot) {
    int known = (int)tracker->lds_slots.count;
    while (count > 0 &&
           (count > known ? 0 : tracker->lds_slots.at[known - count]) + SETTLED_SLOTS <= slot)
        count--;
    return count;
}

/* A block that loops to itself mostly follows its own last pass. */
static void recall_last_pass(Tracker *tracker, const Program *program, uint32_t index) {
    const Block *block = &program->blocks.at[index];
    uint32_t next[2];
    tracker->lds_slots.count = 0;
    if (!block_successors(program, index, next) || next[0] != index)
        return;
    int length = (int)block->code.at[block->code.count - 1].slot;
    VEC_EACH (instruction, block->code)
        if (unit_of(instruction) == UNIT_LDS)
            vec_push(program->arena, tracker->lds_slots, (int)instruction->slot - length);
}

/* One that a custom schedule asks for. */
static bool is_given_wait(const Instruction *instruction) {
    return instruction->opcode == s_waitcnt && !instruction->node.index;
}

/* `next`, unless NULL, is a later instruction to wait for too. */
static void wait_before(Tracker *tracker, Instruction *instruction, Instruction *next) {
    int counts[WAIT_COUNTERS] = {INT32_MAX, INT32_MAX};
    need_registers(tracker, instruction, counts);
    if (next)
        need_registers(tracker, next, counts);
    bool is_given = is_given_wait(instruction);
    if (instruction->opcode == s_waitcnt && !is_given)
        need_edges(tracker, instruction, counts);
    uint8_t *fields[] = {&instruction->vmcnt, &instruction->lgkmcnt};
    for (int counter = 0; counter < WAIT_COUNTERS; counter++) {
        if (is_given && *fields[counter] != NO_WAIT)
            counts[counter] = *fields[counter];
        *fields[counter] = NO_WAIT;
        if (counts[counter] == INT32_MAX)
            continue;
        int count = MIN(counts[counter], largest_count[counter]);
        if (counter == COUNTER_LGKM && !is_given)
            count = cover_settled_reads(tracker, count, (int)instruction->slot);
        *fields[counter] = (uint8_t)count;
        tracker->done[counter] = MAX(tracker->done[counter], tracker->issued[counter] - count);
    }
    if (instruction->lgkmcnt == 0)
        memset(tracker->scalar_pending, 0, sizeof tracker->scalar_pending);
}

static void issue(Tracker *tracker, Arena *arena, const Instruction *access) {
    Operand result = access->result;
    if (unit_of(access) == UNIT_SMEM) {
        memset(&tracker->scalar_pending[result.value], true, result.count);
        return;
    }
    int counter = unit_of(access) == UNIT_LDS ? COUNTER_LGKM : COUNTER_VM,
        number = ++tracker->issued[counter];
    if (counter == COUNTER_LGKM)
        vec_push(arena, tracker->lds_slots, (int)access->slot);
    for (uint32_t i = 0; i < result.count; i++)
        tracker->number[counter][result.value + i] = number;
}

static void enter_block(Tracker *tracker, const Pending *pending) {
    for (int counter = 0; counter < WAIT_COUNTERS; counter++) {
        tracker->issued[counter] = FIRST_NUMBER;
        tracker->done[counter] = FIRST_NUMBER - pending->outstanding[counter];
        for (int item = 0; item < REGISTER_NUMBERS; item++)
            tracker->number[counter][item] = FIRST_NUMBER - pending->later[counter][item];
    }
    for (int item = 0; item < SGPR_COUNT; item++) {
        tracker->scalar_pending[item] = pending->later[COUNTER_LGKM][item] != DONE;
        tracker->number[COUNTER_LGKM][item] = 0;
    }
}

static void leave_block(const Tracker *tracker, Pending *pending) {
    for (int counter = 0; counter < WAIT_COUNTERS; counter++)
        for (int item = 0; item < REGISTER_NUMBERS; item++) {
            int number = tracker->number[counter][item];
            pending->later[counter][item] =
                number > tracker->done[counter]
                    ? (uint8_t)MIN(tracker->issued[counter] - number, largest_count[counter])
                    : DONE;
        }
    for (int counter = 0; counter < WAIT_COUNTERS; counter++) {
        int outstanding = tracker->issued[counter] - tracker->done[counter];
        pending->outstanding[counter] =
            outstanding > largest_count[counter] ? DONE : (uint8_t)outstanding;
    }
    for (int item = 0; item < SGPR_COUNT; item++)
        pending->later[COUNTER_LGKM][item] = tracker->scalar_pending[item] ? 0 : DONE;
}

static void merge(Pending *into, const Pending *from) {
    uint8_t lowered = 0;
    for (int counter = 0; counter < WAIT_COUNTERS; counter++)
        for (int item = 0; item < REGISTER_NUMBERS; item++) {
            uint8_t old = into->reached ? into->later[counter][item] : DONE;
            into->later[counter][item] = MIN(old, from->later[counter][item]);
            lowered |= old ^ into->later[counter][item];
        }
    for (int counter = 0; counter < WAIT_COUNTERS; counter++)
        if (from->outstanding[counter] > into->outstanding[counter]) {
            into->outstanding[counter] = from->outstanding[counter];
            into->changed = true;
        }
    into->changed |= lowered || !into->reached;
    into->reached = true;
}

/* A wait at the top of a loop would add to the branch's delay. So the loop's first MFMA is waited
 * for at the end of each block that distances to it, in a gap if there is one. A custom schedule
 * has placed that wait itself. */
static void walk_block(Tracker *tracker, Program *program, uint32_t index) {
    Block *block = &program->blocks.at[tracker->block = index];
    uint32_t next[2], again[2];
    Instruction *top = NULL, *last = NULL;
    if (block_successors(program, index, next) && block_successors(program, next[0], again) &&
        again[0] == next[0] && unit_of(program->blocks.at[next[0]].code.at) == UNIT_MFMA)
        top = program->blocks.at[next[0]].code.at;
    VEC_EACH (instruction, block->code) {
        if (!last || unit_of(last) != UNIT_MFMA || unit_of(instruction) == UNIT_MFMA)
            last = instruction;
        if (is_given_wait(instruction))
            top = NULL;
    }
    VEC_EACH (instruction, block->code) {
        wait_before(tracker, instruction, instruction == last ? top : NULL);
        if (is_memory(instruction))
            issue(tracker, program->arena, instruction);
    }
}

void insert_waits(Program *program) {
    Pending *entries = arena_new(program->arena, Pending, program->blocks.count), exit = {0};
    Tracker *tracker = arena_new(program->arena, Tracker, 1);
    tracker->program = program;
    memset(exit.later, DONE, sizeof exit.later);
    merge(&entries[0], &exit);
    for (uint32_t block = 0; block < program->blocks.count;) {
        if (!entries[block].changed) {
            block++;
            continue;
        }
        entries[block].changed = false;
        enter_block(tracker, &entries[block]);
        recall_last_pass(tracker, program, block);
        walk_block(tracker, program, block);
        leave_block(tracker, &exit);
        uint32_t next[2], resume = block;
        for (int i = block_successors(program, block, next); i-- > 0;) {
            merge(&entries[next[i]], &exit);
            resume = MIN(resume, next[i]);
        }
        block = resume;
    }
}
