/* The coordinate graph: dimensions, and hyperedges that say how the index in one follows from the
 * indices in others. Edges point from the hardware (workgroup, wave, lane, loop) toward memory, so
 * an address is found by walking back from its dimension to those that have no edge. */
#pragma once

#include "graph/expr.h"

/* Index 0 is none. */
typedef struct {
    uint32_t index;
} DimId;

typedef enum {
    DIM_DERIVED,
    DIM_WORKGROUP_X,
    DIM_WORKGROUP_Y,
    DIM_WORKGROUP_Z,
    DIM_WAVE,
    DIM_LANE,
    DIM_ELEMENT, /* among those of a tile that one lane holds */
    DIM_LOOP,
    DIM_RING,  /* counts a loop's iterations over all its runs */
    DIM_SCALAR /* set by a ReadScalar */
} DimKind;

typedef struct {
    const char *name;
    DimKind kind;
    int64_t size;      /* as a digit of a Tile edge; 0 when it has no fixed size */
    ExprId index;      /* stands for the index in expressions */
    ExprId definition; /* of a derived one, in the indices of its edge's inputs */
} Dim;

typedef enum {
    COORDINATE_TILE,         /* the inputs are the digits of the output, the slowest first */
    COORDINATE_FLATTEN,      /* the outputs are the digits of the input, the slowest first */
    COORDINATE_JOIN,         /* the output is the sum of the inputs, each times a stride */
    COORDINATE_SPLIT,        /* the output is an expression of the inputs */
    COORDINATE_PASS_THROUGH, /* the output is the input */
    COORDINATE_SWIZZLE       /* the first input, XORed with a pattern of the second's bits */
} CoordinateEdgeKind;

enum { MAX_EDGE_DIMS = 6, SWIZZLE_BITS = 7 };

/* For each bit of the row that is set, the bits of the column to flip. */
typedef struct {
    uint8_t flips[SWIZZLE_BITS];
} SwizzlePattern;

typedef struct {
    CoordinateEdgeKind kind;
    DimId inputs[MAX_EDGE_DIMS], outputs[MAX_EDGE_DIMS]; /* end at the first none */
    uint32_t swizzle_group; /* Swizzle edges of one group have one pattern */
} CoordinateEdge;

/* Both arrays are in creation order, which runs from the hardware toward memory. */
typedef struct {
    ExprPool *exprs;
    Vec(Dim) dims;
    Vec(CoordinateEdge) edges;
} Coordinates;

static inline const Dim *dim_at(const Coordinates *graph, DimId dim) {
    return &graph->dims.at[dim.index];
}

static inline ExprId dim_index(const Coordinates *graph, DimId dim) {
    return dim_at(graph, dim)->index;
}

/* A dimension that no edge leads to. */
DimId coordinates_source(Coordinates *graph, const char *name, DimKind kind, int64_t size,
                         unsigned varies);

/* One whose index can be any i32. */
DimId coordinates_scalar(Coordinates *graph, const char *name, unsigned varies);

/* Lists of dimensions and sizes: DIMS(a, b), SIZES(2, 16). */
#define DIMS(...) ((const DimId[MAX_EDGE_DIMS + 1]){__VA_ARGS__})
#define SIZES(...) ((const int64_t[MAX_EDGE_DIMS + 1]){__VA_ARGS__})

DimId coordinates_tile(Coordinates *graph, const char *name, const DimId *digits);
/* `sizes` are those of all digits but the slowest, which takes the rest; `digits` gets one more. */
void coordinates_flatten(Coordinates *graph, DimId whole, const int64_t *sizes, DimId *digits);
DimId coordinates_join(Coordinates *graph, const char *name, const DimId *parts,
                       const ExprId *strides);
DimId coordinates_join_constant(Coordinates *graph, const char *name, const DimId *parts,
                                const int64_t *strides);
/* A PassThrough edge if the expression is just an index. */
DimId coordinates_split(Coordinates *graph, const char *name, ExprId definition);
/* Flips nothing until its group gets a pattern, which must keep indices below `column`'s size. */
DimId coordinates_swizzle(Coordinates *graph, DimId column, DimId row, uint32_t group);
void coordinates_set_swizzle(Coordinates *graph, uint32_t group, const SwizzlePattern *pattern);

/* Rewrites expressions until they mention no derived dimension. */
typedef struct {
    Coordinates *graph;
    /* What to put for the element, and for one loop's counter; none leaves them. */
    ExprId element, counter, iteration;
    /* Counts the calls of walk_bind, and says which last changed the element, and the loop. */
    uint32_t binding, element_binding, loop_binding;
    Vec(struct WalkResult {
        ExprId expr;
        ExprId operands[3]; /* from which it was built */
        uint32_t binding;
    }) results;
} Walk;

void walk_bind(Walk *walk, ExprId element, ExprId counter, ExprId iteration);
ExprId walk_resolve(Walk *walk, ExprId expr);
