/* Mutants of Heddle's own kernels. */
#include "tests/runtime/emulator/harness.h"

#include "runtime/compile.h"
#include "runtime/operands.h"
#include "runtime/plan.h"
#include "tests/runtime/emulator/mutants.h"

#include <stdlib.h>

TestSuite(own, .init = create_memory, .fini = destroy_memory);

static Mutants mutants_of(HeddleType type, bool trans_a, int tile) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = gemm.n = tile;
    gemm.k = 512;
    gemm.type_a = type;
    gemm.type_d = HEDDLE_BF16;
    gemm.trans_a = trans_a;
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    config.tile_m = config.tile_n = tile;
    config.split_k = 1;
    Machine machine = {.cu_count = 1};
    Problem problem;
    Plan plan;
    Compiled compiled;
    expect_ok(target_find("gfx950", &machine.target));
    expect_ok(problem_from_gemm(&gemm, &problem));
    expect_ok(plan_gemm(&problem, &machine, &config, &plan));
    expect_ok(compile_gemm(&plan.launches[0].kernel, &(CompileOptions){0}, &compiled));

    HeddleOperands operands = HEDDLE_OPERANDS_INIT;
    for (GemmOperand operand = GEMM_A; operand <= GEMM_D; operand++) {
        Storage storage = problem_storage(&problem, operand);
        gemm_operand_set(&operands, operand, device_array(storage_bytes(&storage)));
    }
    char arguments[MAX_ARGUMENT_BYTES];
    HeddleEmuLaunch launch = {.block = {compiled.block_threads},
                              .kernarg = arguments,
                              .kernarg_bytes =
                                  plan_arguments(&plan, 0, &problem, &operands, arguments)};
    Mutants mutants = try_mutants(compiled.bytes, compiled.size, NULL, launch);
    free(compiled.bytes);
    return mutants;
}

/* A few are harmless: the compiler's counts serve every path, and one launch takes only some. */
Test(own, mutants_are_reported) {
    const Mutants all[] = {mutants_of(HEDDLE_BF16, true, 128), mutants_of(HEDDLE_F16, false, 64),
                           mutants_of(HEDDLE_F8, true, 32)};
    for (int kind = 0; kind < MUTATION_KINDS; kind++) {
        int tried = all[0].tried[kind] + all[1].tried[kind] + all[2].tried[kind];
        int reported = all[0].reported[kind] + all[1].reported[kind] + all[2].reported[kind];
        cr_log_info("mutation %d: %d of %d", kind, reported, tried);
        cr_expect(3 * reported >= 2 * tried && (tried || kind == SHORTER_NOP), "missed:\n%s%s%s",
                  all[0].missed, all[1].missed, all[2].missed);
    }
}
