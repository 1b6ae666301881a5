/* Problems with more tiles than one launch can have, or more to repack than the workspace holds. */
#include "gemm/plan/planner.h"
#include "runtime/context.h"
#include "support/integers.h"
#include "support/random.h"
#include "tests/gemm/check.h"
#include "tests/gemm/draw.h"
#include "tests/gemm/expect.h"
#include "tests/runtime/requests.h"

static int64_t extreme_size(Random *random) {
    int64_t power = INT64_C(1) << random_between(random, 0, 36), most = MIN(power, MAX_GEMM_SIZE);
    return random_between(random, 0, 1) ? most : random_between(random, 1, most);
}

static void expect_launchable(const Machine *machine, const HeddleGemm *gemm, int *sliced) {
    Problem problem;
    Plan plan;
    if (problem_from_gemm(gemm, &problem) != HEDDLE_OK) {
        cr_assert(strstr(heddle_error_message(), "2^56"), "%s", heddle_error_message());
        return;
    }
    cr_assert_eq(plan_gemm(&problem, machine, &(HeddleConfig)HEDDLE_CONFIG_INIT, &plan), HEDDLE_OK,
                 "%s %ld x %ld x %ld, %ld times: %s", machine->target->name, gemm->m, gemm->n,
                 gemm->k, gemm->batch, heddle_error_message());
    *sliced += plan.slice.count > 1;
    int64_t results = 0, slices = 0;
    do {
        results += plan.slice.size[0] * plan.slice.size[1] * plan.slice.size[2];
        for (Launch *launch = plan.launches; launch < plan.launches + plan.launch_count; launch++) {
            uint64_t threads = (uint64_t)launch->grid[0] * launch->kernel.waves[0] *
                               launch->kernel.waves[1] * machine->target->lanes;
            if (!threads || threads > UINT32_MAX || MAX(launch->grid[1], launch->grid[2]) > 65536)
                cr_assert_fail("a grid of %u x %u", launch->grid[0], launch->grid[1]);
        }
    } while (++slices < 1000 && plan.slice.count > 1 && plan_next_slice(&plan, &problem));
    if (slices < 1000)
        cr_expect(slices == plan.slice.count && results == gemm->m * gemm->n * gemm->batch);
}

Test(slices, every_size_within_the_limits_gets_grids_that_can_launch) {
    const TargetId targets[] = {TARGET_GFX950, TARGET_SM90A};
    Random random = {1};
    int sliced = 0;
    for (int i = 0; i < 6000; i++) {
        const Target *target = target_by_id(targets[i % 2]);
        HeddleGemm gemm = plain_gemm(1, 1, 1);
        int64_t *sizes[] = {&gemm.m, &gemm.n, &gemm.k, &gemm.batch};
        for (size_t size = 0; size < COUNT_OF(sizes); size++)
            *sizes[size] = random_between(&random, 0, 1) ? extreme_size(&random)
                                                         : random_between(&random, 1, 300);
        gemm.type_a = random_between(&random, 0, 1) ? HEDDLE_BF16 : HEDDLE_F8;
        gemm.trans_a = random_between(&random, 0, 1), gemm.trans_b = random_between(&random, 0, 1);
        gemm.alpha = random_between(&random, 0, 7) != 0;
        gemm.workspace_bytes = random_between(&random, 0, 2) * (UINT64_MAX / 2);
        expect_launchable(&(Machine){target, target->cu_count}, &gemm, &sliced);
    }
    cr_expect_gt(sliced, 500);
    HeddleGemm tiny = plain_gemm(3, 1, 3);
    tiny.type_a = HEDDLE_F32, tiny.batch = 70000000;
    expect_launchable(&(Machine){target_by_id(TARGET_GFX950), 256}, &tiny, &sliced);
}

/* With launches held to a few workgroups, small problems are sliced along every axis. */
static void expect_right_in_slices(HeddleContext *context, Target *target) {
    static Case drawn;
    int sliced[3] = {0};
    for (uint64_t seed = 1; seed <= 200; seed++) {
        uint64_t without = 1ULL << FEATURE_split_k | 1ULL << FEATURE_stream_k |
                           1ULL << FEATURE_long | 1ULL << FEATURE_empty | 1ULL << FEATURE_gate |
                           1ULL << FEATURE_groups | 1ULL << FEATURE_k_groups |
                           1ULL << FEATURE_gather | 1ULL << FEATURE_scatter |
                           1ULL << FEATURE_bias_gradient | 1ULL << FEATURE_pointer_arrays;
        if (target->tma_row_bytes) /* a GPU cannot hold operands with gaps of gigabytes */
            without |= 1ULL << FEATURE_sparse;
        target->grid_threads = 256 << seed % 3;
        assert_ok(draw_case(seed, without, &context->machine, &drawn));
        HeddleGemm gemm;
        Selection selection;
        assert_ok(request_gemm(&drawn.request, &gemm));
        cr_assert_eq(context_select(context, &gemm, &drawn.request.config, &selection), HEDDLE_OK,
                     "%s\n  %s", heddle_error_message(), drawn.line);
        if (selection.plan.slice.count == 1)
            continue;
        const int64_t sizes[] = {gemm.m, gemm.n, gemm.batch};
        for (int axis = 0; axis < 3; axis++)
            sliced[axis] += selection.plan.slice.size[axis] < sizes[axis];
        cr_expect_eq(check_request(context, &drawn.request, NULL, &(Verdict){0}), HEDDLE_OK,
                     "%s\n  %s", heddle_error_message(), drawn.line);
    }
    cr_expect_geq(MIN(MIN(sliced[0], sliced[1]), sliced[2]), 10, "%d, %d and %d", sliced[0],
                  sliced[1], sliced[2]);
}

