/* The tiles, and their division among warpgroups, that are worth a rough prediction. */
#include "gemm/plan/sm90a/planner.h"

enum { WIDEST_TILE = 256, WIDTH_STEP = 8 };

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

_Static_assert(MOST_TILES >= 2 * COUNT_OF(divisions) * WIDEST_TILE / WIDTH_STEP, "both ways round");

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
    int waves = MAX(waves_along(config, axis), 1);
    if (axis)
        return waves * multiple;
    multiple = MAX(multiple, planner->scales[0].row_block > 1 ? PART_OF_BLOCK : 1);
    return MAX(multiple, planner->gemm->blocks_d.length) * waves * planner->halves;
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

/* With a few tokens on the instruction's rows, most of those would be idle. */
static bool turning_may_pay(const Search *search) {
    const Planner *planner = search->planner;
    int64_t n = planner->sizes.most ?: planner->gemm->n;
    return may_turn(planner) && planner->sum_bytes <= 4 && search->wanted->stages != 1 &&
           !planner->has_only_lanes && 2 * n > planner->target->matrix_rows;
}

void sm90a_list_tiles(const Search *search, Tiles *tiles) {
    const HeddleConfig *wanted = search->wanted;
    const Planner *planner = search->planner;
    /* A warpgroup alone leaves the matrix cores idle while it promotes its sums. */
    bool avoids = planner->shapes[0].short_sums || planner->gemm->blocks_d.length ||
                  planner->gemm->grouping == HEDDLE_GROUP_BLOCKS;
    int ping_pong = wanted->ping_pong ?: -avoids, rows = planner->target->matrix_rows;
    Manner usual = {ping_pong, row_axis(planner, wanted), rows}, turned = {ping_pong, 1, rows};
    tiles->count = 0;
    if (!usual.row_axis)
        list_upright_tiles(search, tiles, usual);
    if (wanted->waves_m ? usual.row_axis : turning_may_pay(search))
        ADD_DIVISIONS(divisions, turned);
    if (!tiles->count)
        add_division(search, tiles, &(Division){rows, 1, ping_pong > 0, WIDTH_STEP, WIDEST_TILE},
                     usual);
}
