/* The configurations worth predicting. The tiles that a rough guess likes are ranked in their usual
 * form. The best few are then improved, one aspect at a time. */
#include "gemm/plan/gfx950/planner.h"

#include "graph/graph.h"

#include <float.h>
#include <math.h>

static const int tile_sides[] = {16,  32,  48,  64,  80,  96,  112, 128, 144, 160,
                                 176, 192, 208, 224, 240, 256, 288, 320, 384};

/* For each unit of effort, a selection ranks so many tiles, and improves one. */
enum { TILES_PER_EFFORT = 5, THOROUGH_EFFORT = 8 };

typedef struct {
    HeddleConfig config;
    Footprint footprint;
    double cycles;
} Ranked;

typedef struct {
    Search *search;
    const Planner *planner;
    const HeddleConfig *wanted;
    int effort, count;
    Ranked finalists[THOROUGH_EFFORT]; /* in order */
} Candidates;

/* Of a configuration with this footprint. It replaces `best` if it is better. */
static void offer(Search *search, HeddleConfig config, const Footprint *footprint, Ranked *best) {
    double cycles = search_offer(search, &config, footprint, &(WorkSplit){0});
    if (cycles < best->cycles)
        *best = (Ranked){config, *footprint, cycles};
}

/* Enough stages to keep the memory system full while one is read. Registers hold just one. */
static int usual_stages(const Planner *planner, const HeddleConfig *config,
                        const Footprint *footprint) {
    enum { BYTES_AHEAD = 48 << 10 };
    const LoopOperand *operands = planner->operands;
    int64_t stage_bytes =
        ceil_div(config->tile_k * (MIN(config->tile_m, operands[0].rows) * operands[0].bits +
                                   MIN(config->tile_n, operands[1].rows) * operands[1].bits),
                 8);
    int64_t useful = MIN(1 + MAX(ceil_div(BYTES_AHEAD, stage_bytes), 2),
                         ceil_div(planner->gemm->k, config->tile_k) + 1);
    return (int)MAX(MIN(useful, footprint->carried_copies ? 3 : MAX_STAGES), 3);
}

/* Gives it the usual stages, or as many as fit. */
static bool fit_stages(Search *search, HeddleConfig *config, Footprint *footprint) {
    config->stages = search->wanted->stages ?: 2;
    if (!search_fits(search, config, footprint))
        return false;
    if (search->wanted->stages)
        return true;
    /* Bundled scales are worth more than a stage. */
    for (config->stages = usual_stages(search->planner, config, footprint); config->stages > 2;
         config->stages--) {
        Footprint deeper = *footprint;
        if (gfx950_restages(search->planner, config, &deeper) &&
            (deeper.ring_bytes || !footprint->ring_bytes)) {
            *footprint = deeper;
            break;
        }
    }
    return true;
}

static int shortest_step(const Planner *planner, const HeddleConfig *config) {
    int each = planner->scales_sums ? planner->scales[!planner->scales[0].type].block
                                    : shape_with_rows(planner, config->mfma)->k;
    if (planner->widens && planner->has_fixed_order)
        each *= planner->operands[1].bits / planner->operands[0].bits;
    return MAX(each, 1) * config->waves_k;
}

/* A row of the narrower operand is at least a cache line, and small tiles take longer steps. */
static int usual_step(const Planner *planner, const HeddleConfig *config) {
    enum { LINE_BITS = 1024, STAGE_BYTES = 28 << 10 };
    const LoopOperand *operands = planner->operands;
    int bits = MIN(operands[0].bits, operands[1].bits), step = LINE_BITS / (bits == 6 ? 4 : bits);
    if (planner->scales[0].swizzled || planner->scales[1].swizzled)
        step = MAX(step, SWIZZLED_BLOCKS * planner->target->scale_block);
    while ((config->tile_m * operands[0].bits + config->tile_n * operands[1].bits) / 4 * step <=
           STAGE_BYTES)
        step *= 2;
    int shortest = shortest_step(planner, config);
    while (step / 2 >= planner->gemm->k && step / 2 >= (has_block_scales(planner) ? 128 : 1))
        step /= 2;
    return (int)round_up(step, shortest);
}

