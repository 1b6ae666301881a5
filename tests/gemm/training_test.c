/* What docs/training.md and docs/api.md state of training's epilogues and of other layouts, worked
 * out by hand, on every device that is there. The differential test covers the rest. */
#include "support/integers.h"
#include "tests/devices.h"
#include "tests/runtime/requests.h"

#include <math.h>

TestSuite(training, .init = open_devices, .fini = close_devices);

enum { WORKSPACE_BYTES = 1 << 16 };

#define VALUES(...) ((const double[]){__VA_ARGS__})
#define F32S(...) upload(device, HEDDLE_F32, COUNT_OF(VALUES(__VA_ARGS__)), VALUES(__VA_ARGS__), 1)
#define EXPECT_F32S(memory, ...) \
    expect_values(device, #memory, memory, VALUES(__VA_ARGS__), COUNT_OF(VALUES(__VA_ARGS__)))

static void expect_values(TestDevice *device, const char *name, const void *memory,
                          const double *expected, int count) {
    double values[16];
    download(device, HEDDLE_F32, count, memory, values);
    for (int i = 0; i < count; i++)
        cr_expect(values[i] == expected[i] || (isnan(values[i]) && isnan(expected[i])),
                  "%s: element %d of %s is %g, not %g", device->name, i, name, values[i],
                  expected[i]);
}

static void *dirty(TestDevice *device, int64_t count) {
    return upload(device, HEDDLE_F32, count, VALUES(NAN), 0);
}

static HeddleGemm two_by_three(void) {
    HeddleGemm gemm = plain_gemm(2, 3, 2);
    gemm.type_a = HEDDLE_F32;
    return gemm;
}

/* | 1 3 |   | 1 0 -2 |   | 1 3 -17 |
 * | 2 4 | x | 0 1 -5 | = | 2 4 -24 | */
static HeddleOperands its_operands(TestDevice *device) {
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = F32S(1, 2, 3, 4);
    operands.b = F32S(1, 0, 0, 1, -2, -5);
    operands.d = dirty(device, 6);
    return operands;
}

Test(training, aux_is_before_the_activation_and_amax_between_it_and_the_scale) {
    HeddleGemm gemm = two_by_three();
    gemm.bias_type = gemm.aux_type = HEDDLE_F32, gemm.ld_aux = 3;
    gemm.activation = HEDDLE_RELU, gemm.amax = gemm.scale_d = true;
    EACH_DEVICE (device) {
        HeddleOperands operands = its_operands(device);
        operands.bias = F32S(10, -3), operands.scale_d = F32S(2);
        operands.aux = dirty(device, 8), operands.amax = F32S(1e30);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.aux, 11, -1, NAN, 13, 1, NAN, -7, -27);
        EXPECT_F32S(operands.d, 22, 0, 26, 2, 0, 0);
        EXPECT_F32S(operands.amax, 13);
        free_allocations(device);
    }
}

Test(training, amax_is_a_magnitude_or_nan) {
    HeddleGemm gemm = two_by_three();
    gemm.amax = true;
    EACH_DEVICE (device) {
        HeddleOperands operands = its_operands(device);
        operands.amax = dirty(device, 1);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.amax, 24);
        operands.b = F32S(1, 0, -NAN, 1, INFINITY, 1);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.amax, NAN);
        free_allocations(device);
    }
}

Test(training, the_bias_gradient_of_d_follows_the_derivative) {
    HeddleGemm gemm = two_by_three();
    gemm.activation = HEDDLE_RELU, gemm.gradient = true;
    gemm.aux_type = gemm.bias_gradient_type = HEDDLE_F32, gemm.workspace_bytes = WORKSPACE_BYTES;
    EACH_DEVICE (device) {
        HeddleOperands operands = its_operands(device);
        operands.aux = F32S(1, 0, -1, 1e-9, 5, 5), operands.bias_gradient = dirty(device, 2);
        expect_failure(heddle_gemm(device->context, &gemm, &operands, NULL), "workspace");
        operands.workspace = dirty(device, WORKSPACE_BYTES / 4);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.d, 1, 0, 0, 4, -17, -24);
        EXPECT_F32S(operands.bias_gradient, -16, -20);
        free_allocations(device);
    }
}

