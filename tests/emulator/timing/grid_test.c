/* Loops, grids and the memory hierarchy. */
#include "support/integers.h"
#include "tests/emulator/timing/fixture.h"

#include <stdio.h>
#include <string.h>

#define STEP LOAD("s[4:5]") NEXT "s_waitcnt vmcnt(2)\ns_barrier\n" REPEAT(8, MFMA)

Test(loops, cutting_a_loop_changes_little) {
    /* The same instructions, with a branch to the next copy in place of the one back. */
#define UNROLLED "s_nop 0\ns_nop 0\ns_branch 1\ns_nop 0\n"
    /* The third workgroup is starved until the others end, which is the worst case for cutting:
     * the kept ends of a loop are too large a share of it. */
    for (uint32_t workgroups = 1; workgroups <= 3; workgroups++) {
        double whole = ESTIMATE(AT_MEGABYTE("s2") REPEAT(150, STEP UNROLLED),
                                .workgroups = workgroups, .cu_count = 1)
                           ->cycles;
        expect_near(
            ESTIMATE(AT_MEGABYTE("s2") LOOP(150, STEP), .workgroups = workgroups, .cu_count = 1)
                ->cycles,
            whole, workgroups < 3 ? 0.005 : 0.07);
    }
}

Test(loops, a_long_loop_is_timed_as_a_short_one) {
    const HeddleEstimate *estimate = ESTIMATE(LOOP(100, WORK), .timeline = true);
    size_t events = estimate->event_count;
    double cycles = estimate->cycles;
    estimate = ESTIMATE(LOOP(2100, WORK), .timeline = true);
    expect_near(estimate->cycles - cycles, 2000 * (512 + 16), 1e-4);
    cr_expect_leq(estimate->event_count, events * 5 / 4);
}

Test(loops, the_middle_of_a_counted_loop_is_not_run) {
    const HeddleEstimate *estimate = ESTIMATE(LOOP(50000000, WORK), .instruction_limit = 20000);
    expect_near(kernel_cycles(estimate), 50000000.0 * 528, 1e-5);
}

Test(loops, leaps_land_where_running_would) {
    /* Each makes 1000 trips, and leaves 3000 in s22, the count of the loop that follows. */
#define COUNT_BY_THREE "v_add_u32 v2, 3, v2\n"
    static const char *const loops[] = {
        LOOP(1000, COUNT_BY_THREE),
        /* It ends on a borrow. */
        "s_mov_b32 s20, 999\n.La:\n" COUNT_BY_THREE "s_sub_u32 s20, s20, 1\ns_cbranch_scc0 .La\n",
        /* A pointer carries half way, beside a ring of three. */
        "s_mov_b32 s20, -32000\ns_mov_b32 s21, 0\ns_mov_b32 s23, 0\n.La:\n" COUNT_BY_THREE
        "s_add_u32 s23, s23, 1\ns_cmp_eq_u32 s23, 3\ns_cselect_b32 s23, 0, s23\n"
        "s_add_u32 s20, s20, 64\ns_addc_u32 s21, s21, 0\ns_cmpk_lg_u32 s20, 32000\n"
        "s_cbranch_scc1 .La\nv_mul_lo_u32 v2, v2, s21\nv_mul_lo_u32 v2, v2, s23\n",
        /* Its step changes on the way. */
        "s_mov_b32 s20, 0\n.La:\ns_cmpk_lt_u32 s20, 500\ns_cselect_b32 s21, 1, 5\n"
        "v_add_u32 v2, s21, v2\ns_add_u32 s20, s20, 1\ns_cmpk_lt_u32 s20, 1000\ns_cbranch_scc1 "
        ".La\n",
        /* The lanes count. */
        "v_mov_b32 v3, 3000\n.La:\n" COUNT_BY_THREE
        "v_cmp_lt_u32 vcc, v2, v3\ns_cbranch_vccnz .La\n",
    };
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        char code[1024];
        (void)snprintf(code, sizeof code,
                       "v_mov_b32 v2, 0\n%sv_readfirstlane_b32 s22, v2\n.Lb:\n" MFMA
                       "s_sub_u32 s22, s22, 1\ns_cmp_gt_i32 s22, 0\ns_cbranch_scc1 .Lb\n",
                       loops[i]);
        double mfmas = ESTIMATE(code, .cu_count = 1)->matrix_cycles / 16;
        cr_expect_float_eq(mfmas, 3000, 0.01, "%g after\n%s", mfmas, loops[i]);
    }
}

