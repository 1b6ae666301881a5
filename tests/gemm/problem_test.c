/* What a request must be, and what it becomes. */
#include "gemm/operands.h"
#include "gemm/plan.h"
#include "support/sized.h"
#include "tests/runtime/requests.h"

#include <math.h>

static Problem problem_of(HeddleGemm gemm) {
    Problem problem;
    memset(&problem, 0xA5, sizeof problem);
    assert_ok(problem_from_gemm(&gemm, &problem));
    return problem;
}

static void expect_same(HeddleGemm left, HeddleGemm right) {
    Problem problems[] = {problem_of(left), problem_of(right)};
    cr_expect_arr_eq((char *)&problems[0], (char *)&problems[1], sizeof(Problem));
}

/* Of a 10 x 20 x 32 problem with these changes. */
#define EXPECT_REFUSED(words, ...)                                      \
    do {                                                                \
        HeddleGemm gemm = plain_gemm(10, 20, 32);                       \
        __VA_ARGS__;                                                    \
        expect_failure(problem_from_gemm(&gemm, &(Problem){0}), words); \
    } while (0)

Test(problem, defaults_spelt_out_give_the_same_bytes) {
    HeddleGemm terse = plain_gemm(10, 20, 32);
    terse.batch = 3;
    terse.trans_b = true;
    HeddleGemm full = terse;
    full.lda = full.ldc = full.ldd = 10, full.ldb = 20;
    full.stride_a = 320, full.stride_b = 640, full.stride_c = full.stride_d = 200;
    full.type_b = full.type_a, full.type_c = full.type_d, full.compute_type = HEDDLE_F32;
    full.alignment = 256;
    full.activation_arg[1] = 6;
    full.ld_input[2] = 77;
    expect_same(terse, full);
    expect_same(terse, problem_of(terse).gemm);
}

Test(problem, bad_sizes_are_named) {
    EXPECT_REFUSED("n is -1", gemm.n = -1);
    EXPECT_REFUSED("lda is 9, less than the 10", gemm.lda = 9);
    EXPECT_REFUSED("lda is 31, less than the 32", gemm.trans_a = true, gemm.lda = 31);
    EXPECT_REFUSED("ldb is 19, less than the 20", gemm.trans_b = true, gemm.ldb = 19);
    EXPECT_REFUSED("ldd is -4", gemm.ldd = -4);
    EXPECT_REFUSED("stride_b is -2", gemm.stride_b = -2);
    EXPECT_REFUSED("of A overflows", gemm.lda = INT64_MAX);
    EXPECT_REFUSED("of D overflows", gemm.m = gemm.n = INT64_C(1) << 32);
    EXPECT_REFUSED("of A overflows", gemm.batch = INT64_MAX);
    EXPECT_REFUSED("alignment is 12", gemm.alignment = 12);
}

Test(problem, bad_types_and_modes_are_named) {
    EXPECT_REFUSED("type_d is not set", gemm.type_d = HEDDLE_TYPE_NONE);
    EXPECT_REFUSED("type_b is 99", gemm.type_b = 99);
    EXPECT_REFUSED("A is bf16", gemm.scale_a = HEDDLE_SCALE_BLOCK);
    EXPECT_REFUSED("not 48", gemm.type_a = HEDDLE_F8, gemm.scale_b = HEDDLE_SCALE_BLOCK,
                   gemm.k = 48);
    EXPECT_REFUSED("lda is 10", gemm.type_a = HEDDLE_F6);
    EXPECT_REFUSED("activation is 9", gemm.activation = 9);
    EXPECT_REFUSED("from 1 to 0", gemm.activation = HEDDLE_CLAMP, gemm.activation_arg[0] = 1);
    EXPECT_REFUSED("bounds are not set", gemm.activation = HEDDLE_CLAMP);
    EXPECT_REFUSED("nan", gemm.activation = HEDDLE_CLAMP, gemm.activation_arg[1] = NAN);
}

static bool places_collide(const HeddleGemm *gemm) {
    bool taken[128] = {0}, collide = false;
    for (int64_t batch = 0; batch < gemm->batch; batch++)
        for (int64_t i = 0; i < gemm->m * gemm->n; i++) {
            bool *place = &taken[i % gemm->m + i / gemm->m * gemm->ldd + batch * gemm->stride_d];
            collide |= *place;
            *place = true;
        }
    return collide;
}

