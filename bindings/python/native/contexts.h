/* One Heddle context for each device, made on first use and kept for the life of the process. */
#pragma once

#include "heddle/heddle.h"

/* A device is a GPU's index or this, which is also PyTorch's index for the CPU. */
enum { EMULATOR = -1 };

/* `kind` is "hip" or "cuda", and lasts. */
void contexts_set_gpu_kind(const char *kind);

/* `device` is EMULATOR or at most INT8_MAX, as PyTorch's are. */
HeddleStatus context_of(int device, HeddleContext **context);

/* Counts the `with emulator()` blocks that are open, in any thread. */
void emulator_count_blocks(int change);
bool emulator_is_on(void);
