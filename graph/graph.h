/* The kernel graph: a control graph of operations, the coordinate graph that gives their
 * addresses, and the tensors, values and LDS buffers that they name. */
#pragma once

#include "graph/operation.h"
#include "graph/target.h"
#include "graph/tensor_map.h"

typedef struct {
    uint16_t index;
} LayoutId;

/* A matrix in device memory. Its rows, in this sense, run along axis `inner`: they are the columns
 * of a column-major matrix. The bounds of these expressions decide how it is accessed, so they
 * should say all that is known. */
typedef struct {
    const char *name; /* tensors of different names do not overlap, unless element for element */
    HeddleType type;
    ExprId pointer;
    ExprId extent[2]; /* none: the same element all along that axis */
    int inner;
    int pitch;       /* elements from one of a row to the next; 0 means 1 */
    ExprId ld_bytes; /* from row to row; none unless axis !inner has an extent */
    /* With `stored_rows`, row i is row indices[i] / index_divisor of those, and is past the edge if
     * there is no such row. The indices are i32, and the kernel does not write them. Without any,
     * they are i. A divisor of 0 means 1. */
    ExprId indices, stored_rows;
    int index_divisor;
    /* Unless none, a thread's one element of a vector lies here, whatever its place in the tile. */
    ExprId position;
    bool swizzled; /* block scales: a row holds 32 of axis 0, in hipBLASLt's order */
    /* Unless 0, the argument at this byte is a tensor map, in whose batch this is matrix `layer`.
     * A result with a TMA tile and no map is staged in LDS likewise, and then stored by lanes. */
    int map_offset;
    ExprId layer;
    ExprId map_origin[2]; /* none, or where the tensor starts in that matrix of a ragged map */
    int tma_tile[2];
    int edge_map_offset; /* the same, for a TMA tile with just the rows that are left at the edge */
    int sharer_stride;   /* between the workgroups of a cluster that share a tile; 0 means 1 */
    /* Of the workgroups that read the same tiles: which this is, and how many there are. */
    ExprId reader, readers;
    /* Loads may run a little past the end of a row that another follows, and what they bring for
     * elements past the edge is then not zero. */
    bool may_overrun;
    /* Unless 0, a stored element stands for a block of this size, as a scale does. Extents and
     * origins count what it stands for, and any indices are along axis 0. */
    int block[2];
    bool in_words;       /* the aligned words that hold such elements may be read whole */
    bool has_long_words; /* those are as long as the widest access */
} Tensor;

static inline bool tensor_is_indexed(const Tensor *tensor) {
    return tensor->stored_rows.index;
}

/* The largest leading dimension, in bytes, with which offsets in this many rows fit in 31 bits. */
static inline int64_t near_ld_limit(int64_t rows) {
    return (INT32_MAX - 0xFFFF) / (rows + 1);
}

/* Likewise the most rows, if they are at most 2^ld_log2 bytes apart. */
static inline int64_t near_row_limit(int ld_log2) {
    return ((int64_t)(INT32_MAX - 0xFFFF) >> ld_log2) - 1;
}

/* A rectangle of a tensor. What hangs over the tensor's edge reads as zero and is not written. */
typedef struct {
    Tensor tensor;
    DimId origin[2];
    int size[2];
    /* It steps along axis 1 with a K loop, and only the last step's can hang over that edge.
     * What hangs over along axis 0 may read as anything. */
    bool follows_k;
    bool starts_inside; /* along axis 0, for certain */
} Tile;

/* Where a TMA tile has fewer rows than the tile, this many workgroups of a cluster share it. */
static inline int tile_sharers(const Tile *tile) {
    return tile->size[!tile->tensor.inner] / tile->tensor.tma_tile[!tile->tensor.inner];
}

/* The threads that differ only in their place along one axis. */
typedef struct {
    int lane_bits; /* in which their lanes' numbers differ; IRREGULAR if no bits say that */
    DimId wave;    /* none, or the digit in which their waves' numbers do */
    /* Of each `period` elements, a lane has `held`, and its wave's lie within `reach`. */
    int period, held, reach;
} Spread;

