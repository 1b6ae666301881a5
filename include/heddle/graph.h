/* Kernel graphs. Experimental: this header may change between versions.
 *
 * Several threads may read one graph at once; a call that changes it needs it to itself. */
#ifndef HEDDLE_GRAPH_H
#define HEDDLE_GRAPH_H

#include "heddle/heddle.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Graphs ---- */

typedef struct HeddleGraph HeddleGraph;

HEDDLE_API HeddleStatus heddle_graph_create(HeddleGraph **out);
/* The copy shares nothing with the original, and handles mean the same in both. */
HEDDLE_API HeddleStatus heddle_graph_copy(const HeddleGraph *graph, HeddleGraph **out);
HEDDLE_API void heddle_graph_destroy(HeddleGraph *graph);

/* Each makes a new graph from the text form: a bare control graph, or a whole kernel. A kernel that
 * no pass has touched can be compiled. */
HEDDLE_API HeddleStatus heddle_graph_read_file(const char *path, HeddleGraph **out);
HEDDLE_API HeddleStatus heddle_graph_read_text(const char *text, size_t size, HeddleGraph **out);

typedef enum { HEDDLE_GRAPH_TEXT, HEDDLE_GRAPH_DOT } HeddleGraphForm;

/* The caller releases *text with free(). */
HEDDLE_API HeddleStatus heddle_graph_dump(const HeddleGraph *graph, HeddleGraphForm form,
                                          char **text);

/* ---- The control graph ---- */

/* A handle is valid until its node or edge is removed, and HEDDLE_INVALID ever after. Index 0 is
 * none; later ones have higher indices. */
typedef struct {
    uint32_t index;
} HeddleNode;
typedef struct {
    uint32_t index;
} HeddleEdge;

typedef enum {
    HEDDLE_EDGE_SEQUENCE, /* `to` runs after `from` and its whole body */
    HEDDLE_EDGE_BODY,     /* `to` runs inside `from` */
    HEDDLE_EDGE_ELSE,     /* `to` runs inside a Conditional whose condition fails */
    HEDDLE_EDGE_CARRIED   /* `to` needs `from` complete, `distance` iterations later */
} HeddleEdgeKind;

/* The strings last as long as the graph. */
typedef struct {
    const char *kind; /* as in the text form: "ForLoop", "NOP", ... */
    const char *name; /* or NULL */
} HeddleNodeInfo;

typedef struct {
    HeddleEdgeKind kind;
    HeddleNode from, to;
    uint32_t distance; /* 1 to 65535 on a Carried edge (a pass may leave 0), else 0 */
} HeddleEdgeInfo;

/* `name` and `out` may be NULL. A cycle is reported by the next pass. */
HEDDLE_API HeddleStatus heddle_graph_add_node(HeddleGraph *graph, const char *kind,
                                              const char *name, HeddleNode *out);
HEDDLE_API HeddleStatus heddle_graph_add_edge(HeddleGraph *graph, HeddleEdgeInfo edge,
                                              HeddleEdge *out);

/* A node takes its edges with it. */
HEDDLE_API HeddleStatus heddle_graph_remove_node(HeddleGraph *graph, HeddleNode node);
HEDDLE_API HeddleStatus heddle_graph_remove_edge(HeddleGraph *graph, HeddleEdge edge);

HEDDLE_API HeddleStatus heddle_graph_node(const HeddleGraph *graph, HeddleNode node,
                                          HeddleNodeInfo *out);
HEDDLE_API HeddleStatus heddle_graph_edge(const HeddleGraph *graph, HeddleEdge edge,
                                          HeddleEdgeInfo *out);

/* The oldest node of that name. It searches them all. */
HEDDLE_API HeddleStatus heddle_graph_find_node(const HeddleGraph *graph, const char *name,
                                               HeddleNode *out);

/* Walk in creation order: none gives the first, and the last gives none. */
HEDDLE_API HeddleNode heddle_graph_next_node(const HeddleGraph *graph, HeddleNode after);
HEDDLE_API HeddleEdge heddle_graph_next_edge(const HeddleGraph *graph, HeddleEdge after);

