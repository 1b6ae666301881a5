/* Finds the main loop, and sorts its instructions into streams. */
#include "schedules/amdgpu/main_loop.h"

#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

/* Which operand of the MFMAs each value and buffer feeds: MULTIPLY_A and so on, plus 1. */
typedef struct {
    uint8_t *of_value, of_buffer[MAX_BUFFERS + 1];
} Feeds;

typedef struct {
    MainLoop loop;
    Feeds feeds;
    int32_t slot;
    uint32_t rank;
} Finder;

static uint32_t count_mfmas(const Block *block) {
    uint32_t count = 0;
    VEC_EACH (instruction, block->code)
        count += unit_of(instruction) == UNIT_MFMA;
    return count;
}

static bool reads_lds(const Block *block) {
    VEC_EACH (instruction, block->code)
        if (unit_of(instruction) == UNIT_LDS)
            return true;
    return false;
}

static uint32_t find_block(const Program *program) {
    uint32_t best = 0, most = 0, next[2];
    for (uint32_t block = 0; block < program->blocks.count; block++)
        if (block_successors(program, block, next) && next[0] == block &&
            reads_lds(&program->blocks.at[block]) &&
            count_mfmas(&program->blocks.at[block]) > most) {
            best = block;
            most = count_mfmas(&program->blocks.at[block]);
        }
    if (!most)
        arena_fail(program->arena, HEDDLE_UNSUPPORTED,
                   "%s has no main loop to schedule: no loop of MFMAs is free of branches",
                   program->graph->name);
    return best;
}

static uint8_t *fed_by_result(Feeds *feeds, const Operation *operation) {
    return operation->result.value.index ? &feeds->of_value[operation->result.value.index]
                                         : &feeds->of_buffer[operation->buffer.index];
}

static bool pass_back(uint8_t *source, uint8_t operand) {
    bool is_news = operand && !*source;
    if (is_news)
        *source = operand;
    return is_news;
}

static void trace_feeds(Feeds *feeds, const Graph *graph, NodeList nodes) {
    for (bool changed = true; changed;) {
        changed = false;
        VEC_EACH (node, nodes) {
            const Operation *operation = operation_at(graph, *node);
            bool multiplies = kind_of(graph, *node) == OP_MULTIPLY;
            uint8_t fed = *fed_by_result(feeds, operation);
            for (int i = 0; i < MAX_OPERANDS; i++)
                if (operation->operands[i].value.index)
                    changed |= pass_back(&feeds->of_value[operation->operands[i].value.index],
                                         multiplies ? (uint8_t)(i + 1) : fed);
            if (kind_of(graph, *node) == OP_LOAD_LDS)
                changed |= pass_back(&feeds->of_buffer[operation->buffer.index], fed);
        }
    }
}

static Series *new_series(Arena *arena) {
    static const char *const operands[OPERAND_COUNT] = {"", "A", "B", "ScaleA", "ScaleB"};
    static const Series families[] = {
#define X(id, name, has_suffix, about) {name, about, id, has_suffix},
        FAMILIES(X)
#undef X
    };
    Series *series = arena_new(arena, Series, SERIES_COUNT);
    for (int i = 0; i < SERIES_COUNT; i++) {
        series[i] = families[i / OPERAND_COUNT];
        series[i].name = arena_printf(arena, "%s%s", series[i].name, operands[i % OPERAND_COUNT]);
    }
    return series;
}

static void add_floating(Finder *finder, Instruction instruction) {
    vec_push(finder->loop.arena, finder->loop.items,
             {instruction, .slot = finder->slot, .rank = finder->rank});
}

static void add_entry(Finder *finder, Instruction instruction, Family family) {
    MainLoop *loop = &finder->loop;
    if (family == FAMILY_MFMA) {
        finder->slot++;
        finder->rank = 0;
    }
    const Operation *operation = operation_at(loop->program->graph, instruction.node);
    bool has_operand = family != FAMILY_MFMA && family != FAMILY_SYNC;
    Series *series = &loop->series[(int)family * OPERAND_COUNT +
                                   (has_operand ? *fed_by_result(&finder->feeds, operation) : 0)];
    Slice data = operation_data(operation);
    vec_push(loop->arena, series->items, loop->items.count);
    vec_push(loop->arena, loop->items,
             {instruction, series, .distance = operation->distance,
              .element = data.value.index ? data.first : operation->access.element,
              .slot = finder->slot, .rank = finder->rank++});
}

