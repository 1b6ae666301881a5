#include "tests/gemm/expect.h"
#include "gemm/experts.h"
#include "support/llvm.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *const layouts[4] = {"--transA T --transB N", "--transA N --transB N",
                                "--transA N --transB T", "--transA T --transB T"};

static char line[1024]; /* of the last request, for messages */

const Request *request_of(const char *format, ...) {
    static char words[sizeof line + 16];
    static Request request;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    (void)snprintf(words, sizeof words, "run %s", line);
    request = request_defaults();
    request.initialization = "rand_int";
    cr_assert_eq(options_parse_line((OptionGroup[]){REQUEST_GROUPS(&request), {0}}, words),
                 HEDDLE_OK, "%s", heddle_error_message());
    return &request;
}

enum { DEVICE_COUNT = 2 };
static const char *const devices[DEVICE_COUNT] = {"emu", "hip"};

/* Each test is a process, which keeps its contexts to the end. A GPU that is absent is NULL. */
static HeddleContext *context_of(size_t device) {
    static HeddleContext *contexts[DEVICE_COUNT];
    static bool tried[DEVICE_COUNT];
    if (!tried[device]) {
        HeddleStatus status = checking_context(devices[device], &contexts[device]);
        bool absent = device > 0 && (status == HEDDLE_NO_DEVICE || status == HEDDLE_UNSUPPORTED);
        cr_assert(status == HEDDLE_OK || absent, "%s", heddle_error_message());
        tried[device] = true;
    }
    return contexts[device];
}

static void expect(TrialSetUp *set_up, const Request *request, bool exact) {
    for (size_t i = 0; i < DEVICE_COUNT && context_of(i); i++) {
        Verdict verdict;
        HeddleStatus status = check_request(context_of(i), request, set_up, &verdict);
        cr_expect_eq(status, HEDDLE_OK, "%s\n  heddle run --device %s --initialization rand_int %s",
                     heddle_error_message(), devices[i], line);
        const Comparison *found = &verdict.comparison;
        int64_t judged = exact ? found->exact : found->elements - found->undecided;
        const HeddleGemm *gemm = &request->gemm;
        cr_expect(status != HEDDLE_OK ||
                      judged == gemm->m * gemm->n * (gemm_groups_columns(gemm) ? 1 : gemm->batch),
                  "only %zu results were held %s: %s", (size_t)judged,
                  exact ? "exact" : "to a bound", line);
    }
}

void expect_exact(const Request *request) {
    expect(NULL, request, true);
}

void expect_exact_after(TrialSetUp *set_up, const Request *request) {
    expect(set_up, request, true);
}

void expect_right_after(TrialSetUp *set_up, const Request *request) {
    expect(set_up, request, false);
}

void expect_refused(const Request *request, const char *const *words) {
    Verdict verdict;
    HeddleStatus status = check_request(context_of(0), request, NULL, &verdict);
    cr_assert(status == HEDDLE_INVALID || status == HEDDLE_UNSUPPORTED, "status %d: %s", status,
              line);
    for (; *words; words++)
        cr_expect(strstr(heddle_error_message(), *words), "no '%s' in '%s'", *words,
                  heddle_error_message());
}

void on_each_device(void (*test)(HeddleContext *context)) {
    for (const char *const *device = WORDS("emu", "hip", "cuda") + !has_llvm(); *device; device++) {
        HeddleContext *context;
        HeddleStatus status = checking_context(*device, &context);
        if (strcmp(*device, "emu") != 0 &&
            (status == HEDDLE_NO_DEVICE || status == HEDDLE_UNSUPPORTED))
            continue;
        cr_assert_eq(status, HEDDLE_OK, "%s", heddle_error_message());
        test(context);
        heddle_context_destroy(context);
    }
}
