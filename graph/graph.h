/* The kernel graph: a control graph of operations, the coordinate graph that gives their
 * addresses, and the tensors, values and LDS buffers that they name.
 *
 * As built, an operation works on a whole tile for a whole workgroup. After unrolling it is one
 * instruction's worth for one wave. Handles index the graph's arrays, where 0 is none. */
#pragma once

#include "graph/control.h"
#include "graph/coordinates.h"
#include "graph/target.h"

typedef struct {
    uint16_t index;
} TileId;
typedef struct {
    uint16_t index;
} ValueId;
typedef struct {
    uint16_t index;
} BufferId;
typedef struct {
    uint16_t index;
} LayoutId;

/* A matrix in device memory: rows along axis `inner`, `ld_bytes` bytes apart. The bounds of these
 * expressions decide how it is accessed, so they should say all that is known. */
typedef struct {
    const char *name;
    HeddleType type;
    ExprId pointer;
    ExprId extent[2]; /* none: the same element all along that axis */
    int inner;
    ExprId ld_bytes; /* none unless both axes have an extent */
    bool swizzled;   /* block scales: a row is 32 rows of axis 0, in hipBLASLt's order */
    /* Unless 0, the argument at this byte describes the tensor to a copy engine, as matrix number
     * `layer` of a batch, to be moved a `tma_tile` at a time. A result with just a tma_tile is
     * staged in LDS likewise, and then stored by lanes. */
    int map_offset;
    ExprId layer;
    int tma_tile[2];
    int edge_map_offset; /* the same, for a tma_tile with just the rows that are left at the edge */
    /* Of the workgroups that read the same tiles: which this is, and how many there are. */
    ExprId reader, readers;
    /* Loads may run a little past the end of a row that another follows, and what they bring for
     * elements past the edge is then not zero. */
    bool may_overrun;
} Tensor;

enum { TENSOR_MAP_BYTES = 128 };

/* The largest ld_bytes with which offsets in a tile of this many rows fit in 31 bits. */
static inline int64_t near_ld_limit(int rows) {
    return (INT32_MAX - 0xFFFF) / (rows + 1);
}

/* A rectangle of a tensor. What hangs over the tensor's edge reads as zero and is not written. */
typedef struct {
    Tensor tensor;
    DimId origin[2];
    int size[2];
} Tile;

/* Where a tma_tile has fewer rows than its tile, this many workgroups of a cluster share the tile.
 */
static inline int tile_sharers(const Tile *tile) {
    return tile->size[!tile->tensor.inner] / tile->tensor.tma_tile[!tile->tensor.inner];
}

/* Which elements of a tile a lane holds. Element e has the place e % count[run_axis] among the
 * lane's along `run_axis`, and e / count[run_axis] across it. */
typedef struct {
    DimId axis[2]; /* in the tile, from wave, lane and element */
    int count[2];
    int run_axis;
    int run;         /* elements that are neighbours in the tile */
    int fragment;    /* elements that one instruction may need in adjacent registers */
    bool transposes; /* neighbouring lanes hold neighbouring runs across `run_axis` */
    /* Of scales: two fragments' for one k are neighbours, and `count` gives only their number. */
    bool pairs_rows;
    /* Of a product: the layout in which lanes have traded runs, to hold ones twice as long. An
     * Assign can write that one from operands in this one, which is its `before_trade`. */
    LayoutId traded, before_trade;
    /* Fragments are best taken across `run_axis` first, since those share most of their addresses.
     */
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
    bool is_window; /* it holds one part of the tile after another, laid out as that part is */
} Value;

/* A tile in LDS, as `rows` of `row_bytes` along axis `inner`. */
typedef struct {
    const char *name;
    HeddleType type;
    int size[2];
    int inner;
    int rows, row_bytes;
    bool swizzled; /* as its tensor is */
    int stages;    /* iteration i uses stage i % stages */
    /* Of scales that are copied for several K steps at once: how many, and which of those that
     * a row holds the iteration reads. Such a buffer is a ring by itself, with one stage. */
    int bundle_steps;
    DimId ring_position;
    DimId read_row; /* the row that a lane's read falls in */
    int alignment;  /* in bytes, where the hardware swizzles by the address; else 0 */
} Buffer;

/* Some of the elements that a lane holds. */
typedef struct {
    ValueId value;
    uint16_t first, count;
} Slice;

/* Where an access goes. Until addresses are lowered these mention derived dimensions. */
typedef struct {
    /* A lane touches base + offset if `guard` holds and all its bytes are below `limit`; otherwise
     * it reads zeros or writes nothing. A 64-bit offset has no limit. */
    ExprId base, limit, offset, guard;
    ExprId lds_offset; /* of a CopyToLDS, that of lane 0; the other lanes follow it */
    ExprId active;     /* none, or the lanes that touch LDS */
    ExprId other_lds_offset;
    ExprId corner[3]; /* of a tma_tile: its place along a row, its row and its layer */
    ExprId map;       /* of a tma_tile: where the arguments describe it */
    /* Of a load that repeats part of a wider one: the lanes that one left zero. The others have the
     * element already, and need not load it. */
    ExprId missing;
} Address;

