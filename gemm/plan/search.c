/* Completes a configuration: tries the tiles and splits that the caller left open, and keeps those
 * that the cost model likes best. */
#include "gemm/plan/planner.h"

#include "gemm/row_major.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void keep(Search *search, const HeddleConfig *config, double cycles) {
    for (size_t i = 0; i < search->count; i++)
        if (cycles == search->cycles[i] && memcmp(config, &search->configs[i], sizeof *config) == 0)
            return;
    size_t place = search->count;
    for (; place > 0 && cycles < search->cycles[place - 1]; place--)
        if (place < search->capacity) {
            search->configs[place] = search->configs[place - 1];
            search->cycles[place] = search->cycles[place - 1];
        }
    if (place == search->capacity)
        return;
    search->configs[place] = *config;
    search->cycles[place] = cycles;
    search->count = MIN(search->count + 1, search->capacity);
}

static bool fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out) {
    return planner->hooks->fits(planner, config, explain, out) &&
           step_keeps_order(planner, config, explain) &&
           (!planner->has_blocks || tile_suits_blocks(planner, config, explain));
}

bool search_fits(Search *search, const HeddleConfig *config, Footprint *footprint) {
    if (fits(search->planner, config, false, footprint))
        return true;
    search->refused = *config;
    return false;
}

double search_offer(Search *search, HeddleConfig *config, const Footprint *footprint,
                    WorkSplit *split) {
    const Planner *planner = search->planner;
    const HeddleConfig *wanted = search->wanted;
    *split = split_work(planner, config);
    /* What was demanded is refused later, with the reason. */
    if ((planner->run_length || (wanted->split_k <= 1 && wanted->stream_k <= 0)) &&
        !split_fits_launches(planner, config, split))
        return INFINITY;
    uint64_t workspace = split_workspace_bytes(planner, config, split);
    if (planner->repacked_bytes && config->stages > 1) {
        for (int side = 0; side < 2; side++)
            if (planner->repacks[side] && !wanted->stages && !repacking_fits_launch(planner, side))
                return INFINITY;
        workspace += MIN(planner->repacked_bytes, UINT64_MAX - workspace);
    }
    if (planner->sums_result)
        workspace = place_tile_sums(planner, config, split, workspace, &(Repacked){0});
    if (workspace > planner->gemm->workspace_bytes) {
        if (!search->workspace_needed || workspace < search->workspace_needed)
            search->workspace_needed = workspace;
        return INFINITY;
    }
    config->ping_pong = config->ping_pong ?: -1;
    if (!config->band)
        config->band = planner->hooks->usual_band(planner, config, split);
    double cycles = planner->hooks->predict_cycles(planner, config, footprint, split) +
                    cycles_between_runs(planner, config, split);
    keep(search, config, cycles);
    return cycles;
}

void first_split(const Search *search, HeddleConfig *config) {
    config->split_k = MAX(search->wanted->split_k, 1);
    config->stream_k = search->wanted->stream_k > 0 ? search->wanted->stream_k : -1;
}

static int64_t parts_with_room(const Planner *planner, const HeddleConfig *config, int64_t tiles) {
    uint64_t offered = planner->gemm->workspace_bytes;
    uint64_t room = offered - (config->stages > 1 ? MIN(planner->repacked_bytes, offered) : 0);
    int64_t bytes =
        cluster_tile_size(config, 0) * cluster_tile_size(config, 1) * planner->sum_bytes;
    return (int64_t)(room / (uint64_t)bytes) / tiles;
}

/* As many parts as fill the chip and have room, and if thorough fewer; then Stream-K. */
bool next_split(const Search *search, HeddleConfig *config) {
    enum { FEWEST_STEPS = 2 };
    const Planner *planner = search->planner;
    const HeddleGemm *gemm = planner->gemm;
    if (search->wanted->split_k || config->stream_k > 0 || config->cluster_k > 1 ||
        !gemm->workspace_bytes)
        return false;
    int64_t tiles = ceil_div(gemm->m, cluster_tile_size(config, 0)) *
                    ceil_div(gemm->n, cluster_tile_size(config, 1)) * gemm->batch;
    int64_t clusters = clusters_on_chip(planner, config), steps = ceil_div(gemm->k, config->tile_k);
    int64_t parts = config->split_k == 1 ? MIN(clusters / tiles, steps / FEWEST_STEPS)
                    : search->thorough   ? config->split_k / 2
                                         : 1;
    parts = MIN(parts, parts_with_room(planner, config, tiles));
    config->split_k = (int32_t)MAX(parts, 1);
    if (parts > 1)
        return true;
    config->stream_k = (int32_t)(clusters * cluster_size(config));
    return !search->wanted->stream_k && steps >= 2 * FEWEST_STEPS && tiles % clusters &&
           planner->hooks->stream_k_may_pay(tiles, steps, clusters);
}

