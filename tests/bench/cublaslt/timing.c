/* Times calls as a model makes them: in a CUDA graph, on operands that are not in L2, and each
 * followed by someone else's kernel, so that none can overlap the next. That kernel's own time is
 * measured alike, and subtracted. */
#include "support/integers.h"
#include "support/random.h"
#include "tests/bench/cublaslt/duel.h"

#include <cuda_runtime_api.h>
#include <math.h>

enum { SPACER_BLOCKS = 4, SPACER_THREADS = 256, HOLDER_BYTES = 200 << 10 };

/* data[i] += 1, like the small element-wise kernels between a model's GEMMs. */
static const char spacer_ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                                 ".visible .entry spacer(.param .u64 data) {\n"
                                 ".reg .u32 block, threads, i;\n.reg .u64 at;\n.reg .f32 x;\n"
                                 "mov.u32 block, %ctaid.x;\n"
                                 "mov.u32 threads, %ntid.x;\n"
                                 "mov.u32 i, %tid.x;\n"
                                 "mad.lo.u32 i, block, threads, i;\n"
                                 "ld.param.u64 at, [data];\n"
                                 "mad.wide.u32 at, i, 4, at;\n"
                                 "ld.f32 x, [at];\n"
                                 "add.f32 x, x, 0f3F800000;\n"
                                 "st.f32 [at], x;\n"
                                 "ret;\n}\n";

/* Holds its SM, as a collective does, until the flag is set or a second has passed. */
static const char holder_ptx[] = ".version 8.0\n.target sm_90\n.address_size 64\n"
                                 ".visible .entry holder(.param .u64 flag) {\n"
                                 ".reg .u32 set, turns;\n.reg .u64 at;\n.reg .pred waits;\n"
                                 "ld.param.u64 at, [flag];\n"
                                 "mov.u32 turns, 0;\n"
                                 "again:\n"
                                 "nanosleep.u32 10000;\n"
                                 "ld.volatile.u32 set, [at];\n"
                                 "add.u32 turns, turns, 1;\n"
                                 "setp.eq.u32 waits, set, 0;\n"
                                 "setp.lt.and.u32 waits, turns, 100000, waits;\n"
                                 "@waits bra again;\n"
                                 "ret;\n}\n";

