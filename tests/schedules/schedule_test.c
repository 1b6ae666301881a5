/* The schedule checker on TensileLite's loop. Cases are edits of valid schedules. */
#include "heddle/tools.h"
#include "support/integers.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EDITS = 3, TEXT_BYTES = 2048 };

static const char bf16[] = "kernel: {MIWaveTileA: 2, MIWaveTileB: 2, DepthU: 64}\n"
                           "numMfma: 8\n"
                           "nglshift: 2\n"
                           "optSchedule:\n"
                           "  LRA0: [[-1, 0]]\n"
                           "  LRB0: [[-1, 0]]\n"
                           "  GRIncA: [[0, 0, 0, 0, 1, 1, 1, 1, 1]]\n"
                           "  GRIncB: [[2, 2, 2, 2, 2, 2, 2, 2, 2]]\n"
                           "  SYNC: [[2, 2, 5, 5, 7]]\n"
                           "  PackA0: [[2, 3, 3, 4]]\n"
                           "  GRA: [[3, 3]]\n"
                           "  GRB: [[4, 4]]\n"
                           "  LRA1: [[5, 6]]\n"
                           "  LRB1: [[5, 6]]\n"
                           "syncCode: [{wait: {dscnt: 0}}, barrier, {wait: {vlcnt: 2}}, barrier,\n"
                           "           {wait: {dscnt: 0, vscnt: -1}}]\n";

static const char tf32[] =
    "kernel: {MIWaveTileA: 4, MIWaveTileB: 4, DepthU: 32, ForceUnrollSubIter: 1, UsePLRPack: 1,\n"
    "  UseF32XEmulation: 1, UseDirect32XEmulation: 1, UseMFMAF32XEmulation: 1}\n"
    "numMfma: 48\n"
    "optSchedule:\n"
    "  LRA0: [[0, 0]]\n"
    "  SYNC: [[1]]\n"
    "  PackA0: [[2, 2, 2, 2, 3, 3, 6, 6, 6, 6]]\n"
    "syncCode: [{wait: {dscnt: 0}}]\n";

/* A is transposed by wide reads. The first wait completes two of them, and the second the rest. */
static const char swapped[] =
    "kernel: {MIWaveTileA: 4, MIWaveTileB: 4, DepthU: 32, ForceUnrollSubIter: 1, UsePLRPack: 1,\n"
    "  UseF32XEmulation: 1, UseDirect32XEmulation: 1, UseMFMAF32XEmulation: 1,\n"
    "  VectorWidthA: 2, ProblemType: {TLUA: true}}\n"
    "numMfma: 48\n"
    "optSchedule:\n"
    "  LRA0: [[0, 0, 0, 0, 0, 0, 0, 0]]\n"
    "  SYNC: [[1, 3]]\n"
    "  PackA0: [[2, 4, 4, 4,  5, 5, 5, 5, 6, 6, 9, 9, 9, 9]]\n"
    "syncCode: [{wait: {dscnt: 6}}, {wait: {dscnt: 0}}]\n";

/* B's reads and packs for the start of a pass. */
static const char ahead[] = "kernel: {MIWaveTileA: 2, MIWaveTileB: 2, DepthU: 64, UsePLRPack: 1}\n"
                            "numMfma: 8\n"
                            "optSchedule:\n"
                            "  LRB1: [[4, 4]]\n"
                            "  SYNC: [[5]]\n"
                            "  PackB1: [[6, 7]]\n"
                            "syncCode: [{wait: {dscnt: 0}}]\n";

typedef struct {
    const char *base, *edits[MOST_EDITS][2]; /* old text, then new */
    const char *verdict;                     /* NULL: the file is refused */
    const char *words;                       /* in the message, the picture or the first note */
} Case;

static void replace(char *text, const char *old, const char *new) {
    char *at = strstr(text, old), rest[TEXT_BYTES];
    cr_assert(at, "no '%s'", old);
    snprintf(rest, sizeof rest, "%s", at + strlen(old));
    snprintf(at, TEXT_BYTES - (at - text), "%s%s", new, rest);
}

