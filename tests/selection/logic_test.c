/* What logic files load as. */
#include "selection/logic.h"
#include "tests/selection/fixture.h"

#include <sys/stat.h>

FIXTURE_SUITE(logic);

static const char two_rows[] = "[[128, 128, 1, 128], [0, 80.0]], [[512, 512, 1, 512], [1, 85.0]]";

static LogicFile read_text(const char *text) {
    LogicFile file;
    cr_assert_eq(logic_read(write_file("case.yaml", text), &listener, &file), HEDDLE_OK, "%s",
                 heddle_error_message());
    cr_assert_eq(file.count, 1);
    return file;
}

static void expect_refused(const char *text, const char *reason) {
    cr_expect_eq(selector_load_logic(selector, write_file("bad.yaml", text), NULL), HEDDLE_INVALID);
    expect_text(heddle_error_message(), reason);
}

/* ---- Every form of file, with one problem type and two solutions ---- */

static const char *unit_type(void) {
    return "\n  OperationType: GEMM\n  DataType: 0\n  IndexAssignmentsA: [0, 3, 2]\n"
           "  IndexAssignmentsB: [3, 1, 2]\n";
}

/* Tiles of vector instructions are only implied. */
static const char *unit_solutions(void) {
    return "\n  - {SolutionIndex: 0, WorkGroup: [8, 8, 1], ThreadTile: [2, 2], ProblemType: derive}"
           "\n  - {SolutionIndex: 1, WorkGroup: [32, 4, 1], ThreadTile: [2, 8], ProblemType: "
           "{DataType: s, TransposeB: false}}\n";
}

static const char *const metrics[] = {"DeviceEfficiency", "CUEfficiency"};
static const uint32_t fp16_flags[] = {0, HEDDLE_LOGIC_FP16_ALT,
                                      HEDDLE_LOGIC_FP16_ALT | HEDDLE_LOGIC_FP16_ALT_ROUND};

static void expect_unit_case(const Logic *logic, size_t metric, size_t flags) {
    cr_expect_eq(logic->solution_count, 2);
    cr_expect_eq(logic->solutions[1].config.tile_m, 64);
    cr_expect(logic->type.type_a == HEDDLE_F32 && !logic->type.trans_a && !logic->type.trans_b);
    cr_expect_str_eq(logic->metric, metrics[metric]);
    cr_expect_eq(logic->needed_flags,
                 fp16_flags[flags] | (metric ? HEDDLE_LOGIC_CU_EFFICIENCY : 0));
    if (logic->method == METHOD_DECISION_TREE)
        return;
    cr_assert_eq(logic->row_count, 2);
    cr_expect(logic->rows[1].key[SIZE_K] == 512 && logic->rows[1].solution == 1 &&
              logic->rows[1].speed == 85);
}

static const char *unit_list(const char *architecture, const char *tail) {
    return format("- {MinimumRequiredVersion: 4.33.0}\n- vega20\n- %s\n- [Device 66a0]\n-%s\n-%s"
                  "- DummyIndexAssignment\n- [%s]\n- null\n%s",
                  architecture, unit_type(), unit_solutions(), two_rows, tail);
}

static const char *unit_dict(size_t metric, size_t flags, const char *library) {
    return format("MinimumRequiredVersion: 4.33.0\nArchitectureName: gfx942\nPerfMetric: %s\n"
                  "Fp16AltImpl: %d\nFp16AltImplRound: %d\nProblemType:%s\nSolutions:%s%s",
                  metrics[metric], flags > 0, flags > 1, unit_type(), unit_solutions(), library);
}

static const char unit_forests[] =
    "LibraryType: DecisionTree\nLibrary:\n"
    "- region: [{type: SizeInRange, index: 0, value: {min: 6000, max: 8000}},\n"
    "           {type: SizeInRange, index: 1, value: {min: 6000, max: 7000}}]\n"
    "  features: [{type: FreeSizeA, index: 0}, {type: BoundSize, index: 0}]\n"
    "  trees:\n"
    "  - {solution: 0, tree: [{featureIdx: 0, threshold: 7000, nextIdxLTE: -2, nextIdxGT: -1}]}\n"
    "  - {solution: 1, tree: [{featureIdx: 1, threshold: 7000, nextIdxLTE: -1, nextIdxGT: -2}]}\n"
    "- region: [{type: SizeInRange, index: 0, value: {max: 128}},\n"
    "           {type: SizeInRange, index: 1, value: {min: 64}}]\n"
    "  features: []\n"
    "  trees: [{solution: 0, tree: [{featureIdx: -1, threshold: 0, nextIdxLTE: 0, nextIdxGT: "
    "0}]}]\n";

