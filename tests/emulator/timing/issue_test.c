/* One CU. The expected figures are worked out from the chip's published rules. */
#include "support/integers.h"
#include "tests/emulator/timing/fixture.h"

#include <stdio.h>
#include <string.h>

#define SALU "s_mov_b32 s21, 0\n"
#define VALU "v_mov_b32 v2, v3\n"
#define READ "ds_read_b128 v[4:7], v2\n"
#define LANES_16_APART "v_lshlrev_b32 v2, 4, v0\n"

/* What each further copy of `group` adds to an iteration of a loop. */
static double cycles_of(const char *set_up, const char *group, Timed timed) {
    double cycles[2];
    for (int i = 0; i < 2; i++) {
        char code[1024];
        cr_assert_lt(snprintf(code, sizeof code, "%s" LOOP(64, ".rept %d\n%s.endr\n"), set_up,
                              16 << i, group),
                     (int)sizeof code);
        timed.code = code;
        cycles[i] = estimate_of(timed)->loop.cycles;
    }
    return (cycles[1] - cycles[0]) / 16;
}

Test(issue, what_hides_under_an_mfma) {
#define WIDE "v_mfma_f32_32x32x16_bf16 a[0:15], v[8:11], v[12:15], a[0:15]\n"
#define FP8 "v_mfma_f32_16x16x128_f8f6f4 a[0:3], v[8:15], v[16:23], a[0:3]\n"
#define F32 "v_mfma_f32_16x16x4_f32 a[0:3], v8, v9, a[0:3]\n"
#define SCALED_FP4                                                                 \
    "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[8:11], v[12:15], a[0:3], v3, v3 " \
    "op_sel_hi:[0,0,0] cbsz:4 blgp:4\n"
    static const struct {
        const char *group;
        double cycles;
    } cases[] = {
        {MFMA, 16},
        {MFMA SALU VALU READ, 16},
        {MFMA SALU SALU SALU SALU, 20},
        {MFMA VALU VALU VALU, 20},
        {MFMA READ VALU SALU, 20},
        {MFMA "v_pk_mul_f32 v[4:5], v[4:5], v[6:7]\n", 32},
        {WIDE REPEAT(6, VALU), 32},
        {WIDE REPEAT(7, VALU), 36},
        {FP8 REPEAT(5, VALU), 32},
        {FP8 REPEAT(6, VALU), 36},
        {F32 READ SALU, 32},
        {F32 VALU, 44},
        {SCALED_FP4 SALU READ, 16},
        {SCALED_FP4 "s_nop 3\n", 24},
        {"s_nop 7\n", 32},
        {"v_exp_f32 v3, v3\n", 16},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double cycles = cycles_of(LANES_16_APART, cases[i].group, (Timed){0});
        cr_expect_float_eq(cycles, cases[i].cycles, 0.3, "%g cycles for\n%s", cycles,
                           cases[i].group);
    }
}

Test(issue, a_second_wave_fills_the_gaps_of_the_first) {
    const char *code = LOOP(200, REPEAT(8, MFMA "s_nop 6\n"));
    cr_expect_lt(ESTIMATE(code)->loop.mfma_busy, 0.5);
    cr_expect_gt(ESTIMATE(code, .workgroups = 2, .cu_count = 1)->loop.mfma_busy, 0.9);
}

Test(issue, waves_of_a_simd_share_its_ports) {
    Timed two_waves = {.workgroups = 2, .cu_count = 1};
    /* The figure is for the iterations of both workgroups together. */
    expect_near(cycles_of("", VALU, two_waves), 8, 0.1);
    expect_near(cycles_of("", VALU SALU, two_waves), 8, 0.1);
}

Test(issue, busy_counts_all_four_matrix_cores) {
    const char *code = LOOP(100, REPEAT(64, MFMA));
    /* The loop's branch, in the last slot under an MFMA, delays the next one by 16 cycles. */
    expect_near(ESTIMATE(code)->loop.mfma_busy, 1024.0 / 1040, 0.001);
    expect_near(ESTIMATE(code, .waves = 1)->loop.mfma_busy, 1024.0 / 1040 / 4, 0.001);
}

