/* Each shape by Heddle's own choice and by cuBLASLt's best, as Markdown tables. */
#include "cli/command.h"
#include "runtime/context.h"
#include "support/integers.h"
#include "support/parallel.h"
#include "tests/bench/cublaslt/duel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS = 64, RANKED = 240, TRIAL_ROUNDS = 5 };

/* Results that differ more are wrong; times that differ less are level. */
static const double most_difference = 0.01, level_ratio = 0.97;

/* Heddle's kernels for one problem. The one that it selects comes first. */
typedef struct {
    HeddleContext *context;
    const HeddleGemm *gemm;
    HeddleConfig configs[MAX_KERNELS];
    HeddleKernel *kernels[MAX_KERNELS];
    int count;
} Field;

typedef struct {
    const Shape *shape;
    double ratio, first_ratio; /* cuBLASLt's best and first over Heddle; 0 if Heddle failed */
    const char *lines;
} Result;

typedef Vec(Result) Results;

static void prepare_one(void *fields, size_t number) {
    Field *field = (Field *)fields + number / MAX_KERNELS;
    int i = (int)(number % MAX_KERNELS);
    if (i < field->count &&
        heddle_prepare(field->context, field->gemm, &field->configs[i], &field->kernels[i]))
        note("%s", heddle_error_message());
}

static void choose_field(Arena *arena, const CompareOptions *options, const char *kernels,
                         Field *field) {
    Problem problem;
    require(arena, problem_from_gemm(field->gemm, &problem));
    for (int i = 0; i < MAX_KERNELS; i++)
        field->configs[i] = (HeddleConfig)HEDDLE_CONFIG_INIT;
    field->count = 1;
    for (int i = 0; i < options->kernel_names.count && field->count < MAX_KERNELS; i++)
        require(arena, heddle_config_from_name(options->kernel_names.at[i],
                                               &field->configs[field->count++]));
    char *rest, *name = strtok_r(arena_string(arena, kernels ? kernels : ""), " ", &rest);
    for (; name && field->count < MAX_KERNELS; name = strtok_r(NULL, " ", &rest))
        require(arena, heddle_config_from_name(name, &field->configs[field->count++]));
    /* The best few, and then ever more sparsely, so that a fit also sees what the model dislikes.
     */
    HeddleConfig ranked[RANKED];
    int wanted = MIN(options->candidates, MAX_KERNELS - field->count);
    int found =
        wanted ? (int)plan_candidates(&problem, &field->context->machine, ranked, RANKED) : 0;
    wanted = MIN(wanted, found - 1);
    for (int i = 1; i <= wanted; i++)
        field->configs[field->count++] =
            ranked[i + (int)((found - 1 - wanted) * pow((double)i / wanted, 3))];
}

static HeddleStatus launch_prepared(Duel *duel, void *kernel, const HeddleOperands *operands) {
    return heddle_launch(kernel, operands, duel->stream);
}

/* The winner is timed again afterwards, so that its luck here does not count. */
static Contender fastest(Duel *duel, const HeddleGemm *gemm, const Contender *choices, int count,
                         int rounds) {
    double times[RIVAL_CHOICES];
    duel_time(duel, gemm, choices, count, MIN(rounds, TRIAL_ROUNDS), times);
    int best = 0;
    for (int i = 1; i < count; i++)
        best = times[i] < times[best] ? i : best;
    return choices[best];
}

static Result race(Duel *duel, const Shape *shape, const Field *field, Contender first,
                   Contender best, int rounds) {
    enum { FIRST, BEST, OURS };
    const HeddleGemm *gemm = &shape->gemm;
    Contender contenders[OURS + MAX_KERNELS] = {first, best};
    int count = OURS;
    for (int i = 0; i < field->count; i++)
        if (field->kernels[i])
            contenders[count++] = (Contender){launch_prepared, field->kernels[i]};
    double times[COUNT_OF(contenders)];
    duel_time(duel, gemm, contenders, count, rounds, times);
    Result result = {shape, times[BEST] / times[OURS], times[FIRST] / times[OURS]};
    Text lines = {.arena = &duel->arena};
    for (int i = OURS; i < count; i++) {
        const HeddleKernel *kernel = contenders[i].prepared;
        char name[HEDDLE_MAX_NAME];
        require(&duel->arena, heddle_config_name(&kernel->selection.plan.config, name));
        double difference = duel_difference(duel, gemm, contenders[i], first);
        bool is_right = difference < most_difference;
        if (!is_right)
            result.ratio = result.first_ratio = 0;
        text_printf(&lines, "| %s | %s | %.3f | %.2f | %.2f | %.2f | %.0f | %.0e%s | %s |\n",
                    i == OURS ? shape->name : "",
                    i == OURS ? shape_describe(&duel->arena, gemm) : "", times[BEST] / times[i],
                    times[i], times[BEST], times[FIRST],
                    2e-6 * gemm->m * gemm->n * gemm->k * gemm->batch / times[i], difference,
                    is_right ? "" : " **WRONG**", name);
    }
    result.lines = text_string(&lines);
    return result;
}

