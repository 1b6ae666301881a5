/* The planner judges registers and LDS without compiling. Large problems get the tiles that leave
 * the least to spare, and are too slow to emulate, so here they are only compiled. */
#include "gemm/plan.h"
#include "runtime/compile.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/random.h"
#include "tests/gemm/draw.h"

#include <criterion/criterion.h>
#include <stdlib.h>

enum { MOST_CANDIDATES = 4096 };

static void expect_compiles(const Problem *problem, const Machine *machine,
                            const HeddleConfig *config, const char *line) {
    Plan plan;
    const HeddleGemm *gemm = &problem->gemm;
    cr_assert_eq(plan_gemm(problem, machine, config, &plan), HEDDLE_OK, "%s",
                 heddle_error_message());
    char name[HEDDLE_MAX_NAME];
    config_name(&plan.config, name);
    for (uint32_t i = 0; i < plan.launch_count; i++) {
        Compiled code;
        HeddleStatus status =
            compile_gemm(&plan.launches[i].kernel, &(CompileOptions){.emit = EMIT_ASSEMBLY}, &code);
        cr_expect_eq(status, HEDDLE_OK, "%s\n  %s -m %ld -n %ld -k %ld --kernel-name %s",
                     heddle_error_message(), line, gemm->m, gemm->n, gemm->k, name);
        free(code.bytes);
    }
}

/* Adding multiples of 256 keeps what was ragged or misaligned so. */
static void enlarge(HeddleGemm *gemm, Random *random) {
    int64_t *sizes[] = {&gemm->m, &gemm->n, &gemm->k};
    for (int i = 0; i < 3; i++)
        *sizes[i] += 256 * random_between(random, i != 1, 32);
    if (gemm->grouping == HEDDLE_GROUP_COUNTS)
        gemm->n = round_up(gemm->n, gemm->batch);
    int64_t *leading[] = {&gemm->lda,         &gemm->ldb,         &gemm->ldc,
                          &gemm->ldd,         &gemm->ld_input[0], &gemm->ld_input[1],
                          &gemm->ld_input[2], &gemm->ld_input[3], &gemm->ld_aux};
    for (size_t i = 0; i < COUNT_OF(leading); i++)
        *leading[i] += *leading[i] ? 1 << 14 : 0;
    HeddleBlocks *blocks[] = {&gemm->blocks_a, &gemm->blocks_b, &gemm->blocks_d};
    for (int i = 0; i < 3; i++) {
        int64_t *longer =
            blocks[i]->block_stride > 1 ? &blocks[i]->block_stride : &blocks[i]->row_stride;
        *longer += *longer ? 1 << 14 : 0;
        blocks[i]->batch_stride = 0;
    }
    gemm->stride_a = gemm->stride_b = gemm->stride_c = gemm->stride_d = HEDDLE_PACKED;
    gemm->stride_aux = 0;
    gemm->workspace_bytes = (random_between(random, 0, 1) || gemm->bias_gradient_type) << 30;
}

Test(planned, what_the_planner_accepts_compiles) {
    static HeddleConfig configs[MOST_CANDIDATES];
    static Case drawn;
    const char *more = getenv("HEDDLE_DRAWS");
    Machine machine = {target_by_id(TARGET_GFX950), 256};
    for (uint64_t seed = 1; seed <= (more ? strtoull(more, NULL, 10) : 150); seed++) {
        Random random = {seed};
        HeddleGemm gemm;
        Problem problem;
        cr_assert_eq(draw_case(seed, UINT64_C(1) << FEATURE_tuning | UINT64_C(1) << FEATURE_empty,
                               &machine, &drawn),
                     HEDDLE_OK);
        cr_assert_eq(request_gemm(&drawn.request, &gemm), HEDDLE_OK);
        enlarge(&gemm, &random);
        cr_assert_eq(problem_from_gemm(&gemm, &problem), HEDDLE_OK, "%s", heddle_error_message());
        expect_compiles(&problem, &machine, &(HeddleConfig)HEDDLE_CONFIG_INIT, drawn.line);
        int64_t count = (int64_t)plan_candidates(&problem, &machine, configs, MOST_CANDIDATES);
        for (int i = 0; i < 3 && count; i++) {
            HeddleConfig config =
                configs[random_between(&random, 0, MIN(count, i == 1 ? count : 40) - 1)];
            config.persistent = i == 2 ? machine.cu_count : 0;
            expect_compiles(&problem, &machine, &config, drawn.line);
        }
    }
}
