/* The configurations worth predicting: every tile that could beat the best so far, each with the
 * few steps, depths and splits that suit it. */
#include "gemm/plan/gfx950/planner.h"

#include "graph/graph.h"

#include <math.h>
#include <string.h>

static const int tile_sides[] = {16, 32, 48, 64, 96, 128, 160, 192, 224, 256};

/* Tiles are first ranked in their usual form; only the best few are then tried in all forms. */
enum { MOST_TILES = 6, FINALISTS = 2, SHALLOW_STAGES = 4 };

/* A selection stops looking when it has spent its effort, which is in hundreds of instructions. */
enum { EFFORT = 292, PREDICTION_EFFORT = 8, ROUND_EFFORT = 5, FIT_EFFORT = 7, SCALES_EFFORT = 5 };

typedef struct {
    HeddleConfig config;
    double cycles;
} Ranked;

typedef struct {
    Search *search;
    const Planner *planner;
    const HeddleConfig *wanted;
    bool thorough, all_forms;
    const HeddleConfig *finalist; /* whose other forms are being tried */
    Ranked best[FINALISTS];       /* in order, each with another tile */
    int effort;
} Candidates;

static void rank(Ranked *best, const HeddleConfig *config, double cycles) {
    int place = 0;
    while (place < FINALISTS - 1 && (best[place].config.tile_m != config->tile_m ||
                                     best[place].config.tile_n != config->tile_n))
        place++;
    if (cycles >= best[place].cycles)
        return;
    for (; place > 0 && cycles < best[place - 1].cycles; place--)
        best[place] = best[place - 1];
    best[place] = (Ranked){*config, cycles};
}

static void spend(Candidates *candidates, int effort) {
    candidates->effort += effort + (has_block_scales(candidates->planner) ? SCALES_EFFORT : 0);
}

static bool is_spent(const Candidates *candidates) {
    return candidates->effort >= EFFORT && !candidates->thorough &&
           !isinf(candidates->best[0].cycles);
}

static void offer(Candidates *candidates, HeddleConfig config, const Footprint *footprint) {
    WorkSplit split;
    double cycles = search_offer(candidates->search, &config, footprint, &split);
    if (isinf(cycles))
        return;
    int rounds = (split.whole_tiles > 0) +
                 (split.whole_tiles > candidates->planner->machine->cu_count) +
                 (split.split_tiles > 0);
    spend(candidates, PREDICTION_EFFORT + rounds * ROUND_EFFORT);
    rank(candidates->best, &config, cycles);
}

static void try_splits(Candidates *candidates, HeddleConfig config, const Footprint *footprint) {
    first_split(candidates->search, &config);
    /* A finalist keeps its kind of split. */
    const HeddleConfig *kept = candidates->finalist;
    bool whole = !kept || (kept->split_k == config.split_k && kept->stream_k == config.stream_k);
    if (whole)
        offer(candidates, config, footprint);
    while (!(kept && whole) && next_split(candidates->search, &config))
        offer(candidates, config, footprint);
}

/* Enough stages to keep the memory system full while one is read. */
static int usual_stages(const Planner *planner, const HeddleConfig *config, int stage_bytes) {
    enum { BYTES_AHEAD = 48 << 10 };
    int64_t useful = MIN(1 + MAX(ceil_div(BYTES_AHEAD, stage_bytes), 2),
                         ceil_div(planner->gemm->k, config->tile_k) + 1);
    return (int)MAX(MIN(useful, MIN(planner->target->lds_bytes / stage_bytes, MAX_STAGES)), 2);
}

static bool try_step(Candidates *candidates, HeddleConfig config) {
    const Planner *planner = candidates->planner;
    int wanted = candidates->wanted->stages;
    Footprint footprint, deeper;
    config.stages = wanted ? wanted : 2;
    spend(candidates, FIT_EFFORT);
    if (!search_fits(candidates->search, &config, &footprint))
        return false;
    int fewest = config.stages;
    int usual = wanted ? wanted : usual_stages(planner, &config, footprint.stage_bytes);
    /* A shallower pipeline lets more workgroups share a CU, and starts sooner. */
    for (config.stages = usual + (candidates->thorough && !wanted && usual < MAX_STAGES);
         config.stages >= fewest && !is_spent(candidates); config.stages--) {
        if (candidates->finalist && config.tile_k == candidates->finalist->tile_k &&
            config.stages == candidates->finalist->stages)
            continue;
        deeper = footprint;
        if (config.stages > fewest && !gfx950_deepens(planner, &config, &deeper))
            continue;
        try_splits(candidates, config, &deeper);
        if (!candidates->all_forms)
            break;
        /* Between the usual depth and a shallow one there is little to choose. */
        if (!candidates->thorough)
            config.stages = MIN(config.stages, SHALLOW_STAGES + 1);
    }
    return true;
}