static void expect_case(const Case *one) {
    char text[TEXT_BYTES], said[2 * TEXT_BYTES];
    snprintf(text, sizeof text, "%s", one->base);
    for (int i = 0; i < MOST_EDITS && one->edits[i][0]; i++)
        replace(text, one->edits[i][0], one->edits[i][1]);
    HeddleScheduleReport *report;
    HeddleStatus status = heddle_schedule_check_text(text, strlen(text), &report);
    snprintf(said, sizeof said, "%s\n%s%s", status ? heddle_error_message() : "",
             report ? report->picture : "", report && report->note_count ? report->notes[0] : "");
    HeddleStatus expected = !one->verdict                        ? HEDDLE_INVALID
                            : strcmp(one->verdict, "valid") != 0 ? HEDDLE_FINDING
                                                                 : HEDDLE_OK;
    cr_expect(status == expected && (!report || strcmp(report->verdict, one->verdict) == 0) &&
                  strstr(said, one->words),
              "wanted %s with '%s', got %s\nfor\n%s", one->verdict ? one->verdict : "a refusal",
              one->words, said, text);
    heddle_schedule_report_free(report);
}

#define EXPECT_CASES(...)                        \
    static const Case cases[] = {__VA_ARGS__};   \
    for (size_t i = 0; i < COUNT_OF(cases); i++) \
    expect_case(&cases[i])

/* clang-format off */
Test(schedule, lds_reads_are_done_before_their_mfma) {
    EXPECT_CASES(
        {bf16, {{0}}, "valid", ""},
        {bf16, {{"{dscnt: 0}", "{dscnt: 1}"}}, "waited_too_late",
         ":6: Code path 0: LRB0 @ idx=0 is waited for too late: MFMA @ idx=6 needs it"},
        {bf16, {{"dscnt: 0, ", ""}}, "waited_too_late", "MFMA @ idx=0 of the next iteration"},
        {bf16, {{"dscnt: 0, ", ""}, {"{dscnt: 0}", "{}"}}, "never_waited", "LRA0 @ idx=-1 is never"},
        /* B's second tile is first used by MFMA 6, unless a reorder brings MFMA 7 forward. */
        {bf16, {{"LRB0: [[-1, 0]]", "LRB0: [[-1, 3]]"}, {"{vlcnt: 2}", "{vlcnt: 2, dscnt: 0}"},
                {"GRB: [[4, 4]]", "GRB: [[5, 5]]"}}, "waited_too_late", "GRB @ idx=5"},
        {bf16, {{"LRB0: [[-1, 0]]", "LRB0: [[-1, 3]]"}, {"{vlcnt: 2}", "{vlcnt: 2, dscnt: 0}"},
                {"numMfma", "mfmaReorder: [0, 1, 2, 3, 4, 7, 6, 5]\nnumMfma"}},
         "waited_too_late", "LRB0 @ idx=3 is waited for too late: MFMA @ idx=5"},
        {tf32, {{"SYNC: [[1]]", "SYNC: [[12]]"}}, "waited_too_late", "MFMA @ idx=12 needs it"});
}

Test(schedule, a_wait_counts_only_reads_listed_before_it_in_its_slot) {
    EXPECT_CASES(
        {tf32, {{"[[0, 0]]", "[[1, 1]]"}}, "valid", ""},
        {tf32, {{"LRA0: [[0, 0]]\n  SYNC: [[1]]", "SYNC: [[1]]\n  LRA0: [[1, 1]]"}}, "waited_too_late",
         "MFMA[1] wait(dscnt=0) >>LRA0[0]<<"});
}

Test(schedule, the_last_copies_shift_their_waits) {
    EXPECT_CASES(
        {bf16, {{"nglshift: 2", "nglshift: 1"}}, "never_waited", "GRB @ idx=4 is never waited for"},
        {bf16, {{"nglshift: 2", "nllshift: 2"}}, "waited_too_late", "is @ idx=5 in NLL"},
        /* LRA1 pushes LRA0 out of the count, but NLL has no LRA1. */
        {tf32, {{"  SYNC: [[1]]", "  LRA1: [[1]]\n  SYNC: [[1, 47]]"}, {"0}}]", "1}}, {wait: {dscnt: 0}}]"}},
         "waited_too_late", "Code path 0: Loop NLL: LRA0 @ idx=0"},
        {tf32, {{"  SYNC: [[1]]", "  LRA1: [[1]]\n  SYNC: [[1, 47]]"}, {"0}}]", "1}}, {wait: {dscnt: 0}}]"},
                {"numMfma", "nllZeroDscnt: true\nnumMfma"}}, "valid", ""});
}