Test(logic, unit_cases_with_each_metric_and_flag) {
    static const char *const flag_slots[] = {"", "- Fp16AltImpl\n",
                                             "- Fp16AltImpl\n- null\n- Fp16AltImplRound\n"};
    const char *matching = format("LibraryType: Matching\nLibrary: {indexOrder: "
                                  "DummyIndexAssignment, distance: Euclidean, table: [%s]}\n",
                                  two_rows);
    for (size_t metric = 0; metric < COUNT_OF(metrics); metric++)
        for (size_t flags = 0; flags < COUNT_OF(fp16_flags); flags++) {
            const char *tail = format("- null\n- %s\n%s", metrics[metric], flag_slots[flags]);
            LogicFile files[] = {read_text(unit_list("gfx906", tail)),
                                 read_text(unit_list("{Architecture: gfx90a, CUCount: 104}", tail)),
                                 read_text(unit_dict(metric, flags, matching)),
                                 read_text(unit_dict(metric, flags, unit_forests))};
            cr_expect_str_eq(files[0].parts->architecture, "gfx906");
            cr_expect_str_eq(files[1].parts->architecture, "gfx90a");
            cr_expect(files[0].parts->cu_count == 0 && files[1].parts->cu_count == 104);
            cr_expect_eq(files[2].parts->method, METHOD_EUCLIDEAN);
            cr_expect(files[3].parts->forest_count == 2 && files[3].parts->tree_count == 3);
            for (size_t i = 0; i < COUNT_OF(files); i++) {
                expect_unit_case(files[i].parts, metric, flags);
                arena_free(&files[i].arena);
            }
        }
}

static HeddleGemm f32_gemm(int64_t m, int64_t n, int64_t k) {
    HeddleGemm gemm = gemm_of(m, n, k);
    gemm.type_a = gemm.type_d = HEDDLE_F32;
    return gemm;
}

Test(logic, unsound_unit_cases_load_and_are_refused_when_used) {
    LogicFile file = read_text(unit_list("gfx906", ""));
    expect_unit_case(file.parts, 0, 0);
    arena_free(&file.arena);

    load(unit_list("gfx942", ""));
    load(unit_list("gfx942", "- null\n- null\n- null\n- Fp16AltImplRound\n"));
    load(unit_dict(0, 0, unit_forests));
    cr_expect_eq(choose(f32_gemm(7000, 6000, 8000)), 0);
    cr_expect_eq(choose(f32_gemm(7001, 6999, 7001)), 1);
    cr_expect_eq(choose(f32_gemm(7001, 6999, 7000)), -1);
    cr_expect_eq(choose(f32_gemm(6000, 7000, 7000)), -1);
    cr_expect_eq(choose(f32_gemm(127, 128, 128)), -1);
    expect_text(notes(), "uses a feature that the forest lacks");
    expect_text(notes(), "index order");
    expect_text(notes(), "'Fp16AltImplRound', is unknown");
}

Test(logic, solutions_files) {
    const char *start = "- {MinimumRequiredVersion: 4.4.0}\n- {ProblemSizes: null}\n";
    const char *solution = "- {ISA: [9, 4, 2], MacroTile0: 32, MacroTile1: 32, ProblemType: "
                           "{DataType: s, TransposeB: false}}\n";
    const char *lite = "- {BiasTypeArgs: null}\n- {ActivationArgs: null}\n";
    const struct {
        const char *text, *architecture;
        Dialect dialect;
    } cases[] = {
        {format("%s%s%s", start, solution, solution), "gfx942", DIALECT_TENSILE},
        {replace_all(format("%s%s%s%s", start, lite, solution, solution), "4, 2]", "0, 10]"),
         "gfx90a", DIALECT_TENSILELITE},
        {replace_all(format("%s%s%s", start, solution, solution), "9, 4, 2", "0, 0, 0"), "fallback",
         DIALECT_TENSILE}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LogicFile file = read_text(cases[i].text);
        cr_expect(file.parts->method == METHOD_SOLUTIONS && file.parts->solution_count == 2);
        cr_expect_str_eq(file.parts->architecture, cases[i].architecture);
        cr_expect_eq(file.parts->dialect, cases[i].dialect);
        arena_free(&file.arena);
    }
    load(cases[0].text);
    cr_expect_eq(choose(f32_gemm(5, 6, 7)), 0);
    expect_refused(format("%s%s", start, lite), "the solutions file has no solution");
    expect_refused(replace_all(cases[0].text, "ProblemSizes", "Sizes"),
                   "'ProblemSizes' as its second item");
}