Test(training, bias_gradients_of_a_and_b_ignore_alpha) {
    HeddleGemm gemm = two_by_three();
    gemm.alpha = 3, gemm.bias_gradient_type = HEDDLE_F32;
    EACH_DEVICE (device) {
        HeddleOperands operands = its_operands(device);
        operands.bias_gradient = dirty(device, 3);
        gemm.bias_source = HEDDLE_BIAS_SOURCE_A;
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.bias_gradient, 4, 6, NAN);
        gemm.bias_source = HEDDLE_BIAS_SOURCE_B;
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.bias_gradient, 1, 1, -7);
        EXPECT_F32S(operands.d, 3, 6, 9, 12, -51, -72);
        free_allocations(device);
    }
}

Test(training, a_zero_on_the_device_leaves_its_term_out) {
    HeddleGemm gemm = two_by_three();
    gemm.device_alpha = gemm.device_beta = true;
    EACH_DEVICE (device) {
        HeddleOperands operands = its_operands(device);
        operands.c = dirty(device, 6), operands.alpha = F32S(2), operands.beta = F32S(0);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.d, 2, 4, 6, 8, -34, -48);
        operands.a = operands.c, operands.c = operands.d;
        operands.alpha = operands.beta, operands.beta = F32S(0.5);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.d, 1, 2, 3, 4, -17, -24);
        free_allocations(device);
    }
}

Test(training, row_major_keeps_the_meaning_of_rows) {
    HeddleGemm gemm = two_by_three();
    gemm.row_major = gemm.alpha_vector = true;
    gemm.bias_type = gemm.bias_gradient_type = HEDDLE_F32, gemm.bias_source = HEDDLE_BIAS_SOURCE_A;
    EACH_DEVICE (device) {
        HeddleOperands operands = HEDDLE_OPERANDS_INIT;
        operands.a = F32S(1, 3, 2, 4), operands.b = F32S(1, 0, -2, 0, 1, -5);
        operands.alpha_vector = F32S(1, 2), operands.bias = F32S(100, 200);
        operands.d = dirty(device, 6), operands.bias_gradient = dirty(device, 2);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(operands.d, 101, 103, 83, 204, 208, 152);
        EXPECT_F32S(operands.bias_gradient, 4, 6);
        free_allocations(device);
    }
}

static void *array_of(TestDevice *device, const void *first, const void *second) {
    const void *pointers[] = {first, second};
    void *array = allocate(device, sizeof pointers);
    assert_ok(heddle_upload(device->context, array, (const void *)pointers, sizeof pointers));
    return array;
}

Test(training, arrays_of_pointers_reach_separate_allocations) {
    HeddleGemm gemm = two_by_three();
    gemm.batch = 2, gemm.pointer_arrays = true;
    EACH_DEVICE (device) {
        HeddleOperands one = its_operands(device), operands = HEDDLE_OPERANDS_INIT;
        const float *unaligned = (const float *)F32S(NAN, 0, 1, 1, 0) + 1;
        void *other_d = dirty(device, 6);
        operands.a = array_of(device, unaligned, one.a);
        operands.b = array_of(device, one.b, one.b);
        operands.d = array_of(device, other_d, one.d);
        assert_ok(heddle_gemm(device->context, &gemm, &operands, NULL));
        EXPECT_F32S(other_d, 0, 1, 1, 0, -5, -2);
        EXPECT_F32S(one.d, 1, 2, 3, 4, -17, -24);
        free_allocations(device);
    }
}

#define EXPECT_REFUSED(words, ...)                                                \
    do {                                                                          \
        HeddleGemm gemm = plain_gemm(64, 64, 64);                                 \
        __VA_ARGS__;                                                              \
        expect_failure(heddle_select(device->context, &gemm, NULL, NULL), words); \
    } while (0)

Test(training, what_cannot_go_together_is_refused_by_name) {
    EACH_DEVICE (device) {
        EXPECT_REFUSED("no activation", gemm.gradient = true, gemm.aux_type = HEDDLE_F32);
        EXPECT_REFUSED("aux_type", gemm.gradient = true, gemm.activation = HEDDLE_GELU);
        EXPECT_REFUSED("no scatter", gemm.amax = true, gemm.scattered_columns = 64);
        EXPECT_REFUSED("no gate", gemm.bias_gradient_type = HEDDLE_F32,
                       gemm.gate = HEDDLE_GATE_SILU);
        EXPECT_REFUSED("no gate", gemm.pointer_arrays = true, gemm.gate = HEDDLE_GATE_SILU);
        EXPECT_REFUSED("row-major", gemm.row_major = gemm.batch_invariant = true);
    }
}
