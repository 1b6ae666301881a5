/* The argument blocks of both targets' kernels, as launches fill them. No GPU is needed. */
#include "gemm/operands.h"
#include "gemm/plan.h"
#include "graph/graph.h"
#include "runtime/compile.h"
#include "support/integers.h"
#include "tests/runtime/requests.h"

#include <stdio.h>
#include <stdlib.h>

enum { PRELOADED_BYTES = 56 };

typedef struct {
    Problem problem;
    Plan plan;
    Compiled code;
    ArgumentBlock block;
} Filled;

static uint64_t address_of(GemmOperand operand) {
    return (operand + UINT64_C(1)) << 40;
}

#define WORKSPACE address_of(GEMM_OPERAND_COUNT)

static void fill_launch(Filled *filled, uint32_t launch) {
    HeddleOperands operands = {.workspace = (void *)(uintptr_t)WORKSPACE};
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
        gemm_operand_set(&operands, operand, (void *)(uintptr_t)address_of(operand));
    free(filled->code.bytes);
    assert_ok(compile_gemm(&filled->plan.launches[launch].kernel,
                           &(CompileOptions){.emit = EMIT_ASSEMBLY}, &filled->code));
    GemmCall call = gemm_call(&filled->problem, &filled->plan, &operands);
    plan_arguments(&call, launch, &filled->code.arguments, &filled->block);
}

/* Of the launch that multiplies. Valid until the next call. */
static Filled *fill(const Target *target, HeddleGemm gemm, HeddleConfig config) {
    static Filled filled;
    assert_ok(problem_from_gemm(&gemm, &filled.problem));
    assert_ok(
        plan_gemm(&filled.problem, &(Machine){target, target->cu_count}, &config, &filled.plan));
    fill_launch(&filled, plan_main_launch(&filled.plan));
    return &filled;
}

static const ArgumentSlot *slot_of(const Filled *filled, GemmArgument argument, int of) {
    const ArgumentLayout *layout = &filled->code.arguments;
    for (const ArgumentSlot *slot = layout->slots; slot < layout->slots + layout->count; slot++)
        if (slot->argument == argument && slot->of == of)
            return slot;
    return NULL;
}

static uint64_t value_of(const Filled *filled, GemmArgument argument, int of) {
    const ArgumentSlot *slot = slot_of(filled, argument, of);
    uint64_t value = 0;
    cr_assert(slot, "no argument %d of %d", argument, of);
    memcpy(&value, filled->block.bytes + slot->offset, slot->encoding == ENCODED_I64 ? 8 : 4);
    return value;
}

static HeddleGemm tn_gemm(int64_t m, int64_t n, int64_t k, HeddleType type) {
    HeddleGemm gemm = HEDDLE_GEMM_INIT;
    gemm.m = m, gemm.n = n, gemm.k = k, gemm.trans_a = true;
    gemm.type_a = type, gemm.type_d = HEDDLE_BF16;
    return gemm;
}

static HeddleGemm with_every_operand(HeddleGemm gemm, HeddleEpilogue *epilogue) {
    *epilogue = (HeddleEpilogue){0};
    int x = heddle_epilogue_result(epilogue);
    for (int i = 0; i < HEDDLE_MAX_EPILOGUE_INPUTS; i++)
        x = heddle_epilogue_binary(
            epilogue, HEDDLE_STEP_ADD, x,
            heddle_epilogue_input(epilogue, HEDDLE_F16, HEDDLE_INPUT_MATRIX));
    gemm.epilogue = epilogue, gemm.batch = 3, gemm.alpha = 2, gemm.beta = 3,
    gemm.bias_type = HEDDLE_F32;
    gemm.scale_a = gemm.scale_b = HEDDLE_SCALE_VECTOR, gemm.scale_c = gemm.scale_d = true;
    gemm.activation = HEDDLE_CLAMP, gemm.activation_arg[1] = 6;
    return gemm;
}

Test(arguments, are_only_those_in_use) {
    const Filled *filled =
        fill(&target_gfx950, tn_gemm(512, 256, 128, HEDDLE_BF16), (HeddleConfig){.band = -1});
    /* Three sizes, and a pointer and a leading dimension for each of three matrices. */
    cr_expect_eq(filled->code.arguments.count, 9);
    cr_expect_eq(filled->code.arguments.bytes, 48);
    cr_expect_eq(value_of(filled, ARG_SIZE, AXIS_N), 256);
    cr_expect_eq(value_of(filled, ARG_LD, GEMM_D), 1024);
}

