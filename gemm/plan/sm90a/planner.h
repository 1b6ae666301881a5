/* Planning for Hopper, whose warpgroups multiply straight from LDS.
 *
 * With two stages or more, TMA fetches A and B, and what it cannot read is first repacked into the
 * workspace. With one, the waves fetch them through their registers. */
#pragma once

#include "gemm/plan/planner.h"

/* Whether TMA can address the operand where it lies. */
bool tma_can_address(const Planner *planner, GemmOperand operand);

/* The matrix that the epilogue can take through D's slots in LDS, or 0. */
GemmOperand staged_input(const Planner *planner);

/* So many workgroups with consecutive numbers run side by side, and L2 merges what they read at
 * the same time. Consecutive clusters lie far apart, and what they multicast is not merged. */
enum { NEIGHBOURS = 8 };

/* Of k. */
static inline int tma_row_elements(const Planner *planner) {
    return planner->target->tma_row_bytes * 8 / planner->operands[1].bits;
}

/* Of a warpgroup's. The instructions for i8 lack most odd multiples of 8. */
static inline int column_multiple(const Planner *planner, bool lanes_copy) {
    return lanes_copy || planner->shapes[0].result == HEDDLE_I32 ? 16 : 8;
}

/* Whether LDS may hold A or B with k across its rows. */
static inline bool is_transposed(const Planner *planner, int side) {
    return !planner->shapes[0].needs_k_inner &&
           !(planner->operands[side].k_inner && planner->copies_k_inner[side]);
}

/* Of the tile, along which the matrix instructions' rows lie. */
static inline int row_axis(const Planner *planner, const HeddleConfig *config) {
    return warpgroup_axis(planner->target, config->waves_m);
}

/* Whether they may lie along n. A factor in registers has the rows, and so fixes them. */
static inline bool may_turn(const Planner *planner) {
    return !planner->widens && !planner->shapes[0].by_waves && !planner->gemm->batch_invariant;
}

static inline int waves_along(const HeddleConfig *config, int axis) {
    return axis ? config->waves_n : config->waves_m;
}

/* Of its instructions, in one half. */
static inline int warpgroup_columns(const Planner *planner, const HeddleConfig *config) {
    int axis = !row_axis(planner, config);
    return tile_side(planner, config, axis) / waves_along(config, axis);
}

/* The `mfma` of the instruction that each wave has for itself, where there is a choice. */
enum { WAVE_ROWS = 16 };

/* How many block scales a lane holds for its columns. */
static inline int column_scales(const Planner *planner, const HeddleConfig *config) {
    int block = planner->scales_sums ? planner->scales[!row_axis(planner, config)].row_block : 0;
    int columns = warpgroup_columns(planner, config);
    return block > 1 ? columns / (int)gcd(columns, block) : block * columns / 4;
}

static inline int consumer_waves(const HeddleConfig *config) {
    return config_waves(config) << (config->ping_pong > 0);
}

/* That take the tiles in no more rounds than `most` would. */
static inline int64_t fewest_clusters(int64_t tiles, int64_t most) {
    return tiles ? ceil_div(tiles, ceil_div(tiles, most)) : 0;
}

enum { MOST_TILES = 448 };

typedef struct {
    int count;
    struct {
        HeddleConfig config;
        double cycles; /* infinite once it has been tried */
    } at[MOST_TILES];
} Tiles;

void sm90a_list_tiles(const Search *search, Tiles *tiles);
void sm90a_offer_candidates(Search *search);
/* Of a configuration whose stages are open, with one workgroup on a CU. At least 2. */
int sm90a_most_stages(const Planner *planner, HeddleConfig config);
/* To rank tiles by, from their size and waves alone. */
double sm90a_rough_cycles(const Planner *planner, HeddleConfig config);
bool sm90a_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out);

/* turns.c. `cycles` are those of the whole plan. */
Turns plan_turns(const Planner *planner, const HeddleConfig *config, const Footprint *footprint,
                 int64_t tiles, double cycles);
/* As a part of its time: what a plan risks, should another stream hold some CUs. */
double expected_hold_up(const Planner *planner, const HeddleConfig *config,
                        const Footprint *footprint, const WorkSplit *split, double cycles);
