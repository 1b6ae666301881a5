/* What loads and stores do at the edges. v0 holds the address, and the data starts at v4. */
#include "cli/selftest/probe.h"

#include "codegen/amdgpu/isa.h"
#include "support/integers.h"
#include "support/numbers.h"

#include <string.h>

enum { DATA = 4, SIZES = 6, SLOT_BYTES = 32, SLOTS_IN_RANGE = 48, OFFSET = 2032, M0 = 1024 };

static const int sizes[SIZES] = {1, 2, 4, 8, 12, 16};
static const int copy_sizes[] = {1, 2, 4, 12, 16};
static const uint32_t rejected = 0x80000000;
static const uint64_t some_lanes = 0xF0F05A5A0FF0C33E;

typedef enum { BUFFER, GLOBAL, LDS, BUFFER_TO_LDS } Path;

typedef struct {
    Path path;
    bool stores;
    int bytes;
    uint32_t misalignment; /* lanes take turns at 1 to 3 times this */
    bool rejects;          /* some lanes have the offset that masks them */
    bool limited;          /* the buffer ends `spare` bytes into a slot */
    uint32_t spare;
    uint64_t lanes_off;
} Access;

static uint32_t offset_of(const Access *access) {
    return access->path == BUFFER_TO_LDS ? 0 : OFFSET;
}

static const char *instruction_text(Arena *arena, const Access *access) {
    static const Route routes[] = {
        [BUFFER] = VIA_BUFFER, [GLOBAL] = VIA_FLAT, [LDS] = VIA_LDS, [BUFFER_TO_LDS] = VIA_BUFFER};
    static const char *const bases[] = {
        [BUFFER] = ", s[20:23], 0 offen", [GLOBAL] = ", s[20:21]", [LDS] = ""};
    const char *mnemonic =
        opcodes[sized_opcode(routes[access->path], access->stores, access->bytes)].mnemonic;
    if (access->path == BUFFER_TO_LDS)
        return arena_printf(arena, "%s v0%s lds", mnemonic, bases[BUFFER]);
    const char *data = arena_printf(arena, "v[%d:%d]", DATA, DATA + (access->bytes - 1) / 4);
    bool address_first = access->stores && access->path != BUFFER;
    return arena_printf(arena, "%s %s, %s%s offset:%d", mnemonic, address_first ? "v0" : data,
                        address_first ? data : "v0", bases[access->path], OFFSET);
}

static void expect_lane(Probe *probe, const Access *access, int lane) {
    WaveState *state = &probe->state;
    uint8_t *space = access->path == LDS ? state->lds : state->memory;
    uint8_t *data = access->path == BUFFER_TO_LDS
                        ? state->lds + M0 + lane * (access->bytes > 4 ? 16 : 4)
                        : (uint8_t *)&state->v[lane][DATA];
    size_t unit_bytes = MIN((size_t)access->bytes, 4);
    for (int byte = 0; byte < access->bytes; byte += 4) {
        uint64_t address = (uint64_t)state->v[lane][0] + offset_of(access) + (uint64_t)byte;
        if (!access->stores)
            memset(data + byte, 0, 4);
        if (address + unit_bytes > probe->buffer_bytes)
            continue;
        if (access->stores)
            memcpy(space + address, data + byte, unit_bytes);
        else
            memcpy(data + byte, space + address, unit_bytes);
    }
}

static void probe_access(Probe *probe, Access access) {
    EACH_LANE (lane) {
        uint32_t slot = (uint32_t)lane * 37 % LANES;
        probe->state.v[lane][0] = access.rejects && lane % 7 == 3
                                      ? rejected
                                      : slot * SLOT_BYTES + access.misalignment * (1 + slot % 3);
    }
    if (access.limited)
        probe->buffer_bytes = offset_of(&access) + SLOTS_IN_RANGE * SLOT_BYTES + access.spare;
    const char *instruction = instruction_text(probe->arena, &access);
    uint64_t lanes = ~access.lanes_off;
    probe_runs(probe, instruction,
               arena_printf(probe->arena,
                            "s_mov_b32 s24, 0x%x\ns_mov_b32 s25, 0x%x\ns_mov_b32 m0, %d\n"
                            "s_mov_b64 exec, s[24:25]\n%s",
                            (uint32_t)lanes, (uint32_t)(lanes >> 32), M0, instruction));
    EACH_LANE (lane)
        if (lanes >> lane & 1)
            expect_lane(probe, &access, lane);
}

/* Variants run through the sizes, then loads and stores, then the paths from `first`. */
#define ACCESS(first, variant)                                                \
    .path = (first) + (variant) / SIZES / 2, .stores = (variant) / SIZES % 2, \
    .bytes = sizes[(variant) % SIZES]
#define COPY(variant) .path = BUFFER_TO_LDS, .bytes = copy_sizes[variant]

static void pass_the_end(Probe *probe, int variant) {
    probe_access(probe, (Access){ACCESS(BUFFER, variant), .limited = true});
}

