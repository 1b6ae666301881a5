/* Takes a wave over the middle of a long counted loop in one step, so that the length of K costs
 * an estimate nothing. The wave lands in the state that it would have reached by running. */
#pragma once

#include "emulator/timing/model.h"

/* A multiple of every likely period of a ring of buffers. */
enum { LEAP_PERIOD = 12, FIRST_LEAP_ITERATION = 30 };

/* Serves one wave at a time. */
Leap *leap_new(Model *model);
void leap_start_wave(Leap *leap, uint32_t wave);

/* Before each comparison runs. */
void leap_note_comparison(Leap *leap, const EmuInstruction *comparison);
/* After each taken branch, with the count of instructions run so far. Returns how many more were
 * leapt over: whole periods, which end at least one period before the loop does. */
uint64_t leap_after_jump(Leap *leap, const EmuInstruction *branch, uint64_t instructions);
