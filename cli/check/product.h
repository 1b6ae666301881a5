/* op(A) op(B) in f64, with a bound on how far a correct kernel's sums can be from it. */
#pragma once

#include "cli/check/range.h"
#include "gemm/problem.h"

enum { PANEL = 4 };

/* What the bound needs to know of a row of op(A) or a column of op(B). */
typedef struct {
    double norm, peak; /* the largest magnitude */
    double quantum;    /* a power of two that divides every element */
    bool fits_bf16;
} LineFacts;

/* The rows of op(A), or the columns of op(B), with their block scales applied. */
typedef struct {
    double *panels; /* each holds PANEL lines, interleaved */
    LineFacts *lines;
    int64_t length; /* k */
} Factor;

/* `factor` is zeroed; free it even after a failure. */
HeddleStatus factor_allocate(Factor *factor, int64_t line_count, int64_t length);
void factor_free(Factor *factor);

/* Unpacks one matrix of A's or B's batch. */
void factor_fill(Factor *factor, bool is_b, const Problem *problem, const HeddleOperands *inputs,
                 int64_t batch);

/* `row` and `column` are multiples of PANEL. */
void product_panel(const Factor *a, const Factor *b, int64_t row, int64_t column,
                   double sums[PANEL][PANEL]);

/* What adding the products up in any order, in `compute_type`, can give. With
 * `short_sums`, runs of them are first summed with fewer bits, as MatrixShape describes. */
Range product_range(double sum, const LineFacts *row, const LineFacts *column, int64_t k,
                    HeddleType compute_type, bool short_sums);