Test(schedule, packs_lie_between_their_reads_and_their_consumers) {
    EXPECT_CASES(
        {bf16, {{"[[2, 3, 3, 4]]", "[[1, 3, 3, 4]]"}}, "too_early",
         "PackA0 @ idx=1 issued too early, must be issued after idx=2 (because of LRA0 issued @ idx=-1).\n"
         "Legal slots for PackA0[0]: 2 to 3."},
        {bf16, {{"[[2, 3, 3, 4]]", "[[2, 3, 3, 5]]"}}, "too_late", "PackA0[3]: 2 to 4."},
        {tf32, {{"3, 3, 6, 6", "3, 3, 4, 6"}}, "gap_too_small", "at least 5 quad-cycles but only 3"},
        {tf32, {{"3, 3, 6, 6", "3, 3, 4, 6"}, {"  PackA0", "  SNOP: [[4]]\n  PackA0"},
                {"numMfma", "snopCode: [1]\nnumMfma"}}, "valid", ""},
        {tf32, {{"6, 6, 6, 6", "6, 6, 6, 13"}}, "too_late", "before MFMA @ idx=13"},
        {tf32, {{"6, 6, 6, 6", "6, 7, 6, 6"}}, "too_early", "PackA0[8]: 7 to 12; what depends on it must"},
        {tf32, {{"6, 6, 6, 6", "6, 6, 6, 13"}, {"UseDirect32XEmulation: 1,", ""}}, "valid", "go unchecked"},
        /* A pair of a group of 24, split by the next pair. */
        {tf32, {{", UseMFMAF32XEmulation: 1", ""},
                {"3, 3, 6, 6, 6, 6", "3, 4, 3, 3, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6"}},
         "wrong_interleaving", "followed by PackA0 @ idx=4 but was followed by PackA0 @ idx=3"});
}

Test(schedule, packs_for_the_start_of_a_pass_follow_use_plr_pack) {
    EXPECT_CASES(
        {ahead, {{0}}, "valid", ""},
        {ahead, {{"[[6, 7]]", "[[4, 7]]"}}, "too_early", "PackB1 @ idx=4 issued too early, must be issued after idx=5"},
        /* Without it they take the last pass's reads, and B's second tile is first used by MFMA 2. */
        {ahead, {{", UsePLRPack: 1", ""}}, "too_late", "PackB1 @ idx=6 issued too late, must be issued before MFMA @ idx=0"},
        {ahead, {{", UsePLRPack: 1", ""}, {"[[6, 7]]", "[[-1, 1]]"}}, "valid", ""},
        {ahead, {{", UsePLRPack: 1", ""}, {"[[6, 7]]", "[[-1, 2]]"}}, "too_late", "before MFMA @ idx=2"},
        {ahead, {{"LRB1", "LRB3"}, {"PackB1", "PackB3"}, {" DepthU: 64,", ""}}, "valid", ""});
}

Test(schedule, the_deadline_of_a_tf32_pack_follows_its_side_and_the_unrolling) {
    EXPECT_CASES(
        /* B's groups feed the second half, and their errors the third MFMA of a tile pair. */
        {tf32, {{"LRA0", "LRB0"}, {"PackA0", "PackB0"}, {"6, 6, 6, 6", "6, 6, 6, 24"}}, "valid", ""},
        {tf32, {{"LRA0", "LRB0"}, {"PackA0", "PackB0"}, {"6, 6, 6, 6", "6, 6, 6, 26"}}, "too_late", "before MFMA @ idx=26"},
        {tf32, {{"ForceUnrollSubIter: 1,", ""}, {"6, 6, 6, 6", "6, 6, 6, 25"}}, "too_late", "before MFMA @ idx=25"},
        /* With one K step, two reads bring two of the four tiles; with two steps, all four. */
        {tf32, {{"ForceUnrollSubIter: 1,", ""}, {"[[0, 0]]", "[[0, 27]]"}}, "waited_too_late", "MFMA @ idx=27 needs it"},
        {tf32, {{"32, ForceUnrollSubIter: 1,", "64,"}, {"48", "96"}, {"[[0, 0]]", "[[0, 54]]"}}, "waited_too_late", "MFMA @ idx=54 needs it"},
        {tf32, {{"6, 6, 6, 6", "12, 12, 12, 12"}}, "gap_too_small", "at least 2 quad-cycles but only 1"},
        {tf32, {{"48", "50"}}, "valid", "tiles and DepthU make 48"});
}

