/* Files, selectors and problems for the tests of selection. Criterion gives each test a process of
 * its own, so the state here is one test's. */
#pragma once

#include "selection/selector.h"
#include "support/integers.h"

#include <criterion/criterion.h>
#include <string.h>

#define SHARED_LOGIC "../shared/data/logic/"

/* A GPU that Heddle does not compile for, so that only the logic decides. */
extern const Gpu gfx942;
Gpu gfx950(void);

extern KernelSelector *selector;
extern const HeddleReporter listener; /* adds to notes() */
const char *notes(void);

void fixture_start(void);
void fixture_end(void);
#define FIXTURE_SUITE(name) TestSuite(name, .init = fixture_start, .fini = fixture_end)

/* Replaces the selector and forgets the notes. */
void start_again(void);
void skip_without_shared(void);

/* These strings last for the test. */
const char *format(const char *pattern, ...) PRINTF_LIKE(1);
const char *replace_all(const char *text, const char *old, const char *new);
const char *contents(const char *path);
/* Writes a file in the test's folder and gives its path. */
const char *write_file(const char *name, const char *text);
const char *test_folder(void);

/* Logic in list form. `tail` holds the slots from the metric on, as lines. */
typedef struct {
    const char *architecture, *type, *solutions, *table, *tail;
} ListForm;
/* What is left NULL is: gfx942; NN f16 with HPA; two plain solutions; no rows; nothing. */
const char *list_form(ListForm form);
/* Writes the text to a new file and loads it. */
const char *load(const char *text);

/* NN f16 with HPA, and ample workspace. */
HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k);
Problem problem_of(HeddleGemm gemm);
Choice choose_on(const Gpu *gpu, HeddleGemm gemm, Plan *plan);
/* The solution's position on gfx942, or -1. */
int choose(HeddleGemm gemm);

#define expect_text(text, part) cr_expect(strstr(text, part), "'%s' is not in:\n%s", part, text)
