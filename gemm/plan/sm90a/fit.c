/* Whether a configuration can be built, judged without building it. */
#include "gemm/plan/sm90a/planner.h"

#include "support/types.h"

enum {
    MAX_TMA_TILE_SIDE = 256,
    MAX_WARPGROUPS = 4,
    MAX_RING_STAGES = 16,
    MAX_CLUSTER = 2,
    MAX_LANE_REGISTERS = 255,
    /* ptxas keeps the first few from a matrix instruction; other sums can lie among those. */
    RESERVED_REGISTERS = 26,
    WORKING_REGISTERS = 12,
    /* Of a warpgroup: what a transposing store takes, and half a TMA tile of a cluster. */
    COLUMN_MULTIPLE = 16
};

static bool division_is_legal(const Planner *planner, const HeddleConfig *config, bool explain) {
    const Target *target = planner->target;
    int members = target->matrix_waves, rows = planner->shapes[0].rows;
    int most_warpgroups = config->stages > 1 ? MAX_WARPGROUPS : 2;
    if (config->mfma != rows)
        return REFUSE("the matrix instruction of %s has %d rows, not %d", target->name, rows,
                      config->mfma);
    if (config->waves_m % members ||
        (int64_t)config->waves_m / members * config->waves_n * config->waves_k > most_warpgroups)
        return REFUSE("%dx%dx%d waves are not up to %d warpgroups of %dx1", config->waves_m,
                      config->waves_n, config->waves_k, most_warpgroups, members);
    if (config->tile_m % (config->waves_m / members * rows) ||
        config->tile_n % (config->waves_n * COLUMN_MULTIPLE))
        return REFUSE(
            "a %dx%d tile does not give each warpgroup of %dx%d waves a multiple of %dx%d",
            config->tile_m, config->tile_n, config->waves_m, config->waves_n, rows,
            COLUMN_MULTIPLE);
    if (config->stages > MAX_RING_STAGES)
        return REFUSE("there can be 1 to %d stages, not %d", MAX_RING_STAGES, config->stages);
    int cluster = config->cluster_m * config->cluster_n;
    if (cluster > MAX_CLUSTER)
        return REFUSE("a cluster can have %d workgroups, not %dx%d", MAX_CLUSTER, config->cluster_m,
                      config->cluster_n);
    if (cluster > 1 && (config->stages < 2 || config->split_k > 1 || config->stream_k > 0))
        return REFUSE("a cluster needs two stages or more, and cannot split K");
    return true;
}

/* Both the tile's rows in LDS and each instruction's part of them are whole panels. */
static bool tma_tiles_are_legal(const Planner *planner, const HeddleConfig *config, bool explain) {
    int row = tma_row_elements(planner);
    if (MAX(config->tile_m, config->tile_n) > MAX_TMA_TILE_SIDE || config->tile_k > 4 * row)
        return REFUSE("a %dx%dx%d tile cannot fit: the limits are %dx%dx%d", config->tile_m,
                      config->tile_n, config->tile_k, MAX_TMA_TILE_SIDE, MAX_TMA_TILE_SIDE,
                      4 * row);
    if (config->tile_k % (row * config->waves_k))
        return REFUSE("a K step of %d is no multiple of %d", config->tile_k, row * config->waves_k);
    if (!planner->operands[1].k_inner && !planner->shapes[0].needs_k_inner &&
        config->tile_n / config->waves_n % row)
        return REFUSE("with B transposed, each warpgroup needs a multiple of %d columns, not %d",
                      row, config->tile_n / config->waves_n);
    return true;
}

static int registers_needed(const Planner *planner, const HeddleConfig *config) {
    int lanes = planner->target->lanes, columns = config->tile_n / config->waves_n;
    int scratch = planner->shapes[0].short_sums ? promoted_columns(columns) * config->mfma /
                                                      (planner->target->matrix_waves * lanes)
                                                : 0;
    int sums = config->tile_m / config->waves_m * columns / lanes;
    sums *= 1 + adds_up_runs(planner, config);
    return scratch ? scratch + MAX(sums + WORKING_REGISTERS, RESERVED_REGISTERS)
                   : sums + RESERVED_REGISTERS;
}

