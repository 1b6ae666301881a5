/* LLVM's assembler, reached through the C API as the inline assembly of an empty module. */
#pragma once

#include "graph/target.h"

#include <libelf.h>
#include <llvm-c/Types.h>

/* A zeroed one is closed. */
typedef struct {
    LLVMMemoryBufferRef buffer;
    Elf *elf;
} Relocatable;

/* The caller closes `out`, on failure too. */
HeddleStatus mc_assemble(const Target *target, const char *text, size_t length, Relocatable *out);
void relocatable_close(Relocatable *relocatable);

typedef struct {
    size_t index; /* 0: absent, and then empty */
    const char *bytes;
    size_t size, alignment;
} InputSection;

HeddleStatus relocatable_section(const Relocatable *relocatable, const char *name,
                                 InputSection *section);
