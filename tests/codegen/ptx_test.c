/* What is planned and printed for NVIDIA Hopper. No GPU is needed. */
#include "gemm/plan.h"
#include "runtime/compile.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>

static HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k, HeddleType type) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m;
    gemm.n = n;
    gemm.k = k;
    gemm.trans_a = true;
    gemm.type_a = type;
    gemm.type_d = HEDDLE_BF16;
    gemm.workspace_bytes = 1 << 30;
    return gemm;
}

static HeddleStatus plan_with(const HeddleGemm *gemm, HeddleConfig config, Plan *plan) {
    Problem problem;
    cr_assert_eq(problem_from_gemm(gemm, &problem), HEDDLE_OK, "%s", heddle_error_message());
    return plan_gemm(&problem, &(Machine){&target_sm90a, 132}, &config, plan);
}

static Plan plan_of(const HeddleGemm *gemm) {
    Plan plan;
    cr_assert_eq(plan_with(gemm, (HeddleConfig){0}, &plan), HEDDLE_OK, "%s",
                 heddle_error_message());
    return plan;
}

/* How often the PTX of the plan's last kernel has `text`. */
static int occurrences(const Plan *plan, const char *disabled, const char *text) {
    CompileOptions options = {EMIT_ASSEMBLY, .disabled = (const char *[]){disabled, NULL},
                              .verify = true};
    Compiled code;
    cr_assert_eq(compile_gemm(&plan->launches[plan->launch_count - 1].kernel, &options, &code),
                 HEDDLE_OK, "%s", heddle_error_message());
    int count = 0;
    for (const char *at = code.bytes; (at = strstr(at, text)); at++)
        count++;
    free(code.bytes);
    return count;
}

static void expect_refusal(const HeddleGemm *gemm, HeddleConfig config, const char *reason) {
    Plan plan;
    cr_expect_eq(plan_with(gemm, config, &plan), HEDDLE_UNSUPPORTED);
    cr_expect(strstr(heddle_error_message(), reason), "%s", heddle_error_message());
}

Test(hopper, a_large_product_moves_nothing_by_lanes) {
    HeddleGemm gemm = gemm_of(8192, 8192, 8192, HEDDLE_BF16);
    gemm.workspace_bytes = 0;
    Plan plan;
    cr_assert_eq(plan_with(&gemm, (HeddleConfig){.cluster_m = 2}, &plan), HEDDLE_OK);
    cr_expect_eq(plan.launch_count, 1);
    cr_expect_eq(plan.launches[0].turns.at_once << plan.launches[0].kernel.cluster_log2[0]
                                                << plan.launches[0].kernel.cluster_log2[1],
                 132);
    cr_expect_gt(occurrences(&plan, NULL, "wgmma.mma_async"), 0);
    cr_expect_gt(occurrences(&plan, NULL, "multicast::cluster"), 0);
    cr_expect_eq(occurrences(&plan, NULL, "ld.global") + occurrences(&plan, NULL, "st.global"), 0);
    cr_expect_gt(occurrences(&plan, "stage-stores", "st.global"), 0);
}

/* Without the fence, an H100 now and then gives a lane the next strip's element. */
Test(hopper, lanes_finish_reading_a_strip_of_c_before_tma_overwrites_it) {
    enum { STRIPS = 4 };
    HeddleGemm gemm = gemm_of(4096, 4096, 1024, HEDDLE_BF16);
    gemm.type_d = HEDDLE_F32, gemm.beta = 1;
    Plan plan;
    cr_assert_eq(
        plan_with(&gemm, (HeddleConfig){.tile_m = 128, 128, .stream_k = -1, .ping_pong = 1}, &plan),
        HEDDLE_OK);
    cr_expect_eq(occurrences(&plan, NULL, "ld.global"), 0);
    cr_expect_eq(occurrences(&plan, NULL, "fence.proxy.async"),
                 occurrences(&plan, "stage-loads", "fence.proxy.async") + STRIPS);
}

Test(hopper, fp8_sums_are_promoted_unless_that_is_disabled) {
    HeddleGemm gemm = gemm_of(1024, 1024, 1024, HEDDLE_F8);
    Plan plan = plan_of(&gemm);
    cr_expect_gt(occurrences(&plan, NULL, "add.rn.f32"), 0);
    cr_expect_eq(occurrences(&plan, "promote-sums", "add.rn.f32"), 0);
}

