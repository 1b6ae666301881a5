/* How a wave starts, waits and trades values between lanes. */
#include "cli/selftest/probe.h"

#include "support/integers.h"

#include <string.h>

static void do_nothing(Probe *probe, int variant) {
    (void)variant;
    probe_runs(probe, "no instruction", "");
}

static void read_arguments(Probe *probe, int variant) {
    (void)variant;
    Text code = {probe->arena};
    for (int i = 0; i < PROBE_WORDS; i++) {
        probe->words[i] = (uint32_t)random_bits(&probe->random);
        text_printf(&code, "v_mov_b32 v%d, s%d\n", i, 4 + i);
    }
    WaveState *state = probe_runs(probe, "s[4:15] at entry", text_string(&code));
    EACH_LANE (lane)
        memcpy(state->v[lane], probe->words, sizeof probe->words);
}

/* Only the last workgroup gets past the entry, and the state shows that it did. */
static void find_workgroup(Probe *probe, int variant) {
    (void)variant;
    Text entry = {probe->arena};
    for (int axis = 0; axis < 3; axis++) {
        probe->grid[axis] = 2 + (uint32_t)axis;
        text_printf(&entry, "s_cmp_lg_u32 s%d, %d\ns_cbranch_scc1 .Lexit\n", 16 + axis, 1 + axis);
    }
    text_add(&entry, "v_mov_b32 v44, v0");
    probe->entry = text_string(&entry);
    WaveState *state = probe_runs(probe, "workgroup (1, 2, 3)", "v_mov_b32 v0, v44");
    EACH_LANE (lane)
        state->v[lane][0] = (uint32_t)lane;
}

static void swap_lanes(Probe *probe, int variant) {
    int run = 16 << variant;
    const char *swap = arena_printf(probe->arena, "v_permlane%d_swap_b32 v0, v1", run);
    WaveState *state = probe_runs(probe, swap, swap);
    EACH_LANE (lane)
        if (lane & run) {
            state->v[lane][0] = probe->input.v[lane - run][1];
            state->v[lane - run][1] = probe->input.v[lane][0];
        }
}

static void permute_lanes(Probe *probe, int variant) {
    (void)variant;
    WaveState *state = probe_runs(probe, "ds_bpermute_b32", "ds_bpermute_b32 v2, v0, v1");
    EACH_LANE (lane)
        state->v[lane][2] = state->v[state->v[lane][0] / 4 % LANES][1];
}

static void scan_lanes(Probe *probe, int variant) {
    (void)variant;
    WaveState *state = probe_runs(probe, "v_add_u32_dpp",
                                  "v_add_u32_dpp v1, v0, v0 row_shr:1 bound_ctrl:1\ns_nop 1\n"
                                  "v_add_u32_dpp v1, v1, v1 row_shr:2 bound_ctrl:1\ns_nop 1\n"
                                  "v_add_u32_dpp v1, v1, v1 row_shr:4 bound_ctrl:1\ns_nop 1\n"
                                  "v_add_u32_dpp v1, v1, v1 row_shr:8 bound_ctrl:1\ns_nop 1\n"
                                  "v_add_u32_dpp v1, v1, v1 row_bcast:15 row_mask:0xa\ns_nop 1\n"
                                  "v_add_u32_dpp v1, v1, v1 row_bcast:31 row_mask:0xc");
    uint32_t so_far = 0;
    EACH_LANE (lane)
        state->v[lane][1] = so_far += state->v[lane][0];
}

static void read_counted_lane(Probe *probe, int variant) {
    (void)variant;
    probe->state.v[0][0] = probe->state.v[0][1];
    WaveState *state = probe_runs(probe, "v_cmp, s_bcnt1_i32_b64, v_readlane_b32",
                                  "v_cmp_lt_u32 s[24:25], v0, v1\ns_bcnt1_i32_b64 s26, s[24:25]\n"
                                  "v_readlane_b32 s27, v2, s26\ns_nop 1\nv_mov_b32 v3, s27");
    int count = 0;
    EACH_LANE (lane)
        count += state->v[lane][0] < state->v[lane][1];
    EACH_LANE (lane)
        state->v[lane][3] = state->v[count][2];
}

static void skip_vector_instructions(Probe *probe, int variant) {
    (void)variant;
    WaveState *state = probe_runs(probe, "s_setvskip",
                                  "s_mov_b32 s24, 1\ns_setvskip 4, 2\nv_mov_b32 v0, 0\n"
                                  "s_mov_b32 s24, 2\ns_setvskip 4, 3\nv_mov_b32 v1, s24");
    EACH_LANE (lane)
        state->v[lane][1] = 2;
}

/* ---- Counters. Each row reads the dword at v0 into v40, and waits no more than it must. ---- */

#define NO_LANES(instruction) "s_mov_b64 exec, 0\n" instruction "\ns_mov_b64 exec, -1\n"
#define LOAD "buffer_load_dword v40, v0, s[20:23], 0 offen\n"
#define COPY "buffer_load_dword v0, s[20:23], 0 offen lds\n"
#define READ "ds_read_b32 v40, v0\n"
#define READS_4 \
    "ds_read_b32 v41, v0\nds_read_b32 v42, v0\nds_read_b32 v43, v0\nds_read_b32 v44, v0\n"

typedef struct {
    const char *title, *code;
    bool from_lds;
} Wait;

static const Wait waits_in_order[] = {
    {"a load, then a load",
     LOAD "buffer_load_dword v41, v0, s[20:23], 0 offen offset:2048\ns_waitcnt vmcnt(1)"},
    {"a load, then a rejected store",
     "v_mov_b32 v41, 0x80000000\n" LOAD
     "buffer_store_dword v0, v41, s[20:23], 0 offen\ns_waitcnt vmcnt(1)"},
    {"a load, then a load to LDS", "s_mov_b32 m0, 8192\n" LOAD COPY "s_waitcnt vmcnt(1)"},
    {"more LDS reads than lgkmcnt holds",
     READS_4 READ READS_4 READS_4 READS_4 READS_4 "s_waitcnt lgkmcnt(14)", true},
};

