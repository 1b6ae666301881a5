/* For a build without LLVM. */
#include "support/llvm.h"
#include "support/status.h"

void llvm_version(uint32_t version[3]) {
    version[0] = version[1] = version[2] = 0;
}

HeddleStatus llvm_disassembler_open(const char *arch, void **disassembler) {
    *disassembler = NULL;
    return fail(HEDDLE_UNSUPPORTED,
                "this build of Heddle has no LLVM, which it needs to read %s code", arch);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is llvm.c's */
size_t llvm_disassemble(void *disassembler, uint8_t *bytes, size_t size, uint64_t address,
                        char *text, size_t text_bytes) {
    (void)disassembler, (void)bytes, (void)size, (void)address, (void)text, (void)text_bytes;
    return 0;
}

void llvm_disassembler_close(void *disassembler) {
    (void)disassembler;
}
