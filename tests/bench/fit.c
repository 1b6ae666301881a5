/* Fits a target's cost model to tables of times, and prints the list for its cost.h. Hopper's come
 * from `bench-cublaslt --candidates N`, and gfx950's from `bench-speed timings`. Every fourth shape
 * is held out, to judge the fit. With --rows, it only lists each prediction. With --from NAME, the
 * constants before that one stay as they are. It needs no GPU. */
#include "gemm/plan/gfx950/cost.h"
#include "gemm/plan/sm90a/cost.h"
#include "selection/config_name.h"
#include "support/file.h"
#include "support/random.h"
#include "support/types.h"
#include "tests/bench/bench.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { HELD_OUT_EVERY = 4, MOST_CELLS = 16 };

typedef struct {
    HeddleConfig config;
    Footprint footprint;
    WorkSplit split;
    double cycles;
} Timing;

typedef struct {
    const char *text;
    Problem problem;
    Planner planner;
    UsualGroups usual;
    Vec(Timing) timings;
    double best; /* of their cycles */
} TimedShape;

typedef union {
    Sm90aCosts sm90a;
    Gfx950Costs gfx950;
    double at[MAX(sizeof(Sm90aCosts), sizeof(Gfx950Costs)) / sizeof(double)];
} Costs;

typedef struct {
    const char *name, *meaning;
    double value;
} Constant;

/* A table's heading for its times tells its target. */
typedef struct {
    const char *heading;
    const Target *target;
    double cycles_per_microsecond;
    double error_weight;       /* beside that of a bad choice; less where times are noisy */
    const Constant *constants; /* end with a zeroed one */
} Model;

#define X(name, value, meaning) {#name, meaning, value},
static const Model models[] = {
    {" Heddle µs ", &target_sm90a, 1755, 1, (const Constant[]){SM90A_COSTS(X){0}}},
    {" Modelled µs ", &target_gfx950, 1500, 2, (const Constant[]){GFX950_COSTS(X){0}}}};
#undef X

typedef struct {
    Arena arena;
    char **paths;
    bool lists_rows;
    const char *first_name;
    int first; /* of the constants that move */
    const Model *model;
    Machine machine;
    int problem_cell, time_cell, kernel_cell;
    Vec(TimedShape *) shapes;
} Fit;

static double predict(const Costs *costs, const TimedShape *shape, const Timing *timing) {
    const Planner *planner = &shape->planner;
    return planner->target == &target_sm90a
               ? sm90a_cycles_with(&costs->sm90a, planner, &timing->config, &timing->footprint,
                                   &timing->split)
               : gfx950_cycles_with(&costs->gfx950, planner, &timing->config, &timing->footprint,
                                    &timing->split);
}

/* Of "1792x33536x2816 NT bf16 to f32, beta 1". */
static HeddleGemm described_gemm(Fit *fit, char *text) {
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
    return gemm;
}

static void add_shape(Fit *fit, char *text) {
    HeddleGemm gemm =
        strstr(text, " -m ") ? gemm_of_options(&fit->arena, text) : described_gemm(fit, text);
    TimedShape *shape = arena_new(&fit->arena, TimedShape, 1);
    shape->text = text;
    shape->best = INFINITY;
    require(&fit->arena, problem_from_gemm(&gemm, &shape->problem));
    require(&fit->arena, planner_start(&shape->planner, &shape->problem, &fit->machine));
    shape->planner = *assume_usual_groups(&shape->planner, &shape->usual);
    vec_push(&fit->arena, fit->shapes, shape);
}

static void read_heading(Fit *fit, const char *cell, int position) {
    if (strcmp(cell, " Problem ") == 0)
        fit->problem_cell = position;
    if (strcmp(cell, " Kernel ") == 0)
        fit->kernel_cell = position;
    for (const Model *model = models; model < models + COUNT_OF(models); model++)
        if (strcmp(cell, model->heading) == 0) {
            if (fit->model && fit->model != model)
                arena_fail(&fit->arena, HEDDLE_INVALID, "the tables are of two targets");
            fit->model = model;
            fit->machine = (Machine){model->target, model->target->cu_count};
            fit->time_cell = position;
        }
}

/* A row that names no problem is of the one before. */
static void add_row(Fit *fit, char *line) {
    char *cells[MOST_CELLS] = {0}, name[HEDDLE_MAX_NAME];
    for (int i = 0; i < MOST_CELLS && line; i++)
        read_heading(fit, cells[i] = strsep(&line, "|"), i);
    Timing timing = {HEDDLE_CONFIG_INIT};
    if (!fit->model || !cells[fit->kernel_cell] ||
        sscanf(cells[fit->kernel_cell], "%127s", name) != 1 ||
        heddle_config_from_name(name, &timing.config) != HEDDLE_OK)
        return;
    if (strpbrk(cells[fit->problem_cell], "x-") || !fit->shapes.count)
        add_shape(fit, cells[fit->problem_cell]);
    TimedShape *shape = fit->shapes.at[fit->shapes.count - 1];
    if (!shape->planner.hooks->fits(&shape->planner, &timing.config, true, &timing.footprint))
        arena_escape(&fit->arena, HEDDLE_UNSUPPORTED);
    timing.split = split_work(&shape->planner, &timing.config);
    timing.cycles = fit->model->cycles_per_microsecond * strtod(cells[fit->time_cell], NULL);
    shape->best = fmin(shape->best, timing.cycles);
    vec_push(&fit->arena, shape->timings, timing);
}

