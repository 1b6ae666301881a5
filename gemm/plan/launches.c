/* From a complete configuration to its launches: how the work is split, and each kernel's class. */
#include "gemm/plan/planner.h"

#include "gemm/operands.h"
#include "graph/graph.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_GRID_YZ = 1 << 16 };

WorkSplit split_work(const Planner *planner, const HeddleConfig *config) {
    const HeddleGemm *gemm = planner->gemm;
    int64_t width = cluster_tile_size(config, 1);
    WorkSplit split = {.tiles = {ceil_div(gemm->m, cluster_tile_size(config, 0)),
                                 planner->sizes.most ? ceil_div(gemm->n, width)
                                                     : tile_columns(gemm, gemm->n, width)},
                       .steps = ceil_div(gemm->k, config->tile_k)};
    int64_t tiles = split.whole_tiles =
        split.tiles[0] * (planner->sizes.most ? expected_tile_columns(&planner->sizes, width)
                                              : split.tiles[1] * tile_batch(gemm, gemm->batch));
    if (config->cluster_k > 1)
        split.steps = ceil_div(split.steps, config->cluster_k);
    if (split.steps < 2 || (config->split_k < 2 && config->stream_k < 1))
        return split;
    int64_t cluster = cluster_size(config), clusters = MAX(config->stream_k / cluster, 1);
    int64_t count = config->split_k > 1 ? tiles : tiles % clusters;
    if (!count)
        return split;
    split.split_tiles = count;
    split.whole_tiles -= count;
    /* Stream-K gives the clusters that even parts would leave idle the tiles' ends. */
    int64_t even_parts = config->split_k > 1 ? config->split_k : clusters / count;
    int64_t idle = config->split_k > 1 ? 0 : clusters % count;
    int64_t tails = idle ? ceil_div(count, idle) : 1;
    split.share = ceil_div(split.steps * tails, even_parts * tails + (idle > 0));
    if (planner->run_length)
        split.share = planner->run_length / config->tile_k;
    split.parts = ceil_div(split.steps, split.share);
    split.tail_clusters = split.parts > even_parts ? ceil_div(count, tails) : count;
    split.workgroups = ((split.parts - 1) * count + split.tail_clusters) * cluster;
    return split;
}

uint64_t split_workspace_bytes(const Planner *planner, const HeddleConfig *config,
                               const WorkSplit *split) {
    int64_t sums = cluster_tile_size(config, 0) * cluster_tile_size(config, 1);
    uint64_t bytes;
    if (__builtin_mul_overflow(split->split_tiles * split->parts, sums * planner->sum_bytes,
                               &bytes))
        return UINT64_MAX;
    return bytes;
}

/* A size matters only in whether it keeps accesses whole, so few sizes need a class each. */
static void note_multiple(const Planner *planner, GemmClass *kernel, GemmAxis axis, int wanted) {
    if (gemm_size(planner->gemm, axis) / (axis == AXIS_M ? planner->halves : 1) % wanted == 0)
        kernel->multiple[axis] = (uint16_t)MAX(kernel->multiple[axis], wanted);
}

static OperandClass *classify(const Planner *planner, GemmClass *kernel, GemmOperand operand,
                              int64_t ld_bytes) {
    const Storage *storage = &planner->problem->operands[operand];
    OperandClass *class = &kernel->operands[operand];
    *class = (OperandClass){storage->type,  storage->role,  storage->shape,
                            storage->inner, storage->block, storage->row_block};
    /* A copy lies in the workspace, with a stride. */
    class->in_array = is_pointer_array(planner->gemm, operand) &&
                      !(operand <= GEMM_B && planner->repacks[operand] && kernel->stages > 1);
    class->strided = kernel->batched && class->shape >= SHAPE_MATRIX && !class->in_array;
    if (class->shape >= SHAPE_MATRIX && ld_bytes > near_ld_limit(gemm_tile_rows(kernel, operand)))
        class->ld_class = LD_FAR;
    return class;
}