Test(issue, a_barrier_waits_for_the_slowest_wave) {
#define SLOW_IF(wave)                                                                              \
    "s_cmp_lg_u32 s3, " #wave "\ns_cbranch_scc1 .Lfast" #wave "\n" REPEAT(64, MFMA) ".Lfast" #wave \
                                                                                    ":\n"
    double apart = ESTIMATE(SLOW_IF(0) SLOW_IF(3))->cycles;
    const HeddleEstimate *in_turn = ESTIMATE(SLOW_IF(0) "s_barrier\n" SLOW_IF(3));
    expect_near(in_turn->cycles - apart, 64 * 16, 0.04);
    expect_near(in_turn->wave_cycles[HEDDLE_STALL_BARRIER], 0.75 * 64 * 16, 0.04);
}

Test(issue, ended_waves_do_not_hold_a_barrier) {
    ESTIMATE("s_cmp_eq_u32 s3, 1\ns_cbranch_scc1 .Lend\ns_barrier\n" MFMA "s_barrier\n.Lend:\n");
}

Test(lds, bank_conflicts) {
    static const struct {
        const char *instruction;
        int lane_stride, conflict_cycles;
    } cases[] = {
        {"ds_read_b32 v4, v2", 4, 0},
        {"ds_read_b32 v4, v2", 0, 0}, /* one address for all */
        {"ds_read_b32 v4, v2", 8, 1},
        {"ds_read_b32 v4, v2", 256, 63},
        {"ds_read_b64 v[4:5], v2", 8, 0},
        {"ds_read_b64_tr_b16 v[4:5], v2", 16, 2},
        {"ds_read_b128 v[4:7], v2", 16, 0},
        {"ds_read_b128 v[4:7], v2", 128, 4 * 7},
        {"ds_read_b128 v[4:7], v2", 144, 0},
        {"ds_read2_b32 v[4:5], v2 offset1:1", 8, 2},
        {"ds_write_b64 v2, v[4:5]", 8, 0},
        {"ds_write_b64 v2, v[4:5]", 16, 4}, /* writes see 32 banks */
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char code[256];
        (void)snprintf(code, sizeof code, "v_mul_u32_u24 v2, %d, v0\n" LOOP(100, "%s\n"),
                       cases[i].lane_stride, cases[i].instruction);
        const HeddleEstimate *estimate = ESTIMATE(code, .waves = 1, .lds_bytes = MOST_OF_LDS);
        cr_expect_float_eq(estimate->lds_conflict_cycles, 100 * cases[i].conflict_cycles, 0.01,
                           "%g for %s", estimate->lds_conflict_cycles, code);
        expect_near(estimate->loop.lds_conflict_cycles, cases[i].conflict_cycles, 1e-6);
    }
}

Test(lds, bandwidth_and_latency) {
    Timed four = {.lds_bytes = MOST_OF_LDS};
    expect_near(cycles_of(LANES_16_APART, READ, four), 16, 0.02);
    expect_near(cycles_of("v_lshlrev_b32 v2, 3, v0\n", "ds_read_b64 v[4:5], v2\n", four), 8, 0.02);
    expect_near(cycles_of("v_lshlrev_b32 v2, 5, v0\n", READ, four), 32, 0.02);
    /* Alone, a wave is held to the bus of its pair of SIMDs. */
    expect_near(cycles_of(LANES_16_APART, READ, (Timed){.waves = 1}), 8, 0.02);
    expect_near(cycles_of(LANES_16_APART, READ "s_waitcnt lgkmcnt(0)\n", (Timed){.waves = 1}), 70,
                0.05);
}

Test(memory, time_in_l1) {
    expect_near(cycles_of("", "global_load_dword v4, v1, s[4:5]\n", (Timed){0}), 16, 0.02);
    expect_near(cycles_of("v_lshlrev_b32 v2, 3, v0\n", "global_load_dwordx2 v[4:5], v2, s[4:5]\n",
                          (Timed){0}),
                64, 0.02);
    /* Each lane in a sector of its own. */
    expect_near(
        cycles_of("v_lshlrev_b32 v2, 6, v0\n", "global_load_dword v4, v2, s[4:5]\n", (Timed){0}),
        4 * 64, 0.02);
}

#define STREAM "global_load_dwordx4 v[4:7], v2, s[4:5]\nv_add_u32 v2, 4096, v2\n"

