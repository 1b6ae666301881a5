/* A libamdhip64 for tests, built on the emulator. It has two GPUs, holds launches back until their
 * stream is waited for, and counts as a violation whatever real HIP would refuse or get wrong.
 * Tests steer it through its symbol `fake_hip`. */
#pragma once

#include <stdbool.h>

typedef struct {
    int gpu_count;
    const char *arch;
    long calls;        /* so far, of those that can fail */
    long failing_call; /* fails when `calls` reaches it; 0: none */
    const char *failed_function;
    int violations; /* each is also printed */
    int modules, events, allocations;
    int kernels_run, waits;

    void *(*create_stream)(void); /* on the current GPU; at most 32 */
    void (*begin_capture)(void *stream);
    void (*end_capture)(void *stream);
    bool (*replay)(void *stream); /* runs what was captured there */
} FakeHip;
