#include "emulator/timing/access.h"

#include "emulator/timing/chip.h"
#include "support/integers.h"

enum { MAX_BANKS = 64, MAX_GROUPS = 8 };

/* LDS serves the lanes of an instruction in fixed groups, and only lanes of one group conflict. */
typedef struct {
    uint32_t banks, group_count;
    uint64_t groups[MAX_GROUPS];
} Service;

#define BOTH_HALVES(lanes) (uint64_t)(lanes), (uint64_t)(lanes) << 32

static const Service reads[] = {
    {64, 1, {UINT64_MAX}},
    {64, 2, {BOTH_HALVES(0xFFFFFFFF)}},
    {32,
     8,
     {BOTH_HALVES(0x00F0000F), BOTH_HALVES(0x000F00F0), BOTH_HALVES(0xF0000F00),
      BOTH_HALVES(0x0F00F000)}},
    {64, 4, {BOTH_HALVES(0x0FF0F00F), BOTH_HALVES(0xF00F0FF0)}},
};

/* Only the middle one was measured on gfx950. */
static const Service writes[] = {
    {32, 2, {BOTH_HALVES(0xFFFFFFFF)}},
    {32, 4, {BOTH_HALVES(0x0000FFFF), BOTH_HALVES(0xFFFF0000)}},
    {32,
     8,
     {BOTH_HALVES(0x000000FF), BOTH_HALVES(0x0000FF00), BOTH_HALVES(0x00FF0000),
      BOTH_HALVES(0xFF000000)}},
};

/* The most distinct dwords that `lanes` want from one bank. */
static uint32_t group_cycles(const uint32_t *address, uint64_t lanes, uint32_t bytes,
                             uint32_t banks) {
    uint32_t wanted[MAX_BANKS][LANES];
    uint8_t depth[MAX_BANKS] = {0};
    uint32_t cycles = 1;
    for (; lanes; lanes &= lanes - 1) {
        uint64_t first = address[__builtin_ctzll(lanes)];
        for (uint32_t dword = first / 4; dword <= (first + bytes - 1) / 4; dword++) {
            uint32_t bank = dword & (banks - 1);
            uint32_t at = 0;
            while (at < depth[bank] && wanted[bank][at] != dword)
                at++;
            if (at == depth[bank]) {
                wanted[bank][depth[bank]++] = dword;
                cycles = MAX(cycles, depth[bank]);
            }
        }
    }
    return cycles;
}

BankCost bank_cost(const EmuInstruction *instruction, const EmuAccess *access) {
    uint32_t bytes = MIN(MAX(instruction->access_bytes, 1), 16);
    uint32_t width = (bytes - 1) / 4;
    const Service *service = instruction->traits & (IS_STORE | IS_ATOMIC)
                                 ? &writes[MIN(width, COUNT_OF(writes) - 1)]
                                 : &reads[width];
    BankCost cost = {0};
    for (int part = 0; part < (instruction->traits & IS_PAIR ? 2 : 1); part++)
        for (uint32_t group = 0; group < service->group_count; group++) {
            uint64_t lanes = access->lds_lanes & service->groups[group];
            uint32_t cycles = group_cycles(access->lds_address[part], lanes, bytes, service->banks);
            cost.cycles += cycles;
            cost.conflict_cycles += cycles - 1;
        }
    return cost;
}

/* A set of the lines of one instruction: for each, its position plus one, and its sectors. */
typedef struct {
    uint8_t position[4 * LANES], sectors[4 * LANES];
} LineSet;

static void add_sector(Footprint *footprint, LineSet *set, uint64_t sector) {
    uint64_t line = sector / (LINE_BYTES / SECTOR_BYTES);
    uint8_t slot = line * 0x9E3779B97F4A7C15 >> 56;
    while (set->position[slot] && footprint->lines[set->position[slot] - 1] != line)
        slot++;
    if (!set->position[slot]) {
        footprint->lines[footprint->line_count++] = line;
        set->position[slot] = footprint->line_count;
    }
    uint8_t bit = 1 << sector % (LINE_BYTES / SECTOR_BYTES);
    footprint->sector_count += !(set->sectors[slot] & bit);
    set->sectors[slot] |= bit;
}

void footprint_of(const EmuInstruction *instruction, const EmuAccess *access, Footprint *out) {
    LineSet set = {0};
    out->line_count = out->sector_count = 0;
    uint64_t previous = UINT64_MAX;
    for (uint64_t lanes = access->memory_lanes; lanes; lanes &= lanes - 1) {
        uint64_t address = access->memory_address[__builtin_ctzll(lanes)];
        uint64_t first = address / SECTOR_BYTES;
        uint64_t last = (address + MAX(instruction->access_bytes, 1) - 1) / SECTOR_BYTES;
        if (first != previous)
            add_sector(out, &set, first);
        if (last != first)
            add_sector(out, &set, last);
        previous = last;
    }
}

uint32_t l1_cycles(const EmuInstruction *instruction, uint32_t sectors) {
    uint32_t coalesced = instruction->access_bytes <= 4 ? 4 : 16;
    return MAX(coalesced, sectors);
}
