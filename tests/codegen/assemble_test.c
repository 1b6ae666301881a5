#include "codegen/amdgpu/object/assemble.h"
#include "support/integers.h"
#include "tests/codegen/fill_kernel.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void *bytes;
    size_t size;
} Object;

static Object assemble(const char *text) {
    Object object = {0};
    HeddleStatus status =
        amdgpu_assemble("gfx950", text, strlen(text), &object.bytes, &object.size);
    cr_assert_eq(status, HEDDLE_OK, "%s", heddle_error_message());
    return object;
}

/* The fill kernel with `copies` of `lines` in it. */
static char *kernel_with(const char *lines, int copies, const char *then) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    fputs(FILL_START "top:\n.Ltop:\n", out);
    for (int i = 0; i < copies; i++)
        fputs(lines, out);
    fprintf(out, "%s%s", then, FILL_CODE FILL_DESCRIPTOR FILL_METADATA);
    fclose(out);
    return text;
}

static void write_into(const char *folder, const char *name, const void *bytes, size_t size) {
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void expect_same_as_llvm_tools(char *text) {
    char folder[] = "/tmp/heddle-link-XXXXXX", command[256];
    cr_assert(mkdtemp(folder));
    Object object = assemble(text);
    write_into(folder, "kernel.s", text, strlen(text));
    write_into(folder, "ours", object.bytes, object.size);
    snprintf(command, sizeof command, "tests/codegen/compare_with_lld.sh '%s' %s", LLVM_BIN,
             folder);
    cr_expect_eq(system(command), 0);
    free(object.bytes);
    free(text);
}

static const char mixed_lines[] =
    "v_mfma_f32_16x16x32_bf16 a[0:3], v[4:7], v[8:11], a[0:3]\n"
    "\ts_add_u32 s4, s4, 0x0a225c00 ; holds a newline, a quote and a backslash\n"
    "s_barrier\n"
    "v_mul_f32 v1, 0.15, v2\n"
    "s_cbranch_scc1 .Ltop\n"
    "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[4:7], v[8:11], a[0:3], v1, v2 cbsz:4 blgp:4\n"
    "\n"
    "buffer_load_dwordx4 v1, s[4:7], s8 offen lds\n";

Test(assemble, matches_llvm_mc_and_lld) {
    expect_same_as_llvm_tools(kernel_with("", 0, ""));
}

Test(assemble, matches_them_with_repeated_lines) {
    expect_same_as_llvm_tools(kernel_with(mixed_lines, 200, ""));
}

Test(assemble, matches_them_when_repeated_lines_depend_on_their_place) {
    expect_same_as_llvm_tools(kernel_with("s_cbranch_scc1 top\n", 100, ""));
}

Test(assemble, matches_them_when_the_code_ends_on_a_page) {
    /* The code starts at 0x500, and 0x400 bytes of padding follow it. */
    expect_same_as_llvm_tools(kernel_with("s_nop 1\n", 0x700 / 4 - 12, ""));
}

static void expect_refusal(const char *text, const char *words) {
    Object object = {0};
    cr_expect_eq(amdgpu_assemble("gfx950", text, strlen(text), &object.bytes, &object.size),
                 HEDDLE_INTERNAL);
    cr_expect(strstr(heddle_error_message(), words), "%s", heddle_error_message());
    cr_expect_null(object.bytes);
}

Test(assemble, reports_a_bad_line_with_its_number) {
    char *text = kernel_with("s_nop 1\n", 100, "v_bogus v1\n");
    expect_refusal(text, ":111:1: invalid instruction\nv_bogus v1");
    free(text);
    text = kernel_with("v_bogus v1\n", 100, "");
    expect_refusal(text, ":11:1: invalid instruction");
    free(text);
    free(assemble(FILL_KERNEL).bytes);
}

Test(assemble, refuses_what_could_not_load) {
    expect_refusal("", ".amdhsa_kernel");
    expect_refusal(FILL_START FILL_CODE FILL_DESCRIPTOR, ".amdgpu_metadata");
    expect_refusal(FILL_START "s_branch nowhere\n" FILL_CODE FILL_DESCRIPTOR FILL_METADATA,
                   "nowhere");
    expect_refusal(
        FILL_START "s_mov_b32 s0, far@rel32@lo\n" FILL_CODE FILL_DESCRIPTOR FILL_METADATA, "'far'");
    expect_refusal(FILL_KERNEL ".rodata\n.quad fill\n", "relocation");
}

Test(assemble, refuses_an_unknown_architecture) {
    Object object = {0};
    cr_expect_neq(amdgpu_assemble("gfx7", "", 0, &object.bytes, &object.size), HEDDLE_OK);
    cr_expect(strstr(heddle_error_message(), "gfx7"));
}

Test(assemble, the_comparison_that_llvm_is_given_sees_just_its_bytes) {
    /* Through a pointer, or the compiler would put memcmp in its place. */
    // NOLINTNEXTLINE(bugprone-unsafe-functions)
    int (*volatile compare)(const void *, const void *, size_t) = bcmp;
    for (size_t size = 0; size <= 64; size++)
        for (size_t at = 0; at <= size; at++) {
            char left[66] = {0}, right[66] = {0};
            right[1 + at] = (char)(1 << at % 8);
            cr_assert_eq(compare(left + 1, right + 1, size) != 0, at < size, "%zu of %zu", at,
                         size);
        }
}

typedef struct {
    const char *text;
    Object object;
    HeddleStatus status;
} Job;

static void *assemble_often(void *context) {
    Job *job = context;
    for (int i = 0; i < 5 && job->status == HEDDLE_OK; i++) {
        free(job->object.bytes);
        job->status = amdgpu_assemble("gfx950", job->text, strlen(job->text), &job->object.bytes,
                                      &job->object.size);
    }
    return NULL;
}

Test(assemble, threads_get_the_same_bytes) {
    char *text = kernel_with(mixed_lines, 30, "");
    pthread_t threads[20];
    Job jobs[COUNT_OF(threads)];
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        jobs[i] = (Job){.text = text};
        cr_assert_eq(pthread_create(&threads[i], NULL, assemble_often, &jobs[i]), 0);
    }
    Object alone = assemble(text);
    for (size_t i = 0; i < COUNT_OF(threads); i++) {
        pthread_join(threads[i], NULL);
        cr_assert_eq(jobs[i].status, HEDDLE_OK);
        cr_assert_eq(jobs[i].object.size, alone.size);
        cr_expect_eq(memcmp(jobs[i].object.bytes, alone.bytes, alone.size), 0);
        free(jobs[i].object.bytes);
    }
    free(alone.bytes);
    free(text);
}
