/* The default limit on instructions tells long work from endless work. */
#include "tests/emulator/harness.h"

/* Each of `rounds` stores a word, at s20, which `step` then changes, and idles for 2^20
 * instructions. The store leaves no trace of progress but its address. */
#define ROUNDS(rounds, start, step)                                                   \
    "s_mov_b32 s20, " start "\ns_mov_b32 s21, " rounds "\ns_mov_b64 exec, 1\n"        \
    "1:\nbuffer_store_dword v0, off, s[8:11], s20\n" step "\ns_mov_b32 s22, 0x1000\n" \
    "2:\n.rept 254\ns_nop 0\n.endr\ns_sub_u32 s22, s22, 1\ns_cbranch_scc0 2b\n"       \
    "s_sub_u32 s21, s21, 1\ns_cbranch_scc0 1b\n"

static void expect_kinds(const char *code, const char *kinds) {
    static Outcome outcome;
    run_snippet(&(Snippet){.code = code, .has_default_limit = true}, &outcome);
    cr_expect_str_eq(kinds_of(&outcome.report), kinds);
    cr_expect_gt(outcome.report.instructions, 1 << 26);
    cr_expect_lt(outcome.report.instructions, 75 << 20);
    heddle_emu_report_free(&outcome.report);
}

Test(long_kernels, may_work_their_way_up_through_memory) {
    expect_kinds(ROUNDS("70", "0", "s_add_u32 s20, s20, 4"), "");
}

Test(long_kernels, may_work_their_way_down) {
    expect_kinds(ROUNDS("70", "400", "s_sub_u32 s20, s20, 4"), "");
}

Test(long_kernels, that_go_round_the_same_memory_have_run_away) {
    expect_kinds(ROUNDS("-1", "0", "s_xor_b32 s20, s20, 4"), "runaway");
}

Test(long_kernels, that_have_left_their_buffer_have_run_away) {
    expect_kinds(ROUNDS("-1", "16376", "s_add_u32 s20, s20, 4"), "runaway");
}
