/* Mutants of Heddle's own kernels. */
#include "tests/emulator/harness.h"

#include "gemm/operands.h"
#include "gemm/plan.h"
#include "runtime/compile.h"
#include "support/integers.h"
#include "tests/emulator/mutants.h"

#include <stdlib.h>

TestSuite(own, .init = create_memory, .fini = destroy_memory);

typedef struct {
    HeddleType type, compute_type;
    HeddleScale scale;
    bool trans_a;
    int tile, k;
} Kernel;

static Mutants mutants_of(const Kernel *kernel) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = gemm.n = kernel->tile;
    gemm.k = kernel->k;
    gemm.type_a = kernel->type;
    gemm.type_d = HEDDLE_BF16;
    gemm.compute_type = kernel->compute_type;
    gemm.scale_a = gemm.scale_b = kernel->scale;
    gemm.trans_a = kernel->trans_a;
    HeddleConfig config = HEDDLE_CONFIG_INIT;
    config.tile_m = config.tile_n = kernel->tile;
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
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        Storage storage = problem_storage(&problem, operand);
        if (storage.type)
            gemm_operand_set(&operands, operand, device_array(storage_bytes(&storage)));
    }
    GemmCall call = gemm_call(&problem, &plan, &operands);
    ArgumentBlock arguments;
    plan_arguments(&call, 0, &compiled.arguments, &arguments);
    HeddleEmuLaunch launch = {.block = {compiled.block_threads},
                              .kernarg = arguments.bytes,
                              .kernarg_bytes = compiled.arguments.bytes};
    Mutants mutants = try_mutants(compiled.bytes, compiled.size, NULL, launch);
    free(compiled.bytes);
    return mutants;
}

/* try_mutants judges each wait and barrier. */
Test(own, every_harmful_mutant_is_reported) {
    static const Kernel kernels[] = {
        {HEDDLE_BF16, .trans_a = true, .tile = 128, .k = 512},
        {HEDDLE_F16, .tile = 64, .k = 512},
        {HEDDLE_F16, .trans_a = true, .tile = 32, .k = 301},
        {HEDDLE_F8, .trans_a = true, .tile = 32, .k = 512},
        {HEDDLE_F4, .scale = HEDDLE_SCALE_BLOCK, .trans_a = true, .tile = 32, .k = 2048},
        {HEDDLE_F32, HEDDLE_XF32, .tile = 32, .k = 256}};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        Mutants mutants = mutants_of(&kernels[i]);
        for (int kind = 0; kind < SHORTER_NOP; kind++)
            cr_expect_gt(mutants.reported[kind], 0, "kernel %zu, mutation %d", i, kind);
        cr_expect_eq(mutants.spare_nops, 0, "kernel %zu", i);
    }
}
