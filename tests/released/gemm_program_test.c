/* A program that follows the manual of heddle/heddle.h, and passes each struct to each call. */
#include "tests/released/program.h"

#include <math.h>

static HeddleContext *context;

static void start(void) {
    context = start_emulator();
}

static void end(void) {
    heddle_context_destroy(context);
}

TestSuite(released, .init = start, .fini = end);

enum { M = 20, N = 9, K = 256, BATCH = 2, LD = 24, RESULTS = BATCH * N * LD, WORKSPACE = 1 << 16 };

static _Alignas(16) float a[M][K], b[BATCH][N][K], c[RESULTS], d[RESULTS], gate[RESULTS], bias[M],
    scale_a[M], two = 2, half = 0.5F;
static _Alignas(16) char workspace[WORKSPACE];

/* Every field has a part in the result, up to the last of each struct. */
static HeddleGemm gemm_with_everything(void) {
    HeddleEpilogue epilogue = {0};
    int x = heddle_epilogue_result(&epilogue);
    for (int i = 0; i < HEDDLE_MAX_EPILOGUE_INPUTS; i++) {
        bool is_last = i == HEDDLE_MAX_EPILOGUE_INPUTS - 1;
        int input = heddle_epilogue_input(&epilogue, HEDDLE_F32,
                                          is_last ? HEDDLE_INPUT_MATRIX : HEDDLE_INPUT_SCALAR);
        x = heddle_epilogue_binary(&epilogue, is_last ? HEDDLE_STEP_MULTIPLY : HEDDLE_STEP_ADD, x,
                                   input);
    }
    x = heddle_epilogue_unary(&epilogue, HEDDLE_STEP_NEGATE, x);
    heddle_epilogue_binary(&epilogue, HEDDLE_STEP_MAX, x,
                           heddle_epilogue_constant(&epilogue, -900));

    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = M, gemm.n = N, gemm.k = K, gemm.batch = BATCH, gemm.trans_a = true;
    gemm.type_a = gemm.type_d = gemm.bias_type = HEDDLE_F32;
    gemm.stride_a = 0, gemm.ldc = gemm.ldd = gemm.ld_input[3] = LD;
    gemm.stride_input[3] = HEDDLE_PACKED;
    gemm.alpha = 2, gemm.beta = 3;
    gemm.scale_a = HEDDLE_SCALE_VECTOR, gemm.scale_b = HEDDLE_SCALE_SCALAR;
    gemm.scale_c = gemm.scale_d = true;
    gemm.activation = HEDDLE_CLAMP, gemm.activation_arg[0] = -500, gemm.activation_arg[1] = 400;
    gemm.epilogue = AT_EDGE(epilogue);
    gemm.workspace_bytes = WORKSPACE;
    return gemm;
}

static HeddleOperands *filled_operands(void) {
    fill_small_integers(*a, M * K, 1);
    fill_small_integers(**b, BATCH * N * K, 2);
    fill_small_integers(c, RESULTS, 3);
    fill_small_integers(gate, RESULTS, 4);
    fill_small_integers(bias, M, 5);
    fill_small_integers(scale_a, M, 6);
    memset(d, 0xFF, sizeof d);
    HeddleOperands operands = {
        sizeof operands,           a,        b, c, d, bias, scale_a, &half, &two, &half,
        {&two, &two, &half, gate}, workspace};
    return AT_EDGE(operands);
}

static void expect_everything(float alpha, float beta) {
    int wrong = 0;
    for (int at = 0; at < RESULTS; at++) {
        int i = at % LD, j = at / LD % N, batch = at / LD / N;
        if (i >= M)
            continue;
        float x = 0;
        for (int k = 0; k < K; k++)
            x += a[i][k] * b[batch][j][k];
        x = alpha * scale_a[i] * half * x + beta * two * c[at] + bias[i];
        x = fminf(fmaxf(x, -500), 400) + two + two + half;
        wrong += d[at] != fmaxf(-x * gate[at], -900) * half;
    }
    cr_expect_eq(wrong, 0);
}

Test(released, a_gemm_in_one_call) {
    HeddleGemm gemm = gemm_with_everything();
    assert_ok(heddle_gemm(context, AT_EDGE(gemm), filled_operands(), NULL));
    expect_everything(2, 3);
}

