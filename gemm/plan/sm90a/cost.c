/* Predicts a configuration's time, well enough to rank it. The constants were fitted to timings of
 * some 3,000 kernels on 57 shapes on an H100 (`bench-cublaslt --candidates`), in cycles of 1.755
 * GHz. */
#include "gemm/plan/sm90a/planner.h"

#include "support/types.h"

#include <math.h>

static const struct {
    double cu_bytes, l2_bytes, memory_bytes; /* a cycle */
    double latency, step, step_row, promotion, tile, tile_element;
    double launch, unhidden_launch, cluster, split, split_element;
    double third_warpgroup; /* how much slower it multiplies, unless it hides promotion */
    double merged_reads;    /* neighbours that read the same bytes in step fetch them once */
    /* How much slower memory streams. */
    double unpaired, crowded, extra_warpgroup;
} fit = {
    .cu_bytes = 74,
    .l2_bytes = 7130,
    .memory_bytes = 1910,
    .latency = 1190,
    .step = 170,
    .step_row = 24.5,
    .promotion = 198,
    .tile = 37.2,
    .tile_element = 0.0835,
    .launch = 1900,
    .unhidden_launch = 722,
    .cluster = 300,
    .split = 2350,
    .split_element = 0.00262,
    .third_warpgroup = 1.02,
    .merged_reads = 2,
    .unpaired = 0.0774,
    .crowded = 0.0972,
    .extra_warpgroup = 0.0662,
};

typedef struct {
    const Planner *planner;
    const HeddleConfig *config;
    double cus, resident, warpgroups, cluster, workgroups;
    double rows[2]; /* of a tile that exist */
} Costing;

/* The larger, and a little more when they are close, since they never overlap perfectly. */
static double overlapped(double a, double b) {
    return sqrt(hypot(a * a, b * b));
}

static double step_cycles(const Costing *costing) {
    enum { SUMS_PER_CYCLE = 32 }; /* each over one TMA row of k */
    const Planner *planner = costing->planner;
    const HeddleConfig *config = costing->config;
    int columns = config->tile_n / config->waves_n;
    double row_bytes = config->tile_k * planner->operands[0].bits / 8.0,
           tma_rows = row_bytes / planner->target->tma_row_bytes;
    double multiplying = tma_rows * config->tile_m * config->tile_n / SUMS_PER_CYCLE;
    if (planner->shapes[0].short_sums)
        multiplying +=
            fit.promotion * tma_rows * config->tile_m * config->tile_n /
            (config->mfma * promoted_columns(columns) * costing->warpgroups * costing->warpgroups);
    else if (costing->warpgroups > 2)
        multiplying *= fit.third_warpgroup;
    double all_bytes = (costing->rows[0] + costing->rows[1]) * row_bytes;
    if (config->stages == 1)
        return multiplying + fit.latency + all_bytes / 8;

    bool one_round = costing->workgroups <= costing->cus;
    double l2_bytes =
        row_bytes * (costing->rows[0] / config->cluster_n +
                     costing->rows[1] / fmax(config->cluster_m, one_round ? fit.merged_reads : 1));
    double fetching = overlapped(all_bytes / fit.cu_bytes,
                                 l2_bytes * fmin(costing->cus, costing->workgroups) / fit.l2_bytes);
    double waiting = fit.latency / ((config->stages - 1) * (one_round ? 1 : costing->resident));
    return overlapped(overlapped(multiplying, fetching),
                      overlapped(waiting, fit.step + fit.step_row * tma_rows));
}

static double operand_bytes(const Planner *planner, int side) {
    return (double)planner->operands[side].rows * planner->gemm->k * planner->gemm->batch *
           planner->operands[side].bits / 8;
}

static double memory_cycles(const Costing *costing) {
    const HeddleGemm *gemm = costing->planner->gemm;
    double bytes = operand_bytes(costing->planner, 0) + operand_bytes(costing->planner, 1) +
                   (double)gemm->m * gemm->n * gemm->batch * type_bits(gemm->type_d) / 8;
    bool crowded = costing->resident > 1 && 2 * costing->workgroups > costing->cus;
    return bytes / fit.memory_bytes *
           (1 + fit.unpaired * (costing->cluster == 1) + fit.crowded * crowded +
            fit.extra_warpgroup * (costing->warpgroups - 1));
}

static double copying_cycles(const Planner *planner) {
    double cycles = 0;
    for (int side = 0; side < 2; side++)
        if (planner->repacks[side])
            cycles += fit.split + 2 * operand_bytes(planner, side) / fit.memory_bytes;
    return cycles;
}

double sm90a_predict_cycles(const Planner *planner, const HeddleConfig *config,
                            const Footprint *footprint, const WorkSplit *split) {
    Costing costing = {
        planner,
        config,
        planner->machine->cu_count,
        footprint->resident,
        .warpgroups = (double)config_waves(config) / planner->target->matrix_waves,
        .cluster = config->cluster_m * config->cluster_n,
        .rows = {MIN(config->tile_m, planner->gemm->m), MIN(config->tile_n, planner->gemm->n)}};
    double whole = costing.cluster * split->whole_tiles;
    costing.workgroups = fmax(whole, split->workgroups);
    double step = step_cycles(&costing),
           tile = fit.tile + fit.tile_element * config->tile_m * config->tile_n;
    double working = ceil(whole / costing.cus) * (split->steps * step + tile) +
                     ceil(split->workgroups / costing.cus) * split->share * step;
    double cycles = fit.launch + overlapped(working, memory_cycles(&costing)) +
                    fit.cluster * (costing.cluster > 1);
    /* With no room beside this kernel, the next cannot get ready. */
    if (2 * costing.workgroups > costing.cus * costing.resident)
        cycles += fit.unhidden_launch;
    double slots = split->workgroups + (split->aligned ? 0 : split->split_tiles);
    if (split->split_tiles)
        cycles += fit.split + fit.split_element * slots * costing.rows[0] * costing.rows[1];
    return cycles + (config->stages > 1 ? copying_cycles(planner) : 0);
}
