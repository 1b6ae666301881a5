/* What one memory instruction costs, from the addresses of its lanes. */
#pragma once

#include "emulator/step.h"

typedef struct {
    uint16_t cycles;          /* for which it holds the banks */
    uint16_t conflict_cycles; /* the part of those that conflicts add */
} BankCost;

BankCost bank_cost(const EmuInstruction *instruction, const EmuAccess *access);

/* The distinct aligned blocks that a vector memory instruction touches. A lane may straddle two. */
typedef struct {
    uint64_t lines[2 * LANES]; /* addresses over LINE_BYTES */
    uint32_t line_count, sector_count;
} Footprint;

void footprint_of(const EmuInstruction *instruction, const EmuAccess *access, Footprint *out);

/* For how long the instruction holds L1. */
uint32_t l1_cycles(const EmuInstruction *instruction, uint32_t sectors);
