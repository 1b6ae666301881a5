#include "tests/emulator/harness.h"

#include "codegen/amdgpu/object/assemble.h"
#include "emulator/instruction.h"
#include "support/file.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SNIPPET_OFFSET = 256, XNACK_ANY_TO_OFF = 0x300 };

void *assemble_snippet(const Snippet *snippet, size_t *size) {
    char *text;
    int length = asprintf(
        &text,
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx950\"\n"
        ".text\n.globl snippet\n.type snippet,@function\n.p2align 8\nsnippet:\n"
        "s_load_dwordx4 s[4:7], s[0:1], 0\n"
        "v_lshlrev_b32 v1, 2, v0\n"
        "v_readfirstlane_b32 s3, v0\n"
        "s_lshr_b32 s3, s3, 6\n"
        "s_waitcnt lgkmcnt(0)\n"
        "s_mov_b64 s[8:9], s[4:5]\n"
        "s_mov_b32 s10, %d\n"
        "s_mov_b32 s11, 0x20000\n"
        ".p2align 8\n%s\ns_endpgm\n"
        ".rodata\n.p2align 6\n.amdhsa_kernel snippet\n"
        ".amdhsa_kernarg_size 24\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n"
        ".amdhsa_group_segment_fixed_size 4096\n.amdhsa_private_segment_fixed_size 16\n"
        ".amdhsa_next_free_vgpr 128\n.amdhsa_accum_offset 64\n.amdhsa_next_free_sgpr 64\n"
        ".end_amdhsa_kernel\n.amdgpu_metadata\n"
        "{amdhsa.version: [1, 2], amdhsa.kernels: [{.name: snippet, .symbol: snippet.kd, "
        ".kernarg_segment_size: 24, .kernarg_segment_align: 8, .group_segment_fixed_size: 4096, "
        ".private_segment_fixed_size: 16, .wavefront_size: 64, .sgpr_count: 70, .vgpr_count: 128, "
        ".max_flat_workgroup_size: 256, .args: [{.offset: 0, .size: 16, .value_kind: "
        "by_value}]}]}\n"
        ".end_amdgpu_metadata\n",
        SNIPPET_BYTES, snippet->code);
    cr_assert_geq(length, 0);
    void *object;
    cr_assert_eq(amdgpu_assemble("gfx950", text, (size_t)length, &object, size), HEDDLE_OK,
                 "%s\n%s", heddle_error_message(), snippet->code);
    free(text);
    if (!snippet->replays)
        ((Elf64_Ehdr *)object)->e_flags ^= XNACK_ANY_TO_OFF;
    return object;
}

HeddleStatus launch_object(const void *bytes, size_t size, const char *name, HeddleEmuLaunch launch,
                           HeddleEmuReport *report) {
    HeddleEmuObject *object;
    expect_ok(heddle_emu_load(bytes, size, &object));
    expect_ok(heddle_emu_kernel(object, name, &launch.kernel));
    for (int axis = 0; axis < 3; axis++) {
        launch.grid[axis] += !launch.grid[axis];
        launch.block[axis] += !launch.block[axis];
    }
    launch.memory = memory;
    HeddleStatus status = heddle_emu_launch(&launch, report);
    heddle_emu_unload(object);
    return status;
}

static uint64_t entry_of(const void *bytes, size_t size) {
    HeddleEmuObject *object;
    const HeddleEmuKernel *kernel;
    expect_ok(heddle_emu_load(bytes, size, &object));
    expect_ok(heddle_emu_kernel(object, NULL, &kernel));
    uint64_t entry = kernel->code->address;
    heddle_emu_unload(object);
    return entry;
}

void run_snippet(const Snippet *snippet, Outcome *outcome) {
    size_t size;
    void *object = assemble_snippet(snippet, &size);
    HeddleEmuLaunch launch = {.grid = {snippet->workgroups},
                              .block = {LANES * (snippet->waves ? snippet->waves : 1)},
                              .instruction_limit = snippet->has_default_limit ? 0 : 1 << 17,
                              .product_bits = snippet->product_bits,
                              .reverse_order = snippet->reverse_order};
    create_memory();
    uint32_t *buffers[] = {device_array(SNIPPET_BYTES), device_array(SNIPPET_BYTES)};
    for (uint32_t i = 0; i < SNIPPET_BYTES / 4; i++)
        buffers[0][i] = i;
    launch.kernarg = buffers;
    launch.kernarg_bytes = sizeof buffers;
    outcome->status = launch_object(object, size, NULL, launch, &outcome->report);
    outcome->start = entry_of(object, size) + SNIPPET_OFFSET;
    memcpy(outcome->words, buffers[0], SNIPPET_BYTES);
    destroy_memory();
    free(object);
}

const char *kinds_of(const HeddleEmuReport *report) {
    static char kinds[256];
    kinds[0] = '\0';
    for (size_t i = 0; i < report->finding_count + report->warning_count; i++) {
        bool warns = i >= report->finding_count;
        char word[32];
        (void)snprintf(word, sizeof word, " %s%s", warns ? "?" : "",
                       warns ? report->warnings[i - report->finding_count].kind
                             : report->findings[i].kind);
        if (!strstr(kinds, word))
            strncat(kinds, word, sizeof kinds - strlen(kinds) - 1);
    }
    return kinds + (kinds[0] == ' ');
}

typedef struct {
    Arena arena;
    const char *path, *bytes;
    size_t size;
} Reading;

static void read_file(void *context) {
    Reading *reading = context;
    reading->bytes = file_read(&reading->arena, reading->path, 1 << 24, &reading->size);
}

char *read_whole_file(const char *path, size_t *size) {
    Reading reading = {.path = path};
    expect_ok(arena_run(&reading.arena, read_file, &reading));
    char *copy = calloc((*size = reading.size) + 1, 1);
    cr_assert_not_null(copy);
    memcpy(copy, reading.bytes, reading.size);
    arena_free(&reading.arena);
    return copy;
}

void run_clang_kernel(const char *name, HeddleEmuLaunch launch) {
    size_t size;
    void *object = read_whole_file(CLANG_KERNELS, &size);
    HeddleEmuReport report;
    cr_assert_eq(launch_object(object, size, name, launch, &report), HEDDLE_OK, "%s: %s", name,
                 heddle_error_message());
    cr_expect_eq(report.warning_count, 0, "%s: %s", name, report.warnings->message);
    heddle_emu_report_free(&report);
    free(object);
}

HeddleEmuMemory *memory;

void create_memory(void) {
    expect_ok(heddle_emu_memory_create(&memory));
}

void destroy_memory(void) {
    heddle_emu_memory_destroy(memory);
}

void *device_array(size_t bytes) {
    void *array;
    expect_ok(heddle_emu_allocate(memory, bytes, &array));
    return array;
}

uint32_t next_random(void) {
    static uint64_t state;
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(state >> 32);
}
