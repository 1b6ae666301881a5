/* Kinds of fault that GEMM libraries are known to have had. Every trial has NaN in its padding,
 * guards around D, and operands whose bounds the emulator knows to the byte. */
#include "runtime/context.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "tests/gemm/expect.h"

#include <math.h>
#include <string.h>

Test(edges, offsets_beyond_32_bits) {
    expect_exact(request_of("-r bf16_r -m 300 -n 3 -k 48 --ldd %d", (1 << 29) + 8));
    expect_exact(request_of("-r bf16_r -m 65 -n 3 -k 32 --transB T --lda %d", (1 << 30) + 8));
    expect_exact(request_of("-r bf16_r -m 65 -n 3 -k 32 --batch_count 3 --stride_d %u", 1U << 31));
}

Test(edges, no_tile_writes_outside_d) {
    enum { MOST = 1024 };
    static HeddleConfig configs[MOST];
    const Request *request = request_of("-r bf16_r -m 4096 -n 4096 -k 64 --transA T --workspace 0");
    Problem problem;
    Machine machine;
    cr_assert_eq(request_problem(request, &problem), HEDDLE_OK);
    cr_assert_eq(request_machine(request, &machine), HEDDLE_OK);
    size_t count = plan_candidates(&problem, &machine, configs, MOST), tiles = 0;
    for (size_t i = 0; i < count; i++) {
        size_t first = 0;
        while (configs[first].tile_m != configs[i].tile_m ||
               configs[first].tile_n != configs[i].tile_n)
            first++;
        tiles += first == i;
        for (const int *n = (const int[]){176, 191, 192, 193, 0}; first == i && *n; n++)
            expect_exact(request_of("-r bf16_r -m 64 -n %d -k 64 --transA T --tile %dx%d", *n,
                                    configs[i].tile_m, configs[i].tile_n));
    }
    cr_expect_geq(tiles, 8);
}

Test(edges, the_k_tail_reads_no_padding) {
    expect_exact(request_of("-r bf16_r -m 128 -n 16 -k 94 --transB T"));
    expect_exact(request_of("-r bf16_r -m 128 -n 16 -k 94 --transB T --lda 136 --ldb 24"));
    expect_exact(request_of("-r bf16_r -m 128 -n 16 -k 94 --transA T --lda 96 --ldb 96"));
}

Test(edges, odd_leading_dimensions_and_pointers) {
    expect_exact(
        request_of("-r bf16_r -m 65 -n 33 -k 93 --transA T --lda 95 --ldb 95 --alignment 2"));
}

Test(edges, columns_about_as_short_as_one_access) {
    for (const char *const *type = WORDS("f6_r", "f4_r", "f8_r"); *type; type++)
        for (int rows = 8; rows <= 36; rows += 4)
            expect_exact(
                request_of("-r %s --d_type f32_r -m %d -n %d -k 12 --transB T --tile 32x64", *type,
                           rows, rows));
}

/* B is repacked, and the last row of each of its tiles ends within a 4-byte word. */
Test(edges, repacking_keeps_the_ends_of_odd_rows) {
    expect_exact(request_of("-r bf16_r -m 1024 -n 128 -k 301 --transA T --lda 320 --cu-count 1"));
    expect_exact(
        request_of("-r bf8_r --d_type f32_r -m 1280 -n 134 -k 512 --transB T --cu-count 1"));
}

Test(edges, xf32_is_exact_on_small_integers) {
    for (const char *const *tile = WORDS("32x32", "64x64", "128x64", "128x128"); *tile; tile++)
        expect_exact(
            request_of("-r f32_r --compute_type xf32_r -m 96 -n 200 -k 64 --transB T --alpha 2 "
                       "--beta 0.5 --tile %s",
                       *tile));
}

/* No two of an operand's 128 scales are equal, yet those of one row are close enough for exact
 * sums. */
static void make_scales_differ(Trial *trial) {
    for (int is_b = 0; is_b < 2; is_b++) {
        const Image *image = &trial->images[GEMM_SCALE_A + is_b];
        for (int row = 0; row < 32; row++)
            for (int block = 0; block < 4; block++) {
                int at = image->storage.rows == 4 ? row * 4 + block : block * 32 + row;
                image_elements(image)[at] =
                    59 + 4 * (row * (is_b ? 5 : 3) % 32) + (block + row + is_b) % 4;
            }
    }
}

