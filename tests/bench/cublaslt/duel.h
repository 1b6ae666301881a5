/* Heddle beside cuBLASLt on one GPU, one stream and the same data. */
#pragma once

#include "cli/options.h"
#include "tests/bench/bench.h"

enum { WORKSPACE_BYTES = 256 << 20, VECTOR_BYTES = 1 << 20, RIVAL_CHOICES = 8 };

typedef struct {
    Arena arena;
    HeddleContext *context;
    void *stream, *library;
    void *spacer;         /* the kernel that runs between calls, or NULL */
    int32_t microseconds; /* that one measurement should take */
    int32_t held_sms;     /* by the holder, on its stream, during each measurement */
    void *holder, *holder_stream, *holder_flag;
    /* On the GPU. */
    char *inputs, *outputs, *workspace, *vector; /* the last for a bias, its gradient or amax */
    float *one, *spacer_data;                    /* the first is fp8's scales */
    size_t input_bytes, output_bytes;
    HeddleType input_type; /* of the random numbers that `inputs` holds */
} Duel;

/* One library's way to start a GEMM on the duel's stream. */
typedef struct {
    HeddleStatus (*launch)(Duel *duel, void *prepared, const HeddleOperands *operands);
    void *prepared;
} Contender;

/* ---- shapes.c: matrices are tight, and where beta is not 0, C is D ---- */

typedef struct {
    const char *group, *name;
    HeddleGemm gemm;
    const char *kernels; /* NULL, or more to time: their names, with spaces between */
} Shape;

typedef Vec(Shape) Shapes;

/* `layout` is such as "TN". */
HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k, const char *layout, HeddleType operands,
                   HeddleType result);
/* Adds `count` serving shapes and as many training ones. A larger count keeps a smaller one's. */
void shapes_draw(Arena *arena, uint64_t seed, int count, Shapes *shapes);
/* Adds training's epilogues and the other types, at 4096 cubed and at one uneven shape. */
void shapes_of_features(Arena *arena, Shapes *shapes);
/* Adds the rows whose types Hopper multiplies. */
void shapes_read(Arena *arena, const char *path, Shapes *shapes);
/* "4096x16x4096 TN bf16 to bf16" */
const char *shape_describe(Arena *arena, const HeddleGemm *gemm);

/* ---- rival.c ---- */

void rival_open(Duel *duel);
/* The heuristic's choices that can launch, in its order; returns how many. They last until the
 * program ends. */
int rival_prepare(Duel *duel, const HeddleGemm *gemm, Contender choices[RIVAL_CHOICES]);
/* As a choice's `launch`, but asks the heuristic again first, as a framework does on every call. */
HeddleStatus rival_choose_and_launch(Duel *duel, void *prepared, const HeddleOperands *operands);

/* ---- operands.c ---- */

void cuda_require(Duel *duel, int error);
void *duel_allocate(Duel *duel, size_t bytes);
/* How many copies of its operands a problem goes round. */
int duel_copy_count(const HeddleGemm *gemm);
/* One of them, with normally distributed inputs. */
HeddleOperands duel_operands(Duel *duel, const HeddleGemm *gemm, int copy);
/* |first - second| / |second|, over samples from all of their results. */
double duel_difference(Duel *duel, const HeddleGemm *gemm, Contender first, Contender second);

/* ---- timing.c ---- */

void duel_open(Duel *duel, bool spaced);
/* Launches the spacer. */
void duel_space(Duel *duel);
/* The microseconds of a cudaGraphExec_t. */
double duel_time_graph(Duel *duel, void *graph);
/* The time of one call by each, as the median of `rounds`. */
void duel_time(Duel *duel, const HeddleGemm *gemm, const Contender *contenders, int count,
               int rounds, double *microseconds);

/* ---- compare.c ---- */

typedef struct {
    int32_t rounds;
    /* Kernels to time beside the one that Heddle selects. */
    int32_t candidates;
    Words kernel_names;
} CompareOptions;

/* Prints a table for each group, worst row first. False if Heddle failed or was wrong on any. */
bool compare_shapes(Duel *duel, const Shapes *shapes, const CompareOptions *options);

/* ---- overheads.c ---- */

/* Comes first in its process. An empty `triton_script` is not run. */
void time_first_calls(Duel *duel, const char *triton_script);
void time_host(Duel *duel);