Test(arguments, of_the_first_loads_are_preloaded_on_gfx950) {
    for (int variant = 0; variant < 3; variant++) {
        HeddleGemm gemm = tn_gemm(512, 256, 1024, HEDDLE_F4);
        gemm.batch = variant == 0 ? 5 : 1, gemm.alpha = 2, gemm.bias_type = HEDDLE_F32;
        gemm.scale_a = gemm.scale_b =
            variant ? HEDDLE_SCALE_BLOCK + variant - 1 : HEDDLE_SCALE_VECTOR;
        const Filled *filled = fill(&target_gfx950, gemm, (HeddleConfig){.band = -1});
        const ArgumentLayout *layout = &filled->code.arguments;
        int needed = 0;
        for (const ArgumentSlot *slot = layout->slots; slot < layout->slots + layout->count; slot++)
            if (slot->argument == ARG_SIZE ||
                (slot->argument <= ARG_STRIDE &&
                 role_is_in_product(filled->problem.operands[slot->of].role))) {
                cr_expect_lt(slot->offset, PRELOADED_BYTES, "argument %d of %d", slot->argument,
                             slot->of);
                needed++;
            }
        cr_expect_eq(needed, 9);
    }
}

static void expect_apart_and_aligned(const ArgumentLayout *layout) {
    static const int bytes[] = {[ENCODED_I32] = 4, [ENCODED_I64] = 8, [ENCODED_DIVISOR] = 12,
                                [ENCODED_F32] = 4, [ENCODED_F64] = 8, [ENCODED_BY_DEVICE] = 128};
    bool taken[MAX_ARGUMENT_BYTES] = {0};
    for (const ArgumentSlot *slot = layout->slots; slot < layout->slots + layout->count; slot++) {
        cr_assert_eq(slot->offset % alignment_of(bytes[slot->encoding], 64), 0);
        cr_assert_leq(slot->offset + bytes[slot->encoding], layout->bytes);
        cr_assert_null(memchr(taken + slot->offset, true, bytes[slot->encoding]));
        memset(taken + slot->offset, true, bytes[slot->encoding]);
    }
}

Test(arguments, hold_every_operand_on_both_targets) {
    for (TargetId target = 0; target < TARGET_COUNT; target++) {
        HeddleEpilogue epilogue;
        HeddleGemm gemm = with_every_operand(tn_gemm(520, 264, 1024, HEDDLE_BF16), &epilogue);
        gemm.ld_input[2] = 600, gemm.stride_input[2] = 200000;
        const Filled *filled = fill(target_by_id(target), gemm, (HeddleConfig){0});
        expect_apart_and_aligned(&filled->code.arguments);
        for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++)
            if (filled->problem.operands[operand].type)
                cr_expect_eq(value_of(filled, ARG_POINTER, operand), address_of(operand));
        cr_expect_eq(value_of(filled, ARG_LD, GEMM_INPUT_2), 1200);
        cr_expect_eq(value_of(filled, ARG_STRIDE, GEMM_INPUT_2), 400000);
        cr_expect_eq(value_of(filled, ARG_STRIDE, GEMM_C), 520 * 264 * 2);
        cr_expect_eq(value_of(filled, ARG_ALPHA, 0), 0x40000000);
        cr_expect_eq(value_of(filled, ARG_BETA, 0), 0x40400000);
        cr_expect_eq(value_of(filled, ARG_CLAMP_HIGH, 0), 0x40C00000);
    }
}

static bool code_has(const Filled *filled, const char *before, size_t number, const char *after) {
    char text[128];
    (void)snprintf(text, sizeof text, "%s%zu%s", before, number, after);
    return strstr(filled->code.bytes, text);
}

