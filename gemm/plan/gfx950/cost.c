/* Predicts a configuration's cycles in closed form, from the limits that bind the real kernel: the
 * matrix cores, instruction issue, LDS, the bytes that a CU can have in flight, and the chip's
 * bandwidth. The chip's figures are those of docs/emulator.md. The other numbers were fitted to
 * that model, on 187 problems with some 80 configurations each. */
#include "gemm/plan/gfx950/planner.h"

#include <math.h>

/* The chip, in cycles and bytes. */
enum {
    LAUNCH_CYCLES = 1500,
    NEAR_LATENCY = 620,
    FAR_LATENCY = 820,
    HBM_RATE = 4200,
    FABRIC_RATE = 6200,
    STORE_RATE = 32, /* of a CU */
    COPY_CYCLES = 16,
    IN_FLIGHT = 32 << 10,
    SLOT = 4
};

/* Fitted cycles. */
enum {
    START_AND_END = 800,
    NEXT_WORKGROUP = 790,
    PER_SUM = 5,
    PER_EARLY_COPY = 7,
    REDUCTION = 5500, /* with 1100 for the host's second launch */
    SECOND_TILE = 2100
};

typedef struct {
    const Planner *planner;
    const HeddleConfig *config;
    const Footprint *footprint;
    const WorkSplit *split;
    int waves;
    /* Cycles of one workgroup in one K step: the matrix core's, a wave's by itself, and LDS's. */
    double matrix, alone, lds;
    /* Its bytes in a step: of whole cache lines on each side; what no other workgroup needs; and
     * the parts of lines that later steps need, of the operands and of their scales. */
    double fetched[2], unique, lingering[2];
} Work;

/* A maximum with a rounded corner: limits that are nearly equal get in each other's way. */
static double soft_max(double a, double b) {
    double larger = MAX(a, b), ratio = MIN(a, b) / larger;
    ratio *= ratio;
    ratio *= ratio;
    return larger * (1 + 0.06 * ratio * ratio);
}

/* Bytes of the cache lines that a stretch touches, on average. */
static double line_bytes(int64_t bytes, int64_t step, int64_t ld_bytes) {
    return (double)(bytes + CACHE_LINE_BYTES - alignment_of(step | ld_bytes, CACHE_LINE_BYTES));
}

static void count_bytes(Work *work, int side, bool of_scales) {
    const Planner *planner = work->planner;
    const LoopOperand *operand = of_scales ? &planner->scales[side] : &planner->operands[side];
    int64_t tile = side ? work->config->tile_n : work->config->tile_m,
            rows = MIN(tile, operand->rows);
    int64_t readers = work->split->tiles[!side] *
                      (planner->problem->operands[GEMM_A + side].stride ? 1 : planner->gemm->batch);
    int64_t bits = operand->bits, length = work->config->tile_k / operand->block;
    int64_t bundle = of_scales ? MAX(work->footprint->bundle_steps[side], 1) : 1;
    int64_t along = length * bundle * bits / 8;
    double useful = (double)(rows * length * bits) / 8, lines = useful;
    if (!operand->swizzled)
        lines =
            operand->k_inner
                ? (double)rows / (double)bundle * line_bytes(along, along, operand->ld_bytes)
                : (double)length * line_bytes(rows * bits / 8, tile * bits / 8, operand->ld_bytes);
    work->fetched[side] += lines;
    work->unique += useful / (double)readers;
    work->lingering[of_scales] += operand->k_inner ? lines - useful : 0;
}

static void count_cycles(Work *work) {
    const Planner *planner = work->planner;
    const HeddleConfig *config = work->config;
    const Footprint *footprint = work->footprint;
    const MatrixShape *shape = shape_with_rows(planner, config->mfma);
    double multiplies = (double)config->tile_m * config->tile_n * config->tile_k /
                        (work->waves * shape->rows * shape->rows * shape->k) * shape->steps *
                        (planner->split_tf32 ? 3 : 1);
    int rings = (footprint->bundle_steps[0] > 0) + (footprint->bundle_steps[1] > 0);
    int arithmetic = 30 + (is_power_of_two(config->stages) ? 0 : 7) + 47 * rings;
    double others = 1.25 * footprint->reads + 2 * footprint->copies + 0.25 * footprint->carried +
                    arithmetic + (planner->split_tf32 ? 0.75 * footprint->read_bytes : 0);
    double issue = SLOT * (2.75 * multiplies + others);
    /* The branch always costs a little, and no address arithmetic hides under wide floats. */
    work->matrix = multiplies * shape->cycles + (shape->steps > 1 ? 100 : 12);
    work->alone = soft_max(work->matrix, issue) + 8 + 60 * issue / (issue + work->matrix);
    work->lds =
        2.1 *
        (footprint->read_bytes * work->waves * planner->target->lanes + footprint->stage_bytes) /
        planner->target->lds_bytes_per_cycle;
}

