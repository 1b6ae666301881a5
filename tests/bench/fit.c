/* Fits Hopper's cost model to the tables of `bench-cublaslt --candidates N`, and prints the list
 * for gemm/plan/sm90a/cost.h. Every fourth shape is held out, to judge the fit. It needs no GPU. */
#include "gemm/plan/sm90a/cost.h"
#include "gemm/plan/sm90a/planner.h"
#include "support/file.h"
#include "support/types.h"
#include "tests/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    CYCLES_PER_MICROSECOND = 1755,
    HELD_OUT_EVERY = 4,
    COST_COUNT = sizeof(Sm90aCosts) / sizeof(double)
};

typedef struct {
    HeddleConfig config;
    Footprint footprint;
    WorkSplit split;
    double cycles;
} Timing;

typedef struct {
    Problem problem;
    Planner planner;
    Vec(Timing) timings;
    double best; /* of their cycles */
} TimedShape;

typedef struct {
    Arena arena;
    char **paths;
    Machine machine;
    Vec(TimedShape *) shapes;
} Fit;

typedef union {
    Sm90aCosts named;
    double at[COST_COUNT];
} Costs;

/* Of "1792x33536x2816 NT bf16 to f32, beta 1". */
static void add_shape(Fit *fit, char *text) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.beta = strstr(text, "beta") != NULL;
    gemm.workspace_bytes = UINT32_MAX;
    gemm.m = strtoll(text, &text, 10);
    gemm.n = strtoll(text + 1, &text, 10);
    gemm.k = strtoll(text + 1, &text, 10);
    char layout[3], operands[8], result[8];
    if (sscanf(text, " %2[NT] %7s to %7[a-z0-9]", layout, operands, result) != 3)
        arena_fail(&fit->arena, HEDDLE_INVALID, "a problem ends in '%s'", text);
    gemm.trans_a = layout[0] == 'T', gemm.trans_b = layout[1] == 'T';
    (void)type_from_name(operands, &gemm.type_a);
    (void)type_from_name(result, &gemm.type_d);
    TimedShape *shape = arena_new(&fit->arena, TimedShape, 1);
    shape->best = INFINITY;
    require(&fit->arena, problem_from_gemm(&gemm, &shape->problem));
    require(&fit->arena, planner_start(&shape->planner, &shape->problem, &fit->machine));
    vec_push(&fit->arena, fit->shapes, shape);
}

static void add_row(Fit *fit, char *line) {
    enum { PROBLEM = 2, MICROSECONDS = 4, KERNEL = 9, CELLS };
    char *cells[CELLS], name[HEDDLE_MAX_NAME];
    for (int i = 0; i < CELLS; i++)
        cells[i] = strsep(&line, "|");
    Timing timing = {HEDDLE_CONFIG_INIT};
    if (!cells[KERNEL] || sscanf(cells[KERNEL], "%127s", name) != 1 ||
        heddle_config_from_name(name, &timing.config) != HEDDLE_OK)
        return;
    if (strchr(cells[PROBLEM], 'x') || !fit->shapes.count)
        add_shape(fit, cells[PROBLEM]);
    TimedShape *shape = fit->shapes.at[fit->shapes.count - 1];
    if (!sm90a_fits(&shape->planner, &timing.config, true, &timing.footprint))
        arena_escape(&fit->arena, HEDDLE_UNSUPPORTED);
    timing.split = split_work(&shape->planner, &timing.config);
    timing.cycles = CYCLES_PER_MICROSECOND * strtod(cells[MICROSECONDS], NULL);
    shape->best = fmin(shape->best, timing.cycles);
    vec_push(&fit->arena, shape->timings, timing);
}

typedef struct {
    double loss;
    double regret, worst; /* the chosen kernel's time over the best's: the mean, and the most */
} Score;

/* What matters is the time of the kernel that the model chooses. To make that smooth, each kernel
 * is chosen with odds that fall with its prediction. The errors keep the constants meaningful. */
static void score_shape(const Sm90aCosts *costs, const TimedShape *shape, Score *score) {
    const double sharpness = 50, error_weight = 0.3;
    double odds = 0, expected = 0, errors = 0, least = INFINITY, chosen = 0;
    VEC_EACH (timing, shape->timings) {
        double predicted = log(sm90a_cycles_with(costs, &shape->planner, &timing->config,
                                                 &timing->footprint, &timing->split) /
                               shape->best);
        double regret = log(timing->cycles / shape->best),
               chance = exp(-sharpness * fmin(predicted, 10));
        odds += chance;
        expected += chance * regret;
        errors += fabs(predicted - regret);
        chosen = predicted < least ? regret : chosen;
        least = fmin(least, predicted);
    }
    score->loss += expected / odds + error_weight * errors / shape->timings.count;
    score->regret += chosen;
    score->worst = fmax(score->worst, chosen);
}

static Score score_of(const Fit *fit, const Costs *costs, bool held_out) {
    Score score = {0};
    int count = 0;
    for (uint32_t i = 0; i < fit->shapes.count; i++)
        if ((i % HELD_OUT_EVERY == 0) == held_out) {
            score_shape(&costs->named, fit->shapes.at[i], &score);
            count++;
        }
    return (Score){score.loss / count, exp(score.regret / count), exp(score.worst)};
}

static void report(const Fit *fit, const char *title, const Costs *costs) {
    Score fitted = score_of(fit, costs, false), held = score_of(fit, costs, true);
    printf("%s, the choice takes %.3f of the best time (at worst %.2f); held out, %.3f (%.2f).\n",
           title, fitted.regret, fitted.worst, held.regret, held.worst);
}

/* One constant at a time, by ever smaller ratios. A step must gain enough to be more than noise. */
static void descend(const Fit *fit, Costs *costs) {
    const double least_gain = 1e-5;
    double loss = score_of(fit, costs, false).loss;
    for (int halvings = 0; halvings < 6; halvings++)
        for (bool moved = true; moved;) {
            moved = false;
            for (int i = 0; i < 2 * COST_COUNT; i++) {
                Costs tried = *costs;
                tried.at[i / 2] *= exp(ldexp(i % 2 ? -0.5 : 0.5, -halvings));
                double tried_loss = score_of(fit, &tried, false).loss;
                if (tried_loss < loss - least_gain)
                    *costs = tried, loss = tried_loss, moved = true;
            }
        }
}

static void run(void *context) {
    Fit *fit = context;
    for (char **path = fit->paths; *path; path++) {
        size_t size;
        char *text = arena_string(&fit->arena, file_read(&fit->arena, *path, 1 << 26, &size));
        for (char *line; (line = strsep(&text, "\n"));)
            add_row(fit, line);
    }
    if (fit->shapes.count < HELD_OUT_EVERY)
        arena_fail(&fit->arena, HEDDLE_INVALID, "usage: bench-fit TABLE...");
    Costs costs = {sm90a_costs};
    report(fit, "As it is", &costs);
    descend(fit, &costs);
    report(fit, "Fitted", &costs);
#define X(name, value, meaning) \
    printf("    X(%s, %.3g, \"%s\") \\\n", #name, costs.named.name, meaning);
    SM90A_COSTS(X)
#undef X
}

int main(int argc, char **argv) {
    (void)argc;
    Fit fit = {.paths = argv + 1, .machine = {&target_sm90a, target_sm90a.cu_count}};
    return run_benchmark(&fit.arena, run, &fit);
}
