/* The instructions that the waves of a workgroup run, with long loops cut short.
 *
 * A loop keeps its first iterations, which fill the pipelines, a window of steady ones, and its
 * last. The window is weighted to stand for those that were cut. */
#pragma once

#include "emulator/timing/access.h"
#include "emulator/timing/model.h"

typedef struct {
    uint16_t l1_cycles, bytes;
    uint8_t lines, sectors, region;
} MemoryCost;

typedef struct {
    uint32_t index; /* of the instruction */
    float weight;   /* how many executions it stands for */
    uint32_t loop;  /* in a window, the index of the loop's first instruction plus one; else 0 */
    bool in_matrix_loop;
    union {
        BankCost banks;
        MemoryCost memory;
        uint32_t scalar_line;
    };
} Step;

typedef struct {
    Vec(Step) steps;
    /* The loop with the most matrix work, or else the most instructions; 0: it has none. */
    uint32_t main_loop;
} WaveTrace;

typedef struct {
    uint64_t workgroup;
    WaveTrace waves[MAX_WAVES];
} Trace;

Trace *trace_workgroup(Model *model, uint64_t id);

static inline bool is_steady(const WaveTrace *wave, const Step *step) {
    return step->loop && step->loop == wave->main_loop;
}
