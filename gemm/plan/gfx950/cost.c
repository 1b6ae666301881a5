/* Predicts a configuration's cycles in closed form, from the limits that bind the real kernel: the
 * matrix cores, instruction issue, LDS, the bytes that a CU can have in flight, and the chip's
 * bandwidth. */
#include "gemm/plan/gfx950/cost.h"

#include "gemm/plan/gfx950/chip.h"
#include "gemm/plan/gfx950/planner.h"
#include "support/types.h"

#include <math.h>

const Gfx950Costs gfx950_costs = {
#define X(name, value, meaning) value,
    GFX950_COSTS(X)
#undef X
};

/* A, B or the scales of one. The bytes are those of one workgroup in one K step. */
typedef struct {
    const LoopOperand *operand;
    int side, bundle;
    int64_t rows, length;
    double useful, lines;
    double total; /* of the whole operand */
} Stream;

typedef struct {
    const Gfx950Costs *costs;
    const Planner *planner;
    const HeddleConfig *config;
    const Footprint *footprint;
    const WorkSplit *split;
    int waves, caches, stream_count;
    int64_t band; /* or 0 */
    Stream streams[5];
    double lines, sectors; /* bytes of all streams */
    /* Cycles of one workgroup in one K step: the matrix core's, a wave's slots, both, and LDS's. */
    double matrix, issue, alone, lds;
    double copying; /* the part of the slots that copies take */
    /* Cycles before the first copy, and those of them that issue. */
    double starting, starting_slots;
} Work;

/* The workgroups of one launch. */
typedef struct {
    int64_t workgroups, tiles, steps; /* the steps are those of each workgroup */
    int result_bits;
    bool finishes;
} Job;

/* A maximum with a rounded corner: limits that are nearly equal get in each other's way. */
static double soft_max(const Work *work, double a, double b) {
    double larger = MAX(a, b), ratio = MIN(a, b) / larger;
    ratio *= ratio;
    ratio *= ratio;
    return larger * (1 + work->costs->corner * ratio * ratio);
}

static void add_stream(Work *work, int side, const LoopOperand *operand) {
    const HeddleGemm *gemm = work->planner->gemm;
    int64_t tile = side ? work->config->tile_n : work->config->tile_m, bits = operand->bits;
    int64_t step = work->config->tile_k, depth = gemm->k;
    Stream *stream = &work->streams[work->stream_count++];
    *stream = (Stream){operand, side, 1, MIN(tile, operand->rows)};
    int64_t all_rows = operand->rows;
    if (operand->row_block) {
        all_rows = ceil_div(all_rows, operand->row_block);
        step = ceil_div(step, operand->block), depth = ceil_div(depth, operand->block);
        stream->rows = ceil_div(stream->rows, operand->row_block);
    } else if (operand->block > 1) {
        step /= operand->block, depth /= operand->block;
        stream->bundle = MAX(work->footprint->bundle_steps[side], 1);
    }
    stream->length = MIN(step, depth);
    stream->useful = (double)(stream->rows * stream->length * bits) / 8;
    stream->total =
        (double)all_rows * (double)(depth * bits) / 8 *
        (double)(work->planner->problem->operands[GEMM_A + side].stride ? gemm->batch : 1);
    if (operand->swizzled) {
        stream->lines =
            (double)(round_up(stream->rows, SWIZZLED_ROWS) * MAX(step, SWIZZLED_BLOCKS));
        work->sectors += stream->lines;
    } else {
        int64_t along =
            (operand->k_inner ? stream->length * stream->bundle : stream->rows) * bits / 8;
        int64_t starts = (operand->k_inner ? step * stream->bundle : tile) * bits / 8;
        double count =
            operand->k_inner ? (double)stream->rows / stream->bundle : (double)stream->length;
        stream->lines = count * row_line_bytes(operand, along, starts);
        /* Of fp6's steps of three quarters of a line, those that touch two set the pace. */
        if (operand->k_inner && bits == 6 && starts % SECTOR_BYTES && depth > step)
            stream->lines = MAX(stream->lines, count * 1.75 * CACHE_LINE_BYTES);
        work->sectors += MIN(
            stream->lines, count * touched_bytes(along, starts | operand->ld_bytes, SECTOR_BYTES));
    }
    work->lines += stream->lines;
}