/* Gives it the step that it has, or the longest shorter one that fits. */
static bool fit_step(Search *search, HeddleConfig *config, Footprint *footprint) {
    int shortest = shortest_step(search->planner, config);
    while (!fit_stages(search, config, footprint)) {
        if (search->wanted->tile_k || config->tile_k <= shortest)
            return false;
        config->tile_k = (int)round_up(config->tile_k / 2, shortest);
    }
    return true;
}

/* Up to `most` waves along m and n, each with the squarest share. */
static void choose_waves(const Search *search, HeddleConfig *config, int most) {
    const HeddleConfig *wanted = search->wanted;
    static const int options[][2] = {{2, 4}, {4, 2}, {2, 2}, {4, 1}, {1, 4},
                                     {3, 1}, {1, 3}, {2, 1}, {1, 2}, {1, 1}};
    /* Waves side by side each widen the same weights. */
    const int rows = config->tile_m, columns = config->tile_n, mfma = config->mfma,
              row_unit = mfma * search->planner->halves, weight = search->planner->widens ? 4 : 1;
    int lowest = INT32_MAX, best[] = {MAX(wanted->waves_m, 1), MAX(wanted->waves_n, 1)};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        int m = wanted->waves_m ?: options[i][0], n = wanted->waves_n ?: options[i][1];
        int idle_cost = MAX(most - m * n, 0) * (rows + columns);
        if (idle_cost >= lowest && !wanted->waves_m && !wanted->waves_n)
            break; /* the later options have no more waves */
        if (options[i][0] * options[i][1] > most || rows % (m * row_unit) || columns % (n * mfma))
            continue;
        int cost = rows / m * weight + columns / n + idle_cost;
        if (cost < lowest)
            lowest = cost, best[0] = m, best[1] = n;
    }
    config->waves_m = best[0];
    config->waves_n = best[1];
}

static bool may_share_k(const Search *search) {
    return is_free(search->wanted) && !search->wanted->waves_k && !search->planner->split_tf32;
}

static bool splits_k(const HeddleConfig *config) {
    return config->split_k > 1 || config->stream_k > 0;
}

static void add_finalist(Candidates *candidates, const Ranked *ranked) {
    if (isinf(ranked->cycles))
        return;
    int place = candidates->count;
    for (; place > 0 && ranked->cycles < candidates->finalists[place - 1].cycles; place--)
        if (place < candidates->effort)
            candidates->finalists[place] = candidates->finalists[place - 1];
    if (place < candidates->effort)
        candidates->finalists[place] = *ranked;
    candidates->count = MIN(candidates->count + 1, candidates->effort);
}

static void rank_tile(Candidates *candidates, HeddleConfig config, bool splits) {
    Search *search = candidates->search;
    int simds = candidates->planner->target->simds;
    HeddleConfig given = config;
    config.mfma = config.mfma ?: usual_mfma(candidates->planner, &config);
    choose_waves(search, &config, MAX(simds / MAX(config.waves_k, 1), 1));
    config.waves_k =
        may_share_k(search) ? simds / (config.waves_m * config.waves_n) : MAX(config.waves_k, 1);
    while (may_share_k(search) && config.waves_k > 1 &&
           config.waves_k / 2 * shape_with_rows(candidates->planner, config.mfma)->k >=
               candidates->planner->gemm->k)
        config.waves_k /= 2;
    config.tile_k = config.tile_k ?: usual_step(candidates->planner, &config);
    Footprint footprint;
    if (!fit_step(search, &config, &footprint)) {
        /* A tile that quantises cannot shrink, but the large instruction has a shorter step. */
        if (candidates->planner->gemm->blocks_d.length && !given.mfma && config.mfma < 32) {
            given.mfma = 32;
            rank_tile(candidates, given, splits);
        }
        return;
    }
    Ranked best = {.cycles = INFINITY};
    first_split(search, &config);
    if (!splits)
        offer(search, config, &footprint, &best);
    while (splits && next_split(search, &config))
        offer(search, config, &footprint, &best);
    add_finalist(candidates, &best);
}

