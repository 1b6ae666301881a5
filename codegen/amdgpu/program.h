/* A kernel as gfx950 instructions, and the phases that finish it. */
#pragma once

#include "codegen/amdgpu/isa.h"
#include "graph/graph.h"

/* After allocation, registers of all files have one numbering. */
enum {
    SGPR_COUNT = 102,
    M0_NUMBER = SGPR_COUNT,
    FIRST_VGPR = 104,
    FILE_REGISTERS = 256,
    FIRST_AGPR = FIRST_VGPR + FILE_REGISTERS,
    REGISTER_NUMBERS = FIRST_AGPR + FILE_REGISTERS,
    /* s0 and s1 point at the arguments, of which this many dwords arrive in the SGPRs after. */
    PRELOADED_DWORDS = 14
};

/* FILE_VECTOR is for what only memory and matrix instructions touch: either file will do. */
typedef enum { FILE_SGPR, FILE_VGPR, FILE_AGPR, FILE_VECTOR } RegisterFile;

/* Adjacent registers that are allocated together. Each is a cell, with a number of its own. */
typedef struct {
    uint8_t file, count;
    bool fixed;
    uint16_t number; /* of the first, once allocated or if fixed */
    uint32_t first_cell;
} Tuple;

typedef enum { OPERAND_NONE, OPERAND_REGISTERS, OPERAND_CONSTANT } OperandKind;

typedef struct {
    uint8_t kind;
    uint8_t first, count; /* within the tuple */
    bool negated : 1, absolute : 1;
    bool broadcast : 1; /* both halves of a PACKED instruction take the first register */
    uint32_t value; /* a constant's bits; a tuple's index; after allocation, a register's number */
} Operand;

/* Sources come in the order they are written. Those from SOURCE_HIDDEN on are not written: the
 * register that a partial write keeps or m0, and the lanes that take part (none: all). */
enum { SOURCE_HIDDEN = 5, SOURCE_LANES, MAX_SOURCES };
enum { MFMA_C = 2, MFMA_SCALE_A, MFMA_SCALE_B };
enum { NO_WAIT = 0xFF };

typedef struct {
    uint16_t opcode;
    bool effect;  /* it reads or writes what its operation does; the rest only find addresses */
    bool to_lds;  /* a load that has no result register */
    bool returns; /* an atomic that gives the old value */
    uint8_t high; /* op_sel: the result's high half; two bits for each MFMA scale's byte */
    uint8_t passes, formats[2];
    uint8_t vmcnt, lgkmcnt, nops; /* to put before it */
    uint32_t offset;              /* of an address; for a branch, the block it goes to */
    uint32_t slot;                /* in which the scheduler expects it to issue */
    uint32_t selected;            /* its place in its block before list scheduling */
    NodeId node;
    Operand result, sources[MAX_SOURCES];
} Instruction;

/* Only the last instruction may branch. Blocks are laid out in order, and loops nest. */
typedef struct {
    Vec(Instruction) code;
    NodeList nodes; /* the operations that it implements */
} Block;

/* How much speed is given up for registers. Each file's is raised when that file does not suffice.
 */
typedef enum {
    PRESSURE_NONE,
    /* Accumulators leave the VGPRs to others. Arguments are fetched where they are first needed,
     * and neither lane masks nor what comes after a loop are kept in SGPRs. */
    PRESSURE_SOME,
    PRESSURE_HIGH, /* outside innermost loops, nothing is kept for later or moved earlier */
    PRESSURE_HIGHEST
} Pressure;

typedef struct {
    Graph *graph;
    Arena *arena;
    Pressure scalar_pressure, vector_pressure;
    bool short_of_scalars; /* when allocation fails */
    bool uses_agprs;
    Vec(Block) blocks;
    Vec(Tuple) tuples;
    uint32_t cell_count;
    int used[FILE_VECTOR]; /* registers of each file, after allocation */
} Program;

static inline bool recomputes(const Program *program, bool in_loop) {
    Pressure needed = in_loop ? PRESSURE_HIGHEST : PRESSURE_HIGH;
    return program->scalar_pressure >= needed || program->vector_pressure >= needed;
}

static inline Unit unit_of(const Instruction *instruction) {
    return opcodes[instruction->opcode].unit;
}

static inline bool has_flag(const Instruction *instruction, unsigned flag) {
    return opcodes[instruction->opcode].flags & flag;
}

static inline bool is_memory(const Instruction *instruction) {
    Unit unit = unit_of(instruction);
    return unit == UNIT_SMEM || unit == UNIT_LDS || unit == UNIT_VMEM;
}

static inline bool is_branch(const Instruction *instruction) {
    return has_flag(instruction, BRANCHES);
}

/* Number -1 is the result. */
static inline Operand *operand_at(Instruction *instruction, int number) {
    return number < 0 ? &instruction->result : &instruction->sources[number];
}

/* One whose instructions and tuples can change without the original's. */
Program program_copy(const Program *program);
/* Fills `next` with the blocks that can run after `block`, and returns how many. */
int block_successors(const Program *program, uint32_t block, uint32_t next[2]);
/* The kernel's argument block, padded so that wide scalar loads stay inside it. */
uint32_t program_argument_bytes(const Program *program);

/* The phases up to the waits. `unallocated`, unless NULL, gets the program on virtual registers. */
Program build_program(Graph *graph, Program *unallocated);
/* The others. */
void finish_program(Program program, Text *assembly);

void select_instructions(Program *program);
void list_schedule(Program *program);
/* False, with the error message set, if the registers do not suffice. */
bool allocate_registers(Program *program);
/* The counts that the Wait at this place needs, by its Carried edges; INT32_MAX where it has none.
 */
enum { COUNTER_VM, COUNTER_LGKM, WAIT_COUNTERS };
void count_for_wait(const Program *program, uint32_t block, uint32_t place,
                    int counts[WAIT_COUNTERS]);
/* An s_waitcnt of no operation keeps the counts that it has. */
void insert_waits(Program *program);
void insert_hazard_waits(Program *program);
void print_program(const Program *program, Text *text);

/* Wait states that must pass before `later` reads, as that source, what `earlier` wrote to a
 * scalar or a vector register. */
int read_wait_states(const Instruction *earlier, const Instruction *later, int source, bool scalar);
