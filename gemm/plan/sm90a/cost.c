/* Predicts a configuration's time, well enough to rank it. */
#include "gemm/plan/sm90a/cost.h"

#include "gemm/plan/sm90a/planner.h"
#include "support/types.h"

#include <math.h>

const Sm90aCosts sm90a_costs = {
#define X(name, value, meaning) value,
    SM90A_COSTS(X)
#undef X
};

typedef struct {
    const Sm90aCosts *costs;
    const Planner *planner;
    const HeddleConfig *config;
    double cus, resident, warpgroups, cluster, workgroups;
    double rows[2]; /* of a tile that exist */
} Costing;

/* The larger, and a little more when they are close, since they never overlap perfectly. */
static double overlapped(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

static double multiplying_cycles(const Costing *costing, double tma_rows) {
    enum { SUMS_PER_CYCLE = 32 }; /* each over one TMA row of k */
    const Sm90aCosts *costs = costing->costs;
    const HeddleConfig *config = costing->config;
    int columns = config->tile_n / config->waves_n;
    double area = config->tile_m * config->tile_n, instructions = area / (config->mfma * columns);
    double cycles = area / SUMS_PER_CYCLE;
    if (costing->planner->shapes[0].short_sums)
        cycles +=
            costs->promotion * area /
            (config->mfma * promoted_columns(columns) * costing->warpgroups * costing->warpgroups);
    else if (costing->warpgroups > 2)
        cycles *= costs->third_warpgroup;
    double lds_rows = instructions * (config->mfma + columns) + config->tile_m + config->tile_n;
    return tma_rows * overlapped(cycles, lds_rows * costing->planner->target->tma_row_bytes /
                                             costs->lds_bytes);
}

static double step_cycles(const Costing *costing) {
    const Sm90aCosts *costs = costing->costs;
    const Planner *planner = costing->planner;
    const HeddleConfig *config = costing->config;
    double row_bytes = config->tile_k * planner->operands[0].bits / 8.0,
           tma_rows = row_bytes / planner->target->tma_row_bytes;
    double multiplying = multiplying_cycles(costing, tma_rows);
    double all_bytes = (costing->rows[0] + costing->rows[1]) * row_bytes;
    if (config->stages == 1)
        return multiplying + costs->latency + all_bytes / 8;

    bool one_round = costing->workgroups <= costing->cus;
    double l2_bytes = row_bytes * (costing->rows[0] / config->cluster_n +
                                   costing->rows[1] / fmax(config->cluster_m,
                                                           one_round ? costs->merged_reads : 1));
    double busy = fmin(costing->cus, costing->workgroups);
    double fetching = overlapped(all_bytes / costs->cu_bytes, l2_bytes * busy / costs->l2_bytes);
    double waiting = costs->latency / ((config->stages - 1) * (one_round ? 1 : costing->resident));
    return overlapped(overlapped(multiplying, fetching),
                      overlapped(waiting, costs->step + costs->step_row * tma_rows));
}

static double epilogue_cycles(const Costing *costing, bool is_staged) {
    const Sm90aCosts *costs = costing->costs;
    double each = (is_staged ? costs->staged_element : costs->direct_element) +
                  costs->loaded_element * costing->planner->matrices;
    return costs->tile + each * costing->config->tile_m * costing->config->tile_n;
}

static double operand_bytes(const Planner *planner, int side) {
    return (double)planner->operands[side].rows * planner->gemm->k * planner->gemm->batch *
           planner->operands[side].bits / 8;
}

static double memory_cycles(const Costing *costing) {
    const Sm90aCosts *costs = costing->costs;
    const Planner *planner = costing->planner;
    const HeddleGemm *gemm = planner->gemm;
    double bytes = operand_bytes(planner, 0) + operand_bytes(planner, 1) +
                   (double)gemm->m * gemm->n * gemm->batch * planner->result_bytes;
    bool crowded = costing->resident > 1 && 2 * costing->workgroups > costing->cus;
    return bytes / costs->memory_bytes *
           (1 + costs->crowded * crowded + costs->extra_warpgroup * (costing->warpgroups - 1));
}

static double copying_cycles(const Costing *costing) {
    double cycles = 0;
    for (int side = 0; side < 2; side++)
        if (costing->planner->repacks[side])
            cycles += costing->costs->split +
                      2 * operand_bytes(costing->planner, side) / costing->costs->memory_bytes;
    return cycles;
}

double sm90a_cycles_with(const Sm90aCosts *costs, const Planner *planner,
                         const HeddleConfig *config, const Footprint *footprint,
                         const WorkSplit *split) {
    Costing costing = {
        costs,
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
           sharing = ceil(split->workgroups / costing.cus) * split->share * step;
    double working = ceil(whole / costing.cus) *
                     (split->steps * step + epilogue_cycles(&costing, footprint->stages_result));
    double memory = memory_cycles(&costing);
    double cycles = overlapped(working + sharing, memory) + costs->launch +
                    costs->launch_stage * config->stages + costs->cluster * (costing.cluster > 1);
    double slots = split->split_tiles * split->parts;
    if (split->split_tiles)
        cycles += costs->split + costs->split_element * slots * costing.rows[0] * costing.rows[1];
    return cycles + (config->stages > 1 ? copying_cycles(&costing) : 0);
}

double sm90a_predict_cycles(const Planner *planner, const HeddleConfig *config,
                            const Footprint *footprint, const WorkSplit *split) {
    return sm90a_cycles_with(&sm90a_costs, planner, config, footprint, split);
}
