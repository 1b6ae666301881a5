/* Times Heddle against cuBLASLt on an NVIDIA GPU, and prints Markdown tables. */
#include "cli/command.h"
#include "runtime/context.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/parallel.h"
#include "support/types.h"
#include "tests/bench/cublaslt/duel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_CONTENDERS = 64 };

typedef struct {
    Duel duel;
    const char *shapes, *triton;
    Words only, kernel_names;
    int32_t candidates;
} Program;

typedef struct {
    const char *name;
    int64_t m, n, k;
    HeddleType type;
    double target;
} Case;

static const Case cases[] = {
    {"large", 4096, 4096, 4096, HEDDLE_BF16, 1},
    {"large", 8192, 8192, 8192, HEDDLE_BF16, 1},
    {"large", 14336, 4096, 4096, HEDDLE_BF16, 1},
    {"large_fp8", 4096, 4096, 4096, HEDDLE_F8, 1},
    {"large_fp8", 8192, 8192, 8192, HEDDLE_F8, 1},
    {"small", 512, 512, 512, HEDDLE_BF16, 1.1},
    {"small", 1024, 1024, 1024, HEDDLE_BF16, 1.1},
    {"decode", 4096, 16, 4096, HEDDLE_BF16, 1.15},
    {"decode", 14336, 1, 4096, HEDDLE_BF16, 1.15},
    {"decode", 7168, 64, 2048, HEDDLE_BF16, 1.15},
    {"unaligned", 4097, 4095, 4093, HEDDLE_BF16, 3},
    {"unaligned", 50257, 4096, 768, HEDDLE_BF16, 3},
};

static HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k, HeddleType type) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m;
    gemm.n = n;
    gemm.k = k;
    gemm.trans_a = true;
    gemm.type_a = type;
    gemm.type_d = HEDDLE_BF16;
    gemm.scale_a = gemm.scale_b = type == HEDDLE_F8 ? HEDDLE_SCALE_SCALAR : HEDDLE_SCALE_NONE;
    gemm.workspace_bytes = WORKSPACE_BYTES;
    return gemm;
}

static bool is_wanted(const Program *program, const char *name) {
    for (int i = 0; i < program->only.count; i++)
        if (strstr(name, program->only.at[i]))
            return true;
    return program->only.count == 0;
}

static HeddleStatus launch_prepared(Duel *duel, void *kernel, const HeddleOperands *operands) {
    return heddle_launch(kernel, operands, duel->stream);
}

/* The untuned choice comes first. */
typedef struct {
    HeddleContext *context;
    const HeddleGemm *gemm;
    HeddleConfig configs[MAX_CONTENDERS];
    HeddleKernel *kernels[MAX_CONTENDERS];
    int count;
} Field;

static void prepare_one(void *context, size_t i) {
    Field *field = context;
    if (heddle_prepare(field->context, field->gemm, &field->configs[i], &field->kernels[i]))
        note("%s", heddle_error_message());
}

static void prepare_field(Program *program, Field *field) {
    Arena *arena = &program->duel.arena;
    Problem problem;
    require(arena, problem_from_gemm(field->gemm, &problem));
    field->configs[field->count++] = (HeddleConfig)HEDDLE_CONFIG_INIT;
    for (int i = 0; i < program->kernel_names.count && field->count < MAX_CONTENDERS; i++)
        require(arena,
                config_from_name(program->kernel_names.at[i], &field->configs[field->count++]));
    field->count +=
        (int)plan_candidates(&problem, &field->context->machine, field->configs + field->count,
                             MIN(program->candidates, MAX_CONTENDERS - field->count));
    parallel_for(field->count, prepare_one, field);
    if (!field->kernels[0])
        arena_fail(arena, HEDDLE_UNSUPPORTED, "Heddle has no kernel for the problem");
}

static void print_row(const char *name, const HeddleGemm *gemm, const HeddleKernel *kernel,
                      double ours, double theirs, double difference) {
    char config[HEDDLE_MAX_NAME];
    config_name(&kernel->selection.plan.config, config);
    double bytes = (double)gemm->batch *
                   ((gemm->m + gemm->n) * gemm->k * type_bits(gemm->type_a) +
                    gemm->m * gemm->n * type_bits(gemm->type_d)) /
                   8;
    printf("| %s | %ldx%ldx%ld | %.2f | %.2f | %.3f | %.0f | %.2f | %.0e | %s |\n", name, gemm->m,
           gemm->n, gemm->k, theirs, ours, theirs / ours,
           2e-6 * gemm->m * gemm->n * gemm->k * gemm->batch / ours, 1e-6 * bytes / ours, difference,
           config + strlen("heddle_"));
    (void)fflush(stdout);
}

