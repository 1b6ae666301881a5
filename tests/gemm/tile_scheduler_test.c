/* The tile scheduler's policies that gfx950 does not choose by itself. */
#include "gemm/plan/planner.h"
#include "runtime/context.h"
#include "support/llvm.h"
#include "support/numbers.h"
#include "support/random.h"
#include "tests/gemm/expect.h"
#include "tests/runtime/requests.h"

#include <stdlib.h>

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

enum { M = 136, N = 200, K = 192, MOST_GROUPS = 11, UNTOUCHED = 99 };

typedef struct {
    int count;
    int32_t ends[MOST_GROUPS];
} Groups;

/* The API has no grouped GEMM, so this turns a batch that shares B into one that shares D too. */
static void plan_grouped(const Machine *machine, const HeddleGemm *gemm, Turns turns,
                         Problem *problem, Plan *plan) {
    HeddleConfig config = {.tile_m = 64,
                           .tile_n = 32,
                           .stages = 3,
                           .band = 2,
                           .cluster_m = 1,
                           .persistent = turns.most,
                           .ping_pong = -1};
    assert_ok(problem_from_gemm(gemm, problem));
    assert_ok(plan_gemm(problem, machine, &config, plan));
    problem->operands[GEMM_D].stride = 0;
    GemmClass *kernel = &plan->launches->kernel;
    kernel->policy = TILES_GROUPED;
    kernel->group_bits = log2_of(2 * gemm->batch - 1);
    kernel->operands[GEMM_D].by_tma = false; /* it would write on into the next group */
    plan->split.tiles[1] = N / config.tile_n + gemm->batch;
    plan->split.whole_tiles = plan->split.tiles[0] * plan->split.tiles[1];
    plan->launches->turns = turns;
    size_launch(plan, &problem->gemm, plan->launches);
}

static void launch_first(HeddleContext *context, const GemmCall *call) {
    const Launch *launch = call->plan->launches;
    LoadedKernel *code;
    ArgumentBlock arguments;
    assert_ok(kernels_acquire(&context->kernels, &launch->kernel, true, &code));
    plan_arguments(call, 0, &code->arguments, &arguments);
    assert_ok(device_launch(context->device, code->module,
                            &(DeviceLaunch){{launch->grid[0], 1, 1},
                                            code->block_threads,
                                            arguments.bytes,
                                            code->arguments.bytes,
                                            .dynamic_lds_bytes = code->dynamic_lds_bytes,
                                            .tensor_maps = arguments.maps,
                                            .tensor_map_count = arguments.map_count}));
    assert_ok(heddle_synchronize(context, NULL));
    kernels_release(code);
}

static void *uploaded(HeddleContext *context, const void *data, size_t bytes) {
    void *memory;
    assert_ok(heddle_allocate(context, bytes, &memory));
    assert_ok(heddle_upload(context, memory, data, bytes));
    return memory;
}

/* Inputs are -1, 0 and 1, so that every sum is exact in bf16. */
static uint16_t a[MOST_GROUPS * M * K], b[N * K];
static uint32_t d[M * N];

static void run_grouped(HeddleContext *context, const HeddleGemm *gemm, const Groups *groups,
                        Turns turns) {
    Problem problem;
    Plan plan;
    plan_grouped(&context->machine, gemm, turns, &problem, &plan);
    size_t d_bytes = M * N * type_bits(gemm->type_d) / 8;
    for (int i = 0; i < M * N; i++)
        element_set(gemm->type_d, d, i, UNTOUCHED);
    void *memory[] = {uploaded(context, a, groups->count * sizeof a / MOST_GROUPS),
                      uploaded(context, b, sizeof b), uploaded(context, d, d_bytes),
                      uploaded(context, groups->ends, groups->count * sizeof(int32_t))};
    HeddleOperands operands = {.a = memory[0], .b = memory[1], .d = memory[2]};
    launch_first(context, &(GemmCall){&problem, &plan, &operands, 1, .group_ends = memory[3]});
    assert_ok(heddle_download(context, d, operands.d, d_bytes));
    for (size_t i = 0; i < COUNT_OF(memory); i++)
        heddle_free(context, memory[i]);
}

