/* The client's calls to CUDA, by NVIDIA's own headers. */
#include "tests/bindings/preload/client.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>

static cudaDataType data_type(HeddleType type) {
    return (cudaDataType)data_type_number(type);
}

static cublasOperation_t operation(const JobMatrix *matrix) {
    return matrix->is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static cublasComputeType_t compute_type(const Job *job) {
    switch (job->compute_type) {
    case HEDDLE_F16: return CUBLAS_COMPUTE_16F;
    case HEDDLE_XF32: return CUBLAS_COMPUTE_32F_FAST_TF32;
    case HEDDLE_F64: return CUBLAS_COMPUTE_64F;
    case HEDDLE_I32: return CUBLAS_COMPUTE_32I;
    default: return CUBLAS_COMPUTE_32F;
    }
}

#define SET_LAYOUT(name, Type, value)                                                            \
    MUST(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_##name, &(Type){value}, \
                                          sizeof(Type)))
#define SET(name, Type, value)                                                                   \
    MUST(cublasLtMatmulDescSetAttribute(descriptor, CUBLASLT_MATMUL_DESC_##name, &(Type){value}, \
                                        sizeof(Type)))

/* On the stack, where no interposer sees it made. */
static void fill_layout(cublasLtMatrixLayout_t layout, const JobMatrix *matrix, int64_t batch) {
    MUST(cublasLtMatrixLayoutInit(layout, data_type(matrix->type), matrix->rows, matrix->columns,
                                  matrix->ld));
    SET_LAYOUT(ORDER, int32_t, matrix->is_row_major ? CUBLASLT_ORDER_ROW : CUBLASLT_ORDER_COL);
    SET_LAYOUT(BATCH_COUNT, int32_t, (int32_t)batch);
    SET_LAYOUT(STRIDED_BATCH_OFFSET, int64_t, matrix->stride);
}

