/* The emulator's CPU time with every check on, beside one-thread OpenBLAS on the same sizes. */
#include "support/clock.h"
#include "tests/bench/bench.h"

#include <cblas.h>
#include <stdio.h>

enum { LARGE = 1024, REPEATS = 5 };

typedef struct {
    Arena arena;
    HeddleContext *context;
} Bench;

typedef struct {
    double cpu_ms, wall_ms;
} Time;

static Time median_time(void (*job)(const void *context), const void *context) {
    double cpu[REPEATS], wall[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        Time start = {cpu_ms(), wall_ms()};
        job(context);
        cpu[i] = cpu_ms() - start.cpu_ms;
        wall[i] = wall_ms() - start.wall_ms;
    }
    sort_numbers(cpu, REPEATS);
    sort_numbers(wall, REPEATS);
    return (Time){cpu[REPEATS / 2], wall[REPEATS / 2]};
}

typedef struct {
    Arena *arena;
    HeddleKernel *kernel;
    HeddleOperands operands;
} Gemm;

static void run_sgemm(const void *context) {
    const HeddleOperands *operands = context;
    cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, LARGE, LARGE, LARGE, 1, operands->a, LARGE,
                operands->b, LARGE, 0, operands->d, LARGE);
}

static void run_emulator(const void *context) {
    const Gemm *gemm = context;
    require(gemm->arena, heddle_launch(gemm->kernel, &gemm->operands, NULL));
}

static void measure(void *context) {
    static const struct {
        int size, tile;
    } cases[] = {{LARGE, 256}, {LARGE, 128}, {LARGE, 64}, {LARGE, 32}, {64, 64}, {64, 256}};
    Bench *bench = context;
    Gemm gemm = {&bench->arena, NULL, HEDDLE_OPERANDS_INIT};
    float *inputs = arena_new(&bench->arena, float, 2 * LARGE * LARGE);
    for (int i = 0; i < 2 * LARGE * LARGE; i++)
        inputs[i] = (float)(i % 7); /* as bf16, each is itself and a zero */
    gemm.operands.a = inputs;
    gemm.operands.b = inputs + LARGE * LARGE;
    gemm.operands.d = arena_new(&bench->arena, float, LARGE *LARGE);
    openblas_set_num_threads(1);
    Time sgemm = median_time(run_sgemm, &gemm.operands);
    printf("sgemm %d^3 (%s): %.1f ms\n", LARGE, openblas_get_corename(), sgemm.cpu_ms);

    require(&bench->arena, heddle_context_create("emu", NULL, &bench->context));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        HeddleGemm problem = HEDDLE_GEMM_INIT;
        HeddleConfig config = HEDDLE_CONFIG_INIT;
        problem.m = problem.n = problem.k = cases[i].size;
        problem.type_a = problem.type_d = HEDDLE_BF16;
        problem.trans_a = true;
        config.tile_m = config.tile_n = cases[i].tile;
        config.tile_k = 64;
        require(&bench->arena, heddle_prepare(bench->context, &problem, &config, &gemm.kernel));
        Time time = median_time(run_emulator, &gemm);
        heddle_release(gemm.kernel);
        printf("bf16 %d^3, tile %d: %.1f ms of CPU, %.1f ms in all", cases[i].size, cases[i].tile,
               time.cpu_ms, time.wall_ms);
        if (cases[i].size == LARGE)
            printf("; %.0f times sgemm", time.cpu_ms / sgemm.cpu_ms);
        printf("\n");
    }
}

int main(void) {
    Bench bench = {0};
    int status = run_benchmark(&bench.arena, measure, &bench);
    heddle_context_destroy(bench.context);
    return status;
}