static const Wait waits_without_lanes[] = {
    {"global_load_dword",
     LOAD NO_LANES("global_load_dword v41, v0, s[20:21]") "s_waitcnt vmcnt(1)"},
    {"global_store_dword",
     LOAD NO_LANES("global_store_dword v0, v0, s[20:21]") "s_waitcnt vmcnt(1)"},
    {"buffer_load_dword lds", "s_mov_b32 m0, 0\n" LOAD NO_LANES(COPY) "s_waitcnt vmcnt(1)"},
    {"ds_read_b32", READ NO_LANES("ds_read_b32 v41, v0") "s_waitcnt lgkmcnt(1)", true},
    {"ds_write_b32", READ NO_LANES("ds_write_b32 v0, v0") "s_waitcnt lgkmcnt(1)", true},
};

static void use_after(Probe *probe, const Wait *wait) {
    EACH_LANE (lane)
        probe->state.v[lane][0] = 32 * (uint32_t)lane;
    WaveState *state = probe_runs(probe, wait->title,
                                  arena_printf(probe->arena, "%s\nv_mov_b32 v1, v40", wait->code));
    EACH_LANE (lane)
        memcpy(&state->v[lane][1], (wait->from_lds ? state->lds : state->memory) + 32 * lane, 4);
}

static void wait_in_order(Probe *probe, int variant) {
    use_after(probe, &waits_in_order[variant]);
}

static void wait_without_lanes(Probe *probe, int variant) {
    use_after(probe, &waits_without_lanes[variant]);
}

/* ---- Wait states. Each row copies v0 to v1, unless an instruction sees a stale value. ---- */

static const struct {
    const char *title, *code;
} relays[] = {
    {"v_cmp, then v_cndmask", "s_mov_b64 s[24:25], 0\nv_cmp_eq_u32 s[24:25], v0, v0\ns_nop 1\n"
                              "v_cndmask_b32 v1, v2, v0, s[24:25]"},
    {"VALU, then v_readfirstlane, then VALU",
     "v_mov_b32 v40, 0\ns_nop 0\nv_readfirstlane_b32 s24, v40\ns_nop 1\nv_add_u32 v1, s24, v0"},
    {"v_readfirstlane, then a load's descriptor",
     "s_mov_b32 s22, 4096\nv_mov_b32 v40, 0\ns_nop 0\nv_readfirstlane_b32 s22, v40\ns_nop 4\n"
     "buffer_load_dword v41, v40, s[20:23], 0 offen\ns_waitcnt vmcnt(0)\nv_add_u32 v1, v41, v0"},
    {"VALU, then a lane swap", "v_mov_b32 v1, v0\ns_nop 1\nv_permlane32_swap_b32 v1, v2\ns_nop 1\n"
                               "v_permlane32_swap_b32 v1, v2"},
    {"a transcendental, then VALU",
     "v_rcp_f32 v40, 1.0\ns_nop 0\nv_subrev_u32 v40, 1.0, v40\nv_add_u32 v1, v40, v0"},
};

static void relay(Probe *probe, int variant) {
    WaveState *state = probe_runs(probe, relays[variant].title, relays[variant].code);
    EACH_LANE (lane)
        state->v[lane][1] = state->v[lane][0];
}

static void overwrite_stored(Probe *probe, int variant) {
    (void)variant;
    EACH_LANE (lane)
        probe->state.v[lane][0] = 16 * (uint32_t)lane;
    WaveState *state = probe_runs(probe, "buffer_store_dwordx4, then VALU",
                                  "buffer_store_dwordx4 v[4:7], v0, s[20:23], 0 offen\ns_nop 1\n"
                                  "v_mov_b32 v7, 0");
    EACH_LANE (lane) {
        memcpy(state->memory + 16 * lane, &state->v[lane][4], 16);
        state->v[lane][7] = 0;
    }
}

const Fact wave_facts[] = {
    {"launch", "Our code objects load and run, and move registers, memory and LDS intact",
     do_nothing, 1},
    /* Twice, as the right values might be there by chance. */
    {"launch-arguments", "The first 14 argument dwords arrive in SGPRs, by either entry",
     read_arguments, 2},
    {"launch-ids", "Workgroup ids follow the arguments, and v0 is the thread id", find_workgroup,
     1},
    {"lane-swap", "A swap trades one register's odd runs of lanes for the other's even runs",
     swap_lanes, 2},
    {"lane-permute", "ds_bpermute reads the lane that bits 2 to 7 of its address name",
     permute_lanes, 1},
    {"lane-scan", "Six DPP steps add each lane to all those above it", scan_lanes, 1},
    {"lane-count", "The count of a comparison's lanes picks a lane to read, with no wait state",
     read_counted_lane, 1},
    {"lane-skip", "While VSKIP is set, only scalar instructions run", skip_vector_instructions, 1},
    {"wait-order", "Accesses complete in order, so a nonzero count covers the earlier ones",
     wait_in_order, COUNT_OF(waits_in_order)},
    {"wait-empty-exec", "An access with no lane on still takes its place in the count",
     wait_without_lanes, COUNT_OF(waits_without_lanes)},
    {"wait-states", "The wait states that we leave after a VALU instruction are enough", relay,
     COUNT_OF(relays)},
    {"wait-store-data", "A wide store's data may be overwritten after two wait states",
     overwrite_stored, 1},
    {0},
};
