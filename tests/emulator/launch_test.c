/* Code objects, memory and launches that are wrong or unusual. */
#include "tests/emulator/harness.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

TestSuite(launch, .init = create_memory, .fini = destroy_memory);

#define expect_error(call, status, text)                                               \
    do {                                                                               \
        cr_expect_eq(call, status);                                                    \
        cr_expect(strstr(heddle_error_message(), text), "%s", heddle_error_message()); \
    } while (0)

Test(launch, foreign_and_truncated_files_are_refused) {
    size_t size;
    char *bytes = assemble_snippet(&(Snippet){.code = ""}, &size);
    Elf64_Ehdr *header = (Elf64_Ehdr *)bytes;
    HeddleEmuObject *object;
    for (size_t length = SELFMAG; length < size; length += 37)
        expect_error(heddle_emu_load(bytes, length, &object), HEDDLE_INVALID, "truncated");
    expect_error(heddle_emu_load("text", 4, &object), HEDDLE_INVALID, "no ELF file");
    expect_error(heddle_emu_load("__CLANG_OFFLOAD_BUNDLE__", 24, &object), HEDDLE_INVALID,
                 "bundle");
    header->e_type = ET_REL;
    expect_error(heddle_emu_load(bytes, size, &object), HEDDLE_INVALID, "not linked");
    header->e_flags = 0x4C;
    expect_error(heddle_emu_load(bytes, size, &object), HEDDLE_UNSUPPORTED, "0x4C");
    header->e_machine = EM_X86_64;
    expect_error(heddle_emu_load(bytes, size, &object), HEDDLE_INVALID, "machine is 62");
    free(bytes);
}

Test(launch, a_wrong_name_gets_the_right_ones) {
    size_t size;
    char *bytes = read_whole_file(CLANG_KERNELS, &size);
    HeddleEmuObject *object;
    const HeddleEmuKernel *kernel;
    expect_ok(heddle_emu_load(bytes, size, &object));
    expect_error(heddle_emu_kernel(object, "gem", &kernel), HEDDLE_INVALID,
                 "no kernel 'gem'; it has on_vector_unit");
    expect_error(heddle_emu_kernel(object, NULL, &kernel), HEDDLE_INVALID, "name one of");
    heddle_emu_unload(object);
    free(bytes);
}

Test(launch, shapes_that_the_chip_refuses) {
    size_t size;
    void *bytes = assemble_snippet(&(Snippet){.code = ""}, &size);
    HeddleEmuReport report;
#define LAUNCH(...) launch_object(bytes, size, NULL, (HeddleEmuLaunch){__VA_ARGS__}, &report)
    expect_error(LAUNCH(.block = {257}), HEDDLE_INVALID, "from 1 to 256");
    expect_error(LAUNCH(.grid = {1, 65537}), HEDDLE_INVALID, "1x65537x1");
    expect_error(LAUNCH(.grid = {1 << 26}, .block = {64}), HEDDLE_INVALID, "2^32");
    expect_error(LAUNCH(.lds_bytes = 160 << 10), HEDDLE_INVALID, "167936 bytes of LDS");
    free(bytes);
}

Test(launch, allocations_keep_apart) {
    static char host[64];
    void *reserved;
    expect_ok(heddle_emu_register(memory, host + 8, 16));
    expect_ok(heddle_emu_register(memory, host + 24, 8));
    expect_error(heddle_emu_register(memory, host, 9), HEDDLE_INVALID, "overlap");
    expect_error(heddle_emu_register(memory, host + 31, 9), HEDDLE_INVALID, "overlap");
    cr_expect(heddle_emu_contains(memory, host + 10, 14) &&
              !heddle_emu_contains(memory, host + 10, 15));
    expect_error(heddle_emu_release(memory, host + 9), HEDDLE_INVALID, "no allocation starts");
    expect_ok(heddle_emu_release(memory, host + 8));
    cr_expect_not(heddle_emu_contains(memory, host + 10, 1));
    expect_ok(heddle_emu_reserve(memory, 1ULL << 40, &reserved));
    expect_error(heddle_emu_reserve(memory, 1ULL << 47, &reserved), HEDDLE_NO_MEMORY, "no room");
}

Test(launch, a_vast_allocation_costs_only_what_is_touched) {
    size_t size;
    void *bytes = assemble_snippet(
        &(Snippet){.code = "s_add_u32 s5, s5, s2\nglobal_store_dword v1, v0, s[4:5]"}, &size);
    uint32_t *buffer = device_array((3ULL << 32) + 256);
    HeddleEmuReport report;
    expect_ok(
        LAUNCH(.grid = {4}, .block = {64}, .kernarg = &buffer, .kernarg_bytes = sizeof buffer));
    cr_expect_eq(buffer[(3ULL << 30) + 63], 63);
    free(bytes);
}
