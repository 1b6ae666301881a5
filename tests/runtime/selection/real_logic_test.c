/* AMD's own logic files. */
#include "runtime/selection/solution.h"
#include "tests/runtime/selection/fixture.h"

#include <glob.h>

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
