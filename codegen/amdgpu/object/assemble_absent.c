/* For a build without LLVM. */
#include "codegen/amdgpu/object/assemble.h"
#include "support/status.h"

HeddleStatus amdgpu_assemble(const char *arch, const char *text, size_t length, void **object,
                             size_t *size) {
    (void)text, (void)length;
    *object = NULL;
    *size = 0;
    return fail(HEDDLE_UNSUPPORTED,
                "this build of Heddle has no LLVM, which it needs to assemble for %s", arch);
}
