/* The sections on random problems, which nothing was fitted on if the seed is new. A problem is
 * drawn as the command's options, so that each row can be run again by hand. */
#include "emulator/timing/chip.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/random.h"
#include "tests/bench/speed_measure.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define MX(type, mode) "-r " type " --d_type bf16_r --scaleA " mode " --scaleB " mode
#define PICK(random, array) (array)[random_between(random, 0, COUNT_OF(array) - 1)]

static const char *problem_text(Speed *speed, const int64_t size[3], const char *layout,
                                const char *rest) {
    return arena_printf(&speed->arena,
                        "-m %" PRId64 " -n %" PRId64 " -k %" PRId64 " --transA %c --transB %c %s",
                        size[0], size[1], size[2], layout[0], layout[1], rest);
}

static const char *draw_quantised_types(Speed *speed, Random *random, int64_t tokens) {
    static const char *const weights[] = {"i4_r --scaleA-block 1x128",
                                          "i4_r --scaleA-block 1x32",
                                          "i4_r --scaleA-block 1x128 --zero-points",
                                          "f4_r --scaleA 3",
                                          "f4_r --scaleA 3",
                                          "f8_r --scaleA 2"};
    if (random_between(random, 0, 1))
        return arena_printf(&speed->arena, "-r bf16_r --a_type %s", PICK(random, weights));
    return arena_printf(&speed->arena,
                        "-r f8_r --d_type bf16_r --scaleA-block %s --scaleB-block 1x128 "
                        "--scaleB-strides 1,%" PRId64,
                        random_between(random, 0, 5) ? "128x128" : "1x128", tokens);
}

const char *draw_layer(Speed *speed, Random *random) {
    static const char *const types[] = {"-r bf16_r", "-r bf16_r", "-r f8_r --d_type bf16_r",
                                        MX("f4_r", "1001")};
    int64_t size[3];
    for (int axis = 0; axis < 3; axis++)
        size[axis] = axis == 1 ? draw_size(random, 1, 8192, 1) : draw_size(random, 768, 32768, 128);
    return problem_text(speed, size, "TN",
                        speed->quantised ? draw_quantised_types(speed, random, size[1])
                                         : PICK(random, types));
}

/* Three in four are a layer that serves tokens, and the rest its gradients. */
static const char *draw_model_problem(Speed *speed, Random *random) {
    int64_t kind = random_between(random, 0, 7);
    if (kind > 1)
        return draw_layer(speed, random);
    int64_t outputs = draw_size(random, 768, 32768, 128);
    int64_t inputs = draw_size(random, 768, 32768, 128), tokens = draw_size(random, 512, 8192, 256);
    return kind ? problem_text(speed, (int64_t[]){inputs, tokens, outputs}, "NN", "-r bf16_r")
                : problem_text(speed, (int64_t[]){inputs, outputs, tokens}, "NT",
                               "-r bf16_r --d_type f32_r");
}

