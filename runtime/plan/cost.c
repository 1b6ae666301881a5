#include "runtime/plan/planner.h"

#include "support/integers.h"

#include <math.h>

double predict_cycles(const Planner *planner, const HeddleConfig *config,
                      const Footprint *footprint, const WorkSplit *split) {
    const MatrixShape *shape = planner_shape(planner, config->mfma);
    double waves = MIN(config->waves_m * config->waves_n, 4);
    double step =
        fmax((double)config->tile_m * config->tile_n * config->tile_k /
                 (shape->rows * shape->rows * shape->k) * shape->steps * shape->cycles / waves,
             footprint->stage_bytes / 48.0);
    double cus = planner->machine->cu_count, fixed = 1500 + config->tile_m * config->tile_n / 8.0;
    double cycles =
        1500 + ceil((double)split->whole_tiles / cus) * (fixed + (double)split->steps * step);
    if (split->split_tiles)
        cycles += 5000 +
                  ceil((double)split->workgroups / cus) * (3 * fixed + (double)split->share * step);
    return cycles;
}