Test(released, a_prepared_kernel) {
    HeddleGemm gemm = gemm_with_everything();
    HeddleConfig *config = NEW_AT_EDGE(HeddleConfig, HEDDLE_CONFIG_INIT);
    config->tile_m = config->tile_n = config->tile_k = 32, config->split_k = 2;
    HeddleKernel *kernel;
    assert_ok(heddle_prepare(context, AT_EDGE(gemm), config, &kernel));
    cr_expect(heddle_workspace_bytes(kernel) > 0 && heddle_workspace_bytes(kernel) <= WORKSPACE);
    assert_ok(heddle_launch(kernel, filled_operands(), NULL));
    expect_everything(2, 3);
    assert_ok(heddle_launch_scaled(kernel, 4, -1, filled_operands(), NULL));
    expect_everything(4, -1);
    heddle_release(kernel);
}

Test(released, an_override_by_name_is_selected) {
    HeddleGemm gemm = plain_gemm(4096, 512, 4096);
    HeddleConfig *pinned = NEW_AT_EDGE(HeddleConfig, HEDDLE_CONFIG_INIT);
    const char *stored = "heddle_128x64x64_w2x2_mfma16_stages3_split1_stream0_band4";
    assert_ok(heddle_config_from_name(stored, pinned));
    assert_ok(heddle_override(context, AT_EDGE(gemm), pinned));
    /* The second time, it comes from the cache. */
    for (int i = 0; i < 2; i++) {
        HeddleSelection *selection = NEW_AT_EDGE(HeddleSelection, HEDDLE_SELECTION_INIT);
        HeddleConfig *config = NEW_AT_EDGE(HeddleConfig, HEDDLE_CONFIG_INIT), read = *config;
        char name[HEDDLE_MAX_NAME];
        assert_ok(heddle_select(context, AT_EDGE(gemm), selection, config));
        cr_expect(selection->source == HEDDLE_FROM_OVERRIDE && selection->solution == -1);
        cr_expect(selection->struct_size == sizeof *selection &&
                  config->struct_size == sizeof *config);
        cr_expect(config->tile_m == 128 && config->stages == 3 && config->band == 4);
        assert_ok(heddle_config_name(config, name));
        assert_ok(heddle_config_from_name(name, &read));
        cr_expect(read.tile_n == 64 && read.band == 4);
    }
}

Test(released, warming_up_walks_an_array_of_the_programs_structs) {
    HeddleGemm gemms[] = {plain_gemm(8, 8, 8), plain_gemm(8, 8, 8), gemm_with_everything()};
    gemms[1].type_a = HEDDLE_F16;
    assert_ok(heddle_warm_up(context, at_edge(gemms, sizeof gemms), 3));
    heddle_allow_compiling(context, false);
    assert_ok(heddle_gemm(context, &gemms[2], filled_operands(), NULL));
    expect_everything(2, 3);
    HeddleStatistics *statistics = NEW_AT_EDGE(HeddleStatistics, HEDDLE_STATISTICS_INIT);
    assert_ok(heddle_statistics(context, statistics));
    cr_expect(statistics->selections_made == 3 && statistics->kernels_loaded >= 3);
}

Test(released, a_schedule_is_demanded_or_matched) {
    const char *path = "schedules/bf16_tn_128x128x64_edited.yaml";
    HeddleGemm gemm = plain_gemm(512, 512, 512);
    gemm.trans_a = true;
    HeddleConfig *config = NEW_AT_EDGE(HeddleConfig, HEDDLE_CONFIG_INIT);
    config->tile_m = config->tile_n = 128, config->tile_k = 64;
    HeddleKernel *kernel;
    assert_ok(heddle_prepare_scheduled(context, AT_EDGE(gemm), config, path, &kernel));
    heddle_release(kernel);
    HeddleSelection *selection = NEW_AT_EDGE(HeddleSelection, HEDDLE_SELECTION_INIT);
    assert_ok(heddle_load_schedules(context, path));
    assert_ok(heddle_override(context, &gemm, config));
    assert_ok(heddle_select(context, &gemm, selection, NULL));
    cr_expect(selection->schedule && strcmp(selection->schedule, path) == 0);
}
