#include "codegen/amdgpu/object/mc.h"

#include "support/llvm.h"
#include "support/status.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>
#include <pthread.h>
#include <string.h>

static const char triple[] = "amdgcn-amd-amdhsa";

/* A target machine takes longer to make than 100 instructions take to assemble, and serves one
 * thread at a time, so idle ones are kept. */
enum { MAX_IDLE_MACHINES = 16 };
static pthread_mutex_t idle_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    LLVMTargetMachineRef machines[MAX_IDLE_MACHINES];
    int count;
} idle[TARGET_COUNT];

static LLVMTargetMachineRef take_machine(const Target *target) {
    LLVMTargetMachineRef machine = NULL;
    pthread_mutex_lock(&idle_lock);
    if (idle[target->id].count > 0)
        machine = idle[target->id].machines[--idle[target->id].count];
    pthread_mutex_unlock(&idle_lock);
    if (machine)
        return machine;
    llvm_initialize();
    return LLVMCreateTargetMachine(LLVMGetTargetFromName("amdgcn"), triple, target->name, "",
                                   LLVMCodeGenLevelNone, LLVMRelocPIC, LLVMCodeModelDefault);
}

static void return_machine(const Target *target, LLVMTargetMachineRef machine) {
    pthread_mutex_lock(&idle_lock);
    bool kept = idle[target->id].count < MAX_IDLE_MACHINES;
    if (kept)
        idle[target->id].machines[idle[target->id].count++] = machine;
    pthread_mutex_unlock(&idle_lock);
    if (!kept)
        LLVMDisposeTargetMachine(machine);
}

/* LLVM reports success after a bad instruction: only this handler hears of it. */
static void keep_first_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *context) {
    HeddleStatus *status = context;
    if (*status != HEDDLE_OK)
        return;
    char *description = LLVMGetDiagInfoDescription(diagnostic);
    *status = fail(HEDDLE_INTERNAL, "the assembler refused the kernel: %s", description);
    LLVMDisposeMessage(description);
}

static LLVMModuleRef module_of_text(LLVMContextRef context, const char *text, size_t length) {
    static const char version_flag[] = "amdhsa_code_object_version";
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("", context);
    LLVMSetTarget(module, triple);
    LLVMValueRef version = LLVMConstInt(LLVMInt32TypeInContext(context), 500, false);
    LLVMAddModuleFlag(module, LLVMModuleFlagBehaviorError, version_flag, strlen(version_flag),
                      LLVMValueAsMetadata(version));
    LLVMSetModuleInlineAsm2(module, text, length);
    return module;
}

static HeddleStatus elf_failure(void) {
    return fail(HEDDLE_INTERNAL, "cannot read the assembler's output: %s", elf_errmsg(-1));
}

HeddleStatus mc_assemble(const Target *target, const char *text, size_t length, Relocatable *out) {
    HeddleStatus status = HEDDLE_OK;
    LLVMTargetMachineRef machine = take_machine(target);
    LLVMContextRef context = LLVMContextCreate();
    LLVMContextSetDiagnosticHandler(context, keep_first_diagnostic, &status);
    LLVMModuleRef module = module_of_text(context, text, length);
    char *error = NULL;
    if (LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMObjectFile, &error, &out->buffer))
        status = fail(HEDDLE_INTERNAL, "LLVM cannot assemble for %s: %s", target->name, error);
    LLVMDisposeMessage(error);
    LLVMContextDispose(context);
    return_machine(target, machine);
    TRY(status);

    elf_version(EV_CURRENT);
    out->elf = elf_memory((char *)LLVMGetBufferStart(out->buffer), LLVMGetBufferSize(out->buffer));
    return elf64_getehdr(out->elf) ? HEDDLE_OK : elf_failure();
}

void relocatable_close(Relocatable *relocatable) {
    elf_end(relocatable->elf);
    LLVMDisposeMemoryBuffer(relocatable->buffer);
    *relocatable = (Relocatable){0};
}

HeddleStatus relocatable_section(const Relocatable *relocatable, const char *name,
                                 InputSection *section) {
    Elf *elf = relocatable->elf;
    *section = (InputSection){.bytes = "", .alignment = 1};
    for (Elf_Scn *scn = elf_nextscn(elf, NULL); scn; scn = elf_nextscn(elf, scn)) {
        const Elf64_Shdr *header = elf64_getshdr(scn);
        const char *found =
            header ? elf_strptr(elf, elf64_getehdr(elf)->e_shstrndx, header->sh_name) : NULL;
        if (!found)
            return elf_failure();
        if (strcmp(found, name) != 0)
            continue;
        const Elf_Data *data = elf_getdata(scn, NULL);
        if (!data)
            return elf_failure();
        *section = (InputSection){elf_ndxscn(scn), data->d_buf ? data->d_buf : "", data->d_size,
                                  header->sh_addralign};
        break;
    }
    return HEDDLE_OK;
}
