/* What the parts of the stage-lds pass share. */
#pragma once

#include "transforms/passes.h"
#include "transforms/storage.h"

/* All loads of a step go first, so that their latencies overlap. */
typedef struct {
    NodeList loads, stores, patches;
} Copies;

typedef struct {
    Graph *graph;
    TileId tile;
    BufferId buffer;
    DimId counter;
    ExprId iteration;
    bool last_step;
    Copies *copies;
    DimId producer; /* none, or the wave among those that copy for the rest */
} Staging;

/* The workgroup's lanes take `count` chunks in order, in as many rounds as that needs. */
typedef struct {
    int rounds;
    DimId round, chunk;
    ExprId active;
} Turns;

/* stage_copies.c. With `spare`, that many bytes after a chunk's first must be inside the tensor. */
/* Whether the tensor's edge can fall inside a chunk. */
bool is_ragged(const Staging *staging, Chunk chunk);
bool can_copy_straight(const Staging *staging, Chunk chunk);
Turns take_turns(const Staging *staging, int count, int elements_per_round);
Address source_address(const Staging *staging, Place place, int spare);
void copy_straight(const Staging *staging, Chunk chunk, const Turns *turns, Address source,
                   ExprId lds_start);
void copy_through_registers(const Staging *staging, NodeList *stores, Chunk chunk,
                            const Turns *turns, Address source, DimId lds_offset);
void copy_tile(const Staging *staging, Chunk chunk, int spare);
void copy_last_step(const Staging *staging, Chunk chunk);

/* stage_scales.c. False if the tile is not one to copy for several steps at once. */
bool copy_scales_in_bundles(const Staging *last, const Staging *others);

/* stage_block_copies.c: of a tensor whose elements stand for blocks. */
void copy_blocks(const Staging *staging);