/* Returns how many times as fast the untuned choice is; NaN if its result is wrong. */
static double compare(Program *program, const char *name, const HeddleGemm *gemm) {
    Duel *duel = &program->duel;
    Field field = {.context = duel->context, .gemm = gemm};
    prepare_field(program, &field);
    Contender contenders[1 + MAX_CONTENDERS] = {rival_prepare(duel, gemm)};
    int count = 1;
    for (int i = 0; i < field.count; i++)
        if (field.kernels[i])
            contenders[count++] = (Contender){launch_prepared, field.kernels[i]};
    double times[COUNT_OF(contenders)], ratio = NAN;
    duel_time(duel, gemm, contenders, count, times);
    for (int i = 1; i < count; i++) {
        double difference = duel_difference(duel, gemm, contenders[i], contenders[0]);
        print_row(i == 1 ? name : "", gemm, contenders[i].prepared, times[i], times[0], difference);
        if (i == 1 && difference < 1e-2)
            ratio = times[0] / times[i];
        heddle_release(contenders[i].prepared);
    }
    return ratio;
}

static void print_header(const char *title) {
    printf("\n%s\n\n| Case | m x n x k | cuBLASLt µs | Heddle µs | Ratio | TFLOP/s | TB/s | "
           "Difference | Kernel |\n|---|---|--:|--:|--:|--:|--:|--:|---|\n",
           title);
}

static void time_classes(Program *program) {
    int run = 0, met = 0;
    print_header("TN, with bf16 results:");
    for (const Case *next = cases; next < cases + COUNT_OF(cases); next++) {
        HeddleGemm gemm = gemm_of(next->m, next->n, next->k, next->type);
        if (!is_wanted(program, next->name))
            continue;
        run++;
        met += compare(program, next->name, &gemm) >= next->target;
    }
    printf("\n%d of %d meet their targets.\n", met, run);
}

static HeddleType type_in(const Csv *csv, uint32_t row, const char *column) {
    const char *name = csv_text(csv, row, column);
    HeddleType type = HEDDLE_TYPE_NONE;
    if (name)
        (void)type_from_name(strcmp(name, "fp8") == 0 ? "f8" : name, &type);
    return type;
}

static void time_shapes(Program *program) {
    Csv csv = csv_read(&program->duel.arena, program->shapes);
    double log_sum = 0, worst = INFINITY;
    int count = 0;
    print_header("Models' shapes:");
    for (uint32_t row = 0; row < csv.rows; row++) {
        HeddleType type = type_in(&csv, row, "type_a");
        const char *name = csv_text(&csv, row, "name");
        if ((type != HEDDLE_BF16 && type != HEDDLE_F16 && type != HEDDLE_F8) ||
            !is_wanted(program, name))
            continue;
        HeddleGemm gemm = gemm_of(csv_number(&csv, row, "m"), csv_number(&csv, row, "n"),
                                  csv_number(&csv, row, "k"), type);
        gemm.batch = csv_number(&csv, row, "batch");
        gemm.trans_a = *csv_text(&csv, row, "trans_a") == 'T';
        gemm.trans_b = *csv_text(&csv, row, "trans_b") == 'T';
        gemm.type_d = type_in(&csv, row, "type_d");
        double ratio = compare(program, name, &gemm);
        log_sum += log(ratio);
        worst = fmin(worst, ratio);
        count++;
    }
    printf("\nGeometric mean of %d: %.3f (target 1.05); the worst: %.3f (target 0.85).\n", count,
           exp(log_sum / count), worst);
}

static HeddleStatus call_heddle(Duel *duel, void *gemm, const HeddleOperands *operands) {
    return heddle_gemm(duel->context, gemm, operands, duel->stream);
}

