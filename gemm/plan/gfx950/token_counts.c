/* In serving, n is a count of tokens that changes with every call. So that a layer compiles few
 * kernels, a count takes the best of those that a few usual counts around it would choose. */
#include "gemm/plan/gfx950/planner.h"

#include <math.h>

static const int round_counts[] = {
    4,   16,  32,  48,   64,   80,   96,   112,  128,  160,  192,  224,  256,  320,  384,  448, 512,
    640, 768, 896, 1024, 1280, 1536, 1792, 2048, 2560, 3072, 3584, 4096, 5120, 6144, 7168, 8192};

enum {
    ROUND_COUNTS = COUNT_OF(round_counts),
    USUAL_COUNTS = 20,
    FEWER = 1,
    MORE = 2,
    USUAL_COUNT_EFFORT = 2
};

/* What a layer would lose without a kernel for this count. Time follows the tile most closely
 * when the largest ones fill the chip once. */
static float worth_of_count(const Planner *planner, int count) {
    enum { LARGE_TILE = 224 * 256 };
    int odd_part = count / (int)alignment_of(count, INT32_MAX);
    float rounds =
        (float)planner->gemm->m * (float)count / (float)(planner->machine->cu_count * LARGE_TILE);
    return odd_part == 1
               ? INFINITY
               : (odd_part == 3 ? 2.0F : 1.0F) * MIN(sqrtf(sqrtf(rounds)), 1 / sqrtf(rounds));
}

static void list_usual_counts(const Planner *planner, int counts[USUAL_COUNTS]) {
    float worth[ROUND_COUNTS];
    for (int i = 0; i < ROUND_COUNTS; i++)
        worth[i] = worth_of_count(planner, round_counts[i]);
    for (int i = 0; i < ROUND_COUNTS; i++) {
        int better = 0;
        for (int other = 0; other < ROUND_COUNTS; other++)
            better += worth[other] > worth[i] || (worth[other] == worth[i] && other < i);
        if (better < USUAL_COUNTS)
            *counts++ = round_counts[i];
    }
}

static void offer_choice_for(Search *search, int64_t tokens) {
    HeddleGemm gemm = *search->planner->gemm;
    Planner planner = *search->planner;
    planner.gemm = &gemm;
    planner.operands[1].rows = planner.scales[1].rows = gemm.n = tokens;
    HeddleConfig choice;
    Search usual = {&planner, search->wanted, .configs = &choice, .cycles = &(double){0},
                    .capacity = 1};
    offer_tiles(&usual, USUAL_COUNT_EFFORT);
    if (usual.count)
        offer_kernel(search, &choice);
}

static bool is_layer(const Planner *planner) {
    enum { FEWEST_FEATURES = 256, FEATURE_MULTIPLE = 32 };
    const HeddleGemm *gemm = planner->gemm;
    return planner->operands[1].k_inner && gemm->batch == 1 && !gemm->grouping &&
           gemm->type_a != HEDDLE_F64 && MIN(gemm->m, gemm->k) >= FEWEST_FEATURES &&
           gemm->k % FEATURE_MULTIPLE == 0 && gemm->n <= round_counts[ROUND_COUNTS - 1];
}

void gfx950_offer_candidates(Search *search) {
    if (!search->thorough && !search->wanted->tile_n && is_layer(search->planner)) {
        int usual_counts[USUAL_COUNTS], next = 0;
        list_usual_counts(search->planner, usual_counts);
        while (usual_counts[next] < search->planner->gemm->n)
            next++;
        for (int i = MAX(next - FEWER, 0); i < MIN(next + MORE, USUAL_COUNTS); i++)
            offer_choice_for(search, usual_counts[i]);
        search->workspace_needed = 0;
    }
    if (!search->count && !works_in_lanes(search->wanted))
        offer_tiles(search, FULL_EFFORT);
    if (is_free(search->wanted) || works_in_lanes(search->wanted))
        offer_in_lanes(search);
}