/* A matrix instruction holds up the vector unit for a slot, and one for each four registers. */
static void add_arithmetic(Work *work, const MatrixShape *shape, double multiplies) {
    const Gfx950Costs *costs = work->costs;
    const Planner *planner = work->planner;
    double arithmetic = work->footprint->arithmetic;
    double held =
        1 + planner->operands[1].bits * shape->k * shape->rows / (128.0 * planner->target->lanes);
    work->issue +=
        SLOT * arithmetic * (planner->widens ? costs->widening_slots : costs->scaling_slots);
    if (planner->scales_sums) {
        work->issue += costs->draining * shape->cycles;
        work->matrix *= 1 + costs->large_scaled * (shape != planner->shapes);
    }
    work->matrix =
        soft_max(work, work->matrix,
                 SLOT * (costs->vector_slots * arithmetic + costs->held_slots * held * multiplies));
}

static void count_cycles(Work *work) {
    const Gfx950Costs *costs = work->costs;
    const Planner *planner = work->planner;
    const HeddleConfig *config = work->config;
    const Footprint *footprint = work->footprint;
    const MatrixShape *shape = shape_with_rows(planner, config->mfma);
    double multiplies = (double)config->tile_m * config->tile_n * config->tile_k /
                        (work->waves * shape->rows * shape->rows * shape->k) * shape->steps *
                        (planner->split_tf32 ? 3 : 1);
    int rings = (footprint->bundle_steps[0] > 0) + (footprint->bundle_steps[1] > 0);
    work->copying =
        SLOT * (costs->copy_slots * (footprint->copies - footprint->carried_copies) +
                costs->carried_slots * footprint->carried_copies +
                costs->far_slots * footprint->far_copies +
                costs->scale_slots * (work->stream_count - 2) + costs->ring_slots * rings);
    work->issue =
        work->copying +
        SLOT * (costs->multiply_slots * multiplies + costs->read_slots * footprint->reads +
                costs->step_slots + costs->odd_stage_slots * !is_power_of_two(config->stages) +
                costs->tf32_slots * planner->split_tf32 * footprint->read_bytes);
    /* The branch always costs a little. */
    work->matrix = multiplies * shape->cycles + (shape->steps > 1 ? costs->wide_step : 3 * SLOT);
    if (footprint->arithmetic)
        add_arithmetic(work, shape, multiplies);
    work->alone = soft_max(work, work->matrix, work->issue);
    work->lds = costs->lds *
                ((footprint->read_bytes + costs->conflicts * footprint->conflicting_bytes) *
                     work->waves * planner->target->lanes +
                 footprint->stage_bytes) /
                planner->target->lds_bytes_per_cycle;
}

/* A workgroup may have to find its group and its columns first. */
static void count_start(Work *work) {
    const Gfx950Costs *costs = work->costs;
    const HeddleGemm *gemm = work->planner->gemm;
    bool has_table = has_group_table(gemm), persists = work->config->persistent;
    work->starting_slots = costs->start + (has_table && !persists ? costs->group_search : 0);
    work->starting = work->starting_slots + (work->config->stages == 2 ? costs->shallow_end : 0);
    if (gemm->grouping)
        work->starting += has_table && persists ? costs->next_group : costs->index_load;
    if (work->planner->operands[1].indexed_rows)
        work->starting += costs->index_load;
}

/* The tiles that run together behind one L2 cache: how many, and in how many rows and columns. */
typedef struct {
    double tiles, span[2];
} Patch;

