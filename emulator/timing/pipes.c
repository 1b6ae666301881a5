#include "emulator/timing/pipes.h"

int64_t lds_request(LdsPipe *pipe, int64_t now, uint32_t simd_pair,
                    const EmuInstruction *instruction, BankCost cost) {
    __typeof__(*pipe->pairs) *pair = &pipe->pairs[simd_pair];
    uint32_t data = LANES * MAX(instruction->access_bytes, 4) << !!(instruction->traits & IS_PAIR);
    uint32_t sent = LANES * 4 + (instruction->traits & IS_LOAD ? 0 : data);
    uint32_t returned = instruction->traits & IS_STORE ? 0 : data;

    pair->inbound_free = MAX(pair->inbound_free, now) + sent / LDS_BUS_BYTES;
    pipe->banks_free = MAX(pipe->banks_free, pair->inbound_free) + cost.cycles;
    pair->outbound_free = MAX(pair->outbound_free, pipe->banks_free) + returned / LDS_BUS_BYTES;
    pair->entry_free[pair->next_entry] = pair->outbound_free;
    pair->next_entry = (pair->next_entry + 1) % LDS_QUEUE_ENTRIES;
    return pair->outbound_free + LDS_LATENCY_CYCLES;
}

/* Charged when the load is issued, which in a steady loop comes to the same. */
void lds_fill(LdsPipe *pipe, int64_t now, uint32_t bytes) {
    pipe->banks_free = MAX(pipe->banks_free, now) + ceil_div(bytes, LDS_BANK_BYTES);
}

void memory_pipe_start(MemoryPipe *pipe, const Model *model, double busy_cus, double busy_in_xcd) {
    /* An XCD cannot use another's way to memory. */
    double in_xcd = MAX(MAX(1, busy_in_xcd), busy_cus / model->xcds);
    pipe->regions = model->regions;
    pipe->write_cycles = in_xcd / L2_WRITE_BYTES;
    pipe->fabric_cycles = in_xcd * XCDS / FABRIC_BYTES;
    pipe->hbm_cycles = busy_cus / HBM_BYTES;
}

/* What a request asks of each level. */
typedef struct {
    double fill_bytes, write_bytes, fabric_bytes, hbm_bytes, latency;
} Demand;

static Demand load_demand(const Region *region, const MemoryCost *cost, bool is_cold) {
    double bytes = cost->lines * LINE_BYTES;
    return (Demand){.fill_bytes = bytes * region->past_l1,
                    .fabric_bytes = bytes * region->past_l2,
                    .hbm_bytes = bytes * region->past_mall,
                    .latency = is_cold ? HBM_LATENCY_CYCLES : region->latency_cycles};
}

/* L2 merges the parts of a line, and all that it takes in must leave before the launch ends. */
static Demand store_demand(const EmuInstruction *instruction, const MemoryCost *cost) {
    bool is_atomic = instruction->traits & IS_ATOMIC;
    return (Demand){.write_bytes = cost->sectors * SECTOR_BYTES,
                    .fabric_bytes = cost->bytes,
                    .hbm_bytes = cost->bytes,
                    .latency = is_atomic ? MALL_LATENCY_CYCLES : L2_LATENCY_CYCLES};
}

/* Returns the cycle from which `bytes` more may be in flight. */
static double make_room(MemoryPipe *pipe, double start, uint32_t bytes) {
    while (pipe->bytes_in_flight + bytes > L1_BYTES) {
        uint32_t oldest = pipe->retired++ % MAX_IN_FLIGHT;
        pipe->bytes_in_flight -= pipe->in_flight[oldest].bytes;
        start = MAX(start, pipe->in_flight[oldest].done);
    }
    return start;
}

static double occupy(double *resource_free, double start, double cycles) {
    if (cycles == 0)
        return start;
    return *resource_free = MAX(*resource_free, start) + cycles;
}

int64_t memory_request(MemoryPipe *pipe, int64_t now, const EmuInstruction *instruction,
                       const MemoryCost *cost, bool is_cold) {
    Demand demand = {.latency = L1_LATENCY_CYCLES};
    if (cost->lines)
        demand = instruction->traits & IS_LOAD
                     ? load_demand(&pipe->regions[cost->region], cost, is_cold)
                     : store_demand(instruction, cost);
    uint32_t held = MAX(MAX(cost->bytes, SECTOR_BYTES), (uint32_t)demand.fill_bytes);

    double start = make_room(pipe, MAX(pipe->l1_free, (double)now), held);
    pipe->l1_free = start + cost->l1_cycles;
    pipe->entry_free[pipe->next_entry] = (int64_t)pipe->l1_free;
    pipe->next_entry = (pipe->next_entry + 1) % MEMORY_QUEUE_ENTRIES;

    double filled = occupy(&pipe->fill_free, start, demand.fill_bytes / SECTOR_BYTES);
    double written = occupy(&pipe->write_free, start, demand.write_bytes * pipe->write_cycles);
    double crossed = occupy(&pipe->fabric_free, start, demand.fabric_bytes * pipe->fabric_cycles);
    double served = occupy(&pipe->hbm_free, start, demand.hbm_bytes * pipe->hbm_cycles);
    double moved = MAX(MAX(pipe->l1_free, MAX(filled, written)), MAX(crossed, served));
    pipe->last_done = MAX(pipe->last_done, moved + demand.latency);

    uint32_t newest = pipe->sent++ % MAX_IN_FLIGHT;
    pipe->in_flight[newest].done = pipe->last_done;
    pipe->in_flight[newest].bytes = held;
    pipe->bytes_in_flight += held;
    return (int64_t)pipe->last_done;
}

int64_t scalar_request(ScalarPipe *pipe, int64_t now, uint32_t line) {
    __typeof__(*pipe->lines) *entry = &pipe->lines[line % SCALAR_LINES];
    if (!entry->arrives || entry->line != line) {
        entry->line = line;
        entry->arrives = now + HBM_LATENCY_CYCLES;
    }
    return MAX(entry->arrives, now + SCALAR_HIT_CYCLES);
}
