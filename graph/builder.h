/* Writes a kernel as a program on tiles, in order. */
#pragma once

#include "graph/graph.h"

typedef struct {
    Graph *graph;
    int depth;
    /* The kernel and each open loop, with the last operation inside it. */
    struct {
        NodeId parent, last;
    } open[MAX_LOOP_DEPTH + 1];
} Builder;

/* For a graph whose kernel has been started. */
Builder builder_start(Graph *graph);

TileId build_tile(Builder *builder, const Tensor *tensor, const ExprId origin[2],
                  const int size[2]);
ValueId build_load(Builder *builder, TileId tile);
void build_store(Builder *builder, TileId tile, ValueId value);
BufferId build_store_lds(Builder *builder, ValueId value);
ValueId build_load_lds(Builder *builder, BufferId buffer);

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

/* Returns the counter. The count is at least 1. */
ExprId build_loop(Builder *builder, const char *name, ExprId count);
void build_end_loop(Builder *builder);

/* The sum over k of operand[0](i, k) * operand[1](j, k), for one tile of (i, j). */
typedef struct {
    Tensor operand[2];
    Tensor scale[2]; /* with no pointer: none */
    ExprId origin[2];
    int size[2], step;
    ExprId first_step, step_count; /* of at least 1, and none wholly past the operands' extent */
} Product;

ValueId build_product(Builder *builder, const Product *product);
