/* Assertions about GEMMs that are written as the options of `heddle run`. */
#pragma once

#include "tests/gemm/check.h"

#include <criterion/criterion.h>

/* Valid until the next call. */
const Request *request_of(const char *format, ...) PRINTF_LIKE(1);

/* These run on the emulator, and also on an AMD GPU where there is one. */

/* With small integers, and with every result held to one value. */
void expect_exact(const Request *request);
void expect_exact_after(TrialSetUp *set_up, const Request *request);
/* With every result judged, if only within a bound. `set_up` may be NULL. */
void expect_right_after(TrialSetUp *set_up, const Request *request);

/* Preparing it fails, and the message holds each of `words`, which end in NULL. */
void expect_refused(const Request *request, const char *const *words);
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* With a new context for the emulator, and for each GPU that is there. */
void on_each_device(void (*test)(HeddleContext *context));

/* The four layouts, as options. */
extern const char *const layouts[4];
