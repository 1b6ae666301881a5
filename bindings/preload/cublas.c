/* cuBLAS. A handle's workspace has no getter, so the calls that change it are followed. */
#include "blas.h"

#define OPERANDS                                                                              \
    const void *a, int type_a, int lda, const void *b, int type_b, int ldb, const void *beta, \
        void *c, int type_c, int ldc
#define STRIDED_OPERANDS                                                                      \
    const void *a, int type_a, int lda, int64_t stride_a, const void *b, int type_b, int ldb, \
        int64_t stride_b, const void *beta, void *c, int type_c, int ldc, int64_t stride_c

INTERPOSER int cublasGemmEx(BLAS_SHAPE, OPERANDS, int compute_type, int algorithm);
INTERPOSER int cublasGemmBatchedEx(BLAS_SHAPE, OPERANDS, int batch, int compute_type,
                                   int algorithm);
INTERPOSER int cublasGemmStridedBatchedEx(BLAS_SHAPE, STRIDED_OPERANDS, int batch, int compute_type,
                                          int algorithm);
INTERPOSER int cublasSetWorkspace_v2(void *handle, void *memory, size_t bytes);
INTERPOSER int cublasSetStream_v2(void *handle, void *stream);
INTERPOSER int cublasDestroy_v2(void *handle);
int cublasGetStream_v2(void *handle, void **stream);
int cublasGetPointerMode_v2(void *handle, int *mode);
int cublasGetMathMode(void *handle, int *mode);
int cublasGetProperty(int property, int *value);

#define FUNCTIONS(X)              \
    X(cublasGemmEx)               \
    X(cublasGemmBatchedEx)        \
    X(cublasGemmStridedBatchedEx) \
    X(cublasSgemm_v2)             \
    X(cublasSgemmStridedBatched)  \
    X(cublasDgemm_v2)             \
    X(cublasDgemmStridedBatched)  \
    X(cublasSetWorkspace_v2)      \
    X(cublasSetStream_v2)         \
    X(cublasDestroy_v2)           \
    X(cublasGetStream_v2)         \
    X(cublasGetPointerMode_v2)    \
    X(cublasGetMathMode)          \
    X(cublasGetProperty)
enum { FUNCTIONS(FUNCTION_INDEX) };

enum { MAJOR_VERSION = 0, ANY_ALGORITHM = -1, ANY_TENSOR_ALGORITHM = 99 };
enum { TYPE_F32 = 0, TYPE_F64 = 1, COMPUTE_F32 = 68, COMPUTE_F64 = 70 };
/* Heddle's split sums are always in f32, as WIDE_REDUCTIONS asks. */
enum { DEFAULT_MATH = 0, TENSOR_MATH = 1, TF32_MATH = 3, WIDE_REDUCTIONS = 16 };

typedef struct {
    void *memory;
    size_t bytes;
} Workspace;

static Table workspaces = {sizeof(Workspace)};

static bool has_known_version(RealLibrary *library) {
    int major;
    return !REAL(library, cublasGetProperty)(MAJOR_VERSION, &major) && is_known_cublas(major);
}

static LibraryFamily family = LIBRARY_FAMILY("libcublas", FUNCTIONS, has_known_version);

int cublasSetWorkspace_v2(void *handle, void *memory, size_t bytes) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    int status = CALL_REAL(library, cublasSetWorkspace_v2, handle, memory, bytes);
    Workspace *workspace = status ? NULL : table_get(&workspaces, handle);
    if (workspace)
        *workspace = (Workspace){memory, memory ? bytes : 0};
    return status;
}

/* This also takes the workspace away. */
int cublasSetStream_v2(void *handle, void *stream) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    Workspace *workspace = table_find(&workspaces, handle);
    if (workspace)
        *workspace = (Workspace){0};
    return CALL_REAL(library, cublasSetStream_v2, handle, stream);
}

int cublasDestroy_v2(void *handle) {
    const RealLibrary *library = CALLERS_LIBRARY(&family);
    table_remove(&workspaces, handle);
    return CALL_REAL(library, cublasDestroy_v2, handle);
}