/* A row of the narrower operand is at least a cache line, and small tiles take longer steps. */
static int usual_step(const Planner *planner, const HeddleConfig *config) {
    enum { LINE_BITS = 1024, STAGE_BYTES = 16 << 10 };
    const LoopOperand *operands = planner->operands;
    int bits = MIN(operands[0].bits, operands[1].bits), step = LINE_BITS / (bits == 6 ? 8 : bits);
    /* A longer step fetches more of each cache line of scales. */
    int bytes = STAGE_BYTES * (planner->scales[0].type && !planner->scales[0].swizzled ? 2 : 1);
    while ((config->tile_m * operands[0].bits + config->tile_n * operands[1].bits) / 4 * step <=
               bytes &&
           step < planner->gemm->k)
        step *= 2;
    return step;
}

static void try_steps(Candidates *candidates, HeddleConfig config) {
    if (config.tile_k) {
        try_step(candidates, config);
        return;
    }
    int shortest = MAX(shape_with_rows(candidates->planner, config.mfma)->k, 1) * config.waves_k;
    int usual = usual_step(candidates->planner, &config) * config.waves_k;
    bool fits = false;
    config.tile_k = usual * (candidates->thorough ? 4 : candidates->all_forms ? 2 : 1);
    for (; config.tile_k >= shortest && !is_spent(candidates); config.tile_k /= 2) {
        fits |= try_step(candidates, config);
        if (fits && config.tile_k <= usual / (candidates->all_forms ? 2 : 1))
            return;
    }
}

/* As many waves as there are SIMDs if the tile divides, each with the squarest share. */
static HeddleConfig with_waves(const Planner *planner, HeddleConfig config, int most) {
    static const int options[][2] = {{2, 4}, {4, 2}, {2, 2}, {4, 1}, {1, 4},
                                     {3, 1}, {1, 3}, {2, 1}, {1, 2}, {1, 1}};
    HeddleConfig best = config;
    int lowest = INT32_MAX;
    best.waves_m = MAX(config.waves_m, 1);
    best.waves_n = MAX(config.waves_n, 1);
    best.waves_k = MAX(config.waves_k, 1);
    for (size_t i = most > planner->target->simds ? 0 : 2; i < COUNT_OF(options); i++) {
        int m = config.waves_m ? config.waves_m : options[i][0];
        int n = config.waves_n ? config.waves_n : options[i][1];
        if (config.tile_m % (m * config.mfma) || config.tile_n % (n * config.mfma))
            continue;
        int cost = config.tile_m / m + config.tile_n / n +
                   MAX(most - m * n, 0) * (config.tile_m + config.tile_n);
        if (cost < lowest) {
            lowest = cost;
            best.waves_m = m;
            best.waves_n = n;
        }
    }
    return best;
}

/* The small instruction draws less power for the same work. But f32 ones are so short along k that
 * the large one is worth having, for half the code; and it hides more of TF32's conversions. */
static int usual_mfma(const Planner *planner, const HeddleConfig *config) {
    const MatrixShape *large = &planner->shapes[1];
    bool divides = config->tile_m % (32 * MAX(config->waves_m, 2)) == 0 &&
                   config->tile_n % (32 * MAX(config->waves_n, 2)) == 0;
    return large->rows && (((large->steps > 1 || planner->split_tf32) && divides) ||
                           config->tile_k % planner->shapes[0].k)
               ? 32
               : 16;
}

static void try_tile(Candidates *candidates, HeddleConfig config) {
    const Planner *planner = candidates->planner;
    int simds = planner->target->simds;
    if (!config.mfma)
        config.mfma = usual_mfma(planner, &config);
    try_steps(candidates, with_waves(planner, config, simds));
    HeddleConfig doubled = candidates->thorough ? with_waves(planner, config, 2 * simds) : config;
    if (candidates->thorough && doubled.waves_m * doubled.waves_n > simds)
        try_steps(candidates, doubled);
}

/* A side is pointless if a shorter one makes no more tiles, unless scales need its length. */
static int list_sides(const Planner *planner, int side, int wanted, bool all, RoughSide *sides) {
    const LoopOperand *operand = &planner->operands[side];
    int count = 0;
    for (size_t i = 0; i < (wanted ? 1 : COUNT_OF(tile_sides)); i++) {
        int size = wanted ? wanted : tile_sides[i];
        float tiles = (float)ceil_div(operand->rows, size);
        if (all || !count || tiles < sides[count - 1].tiles ||
            (size == 32 && planner->scales[side].type))
            sides[count++] = (RoughSide){(float)size, tiles, (float)(size * operand->bits)};
    }
    return count;
}

