/* Completes a configuration: tries the tiles and splits that the caller left open, and keeps those
 * that the cost model likes best. */
#include "gemm/plan/groups.h"

#include "graph/graph.h"
#include "support/integers.h"

#include <inttypes.h>
#include <math.h>

struct Search {
    const Planner *planner;
    const HeddleConfig *wanted;
    bool thorough; /* also vary what rules of thumb would settle */
    /* The best so far, in order. */
    HeddleConfig *configs;
    double *cycles;
    size_t capacity, count;
};

void search_keep(Search *search, const HeddleConfig *config, double cycles) {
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

static HeddleStatus check_wanted(const HeddleConfig *wanted) {
    const int32_t fields[] = {wanted->tile_m,
                              wanted->tile_n,
                              wanted->tile_k,
                              wanted->waves_m,
                              wanted->waves_n,
                              wanted->mfma,
                              wanted->stages,
                              wanted->split_k,
                              MAX(wanted->stream_k, -2) == -1 ? 0 : wanted->stream_k,
                              wanted->band == -1 ? 0 : wanted->band};
    static const char *const names[] = {"tile_m", "tile_n", "tile_k",  "waves_m",  "waves_n",
                                        "mfma",   "stages", "split_k", "stream_k", "band"};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (fields[i] < 0 || (i < 7 && fields[i] > 1 << 13))
            return fail(HEDDLE_INVALID, "%s cannot be %d", names[i], fields[i]);
    if (MIN(wanted->cluster_m, wanted->cluster_n) < 0 ||
        MAX(wanted->cluster_m, wanted->cluster_n) > 1 << 13)
        return fail(HEDDLE_INVALID, "a cluster cannot be %dx%d", wanted->cluster_m,
                    wanted->cluster_n);
    if (wanted->split_k > 1 && wanted->stream_k > 0)
        return fail(HEDDLE_INVALID,
                    "split_k is %d and stream_k is %d, but a kernel can use only one",
                    wanted->split_k, wanted->stream_k);
    return HEDDLE_OK;
}

static HeddleStatus run_search(Search *search) {
    if (search->planner->target->matrix_waves)
        return groups_search(search->planner, search->wanted, search->thorough, search);
    return offer_candidates(search->planner, search->wanted, search->thorough, search);
}

HeddleStatus plan_gemm(const Problem *problem, const Machine *machine, const HeddleConfig *wanted,
                       Plan *plan) {
    const HeddleGemm *gemm = &problem->gemm;
    Planner planner;
    TRY(planner_start(&planner, problem, machine));
    TRY(check_wanted(wanted));
    Search search = {&planner, wanted, .configs = &plan->config, &plan->cycles, 1};
    if (gemm->m && gemm->n && gemm->k) {
        TRY(run_search(&search));
    } else {
        /* With nothing to multiply, there is nothing to choose. */
        plan->config = (HeddleConfig){sizeof plan->config,
                                      .tile_m = FINISH_TILE_M,
                                      .tile_n = FINISH_TILE_N,
                                      .tile_k = planner.shapes[0].k,
                                      .waves_m = machine->target->simds,
                                      .waves_n = 1,
                                      .mfma = 16,
                                      .stages = 2,
                                      .split_k = 1,
                                      .stream_k = -1,
                                      .band = -1};
        plan->cycles = 0;
    }
    if (machine->target->matrix_waves)
        return groups_plan_launches(&planner, plan);
    plan->split = split_work(&planner, &plan->config);
    plan->workspace_bytes = place_repacked(
        &planner, planner.repacks, split_workspace_bytes(&planner, &plan->config, &plan->split),
        plan->repacked);
    TRY(plan_launches(&planner, plan));
    return add_repacking_launches(&planner, plan);
}

size_t plan_candidates(const Problem *problem, const Machine *machine, HeddleConfig *configs,
                       size_t capacity) {
    enum { MAX_CANDIDATES = 4096 };
    const HeddleGemm *gemm = &problem->gemm;
    double cycles[MAX_CANDIDATES];
    Planner planner;
    if (planner_start(&planner, problem, machine) != HEDDLE_OK || !gemm->m || !gemm->n || !gemm->k)
        return 0;
    Search search = {&planner, &(HeddleConfig)HEDDLE_CONFIG_INIT,        true, configs,
                     cycles,   .capacity = MIN(capacity, MAX_CANDIDATES)};
    return run_search(&search) == HEDDLE_OK ? search.count : 0;
}
