/* What the speed and calibration benchmarks share. Everything runs in one arena, and a failure that
 * is not a result in itself ends the program. */
#pragma once

#include "cli/request.h"
#include "heddle/tools.h"
#include "support/random.h"
#include "support/text.h"

/* Escapes from the arena unless the status is HEDDLE_OK. */
void require(Arena *arena, HeddleStatus status);

/* Runs job(context), reports a failure, frees the arena and returns an exit status. */
int run_benchmark(Arena *arena, void (*job)(void *context), void *context);

void sort_numbers(double *numbers, size_t count);

/* Each doubling is as likely as the next. */
int64_t draw_size(Random *random, double least, double most, int64_t multiple);

/* Of the command's PROBLEM options, but for --epilogue. */
Request request_of_options(Arena *arena, const char *options);
HeddleGemm gemm_of_options(Arena *arena, const char *options);

/* ---- CSV files with a header line ---- */

typedef struct {
    Arena *arena;
    Vec(const char *) cells;
    uint32_t columns, rows; /* the header is not among the rows */
} Csv;

Csv csv_read(Arena *arena, const char *path);
/* NULL if there is no such column. */
const char *csv_text(const Csv *csv, uint32_t row, const char *column);
double csv_number(const Csv *csv, uint32_t row, const char *column);

/* ---- Other people's kernels, under the cycle model ---- */

typedef struct {
    double cycles, microseconds, loop_mfma_busy, rounds;
} PeerTime;

/* AITER's sizes: D[m, n] is row-major. `folder` is its hsa/gfx950, and `symbol` a bf16gemm or
 * f4gemm kernel in it. */
PeerTime estimate_aiter(Arena *arena, const char *folder, const char *symbol, uint32_t m,
                        uint32_t n, uint32_t k, uint32_t split_k);

/* A kernel of the Triton peer, as NAME.json describes it. */
typedef struct {
    const char *name, *path;
    HeddleType operand, result;
    int tile[3], waves, lds_bytes;
    bool k_major, block_scaled;
    double compile_ms;
} TritonCase;

typedef Vec(TritonCase) TritonCases;

TritonCases read_triton_cases(Arena *arena, const char *folder);
PeerTime estimate_triton(Arena *arena, const TritonCase *peer, uint32_t m, uint32_t n, uint32_t k);