/* "redundant-sequence", "redundant-body", "reduce-body", "redundant-nop" or "simplify". */
HEDDLE_API HeddleStatus heddle_graph_run_pass(HeddleGraph *graph, const char *pass);

/* The edges that a pass finds redundant in the graph as it stands, in creation order. The caller
 * releases *edges with free(). */
HEDDLE_API HeddleStatus heddle_graph_redundant_edges(const HeddleGraph *graph, const char *pass,
                                                     HeddleEdge **edges, size_t *count);

/* ---- Building a kernel ----
 *
 * A kernel is a program on tiles, written in order, that each workgroup runs. After a misuse or a
 * lack of memory every call does nothing, and heddle_builder_finish reports the first failure. */

typedef struct HeddleBuilder HeddleBuilder;

/* Zero selects the default of every field but the name. */
typedef struct {
    size_t struct_size;
    const char *name; /* the kernel's symbol: a C identifier */
    const char *arch; /* "gfx950", the default, or "sm_90a"; see heddle_context_arch */
    int32_t waves[2]; /* a workgroup has waves[0] * waves[1]; default 2 by 2, on sm_90a 4 by 1 */
    int32_t mfma;     /* rows of the matrix instruction: 16 (default) or 32; on sm_90a, 64 */
    int32_t stages;   /* LDS buffers for each tile that a K loop multiplies; default 2 */
} HeddleBuilderOptions;

#define HEDDLE_BUILDER_OPTIONS_INIT HEDDLE_SIZED(HeddleBuilderOptions)

HEDDLE_API HeddleStatus heddle_builder_create(const HeddleBuilderOptions *options,
                                              HeddleBuilder **out);
/* Checks the kernel and hands over its graph. It destroys the builder, whatever it returns. */
HEDDLE_API HeddleStatus heddle_builder_finish(HeddleBuilder *builder, HeddleGraph **out);

/* Handles mean something only to the builder that made them. Index 0 is none. */
typedef struct {
    uint32_t index;
} HeddleExpr; /* a number, a pointer or a condition */
typedef struct {
    uint32_t index;
} HeddleValue; /* a tile in registers */
typedef struct {
    uint32_t index;
} HeddleBuffer; /* a tile in LDS */

/* The kernel's arguments lie as the members of a C struct do, in the order of these calls: a
 * pointer, an int32_t, and a float or a double. The kernel relies on what is promised of them. */
HEDDLE_API HeddleExpr heddle_build_pointer_argument(HeddleBuilder *builder, const char *name,
                                                    int32_t alignment);
HEDDLE_API HeddleExpr heddle_build_integer_argument(HeddleBuilder *builder, const char *name,
                                                    int32_t min, int32_t max, int32_t multiple);
HEDDLE_API HeddleExpr heddle_build_float_argument(HeddleBuilder *builder, const char *name,
                                                  HeddleType type);

HEDDLE_API HeddleExpr heddle_build_integer(HeddleBuilder *builder, int32_t value);
/* `type` is HEDDLE_F32 or HEDDLE_F64. */
HEDDLE_API HeddleExpr heddle_build_float(HeddleBuilder *builder, HeddleType type, double value);
/* The workgroup's place along axis 0, 1 or 2 of the grid. */
HEDDLE_API HeddleExpr heddle_build_workgroup(HeddleBuilder *builder, int axis);
/* In a formula, each of the value's elements in turn, as an int32_t, a float or a double. */
HEDDLE_API HeddleExpr heddle_build_element(HeddleBuilder *builder, HeddleValue value);

/* Mixed operands are converted as in C. Integers must not overflow; they are divided only by a
 * positive constant, and only when they are known not to be negative. */
HEDDLE_API HeddleExpr heddle_build_unary(HeddleBuilder *builder, HeddleStepKind kind,
                                         HeddleExpr operand);
