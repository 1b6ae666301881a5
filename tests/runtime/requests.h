/* What the tests of the public API share. */
#pragma once

#include "heddle/heddle.h"

#include <criterion/criterion.h>
#include <string.h>

#define assert_ok(call) cr_assert_eq(call, HEDDLE_OK, "%s", heddle_error_message())

#define expect_failure(call, words)                                         \
    cr_expect((call) != HEDDLE_OK && strstr(heddle_error_message(), words), \
              "expected a failure with '%s'; the last was '%s'", words, heddle_error_message())

/* NN, from bf16 to f32. */
static inline HeddleGemm plain_gemm(int64_t m, int64_t n, int64_t k) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m, gemm.n = n, gemm.k = k;
    gemm.type_a = HEDDLE_BF16, gemm.type_d = HEDDLE_F32;
    return gemm;
}

/* Without a disk cache, unless `options` names one. */
static inline HeddleContext *context_with(const char *device, HeddleOptions options) {
    options.struct_size = sizeof options;
    if (!options.cache_folder)
        options.cache_folder = "";
    HeddleContext *context;
    assert_ok(heddle_context_create(device, &options, &context));
    return context;
}

static inline HeddleContext *emulator_context(void) {
    return context_with("emu", (HeddleOptions){0});
}

static inline HeddleStatistics statistics_of(HeddleContext *context) {
    HeddleStatistics statistics = HEDDLE_STATISTICS_INIT;
    assert_ok(heddle_statistics(context, &statistics));
    return statistics;
}