Test(memory, latency_and_bytes_in_flight) {
    expect_near(cycles_of(LANES_16_APART, STREAM "s_waitcnt vmcnt(0)\n", (Timed){.waves = 1}),
                HBM_LATENCY_CYCLES + 16, 0.02);
    expect_near(cycles_of(LANES_16_APART, STREAM "s_waitcnt vmcnt(3)\n", (Timed){.waves = 1}),
                (HBM_LATENCY_CYCLES + 16) / 4.0, 0.02);
    expect_near(cycles_of(LANES_16_APART, STREAM, (Timed){0}),
                4096.0 / L1_BYTES * (HBM_LATENCY_CYCLES + 16), 0.02);
}

Test(memory, a_scalar_line_misses_once) {
#define SCALAR_LOAD(offset) "s_load_dword s22, s[4:5], " #offset "\ns_waitcnt lgkmcnt(0)\n"
    double first = ESTIMATE(SCALAR_LOAD(0))->cycles;
    expect_near(ESTIMATE(SCALAR_LOAD(0) SCALAR_LOAD(4))->cycles - first, SCALAR_HIT_CYCLES, 0.15);
    expect_near(ESTIMATE(SCALAR_LOAD(0) SCALAR_LOAD(64))->cycles - first, HBM_LATENCY_CYCLES, 0.02);
}

#define MIXED_LOOP           \
    LANES_16_APART LOOP(500, \
                        STREAM READ "s_waitcnt vmcnt(1) lgkmcnt(0)\ns_barrier\n" MFMA "s_nop 2\n")

Test(account, covers_every_cycle_and_names_the_costliest_instruction) {
    const HeddleEstimate *estimate = ESTIMATE(MIXED_LOOP);
    double total = 0;
    const HeddleInstructionTime *worst = estimate->instructions;
    for (size_t i = 0; i < estimate->instruction_count; i++) {
        const HeddleInstructionTime *line = &estimate->instructions[i];
        for (int stall = 0; stall < HEDDLE_STALL_COUNT; stall++)
            total += line->cycles[stall];
        if (line->cycles[HEDDLE_STALL_MEMORY_WAIT] > worst->cycles[HEDDLE_STALL_MEMORY_WAIT])
            worst = line;
    }
    expect_near(total, estimate->cycles - LAUNCH_CYCLES, 0.005);
    cr_expect(strstr(worst->text, "vmcnt(1)") && worst->in_main_loop, "%s", worst->text);
    expect_near(worst->executions, 500, 1e-5);
    expect_near(estimate->wave_cycles[HEDDLE_STALL_NOP], 500 * 8, 1e-5);
    expect_near(estimate->loop.instructions, 10, 1e-5);
    cr_expect(estimate->loop.mfmas == 1 && estimate->loop.valus == 1 && estimate->loop.nops == 1);
}

Test(account, blames_only_what_leaves_the_matrix_core_idle) {
    const HeddleEstimate *estimate = ESTIMATE(LOOP(100, MFMA READ MFMA "s_nop 7\n" MFMA MFMA));
    double idle = 0;
    for (size_t i = 0; i < estimate->instruction_count; i++) {
        const HeddleInstructionTime *line = &estimate->instructions[i];
        if (!line->in_main_loop)
            continue;
        idle += line->idle_cycles;
        if (strstr(line->text, "s_nop"))
            expect_near(line->idle_cycles, 100 * 20, 1e-5);
        else if (!strstr(line->text, "s_cbranch"))
            cr_expect_eq(line->idle_cycles, 0, "%s", line->text);
    }
    expect_near(idle, 100 * (estimate->loop.cycles - 4 * 16), 0.01);
}

Test(account, the_timeline_of_each_wave_has_no_gap_and_no_overlap) {
    cr_expect_eq(ESTIMATE(MIXED_LOOP)->event_count, 0);
    const HeddleEstimate *estimate = ESTIMATE(MIXED_LOOP, .timeline = true);
    uint64_t end[4] = {0, 1, 2, 3};
    for (size_t i = 0; i < estimate->event_count; i++) {
        const HeddleTimelineEvent *event = &estimate->events[i];
        cr_assert_eq(event->start_cycle, end[event->wave]);
        end[event->wave] += event->cycles;
    }
    cr_expect_gt(end[3], 30 * HBM_LATENCY_CYCLES / 2);
}
