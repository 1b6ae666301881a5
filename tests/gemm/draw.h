/* Random small GEMMs and configurations, as options of `heddle run`. */
#pragma once

#include "cli/request.h"

/* clang-format off */
#define FEATURES(X) \
    X(f64) X(f32) X(xf32) X(f16) X(bf16) X(i8) X(fp8) X(fp6) X(fp4) /* inputs; must come first */ \
    X(mx) X(swizzled) X(blockwise) X(widened) X(quantised) X(fp8_out) X(odd_out) X(mixed_c) \
    X(transposes) X(ragged) X(long) X(empty) X(padded) X(unaligned) X(sparse) X(batch) X(in_place) \
    X(alpha_beta) X(scales) X(bias) X(activation) X(epilogue) X(inexact) X(extreme) \
    X(tuning) X(few_cus) X(split_k) X(stream_k) X(persistent) X(shared_k) X(in_lanes) \
    X(batch_invariant) X(fast_accumulation) X(gate) X(groups) X(k_groups) X(gather) X(scatter) \
    X(aux) X(gradient) X(bias_gradient) X(amax) X(alpha_vector) X(device_coefficients) \
    X(pointer_arrays) X(row_major)
/* clang-format on */

#define FEATURE_ENUM(name) FEATURE_##name,
typedef enum { FEATURES(FEATURE_ENUM) FEATURE_COUNT } Feature;

/* Ends in NULL. */
extern const char *const feature_names[];

typedef struct {
    Request request; /* its cu_count is always set */
    char line[2048]; /* the options that make it */
} Case;

/* The problem is valid, and the planner accepts the configuration if one is set. The bits of
 * `without` are the features to leave out. */
HeddleStatus draw_case(uint64_t seed, uint64_t without, const Machine *machine, Case *drawn);
