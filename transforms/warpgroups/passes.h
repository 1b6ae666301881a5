/* The passes for a target whose matrix instructions span a group of waves and read LDS, and whose
 * copy engine moves boxes, in the order they run. Each file opens with what its pass does. */
#pragma once

#include "transforms/passes.h"

void stage_operands(Graph *graph);
void tile_products(Graph *graph);
void promote_sums(Graph *graph);
void lower_products(Graph *graph);
void stage_stores(Graph *graph);
void specialise_waves(Graph *graph);
void overlap_launches(Graph *graph);
void prefetch_boxes(Graph *graph);
void narrow_producer(Graph *graph);
void swizzle_boxes(Graph *graph);

/* A lane holds two rows of each matrix instruction's result, and of every eight columns two. */
enum { FRAGMENT_LANE_ROWS = 2, FRAGMENT_LANE_COLUMNS = 4 };

/* The digits of the wave's index. */
typedef struct {
    DimId group[2]; /* along each axis of a product */
    DimId member;
} WarpgroupPlace;

WarpgroupPlace warpgroup_place(Graph *graph);

/* A buffer whose rows the copy engine and the matrix instructions can address. */
BufferId add_swizzled_buffer(Graph *graph, Buffer buffer);
/* Of an element, for a whole wave. */
ExprId element_lds_offset(Graph *graph, BufferId buffer, ExprId row, ExprId column);
/* Sets the corner of the tma_tile that starts at this place in the operation's tile. */
void set_tma_corner(Graph *graph, Operation *copy, const ExprId place[2]);

/* What all the copies of a operand's tile bring to one workgroup. */
ExprId staged_bytes(Graph *graph, TileId id);

/* Where waves are specialised: the Conditional whose body multiplies, and whose else body copies.
 */
NodeId roles_of(Graph *graph);
/* Puts what was written in front of the parent's present body of that kind. */
void install_before_old(Rewrite *body, EdgeKind kind);

static inline NodeId add_sync(Rewrite *body, OpKind kind, Sync sync, int distance) {
    return rewrite_add(body, kind, &(Operation){.sync = sync, .distance = distance});
}
