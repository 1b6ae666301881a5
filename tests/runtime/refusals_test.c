/* Calls that would leave a wrong D, beside the similar ones that are right. */
#include "codegen/amdgpu/object/assemble.h"
#include "heddle/graph.h"
#include "runtime/devices/code_object.h"
#include "support/integers.h"
#include "tests/codegen/fill_kernel.h"
#include "tests/runtime/devices/load_fake_hip.h"
#include "tests/runtime/requests.h"

#include <math.h>

enum { SIDE = 16, DEPTH = 256, PART = SIDE * DEPTH, PARTS = 5, FLOATS = PARTS * PART };

static HeddleContext *contexts[2];

static void start(void) {
    load_fake_hip(7);
    contexts[0] = emulator_context();
    contexts[1] = context_with("hip", (HeddleOptions){0});
}

static void end(void) {
    for (size_t i = 0; i < COUNT_OF(contexts); i++)
        heddle_context_destroy(contexts[i]);
}

TestSuite(refusals, .init = start, .fini = end);

/* An f32 GEMM in one allocation of ones, in which A, B, D, the workspace and a spare have a part
 * each. */
typedef struct {
    HeddleGemm gemm;
    HeddleOperands operands;
    float *a, *b, *d, *workspace, *spare;
} Call;

static Call usual_call(HeddleContext *context) {
    float *memory;
    assert_ok(heddle_allocate(context, FLOATS * sizeof(float), (void **)&memory));
    Call call = {plain_gemm(SIDE, SIDE, DEPTH),
                 HEDDLE_OPERANDS_INIT,
                 memory,
                 memory + PART,
                 memory + 2 * PART,
                 memory + 3 * PART,
                 memory + 4 * PART};
    call.gemm.type_a = HEDDLE_F32;
    call.operands.a = call.a, call.operands.b = call.b, call.operands.d = call.d;
    return call;
}

enum { GEMM, LAUNCH, LAUNCH_SCALED, ENTRY_POINTS };

static HeddleStatus make_call(HeddleContext *context, const Call *call, int entry_point) {
    if (entry_point == GEMM)
        return heddle_gemm(context, &call->gemm, &call->operands, NULL);
    HeddleKernel *kernel;
    HeddleStatus status = heddle_prepare(context, &call->gemm, NULL, &kernel);
    if (status == HEDDLE_OK && entry_point == LAUNCH)
        status = heddle_launch(kernel, &call->operands, NULL);
    else if (status == HEDDLE_OK)
        status =
            heddle_launch_scaled(kernel, call->gemm.alpha, call->gemm.beta, &call->operands, NULL);
    heddle_release(kernel);
    return status;
}

/* With `words`, the call is refused and writes nothing; without, it leaves `result` all over D. */
static void expect_outcome(HeddleContext *context, const Call *call, const char *words,
                           float result) {
    static float ones[FLOATS], after[FLOATS];
    for (size_t i = 0; i < FLOATS; i++)
        ones[i] = 1;
    if (call->gemm.workspace_bytes) {
        HeddleConfig split = {sizeof split, SIDE, SIDE, 16, .split_k = 2};
        assert_ok(heddle_override(context, &call->gemm, &split));
    }
    for (int entry_point = 0; entry_point < ENTRY_POINTS; entry_point++) {
        assert_ok(heddle_upload(context, call->a, ones, sizeof ones));
        if (words)
            expect_failure(make_call(context, call, entry_point), words);
        else
            assert_ok(make_call(context, call, entry_point));
        assert_ok(heddle_download(context, after, call->a, sizeof after));
        const float *d = after + ((float *)call->operands.d - call->a);
        int64_t ldd = call->gemm.ldd ? call->gemm.ldd : SIDE, wrong = 0;
        for (int i = 0; i < SIDE * SIDE && !words; i++)
            wrong += d[i % SIDE + i / SIDE * ldd] != result;
        for (size_t i = 0; i < FLOATS && words; i++)
            wrong += after[i] != 1;
        cr_expect_eq(wrong, 0);
    }
    heddle_free(context, call->a);
}

#define EXPECT(words, result, ...)                                   \
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {                \
        Call call = usual_call(contexts[i]);                         \
        HeddleGemm *gemm __attribute__((unused)) = &call.gemm;       \
        HeddleOperands *to __attribute__((unused)) = &call.operands; \
        __VA_ARGS__;                                                 \
        expect_outcome(contexts[i], &call, words, result);           \
    }