static Patch patch_of(const Work *work, const Job *job, int64_t workgroups) {
    int caches = work->caches;
    double rows = (double)work->split->tiles[0], columns = (double)work->split->tiles[1];
    double together = MIN(ceil((double)workgroups / caches), (double)job->tiles);
    if (work->band) {
        together = MIN(together, rows * columns);
        double tall = MIN(MIN(MAX((double)work->band, ceil(together / columns)), rows), together);
        return (Patch){together, {tall, ceil(together / tall)}};
    }
    together = MIN(together, ceil(rows * columns / caches));
    return (Patch){together,
                   {MIN(rows / (double)alignment_of(work->split->tiles[0], caches), together),
                    MIN(MIN(ceil(together * caches / rows), columns), together)}};
}

/* What a workgroup's K step asks of memory. */
typedef struct {
    double in_flight, fabric, hbm; /* bytes */
    double latency;
} Traffic;

static double bytes_past_l2(const Work *work, const Stream *stream, const Patch *patch) {
    const LoopOperand *operand = stream->operand;
    double span = patch->span[stream->side];
    if (operand->k_inner)
        return stream->useful * span / patch->tiles;
    if (!work->band && !stream->side)
        return stream->lines * span / patch->tiles;
    /* Neighbouring tiles share the lines between them. */
    int64_t bytes = (int64_t)span * stream->rows * operand->bits / 8;
    return (double)stream->length * row_line_bytes(operand, bytes, bytes) / patch->tiles;
}

static Traffic traffic_of(const Work *work, const Job *job, int64_t workgroups, double sharing) {
    Patch patch = patch_of(work, job, workgroups);
    Traffic traffic = {0};
    double slowest = 0, later_rounds = 1 - (double)workgroups / (double)job->workgroups;
    double all_steps = (double)job->workgroups * (double)job->steps;
    for (const Stream *stream = work->streams; stream < work->streams + work->stream_count;
         stream++) {
        /* L1 keeps the rest of a line for a later step only if little else passes through. */
        bool lingers =
            stream->operand->k_inner && work->lines * sharing * stream->bundle <= IN_FLIGHT;
        double held = lingers ? stream->useful : stream->lines;
        double missed = bytes_past_l2(work, stream, &patch), once = stream->total / all_steps;
        double fabric = stream->total > L2_KEEPS ? missed : MIN(missed, work->caches * once);
        double hbm = MIN(once, fabric);
        if (stream->total > MALL_KEEPS)
            hbm += (fabric - hbm) * (1 - MALL_KEEPS / stream->total) * later_rounds;
        double latency =
            L2_LATENCY +
            ((MALL_LATENCY - L2_LATENCY) * fabric + (HBM_LATENCY - MALL_LATENCY) * hbm) / missed;
        traffic.in_flight += held, traffic.fabric += fabric, traffic.hbm += hbm;
        traffic.latency += held * latency;
        if (stream->operand->block == 1)
            slowest = MAX(slowest, latency);
    }
    traffic.latency /= traffic.in_flight;
    traffic.latency += work->costs->in_order * (slowest - traffic.latency);
    return traffic;
}

/* Workgroups that run at once, and what a K step of all those on a CU costs. */
typedef struct {
    double busy_cus, behind_l2, sharing, waves_a_simd;
    double latency, memory, compute;
} Round;

static Round describe_round(const Work *work, const Job *job, int64_t workgroups) {
    const Machine *machine = work->planner->machine;
    int64_t sharing = ceil_div(workgroups, machine->cu_count);
    Round round = {.sharing = (double)sharing};
    round.busy_cus = (double)workgroups / round.sharing;
    round.behind_l2 = MAX(round.busy_cus / work->caches, 1);
    round.waves_a_simd = (double)ceil_div(sharing * work->waves, machine->target->simds);
    int64_t slots = (int64_t)work->footprint->resident * machine->cu_count;
    Traffic traffic = traffic_of(work, job, MIN(job->workgroups, slots), round.sharing);
    double chip = MAX(round.busy_cus * traffic.hbm / HBM_RATE,
                      round.behind_l2 * traffic.fabric / FABRIC_RATE);
    double l1 = MAX(work->costs->queueing * traffic.in_flight * traffic.latency / IN_FLIGHT,
                    MAX(work->footprint->copy_cycles, work->sectors / SECTOR_BYTES));
    round.latency = traffic.latency;
    round.memory = round.sharing * soft_max(work, chip, l1);
    /* TF32's conversions take the same slots as matrix instructions. */
    double unshared = work->planner->split_tf32 ? 0.9 : work->costs->unshared_slots;
    double simd = round.waves_a_simd * MAX(work->matrix, unshared * work->issue);
    round.compute = soft_max(work, MAX(simd, work->alone), round.sharing * work->lds);
    return round;
}

