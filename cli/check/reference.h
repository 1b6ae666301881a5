/* Judges a GEMM's result against a plain f64 reference. An element must be bit for bit right
 * where the data make every step exact, and within a proven bound elsewhere. */
#pragma once

#include "cli/check/range.h"
#include "gemm/problem.h"
#include "graph/target.h"

enum { MAX_MISMATCHES = 8 };

/* The proven bound grows with k squared, and a sum only with its root. So in a deep problem an f32
 * sum of fractions could lose a term unnoticed, and only integers make a strict check. */
bool reference_needs_integers(const Problem *problem, const Target *target);
/* Whether the target's matrix instruction for the problem has them; see MatrixShape. */
bool reference_has_short_sums(const Problem *problem, const Target *target);

typedef struct {
    int64_t row, column, batch;
    double got;
    Range expected; /* in D's type */
} Mismatch;

typedef struct {
    int64_t elements, wrong;
    int64_t exact;     /* had one right value */
    int64_t undecided; /* could have had any, as after a division by what may be zero */
    Mismatch first[MAX_MISMATCHES]; /* the first `wrong` of them are filled */
} Comparison;

/* All pointers are the host's. `operands->d` holds the result, and `operands->c` what C held
 * before it. `short_sums` is that of the matrix instruction. */
HeddleStatus reference_compare(const Problem *problem, bool short_sums,
                               const HeddleOperands *operands, Comparison *comparison);
