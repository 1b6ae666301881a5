#include "runtime/plan.h"

#include "support/status.h"

HeddleStatus plan_gemm(const Problem *problem, const Machine *machine, const HeddleConfig *wanted,
                       Plan *plan) {
    (void)problem, (void)machine, (void)wanted, (void)plan;
    return fail(HEDDLE_UNSUPPORTED, "the compiler cannot plan a GEMM yet");
}

size_t plan_candidates(const Problem *problem, const Machine *machine, HeddleConfig *configs,
                       size_t capacity) {
    (void)problem, (void)machine, (void)configs, (void)capacity;
    return 0;
}

size_t plan_arguments(const Plan *plan, uint32_t launch, const Problem *problem,
                      const HeddleOperands *operands, void *arguments) {
    (void)plan, (void)launch, (void)problem, (void)operands, (void)arguments;
    return 0;
}