static HeddleStatus check_wanted(const HeddleConfig *wanted) {
    enum { MOST = 1 << 13 };
#define RANGE(field, least, most)          \
    {                                      \
        #field, wanted->field, least, most \
    }
    const struct {
        const char *name;
        int32_t value, least, most;
    } fields[] = {RANGE(tile_m, 0, MOST),          RANGE(tile_n, 0, MOST),
                  RANGE(tile_k, 0, MOST),          RANGE(waves_m, 0, MOST),
                  RANGE(waves_n, 0, MOST),         RANGE(mfma, 0, MOST),
                  RANGE(stages, 0, MOST),          RANGE(split_k, 0, INT32_MAX),
                  RANGE(stream_k, -1, INT32_MAX),  RANGE(band, -1, INT32_MAX),
                  RANGE(cluster_m, 0, MOST),       RANGE(cluster_n, 0, MOST),
                  RANGE(persistent, 0, INT32_MAX), RANGE(waves_k, 0, MOST),
                  RANGE(ping_pong, -1, 1),         RANGE(cluster_k, 0, MOST)};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].value < fields[i].least || fields[i].value > fields[i].most)
            return fail(HEDDLE_INVALID, "%s cannot be %d", fields[i].name, fields[i].value);
    if (wanted->split_k > 1 && wanted->stream_k > 0)
        return fail(HEDDLE_INVALID,
                    "split_k is %d and stream_k is %d, but a kernel can use only one",
                    wanted->split_k, wanted->stream_k);
    return HEDDLE_OK;
}

/* With a fixed order, K is split by runs or not at all, and each way suits other tiles. */
static void run_search(Search *search) {
    enum { MOST_OF_EACH = 64 };
    const HeddleConfig *wanted = search->wanted;
    if (!search->planner->run_length) {
        search->planner->hooks->offer_candidates(search);
        return;
    }
    const int32_t splits[] = {1, run_count(search->planner)};
    for (size_t i = 0; i < COUNT_OF(splits); i++) {
        HeddleConfig one_way = *wanted, configs[MOST_OF_EACH];
        double cycles[MOST_OF_EACH];
        Planner planner = *search->planner;
        one_way.split_k = splits[i];
        planner.may_split_k = splits[i] > 1;
        if (wanted->split_k ? wanted->split_k != splits[i] : i && !planner.gemm->workspace_bytes)
            continue;
        Search part = {&planner, &one_way, search->thorough,
                       configs,  cycles,   .capacity = MIN(search->capacity, MOST_OF_EACH)};
        planner.hooks->offer_candidates(&part);
        for (size_t found = 0; found < part.count; found++)
            keep(search, &configs[found], cycles[found]);
        search->refused = part.refused;
        search->workspace_needed = part.workspace_needed;
    }
}

HeddleStatus refuse_workspace(const Planner *planner, uint64_t needed) {
    return fail(
        HEDDLE_UNSUPPORTED, "%s%s needs %" PRIu64 " bytes of workspace, and there are %" PRIu64,
        planner->sums_result ? "D's bias gradient" : "splitting K",
        planner->repacked_bytes ? " or repacking" : "", needed, planner->gemm->workspace_bytes);
}

static HeddleStatus explain_failure(const Search *search) {
    const Planner *planner = search->planner;
    if (search->workspace_needed)
        return refuse_workspace(planner, search->workspace_needed);
    fits(planner, &search->refused, true, &(Footprint){0});
    return HEDDLE_UNSUPPORTED;
}

/* With nothing to multiply, there is nothing to choose. */
static HeddleConfig config_without_product(const Planner *planner) {
    HeddleConfig config = planner->hooks->without_product;
    config.struct_size = sizeof config;
    config.tile_m = finish_tile_rows(planner) * planner->halves;
    config.tile_n = FINISH_TILE_N;
    config.tile_k = planner->shapes[0].k;
    config.mfma = planner->shapes[0].rows;
    config.waves_m = planner->target->simds;
    config.waves_n = config.waves_k = config.split_k = 1;
    config.stream_k = config.band = config.ping_pong = -1;
    return config;
}

/* Returns whether panels whose copies take up to `bytes` give a better plan than the one so far. */
static bool try_panels(const Planner *planner, HeddleConfig wanted, uint64_t bytes, Panels *panels,
                       Plan *plan) {
    /* Stream-K's shares suit only one count of tiles, and the last panel has another. */
    if (wanted.stream_k > 0 || !panels_start(panels, planner, bytes))
        return false;
    wanted.stream_k = -1;
    HeddleConfig config;
    double cycles;
    Search search = {&panels->part, &wanted, .configs = &config, &cycles, 1};
    run_search(&search);
    if (!search.count || config.stages < 2 || cycles * panel_count(panels) >= plan->cycles)
        return false;
    plan->config = config;
    plan->cycles = cycles * panel_count(panels);
    return true;
}

