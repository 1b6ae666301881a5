/* The layouts and results that docs/quantisation.md states, worked out by hand, on every device
 * that is there. The differential test covers the rest. */
#include "cli/layer.h"
#include "runtime/context.h"
#include "support/integers.h"
#include "tests/devices.h"
#include "tests/gemm/expect.h"

#include <math.h>
#include <string.h>

TestSuite(quantised, .init = open_devices, .fini = close_devices);

static void *upload_bytes(TestDevice *device, const void *bytes, size_t count) {
    void *memory = allocate(device, count);
    cr_assert_eq(heddle_upload(device->context, memory, bytes, count), HEDDLE_OK);
    return memory;
}

static HeddleGemm linear(int64_t m, int64_t n, int64_t k, HeddleType weights, HeddleType tokens) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m, gemm.n = n, gemm.k = k;
    gemm.trans_a = true;
    gemm.type_a = weights, gemm.type_b = tokens, gemm.type_d = HEDDLE_F32;
    return gemm;
}

static void run(TestDevice *device, const HeddleGemm *gemm, HeddleOperands *operands, double *d) {
    operands->d = allocate(device, (size_t)(gemm->m * gemm->n) * sizeof(float));
    cr_assert_eq(heddle_gemm(device->context, gemm, operands, NULL), HEDDLE_OK, "%s: %s",
                 device->name, heddle_error_message());
    download(device, gemm->type_d, gemm->m * gemm->n, operands->d, d);
}

/* Every weight and token is 1, so a result adds 128 and 32 products of scales. */
Test(quantised, block_scales_follow_their_strides_to_ragged_edges) {
    enum { M = 130, N = 2, K = 160 };
    HeddleGemm gemm = linear(M, N, K, HEDDLE_F8, HEDDLE_F8);
    gemm.scale_a = gemm.scale_b = HEDDLE_SCALE_BLOCKWISE;
    gemm.blocks_a = (HeddleBlocks){.rows = 128, .length = 128};
    gemm.blocks_b = (HeddleBlocks){.length = 128, .row_stride = 1, .block_stride = 3};
    EACH_DEVICE (device) {
        double d[N][M];
        HeddleOperands operands = HEDDLE_OPERANDS_INIT;
        operands.a = upload(device, HEDDLE_F8, (int64_t)M * K, &(double){1}, 0);
        operands.b = upload(device, HEDDLE_F8, (int64_t)N * K, &(double){1}, 0);
        operands.scale_a = upload(device, HEDDLE_F32, 4, (double[]){2, 3, 5, 7}, 1);
        operands.scale_b = upload(device, HEDDLE_F32, 5, (double[]){11, 13, NAN, 17, 19}, 1);
        run(device, &gemm, &operands, d[0]);
        cr_expect_eq(d[0][127], 128 * 2 * 11 + 32 * 3 * 17);
        cr_expect_eq(d[1][0], 128 * 2 * 13 + 32 * 3 * 19);
        cr_expect_eq(d[1][129], 128 * 5 * 13 + 32 * 7 * 19);
        free_allocations(device);
    }
}

enum { CODES = 16, DEPTH = 2 * 32 };

/* The tokens are the unit matrix, so D holds the one row of weights: each code, four times over. */
static void widen_codes(TestDevice *device, const HeddleGemm *gemm, HeddleOperands *operands,
                        double weights[DEPTH]) {
    static double unit[DEPTH][DEPTH];
    uint8_t codes[DEPTH / 2];
    for (int i = 0; i < DEPTH; i++)
        unit[i][i] = 1;
    for (int i = 0; i < DEPTH; i += 2)
        codes[i / 2] = (uint8_t)(i % CODES | (i % CODES + 1) << 4);
    operands->a = upload_bytes(device, codes, sizeof codes);
    operands->b = upload(device, gemm->type_b, (int64_t)DEPTH * DEPTH, unit[0], 1);
    run(device, gemm, operands, weights);
    free_allocations(device);
}