enum { IRREGULAR = -1 };

/* Which elements of a tile a lane holds. Element e has the place e % count[run_axis] among the
 * lane's along `run_axis`, and e / count[run_axis] across it. */
typedef struct {
    DimId axis[2]; /* in the tile, from wave, lane and element */
    Spread spread[2];
    DimId replica; /* none, or the digit in which threads that hold the same elements differ */
    /* Those are waves that share K. Only the first's results are stored, so only it loads. */
    bool shares_k;
    int count[2];
    int run_axis;
    int run;         /* elements that are neighbours in the tile */
    int fragment;    /* elements that one instruction may need in adjacent registers */
    bool transposes; /* neighbouring lanes hold neighbouring runs across `run_axis` */
    /* Of scales: two fragments' for one k are neighbours, and `count` gives only their number. */
    bool pairs_rows;
    /* Of a product: the layout in which lanes have traded runs, to hold ones twice as long. An
     * Assign can write that one from operands in this one, which is its `before_trade`. If that has
     * the other run_axis, each lane keeps its elements, and only numbers them anew. */
    LayoutId traded, before_trade;
    /* Fragments are best taken across `run_axis` first, as those share most of their addresses. */
    bool unrolls_across;
    int lookahead; /* elements that loads may run ahead; 0 leaves that to their registers' number */
} Layout;

/* A tile in registers. */
typedef struct {
    const char *name;
    HeddleType type;
    int size[2];
    bool uniform_along[2]; /* so a lane holds one element for all along that axis */
    LayoutId layout;
    int block[2]; /* unless 0, it is uniform within each aligned stretch this long */
} Value;

/* Leaves a value uniform only where `other` is too. */
void value_vary_with(Value *value, const Value *other);

/* A tile in LDS, as `rows` of `row_bytes` along axis `inner`. */
typedef struct {
    const char *name;
    HeddleType type;
    int size[2];
    int inner;
    int rows, row_bytes;
    bool swizzled;  /* as its tensor is */
    bool padded;    /* six-bit elements take a byte each */
    bool follows_k; /* each K step copies its own tile to it */
    bool in_ring;   /* a producer fills it, and mbarriers order that */
    bool in_leader; /* the whole cluster stores to its first workgroup's */
    int stages;     /* iteration i uses stage i % stages */
    /* Of scales that are copied for several K steps at once: how many, and which of those that
     * a row holds the iteration reads. Such a buffer is a ring by itself, with one stage. */
    int bundle_steps;
    DimId ring_position;
    DimId read_row; /* that a lane's read falls in; none if the buffer is not to be swizzled */
    int alignment;  /* in bytes, where the hardware swizzles by the address; else 0 */
    /* Unless 0, it holds one element for each block of this size. A row of them is copied in
     * aligned words, and row r then starts (skew + r * row_skew) % word_bytes into its room. */
    int block[2], word_bytes;
    ExprId skew, row_skew;
} Buffer;

typedef struct {
    const char *name;
    ExprId expr;
} Argument;

/* It points into itself, so it never moves. Its fields, and those of its records, each have a row
 * in text/fields.c. */