static double expected_element(const HeddleGemm *gemm, const Groups *groups, int row, int column) {
    int group = 0;
    while (group < groups->count && groups->ends[group] <= column)
        group++;
    if (group == groups->count)
        return UNTOUCHED;
    double sum = 0;
    for (int k = 0; k < K; k++)
        sum += element_get(HEDDLE_BF16, a, (group * M + row) * K + k) *
               element_get(HEDDLE_BF16, b, gemm->trans_b ? k * N + column : column * K + k);
    return sum;
}

static HeddleGemm grouped_gemm(const Groups *groups, HeddleType result) {
    Random random = {1};
    for (size_t i = 0; i < COUNT_OF(a) + COUNT_OF(b); i++)
        element_set(HEDDLE_BF16, i < COUNT_OF(b) ? b : a, i < COUNT_OF(b) ? i : i - COUNT_OF(b),
                    (double)random_between(&random, -1, 1));
    HeddleGemm gemm = plain_gemm(M, N, K);
    gemm.type_a = HEDDLE_BF16, gemm.type_d = result, gemm.trans_a = true;
    gemm.batch = groups->count, gemm.stride_b = 0;
    return gemm;
}

static void expect_groups_right(HeddleContext *context) {
    static const Groups cases[] = {
        {1, {N}},
        {2, {0, N}},
        {4, {64, 96, 192, N}},
        {5, {1, 1, 34, 163, N}},
        {3, {0, 0, 0}},
        {8, {31, 62, 93, 124, 155, 186, 187, 190}},
        {11, {0, 0, 7, 8, 8, 8, 135, 136, 199, N, N}},
    };
    /* The last two take some workgroups' rounds in chunks. */
    const Turns turns[] = {{1000}, {1}, {7}, {7, .chunked = 3, 1}, {5, .chunked = 2, 3}};
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        const Groups *groups = &cases[i / 2];
        HeddleGemm gemm = grouped_gemm(groups, i % 2 ? HEDDLE_F32 : HEDDLE_BF16);
        /* Whether TMA can start a row off a 16-byte boundary is untried. */
        gemm.trans_b = !context->machine.target->tma_row_bytes && i % 4 == 3;
        run_grouped(context, &gemm, groups, turns[i % COUNT_OF(turns)]);
        int wrong = 0;
        for (int at = 0; at < M * N; at++)
            wrong +=
                element_get(gemm.type_d, d, at) != expected_element(&gemm, groups, at % M, at / M);
        cr_expect_eq(wrong, 0, "%d results of run %zu on %s", wrong, i,
                     context->machine.target->name);
    }
}

Test(grouped, each_column_meets_its_own_matrix) {
    on_each_device(expect_groups_right);
}

/* The emulator fails a launch that leaves its allocations. */
Test(grouped, ends_past_n_or_below_zero_are_held_to_the_tensors) {
    const Groups given = {6, {INT32_MIN, -5, 40, N + 1, 1 << 20, INT32_MAX}},
                 held = {6, {0, 0, 40, N, N, N}};
    if (!has_llvm())
        cr_skip_test("this build has no emulator");
    HeddleContext *context;
    assert_ok(checking_context("emu", &context));
    HeddleGemm gemm = grouped_gemm(&given, HEDDLE_F32);
    run_grouped(context, &gemm, &given, (Turns){5});
    for (int at = 0; at < M * N; at += 7)
        cr_assert_eq(element_get(gemm.type_d, d, at),
                     expected_element(&gemm, &held, at % M, at / M));
    /* Groups that overlap have no defined result. One workgroup keeps that from being a race. */
    run_grouped(context, &gemm, &(Groups){6, {150, 20, INT32_MAX, -1, 90, 3}}, (Turns){1});
    heddle_context_destroy(context);
}

Test(grouped, compiles_for_hopper) {
    for (int wide = 0; wide < 2; wide++) {
        Problem problem;
        Plan plan;
        Compiled code;
        HeddleGemm gemm = grouped_gemm(&(Groups){MOST_GROUPS}, wide ? HEDDLE_F32 : HEDDLE_BF16);
        plan_grouped(&(Machine){&target_sm90a, 132}, &gemm, (Turns){132}, &problem, &plan);
        assert_ok(compile_gemm(&plan.launches->kernel, &(CompileOptions){.verify = true}, &code));
        cr_expect(strstr(code.bytes, "cp.async.bulk.tensor") && strstr(code.bytes, "wgmma"));
        free(code.bytes);
    }
}
