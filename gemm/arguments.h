/* The arguments of every GEMM kernel. A kernel reads those it needs, and takes only as many bytes
 * as reach the last of them. */
#pragma once

#include "gemm/class.h"
#include "graph/expr.h"

typedef struct {
    int32_t value;
    Divisor divisor;
} DivisorArgument;

/* In the epilogue's type. */
typedef union {
    double f64;
    float f32;
} NumberArgument;

typedef struct {
    uint64_t pointer;
    int64_t pitch, stride; /* bytes between lines, and between the matrices of a batch */
} OperandArgument;

enum { EARLY_DWORDS = 14 };

typedef struct {
    /* Copies of what the kernel's first loads need, since these can arrive in registers. */
    uint32_t early[EARLY_DWORDS];

    int32_t size[3];
    int32_t first_tile;
    /* The launch's workgroups, divided among the L2 caches. */
    int32_t per_cache, extra_workgroups;
    /* Tiles are numbered down a band of rows, then across it, then band by band. */
    int32_t full_bands;
    DivisorArgument band_tiles, band_rows, last_band_rows, batch_tiles;

    /* The K steps of all split tiles in a row, each tile's padded to `tile_steps`, are shared out
     * `share` to a workgroup. Workgroup w leaves its sum for tile t in slot w + t * slot_step. */
    DivisorArgument tile_steps;
    union {
        struct {
            DivisorArgument share;
            int32_t total_steps;
        };
        /* Where workgroups take many whole tiles instead, cluster c takes c, c + clusters... */
        struct {
            DivisorArgument clusters;
            int32_t tile_count;
        };
    };
    int32_t slot_step;
    int32_t split_tile[2];
    int32_t reserved;
    uint64_t workspace;

    NumberArgument alpha, beta, clamp[2];
    OperandArgument operands[GEMM_OPERAND_COUNT];
} GemmArguments;

/* What a launch passes. With a copy engine, a launch's time grows with this, so it ends at the last
 * operand in use. */
size_t gemm_argument_bytes(const GemmClass *kernel);
/* The copy engine's descriptions follow those bytes: of A's and B's edges, which are filled only
 * where there is one, then of A, B and D. */
int gemm_map_offset(const GemmClass *kernel, GemmOperand operand, bool edge);

/* Which dword of the arguments each early one copies; 0 where it is unused. */
void gemm_early_arguments(const GemmClass *kernel, uint8_t dwords[EARLY_DWORDS]);
