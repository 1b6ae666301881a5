/* From a complete configuration to its launches: how the work is split, and each kernel's class. */
#include "gemm/plan/planner.h"

#include "gemm/operands.h"
#include "graph/graph.h"
#include "support/integers.h"
#include "support/types.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MAX_GRID_YZ = 1 << 16 };

WorkSplit split_work(const Planner *planner, const HeddleConfig *config) {
    const HeddleGemm *gemm = planner->gemm;
    WorkSplit split = {
        .tiles = {ceil_div(gemm->m, config->tile_m), ceil_div(gemm->n, config->tile_n)},
        .steps = ceil_div(gemm->k, config->tile_k)};
    int64_t tiles = split.whole_tiles = split.tiles[0] * split.tiles[1] * gemm->batch;
    if (split.steps < 2 || (config->split_k < 2 && config->stream_k < 1))
        return split;
    split.aligned = config->split_k > 1;
    split.split_tiles = split.aligned ? tiles : tiles % config->stream_k;
    split.whole_tiles -= split.split_tiles;
    if (!split.split_tiles)
        return split;
    split.share = split.aligned ? ceil_div(split.steps, config->split_k)
                                : ceil_div(split.split_tiles * split.steps, config->stream_k);
    split.tile_steps = split.aligned ? round_up(split.steps, split.share) : split.steps;
    split.workgroups = ceil_div(split.split_tiles * split.tile_steps, split.share);
    return split;
}

uint64_t split_workspace_bytes(const Planner *planner, const HeddleConfig *config,
                               const WorkSplit *split) {
    int64_t slots = split->workgroups + (split->aligned ? 0 : MAX(split->split_tiles - 1, 0));
    uint64_t bytes;
    if (__builtin_mul_overflow(
            slots, config->tile_m * config->tile_n * type_bits(planner->sum_type) / 8, &bytes))
        return UINT64_MAX;
    return bytes;
}

/* A size matters only in whether it keeps accesses whole, so few sizes need a class each. */
static void note_multiple(GemmClass *kernel, int axis, int64_t size, int wanted) {
    if (size % wanted == 0)
        kernel->multiple[axis] = (uint16_t)MAX(kernel->multiple[axis], wanted);
}

static int64_t axis_size(const HeddleGemm *gemm, int axis) {
    return axis == 0 ? gemm->m : axis == 1 ? gemm->n : gemm->k;
}

static LdClass pitch_class(const GemmClass *kernel, GemmOperand operand, int64_t pitch) {
    return pitch > near_ld_limit(gemm_tile_rows(kernel, operand)) ? LD_FAR : LD_NEAR;
}

static void classify_factor(const Planner *planner, int side, GemmClass *kernel) {
    const Factor *factor = &planner->factors[side];
    int inner = factor->k_inner ? 2 : side, access = planner->target->access_bytes;
    int64_t size = axis_size(planner->gemm, inner);
    kernel->k_inner[side] = factor->k_inner;
    note_multiple(kernel, inner, size, factor->bits == 6 ? 16 : access * 8 / factor->bits);
    for (int part = 0; part < (factor->block_scale ? 2 : 1); part++) {
        GemmOperand operand = (part ? GEMM_SCALE_A : GEMM_A) + side;
        OperandClass *class = &kernel->operands[operand];
        bool swizzled = part && factor->block_scale == HEDDLE_SCALE_BLOCK_SWIZZLED;
        class->type = part ? HEDDLE_E8M0 : factor->type;
        class->shape = swizzled ? SHAPE_SWIZZLED : SHAPE_MATRIX;
        class->aligned = factor->lines[part].aligned;
        class->pitch = !factor->k_inner && !swizzled && factor->lines[part].pitch < access
                           ? LD_NARROW
                           : pitch_class(kernel, operand, factor->lines[part].pitch);
        if (!part)
            continue;
        int64_t k = planner->gemm->k;
        note_multiple(kernel, 2, k, SCALE_BLOCK_LENGTH);
        note_multiple(kernel, 2, k, (swizzled ? 8 : 4) * SCALE_BLOCK_LENGTH);
        if (swizzled && side == 0)
            note_multiple(kernel, 0, planner->gemm->m, planner->shapes[0].result_run);
        if (!swizzled)
            note_multiple(kernel, inner, size, access * (factor->k_inner ? SCALE_BLOCK_LENGTH : 1));
    }
}

static void classify_product(const Planner *planner, const HeddleConfig *config,
                             GemmClass *kernel) {
    kernel->tile[0] = (uint16_t)config->tile_m;
    kernel->tile[1] = (uint16_t)config->tile_n;
    kernel->tile[2] = (uint16_t)config->tile_k;
    kernel->waves[0] = (uint8_t)config->waves_m;
    kernel->waves[1] = (uint8_t)config->waves_n;
    kernel->matrix_rows = (uint8_t)config->mfma;
    kernel->stages = (uint8_t)config->stages;
    kernel->split_tf32 = planner->split_tf32;
    Footprint footprint;
    kernel->bundles_scales =
        config_fits(planner, config, false, &footprint) && footprint.ring_bytes;
    classify_factor(planner, 0, kernel);
    classify_factor(planner, 1, kernel);
}

static bool is_whole(double value) {
    return value == trunc(value) && fabs(value) <= FLT_MAX;
}

