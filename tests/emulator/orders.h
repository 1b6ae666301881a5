/* Which waits and barriers a kernel needs, worked out apart from the emulator's checks: from a
 * record of one workgroup's run, and the pairs of its instructions that must stay in order. */
#pragma once

#include "emulator/instruction.h"
#include "support/arena.h"

typedef struct Orders Orders;

/* Runs the first workgroup. Only inside arena_run. */
Orders *orders_record(Arena *arena, const HeddleEmuLaunch *launch);
bool orders_ran(const Orders *orders, const EmuInstruction *in);
/* Whether every pair that was in order still is, with `changed` in place of the instruction of its
 * index. Only its unit and its wait counts are read. */
bool orders_survive(Orders *orders, const EmuInstruction *changed);