#define REFUSED(words, ...) EXPECT(words, 0, __VA_ARGS__)
#define GIVES(result, ...) EXPECT(NULL, result, __VA_ARGS__)

static HeddleEpilogue plus_input(HeddleInputShape shape) {
    HeddleEpilogue epilogue = {0};
    int x = heddle_epilogue_result(&epilogue);
    heddle_epilogue_binary(&epilogue, HEDDLE_STEP_ADD, x,
                           heddle_epilogue_input(&epilogue, HEDDLE_F32, shape));
    return epilogue;
}

Test(refusals, a_clamp_needs_its_bounds){
    REFUSED("bounds are not set", gemm->activation = HEDDLE_CLAMP)
        REFUSED("from 2 to 0", gemm->activation = HEDDLE_CLAMP, gemm->activation_arg[0] = 2)
            GIVES(6, gemm->activation = HEDDLE_CLAMP, gemm->activation_arg[1] = 6)
                GIVES(0, gemm->activation = HEDDLE_CLAMP, gemm->activation_arg[0] = -6)}

Test(refusals, alpha_and_beta_must_fit_the_type_that_applies_them) {
    Call call = usual_call(contexts[0]);
    call.gemm.alpha = call.gemm.beta = 2;
    call.operands.c = call.spare;
    HeddleKernel *kernel;
    assert_ok(heddle_prepare(contexts[0], &call.gemm, NULL, &kernel));
    expect_failure(heddle_launch_scaled(kernel, 2, 1e39, &call.operands, NULL), "beta is 1e+39");
    heddle_release(kernel);
    heddle_free(contexts[0], call.a);
    REFUSED("alpha is 1e+39", gemm->alpha = 1e39)
    REFUSED("beta is -1e+300", gemm->beta = -1e300, to->c = call.spare)
    GIVES(0x1p127F, gemm->alpha = 0x1p127 / DEPTH)
    GIVES(INFINITY, gemm->alpha = INFINITY)
}

Test(refusals, a_pointer_needs_its_field) {
    HeddleEpilogue epilogue = plus_input(HEDDLE_INPUT_SCALAR);
    REFUSED("bias_type is not set", to->bias = call.spare)
    REFUSED("bias_type is not set", to->bias = call.spare, gemm->alpha = 0)
    REFUSED("scale_a is not set", to->scale_a = call.spare)
    REFUSED("scale_b is not set", to->scale_b = call.spare)
    REFUSED("scale_c is not set", to->scale_c = to->c = call.spare, gemm->beta = 1)
    REFUSED("scale_d is not set", to->scale_d = call.spare)
    REFUSED("input0 would be ignored", to->input[0] = call.spare)
    REFUSED("input1 would be ignored", gemm->epilogue = &epilogue,
            to->input[0] = to->input[1] = call.spare)
}

Test(refusals, what_alpha_or_beta_leaves_unread_may_point_anywhere){
    GIVES(DEPTH, to->c = call.d + 4, to->scale_c = call.d, gemm->scale_c = true)
        GIVES(DEPTH, to->c = call.d, gemm->ldc = 2 * SIDE)
            GIVES(0, gemm->alpha = 0, to->a = to->b = to->scale_a = call.d,
                  gemm->scale_a = HEDDLE_SCALE_VECTOR) GIVES(DEPTH, to->workspace = call.a)
                GIVES(1, gemm->m = 0, to->bias = call.spare)}

Test(refusals, d_overlaps_no_input) {
    HeddleEpilogue epilogue = plus_input(HEDDLE_INPUT_MATRIX);
    REFUSED("overlaps the operand a", to->d = call.a)
    REFUSED("overlaps the operand b", to->d = call.d - 4)
    REFUSED("overlaps the operand c", gemm->beta = 1, to->c = call.d + SIDE)
    REFUSED("overlaps the operand bias", gemm->bias_type = HEDDLE_F32,
            to->bias = call.d + SIDE * SIDE - 4)
    REFUSED("overlaps the operand scaleD", gemm->scale_d = true, to->scale_d = call.d + 77)
    REFUSED("overlaps the operand input0", gemm->epilogue = &epilogue, to->input[0] = call.d)
    REFUSED("would overlap", gemm->batch = 2, gemm->stride_d = SIDE)
    GIVES(DEPTH, to->b = call.a)
}