/* The step `known` has been offered already, with its usual stages. */
static void vary_step(Search *search, Ranked *best, int known) {
    enum { SHORTEST_STAGE_BYTES = 9 << 10, FEW_STEPS = 8 };
    const HeddleConfig was = best->config;
    bool is_deep_and_straight = was.stages > 2 && !best->footprint.carried_copies;
    for (int i = 0; i < 2 && !search->wanted->tile_k; i++) {
        HeddleConfig config = was;
        config.tile_k = i ? was.tile_k * 2 : was.tile_k / 2;
        Footprint footprint;
        if ((i && was.tile_k >= search->planner->gemm->k) || !config.tile_k ||
            !fit_stages(search, &config, &footprint))
            continue;
        /* Many steps never pay if they are too short to hide LDS's latency, or for scales to go
         * straight to LDS. */
        bool is_short = footprint.stage_bytes < SHORTEST_STAGE_BYTES ||
                        (footprint.carried_copies && is_deep_and_straight);
        if (!i && is_short && search->planner->gemm->k > FEW_STEPS * config.tile_k)
            continue;
        if (config.tile_k != known)
            offer(search, config, &footprint, best);
        /* A shallower pipeline lets more workgroups share a CU, and starts sooner. */
        int usual = config.stages;
        config.stages = usual > 3 ? 3 : 2;
        if (!search->wanted->stages && usual > 2 &&
            gfx950_restages(search->planner, &config, &footprint))
            offer(search, config, &footprint, best);
    }
}

static void vary_stages(Search *search, Ranked *best) {
    const Ranked was = *best;
    HeddleConfig config = was.config;
    int most = usual_stages(search->planner, &config, &was.footprint) + search->thorough;
    most = search->wanted->stages ? 0 : MIN(most, MAX_STAGES);
    for (config.stages = 2; config.stages <= most; config.stages++) {
        Footprint footprint = was.footprint;
        if (config.stages != was.config.stages &&
            gfx950_restages(search->planner, &config, &footprint))
            offer(search, config, &footprint, best);
    }
}

typedef struct {
    int along_mn, along_k;
    bool other_mfma;
} Division;

/* A second wave on a SIMD hides conversions and scaling. A large tile hides the small instruction's
 * issue by itself. */
static bool is_worth_trying(const Search *search, const HeddleConfig *config, Division division) {
    enum { LARGE_TILE = 192 * 192 };
    if (division.along_k > 1)
        return may_share_k(search);
    if (division.along_mn > search->planner->target->simds)
        return search->planner->split_tf32 || search->planner->widens ||
               search->planner->scales_sums;
    return !division.other_mfma ||
           (!search->wanted->mfma && (search->thorough || config->mfma > 16 ||
                                      config->tile_m * config->tile_n < LARGE_TILE));
}

/* Waves that share K read less of LDS. */
static void vary_waves(Search *search, Ranked *best) {
    static const Division divisions[] = {{4, 1}, {8, 1}, {4, 2}, {2, 2}, {1, 4}, {4, 1, true}};
    const HeddleConfig was = best->config, *wanted = search->wanted;
    for (size_t i = 0; i < COUNT_OF(divisions) && is_free(wanted); i++) {
        HeddleConfig config = was;
        if (!is_worth_trying(search, &was, divisions[i]))
            continue;
        config.mfma = divisions[i].other_mfma ? 16 + 32 - was.mfma : was.mfma;
        config.waves_k = wanted->waves_k ?: divisions[i].along_k;
        choose_waves(search, &config, divisions[i].along_mn);
        Footprint footprint;
        bool is_new = config.mfma != was.mfma || config.waves_m != was.waves_m ||
                      config.waves_n != was.waves_n || config.waves_k != was.waves_k;
        if (is_new && search_fits(search, &config, &footprint))
            offer(search, config, &footprint, best);
    }
}

static void vary_split(Search *search, Ranked *best) {
    HeddleConfig config = best->config;
    const int was = config.split_k, parts[] = {was * 2, was / 2, was * 3 / 4};
    for (size_t i = 0; i < COUNT_OF(parts) && was > 1 && !search->wanted->split_k; i++) {
        config.split_k = parts[i];
        if (parts[i] > 1 && (int64_t)parts[i] * config.tile_k <= search->planner->gemm->k)
            offer(search, config, &best->footprint, best);
    }
}

