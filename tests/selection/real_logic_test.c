/* AMD's own logic files. */
#include "selection/solution.h"
#include "tests/gemm/check.h"
#include "tests/selection/fixture.h"

#include <glob.h>
#include <stdlib.h>

FIXTURE_SUITE(real_logic);

static HeddleGemm gemm_for(const Logic *logic, const int64_t key[SIZE_COUNT]) {
    const ProblemType *type = &logic->type;
    HeddleGemm gemm = gemm_of(key[SIZE_M], key[SIZE_N], key[SIZE_K]);
    gemm.batch = key[SIZE_BATCH];
    gemm.trans_a = type->trans_a;
    gemm.trans_b = type->trans_b;
    gemm.type_a = type->type_a;
    gemm.type_b = type->type_b;
    gemm.type_d = type->type_d;
    gemm.compute_type = type->high_precision ? HEDDLE_F32 : type->type_a;
    gemm.logic_flags = logic->needed_flags | type->flags;
    return gemm;
}

static bool predicates_allow(const Logic *logic, const Row *row, const Gpu *gpu) {
    Problem problem = problem_of(gemm_for(logic, row->key));
    HeddleConfig wanted = HEDDLE_CONFIG_INIT;
    Query query = query_make(&problem, gpu, &wanted, NULL);
    Plan plan;
    return solution_plan(&logic->solutions[row->solution], &query, &plan) == HEDDLE_OK;
}

/* Returns how many rows were asked for. Of rows with one key, the first allowed one counts. */
static uint32_t expect_own_rows(const Logic *logic) {
    Gpu gpu = {logic->architecture, logic->cu_count, logic->is_apu > 0, NULL};
    const Row *last = NULL;
    uint32_t asked = 0;
    for (uint32_t i = 0; i < logic->row_count; i++) {
        const Row *row = &logic->rows[i];
        if (last && memcmp(last->key, row->key, sizeof row->key) == 0)
            asked++;
        else if (predicates_allow(logic, row, &gpu)) {
            cr_expect_eq(choose_on(&gpu, gemm_for(logic, row->key), NULL).solution,
                         (int32_t)row->solution, "%s: row %u", logic->file, row->order);
            last = row;
            asked++;
        }
    }
    return asked;
}

Test(real_logic, every_file_loads_and_its_rows_select_their_solutions) {
    skip_without_shared();
    glob_t found;
    cr_assert_eq(glob(SHARED_LOGIC "tensile*/*.yaml", 0, NULL, &found), 0);
    uint32_t rows = 0, asked = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        LogicFile file;
        start_again();
        cr_assert_eq(logic_read(found.gl_pathv[i], &listener, &file), HEDDLE_OK, "%s",
                     heddle_error_message());
        cr_assert_eq(selector_load_logic(selector, found.gl_pathv[i], NULL), HEDDLE_OK);
        cr_expect(file.count == 1 && !file.parts->defect && file.parts->solution_count > 0);
        cr_expect_str_empty(notes());
        rows += file.parts->row_count;
        asked += expect_own_rows(file.parts);
        arena_free(&file.arena);
    }
    globfree(&found);
    cr_log_info("the predicates allow %u of %u rows", asked, rows);
    cr_expect_gt(asked, rows * 0.95);
}

/* Two tiles each way, one of them partial, and a few K steps for each split. */
static void expect_correct(HeddleContext *context, HeddleGemm gemm, const HeddleConfig *config) {
    Request request = request_defaults();
    request.gemm = gemm;
    request.gemm.m = config->tile_m + 8;
    request.gemm.n = config->tile_n + 3;
    request.gemm.k = (config->split_k + 2) * config->tile_k + 8;
    request.gemm.batch = 1;
    request.config = *config;
    Verdict verdict;
    char name[HEDDLE_MAX_NAME];
    heddle_config_name(config, name);
    cr_expect_eq(check_request(context, &request, NULL, &verdict), HEDDLE_OK, "%s: %s", name,
                 heddle_error_message());
}

/* Asks for each solution at the size of its first row, and runs the kernel of every `stride`th. */
static uint32_t count_honoured(HeddleContext *context, const Logic *logic, uint32_t stride) {
    static const Row any_size = {.key = {1024, 1024, 1, 1024}};
    Gpu gpu = gfx950();
    gpu.cu_count = logic->cu_count ? logic->cu_count : gpu.cu_count;
    uint32_t honoured = 0;
    for (uint32_t position = 0; position < logic->solution_count; position++) {
        const Row *row = &any_size;
        for (uint32_t i = logic->row_count; i-- > 0;)
            row = logic->rows[i].solution == position ? &logic->rows[i] : row;
        HeddleGemm gemm = gemm_for(logic, row->key);
        Plan plan;
        if (choose_on(&gpu, gemm, &plan).solution != (int32_t)position) {
            expect_text(notes(), format("solution %u passed over: ", position));
            cr_log_info("%s", notes());
            continue;
        }
        const HeddleConfig *stated = &logic->solutions[position].config;
        cr_expect(plan.config.tile_m == stated->tile_m && plan.config.tile_n == stated->tile_n &&
                  plan.config.tile_k == stated->tile_k && plan.config.waves_m == stated->waves_m &&
                  plan.config.mfma == stated->mfma && plan.config.split_k == stated->split_k);
        if (honoured++ % stride == 0)
            expect_correct(context, gemm, &plan.config);
    }
    return honoured;
}

/* With --verbose it prints the share, and why each of the others was passed over. */
Test(real_logic, gfx942_bf16_files_retargeted_to_gfx950) {
    skip_without_shared();
    glob_t found;
    cr_assert_eq(glob(SHARED_LOGIC "tensile*/gfx942*_bf16*.yaml", 0, NULL, &found), 0);
    HeddleContext *context;
    cr_assert_eq(checking_context("emu", &context), HEDDLE_OK);
    uint32_t solutions = 0, honoured = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        start_again();
        const char *path = load(replace_all(contents(found.gl_pathv[i]), "gfx942", "gfx950"));
        LogicFile file;
        cr_assert_eq(logic_read(path, NULL, &file), HEDDLE_OK);
        solutions += file.parts->solution_count;
        honoured += count_honoured(context, file.parts, getenv("HEDDLE_TEST_ALL") ? 1 : 8);
        arena_free(&file.arena);
    }
    heddle_context_destroy(context);
    globfree(&found);
    cr_log_info("%u of %u solutions are honoured", honoured, solutions);
    cr_expect_gt(honoured, solutions / 2);
}
