/* The main loop, as a schedule sees it.
 *
 * MFMAs, accesses, packs and writes of m0 are entries of streams. The arithmetic that finds
 * addresses is not: it floats, and is fitted round the entries, so that a stored schedule does not
 * depend on how many instructions an address takes. */
#pragma once

#include "codegen/amdgpu/program.h"
#include "schedules/amdgpu/custom.h"
#include "schedules/timeline.h"

#define NO_ITEM UINT32_MAX

typedef enum {
    NEED_RESULT, /* what the other writes; or it overwrites that */
    NEED_M0,     /* the same, with no other write of m0 between */
    NEED_ISSUED  /* it overwrites what the other reads */
} NeedKind;

typedef struct {
    uint32_t item;
    NeedKind kind;
    bool carried; /* from the pass before */
} Need;

typedef struct {
    /* With no opcode it issues nothing, and marks where a buffer descriptor is complete. */
    Instruction instruction;
    const char *stream; /* NULL: it floats */
    /* As the scheduler left it: its slot, and the entries before it there. */
    int32_t slot;
    uint32_t rank;

    Vec(Need) needs;
    uint32_t next_in_run; /* the next to read the SCC that it sets or reads, or NO_ITEM */
    uint32_t owner;       /* of a floating item: the first entry that needs it, or NO_ITEM */
    Vec(uint32_t) behind; /* of an entry: those that it needs by way of floating items */
} Item;

typedef struct {
    const char *name, *about;
    int sort_key;
    Vec(uint32_t) items;
} LoopStream;

typedef struct {
    const Program *program; /* on virtual registers */
    Program allocated;      /* with its waits too */
    Arena *arena;
    uint32_t block;
    Vec(Item) items;         /* in the scheduler's order, with its waits; the branch is last */
    Vec(LoopStream) streams; /* MFMA first and SYNC last */
} MainLoop;

/* Fails unless the kernel has a loop of MFMAs with no branch inside. */
MainLoop main_loop_find(Graph *graph);

static inline bool is_m0(const Program *program, Operand operand) {
    return operand.kind == OPERAND_REGISTERS && program->tuples.at[operand.value].fixed &&
           program->tuples.at[operand.value].number == M0_NUMBER;
}

static inline bool writes_m0(const Program *program, const Instruction *instruction) {
    return is_m0(program, instruction->result);
}

static inline bool is_sync(const Instruction *instruction) {
    return instruction->opcode == s_waitcnt || instruction->opcode == s_barrier;
}

static inline Instruction wait_instruction(uint8_t vmcnt, uint8_t lgkmcnt) {
    return (Instruction){s_waitcnt, .vmcnt = vmcnt, .lgkmcnt = lgkmcnt};
}

static inline Operand immediate(uint32_t value) {
    return (Operand){OPERAND_CONSTANT, .value = value};
}

static inline Instruction plain_instruction(Opcode opcode) {
    return (Instruction){(uint16_t)opcode, .vmcnt = NO_WAIT, .lgkmcnt = NO_WAIT};
}

/* Fills in the second half of each item. */
void find_needs(MainLoop *loop);

/* A schedule whose streams are the loop's. */
typedef struct {
    const MainLoop *loop;
    CustomSchedule schedule;
    LoopGraph graph;
    Instruction *instructions; /* by op */
    uint32_t *item_of;         /* by op; NO_ITEM for those that the file spells out */
    uint32_t *op_of;           /* by item */
} Binding;

/* Fails, with the file and line, if the streams differ. */
void bind_schedule(Binding *binding, const MainLoop *loop, const Yaml *file);

/* One pass on a valid code path, whose ops issue as the first copy of `timeline` has them. */
Block arrange_pass(const Binding *binding, const Timeline *timeline);

/* A copy of the program with a loop for each of `passes`. No LDS access is under way where these
 * start or end, and with `fenced` no global read either, in any wave. */
Program splice_passes(const MainLoop *loop, const Block *passes, uint32_t count, bool fenced);