/* The grid's order saves a wait for arguments, which only a short launch notices. */
static void vary_band(Search *search, Ranked *best, bool keeps_kernel) {
    enum { SHORT_LAUNCH_CYCLES = 150000 };
    HeddleConfig config = best->config;
    const int was = config.band, square = square_band(search->planner, &config);
    const int bands[] = {-1, square, square * 2, square / 2};
    /* The tiles of groups have an order of their own. */
    if (has_group_table(search->planner->gemm))
        return;
    for (size_t i = 0; i < COUNT_OF(bands) && !search->wanted->band; i++) {
        config.band = bands[i];
        bool needs_bands = splits_k(&config) || config.persistent || (keeps_kernel && was > 0) ||
                           best->cycles > SHORT_LAUNCH_CYCLES;
        if (bands[i] && bands[i] != was && (bands[i] < 0 ? !needs_bands : !keeps_kernel || was > 0))
            offer(search, config, &best->footprint, best);
    }
}

/* A persistent workgroup starts its next tile sooner than a new one would. Where several share a
 * CU, they hide that wait anyway. */
static void try_persisting(Search *search, Ranked *best) {
    enum { MOST_ROUNDS = 64 }; /* the cycle model runs through every one */
    const Planner *planner = search->planner;
    HeddleConfig config = best->config;
    config.persistent = planner->machine->cu_count;
    config.band = search->wanted->band
                      ?: config.band > 0 ? config.band
                                         : square_band(planner, &config);
    int64_t rounds = ceil_div(split_work(planner, &config).whole_tiles, config.persistent);
    /* With two halves' scales and a group to find, the outer loop runs out of scalar registers. */
    if (planner->halves > 1 && planner->gemm->grouping && planner->scales[0].type)
        return;
    if (is_free(search->wanted) && !search->wanted->persistent && best->footprint.resident == 1 &&
        rounds > 1 && rounds <= MOST_ROUNDS)
        offer(search, config, &best->footprint, best);
}

/* Where k is too short for a pipeline to fill, more workgroups on a CU do its job. Other GEMMs than
 * these keep their pipeline, for custom schedules. */
static void try_one_stage(Search *search, Ranked *best) {
    enum { FEW_STEPS = 4 };
    const Planner *planner = search->planner;
    HeddleConfig config = best->config;
    if (!(planner->gemm->grouping || planner->scales_sums || planner->widens) ||
        !is_free(search->wanted) || search->wanted->stages || search->wanted->persistent ||
        planner->gemm->k > FEW_STEPS * config.tile_k)
        return;
    config.stages = 1;
    config.persistent = 0;
    Footprint footprint;
    for (; search_fits(search, &config, &footprint) && footprint.resident > 1; config.tile_k *= 2) {
        offer(search, config, &footprint, best);
        if (config.tile_k >= planner->gemm->k)
            return;
    }
}

static void improve(Search *search, Ranked best) {
    int step = best.config.tile_k;
    vary_step(search, &best, step);
    if (best.config.tile_k != step)
        vary_step(search, &best, step);
    vary_waves(search, &best);
    vary_stages(search, &best);
    vary_split(search, &best);
    vary_band(search, &best, false);
    Ranked unpipelined = best;
    try_one_stage(search, &unpipelined);
    try_persisting(search, &best);
}

void offer_kernel(Search *search, const HeddleConfig *config) {
    Ranked best = {.cycles = INFINITY};
    Footprint footprint;
    if (!search_fits(search, config, &footprint))
        return;
    offer(search, *config, &footprint, &best);
    /* With no more tiles than CUs, Stream-K and split K have one kernel. */
    HeddleConfig other = *config;
    for (first_split(search, &other); splits_k(config) && next_split(search, &other);)
        if (config->stream_k > 0 || !split_work(search->planner, &other).whole_tiles)
            offer(search, other, &footprint, &best);
    if (isinf(best.cycles))
        return;
    vary_split(search, &best);
    vary_band(search, &best, true);
}

/* A side is pointless if a shorter one makes no more tiles, unless waves or scales need its length.
 */
