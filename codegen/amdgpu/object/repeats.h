/* Assembling each repeated instruction once.
 *
 * LLVM takes 2 to 12 microseconds to parse an instruction and 0.1 to copy its bytes, and unrolled
 * kernels repeat most of their lines. So the lines that repeat are assembled first, once each, and
 * their bytes then stand in for them. Every encoding is still LLVM's. */
#pragma once

#include "support/text.h"

typedef struct Repeats Repeats;

/* NULL when too few lines repeat to pay for a second run of the assembler. */
Repeats *repeats_find(Arena *arena, const char *text, size_t length);

/* Text that holds each repeated line once. */
Text repeats_sample(const Repeats *repeats);

/* Given what the sample assembled to, writes the original text with bytes for the repeated lines,
 * and the same line numbers. False if the code is not one piece for each line. */
bool repeats_substitute(Repeats *repeats, const char *code, size_t code_bytes, Text *out);