Test(quantised, int4_is_its_code_less_the_zero_point_times_the_scale) {
    const double scales[] = {0.5, -3};
    const uint8_t zeros[][2] = {{8, 8}, {0, 16}};
    EACH_DEVICE (device)
        for (int variant = 0; variant < 4; variant++) {
            double weights[DEPTH];
            HeddleGemm gemm =
                linear(1, DEPTH, DEPTH, HEDDLE_I4, variant / 2 ? HEDDLE_F16 : HEDDLE_BF16);
            gemm.scale_a = HEDDLE_SCALE_BLOCKWISE;
            gemm.blocks_a.length = 32;
            gemm.zero_points = variant % 2;
            HeddleOperands operands = HEDDLE_OPERANDS_INIT;
            operands.scale_a = upload(device, gemm.type_b, 2, scales, 1);
            operands.zero_points = gemm.zero_points ? upload_bytes(device, zeros[1], 2) : NULL;
            widen_codes(device, &gemm, &operands, weights);
            for (int i = 0, block = 0; i < DEPTH; block = ++i / 32)
                cr_expect_eq(weights[i], (i % CODES - zeros[variant % 2][block]) * scales[block],
                             "%s, variant %d: weight %d is %g", device->name, variant, i,
                             weights[i]);
        }
}