static const char *draw_any_problem(Speed *speed, Random *random) {
    static const struct {
        const char *options;
        int multiple, k_multiple;
    } types[] = {{"-r bf16_r", 1, 1},
                 {"-r bf16_r --bias_vector --activation_type gelu", 1, 1},
                 {"-r bf16_r --d_type f32_r --beta 1", 1, 1},
                 {"-r f16_r", 1, 1},
                 {"-r f32_r", 1, 1},
                 {"-r f32_r --compute_type xf32_r", 1, 1},
                 {"-r f64_r", 1, 1},
                 {"-r i8_r --d_type i32_r", 1, 1},
                 {"-r f8_r --d_type bf16_r", 1, 1},
                 {MX("f8_r", "3"), 1, 32},
                 {MX("f8_r", "1001"), 1, 32},
                 {MX("f6_r", "3"), 4, 32},
                 {MX("f4_r", "3"), 2, 32},
                 {MX("f4_r", "1001"), 2, 32}};
    static const char *const layouts[] = {"TN", "NN", "NT", "TT"};
    static const int multiples[] = {1, 8, 32, 128, 128};
    const __typeof__(*types) *type = &PICK(random, types);
    int multiple = PICK(random, multiples);
    int64_t batch = random_between(random, 0, 6) ? 1 : draw_size(random, 2, 256, 1), size[3];
    double most = 20000 / cbrt((double)batch * (double)batch);
    bool is_tiny = !random_between(random, 0, 24), is_far = !random_between(random, 0, 49);
    batch = is_tiny ? draw_size(random, 256, 100000, 1) : batch;
    for (int axis = 0; axis < 3; axis++) {
        bool is_thin = is_tiny || (axis < 2 && !random_between(random, 0, 4));
        int64_t step = MAX(axis < 2 ? type->multiple : type->k_multiple, is_thin ? 1 : multiple);
        size[axis] = draw_size(random, is_thin ? 1 : 64, is_tiny ? 12 : is_thin ? 128 : most, step);
        size[axis] = MAX(size[axis], step);
    }
    const char *rest = arena_printf(&speed->arena, "%s%s", type->options,
                                    is_far && batch == 1 ? " --lda 40000000" : "");
    if (batch > 1)
        rest = arena_printf(&speed->arena, "%s --batch_count %" PRId64, rest, batch);
    return problem_text(speed, size, PICK(random, layouts), rest);
}

typedef const char *Draw(Speed *speed, Random *random);
/* Returns a ratio of which less is better, and may describe what it compared. */
typedef double Compare(Speed *speed, const Measure *ours, const char **remark);

static void compare_on_random(Speed *speed, Draw *draw, Compare *compare, const char *name,
                              double mean_target, double worst_target) {
    Random random = {(uint64_t)speed->seed};
    Ratios ratios = {0};
    for (int i = 0; i < speed->count; i++) {
        const char *text = draw(speed, &random), *remark = "";
        HeddleGemm gemm = gemm_of_options(&speed->arena, text);
        Measure ours;
        if (!try_case(speed, text, &gemm, NULL, &ours))
            continue;
        double ratio = compare(speed, &ours, &remark);
        add_ratio(speed, &ratios, ratio,
                  arena_printf(&speed->arena, "%s: %s%s", text,
                               describe_config(speed, &ours.plan.config), remark));
    }
    add_ratio_rows(speed, &ratios, name, mean_target, worst_target);
}

static double over_floor(Speed *speed, const Measure *ours, const char **remark) {
    enum { SHORTEST_KERNEL_CYCLES = 3300 };
    Bound floor = chip_floor(speed, &ours->problem);
    *remark = arena_printf(&speed->arena, "; %.0f cycles, %s", ours->cycles, floor.cause);
    return ours->cycles / (SHORTEST_KERNEL_CYCLES + floor.value);
}

void time_model_shapes(Speed *speed) {
    compare_on_random(speed, draw_model_problem, over_floor, "over the floor", 1.25, 2.5);
}

static double over_best(Speed *speed, const Measure *ours, const char **remark) {
    Measure best = best_configuration(speed, &ours->problem.gemm, ours);
    *remark = arena_printf(&speed->arena, "; best %s", describe_config(speed, &best.plan.config));
    return ours->cycles / best.cycles;
}

void time_choices(Speed *speed) {
    compare_on_random(speed, draw_any_problem, over_best, "over the best", 1.02, 1.10);
}

static double cycles_with_workspace(Speed *speed, const Measure *ours, uint64_t bytes) {
    HeddleGemm gemm = ours->problem.gemm;
    gemm.workspace_bytes = bytes;
    Measure other;
    require(&speed->arena, measure(speed, &gemm, NULL, &other));
    return other.cycles;
}

static double cost_of_offering(Speed *speed, const Measure *ours, const char **remark) {
    (void)remark;
    return MAX(ours->cycles, cycles_with_workspace(speed, ours, 32 << 20)) /
           cycles_with_workspace(speed, ours, 0);
}

static double cost_of_withholding(Speed *speed, const Measure *ours, const char **remark) {
    (void)remark;
    return cycles_with_workspace(speed, ours, 0) / ours->cycles;
}

