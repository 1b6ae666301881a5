/* Guesses that are much quicker than a prediction, and good only for telling what is worth one. */
#include "gemm/plan/gfx950/chip.h"
#include "gemm/plan/gfx950/cost.h"
#include "gemm/plan/gfx950/planner.h"

#include "graph/widening.h"

#include <float.h>
#include <math.h>

/* The matrix cores' time for one result of a CU, over all of K. */
static double result_cycles(const Planner *planner) {
    const MatrixShape *shape = &planner->shapes[0];
    return (double)planner->gemm->k * shape->steps * shape->cycles * (planner->split_tf32 ? 3 : 1) /
           (shape->rows * shape->rows * shape->k * planner->target->simds);
}

/* Of a tile with that many rows, for one k, if a step takes two cache lines of each stored row. */
static double fetched_bytes(const LoopOperand *operand, int size) {
    int64_t rows = MIN(size, operand->rows);
    if (!operand->k_inner)
        return row_line_bytes(operand, rows * operand->bits / 8, size * operand->bits / 8);
    int64_t along = size > 128 ? CACHE_LINE_BYTES : 2 * CACHE_LINE_BYTES;
    return (double)(rows * operand->bits) * row_line_bytes(operand, along, 0) / (double)(8 * along);
}

/* Of a tile with this side, over the matrix cores' time. Half of that is free for other work. */
static float slowness_of(const Planner *planner, int side, int size) {
    if (planner->widens && side) {
        int slots = slots_to_widen_eight(planner->operands[0].type, planner->scales[0].type);
        return MAX(1, 0.6F + 4 * (float)slots / (float)size);
    }
    return planner->scales_sums ? 1.25F : planner->split_tf32 && size % 64 ? 1.2F : 1;
}

RoughSide rough_side(const Planner *planner, int side, int size) {
    const LoopOperand *operand = &planner->operands[side];
    /* Copies of rows past the edge fetch nothing, but take their turn. */
    double bytes = MAX(fetched_bytes(operand, size), size * operand->bits / 16.0);
    float tiles =
        side && planner->sizes.most
            ? (float)expected_tile_columns(&planner->sizes, size) / (float)planner->gemm->batch
            : (float)ceil_div(operand->rows, size);
    return (RoughSide){
        (float)size, tiles, (float)bytes,
        (float)alignment_of(size / planner->shapes[0].rows / tiles_of_side(planner, side), 4),
        .slowness = slowness_of(planner, side, size)};
}

void rough_cycles(const Planner *planner, int wanted_parts, const RoughSide *m, const RoughSide *n,
                  int n_count, float *whole, float *split) {
    enum { MOST_RESULTS = 256 * 256, SHARED_K_RESULTS = 64 * 96 };
    const HeddleGemm *gemm = planner->gemm;
    /* Each part that the caller wants counts as a tile. */
    float given = (float)MAX(wanted_parts, 1);
    float k = (float)gemm->k / given, cus = (float)planner->machine->cu_count;
    float per_result = (float)result_cycles(planner) / given;
    float per_byte = k * (MALL_LATENCY + HBM_LATENCY) / (2 * IN_FLIGHT), storing = cus / HBM_RATE;
    float finishing = storing * (float)planner->result_bytes;
    float passing = 2 * storing * (float)planner->sum_bytes;
    float splitting =
        (float)(gfx950_costs.reduction + gfx950_costs.reduced_round + gfx950_costs.dividing);
    float room = (float)(planner->may_split_k ? gemm->workspace_bytes : 0) /
                 (cus * (float)planner->sum_bytes);
    float least =
        (float)gemm->k * (float)gemm->batch *
        (float)(gemm->m * planner->operands[0].bits + gemm->n * planner->operands[1].bits) /
        (8 * HBM_RATE);
    float most = planner->scales_sums ? 256 * 160 : MOST_RESULTS;
    float row_share = given * m->tiles * (float)gemm->batch / cus;
    for (int i = 0; i < n_count; i++) {
        float results = m->size * n[i].size, share = row_share * n[i].tiles;
        if (results > most) {
            whole[i] = split[i] = FLT_MAX;
            continue;
        }
        /* A tile that four waves cannot divide leaves SIMDs idle, unless it is small enough for
         * them to share K. */
        float waves = results > SHARED_K_RESULTS ? MIN(m->most_waves * n[i].most_waves, 4) : 4;
        float matrix = results * per_result * 4 / waves * MAX(m->slowness, n[i].slowness);
        float memory = (m->bytes + n[i].bytes) * per_byte;
        float loop = MAX(matrix, memory) + 0.06F * MIN(matrix, memory);
        float ends = share * results * (finishing + (float)HBM_LATENCY / MOST_RESULTS);
        float rounds = (float)(int64_t)(share + 0.999F);
        whole[i] = MAX(rounds * loop, least + rounds * loop / 16) + ends;
        /* In each place, the workspace holds a part of a tile; with Stream-K, up to two. */
        float places = 2 * (share - rounds + 1), shared = 1.03F * share * loop;
        bool splits = places * results <= room;
        if (share <= 0.5F) {
            float parts = (float)(int64_t)MIN(1 / share, room / (share * results));
            places = parts * share, shared = loop / MAX(parts, 1), splits = parts > 1;
        }
        split[i] = splits ? MAX(shared, least + shared / 16) + ends + splitting +
                                places * results * passing
                          : FLT_MAX;
    }
}