Test(edges, every_pair_of_mx_types_in_every_layout) {
    const char *const types[] = {"f8_r", "bf8_r", "f6_r", "bf6_r", "f4_r"};
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
        for (size_t a = 0; a < COUNT_OF(types); a++)
            for (size_t b = 0; b < COUNT_OF(types); b++)
                expect_exact_after(
                    make_scales_differ,
                    request_of("-m 32 -n 32 -k 128 %s --a_type %s --b_type %s --d_type f32_r "
                               "--scaleA 3 --scaleB 3",
                               layouts[layout], types[a], types[b]));
}

/* As callers do who have no C: they pass D. */
static void point_c_at_nan(Trial *trial) {
    Image *d = &trial->images[GEMM_D];
    memset(image_elements(d), 0xFF, storage_bytes(&d->storage));
    trial->operands.c = trial->operands.d;
}

Test(edges, what_is_multiplied_by_zero_is_not_read) {
    for (const char *const *how = WORDS("--split-k 1", "--split-k 2", "--stream-k 3"); *how;
         how++) {
        expect_exact_after(point_c_at_nan, request_of("-m 33 -n 17 -k 40 --beta 0 %s", *how));
        expect_exact(request_of("-m 33 -n 17 -k 400 --beta 0 %s", *how)); /* C is NULL */
    }
    expect_exact(request_of("-m 33 -n 17 -k 40 --alpha 0 --beta 1")); /* A and B are NULL */
    expect_exact(request_of("-m 33 -n 17 -k 0 --beta 2"));
    expect_exact(request_of("-m 33 -n 17 -k 0 --beta 2 --alpha inf"));
    expect_exact(request_of("-m 33 -n 17 -k 0 --bias_vector --activation_type relu"));
}

static void set_extreme_scales(Trial *trial) {
    element_set(HEDDLE_F32, image_elements(&trial->images[GEMM_SCALE_A]), 0, 1e17);
    element_set(HEDDLE_F32, image_elements(&trial->images[GEMM_SCALE_B]), 0, 1e-17);
}

Test(edges, extreme_scales_cancel) {
    for (int split = 1; split <= 2; split++)
        expect_right_after(
            set_extreme_scales,
            request_of("--a_type f8_r --b_type bf8_r --d_type f16_r -m 48 -n 144 -k 256 "
                       "--transA T --scaleA 1 --scaleB 1 --split-k %d",
                       split));
}

static void plant_nan_and_infinity(Trial *trial) {
    uint8_t *a = image_elements(&trial->images[GEMM_A]);
    element_set(HEDDLE_F16, a, 5, NAN);
    element_set(HEDDLE_F16, a, 40, INFINITY);
}

Test(edges, nan_and_infinity_reach_their_own_rows_only) {
    expect_exact_after(plant_nan_and_infinity,
                       request_of("-m 33 -n 17 -k 40 --activation_type relu"));
}

Test(edges, every_problem_gets_a_kernel) {
    expect_exact(request_of("-m 1 -n 1 -k 1"));
    expect_exact(request_of("-m 0 -n 5 -k 5"));
    expect_exact(request_of("-m 5 -n 0 -k 5"));
    expect_exact(request_of("-m 5 -n 5 -k 5 --batch_count 0"));
    expect_exact(
        request_of("-r f4_r --d_type bf16_r --scaleA 3 --scaleB 3 -m 100 -n 3 -k 96 --transA T"));
    expect_exact(request_of("-r bf16_r -m 2048 -n 4 -k 6144 --transA T --workspace 0"));
}

typedef struct {
    const HeddleKernel *kernel;
    Trial trial;
    HeddleStatus status;
} Stream;

static void *launch_on_own_stream(void *argument) {
    Stream *stream = argument;
    stream->status = heddle_launch(stream->kernel, &stream->trial.operands, stream);
    return NULL;
}