/* Integer sums stay exact when all that happens to them is integer too. */
static bool has_exact_integers(const Planner *planner, const GemmClass *kernel) {
    const HeddleGemm *gemm = planner->gemm;
    bool integer = gemm->compute_type == HEDDLE_I32 && gemm->type_c == HEDDLE_I32 &&
                   gemm->type_d == HEDDLE_I32 && is_whole(gemm->alpha) && is_whole(gemm->beta) &&
                   !gemm->activation && !kernel->epilogue.step_count;
    for (GemmOperand operand = GEMM_BIAS; operand < GEMM_OPERAND_COUNT; operand++)
        integer &= !kernel->operands[operand].type;
    return integer;
}

static OperandShape epilogue_shape(const Problem *problem, GemmOperand operand) {
    if (operand >= GEMM_INPUT)
        return problem->epilogue.inputs[operand - GEMM_INPUT].shape;
    if (operand == GEMM_BIAS ||
        (operand == GEMM_SCALE_A && problem->gemm.scale_a == HEDDLE_SCALE_VECTOR))
        return SHAPE_PER_ROW;
    if (operand == GEMM_SCALE_B && problem->gemm.scale_b == HEDDLE_SCALE_VECTOR)
        return SHAPE_PER_COLUMN;
    return operand <= GEMM_D ? SHAPE_MATRIX : SHAPE_SCALAR;
}

static void classify_epilogue(const Planner *planner, GemmClass *kernel) {
    const HeddleGemm *gemm = planner->gemm;
    for (GemmOperand operand = GEMM_C; operand < GEMM_OPERAND_COUNT; operand++) {
        Storage storage = problem_storage(planner->problem, operand);
        OperandClass *class = &kernel->operands[operand];
        if (!storage.type || storage.type == HEDDLE_E8M0)
            continue;
        int bits = type_bits(storage.type);
        class->type = storage.type;
        class->shape = epilogue_shape(planner->problem, operand);
        if (class->shape == SHAPE_MATRIX)
            class->pitch =
                storage.ld * bits / 8 > near_ld_limit(kernel->tile[1]) ? LD_FAR : LD_NEAR;
        if (class->shape == SHAPE_PER_ROW || class->shape == SHAPE_MATRIX)
            note_multiple(kernel, 0, gemm->m, planner->target->access_bytes * 8 / bits);
    }
    note_multiple(kernel, 0, gemm->m, planner->shapes[0].result_run);
    kernel->epilogue = planner->problem->epilogue;
    kernel->activation = gemm->activation;
    kernel->scales_by_alpha = gemm->k && gemm->alpha != 1;
    kernel->exact_integers = has_exact_integers(planner, kernel);
    kernel->finish_type =
        kernel->exact_integers || gemm->compute_type == HEDDLE_F64 ? HEDDLE_F64 : HEDDLE_F32;
    kernel->narrow_products = planner->factors[0].bits <= 8;
}

static void add_launch(const Planner *planner, Plan *plan, GemmPart part, bool multiplies,
                       const int64_t grid[3]) {
    Launch *launch = &plan->launches[plan->launch_count++];
    GemmClass *kernel = &((Launch *)memset(launch, 0, sizeof *launch))->kernel;
    kernel->target = planner->target->id;
    kernel->part = part;
    kernel->sum_type = planner->sum_type;
    kernel->batched = planner->gemm->batch > 1;
    kernel->sliced = plan->slice.count > 1;
    kernel->banded = part != PART_WHOLE || plan->config.band > 0;
    for (int axis = 0; axis < 3; axis++) {
        kernel->multiple[axis] = 1;
        launch->grid[axis] = (uint32_t)grid[axis];
    }
    kernel->tile[0] = FINISH_TILE_M;
    kernel->tile[1] = FINISH_TILE_N;
    kernel->waves[0] = (uint8_t)planner->target->simds;
    kernel->waves[1] = 1;
    if (multiplies)
        classify_product(planner, &plan->config, kernel);
    if (part != PART_PARTIAL)
        classify_epilogue(planner, kernel);
}

HeddleStatus plan_launches(const Planner *planner, Plan *plan) {
    const HeddleGemm *gemm = planner->gemm;
    HeddleConfig *config = &plan->config;
    const WorkSplit *split = &plan->split;
    plan->launch_count = 0;
    if (!split_fits_launches(planner, config, split))
        return fail(HEDDLE_UNSUPPORTED,
                    "%" PRId64 " tiles of %" PRId64 " K steps are too many to split",
                    split->whole_tiles + split->split_tiles, split->steps);
    plan_first_slice(planner, plan);
    if (config->band < 0 && (split->split_tiles || plan->slice.count > 1 ||
                             MAX(split->tiles[1], gemm->batch) > MAX_GRID_YZ))
        config->band = (int32_t)split->tiles[0];
    if (split->whole_tiles) {
        int64_t grid[] = {split->tiles[0], split->tiles[1], gemm->batch};
        add_launch(planner, plan, PART_WHOLE, gemm->k > 0,
                   config->band > 0 ? (int64_t[]){split->whole_tiles, 1, 1} : grid);
    }
    if (!split->split_tiles)
        return HEDDLE_OK;
    add_launch(planner, plan, PART_PARTIAL, true, (int64_t[]){split->workgroups, 1, 1});
    add_launch(planner, plan, PART_REDUCE, false,
               (int64_t[]){split->split_tiles,
                           ceil_div(MIN(config->tile_m, gemm->m), FINISH_TILE_M),
                           ceil_div(MIN(config->tile_n, gemm->n), FINISH_TILE_N)});
    return HEDDLE_OK;
}
