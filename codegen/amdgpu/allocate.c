/* Register allocation on live intervals, with no spilling.
 *
 * A tuple is placed when it is first written, and each of its cells is freed after its own last
 * use. Tuples that live through a loop are packed first, so that short-lived ones cannot leave
 * holes between them. A result never shares a register with its instruction's dying sources. */
#include "codegen/amdgpu/program.h"

#include "support/integers.h"

/* Sources of memory instructions are kept this much longer, which spares hazard waits. */
enum { MEMORY_SOURCE_GRACE = 3 };

typedef struct {
    uint32_t start, end;
} Interval;

typedef struct {
    Program *program;
    uint32_t *starts;       /* by tuple; 0: unused */
    bool *spans_loop;       /* by tuple */
    bool *read;             /* by tuple: used since it was first written */
    uint32_t *ends;         /* by cell */
    Vec(uint32_t) by_start; /* tuples */
    Vec(Interval) loops;    /* outer ones first */
    int vector_limit;
    /* Each register: when the last short-lived cell leaves it, and when long-lived ones hold it. */
    uint32_t busy_until[REGISTER_NUMBERS];
    Interval held[REGISTER_NUMBERS];
} Allocator;

static void find_loops(Allocator *allocator) {
    Program *program = allocator->program;
    uint32_t *starts = arena_new(program->arena, uint32_t, program->blocks.count + 1);
    starts[0] = 2;
    for (uint32_t block = 0; block < program->blocks.count; block++)
        starts[block + 1] = starts[block] + program->blocks.at[block].code.count;
    for (uint32_t block = program->blocks.count; block-- > 0;) {
        uint32_t next[2];
        if (block_successors(program, block, next) && next[0] <= block)
            vec_push(program->arena, allocator->loops,
                     (Interval){starts[next[0]], starts[block + 1] - 1});
    }
}

static void note_operand(Allocator *allocator, Operand operand, uint32_t position, uint32_t end) {
    const Tuple *tuple = &allocator->program->tuples.at[operand.value];
    uint32_t *start = &allocator->starts[operand.value];
    if (!*start) {
        *start = tuple->fixed ? 1 : position;
        vec_push(allocator->program->arena, allocator->by_start, operand.value);
    }
    /* Reusing an unused argument's register would mean waiting for its load there and then. */
    if (tuple->file == FILE_SGPR && !tuple->fixed && !allocator->read[operand.value])
        for (uint32_t i = 0; i < tuple->count; i++)
            allocator->ends[tuple->first_cell + i] = position;
    allocator->read[operand.value] = *start < position;
    VEC_EACH (loop, allocator->loops)
        if (*start < loop->start && loop->start <= position && position <= loop->end) {
            end = MAX(end, loop->end);
            allocator->spans_loop[operand.value] = true;
        }
    for (uint32_t i = 0; i < operand.count; i++) {
        uint32_t *last = &allocator->ends[tuple->first_cell + operand.first + i];
        *last = MAX(*last, end);
    }
}

static void find_intervals(Allocator *allocator) {
    uint32_t position = 2;
    VEC_EACH (block, allocator->program->blocks)
        VEC_EACH (instruction, block->code) {
            for (int i = -1; i < MAX_SOURCES; i++)
                if (operand_at(instruction, i)->kind == OPERAND_REGISTERS)
                    note_operand(allocator, *operand_at(instruction, i), position,
                                 position + (is_memory(instruction) ? MEMORY_SOURCE_GRACE : 0));
            position++;
        }
}

static bool fits_at(const Allocator *allocator, const Tuple *tuple, uint32_t start, int number) {
    for (int i = 0; i < tuple->count; i++) {
        Interval held = allocator->held[number + i];
        if (allocator->busy_until[number + i] >= start ||
            (start <= held.end && MAX(allocator->ends[tuple->first_cell + i], start) >= held.start))
            return false;
    }
    return true;
}

static void occupy(Allocator *allocator, uint32_t index, RegisterFile file, int number, bool hold) {
    static const int firsts[] = {0, FIRST_VGPR, FIRST_AGPR};
    Tuple *tuple = &allocator->program->tuples.at[index];
    uint32_t start = allocator->starts[index];
    tuple->number = (uint16_t)number;
    for (int i = 0; i < tuple->count; i++) {
        uint32_t end = MAX(allocator->ends[tuple->first_cell + i], start);
        Interval *held = &allocator->held[number + i];
        if (hold)
            *held = (Interval){held->end ? MIN(held->start, start) : start, MAX(held->end, end)};
        else
            allocator->busy_until[number + i] = end;
    }
    if (number != M0_NUMBER)
        allocator->program->used[file] =
            MAX(allocator->program->used[file], number + tuple->count - firsts[file]);
}

