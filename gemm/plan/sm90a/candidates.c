/* Tries what the caller left open of a configuration. */
#include "gemm/plan/sm90a/planner.h"

#include <math.h>

enum { MOST_STAGES = 12 };

/* The large ones leave CUs idle, and are for problems of a round or two. */
static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}};
enum { SMALL_CLUSTERS = 3 };

/* Memory streams fastest with about this much on its way. More lets some CUs starve the others. */
static int useful_stages(const Footprint *footprint) {
    enum { BYTES_IN_FLIGHT = 7700000, FEWEST_STAGES = 4 };
    if (!footprint->streamed_bytes)
        return INT32_MAX;
    return MAX(1 + (int)lround((double)BYTES_IN_FLIGHT / footprint->streamed_bytes), FEWEST_STAGES);
}

static void offer(Search *search, HeddleConfig config) {
    Footprint footprint;
    if (!search_fits(search, &config, &footprint))
        return;
    if (search->wanted->stages || config.stages <= useful_stages(&footprint)) {
        search_offer(search, &config, &footprint, &(WorkSplit){0});
        return;
    }
    config.stages = useful_stages(&footprint);
    offer(search, config);
}

static void try_splits(Search *search, HeddleConfig config) {
    first_split(search, &config);
    do
        offer(search, config);
    while (next_split(search, &config));
}

static int64_t tile_count(const HeddleGemm *gemm, const HeddleConfig *config) {
    return ceil_div(gemm->m, config->tile_m) * ceil_div(gemm->n, config->tile_n) * gemm->batch;
}

/* The sums take some of the stages' LDS. The cost has not been measured, so only a search that
 * times its finds tries this. */
static void try_sharing_k(Search *search, HeddleConfig config) {
    enum { MOST_SHARES = 8, FEWEST_STEPS = 2 };
    const Planner *planner = search->planner;
    if (planner->has_fixed_order || config.ping_pong > 0 ||
        (search->wanted->split_k && !planner->gemm->grouping))
        return;
    config.cluster_m = config.cluster_n = 1;
    first_split(search, &config);
    WorkSplit whole = split_work(planner, &config);
    for (config.cluster_k = MOST_SHARES; config.cluster_k > 1; config.cluster_k /= 2) {
        if (whole.whole_tiles > clusters_on_chip(planner, &config) ||
            whole.steps < FEWEST_STEPS * config.cluster_k)
            continue;
        if (!search->wanted->stages)
            config.stages = MIN(sm90a_most_stages(planner, config), MOST_STAGES);
        offer(search, config);
    }
}

static void try_clusters(Search *search, HeddleConfig config) {
    const HeddleGemm *gemm = search->planner->gemm;
    bool is_open =
        !config.cluster_m && !config.cluster_n && config.cluster_k < 2 && config.stages > 1;
    if (is_open && !config.cluster_k && search->thorough)
        try_sharing_k(search, config);
    bool is_small = tile_count(gemm, &config) <= 2 * search->planner->machine->cu_count;
    size_t count = !is_open ? 1 : is_small ? COUNT_OF(clusters) : SMALL_CLUSTERS;
    for (size_t i = 0; i < count; i++) {
        config.cluster_m = MAX(search->wanted->cluster_m, clusters[i][0]);
        config.cluster_n = MAX(search->wanted->cluster_n, clusters[i][1]);
        if (gemm->m > (clusters[i][0] - 1) * config.tile_m &&
            gemm->n > (clusters[i][1] - 1) * config.tile_n)
            try_splits(search, config);
    }
}

/* As many as fit; and a single one, which needs no repacking. */
static void try_stages(Search *search, HeddleConfig config) {
    if (!config.stages)
        config.stages = MIN(sm90a_most_stages(search->planner, config), MOST_STAGES);
    try_clusters(search, config);
    int block_rows = search->planner->gemm->blocks_d.length * search->planner->halves;
    bool would_spill = config.tile_m > MAX(128, block_rows) && !search->wanted->tile_m;
    bool needs_tma = row_axis(search->planner, &config) || config.mfma == WAVE_ROWS;
    if (search->wanted->stages || would_spill || needs_tma ||
        (search->count && !search->planner->repacked_bytes && !search->planner->has_only_lanes))
        return;
    HeddleConfig refused = search->refused; /* whose reason is the better one to give */
    config.stages = 1;
    try_clusters(search, config);
    search->refused = refused;
}

static void try_steps(Search *search, HeddleConfig config) {
    enum { SMALL_TILE_ROWS = 192, LONG_STEP_BYTES = 72 << 10 };
    const Planner *planner = search->planner;
    int row = tma_row_elements(planner);
    config.tile_k = config.tile_k ? config.tile_k : row * config.waves_k;
    try_stages(search, config);
    /* Narrow weights fill a TMA row only over several of B's. */
    if (planner->widens && !search->wanted->tile_k) {
        int most = row * planner->operands[1].bits / planner->operands[0].bits * 2;
        for (int sum = config.tile_m + 4 * config.tile_n;
             config.tile_k < MIN(most, planner->gemm->k) &&
             sum * config.tile_k < LONG_STEP_BYTES;) {
            config.tile_k *= 2;
            try_stages(search, config);
        }
        return;
    }
    /* A small tile's steps are so short that their overhead counts. */
    config.tile_k *= 2;
    if (!search->wanted->tile_k && config.tile_m + config.tile_n <= SMALL_TILE_ROWS &&
        planner->gemm->k > row)
        try_stages(search, config);
}

static bool has_room(const Planner *planner, HeddleConfig config) {
    config.tile_k = config.tile_k ?: tma_row_elements(planner) * config.waves_k;
    config.stages = config.stages ?: planner->has_only_lanes ? 1 : 2;
    config.cluster_m = config.cluster_n = 1;
    return sm90a_fits(planner, &config, false, &(Footprint){0});
}

/* An epilogue can leave no registers for the tiles that rank first, so those do not count. */
void sm90a_offer_candidates(Search *search) {
    enum { FINALISTS = 14 };
    Tiles tiles;
    sm90a_list_tiles(search, &tiles);
    for (int tried = 0, finalists = 0;
         tried < tiles.count && (search->thorough || finalists < FINALISTS || !search->count);
         tried++) {
        int best = 0;
        for (int i = 1; i < tiles.count; i++)
            best = tiles.at[i].cycles < tiles.at[best].cycles ? i : best;
        tiles.at[best].cycles = INFINITY;
        finalists += has_room(search->planner, tiles.at[best].config);
        try_steps(search, tiles.at[best].config);
    }
}