static HeddleStatus rule_out_splits(const Planner *planner, HeddleConfig *wanted) {
    TRY(keep_groups_whole(planner, wanted));
    TRY(keep_tiles_alike(planner, wanted));
    return keep_order(planner, wanted);
}

/* Sets the plan's configuration and cycles, and `*planner` to the one that they are for. */
static HeddleStatus find_best(const Planner **planner, HeddleConfig wanted, Panels panels[2],
                              Plan *plan) {
    const Planner *whole = *planner;
    TRY(check_needs_no_slices(whole));
    TRY(rule_out_splits(whole, &wanted));
    Search search = {whole, &wanted, .configs = &plan->config, &plan->cycles, 1};
    plan->cycles = INFINITY;
    run_search(&search);
    /* Smaller panels leave room to split K. */
    uint64_t bytes = whole->gemm->workspace_bytes;
    for (int i = 0; i < 2; i++)
        if (try_panels(whole, wanted, bytes - i * (bytes / 4), &panels[i], plan))
            *planner = &panels[i].whole;
    return isinf(plan->cycles) ? explain_failure(&search) : HEDDLE_OK;
}

static HeddleStatus plan_with(Planner *planner, const HeddleConfig *wanted, Plan *plan) {
    UsualGroups usual;
    const Planner *chosen = assume_usual_groups(planner, &usual);
    Panels panels[2];
    plan->cycles = 0;
    if (planner->problem->operands[GEMM_A].type)
        TRY(find_best(&chosen, *wanted, panels, plan));
    else
        plan->config = config_without_product(planner);
    return plan_launches(planner->usual ? planner : chosen, plan);
}

static HeddleStatus plan_in_f32(const Planner *split, const HeddleConfig *wanted, Plan *plan) {
    Problem problem = *split->problem;
    Planner planner;
    problem.gemm.compute_type = HEDDLE_F32;
    TRY(planner_start(&planner, &problem, split->machine));
    return plan_with(&planner, wanted, plan);
}

/* Waves that split TF32 cannot share K, since one that meets an infinity sums all of K again. So
 * those that do share it multiply in plain f32, which is faster where results are few. */
static HeddleStatus plan_split_tf32(Planner *planner, const HeddleConfig *wanted, Plan *plan) {
    enum { FEW_RESULTS_PER_CU = 64 * 64 };
    const HeddleGemm *gemm = planner->gemm;
    if (wanted->waves_k > 1)
        return plan_in_f32(planner, wanted, plan);
    TRY(plan_with(planner, wanted, plan));
    Plan shared;
    if (!wanted->waves_k && !wanted->tile_m &&
        (double)gemm->m * (double)gemm->n <= FEW_RESULTS_PER_CU * planner->machine->cu_count &&
        plan_in_f32(planner, wanted, &shared) == HEDDLE_OK && shared.config.waves_k > 1 &&
        shared.cycles < plan->cycles)
        *plan = shared;
    return HEDDLE_OK;
}

HeddleStatus plan_gemm(const Problem *problem, const Machine *machine, const HeddleConfig *wanted,
                       Plan *plan) {
    Planner planner;
    Problem turned;
    TRY(planner_start(&planner, column_major_problem(problem, &turned), machine));
    TRY(check_wanted(wanted));
    return (planner.split_tf32 ? plan_split_tf32 : plan_with)(&planner, wanted, plan);
}

size_t plan_candidates(const Problem *problem, const Machine *machine, HeddleConfig *configs,
                       size_t capacity) {
    enum { MAX_CANDIDATES = 4096 };
    double cycles[MAX_CANDIDATES];
    Planner planner;
    Problem turned;
    problem = column_major_problem(problem, &turned);
    if (planner_start(&planner, problem, machine) != HEDDLE_OK || !problem->operands[GEMM_A].type)
        return 0;
    UsualGroups usual;
    const Planner *chosen = assume_usual_groups(&planner, &usual);
    Panels panels[2];
    HeddleConfig wanted = HEDDLE_CONFIG_INIT;
    if (find_best(&chosen, wanted, panels, &(Plan){0}) != HEDDLE_OK ||
        rule_out_splits(chosen, &wanted) != HEDDLE_OK)
        return 0;
    wanted.stream_k = chosen->panel ? -1 : wanted.stream_k;
    Search search = {panel_of(chosen), &wanted, true,
                     configs,          cycles,  .capacity = MIN(capacity, MAX_CANDIDATES)};
    run_search(&search);
    return search.count;
}