static void fill_descriptor(cublasLtMatmulDesc_t descriptor, const Job *job, const Method *method) {
    MUST(cublasLtMatmulDescInit(
        descriptor, compute_type(job),
        data_type(job->compute_type == HEDDLE_XF32 ? HEDDLE_F32 : job->compute_type)));
    SET(TRANSA, int32_t, operation(&job->a));
    SET(TRANSB, int32_t, operation(&job->b));
    int activation = job->activation == HEDDLE_RELU   ? CUBLASLT_EPILOGUE_RELU
                     : job->activation == HEDDLE_GELU ? CUBLASLT_EPILOGUE_GELU
                                                      : 0;
    SET(EPILOGUE, int32_t, job_epilogue(job, activation));
    if (job->aux.data) {
        SET(EPILOGUE_AUX_POINTER, void *, job->aux.data);
        SET(EPILOGUE_AUX_LD, int64_t, job->aux.ld);
        SET(EPILOGUE_AUX_BATCH_STRIDE, int64_t, job->aux.stride);
        if (job->aux.type != job->d.type)
            SET(EPILOGUE_AUX_DATA_TYPE, int32_t, data_type(job->aux.type));
    }
    SET(AMAX_D_POINTER, void *, job->amax);
    SET(BIAS_POINTER, void *, job->bias);
    if (method->names_bias_type)
        SET(BIAS_DATA_TYPE, int32_t, data_type(job->bias_type));
    SET(A_SCALE_POINTER, void *, job->scale_a);
    SET(B_SCALE_POINTER, void *, job->scale_b);
    SET(C_SCALE_POINTER, void *, job->scale_c);
    SET(D_SCALE_POINTER, void *, job->scale_d);
    if (job->scale == HEDDLE_SCALE_VECTOR) {
        SET(A_SCALE_MODE, int32_t, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
        SET(B_SCALE_MODE, int32_t, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    }
    SET(FAST_ACCUM, int8_t, method->is_fast);
    if (job->alpha_vector)
        SET(POINTER_MODE, int32_t, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
    if (method->are_coefficients_on_device)
        SET(POINTER_MODE, int32_t, CUBLASLT_POINTER_MODE_DEVICE);
    if (method->attribute_bytes)
        MUST(cublasLtMatmulDescSetAttribute(descriptor, method->attribute, &method->attribute_value,
                                            method->attribute_bytes));
}

/* PyTorch too gives cuBLAS's handle to cuBLASLt. */
static cublasStatus_t call_lt(cublasHandle_t handle, const Job *job, const Method *method) {
    cublasLtMatmulDescOpaque_t descriptor;
    cublasLtMatrixLayoutOpaque_t a, b, c, d;
    fill_descriptor(&descriptor, job, method);
    fill_layout(&a, &job->a, job->batch);
    fill_layout(&b, &job->b, job->batch);
    fill_layout(&c, &job->c, job->batch);
    fill_layout(&d, &job->d, job->batch);
    return cublasLtMatmul((cublasLtHandle_t)handle, &descriptor,
                          job->alpha_vector ?: method->coefficients, job->a.data, &a, job->b.data,
                          &b, (char *)method->coefficients + 8, job->c.data, &c, job->d.data, &d,
                          NULL, method->workspace, method->workspace_bytes, method->stream);
}

static cublasStatus_t call_blas(cublasHandle_t handle, const Job *job, const Method *method) {
    MUST(cublasSetStream(handle, method->stream));
    if (method->workspace)
        MUST(cublasSetWorkspace(handle, method->workspace, method->workspace_bytes));
    MUST(cublasSetMathMode(handle, method->math_mode));
    MUST(cublasSetPointerMode(handle, method->are_coefficients_on_device));
    const JobMatrix *a = &job->a, *b = &job->b, *d = &job->d;
    void *alpha = method->coefficients, *beta = (char *)alpha + 8;
    cublasGemmAlgo_t algorithm = method->algorithm ?: CUBLAS_GEMM_DEFAULT;
#define START                                                          \
    handle, operation(a), operation(b), (int)d->rows, (int)d->columns, \
        (int)(a->is_transposed ? a->rows : a->columns), alpha
#define TYPED_MATRIX(x) x->data, (int)x->ld
#define MATRIX(x) x->data, data_type(x->type), (int)x->ld
    switch (method->routine) {
    case EX:
        return cublasGemmEx(START, MATRIX(a), MATRIX(b), beta, MATRIX(d), compute_type(job),
                            algorithm);
    case STRIDED_EX:
        return cublasGemmStridedBatchedEx(START, MATRIX(a), a->stride, MATRIX(b), b->stride, beta,
                                          MATRIX(d), d->stride, (int)job->batch, compute_type(job),
                                          algorithm);
    case TYPED: return cublasSgemm(START, TYPED_MATRIX(a), TYPED_MATRIX(b), beta, TYPED_MATRIX(d));
    case STRIDED_TYPED:
        return cublasDgemmStridedBatched(START, TYPED_MATRIX(a), a->stride, TYPED_MATRIX(b),
                                         b->stride, beta, TYPED_MATRIX(d), d->stride,
                                         (int)job->batch);
    default: break;
    }
    void **arrays = vendor_allocate(3 * sizeof *arrays);
    vendor_upload((void *)arrays, (void *)(void *[]){a->data, b->data, d->data},
                  3 * sizeof *arrays);
    cublasStatus_t status = cublasGemmBatchedEx(
        START, (const void *const *)arrays, data_type(a->type), (int)a->ld,
        (const void *const *)arrays + 1, data_type(b->type), (int)b->ld, beta, arrays + 2,
        data_type(d->type), (int)d->ld, 1, compute_type(job), algorithm);
    vendor_free((void *)arrays);
    return status;
}

/* A handle cannot be made during a capture, so each thread has one from the start. */
static _Thread_local cublasHandle_t threads_handle;

int vendor_multiply(const Job *job, const Method *method) {
    return (int)(method->routine == LT ? call_lt : call_blas)(threads_handle, job, method);
}

void vendor_start_thread(void) {
    MUST(cublasCreate(&threads_handle));
}

void vendor_end_thread(void) {
    MUST(cublasDestroy(threads_handle));
}

void *vendor_allocate(size_t bytes) {
    void *memory;
    MUST(cudaMalloc(&memory, bytes));
    return memory;
}

void vendor_free(void *memory) {
    MUST(cudaFree(memory));
}

/* The copy may still be under way when it returns. */
void vendor_upload(void *to, const void *from, size_t bytes) {
    MUST(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
    vendor_wait(NULL);
}

void vendor_download(void *to, const void *from, size_t bytes) {
    MUST(cudaMemcpy(to, from, bytes, cudaMemcpyDefault));
}

void vendor_use_gpu(int gpu) {
    MUST(cudaSetDevice(gpu));
}

void *vendor_create_stream(void) {
    cudaStream_t stream;
    MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void vendor_wait(void *stream) {
    MUST(cudaStreamSynchronize(stream));
}

void vendor_begin_capture(void *stream) {
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

void *vendor_end_capture(void *stream) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiate(&runnable, graph, 0));
    return runnable;
}

void vendor_replay(void *graph, void *stream) {
    MUST(cudaGraphLaunch(graph, stream));
}

void vendor_reset(void) {
    MUST(cudaDeviceReset());
}
