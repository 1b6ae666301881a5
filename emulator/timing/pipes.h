/* The paths from a CU to LDS, to vector memory and to scalar memory.
 *
 * Each serves requests in order, so the cycle at which a request completes is known when it is
 * issued. The fields that end in _free give the cycle from which a resource is idle. */
#pragma once

#include "emulator/timing/trace.h"

typedef struct {
    struct {
        int64_t entry_free[LDS_QUEUE_ENTRIES];
        uint32_t next_entry;
        int64_t inbound_free, outbound_free;
    } pairs[SIMDS / 2];
    int64_t banks_free;
} LdsPipe;

/* When the queue of this pair of SIMDs has room. */
static inline int64_t lds_room(const LdsPipe *pipe, uint32_t pair) {
    return pipe->pairs[pair].entry_free[pipe->pairs[pair].next_entry];
}

/* Each of the *_request functions returns the cycle at which the wait counter falls. */
int64_t lds_request(LdsPipe *pipe, int64_t now, uint32_t simd_pair,
                    const EmuInstruction *instruction, BankCost cost);
/* The data of a load to LDS take their turn at the banks. */
void lds_fill(LdsPipe *pipe, int64_t now, uint32_t bytes);

enum { MAX_IN_FLIGHT = L1_BYTES / SECTOR_BYTES };

typedef struct {
    const Region *regions;
    double write_cycles, fabric_cycles, hbm_cycles; /* of a byte, at this CU's share of the chip */
    int64_t entry_free[MEMORY_QUEUE_ENTRIES];
    uint32_t next_entry;
    struct {
        double done;
        uint32_t bytes;
    } in_flight[MAX_IN_FLIGHT];
    uint32_t sent, retired, bytes_in_flight;
    double l1_free, fill_free, write_free, fabric_free, hbm_free, last_done;
} MemoryPipe;

/* `busy_cus` is how many CUs as busy as this one share the chip's bandwidth. */
void memory_pipe_start(MemoryPipe *pipe, const Model *model, double busy_cus, double busy_in_xcd);

static inline int64_t memory_room(const MemoryPipe *pipe) {
    return pipe->entry_free[pipe->next_entry];
}

/* A wave's first load `is_cold`: whoever shares the line is waiting for it too. */
int64_t memory_request(MemoryPipe *pipe, int64_t now, const EmuInstruction *instruction,
                       const MemoryCost *cost, bool is_cold);

enum { SCALAR_LINES = 256 };

typedef struct {
    struct {
        uint32_t line;
        int64_t arrives; /* 0: empty */
    } lines[SCALAR_LINES];
} ScalarPipe;

int64_t scalar_request(ScalarPipe *pipe, int64_t now, uint32_t line);
