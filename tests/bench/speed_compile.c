/* From a description to a code object, with no cache, beside Triton on the same tile and types. */
#include "cli/command.h"
#include "tests/bench/speed.h"

#include <math.h>
#include <stdlib.h>

enum { REPEATS = 15, EACH_SPEEDUP = 50, MEAN_SPEEDUP = 75 };

static HeddleStatus compile_once(const Speed *speed, const TritonCase *peer, double *ms) {
    HeddleGemm gemm = gemm_of_triton(peer, 4096, 4096, 8192);
    HeddleConfig config = {.struct_size = sizeof config,
                           .tile_m = peer->tile[1],
                           .tile_n = peer->tile[0],
                           .tile_k = peer->tile[2]};
    double start = cpu_ms();
    Problem problem;
    Plan plan;
    TRY(problem_from_gemm(&gemm, &problem));
    TRY(plan_gemm(&problem, &speed->machine, &config, &plan));
    for (uint32_t i = 0; i < plan.launch_count; i++) {
        Compiled compiled;
        TRY(compile_gemm(&plan.launches[i].kernel, &(CompileOptions){0}, &compiled));
        free(compiled.bytes);
    }
    *ms = cpu_ms() - start;
    return HEDDLE_OK;
}

static HeddleStatus median_compile_ms(const Speed *speed, const TritonCase *peer, double *median) {
    double ms[REPEATS];
    for (int i = 0; i < REPEATS; i++)
        TRY(compile_once(speed, peer, &ms[i]));
    sort_numbers(ms, REPEATS);
    *median = ms[REPEATS / 2];
    return HEDDLE_OK;
}

void time_compiler(Speed *speed) {
    double log_sum = 0;
    int count = 0;
    VEC_EACH (peer, speed->triton) {
        double ms;
        if (!is_wanted(speed, peer->name))
            continue;
        if (median_compile_ms(speed, peer, &ms) != HEDDLE_OK) {
            add_failure(speed, &speed->compile, peer->name);
            continue;
        }
        double speedup = peer->compile_ms / ms;
        add_row(speed, &speed->compile, peer->name, speedup / EACH_SPEEDUP - 1,
                "%.1fx (target %d): %.2f ms, Triton %.1f ms", speedup, EACH_SPEEDUP, ms,
                peer->compile_ms);
        log_sum += log(speedup);
        count++;
    }
    if (count)
        add_row(speed, &speed->compile, "geometric mean", exp(log_sum / count) / MEAN_SPEEDUP - 1,
                "%.1fx (target %d) over %d cases", exp(log_sum / count), MEAN_SPEEDUP, count);
}