Test(loops, the_main_loop_is_the_one_with_the_most_matrix_work) {
    const HeddleEstimate *estimate = ESTIMATE(LOOP_IN("s21", 900, "s_nop 7\n") LOOP_IN(
        "s22", 50, WORK) LOOP_IN("s23", 70, MFMA "s_nop 15\n"));
    expect_near(estimate->loop.mfmas, 32, 1e-6);
    expect_near(estimate->loop.mfma_busy, 512.0 / 528, 0.001);
}

Test(loops, an_outer_loop_repeats_the_main_one) {
#define TILE LOOP(60, WORK) REPEAT(50, "s_nop 15\n")
    double none = ESTIMATE("")->cycles;
    double one = ESTIMATE(TILE)->cycles - none;
    const HeddleEstimate *estimate = ESTIMATE(LOOP_IN("s21", 40, TILE));
    expect_near(estimate->cycles - none, 40 * one, 0.005);
    expect_near(estimate->loop.mfma_busy, 512.0 / 528, 0.001);
}

Test(loops, inner_loops_may_differ_in_length) {
    /* Runs the inner loop 20, 40 ... 200 times. */
    const HeddleEstimate *estimate =
        ESTIMATE(LOOP_IN("s21", 10,
                         "s_mul_i32 s22, s21, 20\n.Linner:\n" WORK
                         "s_sub_u32 s22, s22, 1\ns_cmp_lg_u32 s22, 0\ns_cbranch_scc1 .Linner\n"));
    expect_near(estimate->matrix_cycles, 1100 * 512.0 / DEFAULT_CU_COUNT, 0.01);
    expect_near(kernel_cycles(estimate), 1100 * 528, 0.01);
}

Test(loops, a_wait_for_another_workgroup_ends) {
    const HeddleEstimate *estimate =
        ESTIMATE(".Lscalar:\ns_load_dword s22, s[4:5], 0 glc\ns_waitcnt lgkmcnt(0)\n"
                 "s_cmp_eq_u32 s22, 0\ns_cbranch_scc1 .Lscalar\nv_mov_b32 v2, 0\n"
                 ".Lvector:\nglobal_load_dword v4, v2, s[6:7] sc0 sc1\ns_waitcnt vmcnt(0)\n"
                 "v_readfirstlane_b32 s22, v4\ns_cmp_eq_u32 s22, 1\ns_cbranch_scc1 .Lgo\n"
                 "s_branch .Lvector\n.Lgo:\n" WORK);
    expect_near(estimate->matrix_cycles, 512.0 / DEFAULT_CU_COUNT, 1e-6);
}

Test(loops, an_endless_one_is_reported) {
    const HeddleEstimate *estimate;
    cr_expect_eq(try_estimate(&(Timed){.code = ".Lagain:\n" MFMA "s_branch .Lagain\n",
                                       .instruction_limit = 100000},
                              &estimate),
                 HEDDLE_FINDING);
    cr_expect(strstr(heddle_error_message(), "runaway"), "%s", heddle_error_message());
}

#define LONG_WORK LOOP(200, WORK)

Test(grid, takes_whole_rounds) {
    double one = kernel_cycles(ESTIMATE(LONG_WORK, .lds_bytes = MOST_OF_LDS));
    static const uint32_t rounds[][2] = {{256, 1}, {257, 2}, {512, 2}, {100000, 391}};
    for (size_t i = 0; i < 4; i++)
        expect_near(kernel_cycles(
                        ESTIMATE(LONG_WORK, .workgroups = rounds[i][0], .lds_bytes = MOST_OF_LDS)),
                    rounds[i][1] * one, 0.01);
    expect_near(kernel_cycles(ESTIMATE(LONG_WORK, .workgroups = 256, .lds_bytes = MOST_OF_LDS,
                                       .cu_count = 64)),
                4 * one, 0.01);
}

