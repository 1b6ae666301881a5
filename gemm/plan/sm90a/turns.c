/* How many clusters take the tiles in turn. A collective on another stream may hold some CUs, and a
 * cluster that finds none starts only when another has done all its rounds. */
#include "gemm/plan/sm90a/planner.h"

#include <math.h>

/* On an H100, sixteen held CUs strand up to eight more, whose clusters need a neighbour. */
enum { HELD_CUS = 24, SPARE_CUS = 32, MOST_CHUNKS = 8 };

/* A new workgroup starts cold, and with ping-pong the old one's last epilogue is not hidden. */
static double chunk_cycles(const Planner *planner, const HeddleConfig *config) {
    enum { START_CYCLES = 4500, RESULT_BYTES_PER_CYCLE = 16 };
    int bytes = config->tile_m * config->tile_n * planner->result_bytes;
    return START_CYCLES + (config->ping_pong > 0) * (double)bytes / RESULT_BYTES_PER_CYCLE;
}

/* Either enough CUs stay free anyway, or their rounds come in as many chunks as cost next to
 * nothing. Those with a round less have its time to spare. */
Turns plan_turns(const Planner *planner, const HeddleConfig *config, const Footprint *footprint,
                 int64_t tiles, double cycles) {
    const double affordable = 0.01;
    int64_t most = MIN(clusters_on_chip(planner, config) * footprint->resident, INT32_MAX);
    int64_t fewest = fewest_clusters(tiles, most);
    int size = cluster_size(config);
    if (footprint->resident > 1)
        return (Turns){(int32_t)most};
    if (footprint->streamed_bytes || (most - fewest) * size >= HELD_CUS)
        return (Turns){(int32_t)fewest};
    int64_t rounds = ceil_div(tiles, most), early = rounds * most - tiles,
            chunked = SPARE_CUS / size;
    double spare_cycles = affordable * cycles;
    if (early * size >= HELD_CUS) {
        chunked = MIN(chunked, early);
        spare_cycles += cycles / (double)rounds--;
    }
    int64_t chunks =
        MIN(rounds, (int64_t)fmin(1 + spare_cycles / chunk_cycles(planner, config), MOST_CHUNKS));
    if (chunks < 2)
        return (Turns){(int32_t)most};
    return (Turns){(int32_t)most, .chunked = (int32_t)chunked, (int32_t)ceil_div(rounds, chunks)};
}

/* Collectives run beside training's large products. */
double expected_hold_up(const Planner *planner, const HeddleConfig *config,
                        const Footprint *footprint, const WorkSplit *split, double cycles) {
    enum { LARGE_RESULTS_PER_CU = 3 * 128 * 128 };
    const double chance = 0.08;
    const HeddleGemm *gemm = planner->gemm;
    if ((double)gemm->m * (double)gemm->n * (double)gemm->batch <
        (double)LARGE_RESULTS_PER_CU * planner->machine->cu_count)
        return 0;
    int64_t all = clusters_on_chip(planner, config),
            left = MAX(all - HELD_CUS / cluster_size(config), 1);
    int64_t rounds = ceil_div(split->whole_tiles, all),
            later = ceil_div(split->whole_tiles, left) - rounds;
    Turns turns = plan_turns(planner, config, footprint, split->whole_tiles, cycles);
    if (turns.most > left)
        later = MAX(later, turns.chunked ? turns.chunk_rounds : rounds);
    double part = (double)split->share / (double)MAX(split->steps, 1);
    bool has_room = split->workgroups <= left * cluster_size(config);
    return chance * ((double)later + (has_room ? 0 : part)) / MAX((double)rounds + part, 1);
}
