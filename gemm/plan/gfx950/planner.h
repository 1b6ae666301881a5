/* Planning for gfx950, whose waves copy for themselves and multiply from registers. */
#pragma once

#include "gemm/plan/gfx950/cost.h"

static inline const MatrixShape *shape_with_rows(const Planner *planner, int rows) {
    return &planner->shapes[rows == 32];
}

static inline bool has_block_scales(const Planner *planner) {
    return planner->scales[0].type || planner->scales[1].type;
}

/* The small instruction draws less power for the same work. But f32 ones are so short along k that
 * the large one is worth having, for half the code; and it hides more of TF32's conversions. */
static inline int usual_mfma(const Planner *planner, const HeddleConfig *config) {
    const MatrixShape *large = &planner->shapes[1];
    bool divides = tile_side(planner, config, 0) % (32 * MAX(config->waves_m, 2)) == 0 &&
                   config->tile_n % (32 * MAX(config->waves_n, 2)) == 0;
    return large->rows && (((large->steps > 1 || planner->split_tf32) && divides) ||
                           config->tile_k % planner->shapes[0].k)
               ? 32
               : 16;
}

/* Files and options from before waves could share K or persist name a tile, and mean neither. */
static inline bool is_free(const HeddleConfig *wanted) {
    return !wanted->tile_m && !wanted->tile_n && !wanted->tile_k && !wanted->waves_m &&
           !wanted->waves_n;
}

/* planner.c: the band that makes the tiles behind one L2 cache about as tall as they are wide. */
int square_band(const Planner *planner, const HeddleConfig *config);

/* candidates.c */
/* Offers those for the problem as it is. `effort` is from 1 to FULL_EFFORT. */
enum { FULL_EFFORT = 4 };
void offer_tiles(Search *search, int effort);
/* Offers a configuration's kernel with the other splits of K and bands that it can take as
 * arguments. */
void offer_kernel(Search *search, const HeddleConfig *config);

/* token_counts.c */
void gfx950_offer_candidates(Search *search);

/* in_lanes.c */
static inline bool works_in_lanes(const HeddleConfig *config) {
    return config->tile_m == 1 && config->tile_n == 1;
}

bool fits_in_lanes(const Planner *planner, const HeddleConfig *config, bool explain);
void offer_in_lanes(Search *search);
double in_lanes_cycles(const Gfx950Costs *costs, const Planner *planner);
void launch_in_lanes(const Planner *planner, GemmClass *kernel);

/* fit.c */
bool gfx950_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out);
/* Turns the footprint for other stages into that for the configuration's, if LDS holds them. */
bool gfx950_restages(const Planner *planner, const HeddleConfig *config, Footprint *footprint);

/* cost.c */
double gfx950_predict_cycles(const Planner *planner, const HeddleConfig *config,
                             const Footprint *footprint, const WorkSplit *split);

/* rough.c */

/* One side of a tile: its rows, how many such cover the problem, what it fetches for one k, and how
 * many waves can divide it. */
typedef struct {
    float size, tiles, bytes, most_waves;
    float slowness; /* of the matrix instruction that it allows */
} RoughSide;

RoughSide rough_side(const Planner *planner, int side, int size);
/* For one side along m with each along n: in whole tiles, and with K split. FLT_MAX if that is
 * unlikely to be possible. */
void rough_cycles(const Planner *planner, int wanted_parts, const RoughSide *m, const RoughSide *n,
                  int n_count, float *whole, float *split);
