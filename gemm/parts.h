/* What the files that build a GEMM share. */
#pragma once

#include "gemm/arguments.h"
#include "gemm/tile_scheduler.h"
#include "graph/builder.h"

struct Gemm {
    Builder builder;
    Graph *graph;
    ExprPool *pool;
    const GemmClass *kernel;
    ExprId size[3];
    ScheduledTile tile;                 /* at hand */
    int half;                           /* likewise: 1 for the ups of a gate */
    ValueId loaded[GEMM_OPERAND_COUNT]; /* by the epilogue, which may read one several times */
    ArgumentLayout layout;
    bool taken[MAX_ARGUMENT_BYTES];
};

typedef struct {
    ExprId value, multiplier, shift; /* without the last two, dividing takes longer */
} RuntimeDivisor;

/* arguments.c. A number has the epilogue's type. */
ExprId gemm_argument(Gemm *gemm, GemmArgument argument);
ExprId gemm_number(Gemm *gemm, GemmArgument argument);
RuntimeDivisor gemm_divisor(Gemm *gemm, GemmArgument argument);
/* An integer of one axis or operand, whose name is `owner`. */
ExprId gemm_argument_of(Gemm *gemm, GemmArgument argument, int of, const char *owner,
                        Bounds bounds);
int gemm_argument_offset(Gemm *gemm, GemmArgument argument, int of, ArgumentEncoding encoding);

/* group_table.c */
typedef struct {
    ExprId number, begin, end; /* along n or k */
    ExprId first_column;       /* of tiles, counted through all groups */
} Group;

/* What the lanes of a wave know of some neighbouring groups each. */
typedef struct {
    ExprId first_group;
    int lanes, groups_each, tile_width;
    /* Before the lane's groups, and after them: the end so far, and the columns of tiles. */
    ExprId end[2], columns[2];
} GroupTable;

/* As expr_load, from `groups`. A wide entry saturates. */
ExprId group_entry(Gemm *gemm, ExprId first, ExprId index, ExprId count);
/* Tiles are not counted if their width is 0. */
GroupTable group_table(Gemm *gemm, int tile_width);
ExprId group_table_columns(Gemm *gemm, const GroupTable *table);
Group group_of_column(Gemm *gemm, const GroupTable *table, ExprId column);
Group group_of_number(Gemm *gemm, const GroupTable *table, ExprId number);

/* An index in the coordinate graph, so that dumps and later expressions stay small. */
static inline ExprId gemm_named(Gemm *gemm, const char *name, ExprId index) {
    return index_of(gemm->graph, coordinates_split(&gemm->graph->coordinates, name, index));
}

/* tensors.c. The tensor is that of the half at hand. */
ExprId gemm_indices(Gemm *gemm, GemmOperand operand);
/* Where the tile at hand starts in the operand, along m or n. */
ExprId gemm_origin(Gemm *gemm, GemmOperand operand, GemmAxis axis);
Tensor gemm_tensor(Gemm *gemm, GemmOperand operand);
/* As large as the class's tile of D. */
TileId gemm_output_tile(Gemm *gemm, const Tensor *tensor, const ExprId origin[2]);

/* The rest work on the tile at hand. Sums have the class's `sum_type`. */

/* One for each half. The first is none when there is no product. */
typedef struct {
    ValueId of[2];
} Sums;

Sums gemm_zeros(Gemm *gemm, HeddleType type);
/* Over `step_count` K steps. */
Sums gemm_product(Gemm *gemm, ExprId first_step, ExprId step_count);
void gemm_store_partial_sums(Gemm *gemm, Sums sums);
/* In a fixed order. */
Sums gemm_add_partial_sums(Gemm *gemm);
/* Applies the epilogue, and stores D. */
void gemm_finish(Gemm *gemm, Sums sums);
/* Of an f32 value, and of the scales that it finds for it. */
void gemm_store_quantised(Gemm *gemm, ValueId value, TileId codes, TileId scales);
/* The element of a value of the tile at hand, or 0 where that passes its end along the axis. */
ExprId gemm_within_edge(Gemm *gemm, Formula *formula, ExprId element, GemmAxis axis);
/* The tile's part of amax, and of D's bias gradient. The results for either may be none. */
void gemm_reduce_results(Gemm *gemm, ValueId for_amax, ValueId for_sums);
void gemm_sum_rows(Gemm *gemm);
void gemm_repack(Gemm *gemm);
void gemm_sort(Gemm *gemm);
void gemm_combine(Gemm *gemm);

/* Leaves the first half at hand. */
#define EACH_HALF(gemm)                                                                       \
    for ((gemm)->half = 0; (gemm)->half < class_halves((gemm)->kernel) || ((gemm)->half = 0); \
         (gemm)->half++)
