#include "gemm/plan/sm90a/planner.h"

#include "gemm/operands.h"
#include "gemm/plan/sm90a/cost.h"

#include <math.h>

#define MAX_TMA_STRIDE (INT64_C(1) << 40)

/* Where k runs along rows, each group of it has to end on a whole access. */
static bool maps_can_cut_k(const Planner *planner) {
    const HeddleGemm *gemm = &planner->problem->gemm;
    return !gemm->groups_along_k ||
           (gemm->group_unit * planner->operands[0].bits % (8 * planner->target->copy_alignment) ==
                0 &&
            gemm->k % gemm->group_unit == 0);
}

bool tma_can_address(const Planner *planner, GemmOperand operand) {
    const Storage *storage = &planner->problem->operands[operand];
    if (is_pointer_array(planner->gemm, operand))
        return false;
    if (storage->role == ROLE_MULTIPLIED && planner->shapes[0].needs_k_inner && !storage->inner)
        return false;
    if (operand == GEMM_B ? planner->operands[1].indexed_rows
                          : operand_indices(planner->gemm, storage, operand))
        return false;
    if (role_is_in_product(storage->role) && storage->inner && !maps_can_cut_k(planner))
        return false;
    if (planner->gemm->grouping && kernel_ld_bytes(planner, operand) >= MAX_RAGGED_STEP)
        return false;
    return rows_are_aligned(planner, operand) &&
           MAX(kernel_ld_bytes(planner, operand), storage_stride_bytes(storage)) < MAX_TMA_STRIDE;
}

GemmOperand staged_input(const Planner *planner) {
    for (GemmOperand operand = 0; planner->matrices && operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &planner->problem->operands[operand];
        if (storage->shape == SHAPE_MATRIX &&
            !operand_has_halves(planner->gemm, storage, operand) &&
            !role_is_in_product(storage->role) && !role_is_written(storage->role) &&
            type_bits(storage->type) == type_bits(planner->gemm->type_d) &&
            tma_can_address(planner, operand))
            return operand;
    }
    return 0;
}

/* Halves and groups start anywhere, so a copy has them start on rows. */
static void lay_out_copy(Planner *planner, int side) {
    const HeddleGemm *gemm = planner->gemm;
    bool is_cut = side ? gemm_groups_columns(gemm) : gemm->gate != HEDDLE_GATE_NONE;
    bool needs_k_inner = is_cut || planner->shapes[0].needs_k_inner;
    planner->has_only_lanes |= needs_k_inner && !maps_can_cut_k(planner);
    planner->copies_k_inner[side] =
        (needs_k_inner || planner->operands[side].k_inner) && maps_can_cut_k(planner);
}

/* In whole accesses. Anything else is gathered into the workspace first. */
static bool producer_can_gather(const Planner *planner) {
    const LoopOperand *b = &planner->operands[1];
    return b->indexed_rows && b->aligned && !planner->gemm->groups_along_k &&
           !rows_are_far(b->ld_bytes, 0, b->indexed_rows) &&
           planner->gemm->k * b->bits % (8 * planner->target->access_bytes) == 0;
}

static HeddleStatus start(Planner *planner) {
    for (int side = 0; side < 2; side++)
        if ((planner->repacks[side] = !tma_can_address(planner, GEMM_A + side)))
            lay_out_copy(planner, side);
    planner->producer_gathers = producer_can_gather(planner);
    planner->repacks[1] &= !planner->producer_gathers;
    /* Nibbles are not repacked, and a producer copies only whole words of scales. */
    const LoopOperand *scales = planner->scales, *zeros = &planner->zero_points;
    planner->has_only_lanes |= (planner->repacks[0] && planner->operands[0].bits < 8) ||
                               (scales->row_block && !scales->in_words) ||
                               (zeros->type && !zeros->in_words);
    planner->repacks[0] &= planner->operands[0].bits >= 8;
    planner->repacked_bytes = place_repacked(planner, planner->repacks, 0, (Repacked[2]){0});
    return HEDDLE_OK;
}

static bool stream_k_may_pay(int64_t tiles, int64_t steps, int64_t clusters) {
    return 5 * tiles > clusters && clusters % tiles && steps >= 16;
}

/* The tiles in flight share the most as a patch that is about as tall as it is wide. Bands are
 * even, since a thin last one would read all of B for little work. */