Test(refusals, c_is_d_only_with_one_layout){
    REFUSED("C is D, but", gemm->beta = 1, to->c = call.d, gemm->type_c = HEDDLE_F16)
        REFUSED("C is D, but", gemm->beta = 1, to->c = call.d, gemm->ldc = SIDE + 4)
            REFUSED("C is D, but", gemm->beta = 1, to->c = call.d, gemm->batch = 2,
                    gemm->stride_a = gemm->stride_b = gemm->stride_c = 0)
                GIVES(DEPTH + 1, gemm->beta = 1, to->c = call.d)
    /* Types of one width have one layout. 1.0 has these bits. */
    GIVES(DEPTH + 0x3F800000, gemm->beta = 1, to->c = call.d, gemm->type_c = HEDDLE_I32)}

Test(refusals, tensors_may_interleave){
    GIVES(DEPTH + 1, gemm->beta = 1, gemm->ldc = gemm->ldd = 2 * SIDE, to->c = call.d + SIDE)
        GIVES(DEPTH + 1, gemm->bias_type = HEDDLE_F32, gemm->ldd = 2 * SIDE,
              to->bias = call.d + SIDE)
            REFUSED("overlaps the operand c", gemm->beta = 1, gemm->ldd = 2 * SIDE,
                    gemm->ldc = 2 * SIDE + 4, to->c = call.d + SIDE)}

Test(refusals, the_workspace_overlaps_nothing){
    REFUSED("overlaps the operand a", gemm->workspace_bytes = PART, to->workspace = call.a + 64)
        REFUSED("overlaps the operand d", gemm->workspace_bytes = PART, to->workspace = call.d + 64)
            REFUSED("overlaps the operand c", gemm->workspace_bytes = PART, gemm->beta = 1,
                    to->c = call.spare, to->workspace = call.spare - 64)
    /* A program may offer more than it then provides, having asked what the kernel uses. */
    GIVES(DEPTH + 1, gemm->workspace_bytes = 1 << 30, gemm->beta = 1, to->c = call.spare,
          to->workspace = call.workspace)}

Test(refusals, a_module_gets_its_whole_argument_block) {
    void *object;
    size_t size;
    assert_ok(amdgpu_assemble("gfx950", FILL_KERNEL, strlen(FILL_KERNEL), &object, &size));
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        HeddleModule *module;
        FillArguments arguments = {0};
        const uint32_t grid[] = {1, 1, 1};
        assert_ok(heddle_module_load(contexts[i], object, size, "fill", &module));
        assert_ok(heddle_allocate(contexts[i], 256, (void **)&arguments.out));
        expect_failure(heddle_module_launch(module, grid, 64, &arguments, 15, NULL),
                       "has 15 bytes, but the kernel takes 16");
        expect_failure(heddle_module_launch(module, grid, 64, NULL, 0, NULL), "has 0 bytes");
        assert_ok(heddle_module_launch(module, grid, 64, &arguments, 16, NULL));
        heddle_module_release(module);
        heddle_free(contexts[i], arguments.out);
    }
    free(object);
}

Test(refusals, a_built_kernel_gets_all_its_waves) {
    HeddleBuilder *b;
    HeddleGraph *graph;
    HeddleCode code;
    assert_ok(
        heddle_builder_create(&(HeddleBuilderOptions){sizeof(HeddleBuilderOptions), "ones"}, &b));
    HeddleExpr side = heddle_build_integer(b, 32), one = heddle_build_float(b, HEDDLE_F32, 1);
    HeddleTensor out = {HEDDLE_F32, heddle_build_pointer_argument(b, "out", 16), {side, side}};
    HeddleTile tile = {.size = {32, 32}};
    heddle_build_store(b, &out, &tile, heddle_build_fill(b, HEDDLE_F32, tile.size, one));
    assert_ok(heddle_builder_finish(b, &graph));
    assert_ok(heddle_graph_compile(graph, &code));
    /* The object follows a header, as it does in an offload bundle. */
    char *bundle = calloc(1, 4096 + code.size);
    KernelDemands demands;
    memcpy(bundle + 4096, code.object, code.size);
    assert_ok(code_object_demands(bundle, 4096 + code.size, "ones", &demands));
    cr_expect(demands.argument_bytes == sizeof(void *) && demands.block_threads == 256);
    for (size_t i = 0; i < COUNT_OF(contexts); i++) {
        HeddleModule *module;
        assert_ok(heddle_module_load(contexts[i], code.object, code.size, "ones", &module));
        expect_failure(heddle_module_launch(module, (uint32_t[]){1, 1, 1}, 64, &(void *){NULL},
                                            code.argument_bytes, NULL),
                       "block_threads is 64, but the kernel was built for 256");
        heddle_module_release(module);
    }
    free(bundle);
    free(code.object);
    heddle_graph_destroy(graph);
}
