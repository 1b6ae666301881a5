/* Launches that an array of indices steers, which is the second buffer. */
#include "support/integers.h"
#include "tests/emulator/timing/fixture.h"

enum { STEP_CYCLES = 528, MEGABYTE = 1 << 20 };

#define WITH(array) .indices = (array), .index_bytes = sizeof(array)

/* Each puts the entry that a register names into s21. */
#define BY_SCALAR(entry) \
    "s_lshl_b32 s21, " entry ", 2\ns_load_dword s21, s[6:7], s21\ns_waitcnt lgkmcnt(0)\n"
#define BY_VECTOR(entry)                                                 \
    "v_lshlrev_b32 v3, 2, " entry "\nglobal_load_dword v3, v3, s[6:7]\n" \
    "s_waitcnt vmcnt(0)\nv_readfirstlane_b32 s21, v3\n"
#define END_IF(comparison) comparison "\ns_cbranch_scc0 1f\ns_endpgm\n1:\n"
#define S21_TIMES(body) \
    "2:\n" body "s_sub_u32 s21, s21, 1\ns_cmp_lg_u32 s21, 0\ns_cbranch_scc1 2b\n"
#define COUNTED_WORK END_IF("s_cmp_eq_u32 s21, 0") S21_TIMES(WORK)
#define READ_PANEL AT_MEGABYTE("s21") LOOP(256, LOAD("s[4:5]") NEXT)

/* Takes the 64 groups' counts of tiles to their running sums in v3. */
#define SCAN_STEP(distance)                                                         \
    "v_subrev_u32 v5, 4 * " #distance ", v8\nds_bpermute_b32 v4, v5, v3\n"          \
    "v_cmp_le_i32 vcc, 0, v5\ns_waitcnt lgkmcnt(0)\nv_cndmask_b32 v4, 0, v4, vcc\n" \
    "v_add_u32 v3, v3, v4\n"
#define SCAN_COUNTS                                                                               \
    "s_mov_b64 s[12:13], s[6:7]\ns_mov_b64 s[14:15], s[10:11]\nv_and_b32 v8, 252, v1\n"           \
    "buffer_load_dword v3, v8, s[12:15], 0 offen\ns_waitcnt vmcnt(0)\n" SCAN_STEP(1) SCAN_STEP(2) \
        SCAN_STEP(4) SCAN_STEP(8) SCAN_STEP(16) SCAN_STEP(32) "v_readlane_b32 s23, v3, 63\n"
/* Ends if tile s2 is past the last; else s21 is its group. */
#define FIND_GROUP \
    END_IF("s_cmp_ge_u32 s2, s23") "v_cmp_ge_u32 vcc, s2, v3\ns_bcnt1_i32_b64 s21, vcc\n"

static double steps_of(const HeddleEstimate *estimate) {
    return estimate->matrix_cycles * DEFAULT_CU_COUNT / 512;
}

Test(steering, loaded_counts_end_loops_and_workgroups) {
    static const char *const kernels[] = {BY_SCALAR("s2") COUNTED_WORK,
                                          BY_VECTOR("s2") COUNTED_WORK};
    int32_t counts[200] = {[3] = 100, [77] = 5000, [78] = 100, [150] = 1};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        const HeddleEstimate *estimate = ESTIMATE(kernels[i], .workgroups = 200, WITH(counts));
        cr_expect_eq(estimate->workgroups, 4);
        expect_near(steps_of(estimate), 5201, 1e-4);
        expect_near(kernel_cycles(estimate), 5000 * STEP_CYCLES, 0.002);
    }
}

Test(steering, an_index_survives_a_masked_write_to_its_register) {
    int32_t counts[1] = {70};
    expect_near(steps_of(ESTIMATE("v_mov_b32 v2, 0\nglobal_load_dword v3, v2, s[6:7]\n"
                                  "s_waitcnt vmcnt(0)\ns_mov_b64 exec, 2\nv_mov_b32 v3, 1\n"
                                  "s_mov_b64 exec, -1\nv_readfirstlane_b32 s21, v3\n" COUNTED_WORK,
                                  WITH(counts))),
                70, 1e-6);
}

