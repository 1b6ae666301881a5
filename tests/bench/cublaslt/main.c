/* Times Heddle against cuBLASLt on an NVIDIA GPU. Exits with 1 if Heddle fails or is wrong. */
#include "cli/command.h"
#include "runtime/context.h"
#include "support/integers.h"
#include "tests/bench/cublaslt/duel.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
    Duel duel;
    CompareOptions compare;
    int64_t seed;
    int32_t count;
    const char *shapes, *triton;
    Words only;
    bool features, chained, overheads, list, failed, fast_accumulation, batch_invariant;
} Program;

static bool is_wanted(Program *program, const Shape *shape) {
    Arena *arena = &program->duel.arena;
    const char *text = arena_printf(arena, "%s %s %s", shape->group, shape->name,
                                    shape_describe(arena, &shape->gemm));
    for (int i = 0; i < program->only.count; i++)
        if (strstr(text, program->only.at[i]))
            return true;
    return program->only.count == 0;
}

static Shapes wanted_shapes(Program *program) {
    Arena *arena = &program->duel.arena;
    Shapes all = {0}, wanted = {0};
    if (program->shapes) {
        shapes_read(arena, program->shapes, &all);
    } else if (program->features) {
        shapes_of_features(arena, &all);
    } else {
        printf("Shapes from --seed %" PRId64 ".\n", program->seed);
        shapes_draw(arena, (uint64_t)program->seed, program->count, &all);
    }
    VEC_EACH (shape, all) {
        shape->gemm.fast_accumulation = program->fast_accumulation;
        shape->gemm.batch_invariant = program->batch_invariant;
        if (is_wanted(program, shape))
            vec_push(arena, wanted, *shape);
    }
    return wanted;
}

static void run_overheads(void *context) {
    Program *program = context;
    setenv("CUDA_CACHE_DISABLE", "1", true);
    duel_open(&program->duel, false);
    rival_open(&program->duel);
    printf("Measured on an %s.\n", device_facts(program->duel.context->device)->name);
    time_first_calls(&program->duel, program->triton);
    time_host(&program->duel);
}

static void run_shapes(void *context) {
    Program *program = context;
    Duel *duel = &program->duel;
    Shapes shapes = wanted_shapes(program);
    if (program->list) {
        VEC_EACH (shape, shapes)
            printf("%s %s\n", shape->name, shape_describe(&duel->arena, &shape->gemm));
        return;
    }
    duel_open(duel, !program->chained);
    rival_open(duel);
    printf("Measured on an %s, %s. A ratio above 1 means that Heddle is faster.\n",
           device_facts(duel->context->device)->name,
           program->chained ? "back to back" : "with another kernel between calls");
    program->failed = !compare_shapes(duel, &shapes, &program->compare);
}

#define AT(field) offsetof(Program, field)

static const Option options[] = {
    {"seed", 0, "N", set_size, AT(seed), "of the random shapes [the time]"},
    {"count", 0, "N", set_count, AT(count), "serving shapes, and as many training ones [60]"},
    {"shapes", 0, "FILE", set_string, AT(shapes),
     "these instead, as CSV: name, m, n, k, batch, trans_a, trans_b, type_a, type_d, maybe beta "
     "and kernels"},
    {"features", 0, NULL, set_flag, AT(features), "instead: training's epilogues, and more types"},
    {"only", 0, "TEXT", add_word, AT(only), "such as serving, wgrad or x341x; may be repeated"},
    {"list", 0, NULL, set_flag, AT(list), "print the shapes, which needs no GPU"},
    {"rounds", 0, "N", set_count, AT(compare.rounds), "measurements of each kernel [15]"},
    {"microseconds", 0, "N", set_count, AT(duel.microseconds), "of one measurement [2000]"},
    {"held-sms", 0, "N", set_count, AT(duel.held_sms), "that another stream holds, as NCCL does"},
    {"chained", 0, NULL, set_flag, AT(chained), "launch back to back, which flatters Heddle"},
    {"fast-accumulation", 0, NULL, set_flag, AT(fast_accumulation), "of fp8, in both libraries"},
    {"batch-invariant", 0, NULL, set_flag, AT(batch_invariant), "in Heddle; cuBLASLt stays free"},
    {"candidates", 0, "N", set_count, AT(compare.candidates),
     "also time N of the planner's other choices"},
    {"kernel-name", 0, "NAME", add_word, AT(compare.kernel_names),
     "also time this; may be repeated"},
    {"overheads", 0, NULL, set_flag, AT(overheads), "time first calls and the host instead"},
    {"triton", 0, "FILE", set_string, AT(triton), "times Triton's first call; '' for none"},
    {0},
};

int main(int argc, char **argv) {
    static Program program = {.duel.microseconds = 2000,
                              .compare.rounds = 15,
                              .count = 60,
                              .triton = "tests/bench/cublaslt/triton_first_call.py"};
    program.seed = time(NULL);
    Command command = {.name = "bench-cublaslt",
                       .usage = "[OPTION]...",
                       .summary = "Time Heddle against cuBLASLt's best, as in a model",
                       .argc = argc,
                       .argv = argv};
    if (command_parse(&command, (OptionGroup[]){{"Options", options, &program}, {0}}, 0, 0)) {
        note("%s", heddle_error_message());
        return 2;
    }
    program.compare.rounds = MAX(program.compare.rounds, 1);
    int status = run_benchmark(&program.duel.arena, program.overheads ? run_overheads : run_shapes,
                               &program);
    return status ? status : program.failed;
}