Test(hopper, unaligned_factors_are_repacked_only_into_a_workspace) {
    HeddleGemm gemm = gemm_of(4097, 4095, 4093, HEDDLE_BF16);
    Plan plan = plan_of(&gemm);
    cr_expect_eq(plan.launches[0].kernel.part, PART_REPACK);
    cr_expect_eq(plan.launches[1].kernel.part, PART_REPACK);
    cr_expect_eq(plan.repacked[1].offset - plan.repacked[0].offset, 4097 * 8192);
    cr_expect_eq(plan.workspace_bytes - plan.repacked[1].offset, 4095 * 8192);

    gemm.workspace_bytes = 0;
    plan = plan_of(&gemm);
    cr_expect_eq(plan.launch_count, 1);
    cr_expect_eq(plan.workspace_bytes, 0);
    cr_expect_eq(occurrences(&plan, NULL, "cp.async.bulk"), 0);
    expect_refusal(&gemm, (HeddleConfig){.stages = 4}, "bytes of workspace, and there are 0");
}

Test(hopper, refuses_by_name_what_it_cannot_do) {
    HeddleGemm gemm = gemm_of(256, 256, 256, HEDDLE_F4);
    expect_refusal(&gemm, (HeddleConfig){0}, "sm_90a has no matrix instruction for f4 by f4");
    gemm.type_a = HEDDLE_F8;
    gemm.scale_a = HEDDLE_SCALE_BLOCK;
    expect_refusal(&gemm, (HeddleConfig){0}, "no MX block scales");
    gemm = gemm_of(256, 256, 256, HEDDLE_F16);
    expect_refusal(&gemm, (HeddleConfig){.tile_m = 256, .tile_n = 256}, "registers");
    expect_refusal(&gemm, (HeddleConfig){.tile_m = 32, .tile_n = 32}, "a multiple of 64x8");
    expect_refusal(&gemm, (HeddleConfig){.cluster_m = 4, .cluster_n = 4}, "8 in all, not 4x4");
    expect_refusal(&gemm, (HeddleConfig){.cluster_m = 3}, "1, 2 or 4 workgroups a side");
    expect_refusal(&gemm, (HeddleConfig){.waves_m = 8, .ping_pong = 1}, "4x1 waves");
    expect_refusal(&gemm, (HeddleConfig){.waves_m = 2, .waves_n = 2}, "of 4x1 or 1x4");
    expect_refusal(&gemm, (HeddleConfig){.mfma = 16}, "for narrow weights 16");
    gemm.batch_invariant = true;
    expect_refusal(&gemm, (HeddleConfig){.waves_m = 1, .waves_n = 4}, "warpgroups are 4x1");
}

/* Whole scratch values beside the sums would spill, which takes four times as long. */
Test(ptx, wide_fp8_tiles_promote_half_their_columns_at_a_time) {
    for (HeddleGate gate = HEDDLE_GATE_NONE; gate <= HEDDLE_GATE_SILU; gate++) {
        HeddleGemm gemm = gemm_of(4096, 4096, 4096, HEDDLE_F8);
        gemm.gate = gate;
        Plan plan;
        HeddleConfig config = {.tile_m = 256, .tile_n = 160, .waves_m = 8, .split_k = 1};
        cr_assert_eq(plan_with(&gemm, config, &plan), HEDDLE_OK, "%s", heddle_error_message());
        cr_expect_eq(occurrences(&plan, NULL, "m64n80k32"), 16);
    }
}

/* On the columns, each lane would read a quarter of all tokens' scales in every K step. */
Test(hopper, many_tokens_with_block_scales_take_the_instructions_rows) {
    HeddleGemm gemm = gemm_of(4096, 4096, 4096, HEDDLE_F8);
    gemm.scale_a = gemm.scale_b = HEDDLE_SCALE_BLOCKWISE;
    gemm.blocks_a = (HeddleBlocks){.rows = 128, .length = 128};
    gemm.blocks_b = (HeddleBlocks){.rows = 1, .length = 128};
    gemm.workspace_bytes = 0;
    Plan plan = plan_of(&gemm);
    cr_expect_eq(plan.config.waves_m, 1);
    cr_expect_leq(occurrences(&plan, NULL, "ld.shared"), 8);
    cr_expect_eq(occurrences(&plan, NULL, ".trans."), 0);
}

Test(hopper, few_tokens_by_narrow_weights_take_each_waves_own_instruction) {
    HeddleGemm gemm = gemm_of(16384, 4, 8192, HEDDLE_F4);
    gemm.type_b = HEDDLE_BF16, gemm.scale_a = HEDDLE_SCALE_BLOCK;
    gemm.workspace_bytes = 0;
    Plan plan = plan_of(&gemm);
    cr_expect_gt(occurrences(&plan, NULL, "mma.sync.aligned.m16n8k16"), 0);
    cr_expect_eq(occurrences(&plan, NULL, "wgmma"), 0);
}
