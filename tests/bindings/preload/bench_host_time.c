/* The host's time for one cuBLAS or cuBLASLt call. Run it with and without `heddle exec`. Each
 * burst fits the launch queue, so that the GPU's time is left out. */
#include "tests/bindings/preload/job.h"

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <time.h>

enum { BURSTS = 40, CALLS = 100, WIDTH = 4096, WORKSPACE_BYTES = 32 << 20 };

typedef struct {
    cublasHandle_t handle;
    int tokens;
    void *weights, *inputs, *outputs, *workspace;
    cublasLtMatmulDesc_t descriptor;
    cublasLtMatrixLayout_t of_weights, of_tokens;
    cublasLtMatmulHeuristicResult_t choice;
} Layer;

static const float one = 1, zero = 0;

static void call_ex(const Layer *layer) {
    MUST(cublasGemmEx(layer->handle, CUBLAS_OP_T, CUBLAS_OP_N, WIDTH, layer->tokens, WIDTH, &one,
                      layer->weights, CUDA_R_16BF, WIDTH, layer->inputs, CUDA_R_16BF, WIDTH, &zero,
                      layer->outputs, CUDA_R_16BF, WIDTH, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

static void call_lt(const Layer *layer) {
    MUST(cublasLtMatmul((cublasLtHandle_t)layer->handle, layer->descriptor, &one, layer->weights,
                        layer->of_weights, layer->inputs, layer->of_tokens, &zero, layer->outputs,
                        layer->of_tokens, layer->outputs, layer->of_tokens, &layer->choice.algo,
                        layer->workspace, WORKSPACE_BYTES, NULL));
}

static double microseconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((double)now.tv_sec * 1e6) + ((double)now.tv_nsec / 1e3);
}

static double least_microseconds(void (*call)(const Layer *), const Layer *layer) {
    double least = INFINITY;
    for (int burst = 0; burst < BURSTS; burst++) {
        MUST(cudaDeviceSynchronize());
        double start = microseconds_now();
        for (int i = 0; i < CALLS; i++)
            call(layer);
        double each = (microseconds_now() - start) / CALLS;
        least = each < least ? each : least;
    }
    return least;
}

static void choose_algorithm(Layer *layer) {
    cublasLtMatmulPreference_t preference;
    int found;
    MUST(cublasLtMatrixLayoutCreate(&layer->of_tokens, CUDA_R_16BF, WIDTH, layer->tokens, WIDTH));
    MUST(cublasLtMatmulPreferenceCreate(&preference));
    MUST(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                              &(uint64_t){WORKSPACE_BYTES}, sizeof(uint64_t)));
    MUST(cublasLtMatmulAlgoGetHeuristic((cublasLtHandle_t)layer->handle, layer->descriptor,
                                        layer->of_weights, layer->of_tokens, layer->of_tokens,
                                        layer->of_tokens, preference, 1, &layer->choice, &found));
}

int main(void) {
    Layer layer = {0};
    void **buffers[] = {&layer.weights, &layer.inputs, &layer.outputs, &layer.workspace};
    for (int i = 0; i < 4; i++)
        MUST(cudaMalloc(buffers[i], WORKSPACE_BYTES));
    MUST(cublasCreate(&layer.handle));
    MUST(cublasSetWorkspace(layer.handle, layer.workspace, WORKSPACE_BYTES));
    MUST(cublasLtMatmulDescCreate(&layer.descriptor, CUBLAS_COMPUTE_32F, CUDA_R_32F));
    MUST(cublasLtMatmulDescSetAttribute(layer.descriptor, CUBLASLT_MATMUL_DESC_TRANSA,
                                        &(int32_t){CUBLAS_OP_T}, sizeof(int32_t)));
    MUST(cublasLtMatrixLayoutCreate(&layer.of_weights, CUDA_R_16BF, WIDTH, WIDTH, WIDTH));
    for (layer.tokens = 1; layer.tokens <= 512; layer.tokens *= 8) {
        choose_algorithm(&layer);
        printf("%3d tokens: cublasGemmEx %.2f us, cublasLtMatmul %.2f us\n", layer.tokens,
               least_microseconds(call_ex, &layer), least_microseconds(call_lt, &layer));
    }
    return 0;
}
