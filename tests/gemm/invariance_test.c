/* Batch invariance, as a property: a layer meets the same tokens in calls of random sizes, layouts
 * and kernels, and each token must always give the same bits. */
#include "cli/check/rows.h"
#include "runtime/context.h"
#include "support/integers.h"
#include "support/llvm.h"
#include "support/numbers.h"
#include "support/random.h"
#include "tests/gemm/expect.h"

#include <math.h>
#include <stdlib.h>

enum { TOKENS = 24, INFINITE_TOKEN = 5, CALLS = 10, MOST_CONFIGS = 512 };

typedef struct {
    const char *options;
    bool on_hopper, has_runs;
} Layer;

#define SCHEDULE "examples/schedules/bf16_tn_256x256x64.yaml"
#define MX "--d_type f32_r --scaleA 3 --scaleB 3"
#define ROW_WISE "-r f8_r --d_type f32_r --scaleA 2 --scaleB 2"

/* Most have a D as wide as the sums, so that no difference is rounded away. */
static const Layer layers[] = {
    {"-r bf16_r --d_type f32_r -m 72 -k 1000", true},
    {"-r bf16_r --d_type f32_r -m 40 -k 8192", true, true},
    {"-r f16_r -m 131 -k 333 --alpha 0.3 --beta 0.7 --bias_vector --activation_type gelu", true},
    {ROW_WISE " -m 64 -k 1536 --bias_vector", true},
    {ROW_WISE " -m 48 -k 9000", true, true},
    {ROW_WISE " -m 80 -k 1400 --fast-accumulation", true},
    {ROW_WISE " -m 20 -k 8320 --fast-accumulation", true, true},
    {"-r f32_r -m 50 -k 200"},
    {"-r f32_r -m 19 -k 2101", .has_runs = true},
    {"-r f32_r --compute_type xf32_r -m 64 -k 160"},
    {"-r f32_r -m 3 -k 24"},
    {"-r f64_r -m 33 -k 100"},
    {"-r f4_r " MX " -m 64 -k 2304"},
    {"--a_type f8_r --b_type f6_r " MX " -m 32 -k 928"},
    {"-r f4_r --d_type f32_r --scaleA 1001 --scaleB 1001 -m 64 -k 1792"},
    {"-r f4_r --d_type f32_r --scaleA 1001 --scaleB 3 -m 32 -k 17184", .has_runs = true},
};

/* The calls of one layer so far. */
typedef struct {
    HeddleContext *context;
    Random random;
    int first_token; /* of the call at hand; its columns take the tokens in turn */
    double *results; /* of each token, from its first call */
    bool seen[TOKENS];
    int64_t repeated, changed;
    int calls, split_calls;
} History;

static int token_at(const History *history, const HeddleGemm *gemm, int64_t column, int64_t batch) {
    return (int)((history->first_token + batch * gemm->n + column) % TOKENS);
}

/* Magnitudes vary, so that sums are rounded even for the narrowest types. */
static double value_of(GemmOperand operand, HeddleType type, int64_t first, int64_t second) {
    Random random = {(uint64_t)((first << 20 | second) * GEMM_OPERAND_COUNT + operand)};
    if (type == HEDDLE_E8M0)
        return ldexp(1, (int)random_between(&random, -9, 4));
    return ldexp(random_fraction(&random) - 0.5, (int)random_between(&random, -2, 3));
}

static void put(Trial *trial, GemmOperand operand, int64_t index, int64_t first, int64_t second) {
    HeddleType type = trial->problem.operands[operand].type;
    bool is_infinite = operand == GEMM_B && first == INFINITE_TOKEN && second == 0;
    element_set(type, image_elements(&trial->images[operand]), index,
                is_infinite ? INFINITY : value_of(operand, type, first, second));
}

static void fill_row(Trial *trial, int side, int64_t row, int64_t batch, int64_t identity) {
    RowLayout layout = row_layout(&trial->problem, GEMM_A + side);
    for (int64_t k = 0; k < layout.k; k++)
        put(trial, GEMM_A + side, row_element_index(&layout, row, k, batch), identity, k);
    for (int64_t block = 0; has_block_scales(&layout) && block < layout.k / SCALE_BLOCK_LENGTH;
         block++)
        put(trial, GEMM_SCALE_A + side, row_scale_index(&layout, row, block, batch), identity,
            block);
    if (layout.scale_mode && !has_block_scales(&layout))
        put(trial, GEMM_SCALE_A + side, row, identity, 0);
}

static void fill(const History *history, Trial *trial) {
    const HeddleGemm *gemm = &trial->problem.gemm;
    const Storage *c = &trial->problem.operands[GEMM_C];
    for (int64_t batch = 0; batch < gemm->batch; batch++) {
        for (int64_t row = 0; row < gemm->m; row++) {
            fill_row(trial, 0, row, batch, row);
            if (gemm->bias_type)
                put(trial, GEMM_BIAS, row, row, 0);
        }
        for (int64_t column = 0; column < gemm->n; column++) {
            int token = token_at(history, gemm, column, batch);
            fill_row(trial, 1, column, batch, token);
            for (int64_t row = 0; c->type && row < gemm->m; row++)
                put(trial, GEMM_C, storage_index(c, row, column, batch), token, row);
        }
    }
}