static void straddle_the_end(Probe *probe, int variant) {
    probe_access(probe, (Access){ACCESS(BUFFER, variant), .limited = true,
                                 .spare = (uint32_t)sizes[variant % SIZES] - 1});
}

static void reject_lanes(Probe *probe, int variant) {
    probe_access(probe, (Access){ACCESS(BUFFER, variant), .rejects = true});
}

static void misalign(Probe *probe, int variant) {
    probe_access(probe, (Access){ACCESS(BUFFER, variant), .misalignment = 1});
}

static void turn_lanes_off(Probe *probe, int variant) {
    probe_access(probe, (Access){ACCESS(GLOBAL, variant), .lanes_off = some_lanes});
}

static void copy(Probe *probe, int variant) {
    probe_access(probe, (Access){COPY(variant), .misalignment = 4});
}

static void copy_out_of_range(Probe *probe, int variant) {
    probe_access(probe, (Access){COPY(variant), .rejects = true, .limited = true});
}

static void copy_with_lanes_off(Probe *probe, int variant) {
    probe_access(probe, (Access){COPY(variant), .lanes_off = some_lanes});
}

static void copy_to_the_top(Probe *probe, int variant) {
    (void)variant;
    EACH_LANE (lane)
        probe->state.v[lane][0] = 16 * (uint32_t)lane;
    WaveState *state = probe_runs(probe, "the last KiB of 160",
                                  "s_mov_b32 m0, 0x27C00\nv_add_u32 v40, 0x18000, v0\n"
                                  "buffer_load_dwordx4 v0, s[20:23], 0 offen lds\n"
                                  "s_mov_b32 m0, 0\ns_waitcnt vmcnt(0)\n"
                                  "ds_read_b128 v[4:7], v40 offset:0xFC00");
    EACH_LANE (lane)
        memcpy(&state->v[lane][DATA], state->memory + 16 * lane, 16);
}

static void read_transposed(Probe *probe, int variant) {
    static const int widths[] = {16, 8, 6, 4};
    int bits = widths[variant], elements = bits == 6 ? 16 : 64 / bits, lanes_a_row = 16 / elements;
    EACH_LANE (lane)
        probe->state.v[lane][0] = (uint32_t)lane * 37 % LANES * SLOT_BYTES;
    const char *read = arena_printf(probe->arena, "%s v[%d:%d], v0",
                                    opcodes[ds_read_b64_tr_b16 + variant].mnemonic, DATA,
                                    DATA + elements * bits / 32 - 1);
    WaveState *state = probe_runs(probe, read, read);
    EACH_LANE (lane)
        for (int row = 0; row < elements; row++) {
            int fetcher = (lane & 48) + row * lanes_a_row + lane % 16 / elements;
            packed_set(&state->v[lane][DATA], bits, row,
                       packed_get(state->lds + state->v[fetcher][0], bits, lane % elements));
        }
}

/* Several lanes meet at each dword. */
static void raise_atomically(Probe *probe, int variant) {
    (void)variant;
    EACH_LANE (lane)
        probe->state.v[lane][0] = some_lanes >> lane & 1 ? rejected : (uint32_t)lane % 5 * 4;
    const char *code = "buffer_atomic_umax v4, v0, s[20:23], 0 offen";
    WaveState *state = probe_runs(probe, code, code);
    EACH_LANE (lane)
        if (state->v[lane][0] != rejected) {
            uint32_t held;
            memcpy(&held, state->memory + state->v[lane][0], sizeof held);
            held = MAX(held, state->v[lane][DATA]);
            memcpy(state->memory + state->v[lane][0], &held, sizeof held);
        }
}

const Fact memory_facts[] = {
    {"buffer-range", "Past a buffer's end, loads give zero and stores are dropped", pass_the_end,
     2 * SIZES},
    {"buffer-straddle", "Each dword is checked alone, and one across the end fails whole",
     straddle_the_end, 2 * SIZES},
    {"buffer-mask", "An offset of 0x80000000 masks a lane", reject_lanes, 2 * SIZES},
    {"buffer-atomic", "An atomic maximum is unsigned, and takes every lane that is not masked",
     raise_atomically, 1},
    {"memory-unaligned", "Buffer, global and LDS accesses work at any byte", misalign, 6 * SIZES},
    {"memory-exec", "A lane that is off in EXEC neither loads nor stores", turn_lanes_off,
     4 * SIZES},
    {"lds-copy", "A load to LDS lands at m0 + 4 or 16 bytes a lane, from any dword", copy,
     COUNT_OF(copy_sizes)},
    {"lds-copy-range", "A lane out of range writes zeros to LDS", copy_out_of_range,
     COUNT_OF(copy_sizes)},
    {"lds-copy-exec", "A lane that is off in EXEC writes nothing to LDS", copy_with_lanes_off,
     COUNT_OF(copy_sizes)},
    {"lds-size", "Loads to LDS and reads reach all 160 KiB, and m0 does not bound reads",
     copy_to_the_top, 1},
    {"lds-transpose", "A transposed read gives each of 16 lanes one column of their tile",
     read_transposed, 4},
    {0},
};
