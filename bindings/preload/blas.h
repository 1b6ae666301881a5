/* The GEMM routines of rocBLAS and cuBLAS, whose problems are all in their arguments. */
#pragma once

#include "product.h"
#include "real_library.h"

typedef struct {
    const void *data;
    int type, ld;
    int64_t stride;
} BlasMatrix;

/* The program's arguments, in its library's numbers. Where a routine has no D, that is C. */
typedef struct {
    const RealLibrary *library;
    void *handle;
    int operation_a, operation_b, m, n, k;
    const void *alpha, *beta;
    BlasMatrix a, b, c, d;
    int batch, compute_type, algorithm, solution;
    uint32_t flags;
    bool has_pointer_arrays;
} BlasArguments;

/* What a handle adds. */
typedef struct {
    void *stream, *workspace;
    size_t workspace_bytes;
    int pointer_mode; /* 0: alpha and beta are on the host */
    bool allows_xf32;
} BlasState;

typedef struct {
    Vendor vendor;
    const Code *types, *compute_types, *operations;
    /* NULL, or the reason to forward. */
    const char *(*read_state)(const BlasArguments *given, BlasState *state);
} BlasDialect;

int serve_blas_call(const BlasDialect *dialect, const char *routine, OriginalCall *original,
                    const BlasArguments *given);

#define CHOSEN_ALGORITHM "an algorithm or flag that the program chose"
#define UNKNOWN_MATH_MODE "a math mode that Heddle does not have"

/* Defines the interposers of a GEMM on one type, such as sgemm, and of its strided form. The two
 * libraries agree on their parameters. */
#define TYPED_GEMMS(plain, strided, type, compute)                                               \
    INTERPOSER int plain(BLAS_SHAPE, const void *a, int lda, const void *b, int ldb,             \
                         const void *beta, void *c, int ldc);                                    \
    INTERPOSER int strided(BLAS_SHAPE, const void *a, int lda, int64_t stride_a, const void *b,  \
                           int ldb, int64_t stride_b, const void *beta, void *c, int ldc,        \
                           int64_t stride_c, int batch);                                         \
    /* NOLINTNEXTLINE(readability-identifier-naming) */                                          \
    static int original_##plain(const void *arguments, const void *c, void *d) {                 \
        const BlasArguments *x = arguments;                                                      \
        (void)c;                                                                                 \
        return CALL_REAL(x->library, plain, BLAS_SHAPE_OF(x), x->a.data, x->a.ld, x->b.data,     \
                         x->b.ld, x->beta, d, x->d.ld);                                          \
    }                                                                                            \
    /* NOLINTNEXTLINE(readability-identifier-naming) */                                          \
    static int original_##strided(const void *arguments, const void *c, void *d) {               \
        const BlasArguments *x = arguments;                                                      \
        (void)c;                                                                                 \
        return CALL_REAL(x->library, strided, BLAS_SHAPE_OF(x), x->a.data, x->a.ld, x->a.stride, \
                         x->b.data, x->b.ld, x->b.stride, x->beta, d, x->d.ld, x->d.stride,      \
                         x->batch);                                                              \
    }                                                                                            \
    int plain(BLAS_SHAPE, const void *a, int lda, const void *b, int ldb, const void *beta,      \
              void *c, int ldc) {                                                                \
        BlasArguments given = {BLAS_START,     {a, type, lda}, {b, type, ldb},                   \
                               {c, type, ldc}, {c, type, ldc}, 1,                                \
                               compute,        ANY_ALGORITHM};                                   \
        return serve_blas_call(&dialect, __func__, original_##plain, &given);                    \
    }                                                                                            \
    int strided(BLAS_SHAPE, const void *a, int lda, int64_t stride_a, const void *b, int ldb,    \
                int64_t stride_b, const void *beta, void *c, int ldc, int64_t stride_c,          \
                int batch) {                                                                     \
        BlasArguments given = {BLAS_START,                                                       \
                               {a, type, lda, stride_a},                                         \
                               {b, type, ldb, stride_b},                                         \
                               {c, type, ldc, stride_c},                                         \
                               {c, type, ldc, stride_c},                                         \
                               batch,                                                            \
                               compute,                                                          \
                               ANY_ALGORITHM};                                                   \
        return serve_blas_call(&dialect, __func__, original_##strided, &given);                  \
    }

/* How every routine's parameters start, and how its BlasArguments then do. */
#define BLAS_SHAPE \
    void *handle, int operation_a, int operation_b, int m, int n, int k, const void *alpha
#define BLAS_START CALLERS_LIBRARY(&family), handle, operation_a, operation_b, m, n, k, alpha, beta
#define BLAS_SHAPE_OF(x) x->handle, x->operation_a, x->operation_b, x->m, x->n, x->k, x->alpha
