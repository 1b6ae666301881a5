/* --verify: the real library runs a call too, into memory of ours. */
#pragma once

#include "call.h"
#include "gpus.h"
#include "ledger.h"

/* A problem's first call that can be checked, and its 10th, 100th and so on. */
bool is_sampled(const LedgerEntry *entry);

/* Leaves D as heddle_gemm alone would. It waits for the stream. Without the memory for a copy of
 * D, it only launches. */
HeddleStatus launch_and_verify(Gpu *gpu, const Call *call, Comparison *comparison);