Test(steering, masked_data_do_not_keep_a_loop_from_being_leapt) {
    /* As LLVM lays it out, with the region's end before its start. v2 is data, then an address. */
    int32_t counts[1] = {5000000};
    const HeddleEstimate *estimate = ESTIMATE(
        BY_VECTOR("s2") "s_branch 4f\n3:\ns_or_b64 exec, exec, s[24:25]\n" WORK
                        "s_sub_u32 s21, s21, 1\n" END_IF(
                            "s_cmp_eq_u32 s21, 0") "4:\nv_mov_b32 v2, "
                                                   "0x80000000\ns_and_saveexec_b64 s[24:25], 1\n"
                                                   "buffer_load_dword v2, v2, s[8:11], 0 "
                                                   "offen\ns_branch 3b\n",
        WITH(counts));
    expect_near(steps_of(estimate), 5000000, 1e-5);
}

Test(steering, a_loop_that_reads_its_way_is_not_leapt) {
    int32_t stops[1000] = {[500] = 1};
    expect_near(steps_of(ESTIMATE("s_mov_b32 s22, 0\n3:\n" WORK "s_add_u32 s22, s22, 1\n" BY_VECTOR(
                                      "s22") "s_cmp_eq_u32 s21, 0\ns_cbranch_scc1 3b\n",
                                  WITH(stops))),
                500, 1e-6);
}

Test(steering, data_that_steer_nothing_change_nothing) {
    /* The data's register holds an address afterwards. */
    Timed timed = {"global_load_dword v2, v1, s[6:7]\ns_load_dword s21, s[6:7], 0\n"
                   "s_waitcnt 0\nv_mul_f32 v2, s21, v2\nglobal_store_dword v1, v2, s[4:5]\n"
                   "s_lshr_b32 s21, s2, 3\n" READ_PANEL,
                   .workgroups = 300, .lds_bytes = MOST_OF_LDS, .buffer_bytes = 64 * MEGABYTE};
    double reserved = estimate_of(timed)->cycles;
    static _Alignas(LINE_BYTES) float data[16 * MEGABYTE] = {0};
    timed.indices = data;
    timed.index_bytes = sizeof data;
    expect_near(estimate_of(timed)->cycles, reserved, 0);
}

Test(steering, a_grid_for_the_bound_reads_only_the_groups_in_use) {
    int32_t tiles[64] = {[5] = 16, [6] = 1, [40] = 8, [63] = 2};
    const HeddleEstimate *estimate =
        ESTIMATE(SCAN_COUNTS FIND_GROUP READ_PANEL, .workgroups = 1000, WITH(tiles));
    cr_expect_eq(estimate->workgroups, 27);
    expect_near(estimate->l2_bytes, 27 * MEGABYTE, 0.02);
    expect_near(estimate->fabric_bytes, (8 + 1 + 8 + 2) * MEGABYTE, 0.002);
    expect_near(estimate->hbm_bytes, 4 * MEGABYTE, 0.002);
}

Test(steering, a_persistent_workgroup_has_all_its_tiles_counted) {
    /* The first round has one group, and says nothing about the others. */
    int32_t tiles[64] = {256};
    for (int group = 1; group < 64; group++)
        tiles[group] = 5;
#define IN_TURN(tile) SCAN_COUNTS "3:\n" FIND_GROUP tile "s_add_u32 s2, s2, 256\ns_branch 3b\n"
    const HeddleEstimate *estimate = ESTIMATE(IN_TURN(READ_PANEL), .workgroups = 256, WITH(tiles));
    expect_near(estimate->l2_bytes, (256 + 63 * 5) * (double)MEGABYTE, 0.01);
    expect_near(estimate->fabric_bytes, (8 + 63 * 5) * MEGABYTE, 0.01);
    expect_near(estimate->hbm_bytes, 64 * MEGABYTE, 0.01);

    tiles[0] = 40 * 256;
    estimate = ESTIMATE(IN_TURN(LOOP(100, WORK)), .workgroups = 256, WITH(tiles));
    expect_near(steps_of(estimate), 100 * (40 * 256 + 63 * 5), 0.002);
    expect_near(kernel_cycles(estimate), 42 * 100 * STEP_CYCLES, 0.01);
}

