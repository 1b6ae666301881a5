#include "runtime/plan/groups.h"

#include "support/integers.h"

#include <math.h>

double groups_predict_cycles(const Planner *planner, const HeddleConfig *config,
                             const GroupFootprint *footprint, const WorkSplit *split) {
    const HeddleGemm *gemm = planner->gemm;
    double cus = planner->machine->cu_count, bytes = planner->factors[0].bits / 8.0,
           cluster = config->cluster_m * config->cluster_n;
    double columns = (double)config->tile_n / config->waves_n;
    double mma = config->tile_m / 64.0 * config->waves_n * config->tile_k * bytes / 32 *
                 fmax(columns / 2, (64 + columns) / 4);
    double rows[] = {MIN(config->tile_m, gemm->m), MIN(config->tile_n, gemm->n)};
    double shared =
        (rows[0] / config->cluster_n + rows[1] / config->cluster_m) * config->tile_k * bytes;
    double active = fmin(cus, split->whole_tiles * cluster + split->workgroups);
    double step =
        fmax(fmax(mma + shared / 500, footprint->stage_bytes / 56.0), shared * active / 4500) + 10;
    if (config->stages == 1)
        step = step * 3 + 1000;
    double fixed = (300 + config->tile_m * config->tile_n / 16.0) / footprint->resident;
    double cycles = ceil(split->whole_tiles * cluster / cus) * (fixed + split->steps * step);
    if (split->split_tiles)
        cycles += 2500 + 3 * fixed + split->share * step;
    double memory = ((double)(gemm->m + gemm->n) * gemm->k * bytes + 2.0 * gemm->m * gemm->n) *
                    gemm->batch / 1650;
    if (config->stages > 1 && !(groups_can_box(planner, GEMM_A) && groups_can_box(planner, GEMM_B)))
        cycles += 5000 + 2 * memory;
    return 3000 + fmax(cycles, memory) + 0.2 * fmin(cycles, memory);
}
