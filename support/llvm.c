#include "support/llvm.h"

#include "support/status.h"

#include <llvm-c/Core.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Target.h>
#include <pthread.h>

static void register_amdgpu(void) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUDisassembler();
}

void llvm_initialize(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_amdgpu);
}

void llvm_version(uint32_t version[3]) {
    LLVMGetVersion(&version[0], &version[1], &version[2]);
}

HeddleStatus llvm_disassembler_open(const char *arch, void **disassembler) {
    llvm_initialize();
    *disassembler = LLVMCreateDisasmCPU("amdgcn-amd-amdhsa", arch, NULL, 0, NULL, NULL);
    return *disassembler ? HEDDLE_OK
                         : fail(HEDDLE_INTERNAL, "LLVM has no disassembler for %s", arch);
}

size_t llvm_disassemble(void *disassembler, uint8_t *bytes, size_t size, uint64_t address,
                        char *text, size_t text_bytes) {
    return LLVMDisasmInstruction(disassembler, bytes, size, address, text, text_bytes);
}

void llvm_disassembler_close(void *disassembler) {
    LLVMDisasmDispose(disassembler);
}