typedef struct {
    double loss;
    double regret, worst; /* the chosen kernel's time over the best's: the mean, and the most */
} Score;

/* What matters is the time of the kernel that the model chooses. To make that smooth, each kernel
 * is chosen with odds that fall with its prediction. The errors keep the constants meaningful. */
static void score_shape(const Model *model, const Costs *costs, const TimedShape *shape,
                        Score *score) {
    const double sharpness = 50;
    double odds = 0, expected = 0, errors = 0, least = INFINITY, chosen = 0;
    VEC_EACH (timing, shape->timings) {
        double predicted = log(predict(costs, shape, timing) / shape->best);
        double regret = log(timing->cycles / shape->best),
               chance = exp(-sharpness * fmin(predicted, 10));
        odds += chance;
        expected += chance * regret;
        errors += fabs(predicted - regret);
        chosen = predicted < least ? regret : chosen;
        least = fmin(least, predicted);
    }
    score->loss += expected / odds + model->error_weight * errors / shape->timings.count;
    score->regret += chosen;
    score->worst = fmax(score->worst, chosen);
}

static Score score_of(const Fit *fit, const Costs *costs, bool held_out) {
    Score score = {0};
    int count = 0;
    for (uint32_t i = 0; i < fit->shapes.count; i++)
        if ((i % HELD_OUT_EVERY == 0) == held_out) {
            score_shape(fit->model, costs, fit->shapes.at[i], &score);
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
            for (int i = 2 * fit->first; fit->model->constants[i / 2].name; i++) {
                Costs tried = *costs;
                tried.at[i / 2] *= exp(ldexp(i % 2 ? -0.5 : 0.5, -halvings));
                double tried_loss = score_of(fit, &tried, false).loss;
                if (tried_loss < loss - least_gain)
                    *costs = tried, loss = tried_loss, moved = true;
            }
        }
}

/* Constants that can stand in for each other hold a descent up, unless they move together. */
static void wander(const Fit *fit, Costs *costs) {
    enum { TRIES = 6000, AT_ONCE = 3 };
    const double least_gain = 1e-6;
    int count = 0;
    while (fit->model->constants[count].name)
        count++;
    Random random = {1};
    double loss = score_of(fit, costs, false).loss;
    for (int i = 0; i < TRIES; i++) {
        Costs tried = *costs;
        for (int moved = 0; moved < AT_ONCE; moved++)
            tried.at[random_between(&random, fit->first, count - 1)] *=
                exp(ldexp(random_fraction(&random) - 0.5, -(int)random_between(&random, 0, 3)));
        double tried_loss = score_of(fit, &tried, false).loss;
        if (tried_loss < loss - least_gain)
            *costs = tried, loss = tried_loss;
    }
}

static void list_rows(const Fit *fit, const Costs *costs) {
    char name[HEDDLE_MAX_NAME];
    VEC_EACH (shape, fit->shapes)
        VEC_EACH (timing, (*shape)->timings) {
            config_name(&timing->config, name);
            printf("|%s| %s | %.0f | %.0f |\n", (*shape)->text, name, timing->cycles,
                   predict(costs, *shape, timing));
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
        arena_fail(&fit->arena, HEDDLE_INVALID, "usage: bench-fit [--rows | --from NAME] TABLE...");
    const Constant *constants = fit->model->constants;
    Costs costs = {0};
    for (int i = 0; constants[i].name; i++)
        costs.at[i] = constants[i].value;
    if (fit->lists_rows) {
        list_rows(fit, &costs);
        return;
    }
    while (fit->first_name && strcmp(constants[fit->first].name, fit->first_name) != 0)
        if (!constants[++fit->first].name)
            arena_fail(&fit->arena, HEDDLE_INVALID, "there is no constant %s", fit->first_name);
    report(fit, "As it is", &costs);
    descend(fit, &costs);
    wander(fit, &costs);
    report(fit, "Fitted", &costs);
    for (int i = 0; constants[i].name; i++)
        printf("    X(%s, %.3g, \"%s\") \\\n", constants[i].name, costs.at[i],
               constants[i].meaning);
}

int main(int argc, char **argv) {
    bool lists_rows = argc > 1 && strcmp(argv[1], "--rows") == 0;
    Fit fit = {.paths = argv + 1 + lists_rows, .lists_rows = lists_rows};
    if (argc > 2 && strcmp(argv[1], "--from") == 0)
        fit.first_name = argv[2], fit.paths = argv + 3;
    return run_benchmark(&fit.arena, run, &fit);
}
