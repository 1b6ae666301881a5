/* A hipBLASLt and rocBLAS for tests, which multiply on the host and print each call that reaches
 * them. Where the real hipBLASLt is loaded behind this, that keeps the handles and descriptors.
 *
 * STAND_IN_FAULT=wrong spoils a result, of another output than D if there is one, and
 * STAND_IN_FAULT=refuse refuses every product. */
#include "support/integers.h"
#include "tests/bindings/preload/amd_lt_calls.h"
#include "tests/runtime/devices/fake_hip/program_calls.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OBJECTS = 64, NUMBERS = 128, COMPUTE = NUMBERS - 1, NOT_SUPPORTED = 7 };

#define BEHIND(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static bool has_fault(const char *name) {
    return strcmp(getenv("STAND_IN_FAULT") ?: "", name) == 0;
}

/* ---- hipBLASLt ---- */

typedef struct {
    void *address; /* as the program knows it; NULL: free */
    int64_t values[NUMBERS];
} Object;

static Object objects[MAX_OBJECTS];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Exits if there is none, as with another copy's object. */
static Object *exchange(const void *address, void *new_address) {
    pthread_mutex_lock(&lock);
    Object *object = objects;
    while (object->address != address)
        MUST(++object == objects + MAX_OBJECTS);
    object->address = address || new_address ? new_address : object;
    pthread_mutex_unlock(&lock);
    return object;
}

static int64_t *values_of(void *address) {
    return exchange(address, address)->values;
}

static int64_t *create(void **address, bool is_made) {
    Object *object = exchange(NULL, is_made ? *address : NULL);
    *address = is_made ? *address : object;
    return memset(object->values, 0, sizeof object->values);
}

int hipblasLtGetVersion(void *handle, int *version) {
    *version = VERSION;
    return BEHIND(hipblasLtGetVersion) ? BEHIND(hipblasLtGetVersion)(handle, version) : 0;
}

int hipblasLtMatmulDescCreate(void **descriptor, int compute_type, int scale_type) {
    if (BEHIND(hipblasLtMatmulDescCreate))
        MUST(BEHIND(hipblasLtMatmulDescCreate)(descriptor, compute_type, scale_type));
    int64_t *values = create(descriptor, BEHIND(hipblasLtMatmulDescCreate));
    values[COMPUTE] = scale_type;
    values[DESC_BIAS_TYPE] = values[DESC_AUX_TYPE] = UNSET;
    return 0;
}

int hipblasLtMatrixLayoutCreate(void **layout, int type, uint64_t rows, uint64_t columns,
                                int64_t ld) {
    if (BEHIND(hipblasLtMatrixLayoutCreate))
        MUST(BEHIND(hipblasLtMatrixLayoutCreate)(layout, type, rows, columns, ld));
    int64_t *values = create(layout, BEHIND(hipblasLtMatrixLayoutCreate));
    memcpy(values, (int64_t[]){1, 0, type, 0, (int64_t)rows, (int64_t)columns, ld},
           (LAYOUT_LD + 1) * sizeof *values);
    return 0;
}

static int set(void *object, int number, const void *value, size_t bytes) {
    if (bytes < sizeof(int32_t) || number >= COMPUTE)
        return INVALID_VALUE;
    memcpy(&values_of(object)[number], value, MIN(bytes, sizeof(int64_t)));
    return 0;
}

#define BEHIND_OR_ZERO(name, ...) (BEHIND(name) ? BEHIND(name)(__VA_ARGS__) : 0)

int hipblasLtMatmulDescSetAttribute(void *descriptor, int number, const void *value, size_t bytes) {
    return BEHIND_OR_ZERO(hipblasLtMatmulDescSetAttribute, descriptor, number, value, bytes)
               ?: set(descriptor, number, value, bytes);
}

int hipblasLtMatrixLayoutSetAttribute(void *layout, int number, const void *value, size_t bytes) {
    return BEHIND_OR_ZERO(hipblasLtMatrixLayoutSetAttribute, layout, number, value, bytes)
               ?: set(layout, number, value, bytes);
}

int hipblasLtMatmulDescDestroy(void *descriptor) {
    exchange(descriptor, NULL);
    return BEHIND_OR_ZERO(hipblasLtMatmulDescDestroy, descriptor);
}

int hipblasLtMatrixLayoutDestroy(void *layout) {
    exchange(layout, NULL);
    return BEHIND_OR_ZERO(hipblasLtMatrixLayoutDestroy, layout);
}

