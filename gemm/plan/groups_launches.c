/* The launches of a complete configuration, and what they take beside the common arguments. */
#include "gemm/plan/groups.h"

#include "gemm/operands.h"
#include "graph/graph.h"
#include "support/integers.h"
#include "support/types.h"

#include <inttypes.h>
#include <string.h>

WorkSplit groups_split_work(const Planner *planner, const HeddleConfig *config) {
    HeddleConfig together = *config;
    together.tile_m *= config->cluster_m;
    together.tile_n *= config->cluster_n;
    return split_work(planner, &together);
}

uint64_t groups_place_workspace(const Planner *planner, const HeddleConfig *config,
                                const WorkSplit *split, Repacked repacked[2]) {
    bool wanted[2];
    for (int side = 0; side < 2; side++)
        wanted[side] =
            config->stages >= 2 && planner->gemm->k && !groups_can_box(planner, GEMM_A + side);
    return place_repacked(planner, wanted, split_workspace_bytes(planner, config, split), repacked);
}

/* The copy engine takes any size and pitch, so neither needs a class of its own. */
static void use_boxes(const Planner *planner, const Plan *plan, const GroupFootprint *footprint,
                      Launch *launch) {
    const HeddleConfig *config = &plan->config;
    GemmClass *kernel = &launch->kernel;
    kernel->boxed = 1 << GEMM_A | 1 << GEMM_B;
    kernel->resident = footprint->resident;
    kernel->lends_registers = footprint->lends_registers;
    kernel->multiple[1] = kernel->multiple[2] = 1;
    for (int side = 0; side < 2; side++) {
        kernel->operands[GEMM_A + side] =
            (OperandClass){planner->factors[side].type, SHAPE_MATRIX, LD_NEAR, true};
        kernel->read_once[side] = plan->split.tiles[!side] == 1;
        kernel->k_inner[side] |= planner->shapes[0].needs_k_inner;
    }
    if (kernel->part != PART_WHOLE)
        return;
    kernel->stages_result = footprint->stages_result;
    kernel->boxed |= footprint->boxes_result << GEMM_D;
    kernel->cluster_log2[0] = log2_of(config->cluster_m);
    kernel->cluster_log2[1] = log2_of(config->cluster_n);
    int cluster = config->cluster_m * config->cluster_n;
    launch->most_clusters =
        MAX((int64_t)planner->machine->cu_count * footprint->resident / cluster, 1);
    launch->grid[0] = (uint32_t)whole_workgroups(plan, launch);
}

HeddleStatus groups_plan_launches(const Planner *planner, Plan *plan) {
    HeddleConfig *config = &plan->config;
    GroupFootprint footprint = {0};
    if (planner->gemm->m && planner->gemm->n && planner->gemm->k) {
        groups_config_fits(planner, config, false, &footprint);
    } else {
        config->mfma = planner->target->matrix_rows;
        config->stages = config->cluster_m = config->cluster_n = 1;
    }
    plan->split = groups_split_work(planner, config);
    plan->workspace_bytes = groups_place_workspace(planner, config, &plan->split, plan->repacked);
    if (config->band < 0)
        config->band = (int32_t)MAX(plan->split.tiles[0], 1);
    TRY(plan_launches(planner, plan));
    for (Launch *launch = plan->launches; launch < plan->launches + plan->launch_count; launch++) {
        GemmClass *kernel = &launch->kernel;
        kernel->operands[GEMM_D].aligned =
            kernel->operands[GEMM_D].type && groups_can_box(planner, GEMM_D);
        if (kernel->operands[GEMM_A].type && config->stages > 1)
            use_boxes(planner, plan, &footprint, launch);
    }
    return add_repacking_launches(planner, plan);
}

void groups_fill_arguments(const Plan *plan, const Launch *launch, GemmArguments *out) {
    const GemmClass *kernel = &launch->kernel;
    out->tile_count = (int32_t)plan->split.whole_tiles;
    out->clusters =
        divisor_argument(launch->grid[0] >> (kernel->cluster_log2[0] + kernel->cluster_log2[1]));
}

size_t plan_tensor_maps(const Plan *plan, uint32_t launch, const void *arguments,
                        DeviceTensorMap maps[MAX_TENSOR_MAPS]) {
    const GemmClass *kernel = &plan->launches[launch].kernel;
    const GemmArguments *filled = arguments;
    size_t count = 0;
    for (GemmOperand operand = GEMM_A; operand <= GEMM_D; operand++) {
        if (!gemm_uses_tma(kernel, operand))
            continue;
        const OperandArgument *matrix = &filled->operands[operand];
        int inner = operand != GEMM_D && kernel->k_inner[operand], box[2];
        int32_t extent[] = {filled->size[operand == GEMM_B],
                            filled->size[operand == GEMM_D ? 1 : 2]};
        gemm_tma_tile(kernel, operand, box);
        maps[count++] =
            (DeviceTensorMap){.argument_offset = gemm_map_offset(kernel, operand, false),
                              .pointer = matrix->pointer,
                              .element_bytes = type_bits(kernel->operands[operand].type) / 8,
                              .extent = {extent[inner], extent[!inner], plan->slice.size[2]},
                              .pitch = matrix->pitch,
                              .stride = matrix->stride,
                              .box = {box[inner], box[!inner]}};
        if (!inner || extent[0] % box[0] == 0)
            continue;
        DeviceTensorMap *edge = &maps[count++];
        *edge = edge[-1];
        edge->argument_offset = gemm_map_offset(kernel, operand, true);
        edge->box[1] = extent[0] % box[0];
    }
    return count;
}