/* Few enough tiles for the cycle model to survey them quickly. */
static const char *draw_experts(Speed *speed, Random *random) {
    static const char *const types[] = {
        "-r bf16_r", "-r f8_r --d_type bf16_r", MX("f4_r", "3"), MX("f4_r", "3"),
        "--a_type f4_r --b_type f8_r --d_type bf16_r --scaleA 3 --scaleB 3"};
    int64_t groups = draw_size(random, 8, 256, 8), role = random_between(random, 0, 2);
    int64_t wide = draw_size(random, 2048, 7168, 256), narrow = draw_size(random, 256, 2048, 128);
    int64_t size[] = {role == 2 ? 2 * narrow : wide, draw_size(random, groups, 16384, 1),
                      role == 2 ? wide : narrow};
    const char *typed = random_between(random, 0, 1) ? PICK(random, types)
                                                     : draw_quantised_types(speed, random, size[1]);
    const char *rest = arena_printf(&speed->arena, "%s --groups %" PRId64, typed, groups);
    if (role)
        rest = arena_printf(&speed->arena, "%s %s %" PRId64, rest,
                            role == 2 ? "--gate silu --gather" : "--scatter", size[1]);
    return problem_text(speed, size, "TN", rest);
}

static const char *draw_either(Speed *speed, Random *random) {
    if (speed->experts)
        return draw_experts(speed, random);
    if (speed->quantised)
        return draw_layer(speed, random);
    return (random_between(random, 0, 2) ? draw_any_problem : draw_model_problem)(speed, random);
}

void time_workspaces(Speed *speed) {
    compare_on_random(speed, draw_either, cost_of_offering, "with over without", 0, 1.03);
    compare_on_random(speed, draw_either, cost_of_withholding, "without over with", 0, 3);
}

static const char *draw_serving_problem(Speed *speed, Random *random) {
    const char *text = draw_model_problem(speed, random);
    return strstr(text, "--transA T") ? text : draw_serving_problem(speed, random);
}

static double cost_of_invariance(Speed *speed, const Measure *ours, const char **remark) {
    HeddleGemm gemm = ours->problem.gemm;
    gemm.batch_invariant = true;
    Measure fixed;
    require(&speed->arena, measure(speed, &gemm, NULL, &fixed));
    *remark =
        arena_printf(&speed->arena, "; invariant %s", describe_config(speed, &fixed.plan.config));
    return fixed.cycles / ours->cycles;
}

void time_invariance(Speed *speed) {
    compare_on_random(speed, draw_serving_problem, cost_of_invariance, "with over without", 1.15,
                      0);
}

static void print_timing(Speed *speed, const char *text, const HeddleGemm *gemm,
                         const HeddleConfig *config, bool is_first) {
    Measure timed;
    char name[HEDDLE_MAX_NAME];
    if (!try_case(speed, text, gemm, config, &timed))
        return;
    config_name(&timed.plan.config, name);
    printf("| %s | %.4f | %s |\n", is_first ? text : "", timed.cycles / (1e3 * CLOCK_GHZ), name);
}

/* Half are the cost model's favourites. The rest lie ever further down its list, so that a fit also
 * learns what it wrongly holds in low regard. */
void print_timings(Speed *speed) {
    enum { MOST_CANDIDATES = 512 };
    Random random = {(uint64_t)speed->seed};
    int wanted = speed->candidates ?: 24;
    printf("| Problem | Modelled µs | Kernel |\n|---|--:|---|\n");
    for (int i = 0; i < speed->count; i++) {
        const char *text = draw_either(speed, &random);
        HeddleGemm gemm = gemm_of_options(&speed->arena, text);
        Problem problem;
        HeddleConfig configs[MOST_CANDIDATES];
        require(&speed->arena, problem_from_gemm(&gemm, &problem));
        size_t count = plan_candidates(&problem, &speed->machine, configs, MOST_CANDIDATES);
        for (size_t taken = 0, at = 0; taken < (size_t)wanted && at < count; taken++) {
            print_timing(speed, text, &gemm, &configs[at], !taken);
            at += 1 + random_between(&random, 0, MAX(2 * (int)taken - wanted, 0));
        }
        (void)fflush(stdout);
    }
}
