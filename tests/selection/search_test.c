/* Which solution logic selects. */
#include "tests/selection/fixture.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

FIXTURE_SUITE(search);

static const char any_size[] = "[[64, 64, 1, 64], [0, 1]]";
static const char *const no_hpa = "DataType: 4";

static HeddleGemm asking(uint32_t flags) {
    HeddleGemm gemm = gemm_of(64, 64, 64);
    gemm.logic_flags = flags;
    return gemm;
}

static const char *chosen_file(const Gpu *gpu, HeddleGemm gemm) {
    const char *file = choose_on(gpu, gemm, NULL).file;
    return file ? file : "none";
}

static const char *with_distance(const char *distance) {
    return format("- null\n- null\n- %s\n", distance);
}

/* ---- Tables ---- */

Test(search, each_row_serves_its_own_size) {
    load(list_form((ListForm){.solutions = "{}, {}, {}, {}",
                              .table = "[[4, 4, 1, 4], [0, 1]], [[6, 6, 1, 6], [1, 1]],"
                                       "[[14, 4, 1, 4], [2, 1]], [[24, 4, 1, 4], [3, 1]]"}));
    cr_expect_eq(choose(gemm_of(4, 4, 4)), 0);
    cr_expect_eq(choose(gemm_of(6, 6, 6)), 1);
    cr_expect_eq(choose(gemm_of(14, 4, 4)), 2);
    cr_expect_eq(choose(gemm_of(24, 4, 4)), 3);
}

static double plain_distance(int kind, const double *p, const double *q) {
    double sum = 0;
    for (int i = 0; i < 3; i++)
        sum += kind == 0   ? pow(p[i] - q[i], 2)
               : kind == 1 ? fabs(p[i] - q[i])
                           : fabs(log(p[i] / q[i]));
    return sum;
}

Test(search, nearest_row_agrees_with_trying_all) {
    enum { ROWS = 60 };
    static const char *const distances[] = {"Euclidean", "Manhattan", "Ratio"};
    unsigned seed = 1;
    double keys[ROWS][3];
    const char *solutions = "", *table = "";
    for (int row = 0; row < ROWS; row++) {
        for (int i = 0; i < 3; i++)
            keys[row][i] = 1 + rand_r(&seed) % 4000;
        solutions = format("%s{AssertFree0ElementMultiple: %d},", solutions, 1 + row % 2);
        table = format("%s[[%g, %g, 7, %g], [%d, 1]],", table, keys[row][0], keys[row][1],
                       keys[row][2], row);
    }
    for (int kind = 0; kind < 3; kind++) {
        start_again();
        load(list_form((ListForm){
            .solutions = solutions, .table = table, .tail = with_distance(distances[kind])}));
        for (int trial = 0; trial < 100; trial++) {
            int m = 1 + rand_r(&seed) % 5000, n = 1 + rand_r(&seed) % 5000,
                k = 1 + rand_r(&seed) % 5000;
            double size[3] = {m, n, k}, least = INFINITY;
            for (int row = 0; row < ROWS; row += 1 + m % 2)
                least = fmin(least, plain_distance(kind, size, keys[row]));
            int chosen = choose(gemm_of(m, n, k));
            cr_assert(chosen >= 0 && plain_distance(kind, size, keys[chosen]) == least);
        }
    }
}

Test(search, other_distances) {
    const char *table = "[[100, 100, 1, 800], [0, 1]], [[4096, 4096, 1, 4096], [1, 1]]";
    load(list_form((ListForm){.table = table, .tail = with_distance("JSD")}));
    cr_expect_eq(choose(gemm_of(128, 128, 128)), 1, "the shape counts, not the size");
    start_again();
    load(list_form((ListForm){.table = table, .tail = with_distance("GridBased")}));
    cr_expect_eq(choose(gemm_of(200, 200, 4096)), 0);
    cr_expect_eq(choose(gemm_of(2000, 2000, 800)), 1, "one part-filled step beats 400 full ones");
    start_again();
    load(list_form((ListForm){.table = table, .tail = with_distance("Random")}));
    int ones = 0;
    for (int m = 1; m <= 40; m++) {
        ones += choose(gemm_of(m, 8, 8));
        cr_expect_eq(choose(gemm_of(m, 8, 8)), choose(gemm_of(m, 8, 8)));
    }
    cr_expect(ones > 8 && ones < 32);
}

