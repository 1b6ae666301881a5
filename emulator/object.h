/* Reading a code object. All of these run inside the object's arena. */
#pragma once

#include "emulator/instruction.h"
#include "support/arena.h"

typedef Vec(HeddleEmuKernel) Kernels;

/* Adds the kernels that a MessagePack note describes, with only `info` and `symbol` set. */
void emu_read_metadata(Arena *arena, const char *bytes, size_t size, Kernels *kernels);

/* From the metadata alone, and outside the arena. NULL if there is no such kernel. */
const HeddleEmuKernelInfo *emu_find_kernel_info(const HeddleEmuObject *object, const char *name);

/* Decodes the kernel's image from `entry` up to `end`. */
void emu_decode_kernel(Arena *arena, HeddleEmuKernel *kernel, uint64_t entry, uint64_t end);
