/* What Heddle needs of LLVM outside the assembler. A build may leave LLVM out. */
#pragma once

#include "heddle/heddle.h"

/* Registers LLVM's AMDGPU assembler and disassembler, once, whichever thread comes first. */
void llvm_initialize(void);
/* Major, minor and patch; zeros without LLVM. */
void llvm_version(uint32_t version[3]);

HeddleStatus llvm_disassembler_open(const char *arch, void **disassembler);
/* Prints the instruction at `bytes`, and returns its size; 0 when there is none. */
size_t llvm_disassemble(void *disassembler, uint8_t *bytes, size_t size, uint64_t address,
                        char *text, size_t text_bytes);
void llvm_disassembler_close(void *disassembler);

/* Without it there is neither an assembler nor an emulator for gfx950. */
static inline bool has_llvm(void) {
    uint32_t version[3];
    llvm_version(version);
    return version[0];
}
