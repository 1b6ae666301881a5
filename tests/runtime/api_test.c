/* The public calls, as a program uses them. */
#include "codegen/amdgpu/object/assemble.h"
#include "tests/codegen/fill_kernel.h"
#include "tests/runtime/cache/temporary_folder.h"
#include "tests/runtime/devices/load_fake_hip.h"
#include "tests/runtime/ones.h"
#include "tests/runtime/requests.h"

static HeddleContext *context;

static void start(void) {
    context = emulator_context();
}

static void end(void) {
    heddle_context_destroy(context);
}

TestSuite(api, .init = start, .fini = end);

Test(api, a_device_is_named_and_never_replaced) {
    HeddleContext *other = context;
    cr_expect_eq(heddle_context_create("hip:4096", NULL, &other), HEDDLE_NO_DEVICE);
    cr_expect_null(other);
    expect_failure(heddle_context_create("auto", NULL, &other), "unknown device 'auto'");
    expect_failure(heddle_context_create("emu:-1", NULL, &other), "unknown device");
    expect_failure(heddle_context_create(NULL, NULL, &other), "NULL");
}

Test(api, null_arguments_are_errors) {
    HeddleGemm gemm = plain_gemm(8, 8, 8);
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    HeddleKernel *kernel;
    expect_failure(heddle_gemm(NULL, &gemm, &operands, NULL), "NULL");
    expect_failure(heddle_gemm(context, NULL, &operands, NULL), "HeddleGemm is NULL");
    expect_failure(heddle_gemm(context, &gemm, NULL, NULL), "HeddleOperands is NULL");
    expect_failure(heddle_gemm(context, &gemm, &operands, NULL), "operand a");
    expect_failure(heddle_select(context, NULL, NULL, NULL), "NULL");
    expect_failure(heddle_prepare(context, NULL, NULL, &kernel), "NULL");
    expect_failure(heddle_launch(NULL, &operands, NULL), "NULL");
    expect_failure(heddle_warm_up(context, NULL, 1), "NULL");
    cr_expect_eq(statistics_of(context).kernels_compiled, 0);
}

Test(api, one_call_takes_its_alignment_from_the_pointers) {
    HeddleGemm gemm = plain_gemm(16, 8, 24);
    Ones ones;
    assert_ok(ones_create(&ones, context));
    assert_ok(heddle_gemm(context, &gemm, &ones.operands, NULL));
    cr_expect(ones_gave(&ones, &gemm, 24));

    HeddleKernel *kernel;
    assert_ok(heddle_prepare(context, &gemm, NULL, &kernel));
    ones.operands.a = (const uint16_t *)ones.operands.a + 1;
    expect_failure(heddle_launch(kernel, &ones.operands, NULL), "multiple of 16");
    gemm.k = 23;
    assert_ok(heddle_gemm(context, &gemm, &ones.operands, NULL));
    cr_expect(ones_gave(&ones, &gemm, 23));
    ones.operands.a = (const char *)ones.operands.a + 1;
    expect_failure(heddle_gemm(context, &gemm, &ones.operands, NULL), "multiple of 2");
    heddle_release(kernel);
    ones_destroy(&ones);
}

Test(api, workspace_is_used_only_where_it_is_given) {
    HeddleGemm gemm = plain_gemm(4, 4, 2048);
    gemm.workspace_bytes = 1 << 20;
    HeddleConfig split = HEDDLE_CONFIG_INIT;
    split.split_k = 4;
    HeddleKernel *kernel;
    Ones ones;
    assert_ok(ones_create(&ones, context));
    assert_ok(heddle_prepare(context, &gemm, &split, &kernel));
    expect_failure(heddle_launch(kernel, &ones.operands, NULL), "workspace");
    assert_ok(heddle_gemm(context, &gemm, &ones.operands, NULL));
    cr_expect(ones_gave(&ones, &gemm, 2048));

    assert_ok(heddle_allocate(context, heddle_workspace_bytes(kernel), &ones.operands.workspace));
    assert_ok(heddle_launch(kernel, &ones.operands, NULL));
    cr_expect(ones_gave(&ones, &gemm, 2048));
    heddle_free(context, ones.operands.workspace);
    heddle_release(kernel);
    ones_destroy(&ones);
}

Test(api, alpha_and_beta_may_change_between_launches) {
    HeddleGemm gemm = plain_gemm(8, 8, 8);
    gemm.alpha = 2;
    HeddleKernel *kernel;
    Ones ones;
    assert_ok(ones_create(&ones, context));
    assert_ok(heddle_prepare(context, &gemm, NULL, &kernel));
    for (int alpha = 1; alpha <= 3; alpha++) {
        assert_ok(heddle_launch_scaled(kernel, alpha, 0, &ones.operands, NULL));
        cr_expect(ones_gave(&ones, &gemm, 8.0F * alpha));
    }
    expect_failure(heddle_launch_scaled(kernel, 2, 1, &ones.operands, NULL), "another kernel");
    heddle_release(kernel);
    gemm.alpha = 1;
    assert_ok(heddle_prepare(context, &gemm, NULL, &kernel));
    expect_failure(heddle_launch_scaled(kernel, 2, 0, &ones.operands, NULL), "another kernel");
    heddle_release(kernel);
    ones_destroy(&ones);
}

Test(api, spelling_out_defaults_selects_nothing_anew) {
    HeddleGemm gemm = plain_gemm(64, 32, 16);
    gemm.batch = 2;
    assert_ok(heddle_select(context, &gemm, NULL, NULL));
    gemm.lda = 64, gemm.stride_a = 1024, gemm.type_c = HEDDLE_F32;
    assert_ok(heddle_select(context, &gemm, NULL, NULL));
    cr_expect_eq(statistics_of(context).selections_made, 1);
    gemm.stride_a++;
    assert_ok(heddle_select(context, &gemm, NULL, NULL));
    cr_expect_eq(statistics_of(context).selections_made, 2);
    cr_expect_eq(statistics_of(context).kernels_compiled, 0);
}