/* The real one needs its kernels for gfx950, which not every build has. */
int hipblasLtMatmulAlgoGetHeuristic(void *handle, void *descriptor, void *a, void *b, void *c,
                                    void *d, void *preference, int wanted, void *results,
                                    int *found) {
    enum { RESULT_BYTES = 56 };
    memset(results, 0, RESULT_BYTES);
    *found = 1;
    return handle && descriptor && a && b && c && d && preference && wanted ? 0 : INVALID_VALUE;
}

/* As the real one does, it ignores the order. */
static JobMatrix matrix_of(void *data, void *layout, int64_t operation) {
    const int64_t *values = values_of(layout);
    return (JobMatrix){data,
                       data_type_of((int)values[LAYOUT_TYPE]),
                       values[LAYOUT_ROWS],
                       values[LAYOUT_COLUMNS],
                       values[LAYOUT_LD],
                       values[LAYOUT_STRIDE],
                       .is_transposed = operation == OPERATION_T};
}

static void read_training(const int64_t *values, Job *job) {
    int64_t code = values[DESC_EPILOGUE];
    job->amax = (void *)values[DESC_AMAX];
    if (code & EPILOGUE_AUX)
        job->aux = (JobMatrix){(void *)values[DESC_AUX],
                               data_type_of((int)values[DESC_AUX_TYPE]) ?: job->d.type,
                               .ld = values[DESC_AUX_LD], .stride = values[DESC_AUX_STRIDE]};
    if (code & (EPILOGUE_DRELU | EPILOGUE_DGELU))
        job->activation = code & EPILOGUE_DRELU ? HEDDLE_RELU : HEDDLE_GELU;
    if (code & (EPILOGUE_BGRADA | EPILOGUE_BGRADB))
        job->bias_source = code & EPILOGUE_BGRADA ? HEDDLE_BIAS_SOURCE_A : HEDDLE_BIAS_SOURCE_B;
    if (code & EPILOGUE_BGRAD || job->bias_source)
        job->bias = (void *)values[DESC_BIAS];
    job->is_gradient = code & (EPILOGUE_DRELU | EPILOGUE_DGELU) || job->bias_source;
}

static void read_epilogue(const int64_t *values, Job *job) {
    for (int i = HEDDLE_RELU; i <= HEDDLE_CLAMP; i++)
        job->activation = values[DESC_EPILOGUE] & epilogue_numbers[i] ? i : (int)job->activation;
    for (int i = HEDDLE_SCALE_SCALAR; i <= HEDDLE_SCALE_BLOCK; i++)
        job->scale = values[DESC_SCALE_MODE_A] == scale_mode_numbers[i] ? i : (int)job->scale;
    memcpy(&job->clamp[0], &values[DESC_CLAMP_LOW], sizeof(float));
    memcpy(&job->clamp[1], &values[DESC_CLAMP_HIGH], sizeof(float));
    job->bias = values[DESC_EPILOGUE] & EPILOGUE_BIAS ? (void *)values[DESC_BIAS] : NULL;
    job->bias_type = data_type_of((int)values[DESC_BIAS_TYPE]) ?: job->d.type;
    if (values[DESC_BIAS_TYPE] == UNSET && type_bits(job->a.type) == 8)
        job->bias_type =
            job->d.type == HEDDLE_F32 || job->d.type == HEDDLE_BF16 ? HEDDLE_BF16 : HEDDLE_F16;
    job->scale_a = (void *)values[DESC_SCALE_A], job->scale_b = (void *)values[DESC_SCALE_B];
    job->scale_c = (void *)values[DESC_SCALE_C], job->scale_d = (void *)values[DESC_SCALE_D];
}

int hipblasLtMatmul(void *handle, void *descriptor, const void *alpha, void *a, void *layout_a,
                    void *b, void *layout_b, const void *beta, void *c, void *layout_c, void *d,
                    void *layout_d, const void *algorithm, void *workspace, size_t workspace_bytes,
                    void *stream) {
    (void)handle, (void)algorithm, (void)workspace, (void)workspace_bytes;
    dprintf(1, "stand-in %d multiplies\n", VERSION);
    const int64_t *values = values_of(descriptor);
    HeddleType scale_type = data_type_of((int)values[COMPUTE]);
    Job job = {matrix_of(a, layout_a, values[DESC_TRANS_A]),
               matrix_of(b, layout_b, values[DESC_TRANS_B]),
               matrix_of(c, layout_c, OPERATION_N),
               matrix_of(d, layout_d, OPERATION_N),
               values_of(layout_d)[LAYOUT_BATCH],
               element_get(scale_type, alpha, 0),
               element_get(scale_type, beta, 0),
               .alpha_vector = values[DESC_POINTER_MODE] == ALPHA_VECTOR ? (void *)alpha : NULL};
    if (job.a.ld < job.a.rows)
        return INVALID_VALUE;
    if (has_fault("refuse"))
        return NOT_SUPPORTED;
    read_epilogue(values, &job);
    read_training(values, &job);
    unsigned is_capturing;
    MUST(hipStreamIsCapturing(stream, &is_capturing));
    if (!is_capturing)
        MUST(hipStreamSynchronize(stream));
    job_compute(&job);
    if (has_fault("wrong")) {
        void *spoiled = job.amax ?: job.is_gradient ? job.bias : job.aux.data ?: d;
        HeddleType type = job.amax ? HEDDLE_F32 : job.d.type;
        element_set(type, spoiled, 0, element_get(type, spoiled, 0) + 64);
    }
    return 0;
}

