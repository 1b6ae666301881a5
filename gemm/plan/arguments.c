/* The argument block of one launch. */
#include "gemm/plan/groups.h"

#include "gemm/arguments.h"
#include "gemm/operands.h"
#include "support/integers.h"

#include <assert.h>
#include <string.h>

static_assert(sizeof(GemmArguments) <= MAX_ARGUMENT_BYTES, "launches have room for the arguments");

DivisorArgument divisor_argument(int64_t value) {
    value = MIN(MAX(value, 1), INT32_MAX);
    return (DivisorArgument){(int32_t)value, divisor_of((uint32_t)value)};
}

static NumberArgument number_argument(HeddleType type, double value) {
    NumberArgument number = {0};
    if (type == HEDDLE_F64)
        number.f64 = value;
    else
        number.f32 = (float)value;
    return number;
}

void fill_order(GemmArguments *out, const Launch *launch, const int64_t tiles[2], int64_t band) {
    uint32_t caches = (uint32_t)target_by_id(launch->kernel.target)->cache_count;
    band = MIN(band, tiles[0]);
    out->per_cache = (int32_t)(launch->grid[0] / caches);
    out->extra_workgroups = (int32_t)(launch->grid[0] % caches);
    out->full_bands = (int32_t)(tiles[0] / band);
    out->band_tiles = divisor_argument(band * tiles[1]);
    out->band_rows = divisor_argument(band);
    out->last_band_rows = divisor_argument(tiles[0] % band);
    out->batch_tiles = divisor_argument(tiles[0] * tiles[1]);
}

static void fill_split(GemmArguments *out, const Plan *plan) {
    const WorkSplit *split = &plan->split;
    out->first_tile = (int32_t)split->whole_tiles;
    out->tile_steps = divisor_argument(split->tile_steps);
    out->share = divisor_argument(split->share);
    out->total_steps = (int32_t)(split->split_tiles * split->tile_steps);
    out->slot_step = !split->aligned;
    out->split_tile[0] = plan->config.tile_m;
    out->split_tile[1] = plan->config.tile_n;
}

size_t plan_arguments(const Plan *plan, uint32_t launch, const Problem *problem,
                      const HeddleOperands *operands, void *arguments) {
    const HeddleGemm *gemm = &problem->gemm;
    const GemmClass *kernel = &plan->launches[launch].kernel;
    GemmArguments out = {
        .size = {(int32_t)plan->slice.size[0], (int32_t)plan->slice.size[1], (int32_t)gemm->k},
        .workspace = (uintptr_t)operands->workspace,
        .alpha = number_argument(kernel->finish_type, gemm->alpha),
        .beta = number_argument(kernel->finish_type, gemm->beta)};
    for (int i = 0; i < 2; i++)
        out.clamp[i] = number_argument(kernel->finish_type, gemm->activation_arg[i]);
    if (kernel->banded)
        fill_order(&out, &plan->launches[launch], plan->split.tiles, plan->config.band);
    if (kernel->part != PART_WHOLE)
        fill_split(&out, plan);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        OperandArgument *argument = &out.operands[operand];
        if (!kernel->operands[operand].type)
            continue;
        argument->pointer = (uintptr_t)gemm_operand_get(operands, operand);
        operand_steps(problem, operand, &argument->pitch, &argument->stride);
    }
    fill_repacked(plan, &plan->launches[launch], problem, operands, &out);
    if (kernel->boxed && kernel->part == PART_WHOLE)
        groups_fill_arguments(plan, &plan->launches[launch], &out);
    uint8_t early[EARLY_DWORDS];
    gemm_early_arguments(kernel, early);
    for (int i = 0; i < EARLY_DWORDS; i++)
        if (early[i])
            memcpy(&out.early[i], (char *)&out + 4 * (size_t)early[i], sizeof out.early[i]);
    memcpy(arguments, &out, sizeof out);
    return gemm_argument_bytes(kernel);
}