Test(api, an_override_beats_what_was_cached) {
    HeddleGemm gemm = plain_gemm(512, 512, 512), other = plain_gemm(512, 512, 256);
    HeddleSelection selection = HEDDLE_SELECTION_INIT;
    HeddleConfig pinned = HEDDLE_CONFIG_INIT, config = HEDDLE_CONFIG_INIT;
    assert_ok(heddle_select(context, &gemm, &selection, NULL));
    cr_expect_eq(selection.source, HEDDLE_FROM_MODEL);
    pinned.tile_n = 128;
    for (pinned.tile_m = 64; pinned.tile_m <= 128; pinned.tile_m *= 2) {
        assert_ok(heddle_override(context, &gemm, &pinned));
        cr_expect_neq(heddle_override(context, &gemm, NULL), HEDDLE_OK);
        assert_ok(heddle_select(context, &gemm, &selection, &config));
        cr_expect(selection.source == HEDDLE_FROM_OVERRIDE && config.tile_m == pinned.tile_m);
    }
    assert_ok(heddle_select(context, &other, &selection, NULL));
    cr_expect_eq(selection.source, HEDDLE_FROM_MODEL);
}

Test(api, warm_up_lets_a_server_run_without_compiling) {
    HeddleGemm gemms[] = {plain_gemm(8, 8, 8), plain_gemm(8, 8, -8), plain_gemm(8, 8, 8),
                          plain_gemm(8, 8, 8)};
    gemms[3].trans_a = true;
    Ones ones;
    assert_ok(ones_create(&ones, context));
    heddle_allow_compiling(context, false);
    cr_expect_eq(heddle_gemm(context, &gemms[3], &ones.operands, NULL), HEDDLE_NOT_COMPILED);
    expect_failure(heddle_warm_up(context, gemms, 4), "problem 1: k is -8");
    cr_expect_eq(statistics_of(context).kernels_compiled, 2);
    assert_ok(heddle_gemm(context, &gemms[3], &ones.operands, NULL));
    cr_expect(ones_gave(&ones, &gemms[3], 8));
    ones_destroy(&ones);
}

Test(api, a_later_context_starts_from_the_disk, .init = make_temporary_folder,
     .fini = remove_temporary_folder) {
    HeddleGemm gemm = plain_gemm(8, 8, 8);
    for (uint64_t later = 0; later < 2; later++) {
        HeddleContext *own = context_with("emu", (HeddleOptions){.cache_folder = temporary_folder});
        Ones ones;
        assert_ok(ones_create(&ones, own));
        assert_ok(heddle_gemm(own, &gemm, &ones.operands, NULL));
        cr_expect(ones_gave(&ones, &gemm, 8));
        cr_expect_eq(statistics_of(own).kernels_compiled, 1 - later);
        cr_expect_eq(statistics_of(own).kernels_read_from_disk, later);
        ones_destroy(&ones);
        heddle_context_destroy(own);
    }
}

Test(api, a_code_object_of_ones_own) {
    void *object, *out;
    size_t size;
    HeddleModule *module;
    uint32_t values[128];
    assert_ok(amdgpu_assemble("gfx950", FILL_KERNEL, strlen(FILL_KERNEL), &object, &size));
    expect_failure(heddle_module_load(context, object, size, "spill", &module), "spill");
    assert_ok(heddle_module_load(context, object, size, "fill", &module));
    free(object);
    assert_ok(heddle_allocate(context, sizeof values, &out));
    FillArguments arguments = {out, 1000, 0};
    assert_ok(heddle_module_launch(module, (uint32_t[]){2, 1, 1}, 64, &arguments, sizeof arguments,
                                   NULL));
    assert_ok(heddle_download(context, values, out, sizeof values));
    cr_expect_eq(values[127], 1127);
    heddle_module_release(module);
    heddle_free(context, out);
}

Test(on_hip, pending_and_captured_launches_outlive_their_kernels) {
    FakeHip *hip = dlsym(load_fake_hip(7), "fake_hip");
    HeddleContext *gpu = context_with("hip", (HeddleOptions){.max_kernels = 1});
    HeddleGemm captured = plain_gemm(8, 8, 8), pending = plain_gemm(8, 8, 16);
    captured.trans_a = true;
    void *stream = hip->create_stream();
    HeddleKernel *kernel;
    Ones ones;
    assert_ok(ones_create(&ones, gpu));
    assert_ok(heddle_prepare(gpu, &captured, NULL, &kernel));
    int waits = hip->waits, allocations = hip->allocations;
    hip->begin_capture(stream);
    assert_ok(heddle_launch(kernel, &ones.operands, stream));
    hip->end_capture(stream);
    cr_expect(hip->waits == waits && hip->allocations == allocations);
    heddle_release(kernel);

    assert_ok(heddle_gemm(gpu, &pending, &ones.operands, stream));
    pending.trans_b = true;
    assert_ok(heddle_warm_up(gpu, &pending, 1));
    cr_expect(hip->kernels_run == 0 && statistics_of(gpu).kernels_loaded == 1);
    assert_ok(heddle_synchronize(gpu, stream));
    cr_expect(ones_gave(&ones, &pending, 16));
    cr_expect(hip->replay(stream) && ones_gave(&ones, &captured, 8));
    ones_destroy(&ones);
    heddle_context_destroy(gpu);
    expect_nothing_left(hip);
}