static int list_sides(const Planner *planner, int side, int wanted, bool all, RoughSide *sides) {
    int count = 0;
    for (size_t i = 0; i < (wanted ? 1 : COUNT_OF(tile_sides)); i++) {
        int size = wanted ?: tile_sides[i];
        int multiple = planner->scales[side].swizzled ? SWIZZLED_ROWS : planner->shapes[0].rows;
        multiple = MAX(multiple, side ? 1 : MAX(planner->gemm->blocks_d.length, 1));
        if (!wanted && size % (multiple * tiles_of_side(planner, side)))
            continue;
        RoughSide next = rough_side(planner, side, size);
        bool is_useful = true;
        for (int shorter = count - 1; shorter >= 0 && sides[shorter].tiles == next.tiles; shorter--)
            is_useful &=
                next.bytes < sides[shorter].bytes || (next.most_waves > sides[shorter].most_waves &&
                                                      next.size < 1.4F * sides[shorter].size);
        if (is_useful || all)
            sides[count++] = next;
    }
    return count;
}

static float least_of(const float *values, int count) {
    float least = INFINITY;
    for (int i = 0; i < count; i++)
        least = MIN(least, values[i]);
    return least;
}

static int index_of_least(const float *values, int count) {
    int least = 0;
    for (int i = 1; i < count; i++)
        least = values[i] < values[least] ? i : least;
    return least;
}

enum { SIDES = COUNT_OF(tile_sides) };

typedef struct {
    RoughSide sides[2][SIDES];
    int counts[2];
    float cycles[2][SIDES][SIDES]; /* whole and split; by side along m, and along n */
    float least_of_row[2][SIDES], least;
} Guesses;

static void guess(const Search *search, bool all_sides, Guesses *guesses) {
    const Planner *planner = search->planner;
    for (int side = 0; side < 2; side++) {
        int wanted = side ? search->wanted->tile_n : search->wanted->tile_m;
        guesses->counts[side] = list_sides(planner, side, wanted, all_sides, guesses->sides[side]);
    }
    guesses->least = FLT_MAX;
    for (int m = 0; m < guesses->counts[0]; m++) {
        float *whole = guesses->cycles[0][m], *split = guesses->cycles[1][m];
        rough_cycles(planner, search->wanted->split_k, &guesses->sides[0][m], guesses->sides[1],
                     guesses->counts[1], whole, split);
        /* A split that the caller wants is made of every tile. */
        bool streams = search->wanted->stream_k > 0;
        for (int n = 0; n < guesses->counts[1] && (streams || search->wanted->split_k); n++) {
            whole[n] = streams ? MIN(whole[n], split[n]) : whole[n];
            split[n] = FLT_MAX;
        }
        for (int splits = 0; splits < 2; splits++) {
            float least = least_of(guesses->cycles[splits][m], guesses->counts[1]);
            guesses->least_of_row[splits][m] = least;
            guesses->least = MIN(guesses->least, least);
        }
    }
}

/* The most promising first. Whole ones go on until one fits. */
static void rank_tiles(Candidates *candidates, Guesses *guesses, bool splits) {
    enum { FIXED_CYCLES = 2000 };
    HeddleConfig config = *candidates->wanted;
    int rows = guesses->counts[0], columns = guesses->counts[1];
    float (*cycles)[SIDES] = guesses->cycles[splits], *least = guesses->least_of_row[splits];
    for (int tried = 0; rows; tried++) {
        int m = index_of_least(least, rows);
        bool is_hopeful = tried < TILES_PER_EFFORT * candidates->effort &&
                          least[m] / 1.4F < guesses->least + FIXED_CYCLES;
        if (isinf(least[m]) || (!is_hopeful && (splits || candidates->count)))
            return;
        int n = index_of_least(cycles[m], columns);
        cycles[m][n] = INFINITY;
        least[m] = least_of(cycles[m], columns);
        config.tile_m = (int)guesses->sides[0][m].size;
        config.tile_n = (int)guesses->sides[1][n].size;
        rank_tile(candidates, config, splits);
    }
}

void offer_tiles(Search *search, int effort) {
    Guesses guesses;
    for (int all_sides = 0; all_sides < 2 && !search->count; all_sides++) {
        guess(search, all_sides, &guesses);
        for (int splits = 0; splits < 2; splits++) {
            Candidates candidates = {search, search->planner, search->wanted,
                                     .effort = search->thorough ? THOROUGH_EFFORT : effort};
            rank_tiles(&candidates, &guesses, splits);
            double margin = search->thorough ? 2 : 1.25;
            for (int i = 0; i < candidates.count &&
                            candidates.finalists[i].cycles < margin * search->cycles[0];
                 i++)
                improve(search, candidates.finalists[i]);
        }
    }
}
