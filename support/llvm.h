#pragma once

/* Registers LLVM's AMDGPU assembler and disassembler, once, whichever thread comes first. */
void llvm_initialize(void);