/* Cycles between steps arriving. A stage is read, freed and filled within the time of them all. */
static double supply_cycles(const Work *work, const Round *round) {
    const Gfx950Costs *costs = work->costs;
    double own = round->memory / round->sharing;
    double refill =
        work->config->stages > 2
            ? (costs->deep_latency * round->latency + costs->deep_step * MAX(own, work->alone)) /
                  (work->config->stages - 1)
            : round->latency + costs->shallow_copies * own +
                  costs->shallow_arithmetic * SLOT * work->footprint->arithmetic;
    /* Registers hold only one step. */
    if (work->footprint->carried_copies)
        refill = MAX(refill, round->latency + costs->carried_wait * work->issue);
    return soft_max(work, round->memory, refill) +
           (work->config->stages == 2 ? costs->shallow_stall * MIN(round->memory, round->compute)
                                      : 0);
}

/* Of the stores, and the loads beside them, for all workgroups of a CU. */
static double storing_cycles(const Work *work, const Job *job, const Round *round) {
    const Planner *planner = work->planner;
    const HeddleGemm *gemm = planner->gemm;
    const HeddleConfig *config = work->config;
    int64_t rows = MIN(config->tile_m, gemm->m) / (job->finishes ? planner->halves : 1),
            size = job->result_bits / 8;
    double bytes = round->sharing * (double)(rows * MIN(config->tile_n, gemm->n) * size);
    /* What one instruction covers of a column. Lanes trade pairs of fragments for longer runs. */
    int lanes = planner->target->lanes / config->mfma, run = planner->shapes[0].result_run;
    bool trades = run > 1 && config->tile_m / config->waves_m % 32 == 0;
    int64_t stretch =
        MIN(lanes * MIN((trades ? 2 : 1) * run * size, planner->target->access_bytes), rows * size);
    int64_t starts = job->finishes ? stretch | gemm->ldd * size : stretch;
    double sectors = bytes * touched_bytes(stretch, starts, SECTOR_BYTES) / (double)stretch;
    double loaded = job->finishes ? bytes * planner->matrices : 0;
    double lines = loaded * touched_bytes(stretch, starts, CACHE_LINE_BYTES) / (double)stretch;
    return MAX(MAX((bytes + loaded) * round->busy_cus / HBM_RATE,
                   work->costs->addend * lines * HBM_LATENCY / (2 * IN_FLIGHT)),
               sectors * MAX(round->behind_l2 / L2_WRITE_RATE, 1.0 / SECTOR_BYTES));
}

/* Of one wave's instructions after the loop. */
static double finishing_cycles(const Work *work, const Job *job) {
    const Gfx950Costs *costs = work->costs;
    const HeddleGemm *gemm = work->planner->gemm;
    const HeddleConfig *config = work->config;
    double each = costs->sum + (config->waves_k > 1 ? costs->shared_sum * config->waves_k : 0);
    if (job->finishes)
        each += costs->activated_sum * (gemm->gate ? 0.5 : gemm->activation > HEDDLE_RELU);
    return each * config->tile_m * config->tile_n * config->waves_k /
           (work->waves * work->planner->target->lanes);
}

/* From its workgroups' start to their end, if they keep in step; and the least that it could take.
 */
typedef struct {
    double in_step, least, sharing;
    double drift; /* over the usual */
} RoundTime;