/* The offset of `wanted` is not compared: the PTX must name the map's. */
static void expect_map(const Filled *filled, GemmArgument argument, GemmOperand operand,
                       TensorMap wanted) {
    const ArgumentSlot *slot = slot_of(filled, argument, operand);
    const TensorMap *map = filled->block.maps, *end = map + filled->block.map_count;
    cr_assert(slot);
    while (map < end && map->argument_offset != slot->offset)
        map++;
    cr_assert(map < end && slot->offset > 0);
    cr_expect(map->pointer == wanted.pointer && map->element_bytes == wanted.element_bytes &&
              map->ld_bytes == wanted.ld_bytes && map->stride_bytes == wanted.stride_bytes);
    cr_expect_arr_eq(map->extent, wanted.extent, sizeof wanted.extent);
    cr_expect_arr_eq(map->tma_tile, wanted.tma_tile, sizeof wanted.tma_tile);
    cr_expect(argument == ARG_EDGE_MAP
                  ? code_has(filled, ", ", slot->offset, ", ")
                  : code_has(filled, "prefetch.tensormap [%arguments+", slot->offset, "]"));
    cr_expect(code_has(filled, " arguments[", filled->code.arguments.bytes, "])"));
}

Test(tensor_maps, lie_where_the_ptx_reads_them) {
    HeddleGemm gemm = tn_gemm(1000, 512, 320, HEDDLE_BF16);
    gemm.batch = 3, gemm.lda = 328, gemm.stride_b = 0;
    const Filled *filled = fill(
        &target_sm90a, gemm,
        (HeddleConfig){.tile_m = 128, .tile_n = 128, .waves_m = 8, .stages = 3, .cluster_m = 2});
    expect_apart_and_aligned(&filled->code.arguments);
    /* B has no edge, and the pair of workgroups fetches half of its tile each. */
    cr_expect_eq(filled->block.map_count, 4);
    TensorMap a = {0, address_of(GEMM_A), 2, {320, 1000, 3}, 656, 656000, {64, 128}};
    expect_map(filled, ARG_TENSOR_MAP, GEMM_A, a);
    a.tma_tile[1] = 1000 % 128;
    expect_map(filled, ARG_EDGE_MAP, GEMM_A, a);
    expect_map(filled, ARG_TENSOR_MAP, GEMM_B,
               (TensorMap){0, address_of(GEMM_B), 2, {320, 512, 3}, 640, 0, {64, 64}});
    expect_map(filled, ARG_TENSOR_MAP, GEMM_D,
               (TensorMap){0, address_of(GEMM_D), 2, {1000, 512, 3}, 2000, 1024000, {64, 64}});
    cr_expect_eq(value_of(filled, ARG_TILE_COUNT, 0), 4 * 4 * 3);
    cr_expect_eq(2 * value_of(filled, ARG_CLUSTERS, 0), filled->plan.launches[0].grid[0]);
}

Test(tensor_maps, describe_the_repacked_copy) {
    HeddleGemm gemm = tn_gemm(256, 128, 1000, HEDDLE_F8);
    gemm.trans_a = false, gemm.ldb = 1008, gemm.workspace_bytes = 1 << 20;
    Filled *filled = fill(&target_sm90a, gemm,
                          (HeddleConfig){.tile_m = 128, .tile_n = 128, .stages = 3, .split_k = 2});
    uint64_t copy = WORKSPACE + 2 * 256 * 128 * sizeof(float);
    cr_expect_eq(filled->block.map_count, 2);
    expect_map(filled, ARG_TENSOR_MAP, GEMM_A,
               (TensorMap){0, copy, 1, {1000, 256, 1}, 1024, 0, {128, 128}});
    expect_map(filled, ARG_TENSOR_MAP, GEMM_B,
               (TensorMap){0, address_of(GEMM_B), 1, {1000, 128, 1}, 1008, 0, {128, 128}});
    cr_expect_eq(value_of(filled, ARG_WORKSPACE, 0), WORKSPACE);

    fill_launch(filled, 0);
    cr_expect_eq(filled->block.map_count, 0);
    cr_expect(value_of(filled, ARG_SIZE, AXIS_M) == 256 &&
              value_of(filled, ARG_SIZE, AXIS_N) == 1000);
    cr_expect(value_of(filled, ARG_POINTER, GEMM_C) == address_of(GEMM_A) &&
              value_of(filled, ARG_LD, GEMM_C) == 256);
    cr_expect(value_of(filled, ARG_POINTER, GEMM_D) == copy &&
              value_of(filled, ARG_LD, GEMM_D) == 1024);
}