Test(grid, occupancy_hides_latency_but_not_matrix_time) {
    const char *idle = LOOP(100, "s_nop 15\n");
    double one = kernel_cycles(ESTIMATE(idle));
    const HeddleEstimate *estimate = ESTIMATE(idle, .workgroups = 512, .lds_bytes = 64 << 10);
    cr_expect_eq(estimate->occupancy, 2);
    expect_near(kernel_cycles(estimate), one, 0.02);

    estimate = ESTIMATE(LONG_WORK, .workgroups = 9 * 256);
    cr_expect_eq(estimate->occupancy, 4);
    cr_expect_geq(kernel_cycles(estimate), estimate->matrix_cycles);
    expect_near(kernel_cycles(estimate), 9 * 200 * 512, 0.04);
}

Test(grid, workgroups_that_only_pad_it_take_no_round) {
    const HeddleEstimate *estimate =
        ESTIMATE("s_cmp_ge_u32 s2, 250\ns_cbranch_scc1 .Lend\n" LONG_WORK ".Lend:\n",
                 .workgroups = 264, .lds_bytes = MOST_OF_LDS);
    cr_expect_eq(estimate->workgroups, 250);
    expect_near(kernel_cycles(estimate), 200 * 528, 0.02);
}

Test(grid, workgroups_may_differ_in_work) {
#define EXTRA_FROM(first)                \
    LONG_WORK "s_cmp_lt_u32 s2, " #first \
              "\ns_cbranch_scc1 .Lend\n" LOOP_IN("s21", 400, WORK) ".Lend:\n"
    /* One round lasts as long as its longest workgroup; many take the mean. */
    expect_near(
        kernel_cycles(ESTIMATE(EXTRA_FROM(255), .workgroups = 256, .lds_bytes = MOST_OF_LDS)),
        600 * 528, 0.02);
    expect_near(
        kernel_cycles(ESTIMATE(EXTRA_FROM(6400), .workgroups = 12800, .lds_bytes = MOST_OF_LDS)),
        50 * 400 * 528, 0.05);
}

Test(hierarchy, streams_run_at_the_bandwidth_of_hbm) {
    double bytes = 1024 << 20;
    const HeddleEstimate *estimate =
        ESTIMATE(AT_MEGABYTE("s2") LOOP(256, LOAD("s[4:5]") NEXT), .workgroups = 1024);
    expect_near(estimate->hbm_bytes, bytes, 0.001);
    expect_near(kernel_cycles(estimate), bytes / HBM_BYTES, 0.02);
    estimate =
        ESTIMATE(AT_MEGABYTE("s2") LOOP(256, "global_store_dwordx4 v2, v[4:7], s[4:5]\n" NEXT),
                 .workgroups = 1024);
    expect_near(kernel_cycles(estimate), bytes / HBM_BYTES, 0.02);
}

Test(hierarchy, only_workgroups_of_one_xcd_share_lines) {
#define READ_PANEL(choice) choice "\n" AT_MEGABYTE("s21") LOOP(256, LOAD("s[4:5]") NEXT)
    Timed timed = {.workgroups = 256, .buffer_bytes = 32 << 20};
    /* Eight workgroups read each of 32 panels: first on one XCD, then on all eight. */
    timed.code = READ_PANEL("s_and_b32 s21, s2, 31");
    const HeddleEstimate *estimate = estimate_of(timed);
    expect_near(estimate->l2_bytes, 256 << 20, 0.001);
    expect_near(estimate->fabric_bytes, 32 << 20, 0.001);
    double together = kernel_cycles(estimate);

    timed.code = READ_PANEL("s_lshr_b32 s21, s2, 3");
    estimate = estimate_of(timed);
    expect_near(estimate->fabric_bytes, 256 << 20, 0.001);
    expect_near(estimate->hbm_bytes, 32 << 20, 0.001);
    expect_near(kernel_cycles(estimate), (256 << 20) / (double)FABRIC_BYTES, 0.05);
    cr_expect_gt(kernel_cycles(estimate), 1.5 * together);
}

Test(hierarchy, a_partition_has_fewer_xcds) {
    Timed timed = {READ_PANEL("s_lshr_b32 s21, s2, 3"), .workgroups = 64, .cu_count = 64,
                   .buffer_bytes = 8 << 20};
    expect_near(estimate_of(timed)->fabric_bytes, 2 * (8 << 20), 0.001);
}