typedef struct HeddleGraph {
    Arena arena;
    ControlGraph control;
    Vec(Operation) operations; /* by node */
    ExprPool exprs;
    Coordinates coordinates;
    Vec(Tile) tiles;
    Vec(Value) values;
    Vec(Layout) layouts;
    Vec(Buffer) buffers;
    Vec(Argument) arguments;

    /* The rest is set for a kernel, and not for a bare control graph. */
    const Target *target;
    const char *name;
    const char *last_pass; /* NULL for a program as built */
    NodeId kernel;
    int waves[2]; /* along each axis of a product */
    /* So many sets of them share the k of each Multiply. Each has its own sums, until a Reduce. */
    int waves_k;
    int matrix_rows;       /* of the matrix instruction */
    int stages;            /* for the buffers that passes add */
    bool bundles_scales;   /* there is room in LDS to copy scales for several K steps at once */
    bool pads_six_bits;    /* in LDS along k too, as the loops of version 1 schedules do */
    bool rounds_to_tf32;   /* what Multiplies take of f32, where the target has an instruction */
    bool keeps_short_sums; /* that Multiplies leave, and does not promote them */
    /* K loops and Multiplies sum from the highest k down, so the K step does not change the order.
     */
    bool descends_k;
    /* There are two sets of the waves, which take the outer loop's iterations in turn. */
    bool ping_pong;
    /* Where a producer's lanes copy beside TMA: all the waves of a warpgroup do, and not just one.
     */
    bool copies_widely;
    int producer_waves;   /* beyond those */
    bool lends_registers; /* the producer does, to the others */
    int cluster; /* neighbouring workgroups that run together, and reach each other's LDS */
    bool cluster_shares_k; /* and no operands: each has its own sums, until a Reduce */
    int resident;          /* workgroups that must fit on a CU together */
    DimId workgroup[3], wave, lane;
    uint32_t argument_bytes, lds_bytes;
    const int *prefetch_distances; /* NULL, or a custom schedule's for the K loop, by node */
} Graph;

/* Makes `graph` empty; it is released by freeing its arena. All else runs inside arena_run. */
void graph_init(Graph *graph);
/* Copies all but the control graph into an empty graph. */
void graph_copy(Graph *to, const Graph *from);
/* Adds the Kernel node and the hardware's dimensions. */
void graph_start_kernel(Graph *graph, const Target *target, const char *name, int waves_0,
                        int waves_1, int waves_k);

#define graph_fail(graph, ...) arena_fail(&(graph)->arena, __VA_ARGS__)

#define EACH_VALUE(id, graph) \
    for (ValueId id = {1}; id.index < (uint16_t)(graph)->values.count; id.index++)

/* These pointers last until the next of their kind is added. */
static inline Operation *operation_at(const Graph *graph, NodeId node) {
    return &graph->operations.at[node.index];
}
static inline Tile *tile_at(const Graph *graph, TileId tile) {
    return &graph->tiles.at[tile.index];
}
static inline Value *value_at(const Graph *graph, ValueId value) {
    return &graph->values.at[value.index];
}
static inline Buffer *buffer_at(const Graph *graph, BufferId buffer) {
    return &graph->buffers.at[buffer.index];
}
static inline Layout *layout_of(const Graph *graph, ValueId value) {
    return &graph->layouts.at[value_at(graph, value)->layout.index];
}
/* The layout in which an Assign computes the value. */
static inline LayoutId computed_layout(const Graph *graph, ValueId value) {
    LayoutId before = layout_of(graph, value)->before_trade;
    return before.index ? before : value_at(graph, value)->layout;
}
static inline OpKind kind_of(const Graph *graph, NodeId node) {
    return graph->control.nodes.at[node.index].kind;
}
static inline bool is_k_loop(const Graph *graph, NodeId node) {
    return kind_of(graph, node) == OP_FOR_LOOP && operation_at(graph, node)->loop.over_k;
}
static inline ExprId index_of(const Graph *graph, DimId dim) {
    return dim_index(&graph->coordinates, dim);
}
static inline int graph_waves(const Graph *graph) {
    return graph->waves[0] * graph->waves[1] * graph->waves_k;
}
static inline int graph_row_axis(const Graph *graph) {
    return warpgroup_axis(graph->target, graph->waves[0]);
}
/* Along which a lane's neighbouring results lie. */
static inline int graph_result_run_axis(const Graph *graph) {
    return graph->target->matrix_waves && !graph_row_axis(graph);
}
static inline int graph_consumer_waves(const Graph *graph) {
    return graph_waves(graph) << graph->ping_pong;
}
/* The workgroups that TMA may write to together. */
static inline int graph_receivers(const Graph *graph) {
    return graph->cluster_shares_k ? 1 : graph->cluster;
}
static inline int graph_copying_waves(const Graph *graph) {
    return graph->copies_widely ? graph->target->matrix_waves : 1;
}

