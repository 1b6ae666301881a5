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
    bool carried; /* from the iteration before */
} Need;

/* In the order of a dump. A stream of the families marked `true` ends in its prefetch distance. */
#define FAMILIES(X)                                                  \
    X(FAMILY_MFMA, "MFMA", false, "")                                \
    X(FAMILY_ADVANCE, "GRInc", false, "pointer advances")            \
    X(FAMILY_PACK, "Pack", true, "packs")                            \
    X(FAMILY_STORE_PACK, "LWPack", false, "packs on the way to LDS") \
    X(FAMILY_STORE, "LW", false, "LDS writes")                       \
    X(FAMILY_READ, "LR", true, "LDS reads")                          \
    X(FAMILY_LOAD, "GR", false, "global reads")                      \
    X(FAMILY_SYNC, "SYNC", false, "waits and barriers")

typedef enum {
#define X(id, name, has_suffix, about) id,
    FAMILIES(X)
#undef X
        FAMILY_COUNT
} Family;

/* None, A, B, ScaleA and ScaleB. */
enum { OPERAND_COUNT = 5, SERIES_COUNT = FAMILY_COUNT * OPERAND_COUNT };

/* The instructions of one family for one operand, at every prefetch distance. */
typedef struct {
    const char *name, *about;
    Family family;
    bool has_suffix;
    Vec(uint32_t) items; /* by the number that the format gives them */
} Series;

typedef struct {
    /* With no opcode it issues nothing, and marks where a buffer descriptor is complete. */
    Instruction instruction;
    const Series *series; /* NULL: it floats */
    uint32_t number;
    int distance, element; /* of its operation: the first element, or the round of a copy */
    /* As the list scheduler left it: its slot, and the entries before it there. */
    int32_t slot;
    uint32_t rank;

    Vec(Need) needs;
    uint32_t next_in_run; /* the next to read the SCC that it sets or reads, or NO_ITEM */
    uint32_t owner;       /* of a floating item: the first entry that needs it, or NO_ITEM */
    Vec(uint32_t) behind; /* of an entry: those that it needs by way of floating items */
} Item;

typedef struct {
    const Program *program; /* on virtual registers */
    Program allocated;      /* with its waits too */
    Arena *arena;
    uint32_t block;
    Vec(Item) items; /* in the list scheduler's order, with its waits; the branch is last */
    Series *series;  /* by family, then operand; most are empty */
} MainLoop;

/* Fails unless the kernel has a loop of MFMAs with no branch inside. */
MainLoop main_loop_find(Graph *graph);

static inline const Series *series_at(const MainLoop *loop, Family family, int operand) {
    return &loop->series[(int)family * OPERAND_COUNT + operand];
}

/* Whether its entries move an operand into LDS, and a file lists their prefetch distances. */
static inline bool series_copies(const Series *series) {
    return series->family == FAMILY_LOAD || series->family == FAMILY_STORE ||
           series->family == FAMILY_STORE_PACK;
}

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

/* What an op of a file is. */
typedef struct {
    const Series *series; /* NULL for one that the file spells out */
    uint32_t number;
    int distance;
} Entry;

/* A custom schedule whose streams are the loop's. */
typedef struct {
    const MainLoop *loop;
    CustomSchedule schedule;
    Entry *entries; /* by op */
    /* These follow from the entries. */
    LoopGraph graph;
    Instruction *instructions; /* by op */
    uint32_t *item_of;         /* by op; NO_ITEM for those that the file spells out */
    uint32_t *op_of;           /* by item */
} Binding;

/* Fails, with the file and line, if the streams differ. If just the prefetch distances do, it gives
 * the file's to the graph and returns false. */
bool bind_schedule(Binding *binding, const MainLoop *loop, const Yaml *file);

/* Fills in what follows from the entries, with no constraints yet. */
void describe_entries(Binding *binding);
/* The first adds just those between LDS reads and a series' writes; with NULL, all writes. */
void add_lds_constraints(Binding *binding, const Series *writes);
void add_constraints(Binding *binding);

/* For a file with no `instructions`, as version 1 wrote it. The first gives each entry its distance
 * and a likely number. The second mends the numbers, once there are constraints. */
void infer_entries(Binding *binding);
void mend_inferred_numbers(Binding *binding);

/* The loop's body on a valid code path, whose ops issue as the first copy of `timeline` has them.
 */
Block arrange_body(const Binding *binding, const Timeline *timeline);

/* A copy of the program with a loop for each of `bodies`. No LDS access is under way where these
 * start or end, and with `fenced` no global read either, in any wave. */
Program splice_bodies(const MainLoop *loop, const Block *bodies, uint32_t count, bool fenced);