/* The emulator runs a launch in its caller's thread, so two threads are two streams at once. */
Test(edges, two_stream_k_launches_at_once) {
    const Request *request = request_of("-m 200 -n 100 -k 700 --tile 64x64x64 --stream-k 7");
    HeddleContext *context;
    HeddleGemm gemm;
    HeddleKernel *kernel;
    cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    cr_assert_eq(request_gemm(request, &gemm), HEDDLE_OK);
    cr_assert_eq(heddle_prepare(context, &gemm, &request->config, &kernel), HEDDLE_OK, "%s",
                 heddle_error_message());
    static Stream streams[2];
    pthread_t threads[2];
    for (size_t i = 0; i < 2; i++) {
        TrialOptions options = {.initialization = INIT_INTEGERS, .seed = i};
        streams[i].kernel = kernel;
        cr_assert_eq(trial_create(&streams[i].trial, context, &kernel->selection.problem, &options),
                     HEDDLE_OK);
        cr_assert_eq(trial_upload(&streams[i].trial, heddle_workspace_bytes(kernel)), HEDDLE_OK);
    }
    for (size_t i = 0; i < 2; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, launch_on_own_stream, &streams[i]), 0);
    for (size_t i = 0; i < 2; i++) {
        Verdict verdict;
        pthread_join(threads[i], NULL);
        cr_expect_eq(streams[i].status, HEDDLE_OK);
        cr_expect_eq(trial_check(&streams[i].trial, &verdict), HEDDLE_OK, "%s",
                     heddle_error_message());
        trial_destroy(&streams[i].trial);
    }
    heddle_release(kernel);
    heddle_context_destroy(context);
}

Test(edges, rows_shorter_than_one_access) {
    const char *const types[] = {"f4_r", "f6_r", "f8_r", "bf16_r", "f32_r"};
    for (size_t type = 0; type < COUNT_OF(types); type++)
        for (int rows = 4; rows <= 28; rows += 8)
            expect_exact(request_of("-r %s --d_type f32_r --transB T -m %d -n 18 --ldb 20 -k 264 "
                                    "--tile 64x64",
                                    types[type], rows));
}

/* Long enough to go round the ring, from every place in it. */
Test(edges, scales_copied_in_bundles) {
    for (int stages = 2; stages <= 7; stages++)
        for (int split = 1; split <= 3; split += 2)
            expect_exact(
                request_of("-r %s --d_type f32_r --transA T --scaleA 3 --scaleB 3 -m 70 -n 64 "
                           "-k %d --tile 64x48x%d --stages %d --split-k %d",
                           stages % 2 ? "f8_r" : "f4_r", 4480 + 128 * stages,
                           stages % 2 ? 128 : 256, stages, split));
}

/* On two compute units, this is large. */
Test(edges, large_misaligned_factors_are_repacked) {
    HeddleContext *context;
    cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    context->machine.cu_count = 2;
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++) {
        const Request *request =
            request_of("-r bf16_r --d_type f32_r -m 1025 -n 1027 -k 643 %s", layouts[layout]);
        HeddleGemm gemm;
        Selection selection;
        Verdict verdict;
        cr_assert_eq(request_gemm(request, &gemm), HEDDLE_OK);
        cr_assert_eq(context_select(context, &gemm, NULL, &selection), HEDDLE_OK);
        /* Stored rows along m or n are long, so little of them is wasted. */
        bool along_k = gemm.trans_a || !gemm.trans_b;
        cr_expect_eq(selection.plan.launches[0].kernel.part == PART_REPACK, along_k, "%s",
                     layouts[layout]);
        cr_expect_eq(check_request(context, request, NULL, &verdict), HEDDLE_OK, "%s",
                     heddle_error_message());
        cr_expect_eq(verdict.comparison.exact, gemm.m * gemm.n);
    }
    heddle_context_destroy(context);
}

/* For 5 rows and at most 8 blocks, which are padded to 32 and 8. */
static void fill_scale_padding_with_nan(Trial *trial) {
    for (int side = 0; side < 2; side++)
        for (int byte = 0; byte < 256; byte++) {
            int row = byte % 2 * 16 + byte % 64 / 4, block = byte / 2 % 2 * 4 + byte / 64;
            if (row >= 5 || block >= trial->problem.gemm.k / 32)
                image_elements(&trial->images[GEMM_SCALE_A + side])[byte] = 0xFF;
        }
}

Test(edges, the_padding_of_swizzled_scales_reaches_nothing) {
    expect_exact_after(
        fill_scale_padding_with_nan,
        request_of(
            "-r f4_r --d_type f32_r --transA T --scaleA 1001 --scaleB 1001 -m 5 -n 5 -k 96"));
    expect_exact_after(
        fill_scale_padding_with_nan,
        request_of("-r f8_r --d_type f32_r --transA T --scaleA 1001 --scaleB 1001 -m 5 -n 5 -k 256 "
                   "--tile 32x32x128 --split-k 2"));
}
