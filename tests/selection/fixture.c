#include "tests/selection/fixture.h"

#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_STRINGS = 4096 };

const Gpu gfx942 = {.architecture = "gfx942", .cu_count = 304};
KernelSelector *selector;

static char folder[] = "/tmp/heddle-selection-XXXXXX";
static char *strings[MAX_STRINGS];
static size_t string_count;
static char heard[1 << 16];

Gpu gfx950(void) {
    Machine machine = {.cu_count = 256};
    cr_assert_eq(target_find("gfx950", &machine.target), HEDDLE_OK);
    return gpu_of(&machine);
}

static void hear(void *user, const char *message) {
    (void)user;
    size_t length = strlen(heard);
    (void)snprintf(heard + length, sizeof heard - length, "%s\n", message);
}

const HeddleReporter listener = {.note = hear};

const char *notes(void) {
    return heard;
}

void start_again(void) {
    selector_destroy(selector);
    selector = selector_create();
    cr_assert(selector);
    heard[0] = '\0';
}

void fixture_start(void) {
    cr_assert(mkdtemp(folder));
    start_again();
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

void fixture_end(void) {
    selector_destroy(selector);
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    while (string_count)
        free(strings[--string_count]);
}

void skip_without_shared(void) {
    if (access(SHARED_LOGIC, R_OK) != 0)
        cr_skip_test("../shared is absent");
}

static const char *keep(char *string) {
    cr_assert(string && string_count < MAX_STRINGS);
    return strings[string_count++] = string;
}

const char *format(const char *pattern, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    return keep(length < 0 ? NULL : text);
}

const char *replace_all(const char *text, const char *old, const char *new) {
    char *result = NULL;
    size_t size;
    FILE *out = open_memstream(&result, &size);
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        (void)fprintf(out, "%.*s%s", (int)(found - text), text, new);
    (void)fputs(text, out);
    (void)fclose(out);
    return keep(result);
}

const char *contents(const char *path) {
    FILE *file = fopen(path, "r");
    char *text = NULL;
    size_t size;
    bool got = file && getdelim(&text, &size, '\0', file) > 0;
    if (file)
        (void)fclose(file);
    cr_assert(got, "cannot read %s", path);
    return keep(text);
}

const char *test_folder(void) {
    return folder;
}

const char *write_file(const char *name, const char *text) {
    const char *path = format("%s/%s", folder, name);
    FILE *file = fopen(path, "w");
    bool written = file && fputs(text, file) >= 0;
    cr_assert(file && fclose(file) == 0 && written);
    return path;
}

static const char *or_else(const char *text, const char *otherwise) {
    return text ? text : otherwise;
}

const char *list_form(ListForm form) {
    return format("- {MinimumRequiredVersion: 4.33.0}\n- schedule\n- %s\n- [Device 0049]\n"
                  "- {TransposeA: false, TransposeB: false, %s}\n- [%s]\n- [2, 3, 0, 1]\n- [%s]\n"
                  "- null\n%s%s",
                  or_else(form.architecture, "gfx942"),
                  or_else(form.type, "DataType: 4, HighPrecisionAccumulate: true"),
                  or_else(form.solutions, "{}, {}"), or_else(form.table, ""),
                  form.tail ? "- null\n" : "", or_else(form.tail, ""));
}

const char *load(const char *text) {
    const char *path = write_file(format("%04zu.yaml", string_count), text);
    cr_assert_eq(selector_load_logic(selector, path, &listener), HEDDLE_OK, "%s",
                 heddle_error_message());
    return path;
}

HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m;
    gemm.n = n;
    gemm.k = k;
    gemm.type_a = gemm.type_d = HEDDLE_F16;
    gemm.workspace_bytes = 1ULL << 34;
    return gemm;
}

Problem problem_of(HeddleGemm gemm) {
    Problem problem;
    cr_assert_eq(problem_from_gemm(&gemm, &problem), HEDDLE_OK, "%s", heddle_error_message());
    return problem;
}

Choice choose_on(const Gpu *gpu, HeddleGemm gemm, Plan *plan) {
    Problem problem = problem_of(gemm);
    Choice choice;
    Plan unused;
    heard[0] = '\0';
    cr_assert_eq(selector_inspect(selector, &problem, gpu, &(HeddleConfig)HEDDLE_CONFIG_INIT,
                                  &listener, &choice, plan ? plan : &unused),
                 HEDDLE_OK, "%s", heddle_error_message());
    return choice;
}

int choose(HeddleGemm gemm) {
    return choose_on(&gfx942, gemm, NULL).solution;
}
