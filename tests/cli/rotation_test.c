/* Timed launches must not find their operands in a cache. */
#include "cli/rotation.h"

#include <criterion/criterion.h>
#include <string.h>

static Problem problem_of(int64_t m, int64_t n, int64_t k, int64_t lda) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m, gemm.n = n, gemm.k = k, gemm.lda = lda;
    gemm.type_a = gemm.type_d = HEDDLE_F16;
    gemm.beta = 1;
    gemm.alignment = 4;
    Problem problem;
    cr_assert_eq(problem_from_gemm(&gemm, &problem), HEDDLE_OK);
    return problem;
}

static int64_t copies_of(Problem problem, uint64_t mib) {
    return rotation_copies(&problem, mib << 20);
}

Test(rotation, the_other_copies_fill_the_memory_asked_for) {
    cr_expect_eq(copies_of(problem_of(1024, 1024, 1024, 0), 512), 1 + 512 / 8);
    cr_expect_eq(copies_of(problem_of(1024, 1024, 1024, 2048), 512), 1 + 512 / 8,
                 "padding fills no cache");
    cr_expect_eq(copies_of(problem_of(1024, 1024, 1024, 0), 7), 2);
    cr_expect_eq(copies_of(problem_of(1024, 1024, 1024, 0), 0), 1);
    cr_expect_eq(copies_of(problem_of(1024, 1024, 1024, 1 << 24), 512), 1, "32 GiB are not copied");
    cr_expect_eq(copies_of(problem_of(1, 1, 1, 0), 1), 1 + (1 << 20) / (4 * 128));
}

static void expect_turns(HeddleContext *context, int64_t size, uint64_t mib, bool c_equal_d) {
    Problem problem = problem_of(size, size, size, 0);
    Rotation rotation;
    TrialOptions options = {.initialization = INIT_UNIFORM, .c_equal_d = c_equal_d};
    cr_assert_eq(rotation_create(&rotation, context, &problem, &options, mib << 20), HEDDLE_OK);
    size_t bytes = (size_t)(2 * size * size);
    HeddleOperands first = rotation_next(&rotation), last = first;
    cr_expect(memcmp(first.a, first.b, bytes) != 0, "there are data");
    cr_assert_gt(rotation.copies, 1);
    for (int64_t copy = 1; copy < rotation.copies; copy++) {
        HeddleOperands operands = rotation_next(&rotation);
        cr_assert_eq(operands_check(&problem, &operands, 0), HEDDLE_OK);
        cr_assert((const char *)operands.a >= (char *)last.d + bytes);
        cr_assert((operands.c == operands.d) == c_equal_d && (uintptr_t)operands.a % 8 == 4);
        cr_assert(memcmp(operands.a, first.a, bytes) == 0 &&
                  memcmp(operands.c, first.c, bytes) == 0);
        last = operands;
    }
    cr_expect_eq(rotation_next(&rotation).a, first.a);
    rotation_destroy(&rotation);
}

Test(rotation, launches_take_equal_copies_in_turn) {
    HeddleContext *context;
    cr_assert_eq(heddle_context_create("emu", NULL, &context), HEDDLE_OK);
    expect_turns(context, 50, 9, true);
    expect_turns(context, 600, 4, false);
    heddle_context_destroy(context);
}