Test(schedule, swaps_wait_for_their_reads_and_feed_their_groups) {
    EXPECT_CASES(
        {swapped, {{0}}, "valid", ""},
        {swapped, {{"dscnt: 6", "dscnt: 7"}}, "too_early", "PackA0 @ idx=2 issued too early, must be issued after idx=3"},
        {swapped, {{"[[2, 4,", "[[2, 2,"}}, "too_early", "Legal slots for PackA0[1]"},
        {swapped, {{"[[2, 4,", "[[2, 2,"}, {"dscnt: 6", "dscnt: 4"}}, "valid", ""},
        /* The first rounding takes registers 0 and 1, and the second 2 and 3. */
        {swapped, {{"  5, 5,", "  2, 5,"}}, "valid", ""},
        {swapped, {{"  5, 5,", "  5, 3,"}}, "too_early", "(because of PackA0 issued @ idx=4)"},
        /* Of width 4, the first four reads are all that swaps 0 to 2, 6, 7 and 10 need. */
        {swapped, {{"A: 2", "A: 4"}, {"dscnt: 6", "dscnt: 4"}, {"[[2, 4, 4, 4,", "[[2, 2, 2, 4, 4, 4, 2, 2, 4, 4, 2, 4,"}}, "valid", ""},
        {swapped, {{"A: 2", "A: 4"}, {"dscnt: 6", "dscnt: 4"}, {"[[2, 4, 4, 4,", "[[2, 2, 2, 4, 4, 4, 2, 2, 2, 4, 2, 4,"}}, "too_early", "PackA0[8]"},
        {swapped, {{"A: 2", "A: 4"}, {"dscnt: 6", "dscnt: 5"}, {"[[2, 4, 4, 4,", "[[2, 2, 2, 4, 4, 4, 4, 4, 4, 4, 4, 4,"}}, "too_early", "PackA0[2]"},
        {swapped, {{"TLUA: true", "TLUA: false"}}, NULL, "it is 0 swaps"},
        {swapped, {{"A: 2", "A: 8"}}, NULL, "vector widths 1, 2 and 4, not 8"});
}

Test(schedule, global_reads_keep_clear_of_lds_reads) {
    EXPECT_CASES(
        {bf16, {{"GRA: [[3, 3]]", "GRA: [[1, 1]]"}}, "too_early", "after idx=2 (because of LRA0 issued @ idx=0)"},
        {bf16, {{"GRA: [[3, 3]]", "GRA: [[1, 1]]"}, {"64}", "64, DtlPlusLdsBuf: 1}"}}, "valid", ""},
        {bf16, {{"GRB: [[4, 4]]", "GRB: [[1, 1]]"}, {"64}", "64, DtlPlusLdsBuf: 1}"}}, "too_early", "because of GRIncB"},
        {bf16, {{"GRA: [[3, 3]]", "GRA: [[1, 1]]"}, {"64}", "64, DtlPlusLdsBuf: 1, SwapGlobalReadOrder: 1}"}},
         "too_early", "because of GRIncB"},
        {bf16, {{"[[2, 2, 5, 5", "[[2, 4, 5, 5"}}, "missing_barrier", "Legal slots for GRA[1]: 4."},
        {bf16, {{"5, 5, 7]]", "5, 6, 7]]"}}, "missing_barrier", "where it is done, and LRA1 @ idx=5 of the next"},
        {bf16, {{"5, 5, 7]]", "6, 6, 7]]"}}, "waited_too_late", "GRA @ idx=3 is waited for too late"},
        {bf16, {{"numMfma", "numCodePaths: 2\nnumMfma"}, {"[[3, 3]]", "[[3, 3],\n [1, 1]]"}}, "too_early",
         ":13: Code path 1: GRA @ idx=1"});
}