static bool are_the_same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void remember(History *history, Trial *trial) {
    const HeddleGemm *gemm = &trial->problem.gemm;
    const Storage *d = &trial->problem.operands[GEMM_D];
    for (int64_t i = 0; i < gemm->n * gemm->batch; i++) {
        int64_t column = i % gemm->n, batch = i / gemm->n;
        int token = token_at(history, gemm, column, batch);
        for (int64_t row = 0; row < gemm->m; row++) {
            double *first = &history->results[token * gemm->m + row];
            double now = element_get(d->type, image_elements(&trial->results[GEMM_D]),
                                     storage_index(d, row, column, batch));
            *first = history->seen[token] ? *first : now;
            history->repeated += history->seen[token];
            history->changed += !are_the_same(*first, now);
        }
        history->seen[token] = true;
    }
}

static bool one_in(History *history, int count) {
    return random_between(&history->random, 1, count) == 1;
}

/* All that must not matter, but for the kernel. */
static void vary_call(History *history, HeddleGemm *gemm) {
    Random *random = &history->random;
    history->first_token = (int)random_between(random, 0, TOKENS - 1);
    gemm->n = one_in(history, 4) ? 1 : random_between(random, 2, one_in(history, 4) ? 300 : 40);
    gemm->batch = gemm->scale_b != HEDDLE_SCALE_VECTOR && one_in(history, 4) ? 2 : 1;
    if (gemm->scale_b == HEDDLE_SCALE_VECTOR && gemm->n == 1)
        gemm->scale_b = HEDDLE_SCALE_SCALAR;
    gemm->trans_a = !one_in(history, 3);
    gemm->trans_b = type_bits(gemm->type_b) >= 8 && one_in(history, 3);
    if (one_in(history, 3))
        gemm->ldb = (gemm->trans_b ? gemm->n : gemm->k) + 4 * random_between(random, 1, 9);
    gemm->alignments.a = one_in(history, 5);
    gemm->alignments.b = one_in(history, 5);
    gemm->alignments.d = one_in(history, 5);
    gemm->workspace_bytes = one_in(history, 3) ? 0 : 1 << random_between(random, 16, 28);
}

/* The planner's own choice, or any that `tune` might find. */
static HeddleConfig draw_config(History *history, const HeddleGemm *gemm) {
    static HeddleConfig configs[MOST_CONFIGS];
    Problem problem;
    cr_assert_eq(problem_from_gemm(gemm, &problem), HEDDLE_OK, "%s", heddle_error_message());
    int64_t count =
        (int64_t)plan_candidates(&problem, &history->context->machine, configs, MOST_CONFIGS);
    cr_assert_gt(count, 0, "%s", heddle_error_message());
    return one_in(history, 3) ? (HeddleConfig)HEDDLE_CONFIG_INIT
                              : configs[random_between(&history->random, 0, count - 1)];
}

static void call(History *history, HeddleGemm gemm, const char *options) {
    vary_call(history, &gemm);
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    /* The first two are the extremes of a deep layer: in one workgroup, and split. */
    if (history->calls++ < 2) {
        gemm.n = gemm.batch = 1, gemm.ldb = 0;
        gemm.workspace_bytes = (uint64_t)(history->calls - 1) << 28;
    } else {
        config = draw_config(history, &gemm);
    }
    HeddleKernel *kernel;
    cr_assert_eq(heddle_prepare(history->context, &gemm, &config, &kernel), HEDDLE_OK, "%s: %s",
                 options, heddle_error_message());
    Trial trial;
    Verdict verdict;
    cr_assert_eq(
        trial_create(&trial, history->context, &kernel->selection.problem, &(TrialOptions){0}),
        HEDDLE_OK);
    fill(history, &trial);
    char name[HEDDLE_MAX_NAME];
    cr_assert_eq(heddle_config_name(&kernel->selection.plan.config, name), HEDDLE_OK);
    cr_assert(trial_upload(&trial, heddle_workspace_bytes(kernel)) == HEDDLE_OK &&
                  heddle_launch(kernel, &trial.operands, NULL) == HEDDLE_OK &&
                  trial_check(&trial, &verdict) == HEDDLE_OK,
              "%s with %s: %s", options, name, heddle_error_message());
    remember(history, &trial);
    history->split_calls += kernel->selection.plan.config.split_k > 1;
    cr_assert(!gemm.batch_invariant || !history->changed, "%s: %zu results changed at n = %zu, %s",
              options, (size_t)history->changed, (size_t)gemm.n, name);
    trial_destroy(&trial);
    heddle_release(kernel);
}