Test(search, ties_go_to_speed_then_to_the_row_above) {
    load(list_form((ListForm){.table = "[[8, 9, 1, 8], [0, 2]], [[8, 11, 1, 8], [1, 1]]"}));
    cr_expect_eq(choose(gemm_of(8, 10, 8)), 0);
    start_again();
    load(list_form((ListForm){.table = "[[8, 9, 1, 8], [0, 1]], [[8, 11, 1, 8], [1, 1]]"}));
    cr_expect_eq(choose(gemm_of(8, 10, 8)), 1);
}

Test(search, equality_includes_the_batch_and_comes_first) {
    const char *nearest = load(list_form((ListForm){.table = any_size}));
    const char *exact = load(list_form(
        (ListForm){.table = "[[64, 64, 2, 64], [1, 0]]", .tail = with_distance("Equality")}));
    HeddleGemm gemm = gemm_of(64, 64, 64);
    cr_expect_str_eq(chosen_file(&gfx942, gemm), nearest);
    gemm.batch = 2;
    cr_expect_str_eq(chosen_file(&gfx942, gemm), exact);
}

Test(search, tensilelite_grid) {
    load(list_form((ListForm){
        .solutions =
            "{}, {}, {}, {AssertSummationElementMultiple: 2}, {AssertSummationElementMultiple: 2}",
        .table = "[[128, 128, 1, 64], [0, 0]], [[128, 128, 1, 4096], [1, 0]], [[128, 512, 1, 64], "
                 "[2, 0]],"
                 "[[512, 128, 1, 64], [3, 0]], [[512, 512, 1, 64], [4, 0]]",
        .tail = "- null\n- GridBased\n"}));
    cr_expect_eq(choose(gemm_of(1, 1, 100)), 0);
    cr_expect_eq(choose(gemm_of(128, 128, 3000)), 1);
    cr_expect_eq(choose(gemm_of(129, 1, 64)), 3, "sizes round up, not to the nearest");
    cr_expect_eq(choose(gemm_of(99999, 99999, 64)), 4);
    cr_expect_eq(choose(gemm_of(129, 1, 63)), 2, "in the end, backwards through the table");
    HeddleGemm batched = gemm_of(100, 100, 64);
    batched.batch = 2;
    cr_expect_eq(choose(batched), 2, "the batch joins N");
}

Test(search, ranges_include_both_ends) {
    load(list_form((ListForm){.table = "[[8, 16, -1, -1, 1, 1, -1, 32], [1, 0]]",
                              .tail = "- null\n- Range\n"}));
    cr_expect_eq(choose(gemm_of(8, 999, 32)), 1);
    cr_expect_eq(choose(gemm_of(16, 1, 1)), 1);
    cr_expect_eq(choose(gemm_of(17, 1, 1)), -1);
    cr_expect_eq(choose(gemm_of(8, 1, 33)), -1);
}

