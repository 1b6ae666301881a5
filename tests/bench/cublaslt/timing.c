/* Launches are captured in CUDA graphs, and go round enough copies of their operands that none is
 * still in the L2 cache when its turn comes again. */
#include "support/integers.h"
#include "support/numbers.h"
#include "support/random.h"
#include "tests/bench/cublaslt/duel.h"

#include <cuda_runtime_api.h>
#include <math.h>

enum {
    ROTATED_BYTES = 1 << 30, /* twenty times an H100's L2 */
    OPERAND_ALIGNMENT = 1024,
    RANDOM_ELEMENTS = 1000003, /* prime, so that no two lines of an operand repeat each other */

    MOST_LAUNCHES = 1000,
};
/* Of one measurement. */
static const double target_microseconds = 4000;

static void check(Duel *duel, cudaError_t error) {
    if (error != cudaSuccess)
        arena_fail(&duel->arena, HEDDLE_DEVICE_ERROR, "CUDA: %s", cudaGetErrorString(error));
}

static void *allocate(Duel *duel, size_t bytes) {
    void *memory;
    require(&duel->arena, heddle_allocate(duel->context, bytes, &memory));
    return memory;
}

void duel_open(Duel *duel) {
    HeddleOptions options = HEDDLE_OPTIONS_INIT;
    options.cache_folder = "";
    require(&duel->arena, heddle_context_create("cuda", &options, &duel->context));
    cudaStream_t stream;
    check(duel, cudaStreamCreate(&stream));
    duel->stream = stream;
    duel->workspace = allocate(duel, WORKSPACE_BYTES);
    duel->one = allocate(duel, sizeof(float));
    require(&duel->arena, heddle_upload(duel->context, duel->one, &(float){1}, sizeof(float)));
    rival_open(duel);
}

static void fill_inputs(Duel *duel, HeddleType type) {
    size_t filled = RANDOM_ELEMENTS * (size_t)type_bits(type) / 8;
    void *numbers = arena_alloc(&duel->arena, filled, 1);
    Random random = {type};
    for (int64_t i = 0; i < RANDOM_ELEMENTS; i++) {
        double radius = sqrt(-2 * log(1 - random_fraction(&random)));
        element_set(type, numbers, i, radius * cos(2 * M_PI * random_fraction(&random)));
    }
    require(&duel->arena, heddle_upload(duel->context, duel->inputs, numbers, filled));
    for (; filled < duel->input_bytes; filled *= 2)
        check(duel, cudaMemcpy(duel->inputs + filled, duel->inputs,
                               MIN(filled, duel->input_bytes - filled), cudaMemcpyDeviceToDevice));
    duel->input_type = type;
}

static bool grow(Duel *duel, char **memory, size_t *bytes, size_t needed) {
    if (needed <= *bytes)
        return false;
    heddle_free(duel->context, *memory);
    *bytes = MAX(needed, (size_t)1 << 30);
    *memory = allocate(duel, *bytes);
    return true;
}

typedef struct {
    size_t a, b, d;
    int sets;
} Footprint;

static size_t matrix_bytes(const HeddleGemm *gemm, int64_t elements, HeddleType type) {
    return round_up(elements * gemm->batch * type_bits(type) / 8, OPERAND_ALIGNMENT);
}

static Footprint footprint_of(const HeddleGemm *gemm) {
    Footprint size = {matrix_bytes(gemm, gemm->m * gemm->k, gemm->type_a),
                      matrix_bytes(gemm, gemm->n * gemm->k, gemm->type_a),
                      .d = matrix_bytes(gemm, gemm->m * gemm->n, gemm->type_d)};
    size.sets = (int)MIN(ceil_div(ROTATED_BYTES, size.a + size.b + size.d), MOST_LAUNCHES);
    return size;
}

HeddleOperands duel_operands(Duel *duel, const HeddleGemm *gemm, int set) {
    Footprint size = footprint_of(gemm);
    grow(duel, &duel->outputs, &duel->output_bytes, size.sets * size.d);
    if (grow(duel, &duel->inputs, &duel->input_bytes, size.sets * (size.a + size.b)) ||
        duel->input_type != gemm->type_a)
        fill_inputs(duel, gemm->type_a);
    set %= size.sets;
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    operands.a = duel->inputs + set * (size.a + size.b);
    operands.b = (const char *)operands.a + size.a;
    operands.d = duel->outputs + set * size.d;
    operands.scale_a = operands.scale_b = duel->one;
    operands.workspace = duel->workspace;
    return operands;
}

