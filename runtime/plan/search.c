/* Completes a configuration: tries the tiles and splits that the caller left open, and keeps those
 * that the cost model likes best. */
#include "runtime/plan/groups.h"

#include "graph/graph.h"
#include "support/integers.h"

#include <inttypes.h>
#include <math.h>

static const int tile_sides[] = {16, 32, 64, 96, 128, 160, 192, 224, 256};

struct Search {
    const Planner *planner;
    const HeddleConfig *wanted;
    bool thorough; /* also vary what rules of thumb would settle */
    /* The best so far, in order. */
    HeddleConfig *configs;
    double *cycles;
    size_t capacity, count;
    HeddleConfig refused; /* the last that did not fit */
    uint64_t workspace_needed;
};

void search_keep(Search *search, const HeddleConfig *config, double cycles) {
    size_t place = search->count;
    for (; place > 0 && cycles < search->cycles[place - 1]; place--)
        if (place < search->capacity) {
            search->configs[place] = search->configs[place - 1];
            search->cycles[place] = search->cycles[place - 1];
        }
    if (place == search->capacity)
        return;
    search->configs[place] = *config;
    search->cycles[place] = cycles;
    search->count = MIN(search->count + 1, search->capacity);
}

static void offer(Search *search, const HeddleConfig *config, const Footprint *footprint) {
    const Planner *planner = search->planner;
    WorkSplit split = split_work(planner, config);
    uint64_t workspace = split_workspace_bytes(planner, config, &split);
    if (workspace > planner->gemm->workspace_bytes) {
        search->workspace_needed = MIN(search->workspace_needed, workspace);
        return;
    }
    search_keep(search, config, predict_cycles(planner, config, footprint, &split));
}

static int64_t tile_count(const HeddleGemm *gemm, const HeddleConfig *config) {
    return ceil_div(gemm->m, config->tile_m) * ceil_div(gemm->n, config->tile_n) * gemm->batch;
}

static void try_splits(Search *search, HeddleConfig config, const Footprint *footprint) {
    enum { FEWEST_STEPS = 4 };
    const Planner *planner = search->planner;
    const HeddleConfig *wanted = search->wanted;
    int64_t tiles = tile_count(planner->gemm, &config), cus = planner->machine->cu_count;
    int64_t steps = ceil_div(planner->gemm->k, config.tile_k);
    config.split_k = MAX(wanted->split_k, 1);
    config.stream_k = wanted->stream_k > 0 ? wanted->stream_k : -1;
    offer(search, &config, footprint);
    if (wanted->split_k > 1 || wanted->stream_k > 0 || !planner->gemm->workspace_bytes ||
        steps < 2 * FEWEST_STEPS)
        return;
    int64_t filling = MIN(cus / tiles, steps / FEWEST_STEPS);
    for (int64_t parts = filling; !wanted->split_k && parts > 1; parts /= 2) {
        config.split_k = (int32_t)parts;
        offer(search, &config, footprint);
        if (!search->thorough)
            break;
    }
    config.split_k = 1;
    config.stream_k = (int32_t)cus;
    if (!wanted->stream_k && !wanted->split_k && tiles % cus && 2 * tiles > cus)
        offer(search, &config, footprint);
}

/* As many waves as there are SIMDs if the tile divides, each with the squarest share. */
static void choose_waves(const Planner *planner, HeddleConfig *config) {
    static const int options[][2] = {{2, 2}, {4, 1}, {1, 4}, {2, 1}, {1, 2}, {1, 1}};
    int best = INT32_MAX, wanted_m = config->waves_m, wanted_n = config->waves_n;
    config->waves_m = MAX(wanted_m, 1);
    config->waves_n = MAX(wanted_n, 1);
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        int m = wanted_m ? wanted_m : options[i][0], n = wanted_n ? wanted_n : options[i][1];
        int cost = config->tile_m / m + config->tile_n / n +
                   MAX(planner->target->simds - m * n, 0) * (config->tile_m + config->tile_n);
        if (cost < best && config->tile_m % (m * config->mfma) == 0 &&
            config->tile_n % (n * config->mfma) == 0) {
            best = cost;
            config->waves_m = m;
            config->waves_n = n;
        }
    }
}

