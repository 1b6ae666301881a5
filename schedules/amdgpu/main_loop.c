/* Finds the main loop, and sorts its instructions into streams. */
#include "schedules/amdgpu/main_loop.h"

#include "support/integers.h"

#include <stdlib.h>
#include <string.h>

/* In the order of a dump. */
#define FAMILIES(X)                                           \
    X(FAMILY_MFMA, "MFMA", "")                                \
    X(FAMILY_ADVANCE, "GRInc", "pointer advances")            \
    X(FAMILY_PACK, "Pack", "packs")                           \
    X(FAMILY_STORE_PACK, "LWPack", "packs on the way to LDS") \
    X(FAMILY_STORE, "LW", "LDS writes")                       \
    X(FAMILY_READ, "LR", "LDS reads")                         \
    X(FAMILY_LOAD, "GR", "global reads")                      \
    X(FAMILY_SYNC, "SYNC", "waits and barriers")

typedef enum {
#define X(id, name, about) id,
    FAMILIES(X)
#undef X
} Family;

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

static const char *join_stream(Finder *finder, Family family, const Operation *operation) {
    static const char *const operands[] = {"", "A", "B", "ScaleA", "ScaleB"};
    static const struct {
        const char *name, *about;
    } families[] = {
#define X(id, name, about) {name, about},
        FAMILIES(X)
#undef X
    };
    MainLoop *loop = &finder->loop;
    int operand = operation ? *fed_by_result(&finder->feeds, operation) : 0;
    int distance = family == FAMILY_READ || family == FAMILY_PACK ? operation->distance : -1;
    int key =
        ((int)family * (ALL_DISTANCES + 2) + distance + 1) * (int)COUNT_OF(operands) + operand;
    LoopStream *found = NULL;
    VEC_EACH (stream, loop->streams)
        if (stream->sort_key == key)
            found = stream;
    if (!found) {
        vec_push(loop->arena, loop->streams,
                 {arena_printf(loop->arena, distance < 0 ? "%s%s" : "%s%s%d", families[family].name,
                               operands[operand], distance),
                  families[family].about, key});
        found = &loop->streams.at[loop->streams.count - 1];
    }
    vec_push(loop->arena, found->items, loop->items.count);
    return found->name;
}

static void add_floating(Finder *finder, Instruction instruction) {
    vec_push(finder->loop.arena, finder->loop.items,
             {instruction, NULL, finder->slot, finder->rank});
}

static void add_entry(Finder *finder, Instruction instruction, Family family) {
    if (family == FAMILY_MFMA) {
        finder->slot++;
        finder->rank = 0;
    }
    bool has_operand = family != FAMILY_MFMA && family != FAMILY_SYNC;
    const Operation *operation = operation_at(finder->loop.program->graph, instruction.node);
    const char *stream = join_stream(finder, family, has_operand ? operation : NULL);
    vec_push(finder->loop.arena, finder->loop.items,
             {instruction, stream, finder->slot, finder->rank++});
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

static int by_sort_key(const void *left, const void *right) {
    return ((const LoopStream *)left)->sort_key - ((const LoopStream *)right)->sort_key;
}

MainLoop main_loop_find(Graph *graph) {
    Program *program = arena_new(&graph->arena, Program, 1);
    Program allocated = build_program(graph, program);
    Finder finder = {{program, allocated, program->arena, find_block(program)}, .slot = -1};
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
    qsort(finder.loop.streams.at, finder.loop.streams.count, sizeof(LoopStream), by_sort_key);
    return finder.loop;
}
