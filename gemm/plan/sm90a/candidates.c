/* Tries what the caller left open of a configuration. */
#include "gemm/plan/sm90a/planner.h"

#include <math.h>

static const struct {
    int m, n;
} tiles[] = {{128, 256}, {256, 128}, {128, 224}, {128, 208}, {192, 192}, {128, 192}, {128, 176},
             {128, 160}, {128, 144}, {128, 128}, {64, 256},  {128, 112}, {128, 96},  {128, 80},
             {128, 64},  {64, 192},  {64, 128},  {64, 96},   {128, 48},  {128, 32},  {128, 16},
             {64, 64},   {64, 48},   {64, 32},   {64, 16}};

/* Memory streams fastest with about this much on its way. More lets some CUs starve the others. */
static int useful_stages(const Footprint *footprint) {
    enum { BYTES_IN_FLIGHT = 7700000, FEWEST_STAGES = 4 };
    if (!footprint->streamed_bytes)
        return INT32_MAX;
    return MAX(1 + (int)lround((double)BYTES_IN_FLIGHT / footprint->streamed_bytes), FEWEST_STAGES);
}

/* `is_deepest`: no more stages would fit than are being tried. */
static void offer(Search *search, HeddleConfig config, bool is_deepest) {
    Footprint footprint;
    if (!search_fits(search, &config, &footprint))
        return;
    int useful = useful_stages(&footprint);
    if (search->wanted->stages || config.stages <= useful) {
        search_offer(search, &config, &footprint, &(WorkSplit){0});
    } else if (is_deepest) {
        config.stages = useful;
        offer(search, config, is_deepest);
    }
}

static void try_clusters(Search *search, HeddleConfig config, bool is_deepest) {
    const HeddleGemm *gemm = search->planner->gemm;
    bool open = !config.cluster_m && !config.cluster_n && config.stages > 1;
    config.cluster_m = MAX(config.cluster_m, 1);
    config.cluster_n = MAX(config.cluster_n, 1);
    offer(search, config, is_deepest);
    if (!open || config.split_k > 1 || config.stream_k > 0)
        return;
    /* A pair shares the operand that does not change between its two tiles. */
    for (config.cluster_m = 1; config.cluster_m <= 2; config.cluster_m++) {
        config.cluster_n = 3 - config.cluster_m;
        if (config.cluster_m > 1 ? gemm->m > config.tile_m : gemm->n > config.tile_n)
            offer(search, config, is_deepest);
    }
}

static void try_splits(Search *search, HeddleConfig config, bool is_deepest) {
    first_split(search, &config);
    do
        try_clusters(search, config, is_deepest);
    while (next_split(search, &config));
}

/* As many as fit with one workgroup on a CU, and with two; and a single one, which needs no
 * repacking. */
static void try_stages(Search *search, HeddleConfig config) {
    enum { MOST_STAGES = 12 };
    const Planner *planner = search->planner;
    if (config.stages) {
        try_splits(search, config, false);
        return;
    }
    HeddleConfig alone = config;
    alone.cluster_m = alone.cluster_n = 1;
    int resident = 0;
    for (alone.stages = MOST_STAGES; alone.stages > 1; alone.stages--) {
        Footprint footprint;
        if (!sm90a_fits(planner, &alone, false, &footprint) || footprint.resident <= resident)
            continue;
        config.stages = alone.stages;
        try_splits(search, config, !resident);
        resident = footprint.resident;
    }
    config.stages = 1;
    if (!resident || planner->repacked_bytes)
        try_splits(search, config, false);
}

static void try_steps(Search *search, HeddleConfig config) {
    enum { SMALL_TILE_ROWS = 192 };
    const Planner *planner = search->planner;
    int row = tma_row_elements(planner);
    config.tile_k = config.tile_k ? config.tile_k : row * config.waves_k;
    try_stages(search, config);
    config.tile_k *= 2;
    if (!search->wanted->tile_k && config.tile_m + config.tile_n <= SMALL_TILE_ROWS &&
        planner->gemm->k > row)
        try_stages(search, config);
}

/* A warpgroup for every 64 rows, up to three; a flat, wide tile has two side by side. */
static void try_tile(Search *search, HeddleConfig config) {
    const Target *target = search->planner->target;
    int fragments = MAX(config.tile_m / target->matrix_rows, 1);
    if (!config.mfma)
        config.mfma = target->matrix_rows;
    config.waves_k = MAX(config.waves_k, 1);
    if (!config.waves_m)
        config.waves_m = target->matrix_waves * (fragments > 3 ? 2 : fragments);
    if (!config.waves_n)
        config.waves_n = fragments == 1 && config.tile_n == 256 ? 2 : 1;
    try_steps(search, config);
    config.waves_m = target->matrix_waves;
    if (!search->wanted->waves_m && config.tile_m == 128 && config.tile_n == 128)
        try_steps(search, config);
}

void sm90a_offer_candidates(Search *search) {
    const HeddleConfig *wanted = search->wanted;
    HeddleConfig config = *wanted;
    for (size_t i = 0; i < (wanted->tile_m && wanted->tile_n ? 1 : COUNT_OF(tiles)); i++) {
        config.tile_m = wanted->tile_m ? wanted->tile_m : tiles[i].m;
        config.tile_n = wanted->tile_n ? wanted->tile_n : tiles[i].n;
        try_tile(search, config);
    }
}
