#include "gemm/plan/sm90a/planner.h"

#include "gemm/operands.h"

#include <math.h>

#define MAX_TMA_STRIDE (INT64_C(1) << 40)

bool tma_can_address(const Planner *planner, GemmOperand operand) {
    const Storage *storage = &planner->problem->operands[operand];
    if (storage->role == ROLE_MULTIPLIED && planner->shapes[0].needs_k_inner && !storage->inner)
        return false;
    return rows_are_aligned(planner, operand) &&
           MAX(storage_ld_bytes(storage), storage_stride_bytes(storage)) < MAX_TMA_STRIDE;
}

static HeddleStatus start(Planner *planner) {
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        HeddleType type = planner->problem->operands[operand].type;
        if (type == HEDDLE_F64 || type == HEDDLE_I8 || type == HEDDLE_I32)
            return fail(HEDDLE_UNSUPPORTED,
                        "%s is %s, but on %s it can be only f32, f16, bf16, f8 or bf8",
                        gemm_operand_name(operand), type_name(type), planner->target->name);
    }
    for (int side = 0; side < 2; side++)
        planner->repacks[side] = !tma_can_address(planner, GEMM_A + side);
    planner->repacked_bytes = place_repacked(planner, planner->repacks, 0, (Repacked[2]){0});
    return HEDDLE_OK;
}

static bool stream_k_may_pay(int64_t tiles, int64_t steps, int64_t cu_count) {
    return 2 * tiles > cu_count && steps >= 16;
}

/* The tiles in flight share the most as a patch that is about as tall as it is wide. */
static int usual_band(const Planner *planner, const HeddleConfig *config, const WorkSplit *split) {
    (void)split;
    double side = sqrt((double)planner->machine->cu_count * config->tile_m * config->tile_n);
    return MAX((int)lround(side / (config->tile_m * config->cluster_m)), 1);
}

static void finish_launch(const Planner *planner, const Plan *plan, const Footprint *footprint,
                          Launch *launch) {
    const HeddleConfig *config = &plan->config;
    GemmClass *kernel = &launch->kernel;
    kernel->operands[GEMM_D].aligned =
        kernel->operands[GEMM_D].type && tma_can_address(planner, GEMM_D);
    if (!kernel->operands[GEMM_A].type || config->stages < 2)
        return;
    kernel->resident = footprint->resident;
    kernel->lends_registers = footprint->lends_registers;
    /* TMA takes any size and leading dimension, so neither needs a class of its own. */
    kernel->multiple[AXIS_N] = kernel->multiple[AXIS_K] = 1;
    for (int side = 0; side < 2; side++) {
        OperandClass *class = &kernel->operands[GEMM_A + side];
        class->ld_class = LD_NEAR;
        class->aligned = class->by_tma = true;
        class->inner |= planner->shapes[0].needs_k_inner;
        kernel->read_once[side] = plan->split.tiles[!side] == 1;
    }
    if (kernel->part != PART_WHOLE)
        return;
    kernel->stages_result = footprint->stages_result;
    kernel->operands[GEMM_D].by_tma = footprint->stores_by_tma;
    kernel->cluster_log2[0] = log2_of(config->cluster_m);
    kernel->cluster_log2[1] = log2_of(config->cluster_n);
    kernel->policy = TILES_PERSISTENT;
    if (!launch->turns.most)
        launch->turns.most = (int32_t)MIN(
            MAX((int64_t)planner->machine->cu_count * footprint->resident / cluster_size(config),
                1),
            INT32_MAX);
}

const TargetPlanner sm90a_planner = {
    .start = start,
    .offer_candidates = sm90a_offer_candidates,
    .stream_k_may_pay = stream_k_may_pay,
    .usual_band = usual_band,
    .fits = sm90a_fits,
    .predict_cycles = sm90a_predict_cycles,
    .finish_launch = finish_launch,
    .without_product = {.stages = 1, .cluster_m = 1, .cluster_n = 1},
    .has_only_bands = true,
};
