/* The launches and the workspace that amax and bias gradients add. */
#include "gemm/plan/planner.h"

#include "gemm/operands.h"

#include <inttypes.h>

HeddleStatus keep_tiles_alike(const Planner *planner, HeddleConfig *wanted) {
    if (!planner->sums_result)
        return HEDDLE_OK;
    if (wanted->stream_k > 0)
        return fail(HEDDLE_UNSUPPORTED, "a GEMM with D's bias gradient cannot use Stream-K");
    wanted->stream_k = -1;
    return HEDDLE_OK;
}

/* A split tile is finished in subtiles, each of which has sums of its own. */
static int64_t tile_sums_of_matrix(const Planner *planner, const HeddleConfig *config,
                                   const WorkSplit *split) {
    GemmAxis axis = summed_axis(planner);
    int64_t length = gemm_size(planner->gemm, axis);
    if (!split->split_tiles)
        return ceil_div(length, tile_side(planner, config, axis));
    int64_t tile = cluster_tile_size(config, axis);
    int64_t subtile = axis == AXIS_M ? finish_tile_rows(planner) : FINISH_TILE_N;
    return length / tile * ceil_div(tile, subtile) + ceil_div(length % tile, subtile);
}

uint64_t place_tile_sums(const Planner *planner, const HeddleConfig *config, const WorkSplit *split,
                         uint64_t start, Repacked *placed) {
    *placed = (Repacked){0};
    const Storage *gradient = &planner->problem->operands[GEMM_BIAS_GRADIENT];
    if (!planner->sums_result)
        return start;
    int64_t ld_bytes =
        round_up(gradient->rows * type_bits(finish_type(planner)) / 8, FULL_ALIGNMENT);
    __int128 stride_bytes = (__int128)ld_bytes * tile_sums_of_matrix(planner, config, split);
    *placed = (Repacked){start, ld_bytes, (int64_t)MIN(stride_bytes, MAX_BYTES)};
    return (uint64_t)MIN(start + stride_bytes * planner->gemm->batch, UINT64_MAX);
}

void classify_reductions(const Planner *planner, const HeddleConfig *config, GemmClass *kernel) {
    for (GemmAxis axis = 0; axis < 2; axis++) {
        bool reduces = kernel->operands[GEMM_AMAX].type ||
                       (planner->sums_result && summed_axis(planner) == axis);
        kernel->fills_tiles[axis] =
            reduces && gemm_is_plain(planner->gemm) && !kernel->sliced &&
            gemm_size(planner->gemm, axis) % cluster_tile_size(config, axis) == 0;
    }
}

/* Without a source, it writes zeros. */
static Launch *add_sum(const Planner *planner, Plan *plan, GemmOperand result) {
    const Storage *vector = &planner->problem->operands[result];
    Launch *launch = add_launch(planner, plan, PART_SUM, TILES_GRID);
    GemmClass *kernel = &launch->kernel;
    launch->result = result;
    kernel->operands[GEMM_D] = (OperandClass){vector->type, ROLE_RESULT, SHAPE_PER_ROW, .block = 1};
    kernel->waves[0] = kernel->waves[1] = kernel->tile[AXIS_N] = 1;
    kernel->tile[AXIS_M] = (uint16_t)planner->target->lanes;
    launch->size[AXIS_M] = (int32_t)vector->rows;
    launch->size[AXIS_N] = 1;
    return launch;
}

void add_amax_clearing(const Planner *planner, Plan *plan) {
    if (planner->problem->operands[GEMM_AMAX].type)
        add_sum(planner, plan, GEMM_AMAX);
}

/* A workgroup sums all of its rows, so it takes few: one for each wave, or if they lie side by
 * side, those of one memory sector. */
static void give_source(const Planner *planner, Launch *launch, OperandClass source,
                        int64_t ld_bytes, int64_t columns) {
    enum { MOST_WAVES = 8, SECTOR_BYTES = 64, COLUMNS_FOR_ONE_WAVE = 128 };
    GemmClass *kernel = &launch->kernel;
    int bytes = type_bits(source.type) / 8, run = planner->target->access_bytes / bytes;
    int waves = !source.inner && columns <= COLUMNS_FOR_ONE_WAVE ? 1 : MOST_WAVES;
    int rows = source.inner ? waves : SECTOR_BYTES / bytes;
    kernel->waves[0] = (uint8_t)waves;
    kernel->tile[AXIS_M] = (uint16_t)rows;
    kernel->tile[AXIS_N] = (uint16_t)(waves * planner->target->lanes * run / rows);
    kernel->finish_type = finish_type(planner);
    launch->size[AXIS_N] = (int32_t)columns;
    if (launch->size[source.inner] % run == 0)
        kernel->multiple[source.inner] = (uint16_t)run;
    source.ld_class = ld_bytes > near_ld_limit(kernel->tile[!source.inner]) ? LD_FAR : LD_NEAR;
    kernel->operands[GEMM_C] = source;
}

HeddleStatus add_bias_gradient(const Planner *planner, Plan *plan) {
    const HeddleGemm *gemm = planner->gemm;
    if (!planner->problem->operands[GEMM_BIAS_GRADIENT].type)
        return HEDDLE_OK;
    Launch *launch = add_sum(planner, plan, GEMM_BIAS_GRADIENT);
    OperandClass source = {finish_type(planner), ROLE_ADDEND, SHAPE_MATRIX, .block = 1};
    if (planner->sums_result) {
        const Repacked *sums = &plan->tile_sums;
        launch->source = GEMM_BIAS_GRADIENT;
        source.aligned = true;
        give_source(planner, launch, source, sums->ld_bytes,
                    sums->stride_bytes / sums->ld_bytes * gemm->batch);
    } else if (gemm->k) {
        const Storage *factor = &planner->problem->operands[launch->source = summed_factor(gemm)];
        launch->kernel.batched = gemm->batch > 1;
        launch->size[AXIS_K] = (int32_t)gemm->batch;
        source.type = factor->type;
        source.inner = (uint8_t)factor->inner;
        source.aligned = rows_are_aligned(planner, launch->source);
        source.in_array = gemm->pointer_arrays;
        source.strided = launch->kernel.batched && !source.in_array;
        give_source(planner, launch, source, storage_ld_bytes(factor), gemm->k);
    }
    int64_t workgroups = ceil_div(launch->size[AXIS_M], launch->kernel.tile[AXIS_M]);
    if (workgroups > most_workgroups(planner, launch->kernel.waves[0]))
        return fail(HEDDLE_UNSUPPORTED, "a bias gradient of %d values is too long for one launch",
                    launch->size[AXIS_M]);
    launch->grid[0] = (uint32_t)workgroups;
    return HEDDLE_OK;
}
