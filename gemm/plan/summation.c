/* How sums are formed, which decides a result's bits.
 *
 * A batch-invariant GEMM sums in one order whatever its kernel: with the smallest matrix
 * instruction, one after another along k, in one wave. Where lanes copy, the last K step has to run
 * first, so the order is from the highest k down. The tile, its waves and its stages stay free. */
#include "gemm/plan/planner.h"

void choose_summation(Planner *planner) {
    planner->keeps_short_sums = planner->gemm->fast_accumulation && planner->shapes[0].short_sums;
    for (int i = 0; i < 2; i++)
        planner->shapes[i].short_sums &= !planner->keeps_short_sums;
    /* Integers are exact in any order. */
    planner->has_fixed_order =
        planner->gemm->batch_invariant && planner->shapes[0].result != HEDDLE_I32;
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
    if (wanted->stream_k > 0)
        return refuse("stream_k", wanted->stream_k, "Stream-K cuts each tile's K elsewhere");
    if (wanted->split_k > 1)
        return refuse("split_k", wanted->split_k, "it sums all of K in one run");
    wanted->mfma = planner->shapes[0].rows;
    wanted->waves_k = wanted->split_k = 1;
    wanted->stream_k = -1;
    return HEDDLE_OK;
}

bool step_keeps_order(const Planner *planner, const HeddleConfig *config, bool explain) {
    if (!planner->has_fixed_order || descends_k(planner))
        return true;
    /* Adding zeros to a sum can change it: -0 becomes 0, and a short sum may lose a bit. */
    int64_t k = planner->gemm->k;
    int shortest = planner->target->tma_row_bytes * 8 / planner->operands[0].bits;
    return round_up(k, config->tile_k) <= round_up(k, shortest) ||
           REFUSE("tile_k cannot be %d in this batch-invariant GEMM: it pads k with more zeros "
                  "than %d does",
                  config->tile_k, shortest);
}

void classify_summation(const Planner *planner, GemmClass *kernel) {
    kernel->keeps_short_sums = planner->keeps_short_sums;
    kernel->descends_k = descends_k(planner);
}
