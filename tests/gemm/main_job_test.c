/* 16-bit GEMMs on the fast path: every layout, output type and tile. */
#include "support/integers.h"
#include "tests/gemm/expect.h"

#include <stdlib.h>

Test(main_job, every_layout_and_type) {
    const char *const inputs[] = {"bf16_r", "f16_r"}, *const outputs[] = {"f32_r", "bf16_r",
                                                                          "f16_r"};
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
        for (size_t in = 0; in < COUNT_OF(inputs); in++)
            for (size_t out = 0; out < COUNT_OF(outputs); out++)
                expect_exact(request_of(
                    "-m 128 -n 64 -k 192 %s -r %s --d_type %s --alpha 2 --beta -1 --tile 64x64x64",
                    layouts[layout], inputs[in], outputs[out]));
}

Test(main_job, every_tile_in_every_layout) {
    const int tiles[][3] = {{32, 32, 64},   {64, 32, 128},  {64, 128, 32},
                            {128, 128, 64}, {128, 256, 64}, {256, 256, 64}};
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
        for (size_t i = 0; i < COUNT_OF(tiles); i++)
            expect_exact(request_of("-m %d -n %d -k %d %s -r bf16_r --d_type f32_r --tile %dx%dx%d",
                                    tiles[i][0] * 2, tiles[i][1], tiles[i][2] * 5, layouts[layout],
                                    tiles[i][0], tiles[i][1], tiles[i][2]));
}

Test(main_job, loops_shorter_than_the_pipeline) {
    for (int stages = 2; stages <= 4; stages++)
        for (int steps = 1; steps <= 2 * stages + 1; steps++)
            expect_exact(
                request_of("-m 64 -n 64 -k %d --transA T -r bf16_r --d_type f32_r --tile 64x64x64 "
                           "--stages %d --workspace 0",
                           64 * steps, stages));
}

Test(main_job, both_matrix_instructions) {
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
        for (int mfma = 16; mfma <= 32; mfma *= 2)
            expect_exact(request_of("-m 128 -n 64 -k 256 %s --tile 64x64x64 --mfma %d",
                                    layouts[layout], mfma));
}

Test(main_job, fractions_are_within_the_bound) {
    for (size_t layout = 0; layout < COUNT_OF(layouts); layout++)
        expect_right_after(
            NULL, request_of("-m 128 -n 128 -k 256 %s -r bf16_r --d_type f32_r --alpha 0.37 "
                             "--beta 1.3 --initialization hpl",
                             layouts[layout]));
}

Test(main_job, a_1024_cube_is_exact) {
    expect_exact(request_of(
        "-m 1024 -n 1024 -k 1024 --transA T -r bf16_r --d_type f32_r --tile 256x256x64"));
}

static uint32_t graph_size(const Request *request) {
    Problem problem;
    Machine machine;
    Plan plan;
    CompileOptions options;
    Compiled code;
    cr_assert_eq(request_problem(request, &problem), HEDDLE_OK);
    cr_assert_eq(request_machine(request, &machine), HEDDLE_OK);
    cr_assert_eq(request_plan(request, &machine, &problem, &plan), HEDDLE_OK);
    cr_assert_eq(request_compile_options(request, &options), HEDDLE_OK);
    cr_assert_eq(compile_gemm(&plan.launches[0].kernel, &options, &code), HEDDLE_OK, "%s",
                 heddle_error_message());
    free(code.bytes);
    return code.passes[code.pass_count - 1].nodes + code.passes[code.pass_count - 1].edges;
}

Test(main_job, without_simplify_a_larger_graph_gives_the_same_numbers) {
    const char *line = "-m 128 -n 128 -k 320 -r bf16_r --d_type f32_r --tile 128x128x64 --device "
                       "emu --verify-passes";
    uint32_t simplified = graph_size(request_of("%s", line));
    const Request *request = request_of("%s --disable-pass simplify", line);
    cr_expect_gt(graph_size(request), simplified);

    HeddleContext *context;
    Verdict verdict;
    cr_assert_eq(request_context(request, &context), HEDDLE_OK);
    cr_expect_eq(check_request(context, request, NULL, &verdict), HEDDLE_OK, "%s",
                 heddle_error_message());
    cr_expect_eq(verdict.comparison.exact, 128 * 128);
    heddle_context_destroy(context);
}

Test(main_job, refusals_name_the_cause_and_the_numbers) {
    expect_refused(request_of("-r bf16_r --tile 256x256x256"), WORDS("LDS", "163840"));
    expect_refused(request_of("-r bf16_r --tile 512x512x32"), WORDS("512", "register"));
    expect_refused(request_of("-m 100 --lda 99"), WORDS("lda", "99", "100"));
    expect_refused(request_of("-r f8_fnuz_r --d_type f16_r"), WORDS("fnuz", "gfx950"));
    expect_refused(request_of("-m 2000000000 -n 2000000000 --batch_count 9"), WORDS("overflows"));
    expect_refused(request_of("-k 4096 --split-k 4 --workspace 0"), WORDS("workspace"));
    expect_refused(request_of("-r f16_r --compute_type f64_r"), WORDS("f16", "f64"));
    expect_refused(request_of("-r f4_r"), WORDS("f4"));
}