/* Returns how many results changed. */
static int64_t call_often(HeddleContext *context, const Layer *layer, bool is_invariant) {
    HeddleGemm gemm;
    cr_assert_eq(request_gemm(request_of("%s", layer->options), &gemm), HEDDLE_OK);
    gemm.batch_invariant = is_invariant;
    History history = {context, .random = {(uint64_t)(layer - layers)},
                       .results = calloc((size_t)(TOKENS * gemm.m), sizeof(double))};
    for (int i = 0; i < CALLS; i++)
        call(&history, gemm, layer->options);
    free(history.results);
    cr_expect_gt(history.repeated, TOKENS * gemm.m);
    if (is_invariant && layer->has_runs)
        cr_expect(history.split_calls > 0 && history.split_calls < CALLS,
                  "%s: K was split in %d calls", layer->options, history.split_calls);
    return history.changed;
}

static void call_every_layer(HeddleContext *context) {
    for (const Layer *layer = layers; layer < layers + COUNT_OF(layers); layer++)
        if (layer->on_hopper || context->machine.target != &target_sm90a)
            call_often(context, layer, true);
}

Test(invariance, a_token_has_the_same_bits_in_every_call) {
    on_each_device(call_every_layer);
}

static void call_without_the_switch(HeddleContext *context) {
    cr_expect_gt(call_often(context, &layers[1], false), 0);
}

Test(invariance, without_the_switch_the_same_calls_differ) {
    on_each_device(call_without_the_switch);
}

static void expect_runs_right(HeddleContext *context) {
    for (int i = 0; i < 4; i++) {
        const Request *request =
            request_of("-r %s --d_type f32_r -m 136 -n 70 -k 8500 --lda 8512 --ldb 8512 --ldc 144 "
                       "--ldd 144 %s --beta 1 --batch-invariant --split-k %d",
                       i & 1 ? "f8_r" : "bf16_r", layouts[i],
                       i < 2    ? 1
                       : i == 2 ? 7
                                : 4);
        cr_expect_eq(check_request(context, request, NULL, &(Verdict){0}), HEDDLE_OK, "%d: %s", i,
                     heddle_error_message());
    }
}

Test(invariance, runs_lose_no_term) {
    on_each_device(expect_runs_right);
}

static void expect_plan_refused(const Target *target, const char *options, const char *cause) {
    const Request *request =
        request_of("-r bf16_r -m 8192 -n 64 -k 960 --transA T --batch-invariant %s", options);
    Problem problem;
    Plan plan;
    Machine machine = {target, target->cu_count};
    cr_assert_eq(request_problem(request, &problem), HEDDLE_OK);
    cr_assert_eq(plan_gemm(&problem, &machine, &request->config, &plan), HEDDLE_UNSUPPORTED, "%s",
                 options);
    cr_expect(strstr(heddle_error_message(), cause) &&
                  strstr(heddle_error_message(), "batch-invariant"),
              "%s", heddle_error_message());
    problem.gemm.batch_invariant = false;
    cr_expect_eq(plan_gemm(&problem, &machine, &request->config, &plan), HEDDLE_OK, "%s", options);
}

Test(invariance, a_configuration_that_sums_otherwise_is_refused) {
    for (TargetId id = 0; id < TARGET_COUNT; id++) {
        expect_plan_refused(target_by_id(id), "--split-k 3", "split_k cannot be 3");
        expect_plan_refused(target_by_id(id), "--stream-k 7", "stream_k cannot be 7");
        expect_plan_refused(target_by_id(id), "--waves 4x1x2", "waves_k cannot be 2");
        expect_plan_refused(target_by_id(id), "-m 64 -k 8192 --split-k 4", "sums in 8 runs");
    }
    expect_plan_refused(&target_gfx950, "--mfma 32", "mfma cannot be 32");
    expect_plan_refused(&target_sm90a, "--tile 64x64x128", "tile_k cannot be 128");
}

Test(invariance, tuning_that_sums_otherwise_is_not_used) {
    if (!has_llvm())
        cr_skip_test("there is no emulator");
    HeddleContext *context;
    HeddleGemm gemm;
    HeddleSelection selection = HEDDLE_SELECTION_INIT;
    cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    cr_assert_eq(heddle_load_schedules(context, SCHEDULE), HEDDLE_OK, "%s", heddle_error_message());
    cr_assert_eq(request_gemm(request_of("-r bf16_r --transA T -m 4096 -n 4096 -k 4096"), &gemm),
                 HEDDLE_OK);
    for (int is_invariant = 0; is_invariant < 2; is_invariant++) {
        gemm.batch_invariant = is_invariant;
        cr_assert_eq(heddle_select(context, &gemm, &selection, NULL), HEDDLE_OK);
        cr_expect_eq(selection.schedule == NULL, is_invariant);
    }
    HeddleKernel *kernel;
    cr_expect_eq(heddle_prepare_scheduled(context, &gemm, NULL, SCHEDULE, &kernel),
                 HEDDLE_UNSUPPORTED);
    cr_expect(strstr(heddle_error_message(), "batch-invariant"), "%s", heddle_error_message());
    cr_expect_eq(heddle_override(context, &gemm, &request_of("--tile 64x64 --mfma 32")->config),
                 HEDDLE_UNSUPPORTED);
    heddle_context_destroy(context);
}
