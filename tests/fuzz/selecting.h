/* Puts what was loaded to use, since some faults in a file show only then. */
#pragma once

#include "selection/selector.h"
#include "tests/fuzz/fuzzer.h"

static inline Gpu fuzzed_gpu(void) {
    Machine machine = {.cu_count = 256};
    require(!target_find("gfx950", &machine.target), "the target exists");
    return gpu_of(&machine);
}

static inline void select_some(KernelSelector *selector) {
    const Gpu gpus[] = {fuzzed_gpu(), {.architecture = "gfx942", .cu_count = 80}};
    for (int i = 0; i < 4; i++) {
        HeddleGemm gemm = HEDDLE_GEMM_INIT;
        gemm.m = gemm.n = gemm.k = i < 2 ? 128 : 7000;
        gemm.trans_a = true;
        gemm.type_a = gemm.type_d = HEDDLE_BF16;
        Problem problem;
        require(!problem_from_gemm(&gemm, &problem), "the problem is sound");
        const HeddleConfig anything = HEDDLE_CONFIG_INIT;
        Choice choice;
        Plan plan;
        accepted(selector_inspect(selector, &problem, &gpus[i % 2], &anything, &reading_reporter,
                                  &choice, &plan));
    }
}
