#include "runtime/devices/code_object.h"

#include "emulator/object.h"
#include "support/integers.h"

#include <elf.h>
#include <string.h>

static KernelDemands demands_of(const HeddleEmuKernelInfo *kernel) {
    if (!kernel)
        return (KernelDemands){0};
    size_t end = 0;
    for (uint32_t i = 0; i < kernel->argument_count; i++)
        if (strncmp(kernel->arguments[i].kind, "hidden_", strlen("hidden_")) != 0)
            end = MAX(end, kernel->arguments[i].offset + kernel->arguments[i].size);
    return (KernelDemands){end, kernel->required_block_threads};
}

HeddleStatus code_object_demands(const void *object, size_t size, const char *kernel_name,
                                 KernelDemands *demands) {
    const char *end = (const char *)object + size;
    *demands = (KernelDemands){0};
    for (const char *at = object; (at = memmem(at, (size_t)(end - at), ELFMAG, SELFMAG)); at++) {
        HeddleEmuObject *read;
        HeddleStatus status = heddle_emu_load(at, (size_t)(end - at), &read);
        if (status == HEDDLE_OK) {
            *demands = demands_of(emu_find_kernel_info(read, kernel_name));
            heddle_emu_unload(read);
        }
        if (status == HEDDLE_OK || status == HEDDLE_NO_MEMORY)
            return status;
    }
    return HEDDLE_OK;
}
