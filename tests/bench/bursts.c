/* Times GEMMs on an NVIDIA GPU in short bursts after a rest: in a CUDA graph, on weights that are
 * not in L2, with another kernel between the calls. Each line of the standard input holds the
 * options of a problem, and maybe after a semicolon the names of more kernels to time. The table
 * that it prints is one that `bench-fit` reads. */
#include "cli/check/indices.h"
#include "cli/command.h"
#include "cli/request.h"
#include "cli/rotation.h"
#include "runtime/context.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/numbers.h"
#include "support/parallel.h"
#include "support/types.h"
#include "tests/bench/cublaslt/duel.h"

#include <cuda_runtime_api.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    ROTATED_BYTES = 400 << 20,
    RANDOM_BYTES = 2 * 250007, /* twice a prime, so that no two rows repeat each other */
    BURST_MICROSECONDS = 4000,
    REST_MICROSECONDS = 40000,
    REPLAYS = 4, /* each after one that is not timed */
    MOST_KERNELS = 256,
    RANKED = 4096
};

typedef struct {
    Duel duel;
    int32_t candidates;
    double spacer_microseconds;

    /* Of the problem at hand. */
    HeddleGemm gemm;
    Problem problem;
    char *memory[GEMM_OPERAND_COUNT];
    size_t copy_bytes[GEMM_OPERAND_COUNT]; /* 0: it does not rotate */
    int copies, count;
    HeddleConfig configs[MOST_KERNELS];
    HeddleKernel *kernels[MOST_KERNELS];
} Bursts;

/* Normal values, which fill the range of a narrow type as a quantiser's do. */
static double draw_element(const Storage *storage, Random *random) {
    double normal =
        sqrt(-2 * log(1 - random_fraction(random))) * cos(2 * M_PI * random_fraction(random));
    if (storage->role == ROLE_ZERO_POINT)
        return round(8 + normal / 2);
    if (storage->role != ROLE_MULTIPLIED)
        return exp2(normal / 4 - 7);
    if (storage->type == HEDDLE_I4)
        return fmin(fmax(round(8 + 2.7 * normal), 0), 15);
    double largest = number_max(storage->type);
    return type_bits(storage->type) > 8 ? normal : fmin(fmax(normal / 3, -1), 1) * largest;
}

static void fill(Duel *duel, const Storage *storage, char *memory, size_t bytes) {
    static char numbers[2 * RANDOM_BYTES];
    size_t filled = MIN(bytes, sizeof numbers);
    Random random = {storage->type};
    for (int64_t i = 0; i < (int64_t)filled * 8 / type_bits(storage->type); i++)
        element_set(storage->type, numbers, i, draw_element(storage, &random));
    require(&duel->arena, heddle_upload(duel->context, memory, numbers, filled));
    for (; filled < bytes; filled *= 2)
        cuda_require(duel, cudaMemcpy(memory + filled, memory, MIN(filled, bytes - filled),
                                      cudaMemcpyDeviceToDevice));
}

static void make_operands(Bursts *bursts, const char *group_sizes) {
    Duel *duel = &bursts->duel;
    const Problem *problem = &bursts->problem;
    const Storage *weights = &problem->operands[GEMM_A];
    int64_t used = group_sizes ? *group_sizes != '0' : weights->batch;
    for (const char *comma = group_sizes; comma && (comma = strchr(comma, ',')); comma++)
        used += comma[1] != '0';
    bursts->copies = (int)ceil_div(ROTATED_BYTES,
                                   (int64_t)storage_bytes(weights) / weights->batch * MAX(used, 1));
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &problem->operands[operand];
        size_t bytes = storage->rows ? (size_t)round_up((int64_t)storage_bytes(storage), 1024) : 0;
        bool rotates = role_is_in_product(storage->role) && !operand_rows[operand].side;
        bursts->copy_bytes[operand] = rotates ? bytes : 0;
        bytes *= rotates ? (size_t)bursts->copies : 1;
        bursts->memory[operand] = bytes ? duel_allocate(duel, bytes) : NULL;
        if (bytes && storage->role == ROLE_INDICES) {
            int32_t *indices = arena_new(&duel->arena, int32_t, bytes / sizeof *indices);
            require(&duel->arena,
                    indices_fill(problem, operand, &(IndexOptions){0, group_sizes}, indices));
            require(&duel->arena,
                    heddle_upload(duel->context, bursts->memory[operand], indices, bytes));
        } else if (bytes && !role_is_written(storage->role)) {
            fill(duel, storage, bursts->memory[operand], bytes);
        }
    }
}

static void call(Bursts *bursts, const HeddleKernel *kernel, int number) {
    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    for (GemmOperand operand = 0; kernel && operand < GEMM_OPERAND_COUNT; operand++)
        if (bursts->memory[operand])
            gemm_operand_set(&operands, operand,
                             bursts->memory[operand] +
                                 (size_t)(number % bursts->copies) * bursts->copy_bytes[operand]);
    operands.workspace = bursts->duel.workspace;
    if (kernel)
        require(&bursts->duel.arena, heddle_launch(kernel, &operands, bursts->duel.stream));
    duel_space(&bursts->duel);
}

