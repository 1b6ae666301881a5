#include "cli/progress.h"

#include <criterion/criterion.h>

static void expect_line(double done, double total, double elapsed_seconds, const char *expected) {
    char text[PROGRESS_TEXT_BYTES];
    progress_describe(&(Progress){.label = "tuning", .total = total, .done = done}, elapsed_seconds,
                      text);
    cr_expect_str_eq(text, expected);
}

Test(progress, time_left_follows_the_pace_so_far) {
    expect_line(1, 2, 10, "tuning: 50%, 10 s left");
    expect_line(1, 4, 30, "tuning: 25%, 1 min 30 s left");
    expect_line(1, 128, 60, "tuning: 0%, 2 h 7 min left");
    expect_line(5, 4, 30, "tuning: 100%, 0 s left");
}

Test(progress, no_time_is_given_before_there_is_a_pace) {
    expect_line(0, 4, 30, "tuning: 0%");
    expect_line(0, 0, 30, "tuning: 0%");
}