HEDDLE_API HeddleExpr heddle_build_binary(HeddleBuilder *builder, HeddleStepKind kind,
                                          HeddleExpr left, HeddleExpr right);
/* A condition, and the choice of a number by one. */
HEDDLE_API HeddleExpr heddle_build_less(HeddleBuilder *builder, HeddleExpr left, HeddleExpr right);
HEDDLE_API HeddleExpr heddle_build_select(HeddleBuilder *builder, HeddleExpr condition,
                                          HeddleExpr then, HeddleExpr otherwise);
/* Element `index` of `count` int32_t that the kernel does not write; 0 if there is no such. */
HEDDLE_API HeddleExpr heddle_build_load_integer(HeddleBuilder *builder, HeddleExpr pointer,
                                                HeddleExpr index, HeddleExpr count);
/* The number in an i32 value that has one element, or is the same all along both axes. */
HEDDLE_API HeddleExpr heddle_build_scalar(HeddleBuilder *builder, HeddleValue value);
/* pointer + count * stride_bytes, worked out in 64 bits. */
HEDDLE_API HeddleExpr heddle_build_offset(HeddleBuilder *builder, HeddleExpr pointer,
                                          HeddleExpr count, HeddleExpr stride_bytes);

/* A matrix in device memory. Without an extent, an axis repeats one element: a broadcast. */
typedef struct {
    HeddleType type;
    HeddleExpr pointer;
    HeddleExpr extent[2];
    int32_t inner; /* the contiguous axis */
    HeddleExpr ld; /* the leading dimension, in elements: at least extent[inner]; none: tight */
} HeddleTensor;

/* What hangs over a tensor's far edges reads as zero and is not written. */
typedef struct {
    HeddleExpr origin[2]; /* none: 0 */
    int32_t size[2];
} HeddleTile;

/* A workgroup's accesses through one pointer argument happen in order. Different arguments must not
 * overlap, unless an element is stored over the one that it was computed from. A value that is the
 * same all along an axis can be stored to a tensor that has no extent there. */
HEDDLE_API HeddleValue heddle_build_load(HeddleBuilder *builder, const HeddleTensor *tensor,
                                         const HeddleTile *tile);
HEDDLE_API void heddle_build_store(HeddleBuilder *builder, const HeddleTensor *tensor,
                                   const HeddleTile *tile, HeddleValue value);

/* The same for rows that are picked by `count` int32_t, which the kernel does not write. The tile's
 * origin along the axis that is not inner counts these indices. A row whose index is missing or
 * outside the tensor is past the edge. */
HEDDLE_API HeddleValue heddle_build_gather(HeddleBuilder *builder, const HeddleTensor *tensor,
                                           const HeddleTile *tile, HeddleExpr indices,
                                           HeddleExpr count);
HEDDLE_API void heddle_build_scatter(HeddleBuilder *builder, const HeddleTensor *tensor,
                                     const HeddleTile *tile, HeddleExpr indices, HeddleExpr count,
                                     HeddleValue value);

/* Adds each f32 or i32 element to memory, once for the workgroup. For a 1x1 tile it returns what
 * was there before; otherwise none. */
HEDDLE_API HeddleValue heddle_build_atomic_add(HeddleBuilder *builder, const HeddleTensor *tensor,
                                               const HeddleTile *tile, HeddleValue value);
/* Orders the workgroup's accesses for the whole device. To hand data over: store, fence, atomic add
 * in one workgroup; atomic add, fence, load in the other. */
HEDDLE_API void heddle_build_fence(HeddleBuilder *builder);

/* Through LDS a tile changes hands: each load deals it out to the lanes anew. */
HEDDLE_API HeddleBuffer heddle_build_store_lds(HeddleBuilder *builder, HeddleValue value);
HEDDLE_API HeddleValue heddle_build_load_lds(HeddleBuilder *builder, HeddleBuffer buffer);

/* Each evaluates a formula for every element and rounds to the value's type. The first makes a
 * value of the size of those in the formula, the second one of any size, and the third overwrites
 * one: that is how a loop accumulates. */