Test(problem, results_may_interleave_but_not_overlap) {
    for (int shape = 0; shape < 27; shape++) {
        HeddleGemm gemm = plain_gemm(1 + shape % 3, 1 + shape / 3 % 3, 4);
        gemm.batch = 2 + shape / 9;
        for (gemm.ldd = gemm.m; gemm.ldd < 14; gemm.ldd++)
            for (gemm.stride_d = 0; gemm.stride_d < 30; gemm.stride_d++)
                cr_assert_eq(problem_from_gemm(&gemm, &(Problem){0}),
                             places_collide(&gemm) ? HEDDLE_INVALID : HEDDLE_OK);
    }
    EXPECT_REFUSED("stride_d is 0", gemm.batch = 2, gemm.stride_d = 0);
    /* The results meet only when the batch is as large as ldd. */
    HeddleGemm many = plain_gemm(1, 3, 1);
    many.batch = many.ldd = 5000001, many.stride_d = 2;
    problem_of(many);
    EXPECT_REFUSED("would overlap", gemm = many, gemm.batch++);
}

Test(problem, a_newer_caller_is_served_unless_it_uses_what_is_new) {
    struct {
        HeddleGemm gemm;
        int64_t added;
    } newer = {plain_gemm(10, 20, 32), 0};
    newer.gemm.struct_size = sizeof newer;
    Problem problem;
    assert_ok(problem_from_gemm(&newer.gemm, &problem));
    cr_expect_eq(problem.gemm.struct_size, sizeof(HeddleGemm));
    newer.added = 1;
    expect_failure(problem_from_gemm(&newer.gemm, &problem), "newer than Heddle");
    EXPECT_REFUSED("INIT macro", gemm.struct_size = 0);
}

Test(problem, an_older_struct_reads_as_zeros_and_is_not_overrun) {
    typedef struct {
        size_t struct_size;
        int64_t first, second;
    } Grown;
    Grown older = {SIZE_THROUGH(Grown, first), 1, 99}, ours;
    assert_ok(SIZED_READ(Grown, first, &ours, &older));
    cr_expect(ours.first == 1 && ours.second == 0);
    assert_ok(SIZED_WRITE(Grown, first, &older, (&(Grown){0, 5, 6})));
    cr_expect(older.struct_size == SIZE_THROUGH(Grown, first) && older.first == 5 &&
              older.second == 99);
}

Test(problem, a_misbuilt_epilogue_is_refused) {
    HeddleEpilogue too_long = {0}, wrong_arity = {0}, too_wide = {0}, by_hand = {0};
    int x = heddle_epilogue_result(&too_long);
    for (int i = 1; i < HEDDLE_MAX_EPILOGUE_STEPS; i++)
        cr_assert_eq(x = heddle_epilogue_unary(&too_long, HEDDLE_STEP_ABS, x), i);
    cr_expect_eq(heddle_epilogue_constant(&too_long, 1), -1);
    EXPECT_REFUSED("32 steps", gemm.epilogue = &too_long);

    x = heddle_epilogue_result(&wrong_arity);
    cr_expect_eq(heddle_epilogue_unary(&wrong_arity, HEDDLE_STEP_ADD, x), -1);
    EXPECT_REFUSED("returned -1", gemm.epilogue = &wrong_arity);

    for (int i = 0; i <= HEDDLE_MAX_EPILOGUE_INPUTS; i++)
        x = heddle_epilogue_input(&too_wide, HEDDLE_F16, HEDDLE_INPUT_MATRIX);
    cr_expect_eq(x, -1);

    by_hand.step_count = 1;
    by_hand.steps[0].kind = HEDDLE_STEP_EXP;
    EXPECT_REFUSED("step 0 uses step 0", gemm.epilogue = &by_hand);
    by_hand.steps[0].kind = HEDDLE_STEP_INPUT;
    EXPECT_REFUSED("reads input 0", gemm.epilogue = &by_hand);
}

static uint64_t bytes_of(HeddleGemm gemm, GemmOperand operand) {
    Problem problem = problem_of(gemm);
    Storage storage = problem_storage(&problem, operand);
    return storage_bytes(&storage);
}

