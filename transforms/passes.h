/* The passes that lower a program on tiles to one instruction's worth of work per operation, in
 * the order they run. Each file opens with what its pass does. All run inside arena_run. */
#pragma once

#include "graph/graph.h"
#include "graph/staging_geometry.h"

void stage_blocks(Graph *graph);
void promote_sums(Graph *graph);
void tile_values(Graph *graph);
void stage_reductions(Graph *graph);
void stage_through_lds(Graph *graph);
void map_accesses(Graph *graph);
void swizzle_lds(Graph *graph);
void synchronise(Graph *graph);
void unroll(Graph *graph);
void lower_multiplies(Graph *graph);
void pipeline_k_loops(Graph *graph);
void lower_addresses(Graph *graph);
void order_memory(Graph *graph);

/* A body being written anew. */
typedef struct {
    Graph *graph;
    NodeId parent;
    NodeList old, new;
} Rewrite;

/* Calls `rewrite` on each body that the graph had at the start, and installs what it wrote. */
void rewrite_bodies(Graph *graph, void (*rewrite)(Rewrite *body));
void rewrite_keep(Rewrite *body, NodeId node);
NodeId rewrite_add(Rewrite *body, OpKind kind, const Operation *operation);
NodeId rewrite_add_sync(Rewrite *body, OpKind kind, SyncKind sync);
/* A Wait, and a Barrier unless the workgroup runs in lockstep. */
void rewrite_add_handover(Rewrite *body, Sync wait, int distance);

/* What differs between the targets' matrix instructions. */
typedef struct {
    LayoutId (*result_layout)(Graph *graph, MatrixShape shape, const int size[2]);
    /* Of one that is in registers: MULTIPLY_A and so on. A was loaded in elements `widening` times
     * as narrow. */
    LayoutId (*operand_layout)(Graph *graph, MatrixShape shape, const int size[2], int operand,
                               bool is_swizzled, int widening);
    /* For Multiplies whose operands have the same layouts. */
    void (*add_instructions)(Rewrite *body, const NodeId *multiplies, int count);
} MatrixLowering;

extern const MatrixLowering mfma_lowering, wgmma_lowering;
const MatrixLowering *matrix_lowering(const Graph *graph);

/* ---- What passes borrow from each other ---- */

/* tile.c: the source dimension that numbers a lane's elements. */
DimId element_dim(Graph *graph, int count);
/* map_accesses.c: picks one of the threads that hold the same element; none if only one does.
 * Threads that differ along `kept_axis`, unless that is -1, count as holding different ones. */
ExprId is_owner(Graph *graph, ValueId id, int kept_axis);
/* unroll.c: the elements of a value that go with `count` elements of its layout. */
Slice slice_at(const Graph *graph, ValueId id, int first, int count);
/* lower_multiplies.c: a lane's elements of all that the body's Multiplies write. */
int summed_elements(const Graph *graph, NodeList body);
/* unroll_reductions.c: the two steps of a Reduce, the first for a range of its layout's elements.
 * An AtomicMax takes the second too. */
void combine_own_elements(Rewrite *body, const Operation *reduce, int begin, int end);
void combine_across_lanes(Rewrite *body, OpKind kind, const Operation *operation);
/* In which the numbers of the lanes differ whose elements a Reduce combines. */
int reduced_lane_bits(const Graph *graph, ValueId result, int axis);
/* carried_edges.c, once every operation has its position. `parents` is by node. */
void add_carried_edges(Graph *graph, const FragmentIndex *index, const NodeId *parents);
