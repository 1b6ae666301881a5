#include "codegen/amdgpu/generate.h"

#include "codegen/amdgpu/program.h"
#include "support/integers.h"

int block_successors(const Program *program, uint32_t block, uint32_t next[2]) {
    const Block *from = &program->blocks.at[block];
    const Instruction *last = from->code.count ? &from->code.at[from->code.count - 1] : NULL;
    int count = 0;
    if (last && is_branch(last))
        next[count++] = last->offset;
    if (block + 1 < program->blocks.count && !(last && last->opcode == s_branch))
        next[count++] = block + 1;
    return count;
}

uint32_t program_argument_bytes(const Program *program) {
    return (uint32_t)round_up(MAX(program->graph->argument_bytes, 4 * PRELOADED_DWORDS), 32);
}

Program program_copy(const Program *program) {
    Program copy = *program;
    copy.tuples.at = arena_copy(copy.arena, copy.tuples.at, copy.tuples.count, sizeof(Tuple));
    copy.tuples.capacity = copy.tuples.count;
    copy.blocks.at = arena_copy(copy.arena, copy.blocks.at, copy.blocks.count, sizeof(Block));
    copy.blocks.capacity = copy.blocks.count;
    VEC_EACH (block, copy.blocks) {
        block->code.at =
            arena_copy(copy.arena, block->code.at, block->code.count, sizeof(Instruction));
        block->code.capacity = block->code.count;
    }
    return copy;
}

static bool fit_in_registers(Program *program, Program *unallocated) {
    select_instructions(program);
    list_schedule(program);
    if (unallocated)
        *unallocated = program_copy(program);
    return allocate_registers(program);
}

Program build_program(Graph *graph, Program *unallocated) {
    Program program = {graph, .arena = &graph->arena};
    while (!fit_in_registers(&program, unallocated)) {
        Pressure *pressure =
            program.short_of_scalars ? &program.scalar_pressure : &program.vector_pressure;
        if (*pressure == PRESSURE_HIGHEST)
            arena_escape(&graph->arena, HEDDLE_UNSUPPORTED);
        ++*pressure;
        program = (Program){graph, &graph->arena, .scalar_pressure = program.scalar_pressure,
                            .vector_pressure = program.vector_pressure};
    }
    insert_waits(&program);
    return program;
}

void finish_program(Program program, Text *assembly) {
    insert_hazard_waits(&program);
    print_program(&program, assembly);
}

void amdgpu_generate(Graph *graph, Text *assembly) {
    finish_program(build_program(graph, NULL), assembly);
}