HEDDLE_API HeddleValue heddle_build_assign(HeddleBuilder *builder, HeddleType type,
                                           HeddleExpr formula);
HEDDLE_API HeddleValue heddle_build_fill(HeddleBuilder *builder, HeddleType type,
                                         const int32_t size[2], HeddleExpr formula);
HEDDLE_API void heddle_build_update(HeddleBuilder *builder, HeddleValue value, HeddleExpr formula);

/* An i32 tile of each element's index along the axis, from 0. */
HEDDLE_API HeddleValue heddle_build_position(HeddleBuilder *builder, const int32_t size[2],
                                             int axis);
/* The formula's sum, min or max along the axis, in a fixed order. The result has the formula's type
 * and size, and is the same all along that axis. */
HEDDLE_API HeddleValue heddle_build_reduce(HeddleBuilder *builder, HeddleStepKind kind, int axis,
                                           HeddleExpr formula);

/* Opens a loop and returns its counter, from 0. The count may be 0 or less. What is made inside a
 * loop or an if ends with it. */
HEDDLE_API HeddleExpr heddle_build_loop(HeddleBuilder *builder, HeddleExpr count);
/* Opens a pipelined loop over k in steps, and returns where the step starts. Steps run in any
 * order. A tile with that origin along axis 1, `step` as its size and `k` as its extent, or all
 * three divided by one number, is prefetched through LDS if it leads to a product. Its rows past
 * the edge of axis 0 are then unspecified. */
HEDDLE_API HeddleExpr heddle_build_k_loop(HeddleBuilder *builder, HeddleExpr k, int32_t step);
HEDDLE_API void heddle_build_end_loop(HeddleBuilder *builder);

/* The condition must depend on no value's elements. The else is optional. */
HEDDLE_API void heddle_build_if(HeddleBuilder *builder, HeddleExpr condition);
HEDDLE_API void heddle_build_else(HeddleBuilder *builder);
HEDDLE_API void heddle_build_end_if(HeddleBuilder *builder);

/* The sums over k of operand[0](i, k) * operand[1](j, k): in f32, or in f64 for f64 and in i32 for
 * i8. */
typedef struct {
    HeddleValue operand[2];
    HeddleValue sum;      /* to add them to; none makes a new value */
    HeddleValue scale[2]; /* none, or E8M0, one for every 32 along k */
} HeddleMultiply;

HEDDLE_API HeddleValue heddle_build_multiply(HeddleBuilder *builder,
                                             const HeddleMultiply *multiply);

/* A whole K loop that only loads and multiplies. Sums for rows past an operand's edge are
 * unspecified. */
typedef struct {
    HeddleTensor factor[2]; /* with the same extent[1] */
    HeddleTensor scale[2];  /* without a pointer: none; else E8M0, one for every 32 along k */
    HeddleTile tile;
    int32_t step; /* of k, in one iteration of the pipelined loop */
} HeddleProduct;

HEDDLE_API HeddleValue heddle_build_product(HeddleBuilder *builder, const HeddleProduct *product);

/* ---- Compiling a kernel ----
 *
 * These work on a copy, and leave the graph as it is. */

/* For heddle_module_load and heddle_module_launch. */
typedef struct {
    void *object; /* the caller releases it with free() */
    size_t size;
    uint32_t block_threads, argument_bytes;
} HeddleCode;

HEDDLE_API HeddleStatus heddle_graph_compile(const HeddleGraph *graph, HeddleCode *out);

/* The assembly, and the graph as a pass leaves it (NULL: the last). The caller releases *text with
 * free(). */
HEDDLE_API HeddleStatus heddle_graph_assembly(const HeddleGraph *graph, char **text);
HEDDLE_API HeddleStatus heddle_graph_dump_after(const HeddleGraph *graph, const char *pass,
                                                HeddleGraphForm form, char **text);

#ifdef __cplusplus
}
#endif

#endif
