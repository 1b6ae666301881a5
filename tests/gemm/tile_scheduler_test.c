/* The tile scheduler's policies that gfx950 does not choose by itself. */
#include "gemm/plan/planner.h"
#include "runtime/context.h"
#include "support/random.h"
#include "tests/gemm/expect.h"
#include "tests/runtime/requests.h"

Test(persistent, workgroups_take_every_tile_once) {
    /* With C in place, a tile that was taken twice would be wrong. */
    const int workgroups[] = {1, 3, 11, 1000};
    for (int i = 0; i < 4; i++)
        expect_exact(
            request_of("-r bf16_r --d_type f32_r -m 150 -n 70 -k 200 --batch_count 2 %s --beta 1 "
                       "--c_equal_d --bias_vector --tile 32x32x64 --band %s --persistent %d",
                       layouts[i], i % 2 ? "2" : "off", workgroups[i]));
}

Test(persistent, beside_stream_k_and_block_scales) {
    expect_exact(
        request_of("--a_type f4_r --b_type f4_r --d_type f32_r --scaleA 3 --scaleB 3 --transA T -m "
                   "224 -n 96 -k 1536 --tile 32x32x256 --stream-k 8 --persistent 5"));
}

Test(persistent, sets_the_grid_on_both_targets) {
    for (TargetId id = 0; id < TARGET_COUNT; id++) {
        HeddleGemm gemm = plain_gemm(4096, 4096, 512);
        gemm.type_a = gemm.type_d = HEDDLE_BF16;
        Problem problem;
        Plan plan;
        Machine machine = {target_by_id(id), 100};
        assert_ok(problem_from_gemm(&gemm, &problem));
        assert_ok(plan_gemm(&problem, &machine, &(HeddleConfig){.persistent = 24}, &plan));
        const Launch *launch = plan.launches;
        cr_expect(plan.launch_count == 1 && launch->kernel.policy == TILES_PERSISTENT);
        cr_expect(launch->grid[0] == 24 && launch->grid[1] == 1 && launch->grid[2] == 1);

        char name[HEDDLE_MAX_NAME];
        HeddleConfig read = HEDDLE_CONFIG_INIT;
        plan.config.struct_size = sizeof read;
        assert_ok(heddle_config_name(&plan.config, name));
        assert_ok(heddle_config_from_name(name, &read));
        cr_expect_eq(read.persistent, 24, "%s", name);
    }
}

/* Whatever the numbers, each K step of each split tile lies in one part, and no workgroup has much
 * more than its share. */
Test(stream_k, parts_cover_k_and_fit_the_workgroups) {
    Random random = {1};
    for (int i = 0; i < 2000; i++) {
        HeddleGemm gemm = plain_gemm(64 * random_between(&random, 1, 300), 64,
                                     64 * random_between(&random, 2, 200));
        gemm.type_a = HEDDLE_BF16, gemm.workspace_bytes = 1 << 30;
        HeddleConfig config = {
            .tile_m = 64, 64, 64, .stream_k = (int32_t)random_between(&random, 2, 256)};
        Problem problem;
        Plan plan;
        assert_ok(problem_from_gemm(&gemm, &problem));
        assert_ok(plan_gemm(&problem, &(Machine){&target_gfx950, 256}, &config, &plan));
        const WorkSplit *split = &plan.split;
        if (!split->split_tiles)
            continue;
        int64_t tail = split->steps - (split->parts - 1) * split->share;
        cr_assert(tail > 0 && tail <= split->share && split->workgroups <= config.stream_k);
        cr_assert_leq(tail * ceil_div(split->split_tiles, split->tail_clusters), split->share);
        cr_assert_leq(split->share,
                      ceil_div(4 * split->split_tiles * split->steps, 3 * config.stream_k));
    }
}

Test(shared_k, thin_xf32_is_multiplied_in_plain_f32) {
    for (int64_t n = 4; n <= 4096; n *= 1024) {
        HeddleGemm gemm = plain_gemm(1024, n, 8192);
        gemm.type_a = gemm.type_d = HEDDLE_F32, gemm.compute_type = HEDDLE_XF32;
        gemm.trans_a = true;
        Problem problem;
        Plan plan;
        assert_ok(problem_from_gemm(&gemm, &problem));
        assert_ok(plan_gemm(&problem, &(Machine){&target_gfx950, 256}, &(HeddleConfig){0}, &plan));
        cr_expect_eq(plan.config.waves_k > 1, n == 4);
        cr_expect_eq(plan.launches[0].kernel.split_tf32, n != 4);
    }
}
