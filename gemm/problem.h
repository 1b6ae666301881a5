/* A GEMM request, checked and with every default filled in. */
#pragma once

#include "heddle/heddle.h"

enum { FULL_ALIGNMENT = 16 };

/* Equal requests have equal bytes, padding included. */
typedef struct {
    /* `epilogue` is NULL; `alignment` is a power of two up to 16; k is 0 when alpha is; strides
     * are 0 when the batch is 1, and an empty batch has become m = 0. What cannot matter is zero:
     * A's and B's scales with k, C's scale with beta, activation_arg without a clamp. */
    HeddleGemm gemm;
    HeddleEpilogue epilogue;
} Problem;

/* These copy a struct from a caller whose header may be of another version. */
HeddleStatus gemm_read(const HeddleGemm *given, HeddleGemm *gemm);
HeddleStatus config_read(const HeddleConfig *given, HeddleConfig *config);

HeddleType usual_compute_type(HeddleType input);

/* Refuses what no target could run: bad sizes, leading dimensions or types, byte counts that
 * overflow, a zero stride_d with a batch. */
HeddleStatus problem_from_gemm(const HeddleGemm *gemm, Problem *problem);
