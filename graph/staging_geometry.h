/* How a tile lies in LDS, and how it is copied there. The passes stage tiles by these rules, and
 * planners judge by them what fits without building it. */
#pragma once

#include "graph/target.h"
#include "support/integers.h"

/* Pre-swizzled scales come in runs for this many rows and blocks. */
enum { SWIZZLED_ROWS = 32, SWIZZLED_BLOCKS = 8 };

typedef struct {
    int bits; /* of an element in memory */
    int size[2], inner;
    bool swizzled;
    bool narrow; /* its rows in memory are shorter than one access */
    bool padded; /* six-bit elements are, whichever way they are read */
    bool spread; /* its elements are not neighbours in memory */
} StagedTile;

static inline bool rows_are_narrow(const Target *target, int inner, int64_t ld_bytes) {
    return inner == 0 && ld_bytes < target->access_bytes;
}

/* Six-bit elements that transposed reads take come 16 to a 16-byte slot. */
static inline int lds_bits(int bits, int inner) {
    return bits == 6 && inner == 0 ? 8 : bits;
}

static inline int staged_bits(const StagedTile *tile) {
    return lds_bits(tile->bits, tile->padded ? 0 : tile->inner);
}

/* Others stay packed, and are swizzled in pairs of fragments: the least that is whole copies. */
enum { SIX_BIT_COLUMN_BYTES = 48 };

static inline int staged_rows(const StagedTile *tile) {
    return tile->size[!tile->inner] / (tile->swizzled ? SWIZZLED_ROWS : 1);
}

static inline int staged_row_bytes(const Target *target, const StagedTile *tile) {
    int bytes =
        tile->size[tile->inner] * (tile->swizzled ? SWIZZLED_ROWS : 1) * staged_bits(tile) / 8;
    return tile->narrow ? MIN(bytes, target->access_bytes * (tile->bits == 6 ? 2 : 1)) : bytes;
}

/* What a buffer takes of one stage. */
static inline int64_t lds_buffer_bytes(int rows, int row_bytes) {
    return ((int64_t)rows * row_bytes + 15) / 16 * 16;
}

/* The unit in which a row is swizzled. */
static inline int lds_column_bytes(int row_bytes) {
    return (int)alignment_of(row_bytes, 16);
}

/* A read that is wider than any instruction takes several, each aligned. */
static inline int access_piece_bytes(const Target *target, int bytes) {
    return bytes > target->access_bytes ? (int)alignment_of(bytes, target->access_bytes) : bytes;
}

/* What a lane copies with one access, and the room that LDS gives it. */
typedef struct {
    int bytes, slot_bytes;
} Chunk;

static inline Chunk single_element(int bits) {
    int bytes = MIN(MAX(bits / 8, 1), 4);
    return (Chunk){bytes, bytes};
}

static inline Chunk widest_chunk(const Target *target, const StagedTile *tile, int threads) {
    if (tile->narrow || tile->spread)
        return single_element(tile->bits);
    if (staged_bits(tile) != tile->bits)
        return (Chunk){12, 16};
    int row_bytes = staged_row_bytes(target, tile);
    int bytes = tile->swizzled && tile->size[1] < SWIZZLED_BLOCKS ? 2 : lds_column_bytes(row_bytes);
    /* A wide copy that most lanes sit out costs as much as a full one. */
    if (bytes == 8 || staged_rows(tile) * row_bytes <= 4 * threads)
        bytes = MIN(bytes, 4);
    return (Chunk){bytes, bytes};
}

/* The copy instructions of each wave. */
static inline int copy_rounds(int chunks, int threads) {
    return (chunks + threads - 1) / threads;
}

/* Otherwise it goes through registers. `aligned`: every row starts on the target's copy_alignment.
 * `far`: offsets in the tile need more than 31 bits. */
static inline bool goes_straight(const Target *target, Chunk chunk, bool aligned, bool far) {
    return chunk.bytes >= target->copy_alignment && aligned && !far;
}

/* How many K steps of scales are copied together, and how many LDS holds; 0 if it does not pay. */
typedef struct {
    int bundle_steps, steps;
} ScaleRing;

/* For scales that go straight to LDS. */
static inline ScaleRing scale_ring(const StagedTile *scales, int stages) {
    enum { BUNDLE = 4 };
    int step_bytes = scales->size[1] * scales->bits / 8;
    if (scales->swizzled || scales->inner != 1 || (step_bytes != 4 && step_bytes != 8))
        return (ScaleRing){0};
    /* A bundle's first part may overwrite only steps that the pipeline has freed. */
    return (ScaleRing){BUNDLE, BUNDLE * (2 + (int)ceil_div(stages - 2, BUNDLE))};
}

/* How many registers prefetch may fill with later loads, beside so many sums in each lane. */
static inline int hoisted_load_registers(int sums) {
    return sums <= 64 ? 24 : 4;
}

/* Results that go through LDS leave it in TMA tiles with this many of a warpgroup's columns. The
 * last may overlap the one before. Where they lie across the tensor's rows, any number will do, and
 * it is chosen to repeat the least. */
static inline int result_slot_columns(int warpgroup_columns, int bits, int row_axis) {
    int most = 64 * 16 / bits, best = row_axis ? most : MIN(warpgroup_columns, most);
    for (int columns = best - 8; !row_axis && columns >= most / 2; columns -= 8)
        if (round_up(warpgroup_columns, columns) < round_up(warpgroup_columns, best))
            best = columns;
    return best;
}

/* Of so many columns of one matrix instruction for each warpgroup: the least that staging takes. */
static inline int result_slot_bytes(const Target *target, int waves, int columns, int bits) {
    return waves / target->matrix_waves * columns * target->matrix_rows * bits / 8;
}

/* A K step's scales or zero points, one for each block. Those narrower than a word lie along k. */
enum { WORD_BYTES = 4 };

typedef struct {
    int block[2], count[2]; /* what one stands for in the tile, and how many there are */
    int word_bytes;         /* that a lane copies at a time, if it takes aligned words */
    int row_alignment;      /* of where a row's first lies in memory, up to such a word */
    int rows, row_bytes;    /* in LDS */
} BlockTile;

/* `ld_alignment` is that of the rows in memory; 0 if they cannot be copied in words. */
static inline BlockTile block_tile(const int size[2], const int block[2], int bytes, int word_bytes,
                                   int ld_alignment) {
    BlockTile tile = {.word_bytes = word_bytes};
    for (int axis = 0; axis < 2; axis++) {
        tile.block[axis] = (int)gcd(size[axis], block[axis]);
        tile.count[axis] = size[axis] / tile.block[axis];
    }
    int step_bytes = tile.count[1] * bytes;
    tile.row_alignment =
        ld_alignment ? (int)alignment_of(step_bytes | ld_alignment, word_bytes) : word_bytes;
    /* Words lie by column, so that a lane reads its run of rows at once. */
    tile.rows = tile.count[bytes == WORD_BYTES];
    tile.row_bytes = bytes == WORD_BYTES
                         ? tile.count[0] * bytes
                         : (int)round_up(step_bytes + word_bytes - tile.row_alignment, word_bytes);
    return tile;
}
