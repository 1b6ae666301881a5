/* The launches of a complete configuration, and what they take beside the common arguments. */
#include "runtime/plan/groups.h"

#include "graph/graph.h"
#include "runtime/operands.h"
#include "support/integers.h"
#include "support/types.h"

#include <inttypes.h>
#include <string.h>

enum { REPACK_WAVES = 8, REPACK_LINES = 16, REPACK_LINE_BYTES = 1024, TRANSPOSED_SIDE = 128 };

WorkSplit groups_split_work(const Planner *planner, const HeddleConfig *config) {
    HeddleConfig together = *config;
    together.tile_m *= config->cluster_m;
    together.tile_n *= config->cluster_n;
    return split_work(planner, &together);
}

uint64_t groups_place_workspace(const Planner *planner, const HeddleConfig *config,
                                const WorkSplit *split, Repacked repacked[2]) {
    int line_bytes = planner->target->box_line_bytes;
    __int128 end = split_workspace_bytes(planner, config, split);
    for (int side = 0; side < 2; side++) {
        const Factor *factor = &planner->factors[side];
        repacked[side] = (Repacked){0};
        if (config->stages < 2 || !planner->gemm->k || groups_can_box(planner, GEMM_A + side))
            continue;
        bool k_inner = factor->k_inner || planner->shapes[0].needs_k_inner;
        int64_t length = k_inner ? planner->gemm->k : factor->rows,
                lines = k_inner ? factor->rows : planner->gemm->k;
        int64_t pitch = round_up(length * factor->bits / 8, line_bytes),
                batch = problem_storage(planner->problem, GEMM_A + side).batch;
        repacked[side] = (Repacked){(uint64_t)end, pitch, batch > 1 ? pitch * lines : 0};
        end += (__int128)pitch * lines * batch;
    }
    return (uint64_t)MIN(end, UINT64_MAX);
}

/* The factor's rows and k, in tiles of the repacking kernel. */
static void repack_tiles(const Problem *problem, const Launch *launch, int64_t tiles[2]) {
    tiles[0] = ceil_div(launch->side ? problem->gemm.n : problem->gemm.m, launch->kernel.tile[0]);
    tiles[1] = ceil_div(problem->gemm.k, launch->kernel.tile[1]);
}

static HeddleStatus plan_repacking(const Planner *planner, const Repacked *repacked, int side,
                                   Launch *launch) {
    const Factor *factor = &planner->factors[side];
    GemmClass *kernel = &((Launch *)memset(launch, 0, sizeof *launch))->kernel;
    bool transposes = !factor->k_inner && planner->shapes[0].needs_k_inner;
    launch->side = side;
    kernel->target = planner->target->id;
    kernel->part = PART_REPACK;
    kernel->banded = true;
    kernel->batched = repacked->stride != 0;
    kernel->waves[0] = REPACK_WAVES;
    kernel->waves[1] = kernel->multiple[0] = kernel->multiple[1] = kernel->multiple[2] = 1;
    kernel->k_inner[0] = factor->k_inner;
    kernel->k_inner[1] = factor->k_inner || transposes;
    kernel->tile[factor->k_inner] =
        transposes ? TRANSPOSED_SIDE : REPACK_LINE_BYTES * 8 / factor->bits;
    kernel->tile[!factor->k_inner] = transposes ? TRANSPOSED_SIDE : REPACK_LINES;
    bool far = MAX(factor->lines[0].pitch, repacked->pitch) >
               near_pitch_limit(MAX(kernel->tile[0], kernel->tile[1]));
    kernel->operands[GEMM_C] = (OperandClass){
        factor->type, SHAPE_MATRIX, far ? PITCH_FAR : PITCH_NEAR, factor->lines[0].aligned};
    kernel->operands[GEMM_D] =
        (OperandClass){factor->type, SHAPE_MATRIX, far ? PITCH_FAR : PITCH_NEAR, true};

    int64_t tiles[2], most = UINT32_MAX / (REPACK_WAVES * planner->target->lanes);
    repack_tiles(planner->problem, launch, tiles);
    int64_t workgroups = tiles[0] * tiles[1] * (kernel->batched ? planner->gemm->batch : 1);
    if (workgroups > most)
        return fail(HEDDLE_UNSUPPORTED,
                    "repacking %c needs %" PRId64 " workgroups, and a launch can have %" PRId64,
                    'A' + side, workgroups, most);
    launch->grid[0] = (uint32_t)workgroups;
    launch->grid[1] = launch->grid[2] = 1;
    return HEDDLE_OK;
}

