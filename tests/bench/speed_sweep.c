/* A layer served at every token count: few kernels must do, each near the best for its count. */
#include "tests/bench/speed_measure.h"

#include <stdio.h>
#include <string.h>

enum { SIZE = 4096, MOST_KERNELS = 16 };

static HeddleGemm layer(int64_t tokens) {
    return gemm_of(SIZE, tokens, SIZE, "TN", HEDDLE_BF16, HEDDLE_BF16, HEDDLE_SCALE_NONE);
}

typedef Vec(GemmClass) Kernels;

static void add_kernels(Speed *speed, Kernels *kernels, const Plan *plan) {
    for (const Launch *launch = plan->launches; launch < plan->launches + plan->launch_count;
         launch++) {
        bool is_new = true;
        VEC_EACH (kernel, *kernels)
            is_new &=
                memcmp((const char *)kernel, (const char *)&launch->kernel, sizeof *kernel) != 0;
        if (is_new)
            vec_push(&speed->arena, *kernels, launch->kernel);
    }
}

static HeddleStatus plan_layer(const Speed *speed, int64_t tokens, Plan *plan) {
    HeddleGemm gemm = layer(tokens);
    Problem problem;
    TRY(problem_from_gemm(&gemm, &problem));
    return plan_gemm(&problem, &speed->machine, &(HeddleConfig)HEDDLE_CONFIG_INIT, plan);
}

/* Every tile is a multiple of 16 wide, so the counts up to the next multiple have the same tiles;
 * the last of them has the most to load and store. Small counts are tried more closely. */
static bool is_searched(const Speed *speed, int64_t tokens) {
    if (speed->quick)
        return tokens == 1 || tokens % (tokens < 256 ? 32 : tokens < 1024 ? 192 : 608) == 0;
    return tokens % 16 == 0 || (tokens < 512 && tokens % 16 == 1);
}

void time_token_sweep(Speed *speed) {
    Kernels kernels = {0};
    double worst = 0;
    const char *worst_text = "";
    int searched = 0;
    int missed = 0;
    for (int64_t tokens = 1; tokens <= SIZE; tokens++) {
        HeddleGemm gemm = layer(tokens);
        Measure ours;
        HeddleStatus status = is_searched(speed, tokens) ? measure(speed, &gemm, NULL, &ours)
                                                         : plan_layer(speed, tokens, &ours.plan);
        if (status != HEDDLE_OK) {
            add_failure(speed, &speed->quality, arena_printf(&speed->arena, "n = %ld", tokens));
            return;
        }
        add_kernels(speed, &kernels, &ours.plan);
        if (!is_searched(speed, tokens))
            continue;
        (void)fprintf(stderr, "searching n = %ld\n", tokens);
        Measure best = best_configuration(speed, &gemm, &ours);
        searched++;
        missed += ours.cycles > 1.15 * best.cycles;
        if (ours.cycles / best.cycles > worst) {
            worst = ours.cycles / best.cycles;
            worst_text = arena_printf(&speed->arena, "n = %ld: %s; best %s", tokens,
                                      describe_config(speed, &ours.plan.config),
                                      describe_config(speed, &best.plan.config));
        }
    }
    add_row(speed, &speed->quality, "kernels for n = 1 to 4096",
            (double)MOST_KERNELS / kernels.count - 1, "%u (target %d)", kernels.count,
            MOST_KERNELS);
    add_row(speed, &speed->quality, "worst n", 1.15 / worst - 1,
            "%.2f of the best (target 1.15; %d of %d counts miss) at %s", worst, missed, searched,
            worst_text);
}
