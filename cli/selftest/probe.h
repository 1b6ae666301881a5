/* Probes: a few instructions that one wave runs between loading a random state and storing it. Each
 * also says in C what its fact makes of that state, so that the emulator can fail it too. */
#pragma once

#include "runtime/devices/device.h"
#include "support/random.h"
#include "support/text.h"

enum { LANES = 64, STATE_VGPRS = 36, STATE_BYTES = 4096, PROBE_WORDS = 12 };

#define EACH_LANE(lane) for (int lane = 0; lane < LANES; lane++)

typedef struct {
    uint32_t v[LANES][STATE_VGPRS];
    uint8_t memory[STATE_BYTES], lds[STATE_BYTES];
} WaveState;

/* The code finds `memory` at s[20:21], which with s[22:23] is a buffer descriptor, and `words` in
 * s[4:15]. It may overwrite s[24:31], v[40:47] and the AGPRs below 32. */
typedef struct Probe {
    Arena *arena;
    Random random;
    WaveState state; /* the input until probe_runs, and from then on what is expected */
    WaveState input;
    const char *title, *code;

    const char *entry; /* runs before the state is loaded */
    uint32_t grid[3], words[PROBE_WORDS], buffer_bytes;
    /* Registers are compared as numbers of this type, so that one NaN is as good as another. */
    HeddleType type;
    unsigned ulps;
    /* Where nothing says what the chip gives: counts the right bits, instead of the comparison. */
    int (*count_bits)(const struct Probe *probe, const WaveState *result);
    int least_bits;
} Probe;

typedef struct {
    const char *name, *statement;
    void (*set_up)(Probe *probe, int variant);
    int variants;
} Fact;

/* Each ends with a zeroed row. */
extern const Fact wave_facts[], memory_facts[], matrix_facts[], number_facts[];

/* For set_up: ends the input, and returns the state to turn into the expected one. */
WaveState *probe_runs(Probe *probe, const char *title, const char *code);

typedef struct {
    const char *title;
    const char *fault; /* NULL if both devices do as expected, and otherwise what each did */
    int bits;          /* counted on the GPU, or on the emulator without one; -1: none were */
} ProbeOutcome;

/* Only inside arena_run. `gpu` may be NULL. */
ProbeOutcome probe_check(Arena *arena, const Fact *fact, int variant, Device *gpu,
                         Device *emulator);
