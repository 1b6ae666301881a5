/* Heddle's speed targets: kernel quality by the cycle model, and compile time by the clock. */
#include "tests/bench/speed.h"

#include "cli/options.h"
#include "support/integers.h"

#include <math.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const struct {
    const char *name;
    void (*run)(Speed *speed);
    bool needs_triton;
} sections[] = {
    {"compile", time_compiler, true},       {"loops", time_main_loops, false},
    {"tiles", time_untuned_tiles, false},   {"triton", time_against_triton, false},
    {"aiter", time_against_aiter, false},   {"shapes", time_shapes, false},
    {"ragged", time_ragged_sizes, false},   {"sweep", time_token_sweep, false},
    {"models", time_model_shapes, false},   {"choices", time_choices, false},
    {"workspace", time_workspaces, false},  {"measured", time_against_measured, false},
    {"invariance", time_invariance, false}, {"kernels", count_layer_kernels, false},
    {"timings", print_timings, false}, /* last, and only if asked for */
};

static const Option options[] = {
    {"only", 0, "TEXT", set_string, offsetof(Speed, only), "cases whose name contains this"},
    {"shapes", 0, "FILE", set_string, offsetof(Speed, shapes), "the CSV file of shapes"},
    {"triton", 0, "FOLDER", set_string, offsetof(Speed, triton_folder),
     "the Triton peer's output; by default the peer is run"},
    {"triton-script", 0, "FILE", set_string, offsetof(Speed, triton_script), "the Triton peer"},
    {"triton-tiles", 0, "FOLDER", set_string, offsetof(Speed, triton_tiles),
     "what triton_tiles.py wrote"},
    {"aiter", 0, "FOLDER", set_string, offsetof(Speed, aiter_folder), "AITER's hsa/gfx950"},
    {"experts", 0, NULL, set_flag, offsetof(Speed, experts),
     "draw the grouped GEMMs of expert layers, for timings"},
    {"quantised", 0, NULL, set_flag, offsetof(Speed, quantised),
     "draw layers with block fp8 or narrow weights"},
    {"candidates", 0, "N", set_count, offsetof(Speed, candidates),
     "search only the N configurations that Heddle ranks first (default: all)"},
    {"quick", 0, NULL, set_flag, offsetof(Speed, quick),
     "take fewer token counts and measured times"},
    {"measured", 0, "FILE", set_string, offsetof(Speed, measured), "one of AITER's tuned tables"},
    {"seed", 0, "N", set_size, offsetof(Speed, seed), "of random problems (default: the time)"},
    {"count", 0, "N", set_count, offsetof(Speed, count), "of random problems (default: 100)"},
    {"verbose", 0, NULL, set_flag, offsetof(Speed, verbose), "print each ratio of a mean"},
    {0},
};

typedef struct {
    Speed speed;
    int argc;
    char **argv;
} Program;

bool is_wanted(const Speed *speed, const char *name) {
    return !speed->only || strstr(name, speed->only);
}

void add_row(Speed *speed, Table *table, const char *name, double margin, const char *format, ...) {
    char result[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(result, sizeof result, format, arguments);
    va_end(arguments);
    vec_push(&speed->arena, *table,
             (Row){margin, speed->section, name, arena_string(&speed->arena, result)});
}

void add_failure(Speed *speed, Table *table, const char *name) {
    add_row(speed, table, name, -INFINITY, "%s", heddle_error_message());
}

void add_ratio(const Speed *speed, Ratios *ratios, double ratio, const char *description) {
    if (speed->verbose)
        (void)fprintf(stderr, "%.3f %s\n", ratio, description);
    ratios->log_sum += log(ratio);
    ratios->count++;
    if (ratio > ratios->worst) {
        ratios->worst = ratio;
        ratios->worst_case = description;
    }
}

void add_ratio_rows(Speed *speed, const Ratios *ratios, const char *name, double mean_target,
                    double worst_target) {
    if (!ratios->count)
        return;
    double mean = exp(ratios->log_sum / ratios->count);
    if (mean_target > 0)
        add_row(speed, &speed->quality, name, mean_target / mean - 1,
                "%.3f (target %.2f) in the geometric mean of %d", mean, mean_target, ratios->count);
    if (worst_target > 0)
        add_row(speed, &speed->quality, name, worst_target / ratios->worst - 1,
                "%.3f (target %.2f) at worst: %s", ratios->worst, worst_target, ratios->worst_case);
}

HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k, const char *layout, HeddleType operands,
                   HeddleType result, HeddleScale scale) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m;
    gemm.n = n;
    gemm.k = k;
    gemm.trans_a = layout[0] == 'T';
    gemm.trans_b = layout[1] == 'T';
    gemm.type_a = gemm.type_b = operands;
    gemm.type_d = result;
    gemm.scale_a = gemm.scale_b = scale;
    gemm.workspace_bytes = 128 << 20;
    return gemm;
}