/* The share of fetched bytes that the workgroups of one L2 cache do not have in common. */
static double missing_share(const Work *work, double together) {
    double rows = (double)work->split->tiles[0], columns = (double)work->split->tiles[1];
    int caches = work->planner->target->cache_count, band = work->config->band;
    double tall = band > 0                         ? MAX(band, together / columns)
                  : work->split->tiles[0] % caches ? together
                                                   : rows / caches;
    together = MAX(MIN(together, rows * columns), 1);
    tall = MIN(MIN(tall, rows), together);
    double wide = band > 0 ? together / tall : MIN(together * caches / rows, columns);
    return (tall * work->fetched[0] + MIN(MAX(wide, 1), together) * work->fetched[1]) /
           (together * (work->fetched[0] + work->fetched[1]));
}

/* Workgroups that run at once, and what a K step of all those on a CU costs. */
typedef struct {
    double busy_cus, sharing, waves_a_simd;
    double latency, memory, compute;
} Round;

static Round describe_round(const Work *work, int64_t workgroups, int64_t steps) {
    const Target *target = work->planner->target;
    int64_t busy = MIN(workgroups, work->planner->machine->cu_count),
            sharing = ceil_div(workgroups, busy);
    Round round = {(double)busy, (double)sharing,
                   .waves_a_simd = (double)ceil_div(sharing * work->waves, target->simds)};
    double fetched = work->fetched[0] + work->fetched[1];
    double missing = missing_share(work, (double)(workgroups * steps) /
                                             (double)(work->split->steps * target->cache_count));
    /* L1 keeps the rest of a line for a later step only if little else passes through. */
    double passing = fetched * round.sharing;
    int bundle = MAX(MAX(work->footprint->bundle_steps[0], work->footprint->bundle_steps[1]), 1);
    if (passing <= IN_FLIGHT)
        fetched -= work->lingering[0] + (passing * bundle <= IN_FLIGHT ? work->lingering[1] : 0);
    round.latency =
        NEAR_LATENCY + (FAR_LATENCY - NEAR_LATENCY) * MIN(work->unique / (missing * fetched), 1);
    double chip = round.busy_cus * MAX(work->unique / HBM_RATE, missing * fetched / FABRIC_RATE);
    double l1 = MAX(1.16 * fetched * round.latency / IN_FLIGHT,
                    COPY_CYCLES * work->footprint->copies * work->waves);
    /* Workgroups that share a CU get in each other's way at its queue. */
    round.memory = round.sharing * soft_max(chip, l1 * (sharing > 1 ? 1.1 : 1));
    round.compute =
        MAX(MAX(round.waves_a_simd * work->matrix, work->alone), round.sharing * work->lds);
    return round;
}

/* Cycles between steps arriving. A stage is read, freed and filled within the time of them all. */
static double supply_cycles(const Work *work, const Round *round) {
    double own = round->memory / round->sharing;
    if (work->config->stages > 2)
        return soft_max(round->memory, (1.3 * round->latency + 0.6 * MAX(own, work->alone)) /
                                           (work->config->stages - 1));
    return soft_max(round->memory, 1.07 * round->latency + 0.28 * own + 0.13 * work->alone + 210) +
           0.05 * MIN(round->memory, round->compute);
}

static double round_cycles(const Work *work, int64_t workgroups, int64_t step_count,
                           double stored_bytes, bool more_follow) {
    Round round = describe_round(work, workgroups, step_count);
    double supply = supply_cycles(work, &round), steps = (double)step_count;
    double ahead = MIN(work->config->stages - 1, steps);

    /* The loop starts when its stages have been asked for and the first has come. It ends when the
     * multiplying or the supply does, whichever is later. */
    double asking = PER_EARLY_COPY * work->footprint->copies * (work->config->stages - 1);
    double first = MAX(round.latency + round.memory + 0.27 * asking,
                       MAX(ahead * round.memory - 0.43 * round.latency, asking));
    double tail = MAX(round.latency + round.compute, ahead * round.compute - 0.25 * round.latency);
    double fed = ahead * round.memory + (steps - ahead) * supply + tail +
                 (steps > ahead ? 0.18 * MAX(round.latency - supply, 0) : 0);
    double loop = soft_max(first + steps * round.compute, fed) - first;

    double sums = (double)(work->config->tile_m * work->config->tile_n) /
                  (work->waves * work->planner->target->lanes);
    double storing =
        0.77 * round.sharing * stored_bytes * MAX(round.busy_cus / HBM_RATE, 1.0 / STORE_RATE);
    double rest = START_AND_END + first + soft_max(storing, round.waves_a_simd * sums * PER_SUM);
    /* Workgroups of a CU drift apart, so that one's start and end hide behind another's loop. */
    return loop + rest - (more_follow ? 0.25 * (1 - 1 / round.sharing) * MIN(rest, loop) : 0);
}

static double launch_cycles(const Work *work, int64_t workgroups, int64_t steps,
                            double stored_bytes) {
    int64_t slots = (int64_t)work->footprint->resident * work->planner->machine->cu_count;
    int64_t full = workgroups / slots, rest = workgroups % slots;
    double cycles = LAUNCH_CYCLES - NEXT_WORKGROUP;
    if (full)
        cycles += (double)full * (NEXT_WORKGROUP + round_cycles(work, slots, steps, stored_bytes,
                                                                workgroups > slots));
    if (rest)
        cycles += NEXT_WORKGROUP + round_cycles(work, rest, steps, stored_bytes, false);
    return cycles;
}