Test(search, tree_features) {
    /* The value of each for M = 192, N = 96, K = 40, tiles of 128x64, and 8 CUs. */
    static const struct {
        const char *feature;
        double value;
    } cases[] = {
        {"FreeSizeA", 192},
        {"FreeSizeB", 96},
        {"BatchSize", 1},
        {"BoundSize", 40},
        {"Tile0Granularity, value: 0.0078125", 0.75},
        {"Tile1Granularity, value: 0.03125", 1},
        {"CUGranularity, value: {mt0: 0.0078125, mt1: 0.015625, cus: 0.125}", 0.5},
        {"WavesPerSIMD, value: {mt0: 0.0078125, mt1: 0.015625, cus: 0.125, ws: 2}", 2},
        {"ProblemScaleMeasure", 9216},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        for (int below = 0; below < 2; below++) {
            start_again();
            load(
                format("{ArchitectureName: gfx942, LibraryType: DecisionTree, Solutions: [{}, {}],"
                       "ProblemType: {DataType: h, HighPrecisionAccumulate: 1, TransposeB: 0},"
                       "Library: [{features: [{type: %s}], fallback: 1, trees: [{solution: 0, tree:"
                       " [{featureIdx: 0, threshold: %g, nextIdxLTE: -2, nextIdxGT: -1}]}]}]}",
                       cases[i].feature, cases[i].value - 0.01 * below));
            cr_expect_eq(choose(gemm_of(192, 96, 40)), below, "%s", cases[i].feature);
        }
}

Test(search, a_tree_is_walked_in_the_region_that_holds_the_sizes) {
    load("{ArchitectureName: gfx942, LibraryType: DecisionTree, Solutions: [{}, {}],"
         "ProblemType: {DataType: h, HighPrecisionAccumulate: 1, TransposeB: 0},"
         "Library: [{features: [{type: FreeSizeA}], region: [{type: SizeEqual, index: 1, value: 8},"
         " {type: SizeMultiple, index: 3, value: 4}], trees: [{solution: 1, tree:"
         " [{featureIdx: 0, threshold: 10, nextIdxLTE: -1, nextIdxGT: 1},"
         "  {featureIdx: 0, threshold: 20, nextIdxLTE: -2, nextIdxGT: -1}]}]}]}");
    cr_expect(choose(gemm_of(11, 8, 8)) == 1 && choose(gemm_of(20, 8, 8)) == 1);
    cr_expect(choose(gemm_of(10, 8, 8)) == -1 && choose(gemm_of(21, 8, 8)) == -1);
    cr_expect(choose(gemm_of(11, 9, 8)) == -1 && choose(gemm_of(11, 8, 9)) == -1);
}

Test(search, beyond_the_grid_the_nearest_row_wins) {
    const char *table = "[[32768, 64, 1, 64], [0, 1]], [[70000, 64, 1, 64], [1, 1]]";
    load(list_form((ListForm){.table = table, .tail = with_distance("GridBased")}));
    cr_expect_eq(choose(gemm_of(51000, 64, 64)), 0);
    cr_expect_eq(choose(gemm_of(52000, 64, 64)), 1);
    cr_expect_eq(choose(gemm_of(32000, 40000, 64)), 0);
}

/* ---- Predicates ---- */

Test(search, a_transposed_b_bounds_n_and_its_offsets) {
    const char *solutions = "{GlobalLoadVectorWidthB: 8, BufferLoad: 1, DepthU: 64, MacroTile1: 8}";
    load(replace_all(list_form((ListForm){.solutions = solutions, .table = any_size}),
                     "TransposeB: false", "TransposeB: true"));
    HeddleGemm gemm = gemm_of(64, 8, 64);
    gemm.trans_b = true;
    gemm.ldb = (1 << 25) - 1;
    cr_expect_eq(choose(gemm), 0);
    gemm.ldb++;
    cr_expect_eq(choose(gemm), -1);
    gemm.n = gemm.ldb = 7;
    cr_expect_eq(choose(gemm), -1);
}

Test(search, only_a_split_through_buffers_is_deterministic) {
    load(list_form((ListForm){.solutions =
                                  "{GlobalSplitU: 2, GlobalSplitUAlgorithm: SingleBuffer}, "
                                  "{GlobalSplitU: 2, GlobalSplitUAlgorithm: MultipleBuffer}",
                              .table = "[[1, 1, 1, 1], [0, 2]], [[1, 1, 1, 1], [1, 1]]"}));
    HeddleGemm gemm = gemm_of(64, 64, 512);
    cr_expect_eq(choose(gemm), 0);
    gemm.logic_flags = HEDDLE_LOGIC_DETERMINISTIC;
    cr_expect_eq(choose(gemm), 1);
}

Test(search, a_matrix_instruction_of_several_blocks_is_passed_over) {
    load(list_form((ListForm){
        .architecture = "gfx950",
        .solutions = "{MacroTile0: 64, MacroTile1: 64, MatrixInstruction: [16, 16, 4, 4]}",
        .table = any_size}));
    Gpu gpu = gfx950();
    cr_expect_eq(choose_on(&gpu, gemm_of(64, 64, 64), NULL).source, HEDDLE_FROM_MODEL);
    expect_text(notes(), "no 16x16 matrix instruction of 4 blocks");
}

Test(search, older_tensilelite_files_have_flags_for_scales_and_activations) {
    load(list_form((ListForm){.type = "DataType: 4, DataTypeA: 4, HighPrecisionAccumulate: true, "
                                      "UseScaleAB: true, Activation: true",
                              .table = any_size}));
    HeddleGemm gemm = gemm_of(64, 64, 64);
    gemm.activation = HEDDLE_GELU;
    gemm.scale_a = HEDDLE_SCALE_SCALAR;
    cr_expect_eq(choose(gemm), 0);
    gemm.scale_a = HEDDLE_SCALE_VECTOR;
    cr_expect_eq(choose(gemm), -1);
}

Test(search, language_and_unit_pick_the_row_of_their_name) {
    const char *table = "[[4, 4, 1, 4], [0, 1]], [[4, 4, 1, 4], [1, 1]], [[4, 4, 1, 4], [2, 2]]";
    load(list_form((ListForm){.solutions =
                                  "{KernelLanguage: Assembly, MatrixInstruction: [16, 16, 16, 1]},"
                                  "{KernelLanguage: Source, MatrixInstruction: []},"
                                  "{KernelLanguage: Any, ArithmeticUnit: Any}",
                              .table = table}));
    cr_expect_eq(choose(asking(HEDDLE_LOGIC_ASSEMBLY)), 0);
    cr_expect_eq(choose(asking(HEDDLE_LOGIC_SOURCE)), 1);
    cr_expect_eq(choose(asking(HEDDLE_LOGIC_MFMA)), 0);
    cr_expect_eq(choose(asking(HEDDLE_LOGIC_VALU)), 1);
    cr_expect_eq(choose(asking(0)), 2);
}

Test(search, eight_rows_with_one_key) {
    enum {
        ASSEMBLY = HEDDLE_LOGIC_ASSEMBLY,
        SOURCE = HEDDLE_LOGIC_SOURCE,
        MFMA = HEDDLE_LOGIC_MFMA,
        VALU = HEDDLE_LOGIC_VALU,
        DETERMINISTIC = HEDDLE_LOGIC_DETERMINISTIC
    };
    static const struct {
        const char *language;
        bool mfma, atomics;
        int speed;
        uint32_t asked;
    } rows[] = {{"Assembly", false, false, 6, ASSEMBLY | VALU},
                {"Assembly", true, false, 1, ASSEMBLY | MFMA},
                {"Source", false, false, 2, SOURCE | VALU | DETERMINISTIC},
                {"Source", true, false, 3, SOURCE | MFMA | DETERMINISTIC},
                {"Source", false, true, 4, SOURCE | VALU},
                {"Source", true, true, 5, SOURCE | MFMA},
                {"Any", false, false, 1, VALU}};
    const char *solutions = "", *table = "";
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        solutions = format(
            "%s{KernelLanguage: %s, MatrixInstruction: [%s], GlobalSplitU: %d, MinKForGSU: 1},",
            solutions, rows[i].language, rows[i].mfma ? "32, 32, 8, 1" : "", 1 + rows[i].atomics);
        table = format("%s[[64, 64, 1, 64], [%zu, %d]],", table, i, rows[i].speed);
    }
    load(list_form((ListForm){.solutions = solutions, .table = table}));
    const char *eighth =
        load(list_form((ListForm){.type = no_hpa, .table = "[[64, 64, 1, 64], [1, 2]]"}));
    for (int i = 0; i < (int)COUNT_OF(rows); i++)
        cr_expect_eq(choose(asking(rows[i].asked)), i == 6 ? 0 : i, "problem %d", i);
    HeddleGemm narrow = asking(VALU);
    narrow.compute_type = HEDDLE_F16;
    cr_expect_str_eq(chosen_file(&gfx942, narrow), eighth);
}