/* Through CUDA's runtime, so that it has none of the settings that Heddle gives its kernels. */
static void *load_kernel(Duel *duel, const char *ptx, const char *name) {
    cudaLibrary_t library;
    cudaKernel_t kernel;
    cuda_require(duel, cudaLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    cuda_require(duel, cudaLibraryGetKernel(&kernel, library, name));
    return kernel;
}

static void load_holder(Duel *duel) {
    cudaStream_t stream;
    cuda_require(duel, cudaStreamCreate(&stream));
    duel->holder_stream = stream;
    duel->holder = load_kernel(duel, holder_ptx, "holder");
    duel->holder_flag = duel_allocate(duel, sizeof(uint32_t));
    cuda_require(duel,
                 cudaFuncSetAttribute(duel->holder, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      HOLDER_BYTES));
}

static void hold_sms(Duel *duel) {
    cuda_require(duel, cudaDeviceSynchronize());
    cuda_require(duel, cudaMemset(duel->holder_flag, 0, sizeof(uint32_t)));
    cuda_require(duel, cudaLaunchKernel(duel->holder, (dim3){duel->held_sms, 1, 1},
                                        (dim3){32, 1, 1}, (void *[]){(void *)&duel->holder_flag},
                                        HOLDER_BYTES, duel->holder_stream));
}

void duel_open(Duel *duel, bool spaced) {
    HeddleOptions options = HEDDLE_OPTIONS_INIT;
    options.cache_folder = "";
    require(&duel->arena, heddle_context_create("cuda", &options, &duel->context));
    cudaStream_t stream;
    cuda_require(duel, cudaStreamCreate(&stream));
    duel->stream = stream;
    duel->workspace = duel_allocate(duel, WORKSPACE_BYTES);
    duel->one = duel_allocate(duel, sizeof(float));
    require(&duel->arena, heddle_upload(duel->context, duel->one, &(float){1}, sizeof(float)));
    duel->spacer = spaced ? load_kernel(duel, spacer_ptx, "spacer") : NULL;
    duel->spacer_data = duel_allocate(duel, SPACER_BLOCKS * SPACER_THREADS * sizeof(float));
    if (duel->held_sms)
        load_holder(duel);
}

void duel_space(Duel *duel) {
    cuda_require(duel, cudaLaunchKernel(duel->spacer, (dim3){SPACER_BLOCKS, 1, 1},
                                        (dim3){SPACER_THREADS, 1, 1},
                                        (void *[]){(void *)&duel->spacer_data}, 0, duel->stream));
}

/* Without a contender, the spacer alone. */
static void make_call(Duel *duel, const HeddleGemm *gemm, const Contender *contender, int copy) {
    HeddleOperands operands = duel_operands(duel, gemm, copy);
    if (contender)
        require(&duel->arena, contender->launch(duel, contender->prepared, &operands));
    if (duel->spacer)
        duel_space(duel);
}

static cudaGraphExec_t capture(Duel *duel, const HeddleGemm *gemm, const Contender *contender,
                               int calls) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    /* A first call may allocate and load, which a capture forbids. */
    make_call(duel, gemm, contender, 0);
    cuda_require(duel, cudaStreamBeginCapture(duel->stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < calls; i++)
        make_call(duel, gemm, contender, i);
    cuda_require(duel, cudaStreamEndCapture(duel->stream, &graph));
    cuda_require(duel, cudaGraphInstantiate(&runnable, graph, 0));
    cuda_require(duel, cudaGraphDestroy(graph));
    return runnable;
}

/* Whole turns of the operands, about as many as fill a measurement at an H100's rates. */
static int call_count(const Duel *duel, const HeddleGemm *gemm) {
    double operations = 2.0 * gemm->m * gemm->n * gemm->k * gemm->batch;
    double bytes = 2.0 * (gemm->m + gemm->n) * gemm->k * gemm->batch;
    double microseconds = 10 + operations / 7e8 + bytes / 3e6;
    return (int)round_up((int64_t)ceil(duel->microseconds / microseconds), duel_copy_count(gemm));
}

/* An untimed run goes first: it brings the clock to this kernel's, and keeps the GPU busy while the
 * host launches the timed one. */
double duel_time_graph(Duel *duel, void *graph) {
    cudaEvent_t start, stop;
    float ms;
    cuda_require(duel, cudaEventCreate(&start));
    cuda_require(duel, cudaEventCreate(&stop));
    if (duel->held_sms)
        hold_sms(duel);
    cuda_require(duel, cudaGraphLaunch(graph, duel->stream));
    cuda_require(duel, cudaEventRecord(start, duel->stream));
    cuda_require(duel, cudaGraphLaunch(graph, duel->stream));
    cuda_require(duel, cudaEventRecord(stop, duel->stream));
    if (duel->held_sms)
        cuda_require(duel, cudaMemsetAsync(duel->holder_flag, 1, sizeof(uint32_t), duel->stream));
    cuda_require(duel, cudaEventSynchronize(stop));
    cuda_require(duel, cudaEventElapsedTime(&ms, start, stop));
    cuda_require(duel, cudaEventDestroy(start));
    cuda_require(duel, cudaEventDestroy(stop));
    return 1e3 * ms;
}

static void shuffle(int *order, int count, Random *random) {
    for (int i = 0; i < count; i++) {
        int64_t place = random_between(random, 0, i);
        order[i] = order[place];
        order[place] = i;
    }
}

void duel_time(Duel *duel, const HeddleGemm *gemm, const Contender *contenders, int count,
               int rounds, double *microseconds) {
    int calls = call_count(duel, gemm), graph_count = count + (duel->spacer != NULL);
    cudaGraphExec_t *graphs = arena_new(&duel->arena, cudaGraphExec_t, graph_count);
    double *times = arena_new(&duel->arena, double, (size_t)graph_count *rounds);
    int *order = arena_new(&duel->arena, int, graph_count);
    for (int i = 0; i < graph_count; i++)
        graphs[i] = capture(duel, gemm, i < count ? &contenders[i] : NULL, calls);
    /* With beta, D is read, and an earlier problem's bytes could be NaN, which takes less power. */
    cuda_require(duel, cudaMemset(duel->outputs, 0, duel->output_bytes));
    /* The clock swings under a power limit, so all take turns, each round in another order. */
    Random random = {0};
    for (int round = 0; round < rounds; round++) {
        shuffle(order, graph_count, &random);
        for (const int *i = order; i < order + graph_count; i++)
            times[*i * rounds + round] = duel_time_graph(duel, graphs[*i]) / calls;
    }
    for (int i = 0; i < graph_count; i++) {
        sort_numbers(times + i * rounds, rounds);
        cuda_require(duel, cudaGraphExecDestroy(graphs[i]));
    }
    double spacer = duel->spacer ? times[count * rounds + rounds / 2] : 0;
    for (int i = 0; i < count; i++)
        microseconds[i] = times[i * rounds + rounds / 2] - spacer;
}