static void classify_in_loop(const Planner *planner, GemmClass *kernel, GemmOperand operand,
                             const LoopOperand *read) {
    int side = operand_rows[operand].side, access = planner->target->access_bytes;
    int run =
        read->bits == 6 ? (read->k_inner && !read->padded ? 64 : 16) : access * 8 / read->bits;
    OperandClass *class = classify(planner, kernel, operand, read->ld_bytes);
    class->aligned = read->aligned;
    if (read->row_block) {
        class->in_words =
            blocks_go_in_words(kernel->tile[AXIS_K], read) && read->bits < 8 * WORD_BYTES;
        int word = block_word_bytes(planner, kernel->tile[AXIS_K], read);
        class->has_long_words = word > WORD_BYTES;
        class->aligned = blocks_are_aligned(planner, kernel->tile[AXIS_K], read);
        class->strided = kernel->batched && planner->problem->operands[operand].stride;
        if (class->in_words && class->aligned)
            note_multiple(planner, kernel, AXIS_K, read->block * 8 * word / read->bits);
        return;
    }
    kernel->pads_six_bits |= read->padded;
    if (rows_are_narrow(planner->target, read->k_inner, read->ld_bytes))
        class->ld_class = LD_NARROW;
    if (!read->swizzled)
        note_multiple(planner, kernel, read->k_inner ? AXIS_K : side,
                      run * (read->k_inner ? read->block : 1));
    if (class->role != ROLE_BLOCK_SCALE)
        return;
    note_multiple(planner, kernel, AXIS_K, read->block);
    note_multiple(planner, kernel, AXIS_K, (read->swizzled ? SWIZZLED_BLOCKS : 4) * read->block);
    if (read->swizzled && side == 0)
        note_multiple(planner, kernel, AXIS_M, planner->shapes[0].result_run);
}

static void classify_product(const Planner *planner, const HeddleConfig *config,
                             GemmClass *kernel) {
    kernel->tile[0] = (uint16_t)tile_side(planner, config, 0);
    kernel->tile[1] = (uint16_t)config->tile_n;
    kernel->tile[2] = (uint16_t)config->tile_k;
    kernel->waves[0] = (uint8_t)config->waves_m;
    kernel->waves[1] = (uint8_t)config->waves_n;
    kernel->waves[2] = (uint8_t)config->waves_k;
    kernel->matrix_rows = (uint8_t)config->mfma;
    kernel->stages = (uint8_t)config->stages;
    kernel->split_tf32 = planner->split_tf32;
    kernel->rounds_to_tf32 = planner->rounds_to_tf32;
    classify_summation(planner, config, kernel);
    for (int side = 0; side < 2; side++) {
        classify_in_loop(planner, kernel, GEMM_A + side, &planner->operands[side]);
        if (planner->scales[side].type)
            classify_in_loop(planner, kernel, GEMM_SCALE_A + side, &planner->scales[side]);
    }
    if (planner->zero_points.type)
        classify_in_loop(planner, kernel, GEMM_ZERO_POINTS, &planner->zero_points);
}

static bool is_whole(double value) {
    return value == trunc(value) && fabs(value) <= FLT_MAX;
}

/* Integer sums stay exact when all that happens to them is integer too. */
static bool has_exact_integers(const Planner *planner) {
    const HeddleGemm *gemm = planner->gemm;
    bool integer = gemm->compute_type == HEDDLE_I32 && gemm->type_c == HEDDLE_I32 &&
                   gemm->type_d == HEDDLE_I32 && is_whole(gemm->alpha) && is_whole(gemm->beta) &&
                   !gemm->activation && !gemm->gate && !planner->problem->epilogue.step_count;
    for (GemmOperand operand = 0; integer && operand < GEMM_OPERAND_COUNT; operand++)
        integer = role_keeps_integers(planner->problem->operands[operand].role);
    return integer;
}

HeddleType finish_type(const Planner *planner) {
    return has_exact_integers(planner) || planner->gemm->compute_type == HEDDLE_F64 ? HEDDLE_F64
                                                                                    : HEDDLE_F32;
}

static void classify_epilogue(const Planner *planner, GemmClass *kernel) {
    const HeddleGemm *gemm = planner->gemm;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &planner->problem->operands[operand];
        if (!storage->type || role_is_in_product(storage->role) || storage->role == ROLE_INDICES ||
            (operand == GEMM_BIAS_GRADIENT && !planner->sums_result))
            continue;
        OperandClass *class = classify(planner, kernel, operand, storage_ld_bytes(storage));
        if (operand == GEMM_BIAS_GRADIENT) {
            class->type = finish_type(planner); /* of the tiles' sums */
            class->aligned = true;
        } else if (storage->role == ROLE_QUANTISER)
            note_multiple(planner, kernel, AXIS_M, storage->row_block);
        else if (shape_varies_along(storage->shape, AXIS_M))
            note_multiple(planner, kernel, AXIS_M,
                          planner->target->access_bytes * 8 / type_bits(storage->type));
    }
    note_multiple(planner, kernel, AXIS_M, planner->shapes[0].result_run);
    kernel->epilogue = planner->problem->epilogue;
    kernel->activation = gemm->activation;
    kernel->alpha_may_be_zero = gemm->k && (gemm->device_alpha || gemm->alpha == 0);
    kernel->scales_by_alpha = kernel->alpha_may_be_zero || (gemm->k && gemm->alpha != 1);
    kernel->exact_integers = has_exact_integers(planner);
    kernel->finish_type = finish_type(planner);
    kernel->narrow_products =
        planner->operands[0].bits <= 8 && !planner->widens && !planner->scales_sums;
    kernel->batch_invariant = gemm->batch_invariant;
}

