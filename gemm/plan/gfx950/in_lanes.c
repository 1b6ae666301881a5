/* A batch of tiny matrices would leave a matrix instruction nearly empty. With a 1x1x1 tile, each
 * lane takes a matrix instead, and the vector unit multiplies. */
#include "gemm/operands.h"
#include "gemm/plan/gfx950/chip.h"
#include "gemm/plan/gfx950/cost.h"
#include "gemm/plan/gfx950/planner.h"
#include "graph/graph.h"
#include "support/types.h"

#include <math.h>

enum { WAVES = 4, RESIDENT = 8, MOST_PRODUCTS = 1 << 12 };

static int matrices_of_workgroup(const Planner *planner) {
    return WAVES * planner->target->lanes;
}

static double product_count(const HeddleGemm *gemm) {
    return (double)gemm->m * (double)gemm->n * (double)gemm->k;
}

bool fits_in_lanes(const Planner *planner, const HeddleConfig *config, bool explain) {
    if (config->tile_k != 1 || config->mfma != 1 || config->waves_m != WAVES ||
        config_waves(config) != WAVES || config->stages != 2 || config->split_k > 1 ||
        config->stream_k > 0 || config->persistent)
        return REFUSE(
            "the only kernel with a 1x1 tile is heddle_1x1x1_w%dx1_mfma1_stages2_split1_stream0",
            WAVES);
    if (MIN(planner->operands[0].bits, planner->operands[1].bits) < 8 ||
        has_block_scales(planner) || planner->widens || planner->gemm->blocks_d.length ||
        planner->shapes[0].result == HEDDLE_I32)
        return REFUSE("a 1x1 tile multiplies only floats of whole bytes, without block scales");
    if (planner->gemm->batch < 2 || product_count(planner->gemm) > MOST_PRODUCTS ||
        planner->repacked_bytes || !may_be_sliced(planner->gemm) || planner->gemm->amax)
        return REFUSE(
            "a 1x1 tile is for a plain strided batch of tiny matrices, with m x n x k at most %d",
            MOST_PRODUCTS);
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &planner->problem->operands[operand];
        int64_t stride = storage_stride_bytes(storage),
                most = near_ld_limit(matrices_of_workgroup(planner));
        if (storage->type && storage->shape == SHAPE_MATRIX && (stride < 1 || stride > most))
            return REFUSE("with a 1x1 tile, the matrices of %s must be 1 to %ld bytes apart",
                          gemm_operand_title(operand), most);
    }
    return true;
}

void offer_in_lanes(Search *search) {
    const HeddleConfig *wanted = search->wanted;
    if (!wanted->tile_m &&
        (search->planner->gemm->batch < 2 || product_count(search->planner->gemm) > MOST_PRODUCTS))
        return;
    HeddleConfig config = *wanted;
    int32_t *ones[] = {&config.tile_m, &config.tile_n,  &config.tile_k,
                       &config.mfma,   &config.waves_n, &config.waves_k};
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        *ones[i] = MAX(*ones[i], 1);
    config.waves_m = config.waves_m ?: WAVES;
    config.stages = config.stages ?: 2;
    first_split(search, &config);
    Footprint footprint;
    if (works_in_lanes(&config) && search_fits(search, &config, &footprint))
        search_offer(search, &config, &footprint, &(WorkSplit){0});
}

/* Each access of a wave touches a line for every matrix or few, and L1 keeps none of them. */
double in_lanes_cycles(const Gfx950Costs *costs, const Planner *planner) {
    const HeddleGemm *gemm = planner->gemm;
    double results = (double)(gemm->m * gemm->n), products = product_count(gemm), lines = 0;
    for (GemmOperand operand = 0; operand < GEMM_OPERAND_COUNT; operand++) {
        const Storage *storage = &planner->problem->operands[operand];
        if (storage->type && storage->shape == SHAPE_MATRIX)
            lines += (role_is_in_product(storage->role) ? products : results) *
                     (double)MIN(storage_stride_bytes(storage), CACHE_LINE_BYTES);
    }
    int matrices = matrices_of_workgroup(planner);
    double workgroups = ceil((double)gemm->batch / matrices / planner->machine->cu_count);
    double fetching =
        workgroups * (double)MIN(gemm->batch, matrices) * lines * HBM_LATENCY / IN_FLIGHT;
    double waiting =
        ceil(workgroups / RESIDENT) * (products + results * planner->matrices) * HBM_LATENCY;
    return LAUNCH_CYCLES + costs->arguments + costs->start +
           MAX(costs->lane_lines * fetching, waiting);
}

void launch_in_lanes(const Planner *planner, GemmClass *kernel) {
    kernel->policy = TILES_IN_LANES;
    kernel->tile[1] = (uint16_t)matrices_of_workgroup(planner);
    kernel->split_tf32 = kernel->caches = 0;
    kernel->matrix_rows = (uint8_t)planner->target->matrix_rows;
}