static const char *read_state(const BlasArguments *given, BlasState *state) {
    const RealLibrary *library = given->library;
    int math;
    if (REAL(library, cublasGetStream_v2)(given->handle, &state->stream) ||
        REAL(library, cublasGetPointerMode_v2)(given->handle, &state->pointer_mode) ||
        REAL(library, cublasGetMathMode)(given->handle, &math))
        return INVALID_ARGUMENTS;
    if (given->algorithm != ANY_ALGORITHM && given->algorithm != ANY_TENSOR_ALGORITHM)
        return CHOSEN_ALGORITHM;
    math &= ~WIDE_REDUCTIONS;
    if (math != DEFAULT_MATH && math != TENSOR_MATH && math != TF32_MATH)
        return UNKNOWN_MATH_MODE;
    state->allows_xf32 = math == TF32_MATH;
    const Workspace *workspace = table_find(&workspaces, given->handle);
    if (workspace)
        state->workspace = workspace->memory, state->workspace_bytes = workspace->bytes;
    return NULL;
}

static const BlasDialect dialect = {VENDOR_NVIDIA, data_types, cublas_compute_types,
                                    cublas_operations, read_state};

TYPED_GEMMS(cublasSgemm_v2, cublasSgemmStridedBatched, TYPE_F32, COMPUTE_F32)
TYPED_GEMMS(cublasDgemm_v2, cublasDgemmStridedBatched, TYPE_F64, COMPUTE_F64)

#define OPERANDS_OF(x) \
    x->a.data, x->a.type, x->a.ld, x->b.data, x->b.type, x->b.ld, x->beta, d, x->d.type, x->d.ld
#define MATRICES                                            \
    {a, type_a, lda}, {b, type_b, ldb}, {c, type_c, ldc}, { \
        c, type_c, ldc                                      \
    }

static int original_plain(const void *arguments, const void *c, void *d) {
    const BlasArguments *x = arguments;
    (void)c;
    return CALL_REAL(x->library, cublasGemmEx, BLAS_SHAPE_OF(x), OPERANDS_OF(x), x->compute_type,
                     x->algorithm);
}

int cublasGemmEx(BLAS_SHAPE, OPERANDS, int compute_type, int algorithm) {
    BlasArguments given = {BLAS_START, MATRICES, 1, compute_type, algorithm};
    return serve_blas_call(&dialect, __func__, original_plain, &given);
}

static int original_batched(const void *arguments, const void *c, void *d) {
    const BlasArguments *x = arguments;
    (void)c;
    return CALL_REAL(x->library, cublasGemmBatchedEx, BLAS_SHAPE_OF(x), OPERANDS_OF(x), x->batch,
                     x->compute_type, x->algorithm);
}

int cublasGemmBatchedEx(BLAS_SHAPE, OPERANDS, int batch, int compute_type, int algorithm) {
    BlasArguments given = {BLAS_START,   MATRICES,  batch,
                           compute_type, algorithm, .has_pointer_arrays = true};
    return serve_blas_call(&dialect, __func__, original_batched, &given);
}

static int original_strided(const void *arguments, const void *c, void *d) {
    const BlasArguments *x = arguments;
    (void)c;
    return CALL_REAL(x->library, cublasGemmStridedBatchedEx, BLAS_SHAPE_OF(x), x->a.data, x->a.type,
                     x->a.ld, x->a.stride, x->b.data, x->b.type, x->b.ld, x->b.stride, x->beta, d,
                     x->d.type, x->d.ld, x->d.stride, x->batch, x->compute_type, x->algorithm);
}

int cublasGemmStridedBatchedEx(BLAS_SHAPE, STRIDED_OPERANDS, int batch, int compute_type,
                               int algorithm) {
    BlasArguments given = {BLAS_START, MATRICES, batch, compute_type, algorithm};
    given.a.stride = stride_a, given.b.stride = stride_b,
    given.c.stride = given.d.stride = stride_c;
    return serve_blas_call(&dialect, __func__, original_strided, &given);
}