static void expect_right_when_repacked(HeddleContext *context, Target *target) {
    const Request *request =
        request_of("-m 1030 -n 200 -k 601 --transA T -r bf16_r --batch_count 2 --tile 64x16");
    HeddleGemm gemm;
    Selection selection;
    target->grid_threads = 100 * 8 * target->lanes;
    context->machine.cu_count = 1;
    assert_ok(request_gemm(request, &gemm));
    assert_ok(context_select(context, &gemm, &request->config, &selection));
    cr_assert(selection.plan.slice.count > 1 && plan_main_launch(&selection.plan) > 0);
    assert_ok(check_request(context, request, NULL, &(Verdict){0}));
}

static void expect_right_with_small_grids(HeddleContext *context) {
    static Target target;
    target = *context->machine.target;
    context->machine.target = &target;
    expect_right_in_slices(context, &target);
    if (!target.tma_row_bytes) /* where workgroups are persistent, and this takes one slice */
        expect_right_when_repacked(context, &target);
}

Test(slices, give_the_right_results) {
    on_each_device(expect_right_with_small_grids);
}

/* On gfx950 panels seldom pay at sizes that can be emulated, so the context is told to use them. */
static void select_panels(HeddleContext *context, const Request *request, const HeddleGemm *gemm,
                          Selection *selection) {
    HeddleGemm roomy = *gemm;
    roomy.workspace_bytes = INT64_MAX;
    assert_ok(context_select(context, &roomy, &request->config, selection));
    assert_ok(problem_from_gemm(gemm, &selection->problem));
    Planner planner;
    Panels panels;
    assert_ok(planner_start(&planner, &selection->problem, &context->machine));
    (void)panels_start(&panels, &planner, gemm->workspace_bytes);
    const Storage *stored = &selection->problem.operands[GEMM_A];
    repack_operands(&panels.whole, (bool[]){storage_ld_bytes(&stored[0]) % CACHE_LINE_BYTES,
                                            storage_ld_bytes(&stored[1]) % CACHE_LINE_BYTES});
    cr_assert(panels_cut(&panels, &planner, gemm->workspace_bytes));
    assert_ok(plan_launches(&panels.whole, &selection->plan));
    assert_ok(
        selections_add(&context->selections, gemm, selection, context->selections.generation));
}

/* Each has a last panel that is smaller than the others. */
static void expect_right_in_panels(HeddleContext *context) {
    static const struct {
        const char *options;
        bool is_cut[3]; /* along m, n and the batch */
    } cases[] = {
        {"-m 1100 -n 1030 -k 201 --transA T --ldb 256 --workspace 300000", {true}},
        {"-m 1100 -n 1030 -k 201 --transA T --workspace 600000 --beta 1 --bias_vector",
         {true, true}},
        {"-m 1030 -n 1024 -k 137 --transA T --batch_count 3 --stride_a 0 --workspace 1300000",
         {false, false, true}},
        {"-m 1030 -n 1040 -k 301 --transA T --workspace 600000 --split-k 2", {true, true}},
    };
    context->machine.cu_count = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Request *request =
            request_of("-r bf16_r --tile 128x128x64 --stages 3 %s", cases[i].options);
        HeddleGemm gemm;
        Selection selection;
        assert_ok(request_gemm(request, &gemm));
        select_panels(context, request, &gemm, &selection);
        const int64_t *size = selection.plan.slice.size;
        const bool is_cut[] = {size[0] < gemm.m, size[1] < gemm.n, size[2] < gemm.batch};
        cr_expect_arr_eq(is_cut, cases[i].is_cut, sizeof is_cut, "%s", cases[i].options);
        HeddleKernel *kernel;
        Trial trial;
        assert_ok(heddle_prepare(context, &gemm, NULL, &kernel));
        cr_assert_gt(kernel->selection.plan.slice.count, 1);
        assert_ok(trial_create(&trial, context, &selection.problem,
                               &(TrialOptions){.initialization = INIT_INTEGERS}));
        cr_expect_eq(trial_run(&trial, kernel, &(Verdict){0}), HEDDLE_OK, "%s\n  %s",
                     heddle_error_message(), cases[i].options);
        trial_destroy(&trial);
        heddle_release(kernel);
    }
}

static Plan plan_with_workspace(HeddleGemm gemm, uint64_t bytes) {
    Problem problem;
    Plan plan;
    gemm.workspace_bytes = bytes;
    assert_ok(problem_from_gemm(&gemm, &problem));
    assert_ok(plan_gemm(&problem, &(Machine){&target_sm90a, target_sm90a.cu_count},
                        &(HeddleConfig)HEDDLE_CONFIG_INIT, &plan));
    cr_expect_leq(plan.workspace_bytes, bytes);
    return plan;
}

Test(slices, keep_transposed_fp8_on_tma_with_a_usual_workspace) {
    HeddleGemm gemm = plain_gemm(8192, 8192, 8192);
    gemm.type_a = HEDDLE_F8, gemm.trans_a = false;
    for (int layout = 0; layout < 2; layout++) {
        gemm.trans_b = layout;
        Plan plan = plan_with_workspace(gemm, 32 << 20);
        cr_expect(plan.slice.count > 1 && plan_main_launch(&plan) == 1U + layout);
        cr_expect_lt(plan.cycles, 1.5 * plan_with_workspace(gemm, 1 << 30).cycles);
    }
}

Test(slices, let_operands_be_repacked_in_a_small_workspace) {
    on_each_device(expect_right_in_panels);
}