/* The copy engine takes any size and pitch, so neither needs a class of its own. */
static void use_boxes(const Planner *planner, const HeddleConfig *config,
                      const GroupFootprint *footprint, Launch *launch) {
    GemmClass *kernel = &launch->kernel;
    kernel->boxed = 1 << GEMM_A | 1 << GEMM_B;
    kernel->resident = footprint->resident;
    kernel->multiple[1] = kernel->multiple[2] = 1;
    for (int side = 0; side < 2; side++) {
        kernel->operands[GEMM_A + side] =
            (OperandClass){planner->factors[side].type, SHAPE_MATRIX, PITCH_NEAR, true};
        kernel->k_inner[side] |= planner->shapes[0].needs_k_inner;
    }
    if (kernel->part != PART_WHOLE)
        return;
    kernel->boxed |= footprint->boxes_result << GEMM_D;
    kernel->cluster_log2[0] = log2_of(config->cluster_m);
    kernel->cluster_log2[1] = log2_of(config->cluster_n);
    int cluster = config->cluster_m * config->cluster_n;
    launch->grid[0] =
        cluster * MIN(launch->grid[0],
                      MAX((int64_t)planner->machine->cu_count * footprint->resident / cluster, 1));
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
            use_boxes(planner, config, &footprint, launch);
    }
    for (int side = 1; side >= 0; side--) {
        if (!plan->repacked[side].pitch)
            continue;
        memmove(plan->launches + 1, plan->launches, plan->launch_count++ * sizeof *plan->launches);
        TRY(plan_repacking(planner, &plan->repacked[side], side, plan->launches));
    }
    return HEDDLE_OK;
}

static OperandArgument in_workspace(const Repacked *repacked, const HeddleOperands *operands) {
    return (OperandArgument){(uintptr_t)operands->workspace + repacked->offset, repacked->pitch,
                             repacked->stride};
}

void groups_fill_arguments(const Plan *plan, const Launch *launch, const Problem *problem,
                           const HeddleOperands *operands, GemmArguments *out) {
    const GemmClass *kernel = &launch->kernel;
    if (kernel->part == PART_REPACK) {
        OperandArgument *source = &out->operands[GEMM_C];
        int64_t tiles[2];
        repack_tiles(problem, launch, tiles);
        /* Neighbouring workgroups follow the source's lines. */
        fill_order(out, launch, tiles, kernel->k_inner[0] ? 1 : tiles[0]);
        out->size[0] = out->size[launch->side];
        out->size[1] = out->size[2];
        out->first_tile = 0;
        source->pointer = (uintptr_t)gemm_operand_get(operands, GEMM_A + launch->side);
        operand_steps(problem, GEMM_A + launch->side, &source->pitch, &source->stride);
        out->operands[GEMM_D] = in_workspace(&plan->repacked[launch->side], operands);
        return;
    }
    for (int side = 0; side < 2; side++)
        if (plan->repacked[side].pitch)
            out->operands[GEMM_A + side] = in_workspace(&plan->repacked[side], operands);
    out->tile_count = (int32_t)plan->split.whole_tiles;
    out->clusters =
        divisor_argument(launch->grid[0] >> (kernel->cluster_log2[0] + kernel->cluster_log2[1]));
}

size_t plan_tensor_maps(const Plan *plan, uint32_t launch, const Problem *problem,
                        const void *arguments, DeviceTensorMap maps[MAX_TENSOR_MAPS]) {
    const GemmClass *kernel = &plan->launches[launch].kernel;
    const GemmArguments *filled = arguments;
    size_t count = 0;
    for (GemmOperand operand = GEMM_A; operand <= GEMM_D; operand++) {
        if (!gemm_is_boxed(kernel, operand))
            continue;
        const OperandArgument *matrix = &filled->operands[operand];
        int inner = operand != GEMM_D && kernel->k_inner[operand], box[2];
        int32_t extent[] = {filled->size[operand == GEMM_B],
                            filled->size[operand == GEMM_D ? 1 : 2]};
        gemm_box(kernel, operand, box);
        maps[count++] =
            (DeviceTensorMap){.argument_offset = gemm_map_offset(operand),
                              .pointer = matrix->pointer,
                              .element_bytes = type_bits(kernel->operands[operand].type) / 8,
                              .extent = {extent[inner], extent[!inner], problem->gemm.batch},
                              .pitch = matrix->pitch,
                              .stride = matrix->stride,
                              .box = {box[inner], box[!inner]}};
    }
    return count;
}