Test(quantised, mxfp4_weights_keep_the_whole_range_of_their_scales) {
    const double magnitudes[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
    const uint8_t exponents[] = {127 - 120, 127 + 124};
    HeddleGemm gemm = linear(1, DEPTH, DEPTH, HEDDLE_F4, HEDDLE_BF16);
    gemm.scale_a = HEDDLE_SCALE_BLOCK;
    EACH_DEVICE (device) {
        double weights[DEPTH];
        HeddleOperands operands = HEDDLE_OPERANDS_INIT;
        operands.scale_a = upload_bytes(device, exponents, sizeof exponents);
        widen_codes(device, &gemm, &operands, weights);
        for (int i = 0; i < DEPTH; i++)
            cr_expect_eq(weights[i],
                         ldexp(magnitudes[i % 8] * (i & 8 ? -1 : 1), exponents[i / 32] - 127),
                         "%s: weight %d is %g", device->name, i, weights[i]);
    }
}

enum { ORDINARY, ZEROS, WITH_INFINITY, WITH_NAN, TOKENS };

static void expect_quantised(TestDevice *device, int length, const double expected_scales[2],
                             double largest_code) {
    enum { LONGEST = 128 };
    double tokens[TOKENS * LONGEST] = {0}, codes[TOKENS * LONGEST], scales[TOKENS];
    tokens[1] = 896 * 1.5, tokens[length - 1] = -896 * 1.5 / 4;
    tokens[WITH_INFINITY * length + 3] = -INFINITY;
    tokens[WITH_NAN * length + 3] = NAN;
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = length, gemm.n = TOKENS;
    gemm.beta = 1;
    gemm.type_c = HEDDLE_BF16, gemm.type_d = HEDDLE_F8;
    gemm.blocks_d.length = (int16_t)length;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.c = upload(device, HEDDLE_BF16, gemm.m * gemm.n, tokens, 1);
    operands.block_scale_d = allocate(device, TOKENS * sizeof(float));
    run(device, &gemm, &operands, codes);
    download(device, length == LONGEST ? HEDDLE_F32 : HEDDLE_E8M0, TOKENS, operands.block_scale_d,
             scales);
    free_allocations(device);
    for (int token = ORDINARY; token <= ZEROS; token++)
        cr_expect_leq(fabs(scales[token] / expected_scales[token] - 1), 0x1p-22,
                      "%s: scale %d is %g", device->name, token, scales[token]);
    cr_expect(codes[0] == 0 && codes[1] == largest_code && codes[length - 1] == -largest_code / 4);
    cr_expect(isnan(scales[WITH_INFINITY]) && isnan(scales[WITH_NAN]));
    for (int i = length; i < TOKENS * length; i++)
        cr_expect(i / length == ZEROS ? codes[i] == 0 : isnan(codes[i]), "%s: code %d is %g",
                  device->name, i, codes[i]);
}

/* With E8M0, 1344 / 4 = 336 lies halfway between two values of E4M3. */
Test(quantised, tokens_of_zeros_infinities_and_nan_have_their_stated_results) {
    EACH_DEVICE (device) {
        expect_quantised(device, 128, (double[]){3, 1e-4 / 448}, 448);
        expect_quantised(device, 32, (double[]){4, 0x1p-126}, 320);
    }
}

Test(quantised, a_layer_hands_its_block_scales_on) {
    static const char *const types[] = {
        "--a_type f8_r --b_type f8_r --scaleA-block 128x128 --scaleB-block 1x128",
        "--a_type f8_r --b_type f8_r --scaleA-block 128x128 --scaleB-block 1x128 -k 2050",
        "--a_type i4_r --b_type bf16_r --scaleA-block 1x32 --zero-points",
        "--a_type f4_r --b_type bf16_r --scaleA 3 --gate oss --gate-order interleaved",
        "--a_type f4_r --b_type f4_r --scaleA 3 --scaleB 3 --gate-order interleaved"};
    EACH_DEVICE (device)
        for (size_t i = 0; i < 2 * (COUNT_OF(types) - is_hopper(device)); i++) {
            RequestedLayer layer;
            LayerTrial trial = {0};
            Comparison comparison = {0};
            HeddleStatus status = request_layer(
                request_of(
                    "--transA T --groups 6 -m 512 -n %d -k 384 --gate silu --d_type bf16_r %s",
                    i % 2 ? 40 : 1, types[i / 2]),
                2, &layer);
            status =
                status
                    ?: layer_trial_create(&trial, device->context, &layer.moe, &(LayerOptions){0});
            status = status ?: layer_trial_run(&trial, &comparison);
            cr_assert_eq(status, HEDDLE_OK, "%s, %s: %s", device->name, types[i / 2],
                         heddle_error_message());
            cr_expect_lt(100 * comparison.undecided, comparison.elements);
            layer_trial_destroy(&trial);
        }
}

Test(quantised, a_short_batch_invariant_k_gets_a_kernel) {
    EACH_DEVICE (device) {
        Verdict verdict;
        const Request *request =
            request_of("--transA T -r bf16_r --a_type i8_r -k 30 --batch-invariant");
        cr_expect_eq(check_request(device->context, request, NULL, &verdict), HEDDLE_OK, "%s: %s",
                     device->name, heddle_error_message());
    }
}

Test(quantised, refusals_name_their_cause) {
    static const char *const cases[][2] = {
        {"-r bf16_r --a_type i4_r", "must be transposed"},
        {"--transA T -r f8_r --a_type i4_r", "i4 is for A, with a B of f16 or bf16"},
        {"--transA T -r bf16_r --a_type i4_r --scaleA-block 128x32", "128 rows is f32, not bf16"},
        {"--transA T -r bf16_r --a_type i8_r --scaleA-block 1x32 --zero-points",
         "zero points are for an A of i4"},
        {"-r bf16_r --scaleA-block 1x128", "cannot have blockwise scales in bf16 by bf16"},
        {"-r f8_r --scaleA-block 1x64", "is f32 and for 128 values of k"},
        {"-r f8_r --scaleA-block 1x128 --scaleB 3", "B cannot have MX ones"},
        {"-r f8_r -k 512 --scaleB-block 1x128 --scaleB-strides 8,2", "must be 1"},
        {"-r f8_r -k 512 --scaleB-block 1x128 --scaleB-strides 3,1", "less than the 4 scales"},
        {"-r bf16_r --scaleD-block 1x128", "can be f8, bf8 or f4, not bf16"},
        {"-r f8_r --scaleD-block 1x64", "1x32 or 1x128, not 1x64"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        cr_expect(request_problem(request_of("%s", cases[i][0]), &(Problem){0}) != HEDDLE_OK &&
                      strstr(heddle_error_message(), cases[i][1]),
                  "%s: %s", cases[i][0], heddle_error_message());
}

static void run_with_idle_shares(HeddleContext *context) {
    const char *const operands[] = {
        "--a_type f4_r --scaleA 3 --b_type bf16_r --d_type bf16_r -k 96",
        "--a_type f4_r --scaleA 3 --b_type bf16_r --d_type bf16_r -k 544 --tile 64x8x512",
        "-r f8_r --d_type f32_r --scaleA-block 128x128 --scaleB-block 1x128 -k 256",
        "-r bf16_r -k 72 --gather 9 --ldb 80"};
    for (size_t i = 0; context->machine.target->tma_row_bytes && i < COUNT_OF(operands); i++) {
        const Request *request =
            request_of("%s --transA T -m 64 -n 5 --cluster 1x1x8", operands[i]);
        cr_expect_eq(check_request(context, request, NULL, &(Verdict){0}), HEDDLE_OK, "%s: %s",
                     operands[i], heddle_error_message());
    }
}

/* On Hopper. Most of the cluster's workgroups have only steps past the end of k. */
Test(quantised, shares_of_k_past_its_end_add_nothing) {
    on_each_device(run_with_idle_shares);
}
