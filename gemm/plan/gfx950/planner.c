#include "gemm/plan/gfx950/planner.h"

#include <math.h>

/* By a short search. Infinite if the workspace is too small. */
static double typical_cycles(const Planner *planner) {
    HeddleConfig wanted = {0}, best;
    double cycles = INFINITY;
    if (planner->repacked_bytes <= planner->gemm->workspace_bytes)
        offer_tiles(&(Search){planner, &wanted, .configs = &best, &cycles, 1}, 1);
    return cycles;
}

/* Kernels can read any rows, but those that straddle cache lines cost more. */
static HeddleStatus choose_repacking(Planner *planner) {
    enum { FEWEST_ROWS = 1024, CHOICES = 4 };
    const LoopOperand *operands = planner->operands;
    int possible = 0, best = 0;
    for (int side = 0; side < 2; side++)
        if (operands[side].bits >= 8 && operands[side].ld_bytes % CACHE_LINE_BYTES &&
            operands[!side].rows >= FEWEST_ROWS && repacking_fits_launch(planner, side))
            possible |= 1 << side;
    if (!possible || !gemm_is_plain(planner->gemm) || !planner->gemm->workspace_bytes ||
        !planner->problem->operands[GEMM_A].type)
        return HEDDLE_OK;
    double least = INFINITY;
    for (int choice = 0; choice < CHOICES; choice++) {
        Planner tried = *planner;
        repack_operands(&tried, (bool[]){choice & 1, choice & 2});
        double cycles = choice & ~possible ? INFINITY : typical_cycles(&tried);
        best = cycles < least ? choice : best;
        least = MIN(least, cycles);
    }
    repack_operands(planner, (bool[]){best & 1, best & 2});
    return HEDDLE_OK;
}

static bool stream_k_may_pay(int64_t tiles, int64_t steps, int64_t cu_count) {
    (void)steps;
    return 4 * tiles > cu_count && tiles < 16 * cu_count;
}

int square_band(const Planner *planner, const HeddleConfig *config) {
    int together = MAX(planner->machine->cu_count / machine_caches(planner->machine), 1), band = 1;
    while (2 * band * band * config->tile_m < together * config->tile_n)
        band *= 2;
    return band;
}

/* In a short single round, the order matters less than the wait for the divisors. */
static int usual_band(const Planner *planner, const HeddleConfig *config, const WorkSplit *split) {
    enum { SHORT_ROUND_BITS = 1 << 23 };
    int64_t bits = planner->gemm->k * (config->tile_m * planner->operands[0].bits +
                                       config->tile_n * planner->operands[1].bits);
    if (!split->split_tiles && planner->operands[0].k_inner &&
        (MIN(split->tiles[0], split->tiles[1]) == 1 ||
         (split->whole_tiles <= planner->machine->cu_count && bits <= SHORT_ROUND_BITS)))
        return -1;
    return square_band(planner, config);
}

static void finish_launch(const Planner *planner, const Plan *plan, const Footprint *footprint,
                          Launch *launch) {
    if (works_in_lanes(&plan->config))
        launch_in_lanes(planner, &launch->kernel);
    launch->kernel.bundles_scales = launch->kernel.operands[GEMM_A].type && footprint->ring_bytes;
}

const TargetPlanner gfx950_planner = {
    .start = choose_repacking,
    .offer_candidates = gfx950_offer_candidates,
    .stream_k_may_pay = stream_k_may_pay,
    .usual_band = usual_band,
    .fits = gfx950_fits,
    .predict_cycles = gfx950_predict_cycles,
    .finish_launch = finish_launch,
    .without_product = {.stages = 2},
};
