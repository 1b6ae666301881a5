/* A GEMM kernel's arguments. Its program asks for each by what it means, and is given the first
 * free place. So a kernel takes only what it uses, and what its first loads need lies at the start,
 * which gfx950 preloads into registers. Launches fill the layout that results. */
#pragma once

#include "gemm/class.h"

/* Its name in code and in dumps; of an integer, its bounds and what it is a multiple of. */
#define GEMM_ARGUMENTS(X)                                                                        \
    /* Programs know more of these seven, which are of one axis or one operand each. */          \
    X(ARG_SIZE, "", 0, 0, 0)                                                                     \
    X(ARG_POINTER, "", 0, 0, 0)                                                                  \
    X(ARG_LD, ".ld_bytes", 0, 0, 0)                                                              \
    X(ARG_STRIDE, ".stride_bytes", 0, 0, 0)                                                      \
    X(ARG_STORED_COLUMNS, ".columns", 0, 0, 0) /* of the operands that follow these indices */   \
    X(ARG_TENSOR_MAP, "", 0, 0, 0)                                                               \
    X(ARG_EDGE_MAP, "", 0, 0, 0) /* for a TMA tile of just the rows that are left at the edge */ \
    X(ARG_ALPHA, "alpha", 0, 0, 0)                                                               \
    X(ARG_BETA, "beta", 0, 0, 0)                                                                 \
    X(ARG_CLAMP_LOW, "clamp_low", 0, 0, 0)                                                       \
    X(ARG_CLAMP_HIGH, "clamp_high", 0, 0, 0)                                                     \
    X(ARG_WORKGROUPS, "workgroups", 1, MOST_WORKGROUPS, 1)                                       \
    /* Tiles are numbered down a band of rows, then across it, then band by band. */             \
    X(ARG_BATCH_TILES, "batch_tiles", 1, INT32_MAX, 1)                                           \
    X(ARG_BAND_TILES, "band_tiles", 1, INT32_MAX, 1)                                             \
    X(ARG_BAND_ROWS, "band_rows", 1, INT32_MAX, 1)                                               \
    X(ARG_LAST_BAND_ROWS, "last_band_rows", 1, INT32_MAX, 1)                                     \
    X(ARG_FULL_BANDS, "full_bands", 0, INT32_MAX, 1)                                             \
    /* Of the clusters that run at once, all but the fixed ones get their rounds in chunks. */   \
    X(ARG_CLUSTERS, "clusters", 1, INT32_MAX, 1)                                                 \
    X(ARG_FIXED_CLUSTERS, "fixed_clusters", 0, INT32_MAX, 1)                                     \
    X(ARG_CHUNKED_CLUSTERS, "chunked_clusters", 1, INT32_MAX, 1)                                 \
    X(ARG_CHUNK_ROUNDS, "chunk_rounds", 1, INT32_MAX, 1)                                         \
    X(ARG_TILE_COUNT, "tile_count", 1, INT32_MAX, 1)                                             \
    X(ARG_GROUP_COUNT, "group_count", 1, MAX_GEMM_SIZE, 1)                                       \
    X(ARG_GROUP_PITCH, "group_pitch", 1, MAX_GEMM_SIZE, 1)                                       \
    X(ARG_TILE_ROWS, "tile_rows", 1, INT32_MAX, 1)                                               \
    X(ARG_TILE_COLUMNS, "tile_columns", 1, INT32_MAX, 1)                                         \
    /* As in a WorkSplit. Part p of split tile t has slot t * parts + p. */                      \
    X(ARG_FIRST_SPLIT_TILE, "first_split_tile", 0, INT32_MAX, 1)                                 \
    X(ARG_SPLIT_TILES, "split_tiles", 1, INT32_MAX, 1)                                           \
    X(ARG_PARTS, "parts", 1, INT32_MAX, 1)                                                       \
    X(ARG_SHARE, "share", 1, INT32_MAX, 1)                                                       \
    X(ARG_SPLIT_TILE_M, "split_tile_m", 16, MAX_TILE_SIDE, 16)                                   \
    X(ARG_SPLIT_TILE_N, "split_tile_n", 8, MAX_TILE_SIDE, 8)                                     \
    /* Of the vectors that one matrix's tiles leave for its bias gradient. */                    \
    X(ARG_TILE_SUMS, "tile_sums", 1, INT32_MAX, 1)                                               \
    X(ARG_WORKSPACE, "workspace", 0, MAX_BYTES, 16)

typedef enum {
#define X(id, ...) id,
    GEMM_ARGUMENTS(X)
#undef X
        ARG_COUNT
} GemmArgument;

typedef enum {
    ENCODED_I32,
    ENCODED_I64,
    ENCODED_DIVISOR, /* an i32, and then its Divisor */
    ENCODED_F32,
    ENCODED_F64,
    ENCODED_BY_DEVICE
} ArgumentEncoding;

typedef struct {
    uint8_t argument; /* GemmArgument */
    uint8_t of;       /* its GemmAxis or GemmOperand, if it has one; plus OF_UPS for that half */
    uint16_t encoding, offset;
} ArgumentSlot;

#define MAX_BYTES (INT64_C(1) << 60)
enum {
    OF_UPS = 128,
    MOST_WORKGROUPS = 1 << 29,
    MAX_TILE_SIDE = 1024,
    MAX_ARGUMENTS = ARG_COUNT + 3 * GEMM_OPERAND_COUNT,
    MAX_ARGUMENT_BYTES = 2048
};

/* Holds no pointer, so it is cached with the kernel's code. */
typedef struct {
    uint16_t count, bytes;
    ArgumentSlot slots[MAX_ARGUMENTS];
} ArgumentLayout;
