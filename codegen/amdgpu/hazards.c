/* Adds the wait states that the hardware does not enforce (CDNA4 ISA 4.5 and 7.6). Where the
 * manual, LLVM and reports from the chip disagree, the largest count is used. Each instruction
 * looks back along every path, as far as the longest hazard reaches. */
#include "codegen/amdgpu/program.h"

#include "support/integers.h"

enum { LONGEST_HAZARD = 20, LONGEST_PLAIN_HAZARD = 5 };

/* From an MFMA to anything that touches its result, other than as the next MFMA's C. */
static int mfma_result_wait_states(const Instruction *mfma) {
    if (mfma->opcode == v_mfma_f64_16x16x4_f64)
        return 19;
    return mfma->passes + (has_flag(mfma, WIDE_FLOAT) ? 2 : 4);
}

int read_wait_states(const Instruction *earlier, const Instruction *later, int source,
                     bool scalar) {
    Unit from = unit_of(earlier), to = unit_of(later);
    if (from == UNIT_MFMA) {
        bool chained = source == MFMA_C && later->opcode == earlier->opcode &&
                       later->formats[0] == earlier->formats[0] &&
                       later->formats[1] == earlier->formats[1];
        return chained ? 0 : mfma_result_wait_states(earlier);
    }
    if (from == UNIT_SALU)
        return later->to_lds && source == SOURCE_HIDDEN;
    if (from != UNIT_VALU)
        return 0;
    if (scalar && has_flag(later, READS_ONE_LANE))
        return 4;
    if (scalar)
        return to == UNIT_VMEM && source != SOURCE_LANES ? 5 : to == UNIT_VALU ? 2 : 0;
    if (to == UNIT_MFMA || has_flag(later, SWAPS | DPP))
        return 2;
    return to == UNIT_VALU && (has_flag(later, READS_ONE_LANE) ||
                               has_flag(earlier, TRANSCENDENTAL | WRITES_PART | PACKED));
}

static bool overlap(Operand a, Operand b) {
    return a.kind == OPERAND_REGISTERS && b.kind == OPERAND_REGISTERS &&
           a.value < b.value + b.count && b.value < a.value + a.count;
}

static bool writes(const Instruction *instruction, Operand registers) {
    return overlap(instruction->result, registers) ||
           (has_flag(instruction, SWAPS) && overlap(instruction->sources[0], registers));
}

static int wait_states(const Instruction *earlier, const Instruction *later) {
    int needed = 0;
    for (int source = 0; earlier->result.kind && source < MAX_SOURCES; source++)
        if (writes(earlier, later->sources[source]))
            needed = MAX(needed, read_wait_states(earlier, later, source,
                                                  earlier->result.value < FIRST_VGPR));
    if (unit_of(earlier) == UNIT_MFMA && unit_of(later) != UNIT_MFMA &&
        overlap(earlier->result, later->result))
        needed = mfma_result_wait_states(earlier);
    if (earlier->opcode == v_mfma_f64_16x16x4_f64 && later->opcode == v_fma_f64)
        needed = MAX(needed, 2);
    /* A partial write keeps the rest of its register, as DPP may keep lanes, and so reads it. LLVM
     * also counts a write after a partial one as a read. */
    if ((has_flag(later, WRITES_PART | DPP) || has_flag(earlier, WRITES_PART)) &&
        overlap(earlier->result, later->result))
        needed = MAX(needed, read_wait_states(earlier, later, 0, false));
    if (unit_of(earlier) == UNIT_VMEM && earlier->sources[1].count > 2 &&
        writes(later, earlier->sources[1]))
        needed = MAX(needed, 2);
    return needed;
}

static int own_waits(const Instruction *instruction) {
    return instruction->nops + (instruction->vmcnt != NO_WAIT || instruction->lgkmcnt != NO_WAIT);
}

typedef struct {
    const Program *program;
    const Instruction *later;
    Vec(uint32_t) * predecessors;
} Lookback;

/* The wait states still missing, given `passed` of them after the block's first `count`. */
static int missing_before(const Lookback *look, uint32_t block, uint32_t count, int passed) {
    const Instruction *code = look->program->blocks.at[block].code.at;
    int missing = 0;
    while (count-- > 0 && passed < LONGEST_HAZARD) {
        const Instruction *earlier = &code[count];
        if (passed < LONGEST_PLAIN_HAZARD || unit_of(earlier) == UNIT_MFMA)
            missing = MAX(missing, wait_states(earlier, look->later) - passed);
        /* A Wait is written only as its counts, and may have none. */
        passed += own_waits(earlier) + (earlier->opcode != s_waitcnt);
    }
    for (uint32_t i = 0; passed < LONGEST_HAZARD && i < look->predecessors[block].count; i++) {
        uint32_t from = look->predecessors[block].at[i];
        int there = missing_before(look, from, look->program->blocks.at[from].code.count, passed);
        missing = MAX(missing, there);
    }
    return missing;
}

static bool reads(const Instruction *instruction, Operand registers) {
    for (int source = 0; source < SOURCE_HIDDEN; source++)
        if (overlap(instruction->sources[source], registers))
            return true;
    return false;
}

/* After a page fault a run of memory instructions may be replayed, so none of them may overwrite
 * what another reads. Returns whether `last` must not join the run that starts at `first`. */
static bool spoils_replay(const Instruction *first, const Instruction *last) {
    for (const Instruction *earlier = first; earlier < last; earlier++)
        if (reads(earlier, last->result) || reads(last, earlier->result))
            return true;
    return false;
}

static bool is_replayed(const Instruction *instruction) {
    return unit_of(instruction) == UNIT_VMEM || unit_of(instruction) == UNIT_SMEM;
}

static bool follows_memory(const Program *program, uint32_t block) {
    while (block-- > 0)
        if (program->blocks.at[block].code.count)
            return is_replayed(
                &program->blocks.at[block].code.at[program->blocks.at[block].code.count - 1]);
    return false;
}

static void protect_block(const Program *program, Lookback *look, uint32_t block) {
    Instruction *code = program->blocks.at[block].code.at;
    const Instruction *run = code;
    for (uint32_t i = 0; i < program->blocks.at[block].code.count; i++) {
        Instruction *instruction = &code[i];
        look->later = instruction;
        if (unit_of(instruction) != UNIT_CONTROL)
            instruction->nops = (uint8_t)missing_before(look, block, i, own_waits(instruction));
        if (is_replayed(instruction) && !own_waits(instruction) &&
            (i ? spoils_replay(run, instruction) : follows_memory(program, block)))
            instruction->nops = 1;
        if (own_waits(instruction))
            run = instruction;
        if (!is_replayed(instruction) && instruction->opcode != s_waitcnt)
            run = instruction + 1;
    }
}

void insert_hazard_waits(Program *program) {
    Lookback look = {program, .predecessors = arena_alloc(program->arena, program->blocks.count,
                                                          sizeof *look.predecessors)};
    for (uint32_t block = 0; block < program->blocks.count; block++) {
        uint32_t next[2];
        for (int i = block_successors(program, block, next); i-- > 0;)
            vec_push(program->arena, look.predecessors[next[i]], block);
    }
    for (uint32_t block = 0; block < program->blocks.count; block++)
        protect_block(program, &look, block);
}
