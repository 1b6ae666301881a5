#include "runtime/compile.h"

#include "support/status.h"

HeddleStatus compile_gemm(const GemmClass *kernel, const CompileOptions *options, Compiled *out) {
    (void)kernel, (void)options, (void)out;
    return fail(HEDDLE_UNSUPPORTED, "the compiler cannot compile a GEMM yet");
}
