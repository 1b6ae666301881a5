/* Runs chosen workgroups one instruction at a time, with no checks, for the cycle model. */
#pragma once

#include "emulator/instruction.h"

typedef struct EmuStepper EmuStepper;
typedef struct EmuWorkgroup EmuWorkgroup;

/* What the last instruction touched. Bit l of a mask stands for lane l. */
typedef struct {
    uint64_t memory_lanes; /* VMEM: on in EXEC and in the buffer's range. SMEM: lane 0 */
    uint64_t memory_address[LANES];
    uint64_t lds_lanes;             /* ds_* and loads to LDS */
    uint32_t lds_address[2][LANES]; /* [1] only with IS_PAIR */
} EmuAccess;

typedef struct {
    const EmuInstruction *instruction;
    const EmuAccess *access; /* for LDS, VMEM and SMEM; valid until the workgroup's next step */
    bool jumped;
} EmuStep;

/* Checks the launch as heddle_emu_launch does. With `skip_data`, MFMAs compute nothing, which is
 * far quicker and changes nothing else unless their results steer the kernel. */
HeddleStatus emu_stepper_create(const HeddleEmuLaunch *launch, bool skip_data, EmuStepper **out);
/* After all its workgroups. */
void emu_stepper_destroy(EmuStepper *stepper);

/* The workgroup with linear id x + grid[0] * (y + grid[1] * z), about to start. */
HeddleStatus emu_workgroup_create(EmuStepper *stepper, uint64_t id, EmuWorkgroup **out);
/* Makes it another workgroup, which is quicker than creating one. */
void emu_workgroup_restart(EmuWorkgroup *workgroup, uint64_t id);
void emu_workgroup_destroy(EmuWorkgroup *workgroup);
uint32_t emu_workgroup_waves(const EmuWorkgroup *workgroup);

/* What the wave runs next; NULL once it has ended. */
const EmuInstruction *emu_peek(const EmuWorkgroup *workgroup, uint32_t wave);
/* Runs it, to completion: loads land at once, and neither s_waitcnt nor s_barrier blocks. Keeping
 * waves in step at barriers, and giving up on an endless loop, is for the caller. */
HeddleStatus emu_step(EmuWorkgroup *workgroup, uint32_t wave, EmuStep *out);
/* Sets what the wave runs next. */
void emu_jump(EmuWorkgroup *workgroup, uint32_t wave, const EmuInstruction *to);
/* Where the LDS, VMEM or SMEM instruction that the wave runs next will go. Changes nothing. */
const EmuAccess *emu_locate(EmuWorkgroup *workgroup, uint32_t wave);
