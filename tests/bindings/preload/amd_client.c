/* The client's calls to ROCm, or rather to the stand-ins for it. */
#include "tests/bindings/preload/amd_lt_calls.h"
#include "tests/runtime/devices/fake_hip/program_calls.h"

static _Thread_local Handle handle;

static int call_rocblas(const Job *job, const Method *method) {
    handle = (Handle){method->stream, method->are_coefficients_on_device, method->math_mode};
    const JobMatrix *a = &job->a, *b = &job->b, *c = &job->c, *d = &job->d;
    void *alpha = method->coefficients, *beta = (char *)alpha + 8;
#define START                                                                              \
    &handle, OPERATION_N + a->is_transposed, OPERATION_N + b->is_transposed, (int)d->rows, \
        (int)d->columns, (int)(a->is_transposed ? a->rows : a->columns), alpha
#define TYPED_MATRIX(x) x->data, (int)x->ld
#define MATRIX(x) x->data, rocblas_type_number(x->type), (int)x->ld
#define POINTERS(x) (void *)&x->data, rocblas_type_number(x->type), (int)x->ld
#define END rocblas_type_number(job->compute_type), method->algorithm, method->algorithm, 0
    switch (method->routine) {
    case EX: return rocblas_gemm_ex(START, MATRIX(a), MATRIX(b), beta, MATRIX(c), MATRIX(d), END);
    case STRIDED_EX:
        return rocblas_gemm_strided_batched_ex(START, MATRIX(a), a->stride, MATRIX(b), b->stride,
                                               beta, MATRIX(c), c->stride, MATRIX(d), d->stride,
                                               (int)job->batch, END);
    case TYPED:
        return rocblas_sgemm(START, TYPED_MATRIX(a), TYPED_MATRIX(b), beta, TYPED_MATRIX(d));
    case STRIDED_TYPED:
        return rocblas_dgemm_strided_batched(START, TYPED_MATRIX(a), a->stride, TYPED_MATRIX(b),
                                             b->stride, beta, TYPED_MATRIX(d), d->stride,
                                             (int)job->batch);
    default:
        return rocblas_gemm_batched_ex(START, POINTERS(a), POINTERS(b), beta, POINTERS(c),
                                       POINTERS(d), 1, END);
    }
}

int vendor_multiply(const Job *job, const Method *method) {
    return method->routine == LT ? call_hipblaslt(&handle, job, method) : call_rocblas(job, method);
}

void vendor_start_thread(void) {
    handle = (Handle){0};
}

void vendor_end_thread(void) {
    MUST(hipGetLastError());
}

void *vendor_allocate(size_t bytes) {
    void *memory;
    MUST(hipMalloc(&memory, bytes));
    return memory;
}

void vendor_free(void *memory) {
    MUST(hipFree(memory));
}

void vendor_upload(void *to, const void *from, size_t bytes) {
    MUST(hipMemcpy(to, from, bytes, HIP_COPY_TO_DEVICE));
}

void vendor_download(void *to, const void *from, size_t bytes) {
    MUST(hipMemcpy(to, from, bytes, HIP_COPY_TO_HOST));
}

void vendor_use_gpu(int gpu) {
    MUST(hipSetDevice(gpu));
}

void *vendor_create_stream(void) {
    return fake_hip.create_stream();
}

void vendor_wait(void *stream) {
    MUST(hipStreamSynchronize(stream));
}

void vendor_begin_capture(void *stream) {
    fake_hip.begin_capture(stream);
}

void *vendor_end_capture(void *stream) {
    fake_hip.end_capture(stream);
    return stream;
}

void vendor_replay(void *graph, void *stream) {
    MUST(graph != stream || !fake_hip.replay(stream));
}

void vendor_reset(void) {
    MUST(hipDeviceSynchronize());
}
