/* An interpreter for the PTX that Heddle prints, behind a stand-in for the CUDA driver. It follows
 * the PTX ISA, and shares only number formats with the compiler. It shows faults of logic, and
 * nothing of what the hardware does.
 *
 * A thread runs until it has to wait. Copies to LDS happen as early as they may, and matrix
 * instructions and copies from LDS as late, so that a missing wait gives a wrong result. */
#pragma once

#include "support/arena.h"
#include "support/integers.h"
#include "support/numbers.h"

#include <string.h>

enum { LANES = 32, WARPGROUP_THREADS = 128, MOST_OPERANDS = 8, RANK_SHIFT = 24, BARRIERS = 16 };

/* The registers that a launch fills. */
enum { NO_REGISTER, TID, CTAID_X, CTAID_Y, CTAID_Z, LDS_START, ARGUMENTS, FIRST_REGISTER };

/* A register plus a constant; NO_REGISTER holds 0. */
typedef struct {
    uint32_t reg;
    uint64_t constant;
} Term;

typedef struct {
    int bits;
    bool is_signed, is_pair;
    HeddleType format; /* none for an integer */
} PtxType;

typedef struct Thread Thread;
typedef struct Instruction Instruction;

/* False if the thread has to try again later. A collective one gets the first of its threads. */
typedef bool Handler(Thread *thread, const Instruction *in);

typedef struct {
    const char *prefix;
    Handler *handler;
    int threads; /* that run it together; 0 means 1 */
    int variant;
} Opcode;

extern const Opcode arithmetic_opcodes[], memory_opcodes[], collective_opcodes[];

struct Instruction {
    const Opcode *opcode;
    const char *name, *label;
    uint32_t guard;
    bool negates_guard, is_shared;
    PtxType types[2]; /* the last that its name has, and the one before */
    int count;
    /* Each is a list, or an address with its coordinates. */
    struct {
        Term *at;
        int count;
    } operands[MOST_OPERANDS];
};

typedef struct {
    Arena arena;
    const char *text;
    Vec(Instruction) instructions;
    uint32_t registers, argument_bytes, cluster;
} Kernel;

typedef struct {
    uint64_t pointer, extent[4], strides[3];
    uint32_t box[2], element_bytes, swizzle_bytes, rank, rounds_to_tf32;
} FakeMap;

typedef struct {
    uint64_t start, bytes;
} Allocation;

/* Work that has been started, and is done when it is waited for. */
typedef struct {
    const Instruction *in;
    uint64_t values[6];
    const uint32_t *a; /* NULL, or the warpgroup's registers */
    uint32_t group;
} Pending;

typedef struct {
    Vec(Pending) waiting;
    uint32_t done, groups;
} Queue;

typedef struct {
    const Kernel *kernel;
    uint32_t grid[3], threads, lds_bytes;
    const void *arguments;
    const Allocation *allocations;
    size_t allocation_count;
    Arena arena;
    /* Of the cluster at hand. */
    uint8_t *lds;
    uint32_t cluster_arrivals;
} Launch;

typedef struct {
    uint32_t arrived, rounds;
} Barrier;

struct Thread {
    Launch *launch;
    uint64_t *registers;
    Barrier *barriers;
    Queue stores, multiplies;
    uint32_t number, rank, next;
    uint32_t awaited_round; /* of a barrier that it has reached, from 1 on; else 0 */
    bool has_ended;
};

/* Both run inside arena_run: one on a Kernel's arena, and the other on a Launch's. */
void parse_kernel(void *context);
void run_launch(void *context);

#define FAULT(thread, in, format, ...)                                             \
    arena_fail(&(thread)->launch->arena, HEDDLE_FINDING, "thread %u, %s: " format, \
               (thread)->number, (in)->name, ##__VA_ARGS__)

static inline uint64_t term_of(const Thread *thread, const Instruction *in, int operand, int i) {
    const Term *term = &in->operands[operand].at[i];
    return thread->registers[term->reg] + term->constant;
}

static inline uint64_t get(const Thread *thread, const Instruction *in, int operand) {
    return term_of(thread, in, operand, 0);
}

static inline uint64_t low_bits(uint64_t value, int bits) {
    return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

static inline void put(Thread *thread, const Instruction *in, int i, uint64_t value) {
    if (in->operands[0].at[i].reg)
        thread->registers[in->operands[0].at[i].reg] = value;
}

/* The 16-byte columns of rows that long are XORed with the number of the row of 128 bytes. */
static inline uint64_t swizzled(uint64_t address, uint32_t row_bytes) {
    return address ^ (address >> 7 & (row_bytes / 16 - 1)) << 4;
}

/* memory.c. This faults unless the bytes exist and are aligned. */
uint8_t *lds_at(Thread *thread, const Instruction *in, uint64_t address, size_t bytes);
/* Takes the next that lies before the last `pending` groups; NULL if there is none. */
const Pending *next_due(Queue *queue, uint64_t pending);
