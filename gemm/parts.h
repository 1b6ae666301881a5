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
    ScheduledTile tile; /* at hand */
    ArgumentLayout layout;
    bool taken[MAX_ARGUMENT_BYTES];
};

typedef struct {
    ExprId value, multiplier, shift;
} RuntimeDivisor;

/* arguments.c. A number has the epilogue's type. */
ExprId gemm_argument(Gemm *gemm, GemmArgument argument);
ExprId gemm_number(Gemm *gemm, GemmArgument argument);
RuntimeDivisor gemm_divisor(Gemm *gemm, GemmArgument argument);
/* An integer of one axis or operand, whose name is `owner`. */
ExprId gemm_argument_of(Gemm *gemm, GemmArgument argument, int of, const char *owner,
                        Bounds bounds);
int gemm_argument_offset(Gemm *gemm, GemmArgument argument, int of, ArgumentEncoding encoding);

/* tensors.c */
Tensor gemm_tensor(Gemm *gemm, GemmOperand operand);
/* As large as the class's tile of D. */
TileId gemm_output_tile(Gemm *gemm, const Tensor *tensor, const ExprId origin[2]);

/* The rest work on the tile at hand. Sums have the class's `sum_type`. */

/* Over `step_count` K steps, at least one. */
ValueId gemm_product(Gemm *gemm, ExprId first_step, ExprId step_count);
void gemm_store_partial_sum(Gemm *gemm, ValueId sum);
/* In a fixed order. */
ValueId gemm_add_partial_sums(Gemm *gemm);
/* Applies the epilogue to the sum, which is none when there is no product, and stores D. */
void gemm_finish(Gemm *gemm, ValueId sum);
void gemm_repack(Gemm *gemm);
