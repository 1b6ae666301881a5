#include "cli/progress.h"
#include "support/clock.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

static const double QUIET_SECONDS = 1, REDRAW_SECONDS = 0.25;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const Progress *owner; /* of the line */
static bool is_drawn;

void progress_describe(const Progress *progress, double elapsed_seconds,
                       char text[PROGRESS_TEXT_BYTES]) {
    double share = progress->total > 0 ? fmin(progress->done / progress->total, 1) : 0;
    int length =
        snprintf(text, PROGRESS_TEXT_BYTES, "%.40s: %d%%", progress->label, (int)(100 * share));
    if (!(share > 0))
        return;
    int left = (int)fmin(ceil(elapsed_seconds * (1 - share) / share), 1e9);
    char *end = text + length;
    size_t room = PROGRESS_TEXT_BYTES - (size_t)length;
    if (left >= 3600)
        (void)snprintf(end, room, ", %d h %d min left", left / 3600, left / 60 % 60);
    else if (left >= 60)
        (void)snprintf(end, room, ", %d min %d s left", left / 60, left % 60);
    else
        (void)snprintf(end, room, ", %d s left", left);
}

void progress_start(Progress *progress, const char *label, double total) {
    *progress = (Progress){.label = label, .total = total, .start_seconds = wall_ms() / 1e3};
    pthread_mutex_lock(&lock);
    if (!owner && isatty(STDERR_FILENO))
        owner = progress;
    pthread_mutex_unlock(&lock);
}

static void draw_if_due(Progress *progress) {
    double elapsed = wall_ms() / 1e3 - progress->start_seconds;
    if (elapsed < QUIET_SECONDS || (is_drawn && elapsed < progress->drawn_seconds + REDRAW_SECONDS))
        return;
    char text[PROGRESS_TEXT_BYTES];
    progress_describe(progress, elapsed, text);
    (void)fprintf(stderr, "\r%s\033[K", text);
    progress->drawn_seconds = elapsed;
    is_drawn = true;
}

void progress_advance(Progress *progress, double amount) {
    pthread_mutex_lock(&lock);
    progress->done += amount;
    if (progress == owner)
        draw_if_due(progress);
    pthread_mutex_unlock(&lock);
}

static void erase(void) {
    if (is_drawn)
        (void)fputs("\r\033[K", stderr);
    is_drawn = false;
}

void progress_erase(void) {
    pthread_mutex_lock(&lock);
    erase();
    pthread_mutex_unlock(&lock);
}

void progress_finish(Progress *progress) {
    pthread_mutex_lock(&lock);
    if (progress == owner) {
        erase();
        owner = NULL;
    }
    pthread_mutex_unlock(&lock);
}
