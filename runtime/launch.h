/* The steps of a GEMM's launch, for callers that run several and check them all first. */
#pragma once

#include "runtime/context.h"

HeddleStatus read_operands(const HeddleOperands *given, HeddleOperands *operands);
/* Selects for the pointers' alignment, and checks them. */
HeddleStatus select_for_operands(HeddleContext *context, const HeddleGemm *gemm,
                                 const HeddleOperands *operands, Selection *selection);
/* Gets the code for the kernel's selection: all of it, or none. */
HeddleStatus acquire_code(HeddleContext *context, HeddleKernel *kernel);
void release_code(HeddleKernel *kernel);
/* The operands have been checked. */
HeddleStatus enqueue_kernel(const HeddleKernel *kernel, double alpha, double beta,
                            const HeddleOperands *operands, void *stream);
