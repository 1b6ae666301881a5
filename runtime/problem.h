/* A GEMM request, checked and with every default filled in. */
#pragma once

#include "heddle/heddle.h"

/* Equal requests have equal bytes, padding included. */
typedef struct {
    /* `epilogue` is NULL; `alignment` is a power of two up to 16; k is 0 when alpha is; strides
     * are 0 when the batch is 1. */
    HeddleGemm gemm;
    HeddleEpilogue epilogue;
} Problem;

/* Refuses what no target could run: bad sizes, leading dimensions or types, byte counts that
 * overflow, a zero stride_d with a batch. */
HeddleStatus problem_from_gemm(const HeddleGemm *gemm, Problem *problem);
