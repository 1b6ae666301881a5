/* What the client calls of CUDA and cuBLAS, for a machine without a GPU. Products do nothing but
 * print their names. Descriptors are the real cuBLASLt's, which needs no GPU for them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    void *stream;
    int pointer_mode, math_mode;
} Handle;

int cublasGetProperty(int property, int *value) {
    *value = property ? 0 : 13; /* the major version */
    return 0;
}

int cublasCreate_v2(Handle **handle) {
    *handle = calloc(1, sizeof **handle);
    return !*handle;
}

int cublasDestroy_v2(Handle *handle) {
    free(handle);
    return 0;
}

#define SETTING(setter, getter, member)                             \
    int setter(Handle *handle, __typeof__(handle->member) value) {  \
        handle->member = value;                                     \
        return 0;                                                   \
    }                                                               \
    int getter(Handle *handle, __typeof__(handle->member) *value) { \
        *value = handle->member;                                    \
        return 0;                                                   \
    }
SETTING(cublasSetStream_v2, cublasGetStream_v2, stream)
SETTING(cublasSetPointerMode_v2, cublasGetPointerMode_v2, pointer_mode)
SETTING(cublasSetMathMode, cublasGetMathMode, math_mode)

#define PRODUCT(name)           \
    int name(void) {            \
        return puts(#name) < 0; \
    }
PRODUCT(cublasLtMatmul)
PRODUCT(cublasGemmEx)
PRODUCT(cublasGemmBatchedEx)
PRODUCT(cublasGemmStridedBatchedEx)
PRODUCT(cublasSgemm_v2)
PRODUCT(cublasSgemmStridedBatched)
PRODUCT(cublasDgemm_v2)
PRODUCT(cublasDgemmStridedBatched)

#define NOTHING(name) \
    int name(void) {  \
        return 0;     \
    }
NOTHING(cublasSetWorkspace_v2)
NOTHING(cudaSetDevice)
NOTHING(cudaStreamSynchronize)

int cudaStreamCreateWithFlags(void **stream) {
    *stream = NULL;
    return 0;
}

int cudaMalloc(void **memory, size_t bytes) {
    return posix_memalign(memory, 256, bytes);
}

int cudaFree(void *memory) {
    free(memory);
    return 0;
}

int cudaMemcpy(void *to, const void *from, size_t bytes) {
    memcpy(to, from, bytes);
    return 0;
}
