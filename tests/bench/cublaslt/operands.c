/* Operands on the GPU, in enough copies that none is still in the L2 cache when its turn comes
 * again. */
#include "support/integers.h"
#include "support/numbers.h"
#include "support/random.h"
#include "tests/bench/cublaslt/duel.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdlib.h>

enum {
    ROTATED_BYTES = 400 << 20, /* eight times an H100's L2 */
    MOST_COPIES = 1000,
    OPERAND_ALIGNMENT = 1024,
    RANDOM_ELEMENTS = 1000003, /* prime, so that no two columns of an operand repeat each other */
    SAMPLE_RUNS = 512,
    RUN_ELEMENTS = 256,
};

void cuda_require(Duel *duel, int error) {
    if (error != cudaSuccess)
        arena_fail(&duel->arena, HEDDLE_DEVICE_ERROR, "CUDA: %s", cudaGetErrorString(error));
}

void *duel_allocate(Duel *duel, size_t bytes) {
    void *memory;
    require(&duel->arena, heddle_allocate(duel->context, bytes, &memory));
    cuda_require(duel, cudaMemset(memory, 0, bytes));
    return memory;
}

static void fill_inputs(Duel *duel, HeddleType type) {
    static uint64_t numbers[RANDOM_ELEMENTS];
    size_t filled = RANDOM_ELEMENTS * (size_t)type_bits(type) / 8;
    Random random = {type};
    for (int64_t i = 0; i < RANDOM_ELEMENTS; i++) {
        double radius = sqrt(-2 * log(1 - random_fraction(&random)));
        element_set(type, numbers, i, radius * cos(2 * M_PI * random_fraction(&random)));
    }
    require(&duel->arena, heddle_upload(duel->context, duel->inputs, numbers, filled));
    for (; filled < duel->input_bytes; filled *= 2)
        cuda_require(duel,
                     cudaMemcpy(duel->inputs + filled, duel->inputs,
                                MIN(filled, duel->input_bytes - filled), cudaMemcpyDeviceToDevice));
    duel->input_type = type;
}

static bool grow(Duel *duel, char **memory, size_t *bytes, size_t needed) {
    if (needed <= *bytes)
        return false;
    heddle_free(duel->context, *memory);
    *bytes = MAX(needed, (size_t)ROTATED_BYTES);
    *memory = duel_allocate(duel, *bytes);
    return true;
}

typedef struct {
    size_t a, b, d, aux;
} Bytes;

static size_t matrix_bytes(const HeddleGemm *gemm, int64_t elements, HeddleType type) {
    return round_up(elements * gemm->batch * type_bits(type) / 8, OPERAND_ALIGNMENT);
}

static Bytes bytes_of(const HeddleGemm *gemm) {
    return (Bytes){matrix_bytes(gemm, gemm->m * gemm->k, gemm->type_a),
                   matrix_bytes(gemm, gemm->n * gemm->k, gemm->type_a),
                   .d = matrix_bytes(gemm, gemm->m * gemm->n, gemm->type_d),
                   matrix_bytes(gemm, gemm->m * gemm->n, gemm->aux_type)};
}

/* However large a problem is, one of its operands may be small enough to stay cached. */
int duel_copy_count(const HeddleGemm *gemm) {
    Bytes size = bytes_of(gemm);
    return (int)MAX(MIN(ceil_div(ROTATED_BYTES, size.a + size.b + size.d), MOST_COPIES), 2);
}

HeddleOperands duel_operands(Duel *duel, const HeddleGemm *gemm, int copy) {
    Bytes size = bytes_of(gemm);
    int copies = duel_copy_count(gemm);
    grow(duel, &duel->outputs, &duel->output_bytes, copies * (size.d + size.aux));
    if (grow(duel, &duel->inputs, &duel->input_bytes, copies * (size.a + size.b + size.aux)) ||
        duel->input_type != gemm->type_a)
        fill_inputs(duel, gemm->type_a);
    copy %= copies;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = duel->inputs + copy * (size.a + size.b);
    operands.b = (const char *)operands.a + size.a;
    operands.c = operands.d = duel->outputs + copy * size.d;
    if (gemm->aux_type)
        operands.aux = gemm->gradient ? duel->inputs + copies * (size.a + size.b) + copy * size.aux
                                      : duel->outputs + copies * size.d + copy * size.aux;
    duel->vector = duel->vector ?: duel_allocate(duel, VECTOR_BYTES);
    operands.bias = gemm->bias_type ? duel->vector : NULL;
    operands.bias_gradient = gemm->bias_gradient_type ? duel->vector : NULL;
    operands.amax = gemm->amax ? (float *)duel->vector : NULL;
    operands.scale_a = operands.scale_b = gemm->scale_a ? duel->one : NULL;
    operands.workspace = duel->workspace;
    return operands;
}

/* Runs of the result, evenly spread from its first element on. Returns how many elements. */
static int64_t sample(Duel *duel, const HeddleGemm *gemm, Contender contender, void *samples) {
    /* Bytes of these make about 50 in bf16 and f32, which a sum does not drown; or else NaN. */
    enum { ADDEND = 0x42, UNREAD = 0xFF };
    int64_t elements = gemm->m * gemm->n * gemm->batch, bytes = type_bits(gemm->type_d) / 8;
    int64_t run = MIN(elements, RUN_ELEMENTS), runs = MIN(elements / run, SAMPLE_RUNS);
    int64_t spacing = runs > 1 ? (elements - run) / (runs - 1) : run;
    HeddleOperands operands = duel_operands(duel, gemm, 0);
    cuda_require(duel, cudaMemset(operands.d, gemm->beta != 0 ? ADDEND : UNREAD, elements * bytes));
    require(&duel->arena, contender.launch(duel, contender.prepared, &operands));
    cuda_require(duel, cudaStreamSynchronize(duel->stream));
    cuda_require(duel, cudaMemcpy2D(samples, run * bytes, operands.d, spacing * bytes, run * bytes,
                                    runs, cudaMemcpyDeviceToHost));
    return run * runs;
}

double duel_difference(Duel *duel, const HeddleGemm *gemm, Contender first, Contender second) {
    static double left[SAMPLE_RUNS * RUN_ELEMENTS], right[SAMPLE_RUNS * RUN_ELEMENTS];
    int64_t count = sample(duel, gemm, first, left);
    sample(duel, gemm, second, right);
    double difference = 0, size = 0;
    for (int64_t i = 0; i < count; i++) {
        double expected = element_get(gemm->type_d, right, i);
        difference += pow(element_get(gemm->type_d, left, i) - expected, 2);
        size += expected * expected;
    }
    return sqrt(difference / size);
}
