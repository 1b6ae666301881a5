/* How sums are formed, which decides a result's bits.
 *
 * A batch-invariant GEMM sums in one order whatever its kernel. It cuts K into runs, by m and k
 * alone. One wave sums each run, with the smallest matrix instruction, straight along k; where
 * lanes copy, the last K step has to come first, so that is from the highest k down. The runs' sums
 * are then added in turn: from the workspace if each had a workgroup, or else by the one that made
 * them. The tile, its waves and its stages stay free. */
#include "gemm/plan/planner.h"

/* A class counts its steps in 16 bits. */
enum { LONGEST_RUN = 1 << 18 };

/* Enough runs for a few tokens to keep the chip busy. A total beside each sum rules out the largest
 * tiles, so a layer that would gain little has none. The numbers give the least mean cost over n,
 * by both targets' cost models. */
static int64_t choose_run_length(const Planner *planner) {
    enum { TILE_ROWS = 64, FEWEST_RUNS = 3, MOST_RUNS = 8 };
    enum { LONGEST_STEP_BYTES = 512, SHORTEST_RUN_BYTES = 2048, SHORTEST_ROW_BYTES = 8192 };
    const HeddleGemm *gemm = planner->gemm;
    int bits = MIN(planner->operands[0].bits, planner->operands[1].bits);
    int64_t row_bytes = gemm->k * bits / 8;
    int64_t runs = MIN(planner->target->cu_count / ceil_div(MAX(gemm->m, 1), TILE_ROWS),
                       MIN(row_bytes / SHORTEST_RUN_BYTES, MOST_RUNS));
    if (runs < FEWEST_RUNS || row_bytes < SHORTEST_ROW_BYTES)
        return 0;
    int step = LONGEST_STEP_BYTES * 8 / (bits == 6 ? 8 : bits);
    return round_up(MIN(ceil_div(gemm->k, runs), LONGEST_RUN), step);
}

void choose_summation(Planner *planner) {
    planner->keeps_short_sums = planner->gemm->fast_accumulation && planner->shapes[0].short_sums;
    for (int i = 0; i < 2; i++)
        planner->shapes[i].short_sums &= !planner->keeps_short_sums;
    /* Integers are exact in any order. */
    planner->has_fixed_order =
        planner->gemm->batch_invariant && planner->shapes[0].result != HEDDLE_I32;
    planner->run_length = planner->has_fixed_order ? choose_run_length(planner) : 0;
    planner->may_split_k =
        planner->gemm->workspace_bytes && !planner->has_fixed_order && !planner->gemm->grouping;
}

int32_t run_count(const Planner *planner) {
    return planner->run_length ? (int32_t)ceil_div(planner->gemm->k, planner->run_length) : 1;
}

/* The pipeline drains and fills again, unless a producer runs on ahead. */
double cycles_between_runs(const Planner *planner, const HeddleConfig *config,
                           const WorkSplit *split) {
    const Target *target = planner->target;
    if (!adds_up_runs(planner, config))
        return 0;
    int64_t rounds =
        ceil_div(split->whole_tiles * cluster_size(config), planner->machine->cu_count);
    int adding = config->tile_m * config->tile_n / target->lanes;
    return (double)rounds * (run_count(planner) - 1) *
           (adding + (target->tma_row_bytes ? 0 : target->memory_latency_cycles));
}

static bool descends_k(const Planner *planner) {
    return planner->has_fixed_order && !planner->target->matrix_reads_lds;
}

static HeddleStatus refuse(const char *field, int value, const char *reason) {
    return fail(HEDDLE_UNSUPPORTED, "%s cannot be %d in a batch-invariant GEMM: %s", field, value,
                reason);
}

HeddleStatus keep_order(const Planner *planner, HeddleConfig *wanted) {
    if (!planner->has_fixed_order)
        return HEDDLE_OK;
    if (wanted->mfma && wanted->mfma != planner->shapes[0].rows)
        return refuse("mfma", wanted->mfma, "only the smallest instruction sums in its order");
    if (wanted->waves_k > 1)
        return refuse("waves_k", wanted->waves_k, "waves that share K sum in another order");
    if (wanted->cluster_k > 1)
        return refuse("cluster_k", wanted->cluster_k, "a cluster cuts each tile's K elsewhere");
    if (wanted->stream_k > 0)
        return refuse("stream_k", wanted->stream_k, "Stream-K cuts each tile's K elsewhere");
    if (wanted->split_k > 1 && wanted->split_k != run_count(planner))
        return fail(HEDDLE_UNSUPPORTED,
                    "split_k cannot be %d in a batch-invariant GEMM: with this m and k it sums in "
                    "%d run%s",
                    wanted->split_k, run_count(planner), planner->run_length ? "s" : "");
    wanted->mfma = planner->shapes[0].rows;
    wanted->waves_k = 1;
    wanted->split_k = planner->run_length ? wanted->split_k : 1;
    wanted->stream_k = -1;
    return HEDDLE_OK;
}

bool step_keeps_order(const Planner *planner, const HeddleConfig *config, bool explain) {
    if (planner->run_length % config->tile_k)
        return REFUSE("tile_k cannot be %d in this batch-invariant GEMM: it sums in runs of %d",
                      config->tile_k, (int)planner->run_length);
    if (!planner->has_fixed_order || descends_k(planner))
        return true;
    /* Adding zeros to a sum can change it: -0 becomes 0, and a short sum may lose a bit. */
    int64_t k = planner->gemm->groups_along_k ? 1 : planner->gemm->k;
    int shortest = planner->target->tma_row_bytes * 8 / planner->operands[1].bits;
    return round_up(k, config->tile_k) <= round_up(k, shortest) ||
           REFUSE("tile_k cannot be %d in this batch-invariant GEMM: it pads k with more zeros "
                  "than %d does",
                  config->tile_k, shortest);
}

void classify_summation(const Planner *planner, const HeddleConfig *config, GemmClass *kernel) {
    if (has_wider_totals(planner))
        kernel->run_steps = (uint16_t)(MAX_I32_SUM_TERMS / config->tile_k);
    else if (adds_up_runs(planner, config))
        kernel->run_steps = (uint16_t)(planner->run_length / config->tile_k);
    kernel->keeps_short_sums = planner->keeps_short_sums;
    kernel->descends_k = descends_k(planner);
}
