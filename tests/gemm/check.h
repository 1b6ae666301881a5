/* Runs one GEMM, given as the options of `heddle run`, as strictly as tests want it. */
#pragma once

#include "cli/session.h"

/* With the verifier on after every pass, which also keeps kernels off the disk. */
HeddleStatus checking_context(const char *device, HeddleContext **context);

/* Called once the operands are filled, to change them. */
typedef void TrialSetUp(Trial *trial);

/* A wrong result, a finding and a warning all fail. `set_up` may be NULL. */
HeddleStatus check_request(HeddleContext *context, const Request *request, TrialSetUp *set_up,
                           Verdict *verdict);