Test(steering, a_cache_forgets_what_was_read_long_ago) {
    /* One CU reads 512 panels, and then again the last, one that only the MALL has, and the first.
     */
    int32_t panels[515] = {[512] = 511, 480, 0};
    for (int i = 0; i < 512; i++)
        panels[i] = i;
    const HeddleEstimate *estimate =
        ESTIMATE(BY_SCALAR("s2") READ_PANEL, .workgroups = 515, .cu_count = 1,
                 .lds_bytes = MOST_OF_LDS, WITH(panels));
    expect_near(estimate->fabric_bytes, 514 * MEGABYTE, 1e-4);
    expect_near(estimate->hbm_bytes, 513 * MEGABYTE, 1e-4);
}

Test(steering, gathered_rows_give_the_traffic) {
    /* Each lane reads along its own row of 4 KiB. The buffer's range drops row -1. */
    int32_t rows[256];
    for (int i = 0; i < 256; i++)
        rows[i] = i % 4 ? 3 * i : -1;
    const HeddleEstimate *estimate = ESTIMATE(
        "global_load_dword v2, v1, s[6:7]\ns_waitcnt vmcnt(0)\nv_lshlrev_b32 v2, 12, v2\n"
        "s_mov_b32 s10, 1 << 30\n" LOOP(
            256, "buffer_load_dwordx4 v[4:7], v2, s[8:11], 0 offen\nv_add_u32 v2, 16, v2\n"),
        WITH(rows));
    expect_near(estimate->hbm_bytes, 192 * 4096 + sizeof rows, 0.001);
}

Test(steering, equal_workgroups_take_as_long_as_without_indices) {
    static int32_t numbers[900];
    for (int i = 0; i < 900; i++)
        numbers[i] = i;
#define TILE \
    AT_MEGABYTE("s21") LOOP(256, LOAD("s[4:5]") NEXT "s_waitcnt vmcnt(3)\n" REPEAT(8, MFMA))
    static const uint32_t grids[] = {1, 100, 256, 300, 512, 900};
    for (size_t i = 0; i < 2 * COUNT_OF(grids); i++) {
        Timed timed = {BY_SCALAR("s2") "s_mov_b32 s21, s2\n" TILE, .workgroups = grids[i / 2],
                       .lds_bytes = MOST_OF_LDS >> i % 2};
        double plain = estimate_of(timed)->cycles;
        expect_near(ESTIMATE(BY_SCALAR("s2") TILE, .workgroups = timed.workgroups,
                             .lds_bytes = timed.lds_bytes, WITH(numbers))
                        ->cycles,
                    plain, 0.02);
    }
}

Test(steering, order_and_placement_tell) {
    int32_t counts[2048] = {0};
    Timed timed = {BY_SCALAR("s2") COUNTED_WORK, .workgroups = 2048, .lds_bytes = MOST_OF_LDS,
                   WITH(counts)};
    /* 256 workgroups work, all on one XCD. */
    for (int i = 0; i < 2048; i += XCDS)
        counts[i] = 4000;
    expect_near(kernel_cycles(estimate_of(timed)), 8 * 4000 * STEP_CYCLES, 0.01);
    /* A long one hides among the others if it is first, and not if it is last. */
    for (int i = 0; i < 2048; i++)
        counts[i] = i ? 100 : 800;
    expect_near(kernel_cycles(estimate_of(timed)), 900 * STEP_CYCLES, 0.03);
    counts[0] = 100;
    counts[2047] = 800;
    expect_near(kernel_cycles(estimate_of(timed)), 1500 * STEP_CYCLES, 0.03);
}

Test(steering, workgroups_that_find_no_work_still_take_their_turn) {
    static int32_t counts[100 * 256];
    const HeddleEstimate *estimate = ESTIMATE(BY_VECTOR("s2") COUNTED_WORK, .workgroups = 100 * 256,
                                              .lds_bytes = MOST_OF_LDS, WITH(counts));
    cr_expect_eq(estimate->workgroups, 0);
    cr_expect_gt(kernel_cycles(estimate), 100 * (HBM_LATENCY_CYCLES + DISPATCH_CYCLES));
}