/* A line of the narrower factor is at least a cache line, and small tiles take longer steps. */
static int longest_step(const Planner *planner, const HeddleConfig *config) {
    enum { LINE_BITS = 1024, STAGE_BYTES = 16 << 10 };
    const Factor *factors = planner->factors;
    int bits = MIN(factors[0].bits, factors[1].bits), step = LINE_BITS / (bits == 6 ? 8 : bits);
    while ((config->tile_m * factors[0].bits + config->tile_n * factors[1].bits) / 4 * step <=
               STAGE_BYTES &&
           step < planner->gemm->k)
        step *= 2;
    return step;
}

/* Enough stages to keep the memory system full while one is read. */
static int usual_stages(const Planner *planner, const HeddleConfig *config, int stage_bytes) {
    enum { BYTES_IN_FLIGHT = 64 << 10 };
    int64_t steps = ceil_div(planner->gemm->k, config->tile_k);
    int64_t stages = MIN(1 + ceil_div(BYTES_IN_FLIGHT, stage_bytes), MIN(steps, MAX_STAGES));
    return (int)MAX(MIN(stages, planner->target->lds_bytes / stage_bytes), 2);
}

static bool try_step(Search *search, HeddleConfig config) {
    const Planner *planner = search->planner;
    Footprint footprint;
    config.stages = search->wanted->stages ? search->wanted->stages : 2;
    if (!config_fits(planner, &config, false, &footprint)) {
        search->refused = config;
        return false;
    }
    int usual = search->wanted->stages ? config.stages
                                       : usual_stages(planner, &config, footprint.stage_bytes);
    for (config.stages = search->thorough ? 2 : usual; config.stages <= usual; config.stages++)
        try_splits(search, config, &footprint);
    return true;
}

static void try_tile(Search *search, HeddleConfig config) {
    const Planner *planner = search->planner;
    /* f32 instructions are so short along k that the larger ones halve the code. */
    int waves_m = MAX(config.waves_m, 2), waves_n = MAX(config.waves_n, 2);
    if (!config.mfma)
        config.mfma = (planner->shapes[1].steps > 1 && config.tile_m % (32 * waves_m) == 0 &&
                       config.tile_n % (32 * waves_n) == 0) ||
                              config.tile_k % planner->shapes[0].k
                          ? 32
                          : 16;
    if (!planner->shapes[1].rows && !search->wanted->mfma)
        config.mfma = 16;
    choose_waves(planner, &config);
    if (config.tile_k) {
        try_step(search, config);
        return;
    }
    int longest = longest_step(planner, &config) * (search->thorough ? 2 : 1), tries = 0;
    for (config.tile_k = longest; config.tile_k >= MAX(planner_shape(planner, config.mfma)->k, 1) &&
                                  tries < (search->thorough ? 3 : 1);
         config.tile_k /= 2)
        tries += try_step(search, config);
    if (!tries && !search->refused.tile_k) {
        config.tile_k = longest;
        try_step(search, config);
    }
}

/* A side is pointless if a shorter one makes no more tiles. */
static bool side_is_useful(size_t index, int64_t size) {
    return index == 0 || tile_sides[index] == 32 ||
           ceil_div(size, tile_sides[index]) < ceil_div(size, tile_sides[index - 1]);
}

static void try_tiles(Search *search, bool every_side) {
    const HeddleGemm *gemm = search->planner->gemm;
    HeddleConfig config = *search->wanted;
    for (size_t m = 0; m < (search->wanted->tile_m ? 1 : COUNT_OF(tile_sides)); m++)
        for (size_t n = 0; n < (search->wanted->tile_n ? 1 : COUNT_OF(tile_sides)); n++) {
            config.tile_m = search->wanted->tile_m ? search->wanted->tile_m : tile_sides[m];
            config.tile_n = search->wanted->tile_n ? search->wanted->tile_n : tile_sides[n];
            if (every_side || (side_is_useful(m, gemm->m) && side_is_useful(n, gemm->n)))
                try_tile(search, config);
        }
}

/* The tiles that one L2 cache serves at a time should be a patch about as tall as it is wide.
 * Where that cannot matter, the plain grid spares the kernel its divisions. */
static int choose_band(const Planner *planner, const HeddleConfig *config) {
    const HeddleGemm *gemm = planner->gemm;
    int together = MAX(planner->machine->cu_count / planner->target->cache_count, 1);
    if (gemm->n <= config->tile_n || gemm->m <= config->tile_m ||
        (tile_count(gemm, config) <= planner->machine->cu_count &&
         config->tile_m * config->tile_n < 256 * 192))
        return -1;
    int band = 1;
    while (2 * band * band * config->tile_m < together * config->tile_n)
        band *= 2;
    return band;
}

