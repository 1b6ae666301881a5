/* Planning for gfx950, whose waves copy for themselves and multiply from registers. */
#pragma once

#include "gemm/plan/planner.h"

static inline const MatrixShape *shape_with_rows(const Planner *planner, int rows) {
    return &planner->shapes[rows == 32];
}

static inline bool has_block_scales(const Planner *planner) {
    return planner->scales[0].type || planner->scales[1].type;
}

/* candidates.c */
void gfx950_offer_candidates(Search *search);

/* fit.c */
bool gfx950_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out);
/* Turns the footprint for two stages into that for the configuration's, if LDS holds them. */
bool gfx950_deepens(const Planner *planner, const HeddleConfig *config, Footprint *footprint);

/* cost.c */
double gfx950_predict_cycles(const Planner *planner, const HeddleConfig *config,
                             const Footprint *footprint, const WorkSplit *split);
/* Of repacking those operands, `bytes` in all, and then the whole problem in large tiles. */
double rough_repacked_cycles(const Planner *planner, const bool repacks[2], uint64_t bytes);

/* One side of a tile: its rows, how many such cover the problem, and their bits for one k. */
typedef struct {
    float size, tiles, bits;
} RoughSide;

/* For one side along m with each along n. Much quicker than a prediction, and good only for telling
 * which tiles are worth one. */
void rough_cycles(const Planner *planner, const RoughSide *m, const RoughSide *n, int n_count,
                  float *cycles);
