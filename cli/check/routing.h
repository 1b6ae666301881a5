/* A problem with groups or indices, judged as the plain ones that it amounts to. This reads the
 * indices as the manual says, and shares nothing with the kernels' way of doing so. */
#pragma once

#include "cli/check/image.h"
#include "cli/check/reference.h"

/* As reference_compare. A mismatch's batch is its group. */
HeddleStatus routed_compare(const Problem *problem, Summation summation,
                            const HeddleOperands *operands, Comparison *comparison,
                            Coverage *coverage);

/* Copies to `expected` what `before` has in the columns of D that nothing goes to. */
HeddleStatus routed_keep_unwritten(const Problem *problem, const HeddleOperands *operands,
                                   const Image *before, Image *expected);