HeddleGemm gemm_of_triton(const TritonCase *peer, int64_t m, int64_t n, int64_t k) {
    return gemm_of(n, m, k, peer->k_major ? "TN" : "NT", peer->operand, peer->result,
                   peer->block_scaled ? HEDDLE_SCALE_BLOCK : HEDDLE_SCALE_NONE);
}

static int worst_first(const void *left, const void *right) {
    const Row *a = left;
    const Row *b = right;
    return a->margin != b->margin ? (a->margin > b->margin ? 1 : -1) : strcmp(a->name, b->name);
}

static void print_table(Table *table, const char *title) {
    if (!table->count)
        return;
    qsort(table->at, table->count, sizeof(Row), worst_first);
    printf("%s\n%-6s %7s  %-7s %-36s %s\n", title, "target", "margin", "section", "case", "result");
    uint32_t met = 0;
    VEC_EACH (row, *table) {
        met += row->margin >= 0;
        printf("%-6s %+6.1f%%  %-7s %-36s %s\n", row->margin >= 0 ? "met" : "MISSED",
               100 * row->margin, row->section, row->name, row->result);
    }
    printf("%u of %u met\n\n", met, table->count);
}

/* Its output stays in the build folder, beside this program. */
static void run_triton(Speed *speed, const char *program) {
    Arena *arena = &speed->arena;
    char *folder = arena_printf(arena, "%s-triton", program);
    char *words[] = {arena_string(arena, "python3"), arena_string(arena, speed->triton_script),
                     folder, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    pid_t child;
    int status = posix_spawnp(&child, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (status != 0 || waitpid(child, &status, 0) < 0 || status != 0)
        arena_fail(arena, HEDDLE_IO_ERROR, "%s failed", speed->triton_script);
    speed->triton_folder = folder;
}

static void find_triton(Speed *speed, const char *program) {
    if (!speed->triton_folder && access(speed->triton_script, R_OK) == 0)
        run_triton(speed, program);
    if (speed->triton_folder && !speed->triton.count)
        speed->triton = read_triton_cases(&speed->arena, speed->triton_folder);
    if (!speed->triton_folder)
        (void)fprintf(stderr, "%s: skipped, for want of --triton or --triton-script\n",
                      speed->section);
}

/* One bit for each section. */
static uint32_t read_command_line(Program *program) {
    const char *names[COUNT_OF(sections) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        names[i] = sections[i].name;
    OptionGroup groups[] = {{"Options", options, &program->speed}, {0}};
    Words words = {0};
    HeddleStatus status = options_parse(groups, program->argc, program->argv, &words);
    uint32_t chosen = 0;
    for (int i = 0, position = 0; i < words.count && status == HEDDLE_OK; i++) {
        status = parse_choice(words.at[i], names, &position);
        chosen |= 1U << position;
    }
    if (status != HEDDLE_OK) {
        printf("Usage: bench-speed [SECTION...] [OPTION...]\n\nSections:");
        for (const char **name = names; *name; name++)
            printf(" %s", *name);
        printf("\n");
        options_print_help(groups);
    }
    require(&program->speed.arena, status);
    return chosen ?: (1U << (COUNT_OF(sections) - 1)) - 1;
}

static void run_sections(void *context) {
    Program *program = context;
    Speed *speed = &program->speed;
    uint32_t chosen = read_command_line(program);
    require(&speed->arena, target_find("gfx950", &speed->machine.target));
    speed->machine.cu_count = speed->machine.target->cu_count;
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        if (!(chosen >> i & 1))
            continue;
        speed->section = sections[i].name;
        if (sections[i].needs_triton)
            find_triton(speed, program->argv[0]);
        sections[i].run(speed);
    }
    print_table(&speed->quality,
                arena_printf(&speed->arena, "Kernel quality: modelled, not measured; seed %ld",
                             speed->seed));
    print_table(&speed->compile, "Compile time: CPU time measured on this machine");
}

int main(int argc, char **argv) {
    Program program = {.speed = {.seed = time(NULL),
                                 .count = 100,
                                 .shapes = "../shared/data/shapes.csv",
                                 .triton_script = "../shared/peers/triton_gemm.py"},
                       .argc = argc,
                       .argv = argv};
    return run_benchmark(&program.speed.arena, run_sections, &program);
}