Test(schedule, streams_ascend_and_keep_out_of_scc_runs) {
    EXPECT_CASES(
        {bf16, {{"LRB1: [[5, 6]]", "LRB1: [[6, 5]]"}}, "out_of_order", "Legal slots for LRB1[1]: 6."},
        {bf16, {{"[[2, 3, 3, 4]]", "[[3, 2, 4, 3]]"}}, "valid", ""},
        /* A run of GRIncA goes from slot 0 to 1. */
        {bf16, {{"  GRA", "  LWSA: [[0]]\n  GRA"}}, "scc_overlap", "GRIncA needs from idx=0 to idx=1"},
        {bf16, {{"  GRA", "  LWSA: [[1]]\n  GRA"}}, "valid", ""},
        {bf16, {{"  LRA0", "  LWSB: [[0]]\n  LRA0"}}, "valid", ""},
        {bf16, {{"  LRA0", "  LWSB: [[1]]\n  LRA0"}}, "scc_overlap", "LWSB[0]: -1 to 0, 2 to 7."},
        {bf16, {{"GRA: [[3, 3]]", "GRA: [[0, 3]]"}}, "scc_overlap", "GRA @ idx=0"},
        {bf16, {{"GRIncB: [[2,", "GRIncB: [[0,"}}, "scc_overlap", "GRIncB @ idx=0"},
        {bf16, {{"64}", "64, Use64bShadowLimit: 0}"}, {"1, 1, 1, 1, 1]]", "0, 1]]"},
                {"2, 2, 2, 2, 2, 2, 2, 2, 2]]", "0, 2, 2, 2, 2, 2]]"}}, "valid", ""});
}

Test(schedule, checks_can_be_chosen_or_switched_off) {
    EXPECT_CASES(
        {bf16, {{"3, 3, 4]]", "3, 3, 5]]"}, {"numMfma", "disable: {packs: done by hand}\nnumMfma"}},
         "valid", "packs is switched off: done by hand"},
        {bf16, {{"numMfma", "disable: {packs: ''}\nnumMfma"}}, NULL, ":2: switching packs off needs a reason"},
        {bf16, {{"numMfma", "checks: [pack]\nnumMfma"}}, NULL, ":2: unknown check 'pack'"},
        {bf16, {{"PackA0", "PakA0"}}, "valid", "no rule knows the stream PakA0 (line 10)"},
        /* The full check finds the reads' fault first; one walk finds the earlier one. */
        {bf16, {{"[[2, 3, 3", "[[1, 3, 3"}, {"dscnt: 0, ", ""}}, "waited_too_late", "LRA1"},
        {bf16, {{"[[2, 3, 3", "[[1, 3, 3"}, {"dscnt: 0, ", ""}, {"numMfma", "checks: [local_reads, packs]\nnumMfma"}},
         "too_early", ":11: PackA0 @ idx=1"});
}

