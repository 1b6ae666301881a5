/* What the tests of other people's kernels share. */
#pragma once

#include "support/numbers.h"
#include "tests/emulator/harness.h"

bool shell(const char *command);

/* Has a script write its kernels to `folder`, once for each build. Skips the test without Triton.
 */
void compile_with_triton(const char *script, const char *options, const char *folder);

/* The pattern starts in hsa/gfx950 of the checkout that HEDDLE_AITER names. Skips the test without
 * one. */
void for_each_aiter_kernel(const char *pattern, void (*check)(const char *path));

/* From the last "MxN" in a file's name. */
void read_aiter_tile(const char *name, int *m, int *n);

/* AITER keeps 16 rows of `length` elements together, in runs of 16 bytes. */
static inline int aiter_element_index(HeddleType type, int length, int row, int k) {
    int run = 128 / type_bits(type);
    return row / 16 * 16 * length + (k / run * 16 + row % 16) * run + k % run;
}

static inline int aiter_mx_scale_index(int length, int row, int block) {
    return row / 32 * length + block / 8 * 256 + block % 4 * 64 + row % 16 * 4 + block / 4 % 2 * 2 +
           row / 16 % 2;
}
