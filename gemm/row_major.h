/* A row-major D is the column-major product of B by A, and that is what is planned and launched. */
#pragma once

#include "gemm/problem.h"

/* Each returns its argument unless the problem is row-major, and else `room`. */
const Problem *column_major_problem(const Problem *problem, Problem *room);
const HeddleOperands *column_major_operands(const Problem *problem, const HeddleOperands *operands,
                                            HeddleOperands *room);