static void add_instruction(Finder *finder, const Instruction *instruction) {
    const Program *program = finder->loop.program;
    Unit unit = unit_of(instruction);
    if (unit == UNIT_MFMA) {
        add_entry(finder, *instruction, FAMILY_MFMA);
    } else if (instruction->opcode == s_barrier) {
        add_entry(finder, plain_instruction(s_barrier), FAMILY_SYNC);
    } else if (unit == UNIT_VMEM || writes_m0(program, instruction)) {
        add_entry(finder, *instruction, FAMILY_LOAD);
    } else if (unit == UNIT_LDS) {
        add_entry(finder, *instruction, instruction->result.kind ? FAMILY_READ : FAMILY_STORE);
    } else if (unit == UNIT_VALU && instruction->effect) {
        OpKind kind = kind_of(program->graph, instruction->node);
        add_entry(finder, *instruction,
                  kind == OP_LOAD_TILED || kind == OP_STORE_LDS ? FAMILY_STORE_PACK : FAMILY_PACK);
    } else if (instruction->opcode != s_waitcnt) {
        add_floating(finder, *instruction);
    }
}

/* For each instruction, NULL or an access whose descriptor it is the last to write. Only the first
 * access to an operand's step counts: short of registers, each has a descriptor of its own. */
static const Instruction **find_completions(Finder *finder, const Block *block) {
    const Program *program = finder->loop.program;
    const Instruction **completed =
        arena_new(program->arena, const Instruction *, block->code.count);
    uint32_t *last_writers = arena_new(program->arena, uint32_t, program->tuples.count);
    uint32_t distances_seen[MAX_OPERANDS + 1] = {0};
    for (uint32_t i = 0; i < block->code.count; i++)
        if (block->code.at[i].result.kind)
            last_writers[block->code.at[i].result.value] = i + 1;
    VEC_EACH (access, block->code) {
        Operand descriptor = access->sources[2];
        if (unit_of(access) != UNIT_VMEM || !descriptor.kind || !last_writers[descriptor.value])
            continue;
        const Operation *operation = operation_at(program->graph, access->node);
        uint32_t *seen = &distances_seen[*fed_by_result(&finder->feeds, operation)];
        if (!(*seen >> operation->distance & 1))
            completed[last_writers[descriptor.value] - 1] = access;
        *seen |= 1U << operation->distance;
    }
    return completed;
}

/* The format's order, which no scheduler decides: by place in the wave's tile, and then as one
 * follows from another. Pointer advances go by distance, and waits as they come. */
static int by_number(const void *left, const void *right, void *context) {
    const MainLoop *loop = context;
    const Graph *graph = loop->program->graph;
    const uint32_t indices[2] = {*(const uint32_t *)left, *(const uint32_t *)right};
    int keys[2][4];
    for (int side = 0; side < 2; side++) {
        const Item *item = &loop->items.at[indices[side]];
        Family family = item->series->family;
        keys[side][0] = family == FAMILY_ADVANCE ? item->distance : item->element;
        keys[side][1] = operation_at(graph, item->instruction.node)->result.value.index;
        keys[side][2] = (int)item->instruction.selected;
        keys[side][3] = (int)indices[side];
    }
    int key = 0;
    while (key < 3 && keys[0][key] == keys[1][key])
        key++;
    return keys[0][key] - keys[1][key];
}

static void number_entries(MainLoop *loop) {
    for (Series *series = loop->series; series < loop->series + SERIES_COUNT; series++) {
        if (series->items.count)
            qsort_r(series->items.at, series->items.count, sizeof(uint32_t), by_number, loop);
        for (uint32_t number = 0; number < series->items.count; number++)
            loop->items.at[series->items.at[number]].number = number;
    }
}

MainLoop main_loop_find(Graph *graph) {
    Program *program = arena_new(&graph->arena, Program, 1);
    Program allocated = build_program(graph, program);
    Finder finder = {{program, allocated, program->arena, find_block(program),
                      .series = new_series(program->arena)},
                     .slot = -1};
    const Block *block = &program->blocks.at[finder.loop.block];
    finder.feeds.of_value = arena_new(program->arena, uint8_t, program->graph->values.count);
    trace_feeds(&finder.feeds, program->graph, block->nodes);
    const Instruction **completed = find_completions(&finder, block);
    for (uint32_t i = 0; i < block->code.count; i++) {
        const Instruction *waited = &allocated.blocks.at[finder.loop.block].code.at[i];
        if (waited->vmcnt != NO_WAIT || waited->lgkmcnt != NO_WAIT)
            add_entry(&finder, wait_instruction(waited->vmcnt, waited->lgkmcnt), FAMILY_SYNC);
        add_instruction(&finder, &block->code.at[i]);
        if (completed[i]) {
            Operand descriptor = completed[i]->sources[2];
            add_entry(&finder,
                      (Instruction){.node = completed[i]->node,
                                    .result = descriptor,
                                    .sources = {descriptor}},
                      FAMILY_ADVANCE);
        }
    }
    number_entries(&finder.loop);
    return finder.loop;
}