Test(hierarchy, the_mall_serves_readers_out_of_step_only_with_what_it_holds) {
    /* Eight workgroups, one on each XCD, read each of 32 panels of 32 MiB, and wrap at its end. */
#define READ_FROM(start)                                                                   \
    "s_lshr_b32 s21, s2, 3\ns_lshl_b32 s21, s21, 25\n" start "\nv_lshlrev_b32 v3, 4, v0\n" \
    "v_lshl_add_u32 v3, s22, 22, v3\n" LOOP(                                               \
        8192, "v_and_b32 v2, 0x1FFFFFF, v3\nv_add_u32 v2, s21, v2\n" LOAD(                 \
                  "s[4:5]") "v_add_u32 v3, 4096, v3\n")
    double bytes = 1 << 30;
    expect_near(ESTIMATE(READ_FROM("s_mov_b32 s22, 0"), .workgroups = 256)->hbm_bytes, bytes,
                0.001);
    expect_near(ESTIMATE(READ_FROM("s_and_b32 s22, s2, 7"), .workgroups = 256)->hbm_bytes,
                bytes + 7 * (bytes - MALL_BYTES), 0.001);
}

Test(hierarchy, half_a_line_is_fetched_again_unless_l1_keeps_it) {
    /* Rows of a megabyte, 64 of them for each load, which advance by 64 bytes a step. */
#define HALF_LINES(loads)                                                      \
    "v_and_b32 v3, 3, v0\nv_lshrrev_b32 v2, 2, v0\nv_lshlrev_b32 v2, 20, v2\n" \
    "v_lshl_add_u32 v3, v3, 4, v2\n" LOOP(                                     \
        64, "v_mov_b32 v2, v3\nv_add_u32 v3, 64, v3\n" REPEAT(                 \
                loads, LOAD("s[4:5]") "v_add_u32 v2, 0x4000000, v2\n"))
    expect_near(ESTIMATE(HALF_LINES(2))->l2_bytes, 2 * 64 * 4096, 0.01);
    expect_near(ESTIMATE(HALF_LINES(8))->l2_bytes, 2 * 8 * 64 * 4096, 0.01);
}

Test(hierarchy, loads_out_of_range_move_nothing) {
    const HeddleEstimate *estimate = ESTIMATE("v_lshlrev_b32 v2, 4, v0\n" LOOP(
        12, "buffer_load_dwordx4 v[4:7], v2, s[8:11], 0 offen\n" NEXT));
    expect_near(estimate->l2_bytes, SNIPPET_BYTES, 1e-6);
}

Test(hierarchy, a_workgroup_on_an_edge_does_not_stand_for_a_whole_one) {
    /* All but every third workgroup have an empty buffer. */
    const char *code = "s_mul_hi_u32 s21, s2, 0x55555556\ns_mul_i32 s21, s21, 3\n"
                       "s_cmp_eq_u32 s21, s2\ns_cselect_b32 s10, -1, 0\n" AT_MEGABYTE("s2")
                           LOOP(64, "buffer_load_dwordx4 v[4:7], v2, s[8:11], 0 offen\n" NEXT
                                    "s_waitcnt vmcnt(0)\n");
    for (uint32_t workgroups = 1; workgroups <= 6; workgroups++)
        cr_expect_gt(kernel_cycles(ESTIMATE(code, .workgroups = workgroups)),
                     64 * HBM_LATENCY_CYCLES);
}

Test(estimate, refuses_what_cannot_be_launched) {
    const HeddleEstimate *estimate;
    cr_expect_eq(try_estimate(&(Timed){.code = "", .lds_bytes = 1 << 20}, &estimate),
                 HEDDLE_INVALID);
    cr_expect_eq(try_estimate(&(Timed){.code = "", .waves = 17}, &estimate), HEDDLE_INVALID);
    cr_expect_eq(try_estimate(&(Timed){.code = "", .cu_count = 1 << 30}, &estimate),
                 HEDDLE_INVALID);
    HeddleEstimate unused;
    cr_expect_eq(heddle_estimate(NULL, NULL, &unused), HEDDLE_INVALID);
    cr_expect_eq(heddle_estimate(&(HeddleEmuLaunch){0}, NULL, &unused), HEDDLE_INVALID);
}