Test(logic, tensiles_own_solutions_file) {
    skip_without_shared();
    LogicFile file = read_text(contents(SHARED_LOGIC "unit/solutions_nn_3.yaml"));
    cr_expect(file.parts->method == METHOD_SOLUTIONS && file.parts->solution_count == 3);
    cr_expect_str_eq(file.parts->architecture, "gfx906");
    arena_free(&file.arena);
}

/* ---- Forms and dialects ---- */

Test(logic, the_dialect_decides_what_a_type_code_means) {
    static const struct {
        const char *type, *tail;
        HeddleType a, b;
    } cases[] = {
        {"DataType: 11", NULL, HEDDLE_BF8_FNUZ, HEDDLE_BF8_FNUZ},
        {"DataType: 11", "- null\n- Equality\n", HEDDLE_F8_FNUZ, HEDDLE_F8_FNUZ},
        {"DataType: 17, DataTypeA: 17", NULL, HEDDLE_F8, HEDDLE_BF8},
        {"DataType: 4, DataTypeA: 4, DataTypeB: 11", NULL, HEDDLE_F16, HEDDLE_F8_FNUZ},
        {"DataType: b", NULL, HEDDLE_BF16, HEDDLE_BF16},
        {"DataType: 2", NULL, HEDDLE_TYPE_NONE, HEDDLE_TYPE_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        LogicFile file =
            read_text(list_form((ListForm){.type = cases[i].type, .tail = cases[i].tail}));
        cr_expect(file.parts->type.type_a == cases[i].a && file.parts->type.type_b == cases[i].b,
                  "case %zu", i);
        arena_free(&file.arena);
    }
}

Test(logic, default_solution_fills_in_keys) {
    LogicFile file = read_text(
        "ArchitectureName: gfx950\nLibraryType: Prediction\nExactLogic: null\n"
        "ProblemType: {DataType: 7, IndexAssignmentsA: [3, 0, 2], IndexAssignmentsB: [3, 1, 2]}\n"
        "DefaultSolution: {DepthU: 64, MatrixInstruction: [16, 16, 32, 1, 1, 8, 4, 2, 2]}\n"
        "Solutions: [{}, {DepthU: 128, GlobalSplitU: 4, PrefetchGlobalRead: 3}]\n");
    const HeddleConfig *first = &file.parts->solutions[0].config;
    const HeddleConfig *second = &file.parts->solutions[1].config;
    cr_expect(file.parts->type.trans_a && !file.parts->type.trans_b);
    cr_expect(first->tile_m == 256 && first->tile_n == 128 && first->tile_k == 64);
    cr_expect(first->waves_m == 2 && first->mfma == 16 && first->stages == 2 &&
              first->split_k == 1);
    cr_expect(second->tile_k == 128 && second->split_k == 4 && second->stages == 3);
    arena_free(&file.arena);
}

Test(logic, our_problem_types_read_back) {
    HeddleGemm gemms[] = {gemm_of(64, 64, 64), gemm_of(64, 64, 64), gemm_of(64, 64, 64),
                          f32_gemm(8, 8, 8), gemm_of(64, 64, 64)};
    gemms[1].type_a = HEDDLE_F8;
    gemms[1].type_b = HEDDLE_BF8;
    gemms[1].scale_b = HEDDLE_SCALE_VECTOR;
    gemms[1].bias_type = HEDDLE_F32;
    gemms[1].activation = HEDDLE_SWISH;
    gemms[1].scale_d = gemms[1].trans_a = true;
    gemms[2].type_a = HEDDLE_F4;
    gemms[2].scale_a = gemms[2].scale_b = HEDDLE_SCALE_BLOCK;
    gemms[3].compute_type = HEDDLE_XF32;
    gemms[4].type_a = HEDDLE_I4, gemms[4].type_b = HEDDLE_BF16, gemms[4].trans_a = true;
    for (size_t i = 0; i < COUNT_OF(gemms); i++) {
        Problem problem = problem_of(gemms[i]);
        ProblemType type = problem_type_of(&problem.gemm);
        Arena arena = {0};
        LogicFile file = read_text(format("{ArchitectureName: gfx950, LibraryType: FreeSize, "
                                          "Solutions: [], ProblemType: %s}",
                                          problem_type_text(&arena, &type)));
        cr_expect_arr_eq(&file.parts->type, &type, sizeof type, "case %zu", i);
        arena_free(&file.arena);
        arena_free(&arena);
    }
}

Test(logic, a_newer_tensile_version_only_warns) {
    load(list_form((ListForm){0}));
    cr_expect_str_empty(notes());
    load(replace_all(list_form((ListForm){0}), "4.33.0", "4.100.0"));
    expect_text(notes(), "written for version 4.100.0");
}

Test(logic, damage_is_named_with_its_line) {
    expect_refused("", "not library logic");
    expect_refused("- {MinimumRequiredVersion: 4.4.0}\n- a\n- b\n",
                   ":1: logic in list form has at least 9");
    expect_refused(list_form((ListForm){.table = "[[1, 1, 1, 1], [2, 0]]"}),
                   ":8: there is no solution 2");
    expect_refused(list_form((ListForm){.table = "[[1, 1, 1], [0, 0]]"}), ":8: a row must be");
    expect_refused(list_form((ListForm){.table = "[[1, x, 1, 1], [0, 0]]"}),
                   ":8: a size must be an integer, not 'x'");
    expect_refused(list_form((ListForm){.type = "DataType: q"}), ":5: 'q' is not a data type");
    expect_refused(list_form((ListForm){.solutions = "{ProblemType: {DataType: s}}"}),
                   ":6: solution 0 is for");
    expect_refused(list_form((ListForm){.solutions = "{MacroTile0: 99999999999}"}),
                   ":6: MacroTile0 is");
    expect_refused("HeddleVersion: 3\n", "HeddleVersion is 3, and this Heddle reads up to 2");
    expect_refused(
        list_form((ListForm){.solutions = "{HeddleKernel: heddle_32x32x32, TunedFor: ldz=1}"}),
        ":6: 'ldz=1' is no detail");
    cr_expect_eq(selector_load_logic(selector, "/no/such/file", NULL), HEDDLE_IO_ERROR);
}

Test(logic, files_as_people_save_them) {
    const char *clean = list_form((ListForm){.table = two_rows});
    const char *variants[] = {replace_all(clean, "\n", "\r\n"),
                              format("\xEF\xBB\xBF%s", clean),
                              replace_all(clean, "\n", "  \n\n"),
                              format("---\n%s...\n", clean),
                              replace_all(replace_all(clean, "true", "True"), "gfx942", "'GFX942'"),
                              replace_all(clean, "85.0", ".inf")};
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        start_again();
        load(variants[i]);
        cr_expect_eq(choose(gemm_of(500, 500, 500)), 1, "variant %zu", i);
    }
}

