/* A layer served at every token count: few kernels must do, each near the best for its count. */
#include "tests/bench/speed_measure.h"

#include <string.h>

enum { SIZE = 4096, MOST_TOKENS = 8192, MOST_KERNELS = 24 };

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

static Plan plan_of(Speed *speed, const HeddleGemm *gemm, const HeddleConfig *config) {
    Problem problem;
    Plan plan;
    require(&speed->arena, problem_from_gemm(gemm, &problem));
    require(&speed->arena, plan_gemm(&problem, &speed->machine,
                                     config ?: &(HeddleConfig)HEDDLE_CONFIG_INIT, &plan));
    return plan;
}

/* Also adds what sharing them costs some counts, as the cost model predicts it. */
static uint32_t count_kernels(Speed *speed, Random *random, const char *text, Ratios *costs) {
    enum { COMPARED = 20 };
    HeddleGemm gemm = gemm_of_options(&speed->arena, text);
    Kernels kernels = {0};
    for (gemm.n = 1; gemm.n <= MOST_TOKENS; gemm.n += gemm.n < 16 ? 1 : 16) {
        Plan plan = plan_of(speed, &gemm, NULL);
        add_kernels(speed, &kernels, &plan);
    }
    for (int i = 0; i < COMPARED; i++) {
        Problem problem;
        HeddleConfig best;
        gemm.n = draw_size(random, 1, MOST_TOKENS, 1);
        require(&speed->arena, problem_from_gemm(&gemm, &problem));
        plan_candidates(&problem, &speed->machine, &best, 1);
        Plan plan = plan_of(speed, &gemm, NULL);
        add_ratio(speed, costs, plan.cycles / plan_of(speed, &gemm, &best).cycles,
                  arena_printf(&speed->arena, "%s -n %ld: %s; best %s", text, gemm.n,
                               describe_config(speed, &plan.config),
                               describe_config(speed, &best)));
    }
    return kernels.count;
}

void count_layer_kernels(Speed *speed) {
    Random random = {(uint64_t)speed->seed};
    Ratios counts = {0}, costs = {0};
    for (int i = 0; i < speed->count; i++) {
        const char *text = draw_layer(speed, &random);
        add_ratio(speed, &counts, count_kernels(speed, &random, text, &costs), text);
    }
    add_ratio_rows(speed, &counts, "kernels for n = 1 to 8192", 0, MOST_KERNELS);
    add_ratio_rows(speed, &costs, "predicted over the best for n", 1.02, 1.10);
}

/* Every tile is a multiple of 16 wide, so the counts up to the next multiple have the same tiles;
 * the last of them has the most to load and store. Small counts are tried more closely. */
static bool is_searched(const Speed *speed, int64_t tokens) {
    if (speed->quick)
        return tokens == 1 || tokens % (tokens < 256 ? 32 : tokens < 1024 ? 192 : 608) == 0;
    return tokens % 16 == 0 || (tokens < 512 && tokens % 16 == 1);
}

void time_token_sweep(Speed *speed) {
    Ratios ratios = {0};
    for (int64_t tokens = 1; tokens <= SIZE; tokens++) {
        HeddleGemm gemm = layer(tokens);
        Measure ours;
        const char *name = arena_printf(&speed->arena, "n = %ld", tokens);
        if (!is_searched(speed, tokens) || !try_case(speed, name, &gemm, NULL, &ours))
            continue;
        Measure best = best_configuration(speed, &gemm, &ours);
        add_ratio(speed, &ratios, ours.cycles / best.cycles,
                  arena_printf(&speed->arena, "%s: %s; best %s", name,
                               describe_config(speed, &ours.plan.config),
                               describe_config(speed, &best.plan.config)));
    }
    add_ratio_rows(speed, &ratios, "over the best", 1.05, 1.15);
}