Test(search, each_predicate_passes_and_fails) {
    /* Both are judged for M = 64, N = 48, K = 512, beta = 1, and 8 workspace bytes an element. */
    static const char *const cases[][3] = {
        {"AssertFree0ElementMultiple: 32", "AssertFree0ElementMultiple: 48",
         "m to be a multiple of 48"},
        {"AssertFree1ElementMultiple: 48", "AssertFree1ElementMultiple: 32", "n to be a multiple"},
        {"AssertSummationElementMultiple: 512", "AssertSummationElementMultiple: 3", "k to be"},
        {"AssertSizeEqual: {2: 1, 0: -1}", "AssertSizeEqual: {2: 2}", "batch count to be 2"},
        {"AssertSizeGreaterThan: {3: 511}", "AssertSizeGreaterThan: {3: 512}", "above 512"},
        {"AssertSizeLessThan: {1: 49}", "AssertSizeLessThan: {1: 48}", "below 48"},
        {"AssertSizeMultiple: {0: 16}", "AssertSizeMultiple: {0: 0}", "multiple of 0"},
        {"AssertStrideBEqual: {0: 1, 1: 512}", "AssertStrideBEqual: {1: 48}", "ldb to be 48"},
        {"AssertAlphaValue: 1", "AssertAlphaValue: -1", "alpha to be -1"},
        {"AssertBetaValue: false", "AssertBetaValue: 0", "beta to be 0"},
        {"AssertCEqualsD: false", "AssertCEqualsD: true", "needs CEqualsD"},
        {"AssertAIGreaterThanEqual: 24", "AssertAIGreaterThanEqual: 25", "flops per byte"},
        {"AssertAILessThanEqual: 25", "AssertAILessThanEqual: 24", "flops per byte"},
        {"GlobalLoadVectorWidthB: 128", "GlobalLoadVectorWidthA: 128", "m to be at least 128"},
        {"GlobalSplitU: 2", "GlobalSplitU: 3", "k to be at least 768"},
        {"GlobalSplitU: 2, _WorkspaceSizePerElemC: 8", "GlobalSplitU: 2, _WorkspaceSizePerElemC: 9",
         "workspace"},
        {"BufferStore: 1, MacroTile1: 128", "BufferStore: 1, MacroTile1: 256", "ldd to be below"},
    };
    HeddleGemm gemm = gemm_of(64, 48, 512);
    gemm.beta = 1;
    gemm.ldd = 1 << 23;
    gemm.workspace_bytes = 64 * 48 * 8;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start_again();
        load(list_form(
            (ListForm){.solutions = format("{%s}, {%s}", cases[i][0], cases[i][1]),
                       .table = "[[64, 48, 1, 512], [0, 1]], [[64, 48, 1, 512], [1, 2]]"}));
        cr_expect_eq(choose(gemm), 0, "%s: %s", cases[i][0], notes());
        expect_text(notes(), cases[i][2]);
    }
}

