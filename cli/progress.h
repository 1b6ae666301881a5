/* How far long work has come, and the time left, on one line of standard error. It shows only on a
 * terminal, and only after the first second. Of nested pieces of work, the outermost has the line.
 */
#pragma once

typedef struct {
    const char *label;
    double total, done;
    double start_seconds, drawn_seconds;
} Progress;

/* `total` is in any unit that is about proportional to time. `label` and `progress` stay where they
 * are until progress_finish, which every start needs. */
void progress_start(Progress *progress, const char *label, double total);
/* Any thread may call this. */
void progress_advance(Progress *progress, double amount);
void progress_finish(Progress *progress);

/* Call before printing anything else. The line comes back with the next advance. */
void progress_erase(void);

enum { PROGRESS_TEXT_BYTES = 80 };

/* "tuning: 25%, 1 min 30 s left" */
void progress_describe(const Progress *progress, double elapsed_seconds,
                       char text[PROGRESS_TEXT_BYTES]);
