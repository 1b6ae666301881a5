/* What the files that build a GEMM share. */
#pragma once

#include "gemm/arguments.h"
#include "graph/builder.h"

#define MAX_BYTES (INT64_C(1) << 60)

typedef struct {
    Builder builder;
    Graph *graph;
    ExprPool *pool;
    const GemmClass *kernel;
    uint8_t early[EARLY_DWORDS];
    ExprId size[3];
    /* The tile at hand. Nothing at or past `end` is touched. */
    ExprId batch, origin[2], end[2];
} Gemm;

typedef struct {
    ExprId value, multiplier, shift;
} RuntimeDivisor;

/* An integer argument from `min` to `max`. */
#define GEMM_ARGUMENT(gemm, field, min, max, multiple_of)       \
    gemm_argument(gemm, #field, offsetof(GemmArguments, field), \
                  (max) > INT32_MAX ? SCALAR_I64 : SCALAR_I32, bounds_of(min, max, multiple_of))
#define GEMM_DIVISOR(gemm, field) gemm_divisor(gemm, #field, offsetof(GemmArguments, field))

ExprId gemm_argument(Gemm *gemm, const char *name, size_t offset, ScalarType type, Bounds bounds);
RuntimeDivisor gemm_divisor(Gemm *gemm, const char *name, size_t offset);
ExprId gemm_quotient(Gemm *gemm, ExprId dividend, RuntimeDivisor divisor);

/* The workgroup's number, such that neighbours share an L2 cache. */
ExprId gemm_workgroup(Gemm *gemm);
/* Sets the batch and the origin to those of tile `number` of this launch. */
void gemm_locate_tile(Gemm *gemm, ExprId number, const ExprId tile_size[2]);

/* Opens a loop over the tiles that this workgroup takes in turn, and locates each. */
void gemm_loop_over_tiles(Gemm *gemm);

/* Of a operand that the copy engine moves, for the tile at hand. */
void gemm_describe_readers(Gemm *gemm, int side, Tensor *operand);

/* An operand of the current batch, with these extents; those it does not vary along are ignored. */
Tensor gemm_tensor(Gemm *gemm, GemmOperand operand, ExprId extent_0, ExprId extent_1, int inner);

/* Over `step_count` K steps, at least one, in the class's `sum_type`. */
ValueId gemm_product(Gemm *gemm, ExprId first_step, ExprId step_count);

/* Applies the epilogue to the sum, which is none when there is no product, and stores D. */
void gemm_finish(Gemm *gemm, ValueId sum);

/* Builds a whole PART_REPACK kernel. */
void gemm_repack(Gemm *gemm);
