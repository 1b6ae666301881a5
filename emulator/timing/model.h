/* What the parts of the cycle model share while one launch is estimated. */
#pragma once

#include "emulator/step.h"
#include "emulator/timing/chip.h"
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

typedef struct Leap Leap;

typedef struct {
    Arena arena;
    const HeddleEmuLaunch *launch;
    const EmuInstruction *code;
    uint32_t code_count; /* with the one that marks the end */
    uint64_t workgroups;
    uint32_t waves; /* of a workgroup */
    uint32_t cu_count, xcds, occupancy;
    EmuStepper *stepper;
    EmuWorkgroup *workgroup; /* the workgroup being walked */
    Leap *leap;
    const bool *steers; /* from find_steering; NULL if no allocation holds data */
    bool reads_indices; /* a load that steers has read such an allocation */
    bool follows_null;
    Region regions[MAX_REGIONS];
    uint32_t region_count;
} Model;

/* Passes a failure of the emulator on. */
static inline void model_require(Model *model, HeddleStatus status) {
    if (status != HEDDLE_OK)
        arena_escape(&model->arena, status);
}

/* Such instructions are timed, but not run. */
static inline bool only_moves_data(const EmuInstruction *instruction) {
    switch (instruction->unit) {
    case EMU_MFMA:
    case EMU_WAITCNT:
    case EMU_NOP:
    case EMU_BARRIER: return true;
    case EMU_SMEM: return instruction->traits & (IS_STORE | IS_ATOMIC);
    case EMU_LDS:
    case EMU_VMEM:
        /* Lane exchanges and spilled registers may hold addresses. */
        return (instruction->traits & (IS_LOAD | IS_STORE | IS_ATOMIC)) &&
               !(instruction->traits & (IS_POLL | IS_SCRATCH));
    default: return false;
    }
}

static inline bool is_poll(const EmuInstruction *instruction) {
    return instruction->traits & IS_POLL || instruction->modifiers.glc;
}

static inline bool accesses_tensor(const EmuInstruction *instruction) {
    return instruction->unit == EMU_VMEM && !(instruction->traits & IS_SCRATCH);
}

static inline bool loads_registers(const EmuInstruction *instruction) {
    return (instruction->unit == EMU_VMEM || instruction->unit == EMU_SMEM) &&
           (instruction->traits & (IS_LOAD | IS_TO_LDS | IS_SCRATCH)) == IS_LOAD;
}

/* Such loads are run after all. */
static inline bool loads_steering(const Model *model, const EmuInstruction *instruction) {
    return model->steers && model->steers[instruction->index] && loads_registers(instruction) &&
           !is_poll(instruction);
}