static int usual_band(const Planner *planner, const HeddleConfig *config, const WorkSplit *split) {
    double side = sqrt((double)planner->machine->cu_count * config->tile_m * config->tile_n);
    int64_t bands = (int64_t)((double)planner->gemm->m / side + 0.5);
    int rows = (int)MAX(ceil_div(split->tiles[0], MAX(bands, 1)), 1);
    if (cluster_size(config) > 1 || config->stages < 2)
        return rows;
    /* Neighbours are to form a patch too. In a single round, nothing else matters. */
    int patch_rows =
        2 * config->tile_m > 3 * config->tile_n && split->tiles[1] > 2 ? 2 : NEIGHBOURS / 2;
    bool has_rounds = split->whole_tiles + split->split_tiles > planner->machine->cu_count;
    return has_rounds ? (int)round_up(rows, NEIGHBOURS / 2) : patch_rows;
}

static double predict_cycles(const Planner *planner, const HeddleConfig *config,
                             const Footprint *footprint, const WorkSplit *split) {
    double cycles = sm90a_cycles_with(&sm90a_costs, planner, config, footprint, split);
    return cycles * (1 + expected_hold_up(planner, config, footprint, split, cycles));
}

static void finish_whole_tiles(const Planner *planner, const Plan *plan, const Footprint *footprint,
                               Launch *launch) {
    GemmClass *kernel = &launch->kernel;
    OperandClass *d = &kernel->operands[GEMM_D], *aux = &kernel->operands[GEMM_AUX];
    d->staged = footprint->stages_result;
    d->by_tma = footprint->stores_by_tma;
    /* It takes turns with D in the same slots. */
    if (aux->role == ROLE_AUX_OUTPUT && type_bits(aux->type) == type_bits(d->type) &&
        !kernel->gates_interleave) {
        aux->by_tma = d->by_tma && tma_can_address(planner, GEMM_AUX);
        aux->staged = aux->by_tma || (d->staged && type_bits(aux->type) == 16 &&
                                      !row_axis(planner, &plan->config));
    }
    if (footprint->stores_by_tma && staged_input(planner))
        kernel->operands[staged_input(planner)].by_tma = true;
    if (plan->config.cluster_k > 1)
        return;
    kernel->policy = TILES_PERSISTENT;
    if (!launch->turns.most && has_group_table(planner->gemm))
        launch->turns.most =
            (int32_t)clusters_on_chip(planner, &plan->config) * footprint->resident;
    else if (!launch->turns.most)
        launch->turns =
            plan_turns(planner, &plan->config, footprint, plan->split.whole_tiles, plan->cycles);
}

static void finish_launch(const Planner *planner, const Plan *plan, const Footprint *footprint,
                          Launch *launch) {
    const HeddleConfig *config = &plan->config;
    GemmClass *kernel = &launch->kernel;
    kernel->pairs_tiles =
        config->stages > 1 && cluster_size(config) == 1 && plan->split.tiles[1] > 1;
    kernel->operands[GEMM_D].aligned =
        kernel->operands[GEMM_D].type && tma_can_address(planner, GEMM_D);
    if (!kernel->operands[GEMM_A].type && kernel->operands[GEMM_C].type)
        kernel->operands[GEMM_C].aligned = rows_are_aligned(planner, GEMM_C);
    if (!kernel->operands[GEMM_A].type || config->stages < 2)
        return;
    kernel->resident = footprint->resident;
    kernel->lends_registers = footprint->lends_registers;
    WorkSplit usual = planner->usual ? split_work(planner->usual, config) : plan->split;
    /* TMA takes any size and leading dimension, so neither needs a class of its own. */
    kernel->multiple[AXIS_N] = kernel->multiple[AXIS_K] = 1;
    if (planner->producer_gathers)
        kernel->multiple[AXIS_K] = planner->target->access_bytes * 8 / planner->operands[1].bits;
    for (int side = 0; side < 2 - planner->producer_gathers; side++) {
        OperandClass *class = &kernel->operands[GEMM_A + side];
        class->ld_class = LD_NEAR;
        class->aligned = class->by_tma = true;
        class->inner = planner->copies_k_inner[side];
        kernel->read_once[side] = usual.tiles[!side] == 1;
    }
    kernel->ping_pong = config->ping_pong > 0;
    kernel->cluster_log2[0] = log2_of(config->cluster_m);
    kernel->cluster_log2[1] = log2_of(config->cluster_n);
    kernel->cluster_log2[2] = log2_of(MAX(config->cluster_k, 1));
    if (kernel->part == PART_WHOLE)
        finish_whole_tiles(planner, plan, footprint, launch);
}

const TargetPlanner sm90a_planner = {
    .start = start,
    .offer_candidates = sm90a_offer_candidates,
    .stream_k_may_pay = stream_k_may_pay,
    .usual_band = usual_band,
    .fits = sm90a_fits,
    .predict_cycles = predict_cycles,
    .finish_launch = finish_launch,
    .without_product = {.stages = 1, .cluster_m = 1, .cluster_n = 1},
    .has_only_bands = true,
};