/* ---- rocBLAS, which on gfx950 calls hipBLASLt ---- */

int rocblas_get_version_string(char *text, size_t bytes) {
    return snprintf(text, bytes, "%d.1.0.0", 4 + (VERSION / 100000)) < 0;
}

int rocblas_get_stream(Handle *handle, void **stream) {
    *stream = handle->stream;
    return 0;
}

int rocblas_get_pointer_mode(Handle *handle, int *mode) {
    *mode = handle->pointer_mode;
    return 0;
}

int rocblas_get_math_mode(Handle *handle, int *mode) {
    *mode = handle->math_mode;
    return 0;
}

bool rocblas_is_device_memory_size_query(Handle *handle) {
    return !handle;
}

#define JOB_MATRIX(x, rows, columns, operation)   \
    {x,                                           \
     rocblas_type_of(type_##x),                   \
     (operation) == OPERATION_T ? columns : rows, \
     (operation) == OPERATION_T ? rows : columns, \
     ld##x,                                       \
     stride_##x,                                  \
     .is_transposed = (operation) == OPERATION_T}

static int multiply(ROCBLAS_GEMM_STRIDED_EX, int compute_type) {
    Job job = {JOB_MATRIX(a, m, k, trans_a),
               JOB_MATRIX(b, k, n, trans_b),
               JOB_MATRIX(c, m, n, OPERATION_N),
               JOB_MATRIX(d, m, n, OPERATION_N),
               batch,
               .compute_type = rocblas_type_of(compute_type)};
    int64_t coefficients[2] = {0};
    memcpy(&coefficients[0], alpha, type_bits(job.compute_type) / 8);
    memcpy(&coefficients[1], beta, type_bits(job.compute_type) / 8);
    Method method = {.stream = handle->stream, .coefficients = coefficients};
    return call_hipblaslt(handle, &job, &method);
}

#define START handle, trans_a, trans_b, m, n, k, alpha
#define ALONE(x) x, type_##x, ld##x, 0
#define FIRST(x) *(void **)x, type_##x, ld##x, 0
#define STRIDED(x) x, type_##x, ld##x, stride_##x

int rocblas_gemm_ex(ROCBLAS_GEMM_EX, ROCBLAS_END) {
    return algorithm != solution || flags ||
           multiply(START, ALONE(a), ALONE(b), beta, ALONE(c), ALONE(d), 1, compute_type);
}

int rocblas_gemm_batched_ex(ROCBLAS_GEMM_EX, int batch, ROCBLAS_END) {
    return algorithm != solution || flags || batch != 1 ||
           multiply(START, FIRST(a), FIRST(b), beta, FIRST(c), FIRST(d), 1, compute_type);
}

int rocblas_gemm_strided_batched_ex(ROCBLAS_GEMM_STRIDED_EX, ROCBLAS_END) {
    return algorithm != solution || flags ||
           multiply(START, STRIDED(a), STRIDED(b), beta, STRIDED(c), STRIDED(d), batch,
                    compute_type);
}

#define TYPED_GEMMS(plain, element)                                                                \
    int plain(ROCBLAS_GEMM) {                                                                      \
        int type = rocblas_type_number(element);                                                   \
        return multiply(START, a, type, lda, 0, b, type, ldb, 0, beta, c, type, ldc, 0, c, type,   \
                        ldc, 0, 1, type);                                                          \
    }                                                                                              \
    int plain##_strided_batched(ROCBLAS_GEMM_STRIDED) {                                            \
        int type = rocblas_type_number(element);                                                   \
        return multiply(START, a, type, lda, stride_a, b, type, ldb, stride_b, beta, c, type, ldc, \
                        stride_c, c, type, ldc, stride_c, batch, type);                            \
    }

TYPED_GEMMS(rocblas_sgemm, HEDDLE_F32)
TYPED_GEMMS(rocblas_dgemm, HEDDLE_F64)
