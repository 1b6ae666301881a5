/* Tries what the caller left open of a configuration. */
#include "gemm/plan/sm90a/planner.h"

#include <math.h>

enum { WIDEST_TILE = 256, WIDTH_STEP = 8, MOST_STAGES = 12 };

/* How warpgroups share the rows of a tile's instructions, and the widths at which that is worth a
 * try. */
typedef struct {
    int rows, warpgroups;
    bool ping_pong;
    int narrowest, widest;
    int more_sets; /* of so many warpgroups, with which they share K */
} Division;

static const Division divisions[] = {
    {64, 1, false, 8, 256},   {128, 2, false, 8, 256}, {192, 3, false, 48, 208},
    {256, 2, false, 64, 200}, {64, 1, true, 128, 256}, {128, 1, true, 64, 200},
    {192, 1, true, 80, 136},
};

/* Each warpgroup needs rows of both halves. */
static const Division gated_divisions[] = {{128, 1, false, 8, 128},
                                           {256, 2, false, 8, 200},
                                           {384, 3, false, 48, 104},
                                           {128, 1, true, 32, 200}};

/* With few columns the work is to widen the weights, and that takes several warpgroups. */
static const Division widening_divisions[] = {{64, 1, false, 8, 32, 1},  {64, 1, false, 8, 16, 3},
                                              {128, 2, false, 8, 32, 1}, {192, 3, false, 8, 40},
                                              {256, 4, false, 8, 96},    {256, 2, false, 8, 56}};
static const Division gated_widening_divisions[] = {{128, 1, false, 8, 32, 1},
                                                    {128, 1, false, 8, 16, 3},
                                                    {256, 2, false, 8, 16, 1},
                                                    {384, 3, false, 8, 40}};

/* With the waves' own instructions, a lane takes whole words of weights, but reads B itself. */
static const Division wave_divisions[] = {
    {64, 1, false, 8, 32, 1},  {64, 1, false, 8, 16, 3}, {128, 1, false, 8, 32, 1},
    {128, 1, false, 8, 16, 3}, {128, 2, false, 8, 16},   {128, 2, false, 8, 16, 1},
    {192, 3, false, 8, 32},    {256, 2, false, 8, 48},   {256, 2, false, 8, 16, 1},
    {256, 4, false, 8, 16},    {384, 3, false, 8, 32}};

/* Sums of f64 take twice the registers, and a wave reads the least LDS if its share is square. */
static const Division f64_divisions[] = {{64, 1, false, 8, 128},
                                         {128, 2, false, 8, 128},
                                         {256, 2, false, 8, 80},
                                         {128, 1, false, 8, 64}};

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

/* With as many workgroups as the chip has room for. Their sums take some of the stages' LDS. Its
 * cost has not been measured, so only a search that times its finds tries it. */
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
        if (!search->thorough)
            return;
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

typedef struct {
    int count;
    struct {
        HeddleConfig config;
        double cycles; /* infinite once it has been tried */
    } at[2 * COUNT_OF(divisions) * WIDEST_TILE / WIDTH_STEP];
} Tiles;

static void add_tile(const Search *search, Tiles *tiles, HeddleConfig config) {
    tiles->at[tiles->count].config = config;
    tiles->at[tiles->count++].cycles = sm90a_rough_cycles(search->planner, config);
}

/* What a list of divisions is tried with. */
typedef struct {
    int ping_pong; /* as in a HeddleConfig */
    int row_axis, mfma;
} Manner;

/* A's blocks of scales cost least in wide parts. */
static int64_t width_multiple(const Planner *planner, const HeddleConfig *config) {
    enum { PART_OF_BLOCK = 32 };
    bool lanes_may_copy = planner->repacked_bytes || planner->has_only_lanes || config->stages == 1;
    int axis = !row_axis(planner, config);
    int multiple = is_transposed(planner, axis) ? tma_row_elements(planner)
                                                : column_multiple(planner, lanes_may_copy);
    if (axis)
        return config->waves_n * multiple;
    multiple = MAX(multiple, planner->scales[0].row_block > 1 ? PART_OF_BLOCK : 0);
    return MAX(config->waves_m * multiple, planner->gemm->blocks_d.length) * planner->halves;
}

