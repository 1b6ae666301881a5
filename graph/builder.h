/* Writes a kernel as a program on tiles, in order. */
#pragma once

#include "graph/graph.h"

enum { MAX_NESTING = 2 * MAX_LOOP_DEPTH };

typedef struct {
    Graph *graph;
    int depth, loop_depth;
    /* The kernel and each open body, with the last operation inside it. */
    struct {
        NodeId parent, last;
        EdgeKind kind;
        bool is_guarded; /* a loop, which the body around it only skips */
    } open[MAX_NESTING + 1];
} Builder;

/* For a graph whose kernel has been started. */
Builder builder_start(Graph *graph);

/* ---- Memory ---- */

TileId build_tile(Builder *builder, const Tensor *tensor, const ExprId origin[2],
                  const int size[2]);
ValueId build_load(Builder *builder, TileId tile);
void build_store(Builder *builder, TileId tile, ValueId value);
/* Of f32 or i32. With a tile of one element it returns what was there before, and else none. */
ValueId build_atomic_add(Builder *builder, TileId tile, ValueId value);
/* Raises one f32 to the largest that any lane holds of a value that is uniform along both axes.
 * None of them is negative, and NaN wins. */
void build_atomic_max(Builder *builder, TileId tile, ValueId value);
/* The workgroup's earlier stores reach the whole device before its later accesses are made. */
void build_fence(Builder *builder);
BufferId build_store_lds(Builder *builder, ValueId value);
ValueId build_load_lds(Builder *builder, BufferId buffer);

/* ---- Arithmetic ---- */

/* A Reduce adds its result, and an operation's list ends in none. */
enum { MAX_FORMULA_VALUES = MAX_OPERANDS - 2 };

/* An element-wise formula being put together. */
typedef struct {
    ValueId operands[MAX_OPERANDS];
    int count;
} Formula;

/* The value's element, for use in the formula. */
ExprId formula_element(Graph *graph, Formula *formula, ValueId value);
void build_update(Builder *builder, ValueId value, const Formula *formula, ExprId expr);
/* A new value, which is uniform along each axis that all the formula's values are. */
ValueId build_broadcast(Builder *builder, const char *name, HeddleType type, const Formula *formula,
                        ExprId expr);
ValueId build_zeros(Builder *builder, HeddleType type, const int size[2]);
/* An i32 tile of each element's index along the axis. */
ValueId build_position(Builder *builder, const int size[2], int axis);
/* The result has the formula's type and size, and is uniform along the axis. */
ValueId build_reduction(Builder *builder, const Formula *formula, Reduce reduce);
/* The same for each aligned stretch of that length, a power of two from 32 on. */
ValueId build_block_reduction(Builder *builder, const Formula *formula, Reduce reduce, int length);
/* Of an i32 value that has one element, or is uniform along both axes. */
ExprId build_read_scalar(Builder *builder, ValueId value);
/* Adds the product to `sum`, or without one makes a new value. Scales may be none. */
ValueId build_multiply(Builder *builder, ValueId sum, const ValueId operands[2],
                       const ValueId scales[2]);

/* ---- Control ---- */

/* Each returns the counter. The count may be 0 or less. A K loop's iterations run in any order. */
ExprId build_loop(Builder *builder, const char *name, ExprId count);
ExprId build_k_loop(Builder *builder, ExprId count);
void build_end_loop(Builder *builder);

/* For a condition that the whole workgroup agrees on. */
void build_if(Builder *builder, ExprId condition);
/* Each wave decides by itself, by an i32 that is positive in any lane; so no LDS inside. */
void build_if_any_lane(Builder *builder, ValueId flag);
void build_else(Builder *builder);
void build_end_if(Builder *builder);

/* ---- Products ---- */

/* The sum over k of operand[0](i, k) * operand[1](j, k), for one tile of (i, j). */
typedef struct {
    Tensor operand[2];
    Tensor scale[2]; /* with no pointer: none */
    Tensor zero;     /* likewise: what the first operand's codes stand for zero by */
    ExprId origin[2];
    bool starts_inside; /* the origin is known to lie within the operands */
    int size[2], step;
    ExprId first_step, step_count; /* none of them wholly past the operands' extent */
} Product;

/* The type of its sums. */
HeddleType product_sum_type(Graph *graph, const Product *product);
/* Loads what the iteration of a loop over the product's steps multiplies. A first operand that has
 * to be widened takes its scales along. A side whose operand has no pointer keeps the values that
 * it has. */
void build_product_loads(Builder *builder, const Product *product, ExprId counter,
                         ValueId operands[2], ValueId scales[2]);
ValueId build_product(Builder *builder, const Product *product);
