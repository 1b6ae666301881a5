#include "runtime/devices/code_object.h"

#include "emulator/object.h"
#include "support/integers.h"

#include <elf.h>
#include <string.h>

static size_t end_of_arguments(const HeddleEmuKernelInfo *kernel) {
    size_t end = 0;
    for (uint32_t i = 0; kernel && i < kernel->argument_count; i++)
        if (strncmp(kernel->arguments[i].kind, "hidden_", strlen("hidden_")) != 0)
            end = MAX(end, kernel->arguments[i].offset + kernel->arguments[i].size);
    return end;
}

HeddleStatus code_object_argument_bytes(const void *object, size_t size, const char *kernel_name,
                                        size_t *bytes) {
    const char *end = (const char *)object + size;
    *bytes = 0;
    for (const char *at = object; (at = memmem(at, (size_t)(end - at), ELFMAG, SELFMAG)); at++) {
        HeddleEmuObject *read;
        HeddleStatus status = heddle_emu_load(at, (size_t)(end - at), &read);
        if (status == HEDDLE_OK) {
            *bytes = end_of_arguments(emu_find_kernel_info(read, kernel_name));
            heddle_emu_unload(read);
        }
        if (status == HEDDLE_OK || status == HEDDLE_NO_MEMORY)
            return status;
    }
    return HEDDLE_OK;
}
