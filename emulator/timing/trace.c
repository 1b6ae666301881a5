/* Loops are found as the wave runs. The blocks it has passed form a path; coming back to one of
 * them ends an iteration of a loop that starts there, and ends the loops further along the path. */
#include "emulator/timing/trace.h"

#include "emulator/timing/leap.h"
#include "emulator/timing/walk.h"

#include <string.h>

/* In iterations. */
typedef struct {
    uint32_t warm_up, window, tail;
} Kept;

/* The window is a multiple of every likely period. The tail holds the loads that a deep pipeline
 * switches off near the end. */
enum { WARM_UP = 6, WINDOW = 24, TAIL = 4, MOST_KEPT = WARM_UP + WINDOW + 2 * TAIL };
/* So that a leap leaves the window whole, and all waves keep as many barriers, leaping or not. */
_Static_assert(WARM_UP + WINDOW <= (int)FIRST_LEAP_ITERATION && LEAP_PERIOD % TAIL == 0,
               "leaps must suit the cutting of loops");
static const Kept inner_loop = {WARM_UP, WINDOW, TAIL};
static const Kept outer_loop = {1, 1, 0};
static const Kept loop_over_unequal_tiles = {1, 8, 0};

/* A loop around one that runs longer than this is an outer loop. */
enum { SHORT_LOOP_ITERATIONS = 16 };
/* Later executions of an LDS instruction are taken to conflict as the last of these did. */
enum { BANK_SAMPLES = 2 };

typedef struct {
    uint32_t index;                /* of the block's first instruction */
    uint32_t kept;                 /* whole iterations still in the trace */
    uint32_t start[MOST_KEPT + 2]; /* of each of them, and of the one under way */
    double cut_weight;
    bool is_outer;
} Block;

/* What is known of an instruction, for the wave being traced. */
typedef struct {
    uint32_t path_position; /* plus one; 0: not on the path */
    uint32_t samples, tile;
    uint64_t lanes;
    Step step;
    double passes, weight; /* of the loop that starts here */
} Site;

typedef struct {
    Model *model;
    bool *is_target;
    Site *sites;
    Vec(Block) path;
    WaveTrace *wave;
} Tracer;

static double weight_between(const WaveTrace *wave, uint32_t from, uint32_t to) {
    double weight = 0;
    for (uint32_t i = from; i < to; i++)
        weight += wave->steps.at[i].weight;
    return weight;
}

static const Kept *kept_of(const Tracer *tracer, const Block *loop) {
    if (!loop->is_outer)
        return &inner_loop;
    return tracer->model->reads_indices ? &loop_over_unequal_tiles : &outer_loop;
}

static void cut_iterations(const Tracer *tracer, Block *loop) {
    WaveTrace *wave = tracer->wave;
    const Kept *kept = kept_of(tracer, loop);
    uint32_t first = kept->warm_up + kept->window;
    if (loop->kept < first + MAX(2 * kept->tail, 1))
        return;
    uint32_t resumed = loop->kept - kept->tail;
    uint32_t from = loop->start[first];
    uint32_t to = loop->start[resumed];
    loop->cut_weight += weight_between(wave, from, to);
    memmove(wave->steps.at + from, wave->steps.at + to, (wave->steps.count - to) * sizeof(Step));
    wave->steps.count -= to - from;
    for (uint32_t i = 0; i <= kept->tail; i++)
        loop->start[first + i] = loop->start[resumed + i] - (to - from);
    loop->kept = first + kept->tail;
}

static void finish_loop(Tracer *tracer, const Block *loop) {
    const Kept *kept = kept_of(tracer, loop);
    Step *steps = tracer->wave->steps.at;
    uint32_t warm_up = MIN(kept->warm_up, loop->kept / 2);
    uint32_t from = loop->start[warm_up];
    uint32_t to = loop->start[MIN(warm_up + kept->window, loop->kept)];
    double factor = 1 + loop->cut_weight / weight_between(tracer->wave, from, to);
    for (uint32_t i = from; i < to; i++)
        steps[i].weight *= factor;
    if (loop->is_outer)
        return;

    bool has_matrix_work = false;
    for (uint32_t i = from; i < to; i++)
        has_matrix_work |= tracer->model->code[steps[i].index].unit == EMU_MFMA;
    for (uint32_t i = loop->start[0]; i < loop->start[loop->kept]; i++) {
        steps[i].in_matrix_loop = has_matrix_work;
        steps[i].loop = i >= from && i < to ? loop->index + 1 : 0;
    }
}

/* Returns whether a long loop was among the blocks dropped. */
static bool shorten_path(Tracer *tracer, uint32_t length) {
    bool had_long_loop = false;
    while (tracer->path.count > length) {
        const Block *block = &tracer->path.at[--tracer->path.count];
        tracer->sites[block->index].path_position = 0;
        if (block->kept)
            finish_loop(tracer, block);
        had_long_loop |= block->is_outer || block->kept > SHORT_LOOP_ITERATIONS;
    }
    return had_long_loop;
}

