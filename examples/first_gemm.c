/* D = A B in f32. Usage: first_gemm [DEVICE], such as "hip"; the default is the emulator. */
#include <heddle/heddle.h>

#include <stdio.h>
#include <stdlib.h>

static void check(HeddleStatus status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(1);
    }
}

int main(int argc, char **argv) {
    /* Column-major: A is 2 x 3, and B is 3 x 2. */
    const float a[] = {1, 4, 2, 5, 3, 6}, b[] = {7, 9, 11, 8, 10, 12};
    float d[4];

    HeddleContext *context;
    void *device_a, *device_b, *device_d;
    check(heddle_context_create(argc > 1 ? argv[1] : "emu", NULL, &context));
    check(heddle_allocate(context, sizeof a, &device_a));
    check(heddle_allocate(context, sizeof b, &device_b));
    check(heddle_allocate(context, sizeof d, &device_d));
    check(heddle_upload(context, device_a, a, sizeof a));
    check(heddle_upload(context, device_b, b, sizeof b));

    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = 2, gemm.n = 2, gemm.k = 3;
    gemm.type_a = gemm.type_d = HEDDLE_F32;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = device_a, operands.b = device_b, operands.d = device_d;
    /* Without a workspace, a problem of few results and a long k can be ten times slower. */
    gemm.workspace_bytes = 64 << 20;
    check(heddle_allocate(context, gemm.workspace_bytes, &operands.workspace));
    check(heddle_gemm(context, &gemm, &operands, NULL));

    check(heddle_download(context, d, device_d, sizeof d));
    printf("%g %g\n%g %g\n", d[0], d[2], d[1], d[3]);
    heddle_free(context, device_a);
    heddle_free(context, device_b);
    heddle_free(context, device_d);
    heddle_free(context, operands.workspace);
    heddle_context_destroy(context);
    return !(d[0] == 58 && d[1] == 139 && d[2] == 64 && d[3] == 154);
}
