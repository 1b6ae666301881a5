/* Judges a GEMM's result against a plain reference. An element must be bit for bit right where the
 * data make every step exact, and within a proven bound elsewhere. */
#pragma once

#include "cli/check/coverage.h"
#include "graph/target.h"

enum { MAX_MISMATCHES = 8 };

/* The proven bound grows with k squared, and a sum only with its root. So a deep sum of fractions
 * would need a second run to be judged, which starting with integers saves. */
bool reference_needs_integers(const Problem *problem, const Target *target);

Summation reference_summation(const Problem *problem, const Target *target);

typedef struct {
    int64_t row, column, batch;
    double got;
    Range expected;      /* in the operand's type */
    GemmOperand operand; /* a scale is that of the block that starts there */
} Mismatch;

typedef struct {
    int64_t elements, wrong;
    int64_t exact;     /* had one right value */
    int64_t undecided; /* could have had any, as after a division by what may be zero */
    Range largest;     /* what amax should be, if it is asked for */
    Mismatch first[MAX_MISMATCHES]; /* the first `wrong` of them are filled */
} Comparison;

void comparison_merge(Comparison *total, const Comparison *part);

/* All pointers are the host's, and none is an array. `operands->d` holds the result, and
 * `operands->c` what C held before it. Adds to `coverage`, which may be NULL. */
HeddleStatus reference_compare(const Problem *problem, Summation summation,
                               const HeddleOperands *operands, Comparison *comparison,
                               Coverage *coverage);
/* The same for a problem that is not routed, and may be part of one; so amax is not yet judged. */
HeddleStatus reference_compare_part(const Problem *problem, Summation summation,
                                    const HeddleOperands *operands, Comparison *comparison,
                                    Coverage *coverage);
