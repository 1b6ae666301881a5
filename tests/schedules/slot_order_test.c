#include "schedules/slot_order.h"
#include "schedules/timeline.h"
#include "support/text.h"

#include <criterion/criterion.h>
#include <string.h>

typedef struct {
    Arena arena;
    const char *order;
    char ops[5]; /* as digits: the MFMA is 0, A is 1 and 2, and B is 3 */
} Case;

static void order_ops(void *context) {
    Case *test = context;
    const char *text = arena_printf(
        &test->arena, "{numMfma: 1, optSchedule: {A: [0, 0], B: [0], C: []}, slotOrder: {0: %s}}",
        test->order);
    Yaml yaml = yaml_from_text(&test->arena, "order", text, strlen(text));
    CustomSchedule schedule = schedule_read(&yaml);
    read_slot_orders(&schedule);
    uint32_t *ops =
        ops_in_time_order(&test->arena, &schedule, schedule.slots[0], 0, schedule.op_count);
    apply_slot_orders(&test->arena, &schedule, schedule.slots[0], ops);
    for (size_t i = 0; i < sizeof test->ops - 1; i++)
        test->ops[i] = (char)('0' + ops[i]);
}

Test(slot_order, holds_unless_the_slot_has_more_than_it_names) {
    static const char *const cases[][2] = {{"[A, B, A]", "0132"},
                                           {"[B, A*2]", "0312"},
                                           {"[C, B*2, A*5]", "0312"},
                                           {"[B, A]", "0123"},
                                           {"[B, A, C]", "0123"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Case test = {.order = cases[i][0]};
        cr_assert_eq(arena_run(&test.arena, order_ops, &test), HEDDLE_OK);
        cr_expect_str_eq(test.ops, cases[i][1]);
        arena_free(&test.arena);
    }
}
