/* The passes for targets whose matrix instructions span a warpgroup and read LDS, and that have a
 * TMA unit. Each file opens with what its pass does. */
#pragma once

#include "transforms/passes.h"

void stage_operands(Graph *graph);
void stage_stores(Graph *graph);
void specialise_waves(Graph *graph);
void overlap_launches(Graph *graph);
void prefetch_to_l2(Graph *graph);
void narrow_producer(Graph *graph);

/* A lane holds two rows of each matrix instruction's result, and of every eight columns two. */
enum { FRAGMENT_LANE_ROWS = 2, FRAGMENT_LANE_COLUMNS = 4 };

/* The digits of the wave's index. */
typedef struct {
    DimId warpgroup[3]; /* along each axis of a product */
    DimId member;
} WarpgroupPlace;

WarpgroupPlace warpgroup_place(Graph *graph);

/* For a load whose value is only stored to a buffer with this inner axis. Returns what to store. */
ValueId lay_out_in_transit(Rewrite *body, NodeId load, int inner);

/* A buffer whose rows TMA and the matrix instructions can address. */
BufferId add_swizzled_buffer(Graph *graph, Buffer buffer);
/* Of an element, for a whole wave. */
ExprId element_lds_offset(Graph *graph, BufferId buffer, ExprId row, ExprId column);
/* A copy of the TMA tile that starts at this place in the tile. */
TmaCopy tma_copy_at(Graph *graph, TileId id, const ExprId place[2]);

/* Turns the body's CopyToLDS of whole tiles into TMA copies. */
void stage_by_tma(Rewrite *body);
/* What all the copies of an operand's tile bring to one workgroup. */
ExprId staged_bytes(Graph *graph, TileId id);

/* Where waves are specialised: the Conditional whose body multiplies, and whose else body copies.
 */
NodeId roles_of(Graph *graph);
/* Puts what was written in front of the parent's present body of that kind. */
void install_before_old(Rewrite *body, EdgeKind kind);