static double repacking_cycles(const bool repacks[2], uint64_t bytes) {
    return (repacks[0] + repacks[1]) * (LAUNCH_CYCLES + 2 * FAR_LATENCY) +
           2.0 * (double)bytes / HBM_RATE;
}

double gfx950_predict_cycles(const Planner *planner, const HeddleConfig *config,
                             const Footprint *footprint, const WorkSplit *split) {
    const HeddleGemm *gemm = planner->gemm;
    Work work = {planner, config, footprint, split, .waves = config_waves(config)};
    count_cycles(&work);
    for (int side = 0; side < 2; side++) {
        count_bytes(&work, side, false);
        if (planner->scales[side].type)
            count_bytes(&work, side, true);
    }

    double results = (double)(MIN(config->tile_m, gemm->m) * MIN(config->tile_n, gemm->n));
    double result_bytes = results * planner->result_bytes, sum_bytes = results * planner->sum_bytes;
    /* Only a banded kernel must fetch arguments before its first loads. */
    double cycles = repacking_cycles(planner->repacks, planner->repacked_bytes) +
                    (config->band > 0 ? FAR_LATENCY : 0);
    if (split->whole_tiles)
        cycles += launch_cycles(&work, split->whole_tiles, split->steps, result_bytes);
    if (!split->split_tiles)
        return cycles;
    int64_t slots = split->split_tiles * split->parts;
    bool has_tails = split->tail_clusters < split->split_tiles;
    cycles +=
        launch_cycles(&work, split->workgroups, split->share, sum_bytes * (has_tails ? 2 : 1));
    return cycles + (split->whole_tiles ? FAR_LATENCY : 0) + (has_tails ? SECOND_TILE : 0) +
           REDUCTION + (double)(NEAR_LATENCY * ceil_div(slots, 8 * split->split_tiles)) +
           1.8 * ((double)slots * sum_bytes + (double)split->split_tiles * result_bytes) / HBM_RATE;
}

double rough_repacked_cycles(const Planner *planner, const bool repacks[2], uint64_t bytes) {
    const HeddleGemm *gemm = planner->gemm;
    const MatrixShape *shape = &planner->shapes[0];
    double results =
        (double)gemm->m * (double)gemm->n * (double)gemm->batch / planner->machine->cu_count;
    /* With few rounds, the tile that divides the problem best is seldom the largest. */
    int rows = results > 4 * 256 * 256 ? 256 : 192;
    double fetched = 0;
    for (int side = 0; side < 2; side++) {
        const LoopOperand *operand = &planner->operands[side];
        int64_t along = operand->k_inner ? CACHE_LINE_BYTES : rows * operand->bits / 8;
        fetched += rows * operand->bits *
                   line_bytes(along, 0, repacks[side] ? 0 : operand->ld_bytes) /
                   (double)(8 * along);
    }
    double matrix = (double)(rows * rows * shape->steps * shape->cycles) /
                    (shape->rows * shape->rows * shape->k * planner->target->simds);
    return repacking_cycles(repacks, bytes) +
           results / (rows * rows) * (double)gemm->k *
               soft_max(matrix, 1.1 * fetched * NEAR_LATENCY / IN_FLIGHT);
}

void rough_cycles(const Planner *planner, const RoughSide *m, const RoughSide *n, int n_count,
                  float *cycles) {
    const MatrixShape *shape = &planner->shapes[0];
    const HeddleGemm *gemm = planner->gemm;
    float k = (float)gemm->k, cus = (float)planner->machine->cu_count;
    float per_fragment = k * (float)(shape->steps * shape->cycles) / (float)shape->k;
    float per_result = per_fragment / (float)(shape->rows * shape->rows * planner->target->simds);
    float per_bit = k * FAR_LATENCY / (8 * IN_FLIGHT), storing = cus / HBM_RATE;
    float finishing = storing * (float)planner->result_bytes,
          passing = storing * (float)planner->sum_bytes;
    float splitting =
        gemm->workspace_bytes && !planner->has_fixed_order ? REDUCTION + 2 * FAR_LATENCY : INFINITY;
    float least =
        k * (float)gemm->batch * (m->bits * m->tiles + n->bits * n->tiles) / (8 * HBM_RATE);
    float row_share = m->tiles * (float)gemm->batch / cus;
    for (int i = 0; i < n_count; i++) {
        float results = m->size * n[i].size, share = row_share * n[i].tiles;
        float matrix = MAX(results * per_result, per_fragment);
        float memory = (m->bits + n[i].bits) * per_bit;
        float tile = MAX(matrix, memory) + 0.06F * MIN(matrix, memory) + results * finishing;
        float whole = (float)(int64_t)(share + 0.999F) * tile;
        cycles[i] = MIN(MAX(MAX(whole, tile), least + whole / 16),
                        MAX(share * tile, least) + splitting +
                            (share < 0.5F ? 2.0F : 4.0F) * results * passing);
    }
}
