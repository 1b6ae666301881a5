/* Clocks, in milliseconds from some start of their own. */
#pragma once

#include <time.h>

static inline double clock_ms(clockid_t clock) {
    struct timespec now;
    (void)clock_gettime(clock, &now);
    return 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
}

static inline double wall_ms(void) {
    return clock_ms(CLOCK_MONOTONIC);
}

/* Of all the process's threads. */
static inline double cpu_ms(void) {
    return clock_ms(CLOCK_PROCESS_CPUTIME_ID);
}

static inline double thread_cpu_ms(void) {
    return clock_ms(CLOCK_THREAD_CPUTIME_ID);
}
