/* The MI355X as the cycle model sees it. docs/emulator.md gives the source of each figure.
 * Change one only on evidence from hardware. */
#pragma once

/* Published. */
enum {
    DEFAULT_CU_COUNT = 256,
    XCDS = 8,
    SIMDS = 4,
    SLOT_CYCLES = 4, /* between two turns of a SIMD to issue; also one pass of an MFMA */
    TRANSCENDENTAL_SLOTS = 4,

    LDS_QUEUE_ENTRIES = 8,   /* of a pair of SIMDs */
    LDS_BUS_BYTES = 128,     /* a cycle, each way, of a pair of SIMDs */
    LDS_BANK_BYTES = 256,    /* a cycle */
    LDS_LATENCY_CYCLES = 52, /* on top of the transfers: 66 for a lone ds_read_b128 */

    MEMORY_QUEUE_ENTRIES = 12,
    L1_BYTES = 32 << 10, /* also the most that a CU has in flight */
    LINE_BYTES = 128,
    SECTOR_BYTES = 64, /* what L1 moves in a cycle */
    L2_BYTES = 4 << 20,
    L2_WRITE_BYTES = 16 * 64, /* a cycle, in each XCD */
    MALL_BYTES = 256 << 20,
};

/* Assumed: no source gives them for this chip. */
enum {
    L1_LATENCY_CYCLES = 100,
    L2_LATENCY_CYCLES = 300,
    SCALAR_HIT_CYCLES = 40,
    SCALAR_LINE_BYTES = 64,
    TAKEN_BRANCH_CYCLES = 20, /* from the branch to the next instruction */
    BARRIER_CYCLES = 8,       /* from the last arrival to the next instruction */
    DISPATCH_CYCLES = 300, /* from the end of a workgroup to the start of the next in its place */
};

/* Fitted to hardware; tests/bench/calibrate.c shows how well. */
#define CLOCK_GHZ 1.5
enum {
    LAUNCH_CYCLES = 1500,
    MALL_LATENCY_CYCLES = 620,
    HBM_LATENCY_CYCLES = 820,
    FABRIC_BYTES = 6200, /* a cycle, between all L2s and the MALL */
    HBM_BYTES = 4200,    /* a cycle */
};