static inline int graph_threads(const Graph *graph) {
    return graph_waves(graph) * graph->target->lanes;
}

static inline bool tensor_is_read_once(const Graph *graph, const Tensor *tensor) {
    return tensor->readers.index && expr_at(&graph->exprs, tensor->readers)->bounds.max == 1;
}
static inline int graph_block_threads(const Graph *graph) {
    return (graph_consumer_waves(graph) + graph->producer_waves) * graph->target->lanes;
}

/* The operation is in no body yet. */
NodeId graph_add_operation(Graph *graph, OpKind kind, const Operation *operation);
TileId graph_add_tile(Graph *graph, Tile tile);
ValueId graph_add_value(Graph *graph, Value value);
LayoutId graph_add_layout(Graph *graph, Layout layout);
BufferId graph_add_buffer(Graph *graph, Buffer buffer);
/* The same offset always gives the first expression made for it. */
ExprId graph_add_argument(Graph *graph, const char *name, size_t offset, ScalarType type,
                          Bounds bounds);
/* The name of the argument that a pointer comes from, or NULL. */
const char *graph_pointer_name(const Graph *graph, ExprId pointer);

/* Until memory is ordered, each body is a chain of Sequence edges, in program order. `body` is
 * EDGE_BODY or EDGE_ELSE. */
NodeList graph_body(Graph *graph, NodeId parent, EdgeKind body);
/* Operations of the old body that are not in the new one must be removed, or put in another. */
void graph_set_body(Graph *graph, NodeId parent, EdgeKind body, NodeList operations);
/* Once memory is ordered: the bodies of every node by index, in position order. */
typedef struct {
    NodeList body, otherwise;
} Bodies;
Bodies *graph_bodies(Graph *graph);
bool holds_loop(const Graph *graph, const Bodies *bodies, NodeId parent);

/* What any of its expressions varies by. */
unsigned operation_varies(const Graph *graph, NodeId node);

/* How many of a lane's neighbouring places along the axis have one element of the value. */
int value_share(const Graph *graph, ValueId value, int axis);
/* How many elements of a value a lane holds, and how many bits of a register each takes. */
int value_elements(const Graph *graph, ValueId value);
int value_element_bits(const Graph *graph, ValueId value);
/* Elements that are neighbours in the tile, and elements in a fragment. */
int value_run(const Graph *graph, ValueId value);
int value_fragment(const Graph *graph, ValueId value);

/* Numbers the fragments of all values, for side arrays. */
typedef struct {
    uint32_t count;
    struct {
        uint32_t first;
        int elements;
    } *values;
} FragmentIndex;

FragmentIndex index_fragments(Graph *graph);
/* The first that a slice of an unrolled operation touches. */
static inline uint32_t fragment_of(const FragmentIndex *index, Slice slice) {
    return index->values[slice.value.index].first +
           (uint32_t)(slice.first / index->values[slice.value.index].elements);
}

#define EACH_FRAGMENT(number, fragments, slice)                                                   \
    for (uint32_t number = fragment_of(fragments, slice),                                         \
                  number##_last = number + ((slice).count - 1U) /                                 \
                                               (fragments)->values[(slice).value.index].elements; \
         number <= number##_last; number++)

/* The type in which an Assign sees elements of this type. */
ScalarType scalar_type_of(HeddleType type);
/* A Multiply's A or B, in registers or in LDS. */
HeddleType multiply_type(const Graph *graph, const Operation *multiply, int side);
const int *multiply_size(const Graph *graph, const Operation *multiply, int side);
/* A wave's share of its k. */
static inline int multiply_depth(const Graph *graph, const Operation *multiply) {
    return multiply_size(graph, multiply, 0)[1] / graph->waves_k;
}
/* The instruction for these types, and that behind a Multiply. */
MatrixShape graph_matrix_shape(Graph *graph, HeddleType a, HeddleType b);
MatrixShape multiply_shape(Graph *graph, const Operation *multiply);