Test(schedule, malformed_files_are_refused_with_their_line) {
    EXPECT_CASES(
        {bf16, {{"5, 5, 7]]", "5, 5]]"}}, NULL, ":9: SYNC has 4 entries, but syncCode has 5"},
        {bf16, {{"5, 5, 7]]", "5, 5, 8]]"}}, NULL, ":9: a slot of SYNC must be an integer from -1 to 7, not '8'"},
        {bf16, {{"[[-1, 0]]", "[[-2, 0]]"}}, NULL, ":5: a slot of LRA0"},
        {bf16, {{"[[3, 3]]", "[[3]]"}}, NULL, ":11: GRA has 1 entry, but they come in pairs"},
        {bf16, {{"[[3, 3]]", "[[3, 3], [3, 3]]"}}, NULL, ":11: GRA has 2 lists, but numCodePaths is 1"},
        {bf16, {{"[[3, 3]]", "[[3, 3], []]"}, {"numMfma", "numCodePaths: 2\nnumMfma"}}, NULL, ":12: GRA has 0 entries for code path 1"},
        {bf16, {{"[[2, 2, 2, ", "[["}}, NULL, ":8: GRIncB has 6 entries"},
        {bf16, {{"numMfma", "streamLengths: {LRA0: 2, LRB0: 3}\nnumMfma"}}, NULL, ":7: LRB0 has 2 entries"},
        {bf16, {{"numMfma", "mfmaReorder: [0, 1]\nnumMfma"}}, NULL, ":2: mfmaReorder has 2 entries"},
        {bf16, {{"numMfma", "mfmaReorder: [0, 1, 2, 3, 4, 5, 6, 3]\nnumMfma"}}, NULL, ":2: mfmaReorder is no permutation: MFMA 3"},
        {bf16, {{"numMfma", "mfmaReorder: [1, 2, 3, 4, 5, 6, 7, 8]\nnumMfma"}}, NULL, ":2: mfmaReorder is no permutation"},
        {bf16, {{"GRB:", "GRA:"}}, NULL, ":12: GRA is already given on line 11"},
        {bf16, {{"LRB1", "LRB3"}}, NULL, ":14: this kernel has sub-iterations 0 to 1"},
        {bf16, {{"LRB1", "LRB3"}, {"64", "128"}}, NULL, ":14: LR1 and LR3 streams cannot be mixed"},
        {bf16, {{"{vlcnt", "{vmcnt"}}, NULL, ":15: unknown key 'vmcnt'"},
        {bf16, {{"barrier", "sync"}}, NULL, ":15: an entry of syncCode must be"},
        {bf16, {{"64}", "64, DirectToLds: 0}"}}, NULL, ":1: reads and packs can be judged only with DirectToLds"},
        {bf16, {{"numMfma", "version: 2\nnumMfma"}}, NULL, ":2: the file has version 2"},
        {bf16, {{"[[-1, 0]]", "[[0]]"}}, NULL, ":5: LRA0 has 1 entry, but each of PackA0 joins two"},
        {tf32, {{"6, 6]]", "6]]"}}, NULL, ":7: PackA0 has 9 entries, but it is 0 swaps and then groups of 10"},
        {tf32, {{"[[0, 0]]", "[[0, 0, 0]]"}}, NULL, ":5: LRA0 has 3 entries"},
        {tf32, {{"UsePLRPack", "VectorWidthA: 2, UsePLRPack"}, {"[[2,", "[[2, 2, 2, 2, 2,"}}, NULL, "the swaps of PackA0 take 8"});
}
/* clang-format on */

static HeddleScheduleReport *check_packs(const int *slots) {
    char text[TEXT_BYTES], list[100];
    snprintf(list, sizeof list, "%d, %d, %d, %d, %d, %d, %d, %d, %d, %d", slots[0], slots[1],
             slots[2], slots[3], slots[4], slots[5], slots[6], slots[7], slots[8], slots[9]);
    snprintf(text, sizeof text, "%s", tf32);
    replace(text, "2, 2, 2, 2, 3, 3, 6, 6, 6, 6", list);
    HeddleScheduleReport *report;
    (void)heddle_schedule_check_text(text, strlen(text), &report);
    cr_assert(report, "%s", heddle_error_message());
    return report;
}

/* When a moved pack is itself blamed, its legal slots are exactly those that mend the schedule. */
Test(schedule, legal_slots_are_those_that_mend_it) {
    int blamed = 0;
    for (int pack = 0; pack < 10; pack++) {
        int slots[] = {2, 2, 2, 2, 4, 4, 8, 8, 8, 8};
        slots[pack] = 0;
        HeddleScheduleReport *fault = check_packs(slots);
        size_t next = 0;
        blamed += fault->subject.index == pack;
        for (slots[pack] = -1; fault->subject.index == pack && slots[pack] < 48; slots[pack]++) {
            bool legal = next < fault->legal_slot_count && fault->legal_slots[next] == slots[pack];
            next += legal;
            HeddleScheduleReport *moved = check_packs(slots);
            cr_expect_eq(strcmp(moved->verdict, "valid") == 0, legal, "pack %d, slot %d", pack,
                         slots[pack]);
            heddle_schedule_report_free(moved);
        }
        heddle_schedule_report_free(fault);
    }
    cr_expect_eq(blamed, 10);
}

Test(schedule, the_example_is_valid) {
    HeddleScheduleReport *report;
    cr_assert_eq(heddle_schedule_check_file("examples/tensilelite_schedule.yaml", &report),
                 HEDDLE_OK, "%s", heddle_error_message());
    cr_expect_eq(report->note_count, 0);
    heddle_schedule_report_free(report);
}
