/* What the client calls of hipBLASLt and rocBLAS, and the stand-in defines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OPERATION_N = 111, OPERATION_T = 112, UNSET = 255, INVALID_VALUE = 3 };
enum {
    LAYOUT_BATCH,
    LAYOUT_STRIDE,
    LAYOUT_TYPE,
    LAYOUT_ORDER,
    LAYOUT_ROWS,
    LAYOUT_COLUMNS,
    LAYOUT_LD
};
enum {
    DESC_TRANS_A,
    DESC_TRANS_B,
    DESC_EPILOGUE,
    DESC_BIAS,
    DESC_BIAS_TYPE,
    DESC_SCALE_A,
    DESC_SCALE_B,
    DESC_SCALE_C,
    DESC_SCALE_D,
    DESC_AUX = 10,
    DESC_AUX_LD,
    DESC_AUX_STRIDE,
    DESC_POINTER_MODE,
    DESC_AMAX,
    DESC_AUX_TYPE = 22,
    DESC_SCALE_MODE_A = 31,
    DESC_SCALE_MODE_B,
    DESC_CLAMP_LOW = 102,
    DESC_CLAMP_HIGH
};
enum { ON_DEVICE = 1, ALPHA_VECTOR = 4 };
enum { COMPUTE_F32 = 2, COMPUTE_TF32 = 6, COMPUTE_F64 = 7, COMPUTE_I32 = 9 };

/* By HeddleActivation, and by HeddleScale. */
static const int epilogue_numbers[] = {0, 2, 32, 65536, 1024, 131072};
static const int scale_mode_numbers[] = {0, 0, 3, 2};

/* The stand-in's handle, for both libraries. */
typedef struct {
    void *stream;
    int pointer_mode, math_mode;
} Handle;

int hipblasLtGetVersion(void *handle, int *version);
int hipblasLtMatmulDescCreate(void **descriptor, int compute_type, int scale_type);
int hipblasLtMatmulDescSetAttribute(void *descriptor, int number, const void *value, size_t bytes);
int hipblasLtMatmulDescDestroy(void *descriptor);
int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns,
                                int64_t ld);
int hipblasLtMatrixLayoutSetAttribute(void *layout, int number, const void *value, size_t bytes);
int hipblasLtMatrixLayoutDestroy(void *layout);
int hipblasLtMatmul(void *handle, void *descriptor, const void *alpha, void *a, void *layout_a,
                    void *b, void *layout_b, const void *beta, void *c, void *layout_c, void *d,
                    void *layout_d, const void *algorithm, void *workspace, size_t workspace_bytes,
                    void *stream);

#define ROCBLAS_START Handle *handle, int trans_a, int trans_b, int m, int n, int k, void *alpha
#define ROCBLAS_MATRIX(x) void *x, int type_##x, int ld##x
#define ROCBLAS_STRIDED(x) ROCBLAS_MATRIX(x), int64_t stride_##x
#define ROCBLAS_END int compute_type, int algorithm, int solution, uint32_t flags

#define ROCBLAS_GEMM_EX                                                                 \
    ROCBLAS_START, ROCBLAS_MATRIX(a), ROCBLAS_MATRIX(b), void *beta, ROCBLAS_MATRIX(c), \
        ROCBLAS_MATRIX(d)
#define ROCBLAS_GEMM_STRIDED_EX                                                            \
    ROCBLAS_START, ROCBLAS_STRIDED(a), ROCBLAS_STRIDED(b), void *beta, ROCBLAS_STRIDED(c), \
        ROCBLAS_STRIDED(d), int batch
#define ROCBLAS_GEMM ROCBLAS_START, void *a, int lda, void *b, int ldb, void *beta, void *c, int ldc
#define ROCBLAS_GEMM_STRIDED                                                               \
    ROCBLAS_START, void *a, int lda, int64_t stride_a, void *b, int ldb, int64_t stride_b, \
        void *beta, void *c, int ldc, int64_t stride_c, int batch

int rocblas_gemm_ex(ROCBLAS_GEMM_EX, ROCBLAS_END);
int rocblas_gemm_batched_ex(ROCBLAS_GEMM_EX, int batch, ROCBLAS_END);
int rocblas_gemm_strided_batched_ex(ROCBLAS_GEMM_STRIDED_EX, ROCBLAS_END);
int rocblas_sgemm(ROCBLAS_GEMM);
int rocblas_dgemm(ROCBLAS_GEMM);
int rocblas_sgemm_strided_batched(ROCBLAS_GEMM_STRIDED);
int rocblas_dgemm_strided_batched(ROCBLAS_GEMM_STRIDED);