static void enter_block(Tracer *tracer, uint32_t index) {
    uint32_t position = tracer->sites[index].path_position;
    if (!position) {
        vec_push(&tracer->model->arena, tracer->path,
                 (Block){.index = index, .start = {tracer->wave->steps.count}});
        tracer->sites[index].path_position = tracer->path.count;
        return;
    }
    Block *loop = &tracer->path.at[position - 1];
    loop->is_outer |= shorten_path(tracer, position);
    loop->start[++loop->kept] = tracer->wave->steps.count;
    cut_iterations(tracer, loop);
}

/* What was leapt over counts as cut from the innermost loop. */
static void count_leap(Tracer *tracer, Walk *walk) {
    Block *loop = &tracer->path.at[tracer->path.count - 1];
    while (!loop->kept && loop > tracer->path.at)
        loop--;
    loop->cut_weight += (double)walk->leapt_instructions;
    walk->leapt_instructions = 0;
}

static MemoryCost memory_cost(Model *model, const EmuInstruction *instruction,
                              const EmuAccess *access) {
    uint32_t bytes = instruction->access_bytes * __builtin_popcountll(access->memory_lanes);
    /* The hardware interleaves the lanes of scratch memory, which is taken to stay in L1. */
    if (instruction->traits & IS_SCRATCH)
        return (MemoryCost){.l1_cycles = l1_cycles(instruction, 0)};
    Footprint footprint;
    footprint_of(instruction, access, &footprint);
    return (MemoryCost){.l1_cycles = l1_cycles(instruction, footprint.sector_count),
                        .bytes = bytes,
                        .lines = footprint.line_count,
                        .sectors = footprint.sector_count,
                        .region = region_of(model, access)};
}

static void update_cost(Site *site, const Walk *walk, const EmuInstruction *instruction) {
    if (instruction->unit == EMU_LDS && site->samples++ < BANK_SAMPLES) {
        site->step.banks = bank_cost(instruction, walk_locate(walk));
    } else if (instruction->unit == EMU_VMEM) {
        const EmuAccess *access = walk_locate(walk);
        if (!site->samples++ || site->lanes != access->memory_lanes || site->tile != walk->tile)
            site->step.memory = memory_cost(walk->model, instruction, access);
        site->lanes = access->memory_lanes;
        site->tile = walk->tile;
    }
}

static void find_main_loop(Tracer *tracer) {
    WaveTrace *wave = tracer->wave;
    const Site *best = NULL;
    VEC_EACH (step, wave->steps) {
        if (!step->loop)
            continue;
        const EmuInstruction *instruction = &tracer->model->code[step->index];
        Site *site = &tracer->sites[step->loop - 1];
        site->weight += step->weight;
        if (instruction->unit == EMU_MFMA)
            site->passes += step->weight * instruction->mfma.passes;
        if (!best || site->passes > best->passes ||
            (site->passes == best->passes && site->weight > best->weight)) {
            best = site;
            wave->main_loop = step->loop;
        }
    }
}

static void trace_wave(Tracer *tracer, uint32_t wave) {
    Model *model = tracer->model;
    memset(tracer->sites, 0, model->code_count * sizeof(Site));
    Walk walk = walk_with_leaps(model, wave);
    bool after_branch = false;
    for (const EmuInstruction *instruction; (instruction = walk_peek(&walk));) {
        if (after_branch || tracer->is_target[instruction->index])
            enter_block(tracer, instruction->index);
        after_branch = instruction->unit == EMU_BRANCH;

        Site *site = &tracer->sites[instruction->index];
        update_cost(site, &walk, instruction);
        Step step = site->step;
        step.index = instruction->index;
        step.weight = 1;
        uint64_t address = walk_pass(&walk, instruction);
        if (instruction->unit == EMU_SMEM)
            step.scalar_line = address / SCALAR_LINE_BYTES;
        vec_push(&model->arena, tracer->wave->steps, step);
        if (walk.leapt_instructions)
            count_leap(tracer, &walk);
    }
    shorten_path(tracer, 0);
    find_main_loop(tracer);
}

Trace *trace_workgroup(Model *model, uint64_t id) {
    Trace *trace = arena_new(&model->arena, Trace, 1);
    trace->workgroup = id;
    Tracer tracer = {.model = model,
                     .is_target = arena_new(&model->arena, bool, model->code_count),
                     .sites = arena_new(&model->arena, Site, model->code_count)};
    for (const EmuInstruction *at = model->code; at < model->code + model->code_count; at++)
        if (at->unit == EMU_BRANCH && at->target < model->code_count)
            tracer.is_target[at->target] = true;

    vec_reserve(&model->arena, tracer.path, 1);
    emu_workgroup_restart(model->workgroup, id);
    for (uint32_t wave = 0; wave < model->waves; wave++) {
        tracer.wave = &trace->waves[wave];
        /* Waves are mostly alike, and an arena does not reuse what a growing array leaves. */
        if (wave)
            vec_reserve(&model->arena, tracer.wave->steps, trace->waves[0].steps.capacity);
        trace_wave(&tracer, wave);
    }
    return trace;
}