/* Lists the indices whose cycles are near the least, or all, and returns how many. */
static int list_close(const float *cycles, int count, bool all, int *close) {
    enum { FIXED_CYCLES = 1000 };
    float least = INFINITY;
    for (int i = 0; i < count; i++)
        least = MIN(least, cycles[i]);
    int listed = 0;
    for (int i = 0; i < count; i++)
        if (all || cycles[i] <= 1.25F * least + FIXED_CYCLES)
            close[listed++] = i;
    return listed;
}

/* The most promising first. */
static void try_tiles(Candidates *candidates, bool all) {
    enum { SIDES = COUNT_OF(tile_sides) };
    const Planner *planner = candidates->planner;
    HeddleConfig config = *candidates->wanted;
    RoughSide m[SIDES], n[SIDES];
    float cycles[SIDES * SIDES] = {0};
    int m_count = list_sides(planner, 0, config.tile_m, all, m);
    int n_count = list_sides(planner, 1, config.tile_n, all, n), count = m_count * n_count;
    for (int i = 0; i < m_count; i++)
        rough_cycles(planner, &m[i], n, n_count, &cycles[i * n_count]);
    int close[SIDES * SIDES];
    count = list_close(cycles, count, all || candidates->thorough, close);
    for (int tried = 0; tried < count; tried++) {
        if (!candidates->thorough && !isinf(candidates->best[0].cycles) && tried >= MOST_TILES)
            return;
        int *next = &close[tried];
        for (int i = tried + 1; i < count; i++)
            if (cycles[close[i]] < cycles[*next])
                next = &close[i];
        config.tile_m = (int)m[*next / n_count].size;
        config.tile_n = (int)n[*next % n_count].size;
        *next = close[tried];
        try_tile(candidates, config);
    }
}

static void find_best(Candidates *candidates) {
    for (int i = 0; i < FINALISTS; i++)
        candidates->best[i] = (Ranked){.cycles = INFINITY};
    candidates->all_forms = candidates->thorough;
    try_tiles(candidates, false);
    if (isinf(candidates->best[0].cycles))
        try_tiles(candidates, true);
    if (candidates->thorough)
        return;
    Ranked finalists[FINALISTS];
    memcpy(finalists, candidates->best, sizeof finalists);
    candidates->all_forms = true;
    for (int i = 0; i < FINALISTS && finalists[i].cycles < 1.1 * finalists[0].cycles; i++) {
        HeddleConfig config = finalists[i].config;
        config.tile_k = candidates->wanted->tile_k;
        config.band = candidates->wanted->band;
        candidates->finalist = &finalists[i].config;
        try_steps(candidates, config);
    }
    candidates->finalist = NULL;
}

/* In serving, n is a count of tokens that changes with every call. Each count takes the kernel of
 * the next of these, so that a layer compiles only a few. They are closer where time follows n. */
static int64_t usual_token_count(int64_t n) {
    static const int counts[] = {16,  32,  64,   96,   128,  192,  256,  384,
                                 512, 768, 1024, 1536, 2048, 2560, 3072, 4096};
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (n <= counts[i])
            return counts[i];
    return n;
}

static void find_for_usual_count(Candidates *candidates) {
    Search *search = candidates->search, usual = *search;
    HeddleGemm gemm = *search->planner->gemm;
    Planner rounded = *search->planner;
    rounded.gemm = &gemm;
    rounded.operands[1].rows = rounded.scales[1].rows = gemm.n = usual_token_count(gemm.n);
    usual.planner = candidates->planner = &rounded;
    usual.capacity = 0;
    candidates->search = &usual;
    find_best(candidates);
    candidates->search = search;
    candidates->planner = search->planner;
    Ranked *best = candidates->best;
    Footprint footprint;
    if (!isinf(best->cycles) && search_fits(search, &best->config, &footprint))
        search_offer(search, &best->config, &footprint, &(WorkSplit){0});
    search->workspace_needed = 0;
}

void gfx950_offer_candidates(Search *search) {
    const Planner *planner = search->planner;
    Candidates candidates = {search, planner, search->wanted, .thorough = search->thorough};
    if (!search->thorough && !search->wanted->tile_n && planner->operands[1].k_inner &&
        planner->gemm->batch == 1)
        find_for_usual_count(&candidates);
    if (!search->count)
        find_best(&candidates);
}
