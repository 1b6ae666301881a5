/* Heddle beside cuBLASLt on one GPU, one stream and the same data. */
#pragma once

#include "tests/bench/bench.h"

enum { WORKSPACE_BYTES = 256 << 20 };

typedef struct {
    Arena arena;
    HeddleContext *context;
    int32_t rounds; /* of which the median is taken */
    void *stream, *library;
    char *inputs, *outputs, *workspace; /* on the GPU */
    size_t input_bytes, output_bytes;
    HeddleType input_type; /* of the random numbers that `inputs` holds */
    float *one;            /* on the GPU: fp8's scales */
} Duel;

/* One library's way to start a GEMM on the duel's stream. */
typedef struct {
    HeddleStatus (*launch)(Duel *duel, void *prepared, const HeddleOperands *operands);
    void *prepared;
} Contender;

/* ---- rival.c ---- */

void rival_open(Duel *duel);
/* The heuristic's first choice. It lasts until the program ends. */
Contender rival_prepare(Duel *duel, const HeddleGemm *gemm);
/* As `launch`, but asks the heuristic again first, as a framework does on every call. */
HeddleStatus rival_choose_and_launch(Duel *duel, void *prepared, const HeddleOperands *operands);

/* ---- timing.c ---- */

void duel_open(Duel *duel);
/* Copy number `set` of the problem's operands, with normally distributed inputs. */
HeddleOperands duel_operands(Duel *duel, const HeddleGemm *gemm, int set);
/* The median time of one launch by each. They take turns, so that all see the same clocks. */
void duel_time(Duel *duel, const HeddleGemm *gemm, const Contender *contenders, int count,
               double *microseconds);
/* |first - second| / |second|, over the first and last columns of their results. */
double duel_difference(Duel *duel, const HeddleGemm *gemm, Contender first, Contender second);
