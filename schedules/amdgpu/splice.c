/* Puts one loop for each code path in the place of the compiler's own.
 *
 * The checker judges the steady state. The code before and after was written for the compiler's
 * order, so what it may have left under way is waited for at both ends. */
#include "schedules/amdgpu/main_loop.h"

#include "support/integers.h"

typedef struct {
    Program program;
    const MainLoop *loop;
    uint32_t path_count;
    Operand simd_bit;
    bool *is_shared; /* by tuple of the original: code outside the loop names it too */
} Splicer;

static Operand add_tuple(Program *program, Tuple tuple) {
    tuple.first_cell = program->cell_count;
    program->cell_count += tuple.count;
    vec_push(program->arena, program->tuples, tuple);
    return (Operand){OPERAND_REGISTERS, .count = tuple.count, .value = program->tuples.count - 1};
}

static Operand add_scalar(Program *program, Block *block, Opcode opcode, Operand a, Operand b) {
    Instruction instruction = plain_instruction(opcode);
    instruction.result = add_tuple(program, (Tuple){FILE_SGPR, .count = 1});
    instruction.sources[0] = a;
    instruction.sources[1] = b;
    vec_push(program->arena, block->code, instruction);
    return instruction.result;
}

static void add_branch(const Program *program, Block *block, Opcode opcode, uint32_t target) {
    Instruction branch = plain_instruction(opcode);
    branch.offset = target;
    vec_push(program->arena, block->code, branch);
}

/* A register with a bit for the wave's SIMD, if waves are dealt to the SIMDs in turn. Any other
 * choice of path would give the same results. It is found first, while v0 has the thread's id. */
static Operand add_simd_bit(Program *program) {
    const Target *target = program->graph->target;
    Block *entry = &program->blocks.at[0];
    Operand thread = add_tuple(program, (Tuple){FILE_VGPR, 1, .fixed = true, .number = FIRST_VGPR});
    Operand first = add_scalar(program, entry, v_readfirstlane_b32, thread, (Operand){0});
    Operand wave = add_scalar(program, entry, s_lshr_b32, first,
                              immediate((uint32_t)__builtin_ctz((unsigned)target->lanes)));
    Operand simd =
        add_scalar(program, entry, s_and_b32, wave, immediate((uint32_t)target->simds - 1));
    return add_scalar(program, entry, s_lshl_b32, immediate(1), simd);
}

static uint32_t simds_of_path(const Splicer *splicer, uint32_t path) {
    uint32_t mask = 0;
    for (uint32_t simd = path; simd < (uint32_t)splicer->program.graph->target->simds;
         simd += splicer->path_count)
        mask |= 1U << simd;
    return mask;
}

static Block settling_block(const Program *program, bool fenced) {
    Block block = {0};
    vec_push(program->arena, block.code, wait_instruction(fenced ? 0 : NO_WAIT, 0));
    if (fenced)
        vec_push(program->arena, block.code, plain_instruction(s_barrier));
    return block;
}

static void find_shared_tuples(Splicer *splicer) {
    const Program *program = splicer->loop->program;
    splicer->is_shared = arena_new(program->arena, bool, program->tuples.count);
    VEC_EACH (block, program->blocks)
        VEC_EACH (instruction, block->code)
            for (int i = -1; i < MAX_SOURCES; i++)
                if (operand_at(instruction, i)->kind == OPERAND_REGISTERS &&
                    block != &program->blocks.at[splicer->loop->block])
                    splicer->is_shared[operand_at(instruction, i)->value] = true;
}

/* A loop's temporaries are its own, or they would stay live from one loop through the next. */
static void rename_temporaries(Splicer *splicer, Block *body) {
    Program *program = &splicer->program;
    uint32_t *renamed = arena_new(program->arena, uint32_t, program->tuples.count);
    VEC_EACH (instruction, body->code)
        for (int i = -1; i < MAX_SOURCES; i++) {
            Operand *operand = operand_at(instruction, i);
            if (operand->kind != OPERAND_REGISTERS || splicer->is_shared[operand->value] ||
                program->tuples.at[operand->value].fixed)
                continue;
            if (!renamed[operand->value])
                renamed[operand->value] =
                    add_tuple(program, program->tuples.at[operand->value]).value;
            operand->value = renamed[operand->value];
        }
}

/* The blocks are: settle; a test for each path but the first; the loops, with a jump to the end
 * between them; settle. */
static void add_loops(Splicer *splicer, const Block *bodies, bool fenced) {
    Program *program = &splicer->program;
    uint32_t count = splicer->path_count;
    uint32_t first_loop = program->blocks.count + count, end = first_loop + 2 * count - 1;
    vec_push(program->arena, program->blocks, settling_block(program, fenced));
    for (uint32_t path = 1; path < count; path++) {
        Block test = {0};
        add_scalar(program, &test, s_and_b32, splicer->simd_bit,
                   immediate(simds_of_path(splicer, path)));
        add_branch(program, &test, s_cbranch_scc1, first_loop + 2 * path);
        vec_push(program->arena, program->blocks, test);
    }
    for (uint32_t path = 0; path < count; path++) {
        Block body = bodies[path], jump = {0};
        if (path > 0) {
            add_branch(program, &jump, s_branch, end);
            vec_push(program->arena, program->blocks, jump);
            rename_temporaries(splicer, &body);
        }
        body.code.at[body.code.count - 1].offset = program->blocks.count;
        vec_push(program->arena, program->blocks, body);
    }
    vec_push(program->arena, program->blocks, settling_block(program, fenced));
}

Program splice_bodies(const MainLoop *loop, const Block *bodies, uint32_t count, bool fenced) {
    Program original = program_copy(loop->program);
    Operand simd_bit = count > 1 ? add_simd_bit(&original) : (Operand){0};
    Splicer splicer = {original, loop, count, .simd_bit = simd_bit};
    Program *program = &splicer.program;
    program->blocks = (__typeof__(program->blocks)){0};
    uint32_t added_blocks = 3 * count - 1;
    find_shared_tuples(&splicer);
    for (uint32_t index = 0; index < original.blocks.count; index++) {
        Block block = original.blocks.at[index];
        Instruction *last = block.code.count ? &block.code.at[block.code.count - 1] : NULL;
        if (last && is_branch(last) && last->offset > loop->block)
            last->offset += added_blocks;
        if (index == loop->block)
            add_loops(&splicer, bodies, fenced);
        else
            vec_push(program->arena, program->blocks, block);
    }
    return *program;
}
