/* What the parts of the cycle model share while one launch is estimated. */
#pragma once

#include "runtime/emulator/step.h"
#include "runtime/emulator/timing/chip.h"
#include "support/arena.h"
#include "support/integers.h"

/* An allocation that the kernel loads from. */
typedef struct {
    uint64_t start, bytes;
    /* Of the lines that loads ask L1 for, the shares that come from L2 or beyond, from the MALL or
     * beyond, and from HBM. */
    double past_l1, past_l2, past_mall;
    double latency_cycles; /* the mean over those levels */
} Region;

/* Region 0 stands for addresses outside every allocation, and for allocations past the limit. */
enum { MAX_REGIONS = 64 };

typedef struct {
    Arena arena;
    const HeddleEmuLaunch *launch;
    const EmuInstruction *code;
    uint32_t code_count; /* with the one that marks the end */
    uint64_t workgroups;
    uint32_t waves; /* of a workgroup */
    uint32_t cu_count, occupancy;
    EmuStepper *stepper;
    EmuGroup *group; /* the workgroup being walked */
    bool follows_null;
    Region regions[MAX_REGIONS];
    uint32_t region_count;
} Model;

/* Passes a failure of the emulator on. */
static inline void model_require(Model *model, HeddleStatus status) {
    if (status != HEDDLE_OK)
        arena_escape(&model->arena, status);
}
