/* Follows one wave through its program without touching tensors.
 *
 * Scalar and vector arithmetic runs, so branches and addresses are the real ones. MFMAs and
 * transfers of data do not, except for loads that steer. */
#pragma once

#include "emulator/timing/model.h"

typedef struct {
    Model *model;
    uint32_t wave;
    Leap *leap;                                /* may be NULL */
    uint64_t instructions, leapt_instructions; /* so far */
    /* Where indices steer, this counts up whenever addresses may jump: after a load of them, and
     * with each trip of a loop around another. */
    uint32_t tile;
    const EmuInstruction *last_loop_end;
    bool has_multiplied; /* walk_skim has passed an MFMA */
    /* To notice a wave that waits for another workgroup, which here would never answer. */
    uint64_t polled_address;
    uint32_t equal_polls;
    bool polled, jumped_after_poll;
} Walk;

/* A walk that leaps over long loops. Only one is under way at a time. */
Walk walk_with_leaps(Model *model, uint32_t wave);

/* What the wave runs next; NULL once it has ended. */
static inline const EmuInstruction *walk_peek(const Walk *walk) {
    return emu_peek(walk->model->workgroup, walk->wave);
}

/* The same, after passing all that neither steers nor accesses a tensor. Needs model->steers. */
const EmuInstruction *walk_skim(Walk *walk);

/* The addresses of that instruction, if it is an LDS or vector memory one. */
static inline const EmuAccess *walk_locate(const Walk *walk) {
    return emu_locate(walk->model->workgroup, walk->wave);
}

/* Moves past `instruction`, which walk_peek gave. Returns the address of a scalar load. */
uint64_t walk_pass(Walk *walk, const EmuInstruction *instruction);

/* The position in model->regions of the allocation that an access starts in. */
uint32_t region_of(Model *model, const EmuAccess *access);
