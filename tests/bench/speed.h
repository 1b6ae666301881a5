/* The sections of bench-speed, and the tables that they add rows to. */
#pragma once

#include "runtime/estimate.h"
#include "tests/bench/bench.h"

typedef struct {
    double margin; /* by how much the target is met, as a fraction; negative: missed */
    const char *section, *name, *result;
} Row;

typedef Vec(Row) Table;

typedef struct {
    Arena arena;
    Machine machine;
    Table quality, compile;
    const char *section; /* the one that is running */
    /* From the command line. */
    const char *only, *shapes, *triton_folder, *triton_script, *triton_tiles, *aiter_folder;
    const char *measured;
    int64_t seed;
    int32_t count;
    int32_t candidates;
    bool quantised, experts;
    bool quick, verbose;
    TritonCases triton;
} Speed;

/* Whether --only lets the case of this name run. */
bool is_wanted(const Speed *speed, const char *name);

void add_row(Speed *speed, Table *table, const char *name, double margin, const char *format, ...)
    PRINTF_LIKE(5);
/* A row, worse than any other, with the message of the last failure. */
void add_failure(Speed *speed, Table *table, const char *name);

/* Ratios of times, of which less is better. */
typedef struct {
    double log_sum, worst;
    int count;
    const char *worst_case;
} Ratios;

void add_ratio(const Speed *speed, Ratios *ratios, double ratio, const char *description);
/* For their geometric mean, unless its target is 0, and for the worst. */
void add_ratio_rows(Speed *speed, const Ratios *ratios, const char *name, double mean_target,
                    double worst_target);

/* `layout` is such as "TN". A workspace is on offer. */
HeddleGemm gemm_of(int64_t m, int64_t n, int64_t k, const char *layout, HeddleType operands,
                   HeddleType result, HeddleScale scale);
/* The same product as the Triton kernel's, in column-major terms. */
HeddleGemm gemm_of_triton(const TritonCase *peer, int64_t m, int64_t n, int64_t k);

void time_main_loops(Speed *speed);
void time_untuned_tiles(Speed *speed);
void time_against_triton(Speed *speed);
void time_against_aiter(Speed *speed);
void time_shapes(Speed *speed);
void time_ragged_sizes(Speed *speed);
void time_token_sweep(Speed *speed);
/* The options of a random layer that serves tokens. */
const char *draw_layer(Speed *speed, Random *random);

void count_layer_kernels(Speed *speed);
void time_model_shapes(Speed *speed);
void time_choices(Speed *speed);
void time_workspaces(Speed *speed);
void time_invariance(Speed *speed);
void time_against_measured(Speed *speed);
void print_timings(Speed *speed);
void time_compiler(Speed *speed);
