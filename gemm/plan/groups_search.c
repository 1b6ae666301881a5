/* Tries what the caller left open of a configuration. */
#include "gemm/plan/groups.h"

#include "support/integers.h"

#include <inttypes.h>
#include <math.h>

static const struct {
    int m, n;
} tiles[] = {{128, 256}, {256, 128}, {128, 224}, {128, 208}, {192, 192}, {128, 192}, {128, 176},
             {128, 160}, {128, 144}, {128, 128}, {64, 256},  {128, 112}, {128, 96},  {128, 80},
             {128, 64},  {64, 192},  {64, 128},  {64, 96},   {128, 48},  {128, 32},  {128, 16},
             {64, 64},   {64, 48},   {64, 32},   {64, 16}};

typedef struct {
    const Planner *planner;
    const HeddleConfig *wanted;
    bool thorough;
    Search *search;
    bool found;
    bool is_deepest;      /* no more stages would fit than are being tried */
    HeddleConfig refused; /* the last that did not fit */
    uint64_t workspace_needed;
} Trial;

/* The tiles in flight share the most as a patch that is about as tall as it is wide. */
static int usual_band(const Planner *planner, const HeddleConfig *config) {
    double side = sqrt((double)planner->machine->cu_count * config->tile_m * config->tile_n);
    return MAX((int)lround(side / (config->tile_m * config->cluster_m)), 1);
}

/* Memory streams fastest with about this much on its way. More lets some CUs starve the others. */
static int useful_stages(const GroupFootprint *footprint) {
    enum { BYTES_IN_FLIGHT = 7700000, FEWEST_STAGES = 4 };
    if (!footprint->streamed_bytes)
        return INT32_MAX;
    return MAX(1 + (int)lround((double)BYTES_IN_FLIGHT / footprint->streamed_bytes), FEWEST_STAGES);
}

static void offer(Trial *trial, HeddleConfig config) {
    const Planner *planner = trial->planner;
    GroupFootprint footprint;
    Repacked repacked[2];
    if (!groups_config_fits(planner, &config, false, &footprint)) {
        trial->refused = config;
        return;
    }
    int useful = useful_stages(&footprint);
    if (!trial->wanted->stages && config.stages > useful) {
        config.stages = useful;
        if (trial->is_deepest)
            offer(trial, config);
        return;
    }
    WorkSplit split = groups_split_work(planner, &config);
    uint64_t workspace = groups_place_workspace(planner, &config, &split, repacked);
    bool is_demanded = trial->wanted->split_k > 1 || trial->wanted->stream_k > 0;
    if (!is_demanded && !split_fits_launches(planner, &config, &split))
        return;
    for (int side = 0; side < 2; side++)
        if (repacked[side].pitch && !trial->wanted->stages && !repacking_fits_launch(planner, side))
            return;
    if (workspace > planner->gemm->workspace_bytes) {
        trial->workspace_needed = MIN(trial->workspace_needed, workspace);
        return;
    }
    if (!config.band)
        config.band = usual_band(planner, &config);
    trial->found = true;
    search_keep(trial->search, &config,
                groups_predict_cycles(planner, &config, &footprint, &split));
}

static void try_clusters(Trial *trial, HeddleConfig config) {
    const HeddleGemm *gemm = trial->planner->gemm;
    bool open = !config.cluster_m && !config.cluster_n && config.stages > 1;
    config.cluster_m = MAX(config.cluster_m, 1);
    config.cluster_n = MAX(config.cluster_n, 1);
    offer(trial, config);
    if (!open || config.split_k > 1 || config.stream_k > 0)
        return;
    /* A pair shares the factor that does not change between its two tiles. */
    for (config.cluster_m = 1; config.cluster_m <= 2; config.cluster_m++) {
        config.cluster_n = 3 - config.cluster_m;
        if (config.cluster_m > 1 ? gemm->m > config.tile_m : gemm->n > config.tile_n)
            offer(trial, config);
    }
}