static HeddleStatus check_wanted(const HeddleConfig *wanted) {
    const int32_t fields[] = {wanted->tile_m,
                              wanted->tile_n,
                              wanted->tile_k,
                              wanted->waves_m,
                              wanted->waves_n,
                              wanted->mfma,
                              wanted->stages,
                              wanted->split_k,
                              MAX(wanted->stream_k, -2) == -1 ? 0 : wanted->stream_k,
                              wanted->band == -1 ? 0 : wanted->band};
    static const char *const names[] = {"tile_m", "tile_n", "tile_k",  "waves_m",  "waves_n",
                                        "mfma",   "stages", "split_k", "stream_k", "band"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i] < 0 || (i < 7 && fields[i] > 1 << 13))
            return fail(HEDDLE_INVALID, "%s cannot be %d", names[i], fields[i]);
    if (MIN(wanted->cluster_m, wanted->cluster_n) < 0 ||
        MAX(wanted->cluster_m, wanted->cluster_n) > 1 << 13)
        return fail(HEDDLE_INVALID, "a cluster cannot be %dx%d", wanted->cluster_m,
                    wanted->cluster_n);
    if (wanted->split_k > 1 && wanted->stream_k > 0)
        return fail(HEDDLE_INVALID,
                    "split_k is %d and stream_k is %d, but a kernel can use only one",
                    wanted->split_k, wanted->stream_k);
    return HEDDLE_OK;
}

static HeddleStatus explain_failure(const Search *search) {
    if (search->workspace_needed < UINT64_MAX)
        return fail(HEDDLE_UNSUPPORTED,
                    "splitting K needs %" PRIu64 " bytes of workspace, and there are %" PRIu64,
                    search->workspace_needed, search->planner->gemm->workspace_bytes);
    Footprint footprint;
    config_fits(search->planner, &search->refused, true, &footprint);
    return HEDDLE_UNSUPPORTED;
}

static HeddleStatus run_search(Search *search) {
    if (search->planner->target->group_waves)
        return groups_search(search->planner, search->wanted, search->thorough, search);
    search->workspace_needed = UINT64_MAX;
    try_tiles(search, false);
    if (!search->count)
        try_tiles(search, true);
    for (size_t i = 0; i < search->count; i++)
        if (!search->configs[i].band)
            search->configs[i].band = choose_band(search->planner, &search->configs[i]);
    return search->count ? HEDDLE_OK : explain_failure(search);
}

HeddleStatus plan_gemm(const Problem *problem, const Machine *machine, const HeddleConfig *wanted,
                       Plan *plan) {
    const HeddleGemm *gemm = &problem->gemm;
    Planner planner;
    TRY(planner_start(&planner, problem, machine));
    TRY(check_wanted(wanted));
    Search search = {&planner, wanted, .configs = &plan->config, &plan->cycles, 1};
    if (gemm->m && gemm->n && gemm->k) {
        TRY(run_search(&search));
    } else {
        /* With nothing to multiply, there is nothing to choose. */
        plan->config = (HeddleConfig){sizeof plan->config,
                                      FINISH_TILE_M,
                                      FINISH_TILE_N,
                                      planner.shapes[0].k,
                                      machine->target->simds,
                                      1,
                                      16,
                                      2,
                                      1,
                                      -1,
                                      -1};
        plan->cycles = 0;
    }
    if (machine->target->group_waves)
        return groups_plan_launches(&planner, plan);
    plan->split = split_work(&planner, &plan->config);
    plan->workspace_bytes = split_workspace_bytes(&planner, &plan->config, &plan->split);
    return plan_launches(&planner, plan);
}

size_t plan_candidates(const Problem *problem, const Machine *machine, HeddleConfig *configs,
                       size_t capacity) {
    enum { MAX_CANDIDATES = 4096 };
    const HeddleGemm *gemm = &problem->gemm;
    double cycles[MAX_CANDIDATES];
    Planner planner;
    if (planner_start(&planner, problem, machine) != HEDDLE_OK || !gemm->m || !gemm->n || !gemm->k)
        return 0;
    Search search = {&planner, &(HeddleConfig)HEDDLE_CONFIG_INIT,        true, configs,
                     cycles,   .capacity = MIN(capacity, MAX_CANDIDATES)};
    return run_search(&search) == HEDDLE_OK ? search.count : 0;
}