Launch *add_launch(const Planner *planner, Plan *plan, GemmPart part, TilePolicy policy) {
    Launch *launch = memset(&plan->launches[plan->launch_count++], 0, sizeof *launch);
    GemmClass *kernel = &launch->kernel;
    kernel->target = planner->target->id;
    kernel->part = part;
    kernel->policy = policy;
    kernel->caches = policy == TILES_GRID ? 0 : (uint8_t)machine_caches(planner->machine);
    for (int axis = 0; axis < 3; axis++)
        launch->grid[axis] = kernel->multiple[axis] = 1;
    return launch;
}

static void add_gemm_launch(const Planner *planner, Plan *plan, const Footprint *footprint,
                            GemmPart part, TilePolicy policy) {
    Launch *launch = add_launch(planner, plan, part, policy);
    GemmClass *kernel = &launch->kernel;
    kernel->sum_type = planner->sum_type;
    kernel->batched = tile_batch(planner->gemm, planner->gemm->batch) > 1;
    kernel->sliced = plan->slice.count > 1;
    /* Only where it changes the code, so that other kernels stay shared. */
    kernel->leaves_tiles =
        policy == TILES_BANDED && plan->split.split_tiles && kernel->caches > 1 && !kernel->batched;
    kernel->tile[0] = (uint16_t)finish_tile_rows(planner);
    kernel->tile[1] = FINISH_TILE_N;
    kernel->waves[0] = (uint8_t)planner->target->simds;
    kernel->waves[1] = 1;
    if (part != PART_REDUCE && planner->gemm->k)
        classify_product(planner, &plan->config, kernel);
    if (part != PART_PARTIAL)
        classify_epilogue(planner, kernel);
    if (part == PART_WHOLE)
        classify_reductions(planner, &plan->config, kernel);
    if (!gemm_is_plain(planner->gemm))
        classify_experts(planner, kernel);
    if (policy == TILES_PERSISTENT)
        launch->turns.most = MAX(plan->config.persistent / cluster_size(&plan->config), 1);
    planner->hooks->finish_launch(planner, plan, footprint, launch);
    if (has_group_table(planner->gemm)) {
        kernel->persists = kernel->policy == TILES_PERSISTENT;
        kernel->policy = TILES_GROUPED;
        kernel->caches = (uint8_t)machine_caches(planner->machine);
    }
    size_launch(plan, planner->gemm, launch);
}

HeddleStatus plan_launches(const Planner *planner, Plan *plan) {
    HeddleConfig *config = &plan->config;
    const WorkSplit *split = &plan->split;
    Footprint footprint = {0};
    if (planner->problem->operands[GEMM_A].type)
        planner->hooks->fits(usual_of(planner), config, false, &footprint);
    plan->split = split_work(panel_of(planner), config);
    plan->workspace_bytes =
        place_repacked(panel_of(planner), config->stages > 1 ? planner->repacks : (bool[2]){0},
                       split_workspace_bytes(planner, config, split), plan->repacked);
    plan->workspace_bytes =
        place_tile_sums(planner, config, split, plan->workspace_bytes, &plan->tile_sums);
    plan->launch_count = 0;
    if (plan->workspace_bytes > planner->gemm->workspace_bytes && !planner->gemm->k)
        return refuse_workspace(planner, plan->workspace_bytes);
    if (!split_fits_launches(planner, config, split))
        return fail(HEDDLE_UNSUPPORTED, "%" PRId64 " tiles of %" PRId64 " K steps are too many %s",
                    split->whole_tiles + split->split_tiles, split->steps,
                    split->split_tiles ? "to split" : "for " UNSLICED);
    if (config->band < 0 && (planner->hooks->has_only_bands || config->persistent))
        config->band = (int32_t)MAX(split->tiles[0], 1);
    plan_first_slice(planner, plan);
    if (config->band < 0 && (split->split_tiles || plan->slice.count > 1 ||
                             MAX(split->tiles[1], planner->gemm->batch) > MAX_GRID_YZ))
        config->band = (int32_t)split->tiles[0];
    add_amax_clearing(planner, plan);
    for (int side = 0; side < 2; side++)
        if (plan->repacked[side].ld_bytes)
            TRY(add_repacking_launch(planner, plan, side));
    TilePolicy one_each = config->band > 0 ? TILES_BANDED : TILES_GRID;
    if (split->whole_tiles)
        add_gemm_launch(planner, plan, &footprint, PART_WHOLE,
                        config->persistent ? TILES_PERSISTENT : one_each);
    if (split->split_tiles) {
        add_gemm_launch(planner, plan, &footprint, PART_PARTIAL, TILES_SPLIT);
        add_gemm_launch(planner, plan, &footprint, PART_REDUCE, TILES_SPLIT);
    }
    return add_bias_gradient(planner, plan);
}
