/* Results at the ends of each type's range, against values worked out by hand, on every device
 * that is there. */
#include "heddle/heddle.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/random.h"
#include "support/types.h"
#include "tests/devices.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORKSPACE_BYTES = 1 << 22 };

TestSuite(extremes, .init = open_devices, .fini = close_devices);

/* Frees all the operands. */
static void run(TestDevice *device, HeddleGemm gemm, HeddleOperands operands, double *results) {
    size_t bytes = (size_t)(gemm.m * gemm.n) * type_bits(gemm.type_d) / 8;
    operands.d = allocate(device, bytes);
    operands.workspace = allocate(device, WORKSPACE_BYTES);
    cr_assert_eq(heddle_gemm(device->context, &gemm, &operands, NULL), HEDDLE_OK, "%s",
                 heddle_error_message());
    download(device, gemm.type_d, gemm.m * gemm.n, operands.d, results);
    free_allocations(device);
}

/* A GEMM whose operands each hold one value all over. */
typedef struct {
    HeddleType type, type_d, compute_type;
    int64_t k;
    double a, b, c, alpha, beta;
    HeddleScale kinds[2];
    double scales[2], scale_c;
    HeddleActivation activation;
    double expected, tolerance; /* relative */
} Case;

static bool agrees(double result, double expected, double tolerance) {
    if (isnan(expected) || isinf(expected) || expected == 0)
        return isnan(expected) ? isnan(result) : result == expected;
    return fabs(result - expected) <= tolerance * fabs(expected);
}

static void expect_on(TestDevice *device, const Case *given, int64_t side, bool has_workspace) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = gemm.n = side;
    gemm.k = given->k ? given->k : 1;
    gemm.trans_a = true;
    gemm.type_a = given->type;
    gemm.type_d = given->type_d ? given->type_d : HEDDLE_F32;
    gemm.compute_type = given->compute_type;
    gemm.alpha = given->alpha != 0 ? given->alpha : 1;
    gemm.beta = given->beta;
    gemm.scale_a = given->kinds[0];
    gemm.scale_b = given->kinds[1];
    gemm.scale_c = given->scale_c != 0;
    gemm.activation = given->activation;
    gemm.workspace_bytes = has_workspace ? WORKSPACE_BYTES : 0;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = upload(device, gemm.type_a, side * gemm.k, &given->a, 0);
    operands.b = upload(device, gemm.type_a, side * gemm.k, &given->b, 0);
    operands.c = upload(device, gemm.type_d, side * side, &given->c, 0);
    if (gemm.scale_a)
        operands.scale_a = upload(device, HEDDLE_F32, side, &given->scales[0], 0);
    if (gemm.scale_b)
        operands.scale_b = upload(device, HEDDLE_F32, side, &given->scales[1], 0);
    if (gemm.scale_c)
        operands.scale_c = upload(device, HEDDLE_F32, 1, &given->scale_c, 0);
    double *results = calloc((size_t)(side * side), sizeof *results);
    run(device, gemm, operands, results);
    for (int64_t i = 0; i < side * side; i++)
        cr_assert(agrees(results[i], given->expected, given->tolerance),
                  "%s, %s, %g by %g, scale kinds %d and %d: element %lld is %.10g, not %.10g",
                  device->name, type_name(given->type), given->a, given->b, gemm.scale_a,
                  gemm.scale_b, (long long)i, results[i], given->expected);
    free(results);
}

static void expect_at_two_sizes(TestDevice *device, Case given) {
    expect_on(device, &given, 1, true);
    expect_on(device, &given, given.k > 4096 ? 2 : 37, false);
}

static void expect(Case given) {
    EACH_DEVICE (device)
        expect_at_two_sizes(device, given);
}

static void expect_on_gfx950(Case given) {
    EACH_DEVICE (device)
        if (!is_hopper(device))
            expect_at_two_sizes(device, given);
}

