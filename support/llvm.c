#include "support/llvm.h"

#include "support/status.h"

#include <llvm-c/Core.h>
#include <llvm-c/Disassembler.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <pthread.h>
#include <string.h>

/* LLVM's parser compares a 48-byte set of features hundreds of times for each instruction, just
 * after storing it in 16-byte parts. The C library's wider loads stall on those stores, which took
 * a fifth of a compilation. Only what is linked into Heddle sees this version. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
__attribute__((visibility("hidden"))) int bcmp(const void *left, const void *right, size_t size) {
    typedef uint64_t Part __attribute__((vector_size(16)));
    Part a[3], b[3];
    if (size == sizeof a) {
        memcpy(a, left, sizeof a);
        memcpy(b, right, sizeof b);
        Part differ = (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]);
        return (differ[0] | differ[1]) != 0;
    }
    if (size >= sizeof(uint64_t))
        return memcmp(left, right, size);
    while (size && ((const char *)left)[size - 1] == ((const char *)right)[size - 1])
        size--;
    return size != 0;
}

static void register_amdgpu(void) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmParser();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUDisassembler();
    /* The C API assembles by compiling a module without functions, for which it would still set up
     * a hundred passes. This leaves the last few. The option is our own copy of LLVM's. */
    static const char *const options[] = {"heddle", "-start-after=livedebugvalues"};
    LLVMParseCommandLineOptions(2, options, NULL);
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
