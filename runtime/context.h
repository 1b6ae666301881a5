/* What a context holds. */
#pragma once

#include "runtime/cache/kernels.h"
#include "runtime/cache/selections.h"
#include "runtime/schedules/set.h"
#include "support/status.h"

struct HeddleContext {
    SelectionCache selections;
    KernelCache kernels;
    Device *device;
    Machine machine;
    KernelSelector *selector;
    Schedules *schedules;
    atomic_bool compiling_off;
    atomic_uint_fast64_t selection_count;
};

/* Through the cache, unless `wanted` (which may be NULL) sets something. */
HeddleStatus context_select(HeddleContext *context, const HeddleGemm *gemm,
                            const HeddleConfig *wanted, Selection *selection);

/* The same, for the kernel that the schedule is meant for. */
HeddleStatus context_select_scheduled(HeddleContext *context, const HeddleGemm *gemm,
                                      const HeddleConfig *wanted, const char *schedule_path,
                                      Selection *selection);

/* Call it after each change to the selector or the schedules. */
void context_forget_selections(HeddleContext *context);

struct HeddleKernel {
    Device *device;
    Selection selection;
    LoadedKernel *code[MAX_LAUNCHES];
};
