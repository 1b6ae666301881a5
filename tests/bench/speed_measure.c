#include "tests/bench/speed_measure.h"

#include "cli/session.h"
#include "emulator/timing/chip.h"
#include "gemm/operands.h"
#include "selection/config_name.h"
#include "support/integers.h"
#include "support/types.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_CANDIDATES = 1 << 14 };

HeddleStatus measure(const Speed *speed, const HeddleGemm *gemm, const HeddleConfig *config,
                     Measure *out) {
    TRY(problem_from_gemm(gemm, &out->problem));
    TRY(plan_gemm(&out->problem, &speed->machine, config ?: &(HeddleConfig)HEDDLE_CONFIG_INIT,
                  &out->plan));
    PlanEstimate estimate;
    TRY(estimate_with_indices(&out->problem, &speed->machine, &out->plan, &(IndexOptions){0}, NULL,
                              false, &estimate));
    out->cycles = estimate.cycles;
    out->loop = estimate.launches[estimate.main_launch].loop;
    out->load_latency_cycles = estimate.launches[estimate.main_launch].load_latency_cycles;
    plan_estimate_free(&estimate);
    return HEDDLE_OK;
}

bool try_case(Speed *speed, const char *name, const HeddleGemm *gemm, const HeddleConfig *config,
              Measure *out) {
    if (!is_wanted(speed, name))
        return false;
    if (measure(speed, gemm, config, out) == HEDDLE_OK)
        return true;
    add_failure(speed, &speed->quality, name);
    return false;
}

const char *describe_config(Speed *speed, const HeddleConfig *config) {
    char name[HEDDLE_MAX_NAME];
    config_name(config, name);
    return arena_string(&speed->arena, strchr(name, '_') + 1);
}

/* Of a CU, in a cycle. */
static double multiply_adds(const HeddleGemm *gemm) {
    switch (MAX(type_bits(gemm->type_a), type_bits(gemm->type_b))) {
    case 64: return 64;
    case 32: return gemm->compute_type == HEDDLE_XF32 ? 2048.0 / 3 : 128;
    case 16: return 2048;
    case 8: return 4096;
    default: return 8192;
    }
}

/* With its share of a block scale. */
static double element_bytes(HeddleType type, HeddleScale scale) {
    return type_bits(type) / 8.0 + (scale >= HEDDLE_SCALE_BLOCK ? 1.0 / 32 : 0);
}

/* Of `rows` rows of A and `columns` columns of B, for one value of k. */
static double slice_bytes(const HeddleGemm *gemm, double rows, double columns) {
    return rows * element_bytes(gemm->type_a, gemm->scale_a) +
           columns * element_bytes(gemm->type_b, gemm->scale_b);
}

static Bound larger(Bound a, Bound b) {
    return b.value > a.value ? b : a;
}

Bound chip_floor(const Speed *speed, const Problem *problem) {
    const HeddleGemm *gemm = &problem->gemm;
    double products = (double)gemm->m * (double)gemm->n * (double)gemm->k * (double)gemm->batch;
    double bytes = 0;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        Storage storage = problem_storage(problem, operand);
        bytes += (double)storage_bytes(&storage);
    }
    return larger((Bound){products / speed->machine.cu_count / multiply_adds(gemm), "matrix"},
                  (Bound){bytes / HBM_BYTES, "HBM"});
}

Bound floor_of(const Speed *speed, const Problem *problem) {
    const HeddleGemm *gemm = &problem->gemm;
    double m = (double)gemm->m;
    double n = (double)gemm->n;
    double k = (double)gemm->k;
    double outputs = m * n * (double)gemm->batch / speed->machine.cu_count;
    /* A CU's outputs need the fewest inputs when they are as near to a square as can be. */
    double narrow = MIN(sqrt(outputs), MIN(m, n));
    double wide = outputs / narrow;
    double l1_bytes = k * slice_bytes(gemm, m < n ? narrow : wide, m < n ? wide : narrow);

    Bound floor = larger(chip_floor(speed, problem), (Bound){l1_bytes / SECTOR_BYTES, "L1"});
    floor.value += LAUNCH_CYCLES;
    return floor;
}

Bound tile_bound(const Measure *measure) {
    const HeddleGemm *gemm = &measure->problem.gemm;
    const HeddleConfig *tile = &measure->plan.config;
    double matrix = tile->tile_m * tile->tile_n / multiply_adds(gemm);
    double loaded = slice_bytes(gemm, tile->tile_m, tile->tile_n);
    double read = slice_bytes(gemm, tile->tile_m * tile->waves_n, tile->tile_n * tile->waves_m);
    Bound slowest =
        larger(larger((Bound){matrix, "matrix"}, (Bound){(loaded + read) / LDS_BANK_BYTES, "LDS"}),
               larger((Bound){loaded / SECTOR_BYTES, "L1"},
                      (Bound){loaded / L1_BYTES * measure->load_latency_cycles, "in flight"}));
    return (Bound){matrix / slowest.value, slowest.cause};
}

/* No schedule beats this, so a configuration for which it is too high need not be compiled. */
static double least_cycles(const Speed *speed, const HeddleGemm *gemm, const HeddleConfig *config) {
    int64_t tiles =
        ceil_div(gemm->m, config->tile_m) * ceil_div(gemm->n, config->tile_n) * gemm->batch;
    int64_t parts = MAX(config->split_k, 1);
    int64_t cus = speed->machine.cu_count;
    double tiles_on_a_cu = config->stream_k > 0
                               ? (double)tiles / (double)cus
                               : (double)ceil_div(tiles * parts, cus) / (double)parts;
    double loaded = slice_bytes(gemm, (double)MIN(config->tile_m, gemm->m),
                                (double)MIN(config->tile_n, gemm->n));
    int simds = MIN(
        config->waves_m * config->waves_n * config->waves_k * ceil_div(tiles * parts, cus), SIMDS);
    double matrix = config->tile_m * config->tile_n / multiply_adds(gemm) * SIMDS / simds;
    double each_launch = LAUNCH_CYCLES + HBM_LATENCY_CYCLES + L2_LATENCY_CYCLES;
    return each_launch + tiles_on_a_cu * (double)gemm->k * MAX(matrix, loaded / SECTOR_BYTES);
}

Measure best_configuration(Speed *speed, const HeddleGemm *gemm, const Measure *chosen) {
    static HeddleConfig configs[MAX_CANDIDATES];
    size_t count = plan_candidates(&chosen->problem, &speed->machine, configs,
                                   MIN(speed->candidates ?: MAX_CANDIDATES, MAX_CANDIDATES));
    Measure best = *chosen;
    for (const HeddleConfig *config = configs; config < configs + count; config++) {
        Measure other;
        if (least_cycles(speed, &chosen->problem.gemm, config) >= 0.99 * best.cycles)
            continue;
        if (measure(speed, gemm, config, &other) != HEDDLE_OK)
            (void)fprintf(stderr, "%s fails: %s\n", describe_config(speed, config),
                          heddle_error_message());
        else if (other.cycles < best.cycles)
            best = other;
    }
    return best;
}
