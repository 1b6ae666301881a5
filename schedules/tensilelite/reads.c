/* The rules for LDS reads, global reads and the order of scalar instructions. */
#include "schedules/tensilelite/loop.h"

#include "support/integers.h"

#include <string.h>

void tensile_add_ascending_order(TensileLoop *loop) {
    for (uint32_t number = 1; number < loop->schedule->streams.count; number++) {
        const Stream *stream = &loop->schedule->streams.at[number];
        if (strncmp(stream->name, "Pack", strlen("Pack")) == 0)
            continue;
        for (uint32_t op = stream->first_op + 1; op < stream->first_op + stream->count; op++)
            tensile_constrain(loop, (Constraint){.kind = STREAM_ORDER, .from = op - 1, .to = op});
    }
}

/* A pointer advance is runs of instructions that pass SCC on: compare and select, add with carry,
 * and the like. */
void tensile_add_scc_runs(TensileLoop *loop) {
    static const uint32_t long_runs[] = {0, 3, 5, 7, 9}, short_runs[] = {0, 3, 5, 6};
    bool is_long = loop->kernel.shadow_limit_64;
    const uint32_t *starts = is_long ? long_runs : short_runs;
    size_t run_count = (is_long ? COUNT_OF(long_runs) : COUNT_OF(short_runs)) - 1;
    for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
        const Stream *stream = tensile_stream(loop, "GRInc", side, -1);
        if (stream->count == 0)
            continue;
        if (stream->count != starts[run_count])
            schedule_fail_length(loop->schedule, stream,
                                 is_long ? "with Use64bShadowLimit it takes 9"
                                         : "without Use64bShadowLimit it takes 6");
        for (size_t run = 0; run < run_count; run++)
            tensile_constrain(loop,
                              (Constraint){.kind = RUN,
                                           .from = stream->first_op + starts[run],
                                           .to = stream->first_op + starts[run + 1] - 1,
                                           .held = side == SIDE_A ? SCC_OF_INC_A : SCC_OF_INC_B});
    }
}

static void add_read_deadlines(TensileLoop *loop, Side side, int suffix) {
    const TensileKernel *kernel = &loop->kernel;
    const Stream *reads = tensile_stream(loop, "LR", side, suffix);
    const uint32_t *ops = tensile_in_time_order(loop, reads), *extent = kernel->wave_tile;
    uint32_t mfma_count = loop->schedule->mfma_count;
    bool by_quadrant = kernel->unrolls_by_quadrant;
    /* With one K step in a pass, each stream reads only half of its side's tiles. */
    bool reads_half =
        by_quadrant || mfma_count == extent[SIDE_A] * extent[SIDE_B] * kernel->mfmas_per_pair;
    uint32_t first_stream_count = tensile_stream(loop, "LR", side, 0)->count;
    uint32_t reads_per_side = (first_stream_count ? first_stream_count : reads->count)
                              << reads_half;
    uint32_t first_tile = suffix == 0 && by_quadrant ? extent[side] / 2 : 0;
    uint32_t first_mfma = suffix ? mfma_count : by_quadrant ? 0 : mfma_count / 2;
    for (uint32_t i = 0; i < reads->count; i++)
        tensile_needed_by(loop, (Constraint){.kind = DEADLINE, .from = ops[i]},
                          (Consumers){side,
                                      first_tile + i * extent[side] / reads_per_side,
                                      {extent[SIDE_A], extent[SIDE_B]},
                                      first_mfma,
                                      by_quadrant});
}

void tensile_add_local_reads(TensileLoop *loop) {
    for (Side side = SIDE_A; side < SIDE_COUNT; side++)
        EACH_JUDGED_SUFFIX (suffix)
            add_read_deadlines(loop, side, suffix);
}

/* Adds `like` between each load of `side` and the last entry of `stream` for a prerequisite, or its
 * first for a deadline. */
static void constrain_loads(TensileLoop *loop, Side side, const Stream *stream, Constraint like) {
    if (stream->count == 0)
        return;
    const Stream *loads = tensile_stream(loop, "GR", side ^ loop->kernel.swaps_global_reads, -1);
    const uint32_t *ops = tensile_in_time_order(loop, stream);
    for (uint32_t load = loads->first_op + 1; load < loads->first_op + loads->count; load += 2) {
        like.from = like.kind == DEADLINE ? load : ops[stream->count - 1];
        like.to = like.kind == DEADLINE ? ops[0] : load;
        tensile_constrain(loop, like);
    }
}

/* A load overwrites LDS that every wave must have finished reading. */
void tensile_add_global_reads_not_too_early(TensileLoop *loop) {
    for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
        constrain_loads(loop, side, tensile_stream(loop, "LR", side, 0),
                        (Constraint){.kind = PREREQUISITE,
                                     .distance = loop->kernel.extra_lds_buffer,
                                     .needs_barrier = true});
        constrain_loads(loop, side, tensile_stream(loop, "GRInc", side, -1),
                        (Constraint){.kind = PREREQUISITE});
    }
}

void tensile_add_global_reads_in_time(TensileLoop *loop) {
    const Constraint deadline = {.kind = DEADLINE, .distance = 1, .needs_barrier = true};
    for (Side side = SIDE_A; side < SIDE_COUNT; side++) {
        constrain_loads(loop, side, tensile_stream(loop, "LR", side, 1), deadline);
        constrain_loads(loop, side, tensile_stream(loop, "LR", side, 3), deadline);
    }
}
