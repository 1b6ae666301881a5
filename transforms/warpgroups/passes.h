/* The passes for targets whose matrix instructions span a warpgroup and read LDS, and that have a
 * TMA unit. Each file opens with what its pass does. */
#pragma once

#include "transforms/passes.h"

void stage_operands(Graph *graph);
void feed_multiplies(Graph *graph);
void share_scratch(Graph *graph);
void stage_stores(Graph *graph);
void specialise_waves(Graph *graph);
void stage_loads(Graph *graph);
void send_to_leader(Graph *graph);
void ping_pong(Graph *graph);
void overlap_launches(Graph *graph);
void prefetch_to_l2(Graph *graph);
void narrow_producer(Graph *graph);

/* A lane holds two rows of each matrix instruction's result, and of every eight columns two. */
enum { FRAGMENT_LANE_ROWS = 2, FRAGMENT_LANE_COLUMNS = 4 };

/* Of a result's layout: how many instructions' rows a warpgroup has, and how many columns. */
static inline int layout_fragments(const Layout *layout) {
    return layout->count[!layout->run_axis] / FRAGMENT_LANE_ROWS;
}
static inline int layout_columns(const Layout *layout) {
    return layout->count[layout->run_axis] * FRAGMENT_LANE_COLUMNS;
}
/* A lane's elements from `first` on, in one of its two rows of a fragment. */
Slice row_slice(const Graph *graph, ValueId value, int fragment, int row, int first, int count);
/* Of a Multiply whose warpgroup starts at this corner of the tile. */
void add_for_each_wave(Rewrite *body, const Operation *whole, const ExprId corner[3]);

/* The digits of the wave's index. */
typedef struct {
    DimId warpgroup[3]; /* along each axis of a product */
    DimId member;
} WarpgroupPlace;

WarpgroupPlace warpgroup_place(Graph *graph);
/* The graph's own wave is one of a set that multiplies. These count all sets, and producers too. */
ExprId any_consumer(Graph *graph);
ExprId any_wave(Graph *graph);

/* For a load whose value is only stored to a buffer with this inner axis. Returns what to store. */
ValueId lay_out_in_transit(Rewrite *body, NodeId load, int inner);

/* A buffer whose rows TMA and the matrix instructions can address. Unless it has an alignment, they
 * are of the usual length. */
enum { SWIZZLE_ROWS = 8 };
BufferId add_swizzled_buffer(Graph *graph, Buffer buffer);
/* Of an element, for a whole wave. */
ExprId element_lds_offset(Graph *graph, BufferId buffer, ExprId row, ExprId column);
/* A copy of the TMA tile that starts at this place in the tile. */
TmaCopy tma_copy_at(Graph *graph, TileId id, const ExprId place[2]);

/* A warpgroup's room in LDS for parts of a result. A slot holds the rows of one matrix instruction,
 * and the columns of one TMA tile. Rows and columns are the instruction's. */
typedef struct {
    BufferId buffer;
    Layout layout;
    int size[2]; /* along the tile's axes */
    int columns, count;
    ExprId first_row; /* of the buffer */
    WarpgroupPlace wave;
} ResultSlots;

/* For a tensor with this TMA tile. They have no buffer yet. */
ResultSlots result_slots(Graph *graph, Layout layout, const int tma_tile[2]);
void place_slots(Graph *graph, ResultSlots *slots, BufferId buffer);
ExprId slot_offset(Graph *graph, const ResultSlots *slots, int slot, ExprId row, ExprId column);
/* How many of a lane's elements are neighbours in a slot. */
static inline int slot_run(const ResultSlots *slots) {
    return slots->layout.run_axis ? 1 : slots->layout.run;
}
/* Of the TMA tile with this number across a warpgroup's columns. The last may overlap another. */
int slot_first_column(const ResultSlots *slots, int number);
/* Where a lane's element is, in a slot that starts at that column. */
ExprId slot_element_offset(Graph *graph, const ResultSlots *slots, int slot, int first_column,
                           int element);
/* In the workgroup's tile, of the warpgroup's instruction `fragment` and its `column`. */
void slot_place(Graph *graph, const ResultSlots *slots, int fragment, int column, ExprId place[2]);
/* The wave that starts the copies. */
ExprId is_first_member(Graph *graph, const ResultSlots *slots);
/* In or out. `copy` gives the tile, and any mbarrier. */
void copy_slot(Rewrite *body, OpKind kind, const ResultSlots *slots, Operation copy, int slot,
               const ExprId place[2]);

/* With TMA, or else with its lanes, straight to LDS. */
bool producer_can_copy(Graph *graph, TileId id, BufferId buffer);
/* Turns the body's CopyToLDS of whole tiles into a producer's copies. */
void stage_by_tma(Rewrite *body);
/* What all the copies of an operand's tile bring to one workgroup. */
ExprId staged_bytes(Graph *graph, TileId id);

/* Once waves are specialised: so many more, each of which counts `arrivals`. */
BufferId add_later_mbarriers(Graph *graph, const char *name, int count, int arrivals);
Operation on_mbarrier(Graph *graph, BufferId mbarriers, ExprId number, SyncKind kind, ExprId value);

/* Where waves are specialised: the Conditional whose body multiplies, and whose else body copies.
 */
NodeId roles_of(Graph *graph);
ExprId is_first_producer(Graph *graph);
/* Whether an operand is read only once. */
bool graph_streams(const Graph *graph);
/* How many iterations of a producer's K loop copy about this much. */
int steps_that_copy(Graph *graph, NodeId loop, int bytes);
/* Puts what was written in front of the parent's present body of that kind. */
void install_before_old(Rewrite *body, EdgeKind kind);