/* Of one call. Without a kernel, that of the spacer. */
static double time_calls(Bursts *bursts, const HeddleKernel *kernel, int calls, int replays) {
    Duel *duel = &bursts->duel;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    double times[REPLAYS];
    cuda_require(duel, cudaStreamBeginCapture(duel->stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < calls; i++)
        call(bursts, kernel, i);
    cuda_require(duel, cudaStreamEndCapture(duel->stream, &graph));
    cuda_require(duel, cudaGraphInstantiate(&runnable, graph, 0));
    usleep(replays > 1 ? REST_MICROSECONDS : REST_MICROSECONDS / 10);
    for (int i = 0; i < replays; i++)
        times[i] = duel_time_graph(duel, runnable) / calls;
    cuda_require(duel, cudaGraphExecDestroy(runnable));
    cuda_require(duel, cudaGraphDestroy(graph));
    sort_numbers(times, (size_t)replays);
    return times[replays / 2] - bursts->spacer_microseconds;
}

/* Other kernels than the selected one get one short burst. */
static double time_kernel(Bursts *bursts, const HeddleKernel *kernel, bool is_selected) {
    call(bursts, kernel, 0); /* a first call may load, which a capture forbids */
    double once = time_calls(bursts, kernel, bursts->copies, 1);
    int turns = (int)(BURST_MICROSECONDS / ((once + 1) * bursts->copies));
    return is_selected ? time_calls(bursts, kernel, MAX(turns, 1) * bursts->copies, REPLAYS) : once;
}

static bool has_same_loop(const HeddleConfig *left, const HeddleConfig *right) {
    return left->tile_m == right->tile_m && left->tile_n == right->tile_n &&
           left->tile_k == right->tile_k && left->waves_m == right->waves_m &&
           left->waves_k == right->waves_k && left->ping_pong == right->ping_pong &&
           left->mfma == right->mfma && left->cluster_k == right->cluster_k;
}

/* Those that follow the problem's options. */
static void list_named_configs(Bursts *bursts, char *names) {
    for (char *name; bursts->count < MOST_KERNELS && (name = strsep(&names, " "));)
        if (*name)
            require(&bursts->duel.arena, config_from_name(name, &bursts->configs[bursts->count++]));
}

/* The planner's best, but only a few that differ just in their clusters or their split. */
static void list_configs(Bursts *bursts) {
    enum { MOST_ALIKE = 2 };
    static HeddleConfig ranked[RANKED];
    size_t found =
        plan_candidates(&bursts->problem, &bursts->duel.context->machine, ranked, RANKED);
    int wanted = MIN(bursts->candidates + 1, MOST_KERNELS);
    bursts->configs[0] = (HeddleConfig)HEDDLE_CONFIG_INIT;
    bursts->count = 1;
    for (size_t i = 0; i < found && bursts->count < wanted; i++) {
        int alike = 0;
        for (int earlier = 1; earlier < bursts->count; earlier++)
            alike += has_same_loop(&bursts->configs[earlier], &ranked[i]);
        if (alike < MOST_ALIKE)
            bursts->configs[bursts->count++] = ranked[i];
    }
}

static void prepare(void *context, size_t i) {
    Bursts *bursts = context;
    if (heddle_prepare(bursts->duel.context, &bursts->gemm, &bursts->configs[i],
                       &bursts->kernels[i]) != HEDDLE_OK) {
        note("%s", heddle_error_message());
        bursts->kernels[i] = NULL;
    }
}

static void time_problem(Bursts *bursts, char *names) {
    Duel *duel = &bursts->duel;
    const char *line = strsep(&names, ";");
    Request request = request_of_options(&duel->arena, line);
    require(&duel->arena, request_gemm(&request, &bursts->gemm));
    bursts->gemm.workspace_bytes = WORKSPACE_BYTES;
    require(&duel->arena, problem_from_gemm(&bursts->gemm, &bursts->problem));
    list_configs(bursts);
    list_named_configs(bursts, names);
    parallel_for((size_t)bursts->count, prepare, bursts);
    if (!bursts->kernels[0])
        arena_fail(&duel->arena, HEDDLE_UNSUPPORTED, "there is no kernel for %s", line);
    make_operands(bursts, request.group_sizes);
    for (int i = 0; i < bursts->count; i++) {
        char name[HEDDLE_MAX_NAME];
        if (!bursts->kernels[i])
            continue;
        config_name(&bursts->kernels[i]->selection.plan.config, name);
        printf("| %s | %.2f | %s |\n", i ? "" : line,
               time_kernel(bursts, bursts->kernels[i], i == 0), name);
        (void)fflush(stdout);
        heddle_release(bursts->kernels[i]);
    }
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        heddle_free(duel->context, bursts->memory[operand]);
}

static void run(void *context) {
    Bursts *bursts = context;
    duel_open(&bursts->duel, true);
    duel_space(&bursts->duel);
    bursts->spacer_microseconds = time_calls(bursts, NULL, 1000, REPLAYS);
    printf("Measured on an %s, less %.2f µs for the kernel between calls.\n\n"
           "| Problem | Heddle µs | Kernel |\n|---|---|---|\n",
           device_facts(bursts->duel.context->device)->name, bursts->spacer_microseconds);
    static char line[1 << 14];
    while (fgets(line, sizeof line, stdin)) {
        line[strcspn(line, "\n")] = '\0';
        time_problem(bursts, line);
    }
}

static const Option options[] = {
    {"candidates", 0, "N", set_count, offsetof(Bursts, candidates),
     "also time N of the planner's other choices"},
    {0},
};

int main(int argc, char **argv) {
    static Bursts bursts;
    Command command = {.name = "bench-bursts",
                       .usage = "[OPTION]... < PROBLEMS",
                       .summary = "Time GEMMs in bursts, on weights that are not cached",
                       .argc = argc,
                       .argv = argv};
    if (command_parse(&command, (OptionGroup[]){{"Options", options, &bursts}, {0}}, 0, 0) !=
        HEDDLE_OK) {
        note("%s", heddle_error_message());
        return 2;
    }
    return run_benchmark(&bursts.duel.arena, run, &bursts);
}
