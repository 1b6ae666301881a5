/* The registers that a loop writes, and the difference of the two sides of each comparison in it,
 * are marked once a period. If over two periods each has moved by a constant step, they go on doing
 * so until one passes zero or overflows, for only then can a comparison or a carry come out
 * otherwise. */
#include "emulator/timing/leap.h"

#include "emulator/machine.h"

#include <string.h>

enum { MARKS = 3, FIRST_MARK = FIRST_LEAP_ITERATION - (MARKS - 1) * LEAP_PERIOD };

typedef struct {
    uint32_t *at;
    uint32_t marks[MARKS]; /* the latest last */
} Watched;

struct Leap {
    Model *model;
    EmuWave *wave;
    uint32_t **differences;     /* by instruction */
    const EmuInstruction *edge; /* the branch that closes the loop */
    uint32_t iterations;
    uint64_t marked_instructions;
    Vec(Watched) watched; /* empty if the loop cannot be leapt */
};

Leap *leap_new(Model *model) {
    Leap *leap = arena_new(&model->arena, Leap, 1);
    leap->model = model;
    leap->differences = arena_new(&model->arena, uint32_t *, model->code_count);
    return leap;
}

void leap_start_wave(Leap *leap, uint32_t wave) {
    leap->wave = &leap->model->workgroup->waves[wave];
    leap->edge = NULL;
}

static int lanes_compared(const EmuInstruction *comparison) {
    return comparison->unit == EMU_VALU ? LANES : 1;
}

static uint32_t *differences_of(Leap *leap, const EmuInstruction *comparison) {
    uint32_t **differences = &leap->differences[comparison->index];
    return *differences =
               *differences ?: arena_new(&leap->model->arena, uint32_t, lanes_compared(comparison));
}

static uint32_t low_word(EmuWave *wave, const EmuOperand *operand, int lane) {
    return is_vector(operand) ? lanes_of(wave, operand->first)[lane] : scalar_read(wave, operand);
}

void leap_note_comparison(Leap *leap, const EmuInstruction *comparison) {
    const EmuOperand *sides = &comparison->operands[comparison->named_count - 2];
    uint32_t *differences = differences_of(leap, comparison);
    for (int lane = 0; lane < lanes_compared(comparison); lane++)
        differences[lane] =
            low_word(leap->wave, &sides[0], lane) - low_word(leap->wave, &sides[1], lane);
}

/* Whether only arithmetic and comparisons steer the loop, and its state is all in registers. */
static bool is_counted(const Model *model, const EmuInstruction *first,
                       const EmuInstruction *edge) {
    for (const EmuInstruction *at = first; at <= edge; at++)
        if (at->unit == EMU_SMEM || at->traits & IS_POLL || loads_steering(model, at) ||
            (at->traits & (IS_SCRATCH | IS_STORE)) == (IS_SCRATCH | IS_STORE) ||
            strncmp(at->mnemonic, "s_bitcmp", strlen("s_bitcmp")) == 0)
            return false;
    return true;
}

static void watch(Leap *leap, uint32_t *words, int count) {
    for (int i = 0; i < count; i++)
        vec_push(&leap->model->arena, leap->watched, (Watched){.at = words + i});
}

static void watch_loop(Leap *leap) {
    const EmuInstruction *first = &leap->model->code[leap->edge->target];
    leap->watched.count = 0;
    if (!is_counted(leap->model, first, leap->edge))
        return;
    bool is_written[REG_END] = {0};
    for (const EmuInstruction *at = first; at <= leap->edge; at++) {
        if (at->traits & IS_COMPARE)
            watch(leap, differences_of(leap, at), lanes_compared(at));
        for (int i = 0; i < at->operand_count && !only_moves_data(at); i++)
            if (at->operands[i].access & WRITES)
                memset(is_written + at->operands[i].first, true, at->operands[i].count);
    }
    for (int reg = 0; reg < REG_END; reg++)
        if (is_written[reg])
            watch(leap, lanes_of(leap->wave, reg), is_vector_register(reg) ? LANES : 1);
}

/* For how many periods every value keeps its step and its sign. 0 also if none moves. */
static uint32_t safe_periods(const Leap *leap) {
    uint32_t periods = UINT32_MAX;
    VEC_EACH (value, leap->watched) {
        int64_t step = (int32_t)(value->marks[2] - value->marks[1]);
        if (step != (int32_t)(value->marks[1] - value->marks[0]))
            return 0;
        int64_t position = value->marks[2] & INT32_MAX;
        if (step)
            periods = MIN(periods, step > 0 ? (INT32_MAX - position) / step : position / -step);
    }
    return periods == UINT32_MAX ? 0 : periods;
}

static uint64_t end_period(Leap *leap, uint64_t instructions) {
    uint64_t period_instructions = instructions - leap->marked_instructions;
    leap->marked_instructions = instructions;
    VEC_EACH (value, leap->watched)
        *value = (Watched){value->at, {value->marks[1], value->marks[2], *value->at}};
    uint32_t periods = leap->iterations < FIRST_LEAP_ITERATION ? 0 : safe_periods(leap);
    if (periods < 2)
        return 0;
    periods--;
    VEC_EACH (value, leap->watched)
        *value->at += periods * (value->marks[2] - value->marks[1]);
    leap->edge = NULL;
    return periods * period_instructions;
}

uint64_t leap_after_jump(Leap *leap, const EmuInstruction *branch, uint64_t instructions) {
    if (branch->target > branch->index) {
        /* Only a loop that keeps within its own stretch of code is followed. */
        if (leap->edge && branch->target > leap->edge->index)
            leap->edge = NULL;
        return 0;
    }
    leap->iterations = branch == leap->edge ? leap->iterations + 1 : 1;
    leap->edge = branch;
    if (leap->iterations == FIRST_MARK)
        watch_loop(leap);
    return leap->iterations % LEAP_PERIOD == FIRST_MARK ? end_period(leap, instructions) : 0;
}