static void try_splits(Trial *trial, HeddleConfig config) {
    enum { FEWEST_STEPS = 2 };
    const HeddleConfig *wanted = trial->wanted;
    config.split_k = MAX(wanted->split_k, 1);
    config.stream_k = wanted->stream_k > 0 ? wanted->stream_k : -1;
    try_clusters(trial, config);
    if (wanted->split_k || wanted->stream_k > 0)
        return;
    WorkSplit whole = split_work(trial->planner, &config);
    int64_t cus = trial->planner->machine->cu_count;
    config.split_k = (int32_t)MIN(cus / whole.whole_tiles, whole.steps / FEWEST_STEPS);
    for (; config.split_k > 1; config.split_k = trial->thorough ? config.split_k / 2 : 1)
        try_clusters(trial, config);
    config.split_k = 1;
    config.stream_k = (int32_t)cus;
    if (!wanted->stream_k && whole.whole_tiles % cus && 2 * whole.whole_tiles > cus &&
        whole.steps >= 8 * FEWEST_STEPS)
        try_clusters(trial, config);
}

/* As many as fit with one workgroup on a CU, and with two; and a single one, which needs no
 * repacking. */
static void try_stages(Trial *trial, HeddleConfig config) {
    enum { MOST_STAGES = 12 };
    const Planner *planner = trial->planner;
    if (config.stages) {
        try_splits(trial, config);
        return;
    }
    HeddleConfig alone = config;
    alone.cluster_m = alone.cluster_n = 1;
    int resident = 0;
    for (alone.stages = MOST_STAGES; alone.stages > 1; alone.stages--) {
        GroupFootprint footprint;
        if (!groups_config_fits(planner, &alone, false, &footprint) ||
            footprint.resident <= resident)
            continue;
        trial->is_deepest = !resident;
        resident = footprint.resident;
        config.stages = alone.stages;
        try_splits(trial, config);
    }
    config.stages = 1;
    if (!resident || !groups_can_box(planner, GEMM_A) || !groups_can_box(planner, GEMM_B))
        try_splits(trial, config);
}

static void try_steps(Trial *trial, HeddleConfig config) {
    enum { SMALL_TILE_LINES = 192 };
    const Planner *planner = trial->planner;
    int line = planner->target->tma_row_bytes * 8 / planner->factors[0].bits;
    config.tile_k = config.tile_k ? config.tile_k : line;
    try_stages(trial, config);
    config.tile_k *= 2;
    if (!trial->wanted->tile_k && config.tile_m + config.tile_n <= SMALL_TILE_LINES &&
        planner->gemm->k > line)
        try_stages(trial, config);
}

/* A group for every 64 rows, up to three; a flat, wide tile has two side by side. */
static void try_tile(Trial *trial, HeddleConfig config) {
    const Target *target = trial->planner->target;
    int fragments = MAX(config.tile_m / target->matrix_rows, 1);
    if (!config.mfma)
        config.mfma = target->matrix_rows;
    if (!config.waves_m)
        config.waves_m = target->matrix_waves * (fragments > 3 ? 2 : fragments);
    if (!config.waves_n)
        config.waves_n = fragments == 1 && config.tile_n == 256 ? 2 : 1;
    try_steps(trial, config);
    config.waves_m = target->matrix_waves;
    if (!trial->wanted->waves_m && config.tile_m == 128 && config.tile_n == 128)
        try_steps(trial, config);
}

HeddleStatus groups_search(const Planner *planner, const HeddleConfig *wanted, bool thorough,
                           Search *search) {
    Trial trial = {planner, wanted, thorough, search, .workspace_needed = UINT64_MAX};
    HeddleConfig config = *wanted;
    for (size_t i = 0; i < (wanted->tile_m && wanted->tile_n ? 1 : COUNT_OF(tiles)); i++) {
        config.tile_m = wanted->tile_m ? wanted->tile_m : tiles[i].m;
        config.tile_n = wanted->tile_n ? wanted->tile_n : tiles[i].n;
        try_tile(&trial, config);
    }
    if (trial.found)
        return HEDDLE_OK;
    if (trial.workspace_needed < UINT64_MAX)
        return fail(HEDDLE_UNSUPPORTED,
                    "splitting K or repacking needs %" PRIu64
                    " bytes of workspace, and there are %" PRIu64,
                    trial.workspace_needed, planner->gemm->workspace_bytes);
    GroupFootprint footprint;
    groups_config_fits(planner, &trial.refused, true, &footprint);
    return HEDDLE_UNSUPPORTED;
}
