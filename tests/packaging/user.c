/* A user's program, as C and as C++. With WITH_LLVM it first starts an LLVM of its own. */
#include <heddle/graph.h>
#include <heddle/heddle.h>
#include <heddle/tools.h>

#include <stdio.h>
#include <stdlib.h>

#ifdef WITH_LLVM
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#endif

enum { SIZE = 64, COUNT = SIZE * SIZE, BF16_ONE = 0x3f80, BF16_TWO = 0x4000 };

/* A name that the library also uses inside. */
int arena_alloc(void) {
    return 0;
}

static void must(HeddleStatus status) {
    if (status != HEDDLE_OK) {
        fprintf(stderr, "%s\n", heddle_error_message());
        exit(1);
    }
}

static void *filled(HeddleContext *context, uint16_t value) {
    static uint16_t values[COUNT];
    for (int i = 0; i < COUNT; i++)
        values[i] = value;
    void *memory;
    must(heddle_allocate(context, sizeof values, &memory));
    must(heddle_upload(context, memory, values, sizeof values));
    return memory;
}

int main(int argc, char **argv) {
#ifdef WITH_LLVM
    LLVMInitializeAllTargetInfos();
    LLVMInitializeAllTargets();
    LLVMInitializeAllTargetMCs();
    LLVMContextDispose(LLVMContextCreate());
#endif
    HeddleOptions options = HEDDLE_OPTIONS_INIT;
    options.cache_folder = "";
    HeddleContext *context;
    must(heddle_context_create(argc > 1 ? argv[1] : "emu", &options, &context));

    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = gemm.n = gemm.k = SIZE;
    gemm.type_a = HEDDLE_BF16;
    gemm.type_d = HEDDLE_F32;
    static float d[COUNT];
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = filled(context, BF16_ONE);
    operands.b = filled(context, BF16_TWO);
    must(heddle_allocate(context, sizeof d, &operands.d));
    must(heddle_gemm(context, &gemm, &operands, NULL));
    must(heddle_download(context, d, operands.d, sizeof d));
    heddle_free(context, (void *)operands.a);
    heddle_free(context, (void *)operands.b);
    heddle_free(context, operands.d);
    heddle_context_destroy(context);

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += d[i] != 2 * SIZE;
    if (wrong)
        fprintf(stderr, "%d results are wrong\n", wrong);
    return wrong != 0;
}
