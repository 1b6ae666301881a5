/* Predicts a configuration's time, well enough to rank it. */
#include "gemm/plan/sm90a/cost.h"

#include "gemm/plan/sm90a/planner.h"
#include "support/types.h"

#include <math.h>

const Sm90aCosts sm90a_costs = {
#define X(name, value, meaning) value,
    SM90A_COSTS(X)
#undef X
};

enum { SUMS_PER_CYCLE = 32 }; /* each over one TMA row of k */

typedef struct {
    const Sm90aCosts *costs;
    const Planner *planner;
    const HeddleConfig *config;
    const Footprint *footprint;
    double cus;        /* that can run its clusters */
    double warpgroups; /* that multiply one tile */
    double rows[2];    /* of a tile that exist, in the mean */
    double tiles[2];   /* of whole clusters, in one matrix */
} Costing;

/* The larger, and a little more when they are close, since they never overlap perfectly. */
static double overlapped(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

/* For each register of two weights, with its share of the reads and the scales. */
static double widening_instructions(const Planner *planner) {
    HeddleType from = planner->operands[0].type, to = planner->operands[1].type;
    const LoopOperand *scales = &planner->scales[0];
    double for_scales =
        scales->type ? 160.0 / scales->block * (1 + !!planner->zero_points.type) / 4 : 0;
    if (from == HEDDLE_I4 && (!scales->type || scales->type == to))
        return 5.5 + for_scales;
    return (from == HEDDLE_F4 && to == HEDDLE_BF16 && scales->type != HEDDLE_F32 ? 7 : 11) +
           for_scales;
}

/* Of one TMA row of k: the four schedulers each issue for a quarter of the rows. */
static double widening_cycles(const Costing *costing) {
    const Sm90aCosts *costs = costing->costs;
    const HeddleConfig *config = costing->config;
    double registers = config->tile_m * config->waves_n / 4.0;
    return registers * widening_instructions(costing->planner) * costs->widening *
           (1 + costs->lone_widening / (costing->warpgroups * costing->warpgroups));
}

/* Of one TMA row of k, where each wave reads all of its warpgroup's columns from LDS. A row takes
 * two cycles, to read as f64 or to convert from f32, of which one is taken to be hidden. */
static double cycles_by_waves(const Costing *costing) {
    const Planner *planner = costing->planner;
    const HeddleConfig *config = costing->config;
    const MatrixShape *shape = &planner->shapes[0];
    const double lone_reading = 0.6; /* how much more where no other warpgroup fills the gaps */
    double instructions = config->tile_m * config->tile_n / (shape->rows * 128.0) *
                          tma_row_elements(planner) / shape->k;
    double rows_read = config->tile_m * config->waves_n + config->tile_n * config->waves_m;
    return (instructions * shape->cycles + rows_read) *
           (1 + lone_reading / (costing->warpgroups * costing->warpgroups));
}

/* Likewise with narrow weights. Each scheduler issues for one wave of every warpgroup. */
static double widening_by_waves(const Costing *costing) {
    const Sm90aCosts *costs = costing->costs;
    const Planner *planner = costing->planner;
    const HeddleConfig *config = costing->config;
    double fragments = config->tile_m / 64.0, blocks = config->tile_n / 8.0;
    double issuing =
        fragments * (16 * config->waves_n * widening_instructions(planner) * costs->wave_widening +
                     blocks * costs->wave_multiply) +
        config->waves_m / 4.0 * blocks * costs->wave_columns;
    return issuing * (1 + costs->lone_waves / (costing->warpgroups * costing->warpgroups));
}

/* For one TMA row of k, with so large a part of the chip at work. */
static double multiplying_cycles(const Costing *costing, double busy) {
    const Sm90aCosts *costs = costing->costs;
    const HeddleConfig *config = costing->config;
    if (costing->planner->shapes[0].by_waves)
        return cycles_by_waves(costing);
    if (config->mfma == WAVE_ROWS)
        return widening_by_waves(costing);
    int scratch = costing->footprint->scratch_columns,
        all = warpgroup_columns(costing->planner, config);
    double columns = scratch ? scratch : all;
    double area = config->tile_m * config->tile_n, instructions = area / (config->mfma * columns);
    double cycles = area / SUMS_PER_CYCLE * (1 + costs->power * busy);
    /* While a warpgroup promotes its sums, only others can multiply. */
    double promotion = costs->promotion + costing->planner->scales_sums * costs->scaling * columns;
    if (scratch)
        cycles = overlapped(cycles, (cycles + promotion * instructions) / costing->warpgroups);
    double lds_rows = instructions * (config->mfma + columns) + config->tile_m + config->tile_n;
    if (costing->planner->widens) {
        cycles = overlapped(cycles, widening_cycles(costing));
        lds_rows -= config->tile_m * (1 - costing->planner->operands[0].bits / 16.0);
    }
    /* Every wave reads those from LDS, beside the matrix instructions. */
    double scale_cycles =
        costs->column_scale * column_scales(costing->planner, config) * costing->warpgroups;
    return overlapped(cycles,
                      lds_rows * costing->planner->target->tma_row_bytes / costs->lds_bytes +
                          scale_cycles);
}

static double unmerged(double merging, double readers) {
    return 1 - fmin(merging, 1) * (1 - 1 / fmax(readers, 1));
}

/* The part of a workgroup's tile of A or B that is read from L2 for it. */
static double own_share(const Costing *costing, int side) {
    const HeddleConfig *config = costing->config;
    const double *tiles = costing->tiles;
    int sharers = side ? config->cluster_m : config->cluster_n;
    if (sharers > 1 || config->cluster_k > 1)
        return 1.0 / sharers;
    if (cluster_size(config) > 1) {
        double in_gpc = 2.0 * NEIGHBOURS / cluster_size(config);
        return unmerged(costing->costs->chance_merges, fmin(in_gpc / tiles[side], tiles[!side]));
    }
    /* Pairs of columns share more, but the fit has no timings of those. */
    double rows = has_group_table(costing->planner->gemm) ? 1 : MIN(config->band, NEIGHBOURS);
    rows = fmin(fmax(rows, NEIGHBOURS / tiles[1]), tiles[0]);
    return unmerged(costing->costs->merged_reads, side ? rows : fmin(NEIGHBOURS / rows, tiles[1]));
}

static double step_cycles(const Costing *costing, double workgroups) {
    const Sm90aCosts *costs = costing->costs;
    const Planner *planner = costing->planner;
    const HeddleConfig *config = costing->config;
    double row_bytes[2];
    for (int side = 0; side < 2; side++)
        row_bytes[side] = config->tile_k * planner->operands[side].bits / 8.0;
    double tma_rows = row_bytes[1] / planner->target->tma_row_bytes;
    double multiplying =
        tma_rows * multiplying_cycles(costing, workgroups / planner->machine->cu_count);
    if (config->mfma == WAVE_ROWS)
        multiplying += costs->wave_step * costing->warpgroups;
    else if (planner->widens)
        multiplying += costs->widened_step * costing->warpgroups;
    double all_bytes = costing->rows[0] * row_bytes[0] + costing->rows[1] * row_bytes[1];
    if (config->stages == 1)
        return multiplying + costs->latency + all_bytes / 24; /* measured at 128x256: 21 to 27 */

    double l2_bytes = 0;
    for (int side = 0; side < 2; side++)
        l2_bytes += row_bytes[side] * costing->rows[side] * own_share(costing, side);
    double fetching = (l2_bytes + costs->multicast * all_bytes) * workgroups / costs->l2_bytes;
    /* Two stages are being multiplied, or are about to be released. */
    double waiting = costs->latency / fmax(config->stages - 2, 0.5);
    double issuing =
        costs->step + costs->step_row * tma_rows + costs->lane_copy * costing->footprint->copies;
    if (planner->producer_gathers)
        issuing += costs->gathered_row * config->tile_n * tma_rows;
    return overlapped(overlapped(multiplying, fetching), overlapped(waiting, issuing));
}

static double epilogue_cycles(const Costing *costing, bool is_partial) {
    const Sm90aCosts *costs = costing->costs;
    double each = costs->direct_element;
    if (!is_partial && costing->footprint->stages_result)
        each = costs->staged_byte * type_bits(costing->planner->gemm->type_d) / 8;
    each += is_partial ? 0 : costs->loaded_element * costing->planner->matrices;
    return costs->tile + each * costing->config->tile_m * costing->config->tile_n;
}

/* Of a workgroup that takes so many tiles. */
static double tiles_cycles(const Costing *costing, double tiles, double loop, double epilogue) {
    if (costing->config->ping_pong < 0)
        return tiles * (loop + epilogue);
    double each = fmax(loop + costing->costs->exposed_epilogue * epilogue, (loop + epilogue) / 2);
    return (tiles - 1) * each + loop + epilogue;
}

static double operand_bytes(const Planner *planner, int side) {
    return (double)planner->operands[side].rows * planner->gemm->k * planner->gemm->batch *
           planner->operands[side].bits / 8;
}

static double memory_cycles(const Sm90aCosts *costs, const Planner *planner) {
    const HeddleGemm *gemm = planner->gemm;
    return (operand_bytes(planner, 0) + operand_bytes(planner, 1) +
            (double)gemm->m * gemm->n * gemm->batch * planner->result_bytes / planner->halves) /
           costs->memory_bytes;
}

/* Weights that workgroups far apart ask for at once come from memory more than once. Measured with
 * gates and groups, as 1.17 to 1.4. The fit for other problems has this in its constants. */
static double rereading(const Planner *planner, const HeddleConfig *config,
                        const WorkSplit *split) {
    const double measured = 1.25;
    bool neighbours_share_a =
        config->cluster_n > 1 || (has_group_table(planner->gemm) && config->cluster_m == 1);
    return gemm_is_plain(planner->gemm) || split->tiles[1] == 1 || neighbours_share_a ? 1
                                                                                      : measured;
}

static double launch_cycles(const Costing *costing, double working, double memory,
                            double workgroups) {
    const Sm90aCosts *costs = costing->costs;
    const HeddleConfig *config = costing->config;
    bool crowded = costing->footprint->resident > 1 && 2 * workgroups > costing->cus;
    memory *= 1 + costs->crowded * crowded + costs->extra_warpgroup * (costing->warpgroups - 1);
    return overlapped(working, memory) + costs->launch +
           costs->first_byte * costing->footprint->stage_bytes +
           costs->cluster * log2_of(cluster_size(config));
}

static double sharing_cycles(const Costing *costing) {
    const HeddleConfig *config = costing->config;
    double sums = (double)config->cluster_k * config->tile_m * config->tile_n;
    return config->cluster_k > 1 ? costing->costs->shared_k + costing->costs->shared_sum * sums : 0;
}

static double whole_cycles(const Costing *costing, const WorkSplit *split, double memory) {
    double workgroups = (double)split->whole_tiles * cluster_size(costing->config);
    double rounds = ceil(workgroups / costing->cus),
           loop = (double)split->steps * step_cycles(costing, workgroups / rounds);
    return launch_cycles(costing,
                         tiles_cycles(costing, rounds, loop, epilogue_cycles(costing, false)),
                         memory, workgroups) +
           rounds * sharing_cycles(costing);
}

static double split_cycles(const Costing *costing, const WorkSplit *split, double memory) {
    const Sm90aCosts *costs = costing->costs;
    double workgroups = (double)split->workgroups, rounds = ceil(workgroups / costing->cus);
    double step = step_cycles(costing, workgroups / rounds),
           epilogue = epilogue_cycles(costing, true);
    double tail = (double)(split->steps - (split->parts - 1) * split->share);
    double working =
        fmax(tiles_cycles(costing, 1, (double)split->share * step, epilogue),
             tiles_cycles(costing, (double)ceil_div(split->split_tiles, split->tail_clusters),
                          tail * step, epilogue));
    double sums = (double)split->split_tiles * cluster_size(costing->config) * costing->rows[0] *
                  costing->rows[1];
    return launch_cycles(costing, rounds * working, memory, workgroups) + costs->reduction +
           sums * (costs->reduced_element + costs->partial_element * (double)split->parts);
}

static double copying_cycles(const Costing *costing) {
    double cycles = 0;
    for (int side = 0; side < 2; side++)
        if (costing->planner->repacks[side])
            cycles += costing->costs->launch +
                      2 * operand_bytes(costing->planner, side) / costing->costs->memory_bytes;
    return cycles;
}

double sm90a_cycles_with(const Sm90aCosts *costs, const Planner *planner,
                         const HeddleConfig *config, const Footprint *footprint,
                         const WorkSplit *split) {
    Costing costing = {costs,
                       planner,
                       config,
                       footprint,
                       (double)clusters_on_chip(planner, config) * cluster_size(config),
                       .warpgroups = (double)config_waves(config) / planner->target->matrix_waves};
    for (int axis = 0; axis < 2; axis++) {
        costing.tiles[axis] = (double)MAX(split->tiles[axis], 1);
        costing.rows[axis] = (double)planner->operands[axis].rows / costing.tiles[axis] /
                             (axis ? config->cluster_n : config->cluster_m);
    }
    /* A load runs on past its group. */
    if (planner->sizes.most)
        costing.rows[1] = config->tile_n;
    double memory = memory_cycles(costs, planner) * rereading(planner, config, split) /
                    (double)MAX(split->whole_tiles + split->split_tiles, 1);
    double cycles = config->stages > 1 ? copying_cycles(&costing) : 0;
    if (split->whole_tiles)
        cycles += whole_cycles(&costing, split, memory * (double)split->whole_tiles);
    if (split->split_tiles)
        cycles += split_cycles(&costing, split, memory * (double)split->split_tiles);
    return cycles;
}

/* Without clusters, and as if K could be split evenly. */
double sm90a_rough_cycles(const Planner *planner, HeddleConfig config) {
    const Sm90aCosts *costs = &sm90a_costs;
    const HeddleGemm *gemm = planner->gemm;
    double tiles[] = {ceil((double)gemm->m / config.tile_m), ceil((double)gemm->n / config.tile_n)};
    double cus = planner->machine->cu_count,
           count =
               MAX(tiles[0] * (planner->sizes.most
                                   ? (double)expected_tile_columns(&planner->sizes, config.tile_n)
                                   : tiles[1] * (double)gemm->batch),
                   1);
    Footprint footprint = {
        (config.tile_m + config.tile_n) * planner->target->tma_row_bytes, .stages_result = true,
        .scratch_columns = planner->shapes[0].short_sums ? warpgroup_columns(planner, &config) : 0};
    config.tile_k = tma_row_elements(planner) * config.waves_k;
    if (planner->widens) {
        config.tile_k *= config.tile_n > 64 ? 2 : 4;
        footprint.stage_bytes =
            config.tile_k / 8 *
            (config.tile_m * planner->operands[0].bits + config.tile_n * planner->operands[1].bits);
    }
    config.stages = planner->target->lds_bytes / footprint.stage_bytes;
    config.cluster_m = config.cluster_n = 1;
    config.band = NEIGHBOURS / 2;
    Costing costing = {costs,
                       planner,
                       &config,
                       &footprint,
                       cus,
                       (double)config_waves(&config) / planner->target->matrix_waves,
                       {(double)gemm->m / MAX(tiles[0], 1), (double)gemm->n / MAX(tiles[1], 1)},
                       {MAX(tiles[0], 1), MAX(tiles[1], 1)}};
    double steps = (double)gemm->k / config.tile_k, rounds = ceil(count / cus);
    double epilogue = epilogue_cycles(&costing, false), memory = memory_cycles(costs, planner);
    double whole = overlapped(
        tiles_cycles(&costing, rounds, steps * step_cycles(&costing, count / rounds), epilogue),
        memory);
    if (gemm->workspace_bytes && !gemm->grouping) {
        double working = tiles_cycles(
            &costing, rounds, steps * step_cycles(&costing, cus) * count / cus / rounds, epilogue);
        double reducing = costs->reduction + (rounds > 1) * costs->launch +
                          epilogue_cycles(&costing, true) +
                          costs->partial_element * cus * costing.rows[0] * costing.rows[1];
        whole = MIN(whole, overlapped(working, memory) + reducing);
    }
    return whole + costs->first_byte * footprint.stage_bytes;
}
