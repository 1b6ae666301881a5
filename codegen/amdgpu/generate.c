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

static bool fit_in_registers(Program *program, Graph *graph, bool frugal) {
    *program = (Program){graph, &graph->arena, .frugal = frugal};
    select_instructions(program);
    schedule_blocks(program);
    return allocate_registers(program);
}

void amdgpu_generate(Graph *graph, Text *assembly) {
    Program program;
    if (!fit_in_registers(&program, graph, false) && !fit_in_registers(&program, graph, true))
        arena_escape(&graph->arena, HEDDLE_UNSUPPORTED);
    insert_waits(&program);
    insert_hazard_waits(&program);
    print_program(&program, assembly);
}