static RoundTime time_round(const Work *work, const Job *job, int64_t workgroups) {
    const Gfx950Costs *costs = work->costs;
    Round round = describe_round(work, job, workgroups);
    double steps = (double)job->steps, ahead = MIN(work->config->stages - 1, steps);
    /* The loop starts when its stages have been asked for and the first has come. It ends when the
     * multiplying or the supply does, whichever is later. */
    double crowding = MAX(round.waves_a_simd * costs->unshared_slots, 1);
    double asking = crowding * costs->early_copies * work->copying,
           supply = supply_cycles(work, &round);
    double early = MAX(round.memory, asking);
    double arriving =
        ahead * (work->footprint->carried_copies ? MAX(early, costs->carried_start) : early);
    double first =
        MAX(HBM_LATENCY + MAX(round.memory, asking), MAX(arriving, asking * work->config->stages));
    double tail = MAX(HBM_LATENCY + round.compute, ahead * round.compute);
    double fed = arriving + (steps - ahead) * supply + tail;
    if (work->config->stages == 1)
        fed = steps * (costs->lone_latency * round.latency + round.memory + round.compute);
    double starting = work->starting + costs->first_reads * round.sharing * work->lds;
    double storing = storing_cycles(work, job, &round),
           finishing = round.waves_a_simd * finishing_cycles(work, job);
    double issuing = round.waves_a_simd * costs->unshared_slots *
                     (work->starting_slots + work->copying * work->config->stages);
    return (RoundTime){
        starting + soft_max(work, first + steps * round.compute, fed) +
            soft_max(work, costs->storing * storing, finishing),
        MAX(steps * round.compute + finishing + issuing, steps * round.memory + storing),
        round.sharing, work->config->stages == 1 ? costs->lone_drift : 1};
}

/* Workgroups of a CU drift apart, so that one's start and end hide behind another's loop. */
static double drifted(RoundTime time, double drift) {
    return time.in_step - MIN(drift * time.drift * 2 * (1 - 1 / time.sharing), 1) *
                              MAX(time.in_step - time.least, 0);
}

/* Of a tile in which m ends. */
static double straddling_cycles(const Work *work, int columns_of_lane) {
    const Planner *planner = work->planner;
    if (planner->gemm->m * type_bits(planner->gemm->type_d) % 128 == 0)
        return 0;
    return work->costs->ragged_load * (planner->row_vectors + planner->matrices * columns_of_lane);
}

/* Of the wait for those that are not preloaded, or of the work that does without them. */
static double argument_cycles(const Work *work, const Job *job, bool persists) {
    const Planner *planner = work->planner;
    bool is_batch = planner->gemm->batch > 1, is_scaled = has_block_scales(planner);
    if (has_group_table(planner->gemm))
        return persists ? work->costs->group_search + work->costs->index_load : 0;
    if (!work->band)
        return is_batch || is_scaled ? work->costs->late_arguments : 0;
    return persists || is_batch || (is_scaled && !job->finishes) ? work->costs->arguments
                                                                 : work->costs->dividing;
}

static double launch_cycles(const Work *work, const Job *job, bool persists) {
    const Gfx950Costs *costs = work->costs;
    const Planner *planner = work->planner;
    int64_t slots = persists ? work->config->persistent : INT64_MAX;
    slots = MIN(slots, (int64_t)work->footprint->resident * planner->machine->cu_count);
    int64_t full = MAX(job->workgroups / slots, 1), rest = job->workgroups - full * slots;
    double arguments = argument_cycles(work, job, persists);
    RoundTime time = time_round(work, job, MIN(job->workgroups, slots));
    double cycles = LAUNCH_CYCLES + arguments + drifted(time, costs->first_drift);
    time.in_step += persists ? -costs->next_tile : DISPATCH_CYCLES;
    double later = drifted(time, persists ? costs->first_drift : costs->drift);
    cycles += (double)(full - 1) * later;
    if (job->finishes)
        cycles += straddling_cycles(work, work->config->tile_n / work->config->waves_n /
                                              work->config->mfma) *
                  (1 + (double)(full - 1) / (double)work->split->tiles[0]);
    if (rest > 0)
        cycles +=
            persists ? later : arguments + drifted(time_round(work, job, rest), costs->first_drift);
    return cycles;
}