Test(logic, a_folder_loads_whole_or_not_at_all) {
    cr_assert_eq(mkdir(format("%s/inner", test_folder()), 0700), 0);
    cr_expect_eq(selector_load_logic(selector, test_folder(), NULL), HEDDLE_INVALID);
    write_file("inner/good.yaml", list_form((ListForm){.table = two_rows}));
    write_file("other.yml", "name: something else\n");
    write_file("inner/TensileLibrary.yaml",
               "library: {type: Hardware, rows: []}\nsolutions: [{index: 0}]\n");
    write_file("readme.txt", "[");
    write_file("torn.yaml", "- {MinimumRequiredVersion: 4.4.0}\n- [");
    cr_expect_eq(selector_load_logic(selector, test_folder(), NULL), HEDDLE_INVALID);
    expect_text(heddle_error_message(), "torn.yaml:");
    cr_expect_eq(choose(gemm_of(128, 128, 128)), -1);

    write_file("torn.yaml", list_form((ListForm){.architecture = "gfx90a"}));
    cr_expect_eq(selector_load_logic(selector, test_folder(), &listener), HEDDLE_OK);
    expect_text(notes(), "other.yml: skipped");
    expect_text(notes(), "TensileLibrary.yaml: skipped");
    cr_expect_eq(choose(gemm_of(128, 128, 128)), 0);
}

Test(logic, a_file_loaded_again_replaces_itself) {
    for (int solution = 0; solution < 2; solution++) {
        const char *table = format("[[64, 64, 1, 64], [%d, %d]]", solution, 9 - solution);
        const char *path = write_file("same.yaml", list_form((ListForm){.table = table}));
        cr_assert_eq(selector_load_logic(selector, path, NULL), HEDDLE_OK);
        cr_expect_eq(choose(gemm_of(64, 64, 64)), solution);
    }
}
