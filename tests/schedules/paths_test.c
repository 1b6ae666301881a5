/* Code paths that run side by side, on a loop small enough to write out: one LDS read, and one
 * copy that overwrites what it reads. */
#include "schedules/syncs.h"
#include "schedules/verdict.h"
#include "support/text.h"

#include <criterion/criterion.h>
#include <string.h>

typedef struct {
    Arena arena;
    const char *reads, *copies;
    HeddleScheduleReport report;
    bool valid;
} Case;

static void judge(void *context) {
    Case *test = context;
    const char *text = arena_printf(
        &test->arena,
        "{numCodePaths: 2, numMfma: 6, optSchedule: {LR: %s, GR: %s, SYNC: [1, 1, 3, 3]}, "
        "syncCode: [{wait: {dscnt: 0}}, barrier, {wait: {dscnt: 0}}, barrier]}",
        test->reads, test->copies);
    Yaml yaml = yaml_from_text(&test->arena, "paths", text, strlen(text));
    CustomSchedule schedule = schedule_read(&yaml);
    LoopGraph graph = {arena_new(&test->arena, LoopOp, schedule.op_count), .copies = {{"ML"}},
                       .copy_count = 1, .usual_slots = schedule.slots[0]};
    uint32_t read = schedule_stream(&schedule, "LR")->first_op, copy = read + 1;
    for (uint32_t op = 0; op <= copy; op++)
        graph.ops[op].copies = ALL_COPIES;
    graph.ops[read].counter = COUNTER_LDS;
    describe_syncs_and_nops(&schedule, graph.ops);
    vec_push(&test->arena, graph.constraints, {PREREQUISITE, read, copy, .needs_barrier = true});
    test->valid = schedule_judge_paths(&schedule, &graph, &test->report);
}

static Case judged(const char *reads, const char *copies) {
    Case test = {.reads = reads, .copies = copies};
    cr_assert_eq(arena_run(&test.arena, judge, &test), HEDDLE_OK, "%s", heddle_error_message());
    return test;
}

Test(paths, two_that_are_each_valid_may_race) {
    static const char *const sound[][2] = {{"[0]", "[2]"}, {"[2]", "[4]"}, {"[[0], [2]]", "[4]"}};
    for (size_t i = 0; i < sizeof sound / sizeof *sound; i++) {
        Case test = judged(sound[i][0], sound[i][1]);
        cr_expect(test.valid, "%s", test.report.message);
        arena_free(&test.arena);
    }
    Case race = judged("[[0], [2]]", "[[2], [4]]");
    cr_assert(!race.valid);
    cr_expect_str_eq(
        race.report.message,
        "Code path 1: LR @ idx=2 issued too late. With it there, on code path 0, GR @ idx=2 issued "
        "too early, must be issued after idx=3 (because of SYNC issued @ idx=3). That is the first "
        "barrier after code path 1 is done with LR[0].");
    cr_expect(race.report.legal_slot_count == 3 && race.report.legal_slots[2] == 1);
    arena_free(&race.arena);
}
