/* A GEMM through the public API whose every step may fail. */
#pragma once

#include "heddle/heddle.h"

typedef struct {
    const char *device;
    HeddleOptions options;
    int32_t split_k; /* above 1: a prepared kernel, with a second launch that reduces */
    HeddleContext *context;
    HeddleKernel *kernel;
    void *a, *b, *d, *workspace;
} SmallGemm;

/* Makes what it does not have yet, multiplies, and checks the result. */
HeddleStatus small_gemm_run(SmallGemm *gemm);
void small_gemm_close(SmallGemm *gemm);
