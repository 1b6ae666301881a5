/* op(A) op(B) in f64, with a bound on how far a correct kernel's sums can be from it. */
#pragma once

#include "cli/check/range.h"
#include "gemm/problem.h"

enum { PANEL = 4 };

/* How a matrix instruction adds up its products. */
typedef enum {
    SUMS_IN_FULL,
    /* Each product is cut off some bits below the largest beside it: gfx950's fp8, bf8 and bf6. */
    SUMS_OF_CUT_PRODUCTS,
    /* Each factor is rounded or cut to 11 bits: Hopper's xf32. */
    SUMS_OF_TF32,
    /* The running sum is cut too, so kernels move it to an f32 at intervals: Hopper's fp8. */
    SUMS_IN_SHORT_RUNS,
    /* Likewise, but it is never moved: Hopper's fp8 with fast accumulation. */
    SUMS_SHORT_THROUGHOUT
} Summation;

/* The checker holds gfx950 to this many bits below a product's leading one. Errors that others have
 * measured fit 13, but nothing says exactly how they arise. */
enum { PRODUCT_BITS_ASSUMED = 12 };

/* What the bound needs to know of the finite elements of a row of op(A), or a column of op(B). */
typedef struct {
    Real norm;
    double peak;    /* the largest magnitude */
    double quantum; /* a power of two that divides every element */
    int bf16_parts; /* that an element takes to be whole: 1, 2, or 3 for more */
    /* Matrix cores line up narrow floats' products by their exponent fields, and cut them there.
     * So for the bound, a denormal is this large. */
    double least_normal;
} RowFacts;

/* Such rows, with their block scales applied. */
typedef struct {
    double *panels; /* each holds `panel_rows` rows, interleaved */
    int panel_rows;
    RowFacts *facts;
} UnpackedRows;

typedef struct {
    const Problem *problem;
    Summation summation;
    UnpackedRows a, b;
    Real growth[2]; /* of rounding errors, relative to the terms: as they are, and split for xf32 */
} Product;

/* Free it even after a failure. */
HeddleStatus product_create(Product *product, const Problem *problem, Summation summation);
void product_free(Product *product);

/* Takes up one GEMM of the batch. */
void product_unpack(Product *product, const HeddleOperands *inputs, int64_t batch);

/* `row` and `column` are multiples of PANEL. */
void product_panel(const Product *product, int64_t row, int64_t column, double sums[PANEL][PANEL]);

Real product_term(const Product *product, int64_t row, int64_t column, int64_t k);

/* What adding up the terms of one result in any order can give. `sum` is product_panel's. */
Range product_range(const Product *product, int64_t row, int64_t column, double sum);