Test(operands, extend_from_the_first_element_to_the_last) {
    HeddleGemm gemm = plain_gemm(40, 3, 96);
    gemm.type_a = HEDDLE_F6, gemm.type_b = HEDDLE_F4, gemm.trans_a = true;
    gemm.scale_a = HEDDLE_SCALE_BLOCK_SWIZZLED, gemm.scale_b = HEDDLE_SCALE_BLOCK;
    gemm.batch = 2, gemm.lda = 100, gemm.stride_b = 0;
    cr_expect_eq(bytes_of(gemm, GEMM_A), (79 * 100 + 96) * 6 / 8);
    cr_expect_eq(bytes_of(gemm, GEMM_B), 3 * 96 / 2);
    cr_expect_eq(bytes_of(gemm, GEMM_SCALE_A), 2 * 64 * 8);
    cr_expect_eq(bytes_of(gemm, GEMM_SCALE_B), 2 * 3 * 3);
    cr_expect_eq(bytes_of(gemm, GEMM_C), 0);
    gemm.alpha = 0;
    cr_expect_eq(bytes_of(gemm, GEMM_A) + bytes_of(gemm, GEMM_SCALE_A), 0);
}

Test(operands, must_be_there_and_as_aligned_as_promised) {
    static _Alignas(16) char memory[1024];
    HeddleGemm gemm = plain_gemm(8, 8, 8);
    gemm.scale_d = true;
    Problem problem = problem_of(gemm);
    HeddleOperands operands = {.a = memory, .b = memory + 8, .c = memory + 1, .d = memory + 512};
    HeddleGemm noted = gemm;
    cr_expect(note_odd_pointers(&problem, &operands, &noted));
    cr_expect_arr_eq(&noted.alignments, &(HeddleAlignments){.b = 8}, sizeof noted.alignments);
    expect_failure(operands_check(&problem, &operands, 0), "multiple of 16");
    problem.gemm.alignment = 8;
    expect_failure(operands_check(&problem, &operands, 0), "scaleD, but its pointer is NULL");
    operands.scale_d = memory + 4;
    assert_ok(operands_check(&problem, &operands, 0));
    expect_failure(operands_check(&problem, &operands, 1), "workspace");
    gemm.alignment = 8, gemm.beta = 1, gemm.ldc = 9, operands.c = operands.d;
    problem = problem_of(gemm);
    expect_failure(operands_check(&problem, &operands, 0), "ldc 9 and ldd 8");
}

static Plan plan_of(HeddleGemm gemm, const Target *target) {
    Problem problem = problem_of(gemm);
    Plan plan;
    assert_ok(plan_gemm(&problem, &(Machine){target, target->cu_count},
                        &(HeddleConfig)HEDDLE_CONFIG_INIT, &plan));
    return plan;
}

Test(operands, an_odd_pointer_changes_only_its_own_accesses) {
    for (TargetId id = 0; id < TARGET_COUNT; id++) {
        HeddleGemm gemm = plain_gemm(28672, 16, 4096);
        gemm.type_a = HEDDLE_F8, gemm.trans_a = true, gemm.workspace_bytes = 1 << 30;
        gemm.bias_type = HEDDLE_BF16, gemm.scale_a = gemm.scale_b = HEDDLE_SCALE_VECTOR;
        Plan aligned = plan_of(gemm, target_by_id(id));
        gemm.alignments = (HeddleAlignments){.bias = 2, .scale_a = 4, .scale_b = 4};
        Plan odd = plan_of(gemm, target_by_id(id));
        cr_expect(odd.launch_count == aligned.launch_count && odd.cycles == aligned.cycles);
        gemm.alignments.b = 1;
        odd = plan_of(gemm, target_by_id(id));
        cr_expect(!odd.repacked[0].ld_bytes &&
                  odd.launches[plan_main_launch(&odd)].kernel.operands[GEMM_A].aligned);
        cr_expect(odd.repacked[1].ld_bytes || !odd.launches[0].kernel.operands[GEMM_B].aligned);
    }
    EXPECT_REFUSED("alignment of the bias is 6", gemm.alignments.bias = 6);
    EXPECT_REFUSED("alignment newer than Heddle", gemm.alignments.reserved[0] = 4);
}
