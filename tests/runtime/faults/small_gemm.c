#include "tests/runtime/faults/small_gemm.h"

#include "support/status.h"

enum { SIDE = 32, DEPTH = 128, BF16_ONE = 0x3f80, WORKSPACE_BYTES = 1 << 16 };

static HeddleStatus provide(HeddleContext *context, void **memory, const void *from, size_t bytes) {
    if (!*memory)
        TRY(heddle_allocate(context, bytes, memory));
    return heddle_upload(context, *memory, from, bytes);
}

static HeddleStatus multiply(SmallGemm *gemm) {
    HeddleGemm problem = HEDDLE_GEMM_INIT;
    problem.m = problem.n = SIDE;
    problem.k = DEPTH;
    problem.type_a = HEDDLE_BF16;
    problem.type_d = HEDDLE_F32;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = gemm->a;
    operands.b = gemm->b;
    operands.d = gemm->d;
    if (gemm->split_k <= 1)
        return heddle_gemm(gemm->context, &problem, &operands, NULL);

    HeddleConfig config = HEDDLE_CONFIG_INIT;
    config.split_k = gemm->split_k;
    problem.workspace_bytes = WORKSPACE_BYTES;
    if (!gemm->workspace)
        TRY(heddle_allocate(gemm->context, WORKSPACE_BYTES, &gemm->workspace));
    if (!gemm->kernel)
        TRY(heddle_prepare(gemm->context, &problem, &config, &gemm->kernel));
    operands.workspace = gemm->workspace;
    return heddle_launch(gemm->kernel, &operands, NULL);
}

HeddleStatus small_gemm_run(SmallGemm *gemm) {
    uint16_t ones[SIDE * DEPTH];
    float d[SIDE * SIDE] = {0};
    for (int i = 0; i < SIDE * DEPTH; i++)
        ones[i] = BF16_ONE;
    if (!gemm->context)
        TRY(heddle_context_create(gemm->device, &gemm->options, &gemm->context));
    TRY(provide(gemm->context, &gemm->a, ones, sizeof ones));
    TRY(provide(gemm->context, &gemm->b, ones, sizeof ones));
    TRY(provide(gemm->context, &gemm->d, d, sizeof d));
    TRY(multiply(gemm));
    TRY(heddle_synchronize(gemm->context, NULL));
    TRY(heddle_download(gemm->context, d, gemm->d, sizeof d));
    for (int i = 0; i < SIDE * SIDE; i++)
        if (d[i] != DEPTH)
            return fail(HEDDLE_FINDING, "element %d is %g, not %d", i, d[i], DEPTH);
    return HEDDLE_OK;
}

void small_gemm_close(SmallGemm *gemm) {
    if (!gemm->context)
        return;
    heddle_release(gemm->kernel);
    heddle_free(gemm->context, gemm->a);
    heddle_free(gemm->context, gemm->b);
    heddle_free(gemm->context, gemm->d);
    heddle_free(gemm->context, gemm->workspace);
    heddle_context_destroy(gemm->context);
}