Test(search, tensilelite_features) {
    const char *type = "DataType: 4, DataTypeA: 4, HighPrecisionAccumulate: true";
    const char *files[4];
    static const char *const features[] = {"UseE: true, UseBias: 1, UseScaleAB: Vector",
                                           "UseBias: 1, BiasDataTypeList: [0], ActivationType: all",
                                           "UseBeta: false", "Gradient: true"};
    for (size_t i = 0; i < COUNT_OF(features); i++)
        files[i] = load(
            list_form((ListForm){.type = format("%s, %s", type, features[i]), .table = any_size}));
    HeddleGemm gemm = asking(0);
    cr_expect_str_eq(chosen_file(&gfx942, gemm), files[2], "the fewest features first");
    gemm.beta = 1;
    cr_expect_str_eq(chosen_file(&gfx942, gemm), files[1]);
    gemm.bias_type = HEDDLE_F16;
    cr_expect_str_eq(chosen_file(&gfx942, gemm), files[0]);
    gemm.scale_a = HEDDLE_SCALE_SCALAR;
    cr_expect_str_eq(chosen_file(&gfx942, gemm), "none");
    cr_expect_str_eq(chosen_file(&gfx942, asking(HEDDLE_LOGIC_AUXILIARY)), files[0]);
    cr_expect_str_eq(chosen_file(&gfx942, asking(HEDDLE_LOGIC_GRADIENT)), files[3]);
}

/* ---- Levels ---- */

Test(search, hardware_levels) {
    const char *fallback =
        load(list_form((ListForm){.architecture = "fallback", .table = any_size}));
    const char *any = load(list_form((ListForm){.table = any_size}));
    const char *cus = load(list_form(
        (ListForm){.architecture = "{Architecture: gfx942, CUCount: 80}", .table = any_size}));
    const char *apu = load(list_form(
        (ListForm){.architecture = "{Architecture: gfx942, IsAPU: 1}", .table = any_size}));
    load(list_form((ListForm){.architecture = "{Architecture: gfx942, CUCount: 304}"}));
    cr_expect_str_eq(chosen_file(&(Gpu){"gfx90a", 80, false, NULL}, asking(0)), fallback);
    cr_expect_str_eq(chosen_file(&gfx942, asking(0)), any, "an empty table falls through");
    cr_expect_str_eq(chosen_file(&(Gpu){"gfx942", 80, false, NULL}, asking(0)), cus);
    cr_expect_str_eq(chosen_file(&(Gpu){"gfx942", 80, true, NULL}, asking(0)), apu);
}