/* What a Wait waits for, a Signal announces, or a Barrier holds together. */
typedef enum {
    SYNC_WORKGROUP, /* Wait: its tokens. Barrier: all waves but those that only copy */
    SYNC_WARPGROUP, /* Barrier: the waves of one matrix instruction */
    SYNC_CLUSTER,   /* Barrier: all waves of the cluster, once counters are reset */
    /* A counter in LDS ends a phase when a number of Signals, and the bytes they announce, have
     * arrived. */
    SYNC_RESET, /* Signal: sets that number to `expr` */
    SYNC_PHASE, /* Wait: for the end of phase `expr`. Signal: lane i arrives in workgroup i of the
                   cluster */
    SYNC_BYTES, /* Signal: the wave arrives, and announces `expr` bytes */
    SYNC_MULTIPLIES, /* Wait: until at most `distance` unbroken runs of Multiplies are pending */
    SYNC_COPIES_OUT, /* Wait: until at most `distance` copies have yet to read LDS */
    SYNC_REGISTERS,  /* Signal: from here on, each lane of the group has `expr` registers */
    SYNC_KERNELS     /* Wait: for the stream's earlier kernels. Signal: the next may start */
} Sync;

/* An Assign's operands end in one that is none. */
enum { MAX_OPERANDS = 15, MULTIPLY_A = 0, MULTIPLY_B, MULTIPLY_SCALE_A, MULTIPLY_SCALE_B };

/* Each access to a buffer yields a token: the buffer, whether it writes, and its iteration. A Wait
 * names those of one iteration, and so of all before it. */
typedef struct {
    uint32_t buffers; /* a bit for each */
    bool reads, writes;
} Tokens;

enum { MAX_BUFFERS = 8, MAX_STAGES = 8, ALL_DISTANCES = MAX_STAGES + 1 };

typedef struct {
    /* A Multiply adds to its result. */
    Slice result, operands[MAX_OPERANDS];
    /* An Assign's formula; a ForLoop's count, at least 1; a Conditional's condition, which holds
     * for a wave when it does for any lane. */
    ExprId expr;

    /* A ForLoop's counter. On other operations, that of the loop whose iterations they may work
     * ahead of: they belong to the one `distance` ahead (before the loop: to number `distance`). */
    DimId counter;
    int distance;
    ExprId iteration; /* stands for the counter in the address */
    ExprId stage;     /* of its buffer */
    ExprId enabled;   /* none, or whether it touches device memory at all */

    TileId tile;
    BufferId buffer;
    /* A Multiply that reads LDS has its second operand here; a copy of a tma_tile, its counter. */
    BufferId other_buffer;
    Address address;
    int element;         /* the index that the element dimension has in the address */
    int elements;        /* that a lane moves; of a CopyToLDS, its accesses */
    int access_elements; /* in one access */
    int access_bytes;
    bool transposed;
    /* Accesses that straddle the tensor's edge are made again, element by element: which lanes'
     * do, and the guard of one element. */
    ExprId straddles, element_guard, element_missing;

    Tokens waits_for;
    uint8_t sync;    /* Sync */
    ValueId scratch; /* none, or where a Multiply sums a few instructions at a time */
    bool one_lane;   /* a Conditional whose body only one lane of a wave runs */
    bool overwrites; /* a Multiply that does not add to its result */
    /* Of a ForLoop: an index that advances with the counter, but wraps at its size and keeps its
     * place from one run of the loop to the next. */
    DimId turn;
    /* A ForLoop that sums products over tiles. Its iterations may run in any order, and only the
     * last one's tiles can hang over the edge of axis 1. */
    bool is_k_loop;
    uint32_t position; /* in the order that the passes intend, once bodies are no longer chains */
} Operation;

typedef struct {
    const char *name;
    ExprId expr;
} Argument;

/* It points into itself, so it never moves. */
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
    NodeId kernel;
    int waves[2];         /* along each axis of a product */
    int matrix_rows;      /* of the matrix instruction */
    int stages;           /* for the buffers that passes add */
    bool bundles_scales;  /* there is room in LDS to copy scales for several K steps at once */
    bool split_tf32;      /* f32 products are taken as three bf16 products */
    int producer_waves;   /* beyond `waves` */
    bool lends_registers; /* the waves that copy do, to the others */
    int cluster;  /* neighbouring workgroups that run together, and reach each other's LDS */
    int resident; /* workgroups that must fit on a CU together */
    DimId workgroup[3], wave, lane;
    uint32_t argument_bytes, lds_bytes;
} Graph;

/* Makes `graph` empty; it is released by freeing its arena. All else runs inside arena_run. */
void graph_init(Graph *graph);
/* Copies all but the control graph into an empty graph. */
void graph_copy(Graph *to, const Graph *from);
/* Adds the Kernel node and the hardware's dimensions. */
void graph_start_kernel(Graph *graph, const Target *target, const char *name, int waves_0,
                        int waves_1);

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
static inline ExprId index_of(const Graph *graph, DimId dim) {
    return dim_index(&graph->coordinates, dim);
}
static inline int graph_threads(const Graph *graph) {
    return graph->waves[0] * graph->waves[1] * graph->target->lanes;
}

static inline bool tensor_is_read_once(const Graph *graph, const Tensor *tensor) {
    return tensor->readers.index && expr_at(&graph->exprs, tensor->readers)->bounds.max == 1;
}
static inline int graph_block_threads(const Graph *graph) {
    return graph_threads(graph) + graph->producer_waves * graph->target->lanes;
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

/* The value that an operation reads or writes as its tile; none for others. */
Slice operation_data(const Operation *operation);
bool kind_writes_lds(OpKind kind);
bool kind_has_body(OpKind kind);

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
/* A slice of an unrolled operation lies within one fragment. */
static inline uint32_t fragment_of(const FragmentIndex *index, Slice slice) {
    return index->values[slice.value.index].first +
           (uint32_t)(slice.first / index->values[slice.value.index].elements);
}

/* The type in which an Assign sees elements of this type. */
ScalarType scalar_type_of(HeddleType type);
/* The instruction for these types, and that behind a Multiply. */
MatrixShape graph_matrix_shape(Graph *graph, HeddleType a, HeddleType b);
MatrixShape multiply_shape(Graph *graph, const Operation *multiply);