static void compare(Duel *duel, const Shape *shape, const Field *field,
                    const CompareOptions *options, Results *results) {
    const char *problem = shape_describe(&duel->arena, &shape->gemm);
    Contender choices[RIVAL_CHOICES];
    int choice_count = rival_prepare(duel, &shape->gemm, choices);
    if (!choice_count) {
        printf("Left out, since cuBLASLt has no kernel for it: %s\n", problem);
        return;
    }
    Result result = {shape, .lines = arena_printf(&duel->arena, "| %s | %s | **FAILED** |\n",
                                                  shape->name, problem)};
    if (field->kernels[0])
        result = race(duel, shape, field, choices[0],
                      fastest(duel, &shape->gemm, choices, choice_count, options->rounds),
                      options->rounds);
    note("%.3f  %s", result.ratio, problem);
    vec_push(&duel->arena, *results, result);
}

static int worst_first(const void *left, const void *right) {
    double a = ((const Result *)left)->ratio, b = ((const Result *)right)->ratio;
    return (a > b) - (a < b);
}

/* Of the results with this name, or of all. They are in order. */
static void print_summary(const Results *results, const char *title, const char *name) {
    double log_sum = 0, first_log_sum = 0, worst = 0;
    int count = 0, losses = 0;
    VEC_EACH (result, *results) {
        if (name && strcmp(result->shape->name, name) != 0)
            continue;
        worst = count++ ? worst : result->ratio;
        log_sum += log(result->ratio);
        first_log_sum += log(result->first_ratio);
        losses += result->ratio < level_ratio;
    }
    if (count)
        printf("- %s: geometric mean %.3f of %d, worst %.2f, %d below %g; beside cuBLASLt's first "
               "choice %.3f\n",
               title, exp(log_sum / count), count, worst, losses, level_ratio,
               exp(first_log_sum / count));
}

static void print_group(Results *results, const char *group) {
    static const char *const kinds[] = {"dgrad", "wgrad", "wgrad_accumulated"};
    qsort(results->at, results->count, sizeof(Result), worst_first);
    printf("\n| Case | Problem | Ratio | Heddle µs | cuBLASLt's best | Its first | TFLOP/s | "
           "Difference | Kernel |\n|---|---|--:|--:|--:|--:|--:|--:|---|\n");
    VEC_EACH (result, *results)
        printf("%s", result->lines);
    printf("\n");
    print_summary(results, group, NULL);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        print_summary(results, kinds[i], kinds[i]);
    (void)fflush(stdout);
}

bool compare_shapes(Duel *duel, const Shapes *shapes, const CompareOptions *options) {
    Results results = {0};
    bool all_right = true;
    Field *fields = arena_new(&duel->arena, Field, shapes->count);
    for (uint32_t i = 0; i < shapes->count; i++) {
        fields[i] = (Field){duel->context, .gemm = &shapes->at[i].gemm};
        choose_field(&duel->arena, options, shapes->at[i].kernels, &fields[i]);
    }
    parallel_for((size_t)shapes->count * MAX_KERNELS, prepare_one, fields);
    VEC_EACH (shape, *shapes) {
        Field *field = &fields[shape - shapes->at];
        compare(duel, shape, field, options, &results);
        for (int i = 0; i < field->count; i++)
            heddle_release(field->kernels[i]);
        bool ends_group =
            shape + 1 == shapes->at + shapes->count || strcmp(shape[1].group, shape->group) != 0;
        if (!ends_group || !results.count)
            continue;
        print_group(&results, shape->group);
        all_right &= results.at[0].ratio > 0;
        results.count = 0;
    }
    return all_right;
}