static bool place_in(Allocator *allocator, uint32_t index, RegisterFile file, bool hold) {
    const Tuple *tuple = &allocator->program->tuples.at[index];
    int first = file == FILE_SGPR ? 0 : file == FILE_VGPR ? FIRST_VGPR : FIRST_AGPR;
    int end = first + (file == FILE_SGPR ? SGPR_COUNT : allocator->vector_limit);
    int step = MIN(tuple->count, file == FILE_SGPR && tuple->count >= 4 ? 4 : 2);
    /* LLVM's disassembler first takes a narrow MFMA operand for 8 registers, and gives up if those
     * would leave the file. */
    if (tuple->count >= 4 && tuple->count < 8 && file != FILE_SGPR && tuple->file != FILE_AGPR)
        end = MIN(end, first + FILE_REGISTERS - 8 + tuple->count);
    for (int number = first; number + tuple->count <= end; number += step)
        if (fits_at(allocator, tuple, allocator->starts[index], number)) {
            occupy(allocator, index, file, number, hold);
            return true;
        }
    return false;
}

static bool place(Allocator *allocator, uint32_t index, bool hold) {
    const Program *program = allocator->program;
    const Tuple *tuple = &program->tuples.at[index];
    if (tuple->fixed) {
        occupy(allocator, index, tuple->file, tuple->number, true);
        return true;
    }
    if (tuple->file == FILE_VECTOR && program->uses_agprs &&
        place_in(allocator, index, FILE_AGPR, hold))
        return true;
    if (place_in(allocator, index, tuple->file == FILE_VECTOR ? FILE_VGPR : tuple->file, hold))
        return true;
    bool scalar = allocator->program->short_of_scalars = tuple->file == FILE_SGPR;
    set_error_message("%s needs more than the %d %s registers that each of its %d waves can have",
                      program->graph->name,
                      scalar ? SGPR_COUNT : allocator->vector_limit * (1 + program->uses_agprs),
                      scalar ? "scalar" : "vector",
                      graph_threads(program->graph) / program->graph->target->lanes);
    return false;
}

typedef enum { RANK_FIXED, RANK_AGPRS, RANK_LONG_TUPLE, RANK_LONG, RANK_SHORT, RANK_COUNT } Rank;

static Rank rank_of(const Allocator *allocator, uint32_t index) {
    const Tuple *tuple = &allocator->program->tuples.at[index];
    if (tuple->fixed || tuple->file == FILE_AGPR)
        return tuple->fixed ? RANK_FIXED : RANK_AGPRS;
    /* Most cells of a group of arguments die early, and first come, first served packs them best.
     */
    if (!allocator->spans_loop[index] || tuple->file == FILE_SGPR)
        return RANK_SHORT;
    return tuple->count > 1 ? RANK_LONG_TUPLE : RANK_LONG;
}

static void rename_operands(Program *program) {
    VEC_EACH (block, program->blocks)
        VEC_EACH (instruction, block->code)
            for (int i = -1; i < MAX_SOURCES; i++) {
                Operand *operand = operand_at(instruction, i);
                if (operand->kind == OPERAND_REGISTERS)
                    operand->value = program->tuples.at[operand->value].number + operand->first;
            }
}

bool allocate_registers(Program *program) {
    const Target *target = program->graph->target;
    Arena *arena = program->arena;
    int waves_a_simd = (int)ceil_div(graph_threads(program->graph), target->lanes * target->simds);
    Allocator *allocator = arena_new(arena, Allocator, 1);
    allocator->program = program;
    allocator->starts = arena_new(arena, uint32_t, program->tuples.count);
    allocator->spans_loop = arena_new(arena, bool, program->tuples.count);
    allocator->read = arena_new(arena, bool, program->tuples.count);
    allocator->ends = arena_new(arena, uint32_t, program->cell_count);
    allocator->vector_limit = MIN(target->lane_registers / waves_a_simd / 8 * 8, FILE_REGISTERS);
    find_loops(allocator);
    find_intervals(allocator);
    for (Rank rank = 0; rank < RANK_COUNT; rank++)
        VEC_EACH (index, allocator->by_start)
            if (rank_of(allocator, *index) == rank && !place(allocator, *index, rank != RANK_SHORT))
                return false;
    rename_operands(program);
    return true;
}