Test(search, metric_and_fp16_levels) {
    static const char *const tails[] = {"- DeviceEfficiency\n", "- CUEfficiency\n",
                                        "- ExperimentalGrid\n", "- null\n- Fp16AltImpl\n",
                                        "- null\n- Fp16AltImpl\n- null\n- Fp16AltImplRound\n"};
    static const uint32_t asked[] = {0, HEDDLE_LOGIC_CU_EFFICIENCY, HEDDLE_LOGIC_EXPERIMENTAL_GRID,
                                     HEDDLE_LOGIC_FP16_ALT,
                                     HEDDLE_LOGIC_FP16_ALT | HEDDLE_LOGIC_FP16_ALT_ROUND};
    const char *files[COUNT_OF(tails)];
    for (size_t i = 0; i < COUNT_OF(tails); i++)
        files[i] = load(list_form((ListForm){.table = any_size, .tail = tails[i]}));
    for (size_t i = 0; i < COUNT_OF(tails); i++)
        cr_expect_str_eq(chosen_file(&gfx942, asking(asked[i])), files[i]);
    for (int k = 1499; k <= 1500; k++) {
        HeddleGemm gemm = gemm_of(1500, 1500, k);
        gemm.logic_flags = HEDDLE_LOGIC_AUTO_METRIC;
        cr_expect_str_eq(chosen_file(&gfx942, gemm), files[k == 1499]);
    }
}

Test(search, tables_merge_and_load_order_changes_nothing) {
    const char *paths[] = {
        write_file("a.yaml", list_form((ListForm){
                                 .table = "[[64, 64, 1, 64], [1, 5]], [[9, 9, 1, 9], [0, 1]]"})),
        write_file("b.yaml", list_form((ListForm){
                                 .table = "[[64, 64, 1, 64], [0, 5]], [[9, 9, 1, 9], [1, 2]]"})),
        write_file("c.yaml", list_form((ListForm){.table = "[[999, 999, 1, 999], [1, 5]]"}))};
    for (int order = 0; order < 6; order++) {
        start_again();
        for (int i = 0; i < 3; i++) {
            const char *path = paths[(order + i * (order < 3 ? 1 : 2)) % 3];
            cr_assert_eq(selector_load_logic(selector, path, NULL), HEDDLE_OK);
        }
        cr_expect_str_eq(chosen_file(&gfx942, gemm_of(64, 64, 64)), paths[0]);
        cr_expect_str_eq(chosen_file(&gfx942, gemm_of(8, 8, 8)), paths[1]);
        cr_expect_str_eq(chosen_file(&gfx942, gemm_of(900, 900, 900)), paths[2]);
        cr_expect_eq(choose(gemm_of(900, 900, 900)), 1);
    }
}

/* Returns its argument if anything failed. */
static void *load_and_select(void *path) {
    Problem problem;
    HeddleGemm gemm = asking(0);
    bool ok = problem_from_gemm(&gemm, &problem) == HEDDLE_OK;
    for (int round = 0; round < 20 && ok; round++) {
        Choice choice;
        Plan plan;
        ok = selector_load_logic(selector, path, NULL) == HEDDLE_OK &&
             selector_inspect(selector, &problem, &gfx942, &(HeddleConfig){0}, NULL, &choice,
                              &plan) == HEDDLE_OK &&
             choice.solution == 0 && strcmp(choice.file, path) == 0;
    }
    return ok ? NULL : path;
}

Test(search, threads_select_while_the_file_is_replaced) {
    const char *path = write_file("shared.yaml", list_form((ListForm){.table = any_size}));
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, load_and_select, (void *)path), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        void *failed;
        pthread_join(threads[i], &failed);
        cr_expect_null(failed);
    }
}