/* Of one call, in a batch that is too short to fill the stream's queue. */
static double host_microseconds(Duel *duel, const HeddleOperands *operands, Contender contender) {
    enum { CALLS = 100 };
    double start = 1e3 * wall_ms();
    for (int i = 0; i < CALLS; i++)
        require(&duel->arena, contender.launch(duel, contender.prepared, operands));
    double each = (1e3 * wall_ms() - start) / CALLS;
    require(&duel->arena, heddle_synchronize(duel->context, duel->stream));
    return each;
}

static void time_host(Duel *duel) {
    enum { BATCHES = 201 };
    HeddleGemm gemm = gemm_of(512, 512, 512, HEDDLE_BF16);
    HeddleOperands operands = duel_operands(duel, &gemm, 0);
    Contender contenders[] = {{call_heddle, &gemm},
                              {rival_choose_and_launch, rival_prepare(duel, &gemm).prepared}};
    double times[2][BATCHES];
    for (int turn = 0; turn < 2 * BATCHES; turn++)
        times[turn % 2][turn / 2] = host_microseconds(duel, &operands, contenders[turn % 2]);
    sort_numbers(times[0], BATCHES);
    sort_numbers(times[1], BATCHES);
    double ours = times[0][BATCHES / 2], theirs = times[1][BATCHES / 2];
    printf("\nHost time of a cached call: %.2f µs, %.2f of cuBLASLt's %.2f µs (target 0.5).\n",
           ours, ours / theirs, theirs);
}

/* The first also loads the driver's compiler. */
static void time_first_calls(Program *program) {
    Duel *duel = &program->duel;
    printf("\nFirst call of a new kernel, every cache off (target: a third of Triton's):\nHeddle");
    for (HeddleType type = HEDDLE_BF16; type >= HEDDLE_F16; type--) {
        HeddleGemm gemm = gemm_of(4096, 4096, 4096, type);
        HeddleOperands operands = duel_operands(duel, &gemm, 0);
        double start = 1e3 * wall_ms();
        require(&duel->arena, call_heddle(duel, &gemm, &operands));
        require(&duel->arena, heddle_synchronize(duel->context, duel->stream));
        printf(" %s %.0f ms", type == HEDDLE_BF16 ? "first" : "next",
               1e-3 * (1e3 * wall_ms() - start));
    }
    printf("\n");
    (void)fflush(stdout);
    if (*program->triton && system(arena_printf(&duel->arena, "python3 '%s'", program->triton)))
        printf("Triton did not run.\n");
}

static void run(void *context) {
    Program *program = context;
    duel_open(&program->duel);
    printf("Measured on an %s.\n", device_facts(program->duel.context->device)->name);
    if (is_wanted(program, "first_call"))
        time_first_calls(program);
    if (is_wanted(program, "host"))
        time_host(&program->duel);
    time_classes(program);
    if (access(program->shapes, R_OK) == 0)
        time_shapes(program);
    else
        printf("\nSkipped the models' shapes: there is no %s.\n", program->shapes);
}

static const Option options[] = {
    {"shapes", 0, "FILE", set_string, offsetof(Program, shapes), "a CSV file of models' shapes"},
    {"triton", 0, "FILE", set_string, offsetof(Program, triton),
     "times Triton's first call; '' for none"},
    {"only", 0, "TEXT", add_word, offsetof(Program, only),
     "cases whose names hold this; may be repeated"},
    {"rounds", 0, "N", set_count, offsetof(Program, duel.rounds),
     "measurements of each kernel [15]"},
    {"candidates", 0, "N", set_count, offsetof(Program, candidates),
     "also time the planner's N best"},
    {"kernel-name", 0, "NAME", add_word, offsetof(Program, kernel_names),
     "also time this; may be repeated"},
    {0},
};

int main(int argc, char **argv) {
    static Program program = {.duel.rounds = 15,
                              .shapes = "../shared/data/shapes.csv",
                              .triton = "tests/bench/cublaslt/triton_first_call.py"};
    Command command = {.name = "bench-cublaslt",
                       .usage = "[OPTION]...",
                       .summary = "Time Heddle against cuBLASLt",
                       .argc = argc,
                       .argv = argv};
    if (command_parse(&command, (OptionGroup[]){{"Options", options, &program}, {0}}, 0, 0)) {
        note("%s", heddle_error_message());
        return 2;
    }
    program.duel.rounds = MAX(program.duel.rounds, 1);
    setenv("CUDA_CACHE_DISABLE", "1", true);
    return run_benchmark(&program.duel.arena, run, &program);
}
