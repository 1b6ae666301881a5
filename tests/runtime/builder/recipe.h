/* A seeded kernel that is no GEMM, with its data. All its tiles have one size and one origin, so
 * each stored element can be worked out alone. */
#pragma once

#include "heddle/graph.h"
#include "support/random.h"

enum { MAX_ACTIONS = 40, MAX_MATRICES = 4 * MAX_ACTIONS, MAX_TURNS = 3, MAX_NESTING = 2 };

/* In loops, each iteration has a layer of its own. */
typedef struct {
    HeddleType type;
    int extent[2], inner, ld, layers, layer_bytes;
    bool repeats[2], far;
    int alignment;
    size_t bytes;
    uint8_t *memory, *expected; /* the second only of a stored one */
} Matrix;

typedef enum {
    DO_LOAD,
    DO_STORE,
    DO_STORE_LDS,
    DO_LOAD_LDS,
    DO_ASSIGN,
    DO_UPDATE,
    DO_FILL,
    DO_PRODUCT,
    DO_LOOP,
    DO_END_LOOP
} Verb;

typedef enum { WITH_VALUE, WITH_CONSTANT, WITH_ARGUMENT, WITH_LAYER } Partner;

/* Values and buffers are named by the actions that make them. */
typedef struct {
    Verb verb;
    HeddleType type;
    int left, right;
    HeddleStepKind kind;
    Partner partner;
    double number;
    int matrix; /* of a product, the first of two operands and then of their scales */
    bool scaled;
    int step, turns;
} Action;

typedef struct {
    HeddleBuilderOptions options;
    int size[2], multiple, tile[2];
    int first[2];         /* the origin of the first tile */
    int spare_workgroups; /* along each axis, wholly past the edge */
    Action actions[MAX_ACTIONS];
    Matrix matrices[MAX_MATRICES];
    int action_count, matrix_count;
} Recipe;

void recipe_draw(Recipe *recipe, uint64_t seed);
void recipe_free(Recipe *recipe);

/* Fills `expected` of each stored matrix. */
void recipe_work_out(Recipe *recipe);
/* Where an element lies, counted from the matrix's start. */
int64_t matrix_index(const Matrix *matrix, int layer, int row, int column);