static int registers_available(const Target *target, const HeddleConfig *config, int resident) {
    int waves = (config_waves(config) + (config->stages > 1)) * resident;
    return MIN(equal_registers(target, waves), MAX_LANE_REGISTERS);
}

/* Sets whether D goes through LDS, and returns the least that it then needs there. */
static int plan_result(const Planner *planner, const HeddleConfig *config, Footprint *out) {
    const Target *target = planner->target;
    /* Warpgroups that share K would each store the tile. */
    out->stages_result =
        config->stages > 1 && config->waves_k == 1 && type_bits(planner->gemm->type_d) == 16;
    /* D's rows end on a whole access, so that no TMA tile has to stop within one. */
    out->stores_by_tma = out->stages_result && tma_can_address(planner, GEMM_D) &&
                         planner->gemm->m * 2 % target->access_bytes == 0;
    return out->stages_result *
           result_slot_bytes(target, config_waves(config),
                             result_tma_rows(config->tile_n / config->waves_n));
}

/* Sets what streams from memory, and returns how many workgroups should share a CU. Where two fit,
 * the next launch's double up on some CUs and leave others idle, which a stream cannot afford. */
static int plan_streams(const Planner *planner, const HeddleConfig *config, Footprint *out) {
    WorkSplit split = split_work(planner, config);
    int64_t cus = planner->machine->cu_count;
    int64_t busy = MIN(
        MAX(MIN(split.whole_tiles, cus) * config->cluster_m * config->cluster_n, split.workgroups),
        cus);
    for (int side = 0; side < 2; side++)
        if (split.tiles[!side] == 1)
            out->streamed_bytes +=
                busy * MIN(side ? config->tile_n : config->tile_m, planner->operands[side].rows) *
                config->tile_k * planner->operands[side].bits / 8;
    return out->streamed_bytes && 2 * busy > cus ? 1 : 2;
}

bool sm90a_fits(const Planner *planner, const HeddleConfig *config, bool explain, Footprint *out) {
    const Target *target = planner->target;
    if (!division_is_legal(planner, config, explain) ||
        !tma_tiles_are_legal(planner, config, explain))
        return false;
    *out = (Footprint){0};
    for (int side = 0; side < 2; side++) {
        StagedTile tile = staged_tile(config, side, &planner->operands[side]);
        out->stage_bytes +=
            (int)lds_buffer_bytes(staged_rows(&tile), staged_row_bytes(target, &tile));
    }
    int lds_bytes = out->stage_bytes * config->stages + plan_result(planner, config, out) +
                    shared_k_lds_bytes(planner, config);
    int registers = registers_needed(planner, config), waves = config_waves(config);
    for (out->resident = plan_streams(planner, config, out); out->resident; out->resident--)
        if (lds_bytes <= lds_share_bytes(target, out->resident) &&
            registers <= registers_available(target, config, out->resident))
            return true;
    int most = registers_available(target, config, 1);
    out->resident = 1;
    /* One instruction's sums must fit even before the lending. */
    out->lends_registers = config->stages > 1 && waves > target->matrix_waves &&
                           config->tile_n / config->waves_n / 2 + RESERVED_REGISTERS <= most;
    if (out->lends_registers)
        most = lent_registers(target, waves);
    if (lds_bytes <= lds_share_bytes(target, 1) && registers <= most)
        return true;
    return REFUSE("a %dx%dx%d tile cannot fit: with %d stages it needs %d bytes of LDS and %d "
                  "registers a lane, and can have %d and %d",
                  config->tile_m, config->tile_n, config->tile_k, config->stages, lds_bytes,
                  registers, lds_share_bytes(target, 1), most);
}