static void launch(Duel *duel, const HeddleGemm *gemm, Contender contender, int set) {
    HeddleOperands operands = duel_operands(duel, gemm, set);
    require(&duel->arena, contender.launch(duel, contender.prepared, &operands));
}

static cudaGraphExec_t capture(Duel *duel, const HeddleGemm *gemm, Contender contender,
                               int launches) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    check(duel, cudaStreamBeginCapture(duel->stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < launches; i++)
        launch(duel, gemm, contender, i);
    check(duel, cudaStreamEndCapture(duel->stream, &graph));
    check(duel, cudaGraphInstantiate(&runnable, graph, 0));
    check(duel, cudaGraphDestroy(graph));
    return runnable;
}

/* Whole turns of the operands, about as many as fill a measurement at an H100's rates. */
static int launch_count(const HeddleGemm *gemm) {
    Footprint size = footprint_of(gemm);
    double operations = 2.0 * gemm->m * gemm->n * gemm->k * gemm->batch;
    double microseconds = 10 + operations / 7e8 + (double)(size.a + size.b + size.d) / 3e6;
    return (int)round_up((int64_t)ceil(target_microseconds / microseconds), size.sets);
}

static void shuffle(int *order, int count, Random *random) {
    for (int i = 0; i < count; i++) {
        int64_t place = random_between(random, 0, i);
        order[i] = order[place];
        order[place] = i;
    }
}

void duel_time(Duel *duel, const HeddleGemm *gemm, const Contender *contenders, int count,
               double *microseconds) {
    int launches = launch_count(gemm), rounds = duel->rounds;
    cudaGraphExec_t *graphs = arena_new(&duel->arena, cudaGraphExec_t, count);
    double *times = arena_new(&duel->arena, double, count *rounds);
    cudaEvent_t start, stop;
    check(duel, cudaEventCreate(&start));
    check(duel, cudaEventCreate(&stop));
    for (int i = 0; i < count; i++) {
        launch(duel, gemm, contenders[i], 0);
        graphs[i] = capture(duel, gemm, contenders[i], launches);
    }
    /* A first round, which is not kept, uploads the graphs. The clock swings under a power limit,
     * so each round has another order. */
    Random random = {0};
    int *order = arena_new(&duel->arena, int, count);
    for (int round = -1; round < rounds; round++)
        for (int turn = 0; turn < count; turn++) {
            if (turn == 0)
                shuffle(order, count, &random);
            int i = order[turn];
            float ms;
            check(duel, cudaEventRecord(start, duel->stream));
            check(duel, cudaGraphLaunch(graphs[i], duel->stream));
            check(duel, cudaEventRecord(stop, duel->stream));
            check(duel, cudaEventSynchronize(stop));
            check(duel, cudaEventElapsedTime(&ms, start, stop));
            times[i * rounds + MAX(round, 0)] = 1e3 * ms / launches;
        }
    for (int i = 0; i < count; i++) {
        sort_numbers(times + i * rounds, rounds);
        microseconds[i] = times[i * rounds + rounds / 2];
        check(duel, cudaGraphExecDestroy(graphs[i]));
    }
    check(duel, cudaEventDestroy(start));
    check(duel, cudaEventDestroy(stop));
}

/* The first `count` elements of the result, then the last. */
static void *sample(Duel *duel, const HeddleGemm *gemm, Contender contender, int64_t count) {
    size_t element_bytes = type_bits(gemm->type_d) / 8, bytes = count * element_bytes;
    size_t all_bytes = gemm->m * gemm->n * gemm->batch * element_bytes;
    char *d = duel_operands(duel, gemm, 0).d, *ends = arena_alloc(&duel->arena, 2, bytes);
    check(duel, cudaMemsetAsync(d, 0xFF, all_bytes, duel->stream));
    launch(duel, gemm, contender, 0);
    check(duel, cudaStreamSynchronize(duel->stream));
    require(&duel->arena, heddle_download(duel->context, ends, d, bytes));
    require(&duel->arena,
            heddle_download(duel->context, ends + bytes, d + all_bytes - bytes, bytes));
    return ends;
}

double duel_difference(Duel *duel, const HeddleGemm *gemm, Contender first, Contender second) {
    int64_t count = MIN(gemm->m * gemm->n * gemm->batch, 1 << 17);
    const void *left = sample(duel, gemm, first, count), *right = sample(duel, gemm, second, count);
    double difference = 0, size = 0;
    for (int64_t i = 0; i < 2 * count; i++) {
        double expected = element_get(gemm->type_d, right, i);
        difference += pow(element_get(gemm->type_d, left, i) - expected, 2);
        size += expected * expected;
    }
    return sqrt(difference / size);
}