Test(extremes, gfx950s_xf32_treats_huge_numbers_as_f32_does) {
    const struct {
        double a, b, expected;
    } rows[] = {{INFINITY, 0.5, INFINITY},
                {3.4e38, 0.5, 1.7e38},
                {-0.3, INFINITY, -INFINITY},
                {INFINITY, 0, NAN},
                {INFINITY, 1e-44, INFINITY},
                {1.7e38, 2, 3.4e38},
                {FLT_MAX, 1, FLT_MAX},
                {NAN, 1, NAN},
                {1.001e30, -1.003e30, -INFINITY},
                {-INFINITY, -INFINITY, INFINITY}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect_on_gfx950((Case){HEDDLE_F32, .compute_type = HEDDLE_XF32, .a = rows[i].a,
                                .b = rows[i].b, .expected = rows[i].expected,
                                .tolerance = 0x1p-15});
    expect_on_gfx950((Case){HEDDLE_F32, .compute_type = HEDDLE_XF32, .k = 5003, .a = 0x1.ffffp127,
                            .b = 0x1p-20, .expected = 5003 * 0x1.ffffp107, .tolerance = 1e-3});
}

/* Each operand fits TF32's 11 bits, so that no target has anything to round. */
Test(extremes, xf32_has_the_range_of_f32) {
    const double rows[][3] = {{INFINITY, 0.5, INFINITY},
                              {-0.25, INFINITY, -INFINITY},
                              {INFINITY, 0, NAN},
                              {0x1.ffcp127, 0.5, 0x1.ffcp126},
                              {NAN, 1, NAN},
                              {0x1.004p100, -0x1p100, -INFINITY},
                              {0x1.004p-100, 0x1p100, 0x1.004p0}};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        expect((Case){HEDDLE_F32, .compute_type = HEDDLE_XF32, .a = rows[i][0], .b = rows[i][1],
                      .expected = rows[i][2]});
}

Test(extremes, integer_results_saturate_and_are_exact) {
    Case given = {HEDDLE_I8, HEDDLE_I32, .k = 1024, .a = 127, .b = 127};
    const struct {
        double alpha, beta, c, expected;
    } rows[] = {{200, 0, 0, INT32_MAX},
                {-200, 0, 0, INT32_MIN},
                {1, 1, INT32_MAX, INT32_MAX},
                {1, 3, INT32_MIN, INT32_MIN},
                {200, -2, 1651609601, -2},
                /* Both terms need 55 bits. */
                {2147483647, -16516097, 2147483647, -2147483647},
                {1e10, 0, 0, INT32_MAX}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        given.alpha = rows[i].alpha;
        given.beta = rows[i].beta;
        given.c = rows[i].c;
        given.expected = rows[i].expected;
        expect(given);
    }
}

/* Rounded to f32 first, each would become a tie, and then go to the even neighbour. */
Test(extremes, f64_sums_are_rounded_once) {
    expect((Case){HEDDLE_F64, HEDDLE_F8, .a = 27 - 0x1p-40, .b = 1, .expected = 26});
    expect((Case){HEDDLE_F64, HEDDLE_BF16, .a = 257 + 0x1p-40, .b = 1, .expected = 258});
    expect((Case){HEDDLE_F64, HEDDLE_F16, .a = 2049 + 0x1p-30, .b = -1, .expected = -2050});
}

Test(extremes, deep_integer_sums_do_not_wrap) {
    expect((Case){HEDDLE_I8, .k = 140000, .a = -128, .b = -128, .expected = 2293760000});
    expect((Case){HEDDLE_I8, HEDDLE_I32, .k = 131072, .a = -128, .b = -128, .expected = INT32_MAX});
    expect((Case){HEDDLE_I8, HEDDLE_I32, .k = 140001, .a = -128, .b = 127, .beta = 2, .c = 1e9,
                  .expected = -275856256});
}

Test(extremes, scales_overflow_only_if_their_term_does) {
    const struct {
        double a, alpha, scales[2], expected;
    } rows[] = {{0, 1, {1e20, 1e19}, 0},
                {0x1p-6, 1, {1e20, 1e19}, 0x1p-12 * 1e39},
                {1, 1, {1e20, -1e19}, -INFINITY},
                {448, 1, {1e-21, 1e-21}, 448 * 448 * 1e-42},
                {448, 1, {1e38, 1e-38}, 448 * 448},
                {0x1p-6, 1, {1e-38, 1e38}, 0x1p-12},
                {448, 1, {1e38, 0}, 0},
                {2, 1e-30, {1e30, 1e30}, 4e30},
                {2, 1e30, {1e30, 1e-30}, 4e30},
                {2, 1e30, {1e-30, 1e-30}, 4e-30},
                {0, 1e30, {1e30, 1e30}, 0}};
    for (int kinds = 0; kinds < 8; kinds++)
        for (size_t i = 0; i < COUNT_OF(rows); i++)
            expect((Case){kinds & 4 ? HEDDLE_BF16 : HEDDLE_F8, .a = rows[i].a, .b = rows[i].a,
                          .alpha = rows[i].alpha,
                          .kinds = {kinds & 1 ? HEDDLE_SCALE_VECTOR : HEDDLE_SCALE_SCALAR,
                                    kinds & 2 ? HEDDLE_SCALE_VECTOR : HEDDLE_SCALE_SCALAR},
                          .scales = {rows[i].scales[0], rows[i].scales[1]},
                          .expected = rows[i].expected, .tolerance = 1e-6});
    expect((Case){HEDDLE_BF16, .a = 0x1p100, .b = 1, .scales = {1e10, 1e-20},
                  .kinds = {HEDDLE_SCALE_VECTOR, HEDDLE_SCALE_VECTOR}, .expected = 0x1p100 * 1e-10,
                  .tolerance = 1e-6});
    expect((Case){HEDDLE_BF16, .beta = 1e20, .scale_c = 1e20, .c = 1e-10, .expected = 1e30,
                  .tolerance = 1e-6});
    expect((Case){HEDDLE_BF16, .beta = 1e20, .scale_c = 1e20, .expected = 0});
    expect((Case){HEDDLE_F64, HEDDLE_F64, .a = 1e-200, .b = 1, .alpha = 1e300,
                  .kinds = {HEDDLE_SCALE_SCALAR}, .scales = {0x1p100}, .expected = 0x1p100 * 1e100,
                  .tolerance = 1e-15});
}

Test(extremes, activations_reach_their_limits) {
    const HeddleActivation activations[] = {HEDDLE_GELU, HEDDLE_SWISH, HEDDLE_SIGMOID};
    for (int wide = 0; wide < 2; wide++) {
        double huge = wide ? 1e308 : 0x1p127;
        const double inputs[] = {-INFINITY, -huge, -1e4, 0x1p20, huge, INFINITY, NAN};
        for (size_t i = 0; i < COUNT_OF(activations) * COUNT_OF(inputs); i++) {
            HeddleActivation activation = activations[i / COUNT_OF(inputs)];
            double x = inputs[i % COUNT_OF(inputs)];
            double limit = x < 0 ? 0 : x > 0 && activation == HEDDLE_SIGMOID ? 1 : x;
            expect((Case){wide ? HEDDLE_F64 : HEDDLE_BF16, wide ? HEDDLE_F64 : HEDDLE_F32, .a = x,
                          .b = 1, .activation = activation, .expected = limit});
        }
    }
}

static double exact_step(HeddleStepKind kind, double x, double y) {
    switch (kind) {
    case HEDDLE_STEP_DIVIDE: return x / y;
    case HEDDLE_STEP_EXP: return exp(x);
    case HEDDLE_STEP_LOG: return log(x);
    case HEDDLE_STEP_SQRT: return sqrt(x);
    case HEDDLE_STEP_TANH: return tanh(x);
    default: return 1 / (1 + exp(-x));
    }
}

static double ulps_off(double result, double exact) {
    if (isnan(exact) || isnan(result))
        return isnan(exact) && isnan(result) ? 0 : INFINITY;
    if (isinf((float)exact) || isinf(result))
        return (float)exact == result ? 0 : INFINITY;
    return fabs(result - exact) / ldexp(1, MAX(ilogb(fmax(fabs(exact), FLT_MIN)), -126) - 23);
}

/* The special values, then in turn any bits, and numbers near 1 and up to where exp overflows. */
static double draw_float(Random *random, int number) {
    static const float special[] = {0,     -0.0F,  INFINITY, -INFINITY, NAN,     FLT_MAX,
                                    1e38F, 1e-38F, 1e-45F,   -1e-40F,   FLT_MIN, 1};
    if (number < (int)COUNT_OF(special))
        return special[number];
    if (number % 3 == 0)
        return number_decode(HEDDLE_F32, (uint32_t)random_bits(random));
    return (float)((random_fraction(random) * 2 - 1) * (number % 3 == 1 ? 2.5 : 105));
}

static void expect_step_on(TestDevice *device, HeddleStepKind kind) {
    enum { COUNT = 1 << 15, SPECIAL = 12, STATED_ULPS = 4 };
    static double x[COUNT], y[COUNT], results[COUNT];
    Random random = {kind};
    for (int i = 0; i < COUNT; i++) {
        bool is_pair = i < SPECIAL * SPECIAL;
        x[i] = draw_float(&random, is_pair ? i % SPECIAL : i);
        y[i] = draw_float(&random, is_pair ? i / SPECIAL : i);
    }
    HeddleEpilogue epilogue = {0};
    int left = heddle_epilogue_input(&epilogue, HEDDLE_F32, HEDDLE_INPUT_PER_ROW);
    int right = heddle_epilogue_input(&epilogue, HEDDLE_F32, HEDDLE_INPUT_PER_ROW);
    if (kind == HEDDLE_STEP_DIVIDE)
        heddle_epilogue_binary(&epilogue, kind, left, right);
    else
        heddle_epilogue_unary(&epilogue, kind, left);
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = COUNT;
    gemm.n = 1;
    gemm.type_a = HEDDLE_BF16;
    gemm.type_d = HEDDLE_F32;
    gemm.epilogue = &epilogue;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.input[0] = upload(device, HEDDLE_F32, COUNT, x, 1);
    operands.input[1] = upload(device, HEDDLE_F32, COUNT, y, 1);
    run(device, gemm, operands, results);
    double worst = 0;
    for (int i = 0; i < COUNT; i++) {
        double exact = exact_step(kind, x[i], y[i]), ulps = ulps_off(results[i], exact);
        cr_assert_leq(ulps, STATED_ULPS, "%s, step %d of %.9g and %.9g: %.9g, not %.9g",
                      device->name, kind, x[i], y[i], results[i], exact);
        worst = fmax(worst, ulps);
    }
    cr_log_info("%s, step %d: at worst %.2f ULP", device->name, kind, worst);
}

Test(extremes, epilogue_steps_keep_their_accuracy_over_the_whole_range) {
    const HeddleStepKind kinds[] = {HEDDLE_STEP_DIVIDE, HEDDLE_STEP_EXP,  HEDDLE_STEP_LOG,
                                    HEDDLE_STEP_SQRT,   HEDDLE_STEP_TANH, HEDDLE_STEP_SIGMOID};
    EACH_DEVICE (device)
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            expect_step_on(device, kinds[i]);
}