static double split_cycles(const Work *work) {
    const Gfx950Costs *costs = work->costs;
    const Planner *planner = work->planner;
    const WorkSplit *split = work->split;
    Job job = {split->workgroups, split->split_tiles, split->share, 8 * planner->sum_bytes};
    double cycles = launch_cycles(work, &job, false);
    if (split->tail_clusters < split->split_tiles) {
        /* Each tail has its own start and end. */
        double tails = (double)ceil_div(split->split_tiles, split->tail_clusters);
        job.steps = split->steps - (split->parts - 1) * split->share;
        cycles = MAX(cycles, LAUNCH_CYCLES + argument_cycles(work, &job, false) +
                                 tails * time_round(work, &job, job.workgroups).in_step);
    }
    double results =
        (double)split->split_tiles * (double)(MIN(work->config->tile_m, planner->gemm->m) *
                                              MIN(work->config->tile_n, planner->gemm->n));
    double parts = (double)split->parts;
    return cycles + costs->reduction + straddling_cycles(work, 1) +
           costs->reduced_round * (double)ceil_div(split->parts, 8) +
           costs->reduced_bytes * results * (parts * planner->sum_bytes + planner->result_bytes) /
               HBM_RATE;
}

static double repacking_cycles(const Planner *planner) {
    const Machine *machine = planner->machine;
    int partition_cus =
        machine_caches(machine) * machine->target->cu_count / machine->target->cache_count;
    double rate = MIN(HBM_RATE, (double)partition_cus * IN_FLIGHT / HBM_LATENCY);
    return (planner->repacks[0] + planner->repacks[1]) * (LAUNCH_CYCLES + 3 * HBM_LATENCY) +
           2 * (double)planner->repacked_bytes / rate;
}

double gfx950_cycles_with(const Gfx950Costs *costs, const Planner *planner,
                          const HeddleConfig *config, const Footprint *footprint,
                          const WorkSplit *split) {
    if (works_in_lanes(config))
        return in_lanes_cycles(costs, planner);
    Work work = {costs, planner, config, footprint, split, .waves = config_waves(config)};
    work.caches = machine_caches(planner->machine);
    bool has_grid = !split->split_tiles && !config->persistent &&
                    MAX(split->tiles[1], planner->gemm->batch) <= UINT16_MAX + 1;
    work.band = config->band > 0 ? config->band : has_grid ? 0 : split->tiles[0];
    for (int side = 0; side < 2; side++) {
        add_stream(&work, side, &planner->operands[side]);
        if (planner->scales[side].type)
            add_stream(&work, side, &planner->scales[side]);
    }
    if (planner->zero_points.type)
        add_stream(&work, 0, &planner->zero_points);
    count_cycles(&work);
    count_start(&work);
    Job whole = {split->whole_tiles, split->whole_tiles, split->steps,
                 type_bits(planner->gemm->type_d), true};
    return repacking_cycles(planner) +
           (split->whole_tiles ? launch_cycles(&work, &whole, config->persistent) : 0) +
           (split->split_tiles ? split_cycles(&work) : 0);
}

/* The cycle model sees neither that the large instruction draws more power for the same work, nor
 * other streams, which leave persistent workgroups waiting for a CU. So each must gain 1%. */
double gfx950_predict_cycles(const Planner *planner, const HeddleConfig *config,
                             const Footprint *footprint, const WorkSplit *split) {
    bool is_hungry = config->mfma > 16 && config->mfma > usual_mfma(planner, config);
    return gfx950_cycles_with(&gfx950_costs, planner, config, footprint, split) *
           (is_hungry ? 1.01 : 1) * (config->persistent ? 1.01 : 1);
}
