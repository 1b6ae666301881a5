/* Hands a workgroup its work, one tile and range of k at a time, by the class's TilePolicy. */
#pragma once

#include "graph/expr.h"

typedef struct Gemm Gemm;

/* Where the sums of a split tile lie in the workspace. A slot holds one packed tile of them. */
typedef struct {
    ExprId tile, part; /* its number among the split ones, and which part to fill */
    ExprId size[2];    /* of a slot */
    ExprId extent[2];  /* how much of it D needs */
    ExprId corner[2];  /* of the tile at hand, in a slot */
} Slots;

typedef struct {
    ExprId group;                  /* of a grouped GEMM, or the matrix of a batch */
    ExprId origin[2], end[2];      /* along m and n; nothing at or past the end is touched */
    ExprId first_step, step_count; /* along k; none only for an empty group */
    ExprId k_begin, k_end;         /* none, or those of a group along k */
    ExprId number[2];              /* none where that is the origin over the tile's size */
    Slots slots;                   /* under TILES_SPLIT */
    ExprId element[3];             /* under TILES_IN_LANES, along m, n and k */
} ScheduledTile;

/* What is built after this runs for each of the workgroup's tiles, which is `gemm->tile`. */
void tiles_begin(Gemm *gemm);