/* For each number of tiles, the narrowest that covers the axis. Groups have many numbers. */
static void add_widths(const Search *search, Tiles *tiles, HeddleConfig config,
                       const Division *division) {
    const Planner *planner = search->planner;
    const HeddleConfig *wanted = search->wanted;
    bool along_n = !row_axis(planner, &config), varies = along_n && planner->sizes.deviation > 0;
    int32_t *width = along_n ? &config.tile_n : &config.tile_m;
    int64_t size = MAX(along_n ? planner->sizes.most ?: planner->gemm->n : planner->gemm->m, 1),
            multiple = width_multiple(planner, &config);
    for (int64_t most = MAX(division->widest / multiple, 1) * multiple; most > 0;
         most = *width - multiple) {
        *width = (int32_t)round_up(varies ? MIN(size, most) : ceil_div(size, ceil_div(size, most)),
                                   multiple);
        if (*width < division->narrowest && !wanted->tile_m && !wanted->waves_m &&
            wanted->ping_pong < 1)
            return;
        add_tile(search, tiles, config);
    }
}

static void add_division(const Search *search, Tiles *tiles, const Division *division,
                         Manner manner) {
    const HeddleConfig *wanted = search->wanted;
    HeddleConfig config = *wanted;
    int32_t *sides[] = {&config.tile_m, &config.tile_n}, waves[] = {1, 1};
    waves[manner.row_axis] = division->warpgroups * search->planner->target->matrix_waves;
    *sides[manner.row_axis] = *sides[manner.row_axis] ?: division->rows;
    config.waves_m = wanted->waves_m ?: waves[0];
    config.waves_n = wanted->waves_n ?: waves[1];
    config.waves_k = wanted->waves_k ?: 1 + division->more_sets;
    config.mfma = wanted->mfma ?: manner.mfma;
    config.ping_pong = division->ping_pong ? 1 : -1;
    if (*sides[!manner.row_axis])
        add_tile(search, tiles, config);
    else
        add_widths(search, tiles, config, division);
}

static void add_divisions(const Search *search, Tiles *tiles, const Division *list, size_t count,
                          Manner manner) {
    int rows = manner.row_axis ? search->wanted->tile_n : search->wanted->tile_m;
    for (const Division *division = list; division < list + count; division++)
        if ((!rows || rows == division->rows) && manner.ping_pong != (division->ping_pong ? -1 : 1))
            add_division(search, tiles, division, manner);
}

#define ADD_DIVISIONS(list, manner) add_divisions(search, tiles, list, COUNT_OF(list), manner)

static void list_upright_tiles(const Search *search, Tiles *tiles, Manner manner) {
    const Planner *planner = search->planner;
    bool is_gated = planner->halves > 1;
    if (planner->sum_bytes > 4)
        ADD_DIVISIONS(f64_divisions, manner);
    else if (is_gated)
        ADD_DIVISIONS(gated_divisions, manner);
    else
        ADD_DIVISIONS(divisions, manner);
    if (!planner->widens)
        return;
    if (is_gated)
        ADD_DIVISIONS(gated_widening_divisions, manner);
    else
        ADD_DIVISIONS(widening_divisions, manner);
    manner.mfma = WAVE_ROWS;
    if (!is_transposed(planner, 1) && !planner->has_only_lanes)
        ADD_DIVISIONS(wave_divisions, manner);
}

static void list_tiles(const Search *search, Tiles *tiles) {
    const HeddleConfig *wanted = search->wanted;
    const Planner *planner = search->planner;
    /* A warpgroup alone leaves the matrix cores idle while it promotes its sums. */
    bool avoids = planner->shapes[0].short_sums || planner->gemm->blocks_d.length ||
                  planner->gemm->grouping == HEDDLE_GROUP_BLOCKS;
    Manner manner = {wanted->ping_pong
                         ?: avoids ? -1
                                   : 0,
                     wanted->waves_m && row_axis(planner, wanted), planner->target->matrix_rows};
    if (!manner.row_axis)
        list_upright_tiles(search, tiles, manner);
    int64_t n = planner->sizes.most ?: planner->gemm->n;
    Manner turned = {manner.ping_pong, 1, manner.mfma};
    if (manner.row_axis || (!wanted->waves_m && may_turn(planner) && planner->sum_bytes <= 4 &&
                            wanted->stages != 1 && !planner->has_only_lanes && 2 * n > manner.mfma))
        ADD_DIVISIONS(divisions, turned);
    if (!tiles->count)
        add_division(search, tiles,
                     &(Division){manner.mfma, 1, manner.ping_pong > 0, WIDTH_STEP, WIDEST_TILE},
                     manner);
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
    tiles.count = 0;
    list_tiles(search, &tiles);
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
