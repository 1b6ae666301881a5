/* What the planner knows of the chip's memory, in cycles and bytes: the figures of
 * docs/emulator.md. */
#pragma once

#include "gemm/plan/planner.h"

enum {
    LAUNCH_CYCLES = 1500,
    DISPATCH_CYCLES = 300,
    L2_LATENCY = 300,
    MALL_LATENCY = 620,
    HBM_LATENCY = 820,
    HBM_RATE = 4200,
    FABRIC_RATE = 6200 / 8, /* of one L2 cache */
    L2_WRITE_RATE = 1024,
    SECTOR_BYTES = 64,
    IN_FLIGHT = 32 << 10, /* of a CU, which is also its L1 cache */
    L2_KEEPS = 2 << 20,   /* of one operand */
    MALL_KEEPS = 256 << 20,
    SLOT = 4
};

/* Bytes of the blocks that a stretch touches, on average, if it starts at multiples of `starts`. */
static inline double touched_bytes(int64_t bytes, int64_t starts, int block) {
    int64_t alignment = alignment_of(starts, block);
    return (double)(((bytes + alignment - 1) & -alignment) + block - alignment);
}

/* The same for the cache lines of one of an operand's stored rows, which may share them. */
static inline double row_line_bytes(const LoopOperand *operand, int64_t bytes, int64_t step) {
    return MIN(touched_bytes(bytes, step | operand->ld_bytes, CACHE_LINE_BYTES),
               (double)MAX(operand->ld_bytes, bytes));
}
