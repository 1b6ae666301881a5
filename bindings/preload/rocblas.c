/* rocBLAS, which hipBLAS calls too. */
#include "blas.h"

#include <stdlib.h>

#define OPERANDS                                                                              \
    const void *a, int type_a, int lda, const void *b, int type_b, int ldb, const void *beta, \
        const void *c, int type_c, int ldc, void *d, int type_d, int ldd
#define STRIDED_OPERANDS                                                                          \
    const void *a, int type_a, int lda, int64_t stride_a, const void *b, int type_b, int ldb,     \
        int64_t stride_b, const void *beta, const void *c, int type_c, int ldc, int64_t stride_c, \
        void *d, int type_d, int ldd, int64_t stride_d
#define METHOD int compute_type, int algorithm, int solution, uint32_t flags

INTERPOSER int rocblas_gemm_ex(BLAS_SHAPE, OPERANDS, METHOD);
INTERPOSER int rocblas_gemm_batched_ex(BLAS_SHAPE, OPERANDS, int batch, METHOD);
INTERPOSER int rocblas_gemm_strided_batched_ex(BLAS_SHAPE, STRIDED_OPERANDS, int batch, METHOD);
int rocblas_get_stream(void *handle, void **stream);
int rocblas_get_pointer_mode(void *handle, int *mode);
int rocblas_get_math_mode(void *handle, int *mode);
bool rocblas_is_device_memory_size_query(void *handle);
int rocblas_get_version_string(char *text, size_t bytes);

#define FUNCTIONS(X)                       \
    X(rocblas_gemm_ex)                     \
    X(rocblas_gemm_batched_ex)             \
    X(rocblas_gemm_strided_batched_ex)     \
    X(rocblas_sgemm)                       \
    X(rocblas_sgemm_strided_batched)       \
    X(rocblas_dgemm)                       \
    X(rocblas_dgemm_strided_batched)       \
    X(rocblas_get_stream)                  \
    X(rocblas_get_pointer_mode)            \
    X(rocblas_get_math_mode)               \
    X(rocblas_is_device_memory_size_query) \
    X(rocblas_get_version_string)
enum { FUNCTIONS(FUNCTION_INDEX) };

enum { ANY_ALGORITHM = 0, TYPE_F32 = 151, TYPE_F64 = 152, DEFAULT_MATH = 0, XF32_MATH = 1 };

/* 4 and 5 come with ROCm 6 and 7. */
static bool has_known_version(RealLibrary *library) {
    char text[256] = "";
    long major =
        REAL(library, rocblas_get_version_string)(text, sizeof text) ? 0 : strtol(text, NULL, 10);
    return major == 4 || major == 5;
}

static LibraryFamily family = LIBRARY_FAMILY("librocblas", FUNCTIONS, has_known_version);

static const char *read_state(const BlasArguments *given, BlasState *state) {
    const RealLibrary *library = given->library;
    int math;
    if (REAL(library, rocblas_get_stream)(given->handle, &state->stream) ||
        REAL(library, rocblas_get_pointer_mode)(given->handle, &state->pointer_mode) ||
        REAL(library, rocblas_get_math_mode)(given->handle, &math))
        return INVALID_ARGUMENTS;
    if (REAL(library, rocblas_is_device_memory_size_query)(given->handle))
        return "a query for the size of the workspace";
    if (given->algorithm != ANY_ALGORITHM || given->solution || given->flags)
        return CHOSEN_ALGORITHM;
    state->allows_xf32 = math == XF32_MATH;
    return math == DEFAULT_MATH || math == XF32_MATH ? NULL : UNKNOWN_MATH_MODE;
}

static const Code types[] = {{150, HEDDLE_F16},
                             {TYPE_F32, HEDDLE_F32},
                             {TYPE_F64, HEDDLE_F64},
                             {160, HEDDLE_I8},
                             {162, HEDDLE_I32},
                             {168, HEDDLE_BF16},
                             {0}};
static const Code operations[] = {{111, AS_STORED}, {112, TRANSPOSED}, {113, TRANSPOSED}, {0}};
static const BlasDialect dialect = {VENDOR_AMD, types, types, operations, read_state};

TYPED_GEMMS(rocblas_sgemm, rocblas_sgemm_strided_batched, TYPE_F32, TYPE_F32)
TYPED_GEMMS(rocblas_dgemm, rocblas_dgemm_strided_batched, TYPE_F64, TYPE_F64)

#define OPERANDS_OF(x)                                                                            \
    x->a.data, x->a.type, x->a.ld, x->b.data, x->b.type, x->b.ld, x->beta, c, x->c.type, x->c.ld, \
        d, x->d.type, x->d.ld
#define METHOD_OF(x) x->compute_type, x->algorithm, x->solution, x->flags
#define MATRICES                                            \
    {a, type_a, lda}, {b, type_b, ldb}, {c, type_c, ldc}, { \
        d, type_d, ldd                                      \
    }

static int original_plain(const void *arguments, const void *c, void *d) {
    const BlasArguments *x = arguments;
    return CALL_REAL(x->library, rocblas_gemm_ex, BLAS_SHAPE_OF(x), OPERANDS_OF(x), METHOD_OF(x));
}

int rocblas_gemm_ex(BLAS_SHAPE, OPERANDS, METHOD) {
    BlasArguments given = {BLAS_START, MATRICES, 1, compute_type, algorithm, solution, flags};
    return serve_blas_call(&dialect, __func__, original_plain, &given);
}

static int original_batched(const void *arguments, const void *c, void *d) {
    const BlasArguments *x = arguments;
    return CALL_REAL(x->library, rocblas_gemm_batched_ex, BLAS_SHAPE_OF(x), OPERANDS_OF(x),
                     x->batch, METHOD_OF(x));
}

int rocblas_gemm_batched_ex(BLAS_SHAPE, OPERANDS, int batch, METHOD) {
    BlasArguments given = {BLAS_START, MATRICES, batch, compute_type,
                           algorithm,  solution, flags, .has_pointer_arrays = true};
    return serve_blas_call(&dialect, __func__, original_batched, &given);
}

static int original_strided(const void *arguments, const void *c, void *d) {
    const BlasArguments *x = arguments;
    return CALL_REAL(x->library, rocblas_gemm_strided_batched_ex, BLAS_SHAPE_OF(x), x->a.data,
                     x->a.type, x->a.ld, x->a.stride, x->b.data, x->b.type, x->b.ld, x->b.stride,
                     x->beta, c, x->c.type, x->c.ld, x->c.stride, d, x->d.type, x->d.ld,
                     x->d.stride, x->batch, METHOD_OF(x));
}

int rocblas_gemm_strided_batched_ex(BLAS_SHAPE, STRIDED_OPERANDS, int batch, METHOD) {
    BlasArguments given = {BLAS_START, MATRICES, batch, compute_type, algorithm, solution, flags};
    given.a.stride = stride_a, given.b.stride = stride_b;
    given.c.stride = stride_c, given.d.stride = stride_d;
    return serve_blas_call(&dialect, __func__, original_strided, &given);
}
