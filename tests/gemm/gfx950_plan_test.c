/* What gfx950's planner offers beside plain tiles. */
#include "cli/session.h"
#include "runtime/estimate.h"
#include "support/integers.h"
#include "tests/gemm/expect.h"

static Plan plan_of(const Request *request, Problem *problem, Machine *machine) {
    Plan plan;
    cr_assert_eq(request_problem(request, problem), HEDDLE_OK);
    cr_assert_eq(request_machine(request, machine), HEDDLE_OK);
    cr_assert_eq(request_plan(request, machine, problem, &plan), HEDDLE_OK);
    return plan;
}

static HeddleConfig config_of(const char *problem, const char *more) {
    return plan_of(request_of("%s %s", problem, more), &(Problem){0}, &(Machine){0}).config;
}

static HeddleEstimate estimate_of(const Request *request) {
    Problem problem;
    Machine machine;
    PlanEstimate whole;
    Plan plan = plan_of(request, &problem, &machine);
    cr_assert_eq(estimate_plan(&problem, &machine, &plan, NULL, NULL, false, &whole), HEDDLE_OK);
    HeddleEstimate main = whole.launches[whole.main_launch];
    plan_estimate_free(&whole);
    return main;
}

Test(gfx950_plan, only_a_tile_of_its_own_choice_shares_k_or_persists) {
    const char *thin = "-m 2048 -n 1 -k 8192 --transA T -r bf16_r --workspace 0";
    const char *shallow = "-m 16384 -n 16384 -k 1024 --transA T -r f8_r --d_type bf16_r";
    cr_expect_gt(config_of(thin, "").waves_k, 1);
    cr_expect_eq(config_of(thin, "--tile 16x16").waves_k, 1);
    cr_expect_gt(config_of(shallow, "").persistent, 0);
    cr_expect_eq(config_of(shallow, "--tile 256x256").persistent, 0);
}

Test(gfx950_plan, lanes_take_a_large_batch_of_tiny_matrices) {
    cr_expect_eq(config_of("-m 3 -n 1 -k 3 -r f32_r", "--batch_count 18000000").tile_m, 1);
    cr_expect_gt(config_of("-m 12 -n 12 -k 12 -r f32_r", "--batch_count 100000").tile_m, 1);
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
        expect_exact(request_of(
            "-m 3 -n 2 -k 5 --batch_count 300 %s -r bf16_r --d_type f32_r --beta 2 --ldd 4 "
            "--bias_vector --epilogue x,column:f32,add --tile 1x1",
            layouts[layout]));
    expect_refused(request_of("-m 3 -n 2 -k 5 --batch_count 300 --stride_a 0 --tile 1x1"),
                   WORDS("1x1", "of A", "apart"));
    expect_refused(request_of("-m 300 -n 200 -k 5 --batch_count 3 --tile 1x1"),
                   WORDS("1x1", "tiny"));
}

Test(gfx950_plan, fp6_along_k_is_read_without_bank_conflicts) {
    for (int step = 128; step <= 512; step *= 2) {
        HeddleEstimate estimate = estimate_of(request_of(
            "-m 64 -n 64 -k 8192 --transA T -r f6_r --d_type f32_r --tile 64x64x%d --split-k 1",
            step));
        cr_expect_gt(estimate.loop.mfmas, 0);
        cr_expect_eq(estimate.loop.lds_conflict_cycles, 0, "with a step of %d", step);
    }
}

Test(gfx950_plan, each_l2_of_a_partition_serves_one_patch_of_tiles) {
    for (int cus = 32; cus <= 256; cus *= 2) {
        HeddleEstimate estimate =
            estimate_of(request_of("-m 4096 -n 4096 -k 8192 --transA T -r bf16_r --tile 256x256x64 "
                                   "--band 4 --workspace 0 --cu-count %d",
                                   cus));
        /* 4 by 8 tiles fetch 12 of the 64 panels that they read. */
        cr_expect_lt(estimate.fabric_bytes, 0.21 * estimate.l2_bytes, "with %d CUs", cus);
    }
    expect_exact(request_of("-m 176 -n 112 -k 64 --tile 16x16 --band 3 --cu-count 96"));
}
